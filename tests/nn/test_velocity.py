import torch

from fmcore.model.config import EncoderConfig, VelocityConfig
from fmcore.nn.registry import build_encoder
from fmcore.nn.velocity import ResidualMLPVelocity


def test_pruning_removes_units_with_zero_output():
    torch.manual_seed(0)
    encoder_config = EncoderConfig(2, 3, 32, 1, is_set_valued=True)
    original = ResidualMLPVelocity(VelocityConfig(32, 64, 2), encoder_config)
    encoding = build_encoder(encoder_config)(torch.randn(5, 4, 2))
    original.down_proj.data[0, :, ::2] = original.down_proj.data[1, :, 32:] = 0
    x, t = torch.randn(5, 7, 3), torch.tensor([0.7])
    pruned = original.prune_units(32, encoding)
    expected, actual = (
        network(x, t, network.build_conditioning(encoding)) for network in (original, pruned)
    )
    assert pruned.up_proj.shape == (2, 32, 32)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-7)
