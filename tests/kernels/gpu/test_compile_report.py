"""The Triton kernel's resource usage on each GPU generation, compiled without a GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fmcore_kernels.gpu.tiling import MAX_SHARED_BYTES_BY_CAPABILITY
from tests.support.platform import requires_triton

pytestmark = requires_triton
# Each is a compute capability and the name of a network.
TARGETS = [
    *((capability, name) for capability in (80, 89, 90) for name in ("standard", "flow")),
    (80, "wide"),
]
COMPILE_SCRIPT = """
import json, sys, fmcore
from fmcore_kernels.gpu.compile_report import compile_for_target
from fmcore_kernels.gpu.tiling import MAX_SHARED_BYTES_BY_CAPABILITY, choose_tiling
from tests.support.synthetic import build_random_network
model = fmcore.load("seir").model
networks = {name: model.build_solver_parameters(config) for name, config in model.samplers.items()}
networks["wide"] = build_random_network(128, 128, 128, 3)[0]
reports = []
for capability, name in json.loads(sys.argv[1]):
    tiling = choose_tiling(networks[name], capability, MAX_SHARED_BYTES_BY_CAPABILITY[capability])
    reports.append(compile_for_target(capability, networks[name], tiling)._asdict())
print(json.dumps(reports))
"""


@pytest.fixture(scope="module")
def reports():
    """The report for each of `TARGETS`, from a process that does not use the Triton interpreter."""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-c", COMPILE_SCRIPT, json.dumps(TARGETS)]
    stdout = subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[3])
    return {
        target: SimpleNamespace(**fields)
        for target, fields in zip(TARGETS, json.loads(stdout), strict=True)
    }


def test_targets_cover_every_compute_capability():
    assert {capability for capability, _ in TARGETS} == set(MAX_SHARED_BYTES_BY_CAPABILITY)


@pytest.mark.parametrize(("capability", "name"), TARGETS)
def test_kernel_fits_in_shared_memory(reports, capability, name):
    assert 0 < reports[capability, name].shared_bytes <= MAX_SHARED_BYTES_BY_CAPABILITY[capability]


@pytest.mark.parametrize("name", ["standard", "flow"])
def test_sm90_kernel_uses_wgmma(reports, name):
    assert reports[90, name].uses_wgmma


def test_sm90_flow_kernel_has_no_spills(reports):
    assert reports[90, "flow"].spill_bytes == 0


def test_sm90_standard_kernel_limits_registers(reports):
    """The limit causes a few spills, and increases occupancy."""
    assert reports[90, "standard"].register_count == 128
    assert reports[90, "standard"].spill_bytes < 512


def test_sm80_wide_kernel_uses_all_registers(reports):
    """Without `max_registers`, ptxas uses 32 registers and spills 69 kB."""
    assert reports[80, "wide"].register_count == 255
    assert reports[80, "wide"].spill_bytes < 5000
