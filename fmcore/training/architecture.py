"""The default network sizes."""

from typing import NamedTuple

from ..core.arguments import validate_integer
from ..core.errors import OptionError
from ..data.schema import Schema
from ..model.config import EncoderConfig, VelocityConfig


class Architecture(NamedTuple):
    encoder: EncoderConfig
    flow: VelocityConfig
    fast: VelocityConfig


def select_architecture(schema: Schema, width: int | None, layer_count: int) -> Architecture:
    """`width` and `layer_count` are the encoder's."""
    parameter_count, column_count = len(schema.parameter_names), max(len(schema.columns), 1)
    default_width = 64 if max(parameter_count, column_count) <= 24 else 128
    width = validate_integer("width", default_width if width is None else width, 32, 512)
    if width % 32:
        raise OptionError(f"width must be a multiple of 32, not {width}")
    layer_count = validate_integer("layers", layer_count, 1, 12)
    encoder = EncoderConfig(column_count, parameter_count, width, layer_count, schema.is_set_valued)
    if parameter_count <= 32:
        return Architecture(encoder, VelocityConfig(64, 128, 3), VelocityConfig(32, 32, 1))
    return Architecture(encoder, VelocityConfig(128, 128, 3), VelocityConfig(64, 64, 1))
