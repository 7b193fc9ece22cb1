import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from fmcore.backends.cpu import CpuBackend
from fmcore.data.ragged import EncoderInput, compute_offsets
from fmcore.data.schema import Column, Schema
from fmcore.model.config import EncoderConfig, SamplerConfig, VelocityConfig
from fmcore.model.model import Model
from fmcore.nn.set_encoder import SetEncoder
from fmcore.nn.velocity import ResidualMLPVelocity
from fmcore_kernels.layout import KNOT_COUNT


@torch.no_grad()
def build_perturbed_networks(config):
    """Return an encoder and a velocity network, with noise added to their initial weights."""
    torch.manual_seed(0)
    encoder, velocity = SetEncoder(config), ResidualMLPVelocity(VelocityConfig(32, 32, 1), config)
    buffers = encoder.regression, encoder.input_mean
    for tensor in (*encoder.parameters(), *velocity.parameters(), *buffers):
        tensor += 0.05 * torch.randn_like(tensor)
    encoder.precision_factor += 0.1 * torch.rand_like(encoder.precision_factor).triu()
    return encoder, velocity


def build_cpu_backend(encoder, velocity, max_length):
    encoder_weights, velocity_weights = (
        {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        for network in (encoder, velocity)
    )
    config = encoder.config
    columns = tuple(Column(f"c{index}", "observed") for index in range(config.column_count))
    model = Model(
        schema=Schema(("p",), columns, (1, max_length)),
        encoder_config=config,
        marginal_table=np.zeros((config.parameter_count, KNOT_COUNT)),
        encoder_weights=encoder_weights,
        velocity_weights={"flow": velocity_weights},
        samplers={},
        onnx_graphs={},
        training_record=None,
        ood_weights={},
        status=None,
    )
    return CpuBackend(model, SamplerConfig("flow", 1))


@given(
    column_count=st.integers(1, 5),
    parameter_count=st.sampled_from([1, 3, 9, 20]),
    width=st.sampled_from([32, 96]),
    max_length=st.sampled_from([1, 2, 30, 200]),
    dataset_count=st.integers(1, 30),
)
def test_encoder_matches_torch_on_any_shape(
    column_count, parameter_count, width, max_length, dataset_count
):
    config = EncoderConfig(column_count, parameter_count, width, 2, is_set_valued=max_length > 1)
    encoder, velocity = build_perturbed_networks(config)
    rng = np.random.default_rng(0)
    offsets = compute_offsets(rng.integers(1, max_length + 1, dataset_count))
    rows = rng.standard_cauchy((offsets[-1], column_count)).astype(np.float32)
    rows[:, 1:][rng.random((len(rows), column_count - 1)) < 0.2] = np.nan
    observations = EncoderInput(rows, offsets)

    backend = build_cpu_backend(encoder, velocity, max_length)
    conditioning = backend.compute_conditioning(observations, slice(0, dataset_count))
    with torch.no_grad():
        encoding = encoder(torch.tensor(observations.pad_datasets(np.arange(dataset_count))))
        reference = velocity.build_conditioning(encoding)
    for actual, expected in zip(conditioning, reference, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-4, rtol=1e-3, equal_nan=False)
