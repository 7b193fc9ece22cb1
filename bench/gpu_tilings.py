"""Time the Triton kernel under each candidate tiling, to tune `choose_tiling`."""

from functools import partial

import torch

from fmcore_kernels.gpu.launch import launch_solver, prepare_parameters
from fmcore_kernels.gpu.tiling import Tiling
from tests.support.synthetic import build_random_network, convert_to_tensors


def list_tilings(form, *options):
    return [
        Tiling(tile_size, warp_count, form, max_registers=limit)
        for tile_size, warp_count, limit in options
    ]


FOLDED = list_tilings(
    "folded", (64, 4, None), (64, 4, 96), (64, 4, 128), (64, 4, 168), (128, 4, None)
)
RESIDENT = list_tilings("resident", (128, 8, None), (64, 4, None), (128, 4, None), (64, 4, 96))
STREAMED = list_tilings("streamed", (64, 4, None), (64, 4, 255), (128, 8, 255))
# (parameters, width, hidden units, blocks), the solver, and the tilings to compare.
NETWORKS = {
    "6 parameters, 32 units": ((6, 64, 32, 3), "midpoint", FOLDED + RESIDENT[:1]),
    "6 parameters, fast": ((6, 32, 32, 1), "euler", FOLDED[:1] + FOLDED[-1:]),
    "6 parameters, 64 units": ((6, 64, 64, 3), "midpoint", RESIDENT + FOLDED[:1]),
    "16 parameters, 32 units": ((16, 64, 32, 3), "midpoint", FOLDED + RESIDENT[:1]),
    "16 parameters, 64 units": ((16, 64, 64, 3), "midpoint", RESIDENT + FOLDED[:1]),
    "16 parameters, fast": ((16, 32, 32, 1), "euler", FOLDED),
    "128 parameters": ((128, 128, 128, 3), "midpoint", STREAMED),
}


def build_launch(name, tiling, dataset_count, draw_count, device):
    """Return a function that launches the kernel on a random network of the shape `name`."""
    shape, solver, _ = NETWORKS[name]
    network = build_random_network(*shape, dataset_count=dataset_count, solver=solver)
    parameters, conditioning = (convert_to_tensors(arrays, device) for arrays in network)
    indices = torch.arange(dataset_count, device=device)
    out = torch.empty(dataset_count, draw_count, shape[0], device=device)
    return partial(
        launch_solver,
        prepare_parameters(parameters),
        conditioning,
        indices,
        0,
        out,
        indices,
        tiling,
    )


def time_tilings(harness, name):
    """Return billions of draws/s by tiling, for one dataset and for many with 1,000 draws each."""
    shape, _, tilings = NETWORKS[name]
    total_count = harness.limit_size(3 * 10**8 // max(shape[0], 6) // (4 if shape[0] > 32 else 1))
    sizes, rates = harness.limit_items([(1, total_count), (total_count // 10_000, 1000)]), {}
    for tiling in harness.limit_items(tilings):
        label = (
            f"{tiling.form}, tile {tiling.tile_size}, {tiling.warp_count} warps, "
            f"limit {tiling.max_registers}"
        )
        timings = (
            harness.measure_seconds(build_launch(name, tiling, *size, harness.device))
            for size in sizes
        )
        rates[label] = [
            round(size[0] * size[1] / seconds / 1e9, 3)
            for size, seconds in zip(sizes, timings, strict=True)
        ]
    return {"datasets x draws": sizes, "billion draws/s": rates}
