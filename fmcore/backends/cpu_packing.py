"""A model's weights in the layout that the numba encoder takes."""

import numpy as np
from numpy.typing import ArrayLike

from fmcore_kernels.cpu.encoder import EncoderWeights
from fmcore_kernels.layout import HEAD_DIM

from ..core.errors import ModelError
from ..model.model import Model


def pack_encoder_weights(model: Model, network: str) -> EncoderWeights:
    """The kernel checks no bounds, so each array is reshaped to the shape that it expects."""
    try:
        return _pack_weights(model, network)
    except (KeyError, ValueError) as error:
        raise ModelError(
            f"the model is corrupt: its weight shapes are inconsistent: {error}"
        ) from error


def _pack_weights(model: Model, network: str) -> EncoderWeights:
    config, encoder, velocity = (
        model.encoder_config,
        model.encoder_weights,
        model.velocity_weights[network],
    )
    P, width, velocity_width = (
        model.parameter_count,
        config.width,
        model.get_velocity_config(network).width,
    )
    column_count = max(len(model.schema.columns), 1)
    feature_count = 3 * column_count + 1
    if width < HEAD_DIM or width % HEAD_DIM or config.layer_count < 0:
        raise ValueError(f"{config} is invalid")

    def stack_layers(
        names: list[str], output_size: int, input_size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        weights, biases = (
            [encoder[f"{name}.{kind}"] for name in names] for kind in ("weight", "bias")
        )
        return _pack_array(weights, len(names), output_size, input_size), _pack_array(
            biases, len(names), output_size
        )

    def pack_layer(name: str, output_size: int, input_size: int) -> tuple[np.ndarray, np.ndarray]:
        weights, biases = stack_layers([name], output_size, input_size)
        return weights[0], biases[0]

    attention = [f"attention.{i}" for i in range(config.layer_count * config.is_set_valued)]
    feed_forward = [f"feed_forward.{i}" for i in range(config.layer_count)]
    feed_forward += ["pooled_feed_forward.0", "pooled_feed_forward.1"]
    qkv_proj = stack_layers([f"{name}.qkv_proj" for name in attention], 3 * width, width)
    for array in qkv_proj:
        array[:, :width] *= HEAD_DIM**-0.5
    token_weight, token_bias = _pack_array([], 0, width), _pack_array([], 0)
    if config.is_set_valued:
        token_weight, token_bias = pack_layer("constraint_head", P + 2, width)
    if "key_proj" in velocity:
        projections = [velocity["key_proj"], velocity["value_proj"].T]
        token_weight = np.vstack(
            [token_weight, _pack_array(projections, 2 * velocity_width, width)]
        )
        token_bias = np.append(token_bias, np.zeros(2 * velocity_width))
    scaling = [encoder[name] for name in ("symlog_threshold", "input_mean", "input_std")]
    state_proj = np.concatenate([velocity["input_proj"].mT, velocity["output_proj"]], 2)
    return EncoderWeights(
        input_scaling=_pack_array(np.concatenate(scaling), 5, column_count),
        embed_input=pack_layer("embed.0", width, feature_count),
        embed_output=pack_layer("embed.2", width, width),
        qkv_proj=qkv_proj,
        out_proj=stack_layers([f"{name}.out_proj" for name in attention], width, width),
        up_proj=stack_layers([f"{name}.up_proj" for name in feed_forward], 2 * width, width),
        down_proj=stack_layers([f"{name}.down_proj" for name in feed_forward], width, 2 * width),
        gaussian_head=pack_layer("gaussian_head", P * (P + 1) // 2 + P, width),
        token_head=(token_weight, _pack_array(token_bias, len(token_weight))),
        regression=_pack_array(
            encoder["precision_factor"] @ encoder["regression"].T, P, feature_count
        ),
        precision_factor=_pack_array(encoder["precision_factor"], P, P),
        modulation_proj=_pack_array(
            velocity["modulation_proj"].T, velocity["time_proj"].shape[1], width + P
        ),
        state_proj=_pack_array(state_proj, 2, P, 2 * velocity_width),
    )


def _pack_array(values: ArrayLike, *shape: int) -> np.ndarray:
    return np.array(values, np.float32, order="C").reshape(shape)
