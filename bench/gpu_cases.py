"""The cases of `gpu_check`, the most valuable first. Each returns a dict for the JSON report."""

import os
import subprocess
import sys
from functools import cache, partial
from itertools import product

import numpy as np
import torch
import triton

import fmcore
from fmcore.backends.onnx import CUDA_PROVIDER, ort
from fmcore.diagnostics.c2st import compute_c2st
from fmcore.model.file_format import list_pretrained_models
from fmcore.nn.ode import solve_ode
from fmcore.training.loss import sample_loss_noise
from fmcore_kernels.cpu import philox
from fmcore_kernels.gpu.launch import launch_solver, prepare_parameters
from tests.support import synthetic
from tests.support.references import build_nonlinear_references
from tests.support.synthetic import compute_relative_error

from . import gpu_tilings
from .gpu_harness import Harness
from .workloads import SEIR_DATASET, build_seir_tensors, build_training_step

SHAPES = [(1, 32, 32, 1), (17, 64, 32, 3), (6, 64, 128, 3), (64, 128, 128, 3), (128, 128, 128, 3)]
BASELINE_DRAW_COUNT = 1 << 22
MAX_RELATIVE_ERROR = 0.01
load_posterior = cache(fmcore.load)


def list_cases(is_dry_run):
    if not (is_dry_run or torch.cuda.is_available()):
        raise SystemExit("there is no GPU here; --rehearse runs without one")
    harness = Harness(is_dry_run)
    limit = harness.limit_items
    cases = {"machine": [describe_machine], "float16 matrix product": [time_matrix_product]}
    cases |= {
        f"parity: {name}": [check_model_parity, name] for name in limit(list_pretrained_models())
    }
    for name, quality in limit(product(("seir", "darcy"), ("standard", "fast"))):
        cases[f"{name} {quality}, on device"] = [time_sampling, name, 1, 10**8, quality, True]
    for shape in limit([(1, 4000), (1, 10**7), (1000, 1000), (10**5, 10)]):
        cases[f"seir {shape[0]} x {shape[1]}"] = [time_sampling, "seir", *shape, "standard", False]
    cases |= {f"parity: {shape}": [check_kernel_parity, shape] for shape in limit(SHAPES)}
    cases["offsets past 2^31"] = [check_large_offsets]
    for is_half, is_compiled in product((False, True), repeat=2):
        name = f"{'torch.compile' if is_compiled else 'eager'}, float{16 if is_half else 32}"
        cases[name] = [time_pytorch, is_half, is_compiled]
    cases["ONNX Runtime"] = [time_onnx_runtime]
    cases |= {
        f"kernel, {sampler}": [time_kernel, sampler] for sampler in limit(["standard", "flow"])
    }
    for batch_size, is_graphed in limit(product((384, 6144), (True, False))):
        name = f"training, {batch_size} datasets, {'graphed' if is_graphed else 'eager'}"
        cases[name] = [time_training_step, batch_size, is_graphed]
    if not is_dry_run:  # the tests cover these on a CPU
        cases["training accuracy"] = [check_training]
        cases["device selection"] = [check_device_selection]
        cases["no C compiler"] = [check_missing_compiler]
    cases |= {
        f"tilings: {name}": [gpu_tilings.time_tilings, name] for name in limit(gpu_tilings.NETWORKS)
    }
    return {name: partial(case, harness, *arguments) for name, (case, *arguments) in cases.items()}


def describe_machine(harness):
    name = "none" if harness.is_dry_run else torch.cuda.get_device_name()
    return {"gpu": name, "torch": torch.__version__, "triton": triton.__version__}


def report_errors(errors):
    """`errors` are rms differences from a reference, in posterior sd."""
    is_accurate = all(error < MAX_RELATIVE_ERROR for error in errors.values())
    return errors if is_accurate else errors | {"error": f"over {MAX_RELATIVE_ERROR} sd"}


def check_model_parity(harness, name):
    posterior, errors = load_posterior(name), {}
    for dataset_count, quality in product(
        (1, 2 if harness.is_dry_run else 40), ("standard", "fast")
    ):
        table = posterior.problem.simulate(dataset_count, seed=1)[1]
        sample = partial(posterior.sample, table, harness.limit_size(1001), seed=0, quality=quality)
        actual, expected = (sample(backend=backend).values for backend in ("triton", "torch"))
        errors[f"{quality}, {dataset_count} datasets"] = compute_relative_error(actual, expected)
    return report_errors(errors)


def check_kernel_parity(harness, shape):
    errors, keys = {}, np.uint64([1, 2**63 + 5])
    for step_count, draw_count in ((1, harness.limit_size(33)), (2, harness.limit_size(1000))):
        network = synthetic.build_random_network(*shape, dataset_count=2, step_count=step_count)
        expected = synthetic.solve_with_torch(
            *network, philox.sample_normal(keys, 0, draw_count, shape[0])
        )
        actual = synthetic.solve_with_triton(*network, draw_count, keys=keys)
        errors[f"{step_count} steps, {draw_count} draws"] = compute_relative_error(actual, expected)
    return report_errors(errors)


def build_seir_launch(harness, sampler, draw_offset, draw_count):
    """Return the output tensor, and a function that fills it."""
    parameters, conditioning = build_seir_tensors(sampler, harness.device)
    zero = torch.zeros(1, dtype=torch.int64, device=harness.device)
    out = torch.full((1, draw_count, 6), torch.nan, device=harness.device)
    return out, partial(
        launch_solver, prepare_parameters(parameters), conditioning, zero, draw_offset, out, zero
    )


def check_large_offsets(harness):
    draw_count, tails = harness.limit_size(400_000_000), []
    for draw_offset in (0, draw_count - 16):
        out, launch = build_seir_launch(harness, "standard", draw_offset, draw_count - draw_offset)
        launch()
        tails.append(out[:, -16:].cpu().numpy())
    return report_errors({"tail": compute_relative_error(*tails)})


def check_training(_):
    posterior = fmcore.train(fmcore.problems.nonlinear(), 0.5, seed=0, progress=False)
    table, reference = build_nonlinear_references(np.linspace(0.1, 0.9, 5), seed=0)
    score = float(
        compute_c2st(reference, posterior.sample(table, 4000, quality="standard").values).mean()
    )
    metrics = {"steps": posterior.model.training_record.step_count, "C2ST": score}
    if posterior.model.samplers["fast"].network == "flow":
        return metrics | {"error": "distillation raised"}
    return metrics if score < 0.6 else metrics | {"error": "C2ST over 0.6"}


def check_device_selection(_):
    """Sample on every GPU by index. The index past the last must be rejected."""
    sample = partial(load_posterior("seir").sample, SEIR_DATASET, seed=0)
    gpu_count, expected, errors = torch.cuda.device_count(), sample(device="cpu").values, {}
    for index, (backend, expected_backend) in product(
        range(gpu_count), {"auto": "triton", "torch": "torch"}.items()
    ):
        draws = sample(backend=backend, device=(device := f"cuda:{index}"), on_device=True)
        if (draws.backend, str(draws.values.device)) != (expected_backend, device):
            return {"error": f"{backend} on {device} ran {draws.backend} on {draws.device}"}
        errors[f"{backend} on {device}"] = compute_relative_error(
            draws.values.cpu().numpy(), expected
        )
    try:
        sample(device=f"cuda:{gpu_count}")
    except fmcore.BackendError:
        return report_errors(errors)
    return {"error": f"cuda:{gpu_count} was accepted"}


def check_missing_compiler(_):
    script = f"import fmcore; print(fmcore.load('seir').sample({SEIR_DATASET}).backend)"
    environment = {name: value for name, value in os.environ.items() if name != "CC"} | {"PATH": ""}
    backend = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    ).strip()
    return {"backend": backend} if backend == "torch" else {"error": f"auto selected {backend}"}


def time_matrix_product(harness):
    size = harness.limit_size(8192)
    a = torch.randn(size, size, device=harness.device).half()
    return {"TFLOP/s": 2 * size**3 / harness.measure_seconds(lambda: a @ a) / 1e12}


def time_sampling(harness, name, dataset_count, draw_count, quality, on_device):
    posterior, draw_count = load_posterior(name), harness.limit_size(draw_count)
    table = posterior.problem.simulate(dataset_count, seed=0)[1]
    sample = partial(
        posterior.sample, table, draw_count, backend="triton", quality=quality, on_device=on_device
    )
    seconds = harness.measure_seconds(sample)
    return {"ms": 1000 * seconds, "draws/s": dataset_count * draw_count / seconds}


def time_kernel(harness, sampler):
    draw_count = harness.limit_size(10**8)
    return {
        "draws/s": draw_count
        / harness.measure_seconds(build_seir_launch(harness, sampler, 0, draw_count)[1])
    }


@torch.no_grad()
def time_pytorch(harness, is_half, is_compiled):
    tensors, draw_count = (
        build_seir_tensors("standard", harness.device),
        harness.limit_size(BASELINE_DRAW_COUNT),
    )

    def sample_draws():
        noise = torch.randn(1, draw_count, 6, device=harness.device)
        with torch.autocast(harness.device, torch.float16, enabled=is_half):
            return solve_ode(*tensors, noise)

    torch.compiler.reset()
    # A dry run traces the function, but skips the minutes of C++ compilation.
    options = {"backend": "eager"} if harness.is_dry_run else {"mode": "reduce-overhead"}
    function = torch.compile(sample_draws, **options) if is_compiled else sample_draws
    return {"draws/s": draw_count / harness.measure_seconds(function)}


def time_onnx_runtime(harness):
    if not harness.is_dry_run and CUDA_PROVIDER not in ort.get_available_providers():
        return {"skipped": "the installed ONNX Runtime is a CPU build"}
    draw_count = harness.limit_size(BASELINE_DRAW_COUNT)
    noise = np.random.default_rng(0).standard_normal((1, draw_count, 6), np.float32)
    sample = partial(
        load_posterior("seir").sample,
        SEIR_DATASET,
        noise=noise,
        backend="onnx",
        device=harness.device,
    )
    return {"provider": sample().device, "draws/s": draw_count / harness.measure_seconds(sample)}


def time_training_step(harness, batch_size, is_graphed):
    model, batch_size, device = (
        load_posterior("seir").model,
        harness.limit_size(batch_size),
        harness.device,
    )
    _, graphed_step = build_training_step(
        model.encoder_config, model.get_velocity_config("flow"), device
    )
    run_step, generator = (
        graphed_step if is_graphed else graphed_step.function,
        torch.Generator(device),
    )
    z, observations = (
        torch.randn(batch_size, 6).to(device),
        torch.randn(batch_size, 8, 3).to(device),
    )
    seconds = harness.measure_seconds(
        lambda: run_step(z, observations, None, *sample_loss_noise(z, generator), 1e-4)
    )
    return {"steps/s": 1 / seconds}
