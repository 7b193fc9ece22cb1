"""Reading and writing model files. docs/design.md describes the format."""

from dataclasses import asdict, replace
from pathlib import Path

import msgspec
import numpy as np

from ..core.arrays import NamedArrays
from ..core.errors import ModelError
from ..core.mappings import add_prefix, invert_names, rename_keys, strip_prefix
from ..data.schema import Schema
from ..data.status import DiagnosticStatus
from ..io.archive import Archive, ArchiveFormat, JsonObject
from ..io.paths import PathLike, normalize_path
from .config import EncoderConfig, SamplerConfig
from .model import Model
from .records import ProblemSignature, TrainingRecord
from .stored_names import FIELD_NAMES, decode_tensor_names, encode_tensor_names

MODEL_FORMAT = ArchiveFormat("fmcore model", (2, 3))
_PRETRAINED_DIRECTORY = Path(__file__).with_name("pretrained")
_TYPICAL_SD = 5.0
_FULL_TEST_COUNT, _DEFAULT_EXACT_COUNT = 7, 8


def list_pretrained_models() -> list[str]:
    return sorted(path.stem for path in _PRETRAINED_DIRECTORY.glob("*.fm"))


def write_model(model: Model, path: PathLike) -> None:
    def encode_record(kind: str, fields: JsonObject) -> JsonObject:
        return rename_keys(fields, FIELD_NAMES[kind])

    schema = encode_record("schema", asdict(model.schema))
    schema["columns"] = [encode_record("column", column) for column in schema["columns"]]
    metadata = {
        "schema": schema,
        "encoder": encode_record("encoder", asdict(model.encoder_config)),
        "samplers": {
            name: encode_record("sampler", asdict(sampler))
            for name, sampler in model.samplers.items()
        },
        "record": encode_record("record", asdict(model.training_record)),
        "verdict": encode_record("verdict", asdict(replace(model.status, mismatch=""))),
        "signature": model.signature and asdict(model.signature),
    }
    MODEL_FORMAT.write_file(path, encode_arrays(model), metadata)


def encode_arrays(model: Model) -> NamedArrays:
    """Return every array of `model` under its stored name."""
    graphs = {name: np.frombuffer(graph, np.uint8) for name, graph in model.onnx_graphs.items()}
    arrays = {"table": model.marginal_table} | add_prefix("graph", graphs)
    arrays |= add_prefix("encoder", encode_tensor_names("encoder", model.encoder_weights))
    arrays |= add_prefix("guard", encode_tensor_names("ood", model.ood_weights))
    for network, weights in model.velocity_weights.items():
        arrays |= add_prefix(network, encode_tensor_names("velocity", weights))
    return arrays


def read_model(source: PathLike) -> Model:
    """Return the pretrained model that `source` names, or the model in the file at `source`."""
    if isinstance(source, str) and source in list_pretrained_models():
        source = _PRETRAINED_DIRECTORY / f"{source}.fm"
    if not normalize_path(source).exists():
        names = ", ".join(list_pretrained_models())
        raise ModelError(f"there is no model file {source}; the pretrained models are {names}")
    archive = MODEL_FORMAT.read_file(source)
    try:
        if archive.version == 2:
            _migrate_format_2(archive)
        model = _decode_model(archive.arrays, archive.metadata)
        model.validate_shapes()
    except (LookupError, TypeError, ValueError, AttributeError, msgspec.ValidationError) as error:
        raise ModelError(f"{source} is corrupt: {error!r}") from error
    return model


def _decode_model(arrays: NamedArrays, metadata: JsonObject) -> Model:
    def decode_fields(kind: str, fields: JsonObject) -> JsonObject:
        return rename_keys(fields, invert_names(FIELD_NAMES[kind]))

    def decode_record[T](kind: str, fields: JsonObject, record_type: type[T]) -> T:
        return msgspec.convert(decode_fields(kind, fields), record_type)

    columns = [decode_fields("column", column) for column in metadata["schema"]["columns"]]
    samplers = {
        name: decode_record("sampler", fields, SamplerConfig)
        for name, fields in metadata["samplers"].items()
    }
    networks = [sampler.network for sampler in samplers.values()]
    return Model(
        decode_record("schema", metadata["schema"] | {"columns": columns}, Schema),
        decode_record("encoder", metadata["encoder"], EncoderConfig),
        arrays["table"],
        decode_tensor_names("encoder", strip_prefix("encoder", arrays)),
        {name: decode_tensor_names("velocity", strip_prefix(name, arrays)) for name in networks},
        samplers,
        {name: graph.tobytes() for name, graph in strip_prefix("graph", arrays).items()},
        decode_record("record", metadata["record"], TrainingRecord),
        decode_tensor_names("ood", strip_prefix("guard", arrays)),
        decode_record("verdict", metadata["verdict"], DiagnosticStatus),
        metadata["signature"] and msgspec.convert(metadata["signature"], ProblemSignature),
    )


def _migrate_format_2(archive: Archive) -> None:
    """Add the metadata of format 3 in place, derived from what format 2 holds."""
    schema, status = archive.metadata["schema"], archive.metadata["verdict"]
    archive.metadata["signature"] = None
    status["exact_count"] = _DEFAULT_EXACT_COUNT if status["tests"] == _FULL_TEST_COUNT else 0
    for index, column in enumerate(schema["columns"]):
        if column["role"] != "observed" and not column["levels"]:
            # The encoder holds each column's mean and sd in training.
            mean = column["offset"] + float(archive.arrays["encoder/centre"][index])
            radius = _TYPICAL_SD * float(archive.arrays["encoder/spread"][index])
            column["typical"] = mean - radius, mean + radius
    # One list with as many distinct values as the largest dataset has rows is the schedule.
    level_lists = [column["levels"] for column in schema["columns"] if column["levels"]]
    if len(level_lists) == 1 and len(level_lists[0]) == schema["readings"][1]:
        schema["schedule"] = [[level] for level in level_lists[0]]
