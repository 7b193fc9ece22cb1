"""The options of a sampling call, validated."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict, cast

from ..core.arguments import parse_device, resolve_seed, validate_integer
from ..core.errors import OptionError
from ..model.config import SamplerConfig, Solver
from ..model.model import Model

if TYPE_CHECKING:
    import torch

_DEFAULT_DRAW_COUNT, _MAX_DRAW_COUNT = 1000, 10**12
_MAX_STEP_COUNT = 1000


class SampleKeywords(TypedDict, total=False):
    """The keywords that every sampling call takes. `Posterior.sample` documents them."""

    seed: int | None
    backend: str
    device: "str | torch.device"
    quality: str | None
    steps: int | None
    solver: str | None
    budget: int | None
    log_prob: bool
    skip_bad: bool


@dataclass(frozen=True)
class SampleOptions:
    # "density" adds each draw's log density; "exact" corrects the draws with the likelihood.
    method: Literal["amortized", "density", "exact"]
    sampler: SamplerConfig
    draw_count: int
    seed: int
    backend: str = "cpu"
    device: str = "auto"
    skip_invalid: bool = False
    max_simulation_count: int | None = None  # for each dataset, in exact mode
    draw_offset: int = 0  # the index of the first draw


def parse_sample_options(
    model: Model,
    n: int | None = None,
    *,
    seed: int | None = None,
    backend: str = "auto",
    device: "str | torch.device" = "auto",
    quality: str | None = None,
    steps: int | None = None,
    solver: str | None = None,
    budget: int | None = None,
    log_prob: bool = False,
    skip_bad: bool = False,
) -> SampleOptions:
    draw_count = _DEFAULT_DRAW_COUNT if n is None else validate_integer("n", n, 1, _MAX_DRAW_COUNT)
    seed, device, is_exact = resolve_seed(seed), parse_device(device), quality == "exact"
    if budget is not None and not is_exact:
        raise OptionError(f"`budget` applies to quality='exact' only; got quality={quality!r}")
    if not (is_exact or log_prob):
        sampler = select_sampler(model, quality, steps, solver)
        return SampleOptions("amortized", sampler, draw_count, seed, backend, device, skip_bad)
    if not allows_cpu_backend(backend, device):
        raise OptionError(
            "densities and exact mode run on the cpu backend only; "
            f"got backend={backend!r}, device={device!r}"
        )
    if log_prob and quality is not None:
        raise OptionError(f"`log_prob` needs the undistilled flow; omit quality={quality!r}")
    if not is_exact:
        sampler = select_flow_sampler(model, steps, solver)
        return SampleOptions("density", sampler, draw_count, seed, skip_invalid=skip_bad)
    sampler = select_flow_sampler(
        model, model.samplers["flow"].step_count if steps is None else steps, solver
    )
    budget = (
        10**6 + 1000 * draw_count
        if budget is None
        else validate_integer("budget", budget, 1, 10**18)
    )
    return SampleOptions(
        "exact", sampler, draw_count, seed, skip_invalid=skip_bad, max_simulation_count=budget
    )


def allows_cpu_backend(backend: str, device: object) -> bool:
    return backend in ("auto", "cpu") and not str(device).startswith("cuda")


def select_sampler(
    model: Model, quality: str | None, steps: int | None, solver: str | None
) -> SamplerConfig:
    if steps is not None or solver is not None:
        if quality is not None:
            raise OptionError(
                f"`steps` and `solver` integrate the undistilled flow; omit quality={quality!r}"
            )
        return select_flow_sampler(model, steps, solver)
    if quality == "exact":
        raise OptionError("quality='exact' needs the simulator, so it cannot be exported")
    if quality not in (None, "standard", "fast"):
        raise OptionError(f"quality must be 'standard', 'fast' or 'exact', not {quality!r}")
    if quality is None:
        model.status.require_passed(
            "pass quality='standard' to use it anyway, "
            "or sample with quality='exact' and its problem"
        )
    return model.samplers[quality or "standard"]


def select_flow_sampler(model: Model, steps: int | None, solver: str | None) -> SamplerConfig:
    if solver not in (None, "midpoint", "euler"):
        raise OptionError(f"solver must be 'midpoint' or 'euler', not {solver!r}")
    if steps is None:
        model.status.require_passed("pass `steps` to use its flow anyway")
        steps = model.samplers["flow"].step_count
    step_count = validate_integer("steps", steps, 1, _MAX_STEP_COUNT)
    return SamplerConfig("flow", step_count, cast(Solver, solver or "midpoint"))
