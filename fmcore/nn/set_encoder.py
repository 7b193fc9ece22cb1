"""A set transformer over a dataset's observations.

Observation tokens attend to each other. Each then outputs one linear constraint on the parameters,
and the pooled token outputs P more. The least-squares solution of them all is a Gaussian that
narrows as observations accumulate, as a posterior does; the flow models only the difference.
"""

import torch
from torch import Tensor, nn

from fmcore_kernels.layout import FEATURE_LIMIT, LOG_GAIN_LIMIT

from ..model.config import EncoderConfig
from .base_distribution import solve_least_squares
from .interfaces import Encoder, Encoding
from .transformer import FeedForward, SelfAttention, apply_layer_norm


class SetEncoder(Encoder):
    symlog_threshold: Tensor  # [column]: where the symlog turns from linear to logarithmic
    input_mean: Tensor  # [2 column]: of the raw values, and then of their symlogs
    input_std: Tensor
    regression: Tensor  # [feature, P]: a linear estimate of the mean
    precision_factor: Tensor  # [P, P]: the Cholesky factor of that estimate's precision
    triangle_indices: Tensor  # these three arrange the head's outputs as a triangular matrix
    off_diagonal_scale: Tensor
    identity: Tensor

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        width, P, column_count = config.width, config.parameter_count, config.column_count
        feature_count = 3 * column_count + 1
        self.register_buffer("symlog_threshold", torch.ones(column_count))
        self.register_buffer("input_mean", torch.zeros(2 * column_count))
        self.register_buffer("input_std", torch.ones(2 * column_count))
        self.register_buffer("regression", torch.zeros(feature_count, P))
        self.register_buffer("precision_factor", torch.eye(P))
        input_layer = nn.Linear(feature_count, width)
        input_layer.weight.data *= 2.5  # past the nearly linear region of SiLU
        self.embed = nn.Sequential(input_layer, nn.SiLU(), nn.Linear(width, width))
        attention_count = config.layer_count if config.is_set_valued else 0
        self.attention = nn.ModuleList(SelfAttention(width) for _ in range(attention_count))
        self.feed_forward = nn.ModuleList(FeedForward(width) for _ in range(config.layer_count))
        self.pooled_feed_forward = nn.Sequential(FeedForward(width), FeedForward(width))
        self.gaussian_head = _init_near_zero(nn.Linear(width, P * (P + 1) // 2 + P), 0.01)
        if config.is_set_valued:
            self.constraint_head = _init_near_zero(nn.Linear(width, P + 2), 0.1)
        upper = torch.ones(P, P).triu().bool()
        indices = (upper.flatten().cumsum(0) - 1).clamp(min=0)
        self.register_buffer("triangle_indices", indices, persistent=False)
        self.register_buffer("off_diagonal_scale", upper.triu(1) / P**0.5, persistent=False)
        self.register_buffer("identity", torch.eye(P), persistent=False)

    def forward(self, observations: Tensor) -> Encoding:
        features, mask = self._compute_features(observations)
        h, attention_bias = self.embed(features), (mask[:, None].mT - 1) * 1e30
        for layer, feed_forward in enumerate(self.feed_forward):
            h = feed_forward(
                self.attention[layer](h, attention_bias) if self.config.is_set_valued else h
            )
        observation_counts = mask.sum(1, keepdim=True).clamp(min=1)
        pooling_weights = mask.mT / observation_counts
        summary = apply_layer_norm(self.pooled_feed_forward((pooling_weights @ h)[:, 0]))
        constraints = self._build_pooled_constraints(summary, (pooling_weights @ features)[:, 0])
        if not self.config.is_set_valued:
            return Encoding(summary, *solve_least_squares(constraints), None)
        tokens = apply_layer_norm(h)
        outputs = self.constraint_head(tokens)
        # The weight is at least 1: near 0, the gradient of `exp` vanishes.
        weights = (1 + outputs[..., -1:].clamp(max=LOG_GAIN_LIMIT).exp()) * mask
        token_constraints = outputs[..., :-1] * weights
        mean, scale_factor = solve_least_squares(torch.cat([constraints, token_constraints], 1))
        directions = (
            token_constraints[..., :-1] @ scale_factor
        ).detach() / observation_counts**0.25
        return Encoding(summary, mean, scale_factor, directions.mT @ tokens)

    @torch.no_grad()
    def fit_normalization(self, batches: list[tuple[Tensor, Tensor]]) -> None:
        """Standardize the inputs, and initialize the Gaussian to the best linear one."""
        rows = torch.cat([observations.flatten(0, 1) for _, observations in batches])
        rows = rows[:1_000_000].double()
        magnitudes = torch.where(rows == 0, torch.nan, rows.abs())
        self.symlog_threshold[:] = magnitudes.nanquantile(0.1, 0).nan_to_num(1).clamp(min=1e-30)
        inputs = self._append_symlog(rows)
        # Winsorized, so that a few divergent simulations do not dominate the sd.
        inputs = inputs.clamp(inputs.nanquantile(0.005, 0), inputs.nanquantile(0.995, 0))
        self.input_mean[:] = inputs.nanmean(0).nan_to_num(0)
        std = (inputs - inputs.nanmean(0)).square().nanmean(0).sqrt()
        self.input_std[:] = torch.where(std > 1e-30, std, 1)

        z = residuals = torch.cat([z for z, _ in batches]).double()
        if not self.config.is_set_valued:
            x = torch.cat([self._compute_features(batch)[0][:, 0] for _, batch in batches]).double()
            regression = torch.linalg.solve(_compute_ridge_gram(x, 1.0), x.T @ z)
            self.regression[:] = regression
            residuals = z - x @ regression
        covariance = _compute_ridge_gram(residuals, 0.1) / len(z)
        self.precision_factor[:] = torch.linalg.cholesky(covariance.inverse(), upper=True)

    def _compute_features(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features, and a mask [dataset, observation, 1] that is 0 for padding."""
        is_present = (~observations.isnan()).float()
        mask = is_present.amax(-1, keepdim=True)
        inputs = self._append_symlog(torch.where(observations.isnan(), 0, observations))
        scaled = ((inputs - self.input_mean) / self.input_std).clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
        scaled = scaled * torch.cat([is_present, is_present], -1)
        # Softmax attention is invariant to the set's size, so that is an input.
        log_count = (mask.sum(1, keepdim=True).clamp(min=1).log() - 1.5).expand_as(mask)
        return torch.cat([scaled, 1 - is_present, log_count], -1), mask

    def _append_symlog(self, values: Tensor) -> Tensor:
        ratios = values / self.symlog_threshold
        return torch.cat([values, ratios.sign() * torch.log(1 + ratios.abs())], -1)

    def _build_pooled_constraints(self, summary: Tensor, mean_features: Tensor) -> Tensor:
        """Return the pooled token's constraints [dataset, P, P + 1]."""
        P, outputs = self.config.parameter_count, self.gaussian_head(summary)
        entries = outputs[:, P:].index_select(1, self.triangle_indices).unflatten(1, (P, P))
        log_gains = (entries * self.identity).sum(-1, keepdim=True)
        gains = log_gains.clamp(-LOG_GAIN_LIMIT, LOG_GAIN_LIMIT).exp()
        triangle = (entries * self.off_diagonal_scale + self.identity) * gains
        target = mean_features @ self.regression @ self.precision_factor.T + outputs[:, :P]
        return torch.cat([triangle @ self.precision_factor, triangle @ target[..., None]], -1)


def _init_near_zero(layer: nn.Linear, gain: float) -> nn.Linear:
    layer.weight.data *= gain
    nn.init.zeros_(layer.bias)
    return layer


def _compute_ridge_gram(x: Tensor, penalty: float) -> Tensor:
    return x.T @ x + penalty * torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
