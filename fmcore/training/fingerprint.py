"""The hash that ties a checkpoint to its problem and options.

Checkpoint format 1 fixes every name and every order here.
"""

import numpy as np

from ..data.schema import Schema
from ..io.checksum import StoredRepr, compute_checksum
from ..model.config import EncoderConfig, VelocityConfig
from ..model.model import Model
from ..model.stored_names import encode_tensor_names
from ..simulation.problem import Problem
from ..simulation.stored import Simulations
from .budget import Budget
from .checkpoint import encode_simulations


def compute_fingerprint(
    source: Problem | Simulations,
    budget: Budget,
    seed: int | None,
    encoder: EncoderConfig,
    velocity: VelocityConfig,
    warm_start: Model | None,
) -> str:
    options = (
        StoredRepr(
            "Budget", minutes=budget.minutes, steps=budget.steps, simulations=budget.simulations
        ),
        seed,
        StoredRepr(
            "EncoderShape",
            columns=encoder.column_count,
            parameters=encoder.parameter_count,
            width=encoder.width,
            layers=encoder.layer_count,
            sets=encoder.is_set_valued,
        ),
        StoredRepr(
            "VelocityShape",
            width=velocity.width,
            hidden=velocity.hidden_size,
            blocks=velocity.block_count,
        ),
        warm_start
        and compute_checksum(encode_tensor_names("encoder", warm_start.encoder_weights), ""),
    )
    schema = _encode_schema(source.schema)
    if isinstance(source, Simulations):
        return compute_checksum(encode_simulations(source.datasets), repr((schema, options)))
    theta, rows = source.forward_model.probe_batch
    if not source.likelihood.is_available:  # the outputs may not be reproducible
        rows = rows[..., : source.forward_model.covariate_count]
    probe = {"theta": theta.astype(np.float32), "rows": rows.astype(np.float32)}
    return compute_checksum(probe, repr((schema, source.forward_model.noise_models, options)))


def _encode_schema(schema: Schema) -> StoredRepr:
    columns = tuple(
        StoredRepr(
            "Column",
            name=column.name,
            role=column.role,
            low=column.low,
            high=column.high,
            optional=column.is_optional,
            whole=column.is_integer,
            levels=column.levels,
            offset=column.offset,
        )
        for column in schema.columns
    )
    return StoredRepr(
        "Schema",
        parameters=schema.parameter_names,
        columns=columns,
        readings=schema.observation_count_range,
    )
