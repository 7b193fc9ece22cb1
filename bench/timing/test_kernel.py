"""The numba kernel and the simulators, beside the machine's peak rate and their baselines."""

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.sparse.linalg import spsolve
from torch.nn import functional as F

import fmcore
from fmcore.nn.ode import solve_ode
from fmcore.problems._darcy import PermeabilityField
from fmcore_kernels.cpu.folding import count_multiply_adds, should_fold
from fmcore_kernels.simulators.seir import solve_seir
from tests.support import synthetic
from tests.support.references import solve_seir_with_scipy

from ..workloads import SEIR_DATASET, build_seir_tensors

DRAW_COUNT = 98_304
# Parameters, width, hidden units and blocks: `standard` for seir and darcy, two flows, and `fast`.
SHAPES = [(6, 64, 32, 3), (16, 64, 64, 3), (1, 64, 128, 3), (64, 128, 128, 3), (6, 32, 32, 1)]


@pytest.mark.parametrize("library", ["numpy", "oneDNN"])
def test_matrix_product(record_timing, library):
    """The peak rate is the faster of the two."""
    a = np.random.default_rng(0).random((2048, 2048), np.float32)
    transposed, packed = a.T.copy(), torch.tensor(a).to_mkldnn()
    multiply = {
        "numpy": lambda: a @ transposed,
        "oneDNN": lambda: F.linear(packed, packed).to_dense(),
    }[library]
    product = record_timing(multiply, lambda seconds: {"GFLOP/s": 2 * 2048**3 / seconds / 1e9})
    assert float(product[0, 1]) == pytest.approx(a[0] @ a[1], rel=1e-5)


@pytest.mark.parametrize("implementation", ["cpu", "onnx", "torch", "torch.compile"])
def test_standard(record_timing, implementation):
    """The same network and noise. `torch.compile` skips the encoder and the table handling."""
    posterior = fmcore.load("seir")
    noise = np.random.default_rng(0).standard_normal((1, DRAW_COUNT, 6), np.float32)
    tensors, compiled = build_seir_tensors("standard", "cpu"), torch.compile(solve_ode)

    @torch.no_grad()
    def sample_draws():
        if implementation == "torch.compile":
            return torch.cat(
                [compiled(*tensors, x) for x in torch.tensor(noise).split(2048, 1)], 1
            ).numpy()
        return posterior.sample(SEIR_DATASET, noise=noise, backend=implementation).values

    draws = record_timing(sample_draws, lambda seconds: {"draws/s": DRAW_COUNT / seconds})
    expected = solve_ode(*tensors, torch.tensor(noise)).numpy()
    assert synthetic.compute_relative_error(draws, expected) < 0.01


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_kernel_alone(record_timing, shape):
    """It counts the multiply-adds of the form that runs."""
    parameters, conditioning = synthetic.build_random_network(*shape)
    flops = (
        4 * count_multiply_adds(parameters)[int(should_fold(parameters, DRAW_COUNT))] * DRAW_COUNT
    )
    draws = record_timing(
        lambda: synthetic.solve_with_numba(parameters, conditioning, DRAW_COUNT),
        lambda seconds: {"GFLOP/s": flops / seconds / 1e9},
    )
    assert np.isfinite(draws).all()


@pytest.mark.parametrize(("name", "count"), [("seir", 50_000), ("darcy", 2000)])
def test_simulator(record_timing, name, count):
    model = fmcore.problems.BUILT_IN[name]().forward_model
    theta, rows = model.simulate_batch(count, 8, np.random.default_rng(0))
    covariates = rows[..., : model.covariate_count].copy()
    outputs = record_timing(
        lambda: model.compute_outputs(theta, covariates),
        lambda seconds: {"solves/s": count / seconds},
    )
    assert np.isfinite(outputs).all()


def test_seir_by_solve_ivp(record_timing):
    """At SciPy's default tolerances, which are looser than fmcore's."""
    rates, times = np.random.default_rng(0).random((50, 6)), np.linspace(1, 3, 8)
    solutions = record_timing(
        lambda: [solve_seir_with_scipy(row, times) for row in rates],
        lambda seconds: {"solves/s": 50 / seconds},
    )
    np.testing.assert_allclose(solutions, solve_seir(rates, np.tile(times, (50, 1)), 0.5), atol=2)


def test_darcy_by_spsolve(record_timing):
    """65 × 65 finite volumes. Only the sparse solve is timed."""
    m, nodes = np.random.default_rng(0).standard_normal(16), np.linspace(0, 1, 65)
    faces, face_areas, field = (
        (nodes[1:] + nodes[:-1]) / 2,
        np.r_[0.5, np.ones(63), 0.5],
        PermeabilityField(),
    )
    difference, identity = sparse.eye(64, 65, 1) - sparse.eye(64, 65), sparse.eye(65)
    gradients = sparse.kron(difference, identity), sparse.kron(identity, difference)
    conductances = (
        np.exp(field.compute_basis(faces[:, None], nodes) @ m) * face_areas,
        np.exp(field.compute_basis(nodes[:, None], faces) @ m),
    )
    terms = zip(gradients, conductances, strict=True)
    matrix = sum(D.T @ sparse.diags(kappa.ravel()) @ D for D, kappa in terms).tocsc()
    boundary = np.zeros((65, 65))
    boundary[0], boundary[-1] = (
        np.exp(-((nodes - 0.9) ** 2) / 2),
        -np.exp(-((nodes - 0.1) ** 2) / 2),
    )
    interior, load = matrix[65:-65, 65:-65], -(matrix @ boundary.ravel())[65:-65]
    u = record_timing(
        lambda: spsolve(interior, load), lambda seconds: {"solves/s": 1 / seconds}, 30
    )
    expected = fmcore.problems.darcy().forward_model.compute_outputs(
        m[None], np.array([[0.9, 0.1, 0.25, 0.5]])
    )
    assert u.reshape(63, 65)[15, 32] == pytest.approx(expected.item(), abs=2e-3)
