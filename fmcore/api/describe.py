"""A model's description, as text."""

from ..data.schema import Column
from ..model.model import Model


def describe_model(model: Model) -> str:
    schema = model.schema
    lines = [f"Parameters: {', '.join(schema.parameter_names)}"]
    if schema.columns:
        lines.append(f"Observations in a dataset: {schema.format_observation_count_range()}")
        lines += ["Columns:", *(f"  {_describe_column(column)}" for column in schema.columns)]
    lines.append("Samplers:")
    for name, sampler in model.samplers.items():
        config = model.get_velocity_config(sampler.network)
        noun = "step" if sampler.step_count == 1 else "steps"
        lines.append(
            f"  {name}: {sampler.step_count} {sampler.solver} {noun}, "
            f"{config.block_count} x ({config.width} -> {config.hidden_size} -> {config.width})"
        )
    return "\n".join([*lines, str(model.training_record), str(model.status)])


def _describe_column(column: Column) -> str:
    properties = [column.role, column.format_range()]
    properties += ["integers"] * column.is_integer + ["may be missing"] * column.is_optional
    properties += [f"one of {len(column.levels)} scheduled values"] * bool(column.levels)
    return f"{column.name}: {', '.join(properties)}"
