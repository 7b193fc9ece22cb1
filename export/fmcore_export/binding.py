"""Bind the inputs of an ONNX graph to constants. This module does not import torch."""

from collections.abc import Iterator, Mapping

import numpy as np
import onnx


def bind_constants(
    serialized_model: bytes,
    constants: Mapping[str, np.ndarray],
    metadata: Mapping[str, str] | None = None,
) -> bytes:
    """Return `serialized_model` with each input named in `constants` as a float32 initializer.

    `metadata` is appended to the model's metadata properties. Raise `ValueError` if the model is
    not self-contained or uses operators outside the standard ONNX domain.
    """
    model = onnx.ModelProto.FromString(serialized_model)
    graphs = list(_iterate_graphs(model.graph))
    if model.functions or any(_has_unsupported_content(graph) for graph in graphs):
        raise ValueError(
            "the graph uses external data files, sparse tensors, local functions or operators "
            "that are not standard ONNX"
        )
    referenced_names = {name for graph in graphs for node in graph.node for name in node.input}
    referenced_names |= {graph_output.name for graph_output in model.graph.output}
    for index, graph_input in reversed(list(enumerate(model.graph.input))):
        if graph_input.name in constants:
            if graph_input.name in referenced_names:  # ONNX Runtime warns about unused initializers
                array = np.asarray(constants[graph_input.name], "<f4")
                model.graph.initializer.add(
                    name=graph_input.name,
                    dims=array.shape,
                    data_type=onnx.TensorProto.FLOAT,
                    raw_data=array.tobytes(),
                )
            del model.graph.input[index]
    for key, value in (metadata or {}).items():
        model.metadata_props.add(key=key, value=value)
    return model.SerializeToString()


def _iterate_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Yield `graph` and, recursively, its subgraphs."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for subgraph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from _iterate_graphs(subgraph)


def _has_unsupported_content(graph: onnx.GraphProto) -> bool:
    """Return whether `graph` has external data, sparse tensors or custom-domain operators."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [
        *graph.initializer,
        *(tensor for attribute in attributes for tensor in (attribute.t, *attribute.tensors)),
    ]
    return (
        any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in tensors)
        or any(node.domain not in ("", "ai.onnx") for node in graph.node)
        or any(
            attribute.HasField("sparse_tensor") or attribute.sparse_tensors
            for attribute in attributes
        )
        or bool(graph.sparse_initializer)
    )
