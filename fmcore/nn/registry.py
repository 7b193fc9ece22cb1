"""Building the encoder that a config names."""

from collections.abc import Callable

from ..model.config import EncoderConfig
from .interfaces import Encoder
from .set_encoder import SetEncoder

_ENCODERS: dict[str, Callable[[EncoderConfig], Encoder]] = {"set": SetEncoder}


def build_encoder(config: EncoderConfig) -> Encoder:
    return _ENCODERS[config.architecture](config)
