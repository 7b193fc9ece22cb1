"""Random networks of any shape, and each kernel behind one calling convention."""

import numpy as np
import torch

from fmcore.data.marginals import Z_GRID
from fmcore.model.time_grid import build_time_grid
from fmcore.nn import ode
from fmcore_kernels.cpu.solve import solve_ode
from fmcore_kernels.layout import Conditioning, SolverParameters, get_modulation_sizes


def build_random_network(
    parameter_count,
    width,
    hidden_size,
    block_count,
    dataset_count=1,
    step_count=1,
    solver="midpoint",
):
    """Return `SolverParameters` and a `Conditioning` whose draws have an sd near 1."""
    rng, P = np.random.default_rng(0), parameter_count

    def sample_normal(*shape, sd):
        return (sd * rng.standard_normal(shape)).astype(np.float32)

    grid = build_time_grid(step_count, solver)
    modulation_size = sum(get_modulation_sizes(P, width, hidden_size, block_count))
    parameters = SolverParameters(
        sample_normal(block_count, hidden_size, width, sd=width**-0.5),
        sample_normal(block_count, width, hidden_size, sd=hidden_size**-0.5),
        sample_normal(len(grid.time), modulation_size, sd=0.4),
        grid.step_size,
        grid.commit_mask,
        np.float32(np.sinh(Z_GRID / 4) * 4 + np.arange(P)[:, None]),
    )
    conditioning = Conditioning(
        sample_normal(dataset_count, modulation_size, sd=0.4),
        sample_normal(dataset_count, width, P, sd=P**-0.5),
        sample_normal(dataset_count, P, width, sd=width**-0.5),
        sample_normal(dataset_count, P, sd=0.5),
        np.triu(sample_normal(dataset_count, P, P, sd=0.3 * P**-0.5)) + np.eye(P, dtype=np.float32),
    )
    return parameters, conditioning


def convert_to_tensors(arrays, device="cpu"):
    return type(arrays)(*(torch.tensor(array, device=device) for array in arrays))


def solve_with_torch(parameters, conditioning, noise):
    tensors = convert_to_tensors(parameters), convert_to_tensors(conditioning)
    return ode.solve_ode(*tensors, torch.tensor(noise)).numpy()


def solve_with_numba(parameters, conditioning, draw_count, noise=None, keys=None, draw_offset=0):
    dataset_count, parameter_count = conditioning.mean.shape
    out = np.empty((dataset_count, draw_count, parameter_count), np.float32)
    noise = np.empty((0, 0, 0), np.float32) if noise is None else noise
    keys = np.zeros(dataset_count, np.uint64) if keys is None else keys
    solve_ode(parameters, conditioning, keys, draw_offset, noise, 0, draw_count, out)
    return out


def solve_with_triton(parameters, conditioning, draw_count, noise=None, keys=None, draw_offset=0):
    from fmcore_kernels.gpu.launch import launch_solver, prepare_parameters

    device = "cuda" if torch.cuda.is_available() else "cpu"
    noise_or_keys = torch.tensor(keys.view(np.int64) if noise is None else noise, device=device)
    dataset_count, parameter_count = conditioning.mean.shape
    out = torch.full((dataset_count, draw_count, parameter_count), torch.nan, device=device)
    launch_solver(
        prepare_parameters(convert_to_tensors(parameters, device)),
        convert_to_tensors(conditioning, device),
        noise_or_keys,
        draw_offset,
        out,
        torch.arange(dataset_count, device=device),
    )
    return out.cpu().numpy()


def compute_relative_error(draws, reference):
    """Return the largest rms difference over datasets and parameters, in sd of `reference`."""
    return float((np.sqrt(np.square(draws - reference).mean(1)) / reference.std(1)).max())
