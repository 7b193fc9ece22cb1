"""The public `Posterior` class. Modules that import SciPy or torch load on first use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ..batch.job import JobKeywords, SamplingJob
from ..core.arguments import get_parameter_indices, resolve_seed, validate_integer
from ..core.arrays import ArrayApiArray
from ..core.errors import OptionError
from ..core.formatting import format_html_block
from ..data.draws import Draws
from ..data.observations import SkippedDatasets, require_any_dataset
from ..data.status import DiagnosticStatus
from ..inference.array_arguments import validate_noise, validate_points
from ..inference.options import SampleKeywords, select_flow_sampler, select_sampler
from ..inference.pipeline import InferencePipeline
from ..io.atomic import require_writable, write_atomically
from ..io.containers import TableLike
from ..io.input_files import require_distinct
from ..io.paths import PathLike
from ..io.table import Aliases
from ..model.file_format import write_model
from ..model.model import Model
from .describe import describe_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..design.estimators import UtilityEstimator
    from ..design.results import ExpectedVariance, InformationGain
    from ..design.search import DesignResult
    from ..design.space import Bound
    from ..diagnostics.criteria import DiagnosticReport
    from ..simulation.problem import Problem
    from ..simulation.stored import Simulations

_MAX_TRIAL_COUNT = 10**5


class Posterior:
    """The posterior of one problem, for any observations. Threads and processes can share it."""

    def __init__(self, model: Model, problem: "Problem | str | None" = None) -> None:
        self.pipeline = InferencePipeline(model, problem)
        self.names, self.columns = model.schema.parameter_names, model.schema.column_names

    def __repr__(self) -> str:
        return describe_model(self.model)

    def _repr_html_(self) -> str:
        return format_html_block(repr(self))

    @property
    def model(self) -> Model:
        return self.pipeline.model

    @property
    def problem(self) -> "Problem | None":
        return self.pipeline.problem

    @property
    def verdict(self) -> DiagnosticStatus:
        return self.model.status

    def sample(
        self,
        data: TableLike = None,
        n: int | None = None,
        *,
        noise: ArrayApiArray = None,
        columns: Aliases | None = None,
        on_device: bool = False,
        **keywords: Unpack[SampleKeywords],
    ) -> Draws:
        """Draw from the posterior of each dataset in `data`.

        Args:
            data: A path, a data frame or a dict of columns, with one row per observation. A
                `dataset` column, if any, separates datasets.
            n: Draws for each dataset; 1,000 by default.
            seed: A draw depends only on this, its dataset's id and its own index.
            backend: "auto", "triton", "cpu", "onnx" or "torch". A named one runs or raises.
            device: "auto", "cpu", "cuda", or "cuda:1" for the GPU with index 1.
            quality: "standard"; "fast", less accurate at several times the speed; or "exact",
                which corrects the flow by importance sampling. A model that failed its check
                defaults to "exact", and where that cannot run needs one named.
            steps, solver: Integrate the undistilled flow, by "midpoint" or "euler".
            noise: Standard-normal initial states [dataset, draw, parameter], in place of `seed`.
            budget: The most simulations that exact mode may use on one dataset.
            log_prob: Draw from the undistilled flow, and return each draw's log density too.
            columns: The model's column names to the headers that `data` uses.
            skip_bad: Omit datasets that are rejected or that fail in exact mode; see `skipped`.
            on_device: Leave the values on the triton or torch backend's device, as a tensor.
        """
        options = self.pipeline.parse_options(n, **keywords)
        batch = self.pipeline.load_observations(data, columns, options.skip_invalid)
        if noise is not None:
            if (seed := keywords.get("seed")) is not None:
                raise OptionError(f"`noise` and `seed` are mutually exclusive; got seed={seed}")
            if options.method == "exact":
                raise OptionError("`noise` is not supported in exact mode; pass another `quality`")
            noise = validate_noise(noise, len(batch), n, len(self.names))
            options = replace(options, draw_count=noise.shape[1])
        draws = self.pipeline.sample(options, batch, noise, on_device)
        require_any_dataset(len(draws.ids), draws.skipped)
        return draws

    def stream(
        self,
        data: TableLike = None,
        n: int | None = None,
        *,
        on_device: bool = False,
        **keywords: Unpack[JobKeywords],
    ) -> Iterator[Draws]:
        """Yield the draws of `sample` in order, in chunks. All of `data` is validated first.

        It takes the options of `sample` except `noise`, and also:
            chunk: The most draws in a chunk.
            client: A Dask client, whose workers then compute the chunks.
        """
        return SamplingJob(self.pipeline, data, n, on_device=on_device, **keywords).stream_draws()

    def sample_to(
        self,
        path: PathLike,
        data: TableLike = None,
        n: int | None = None,
        *,
        summary: bool = False,
        progress: bool = True,
        **keywords: Unpack[JobKeywords],
    ) -> SkippedDatasets:
        """Write the draws of `stream`, or only their `summary`, to .parquet, .csv, .npy or .nc.

        The file appears complete or not at all, and the same call resumes a run that was killed.
        Returns the datasets that `skip_bad` omitted, with the reasons.
        """
        from ..batch.output import write_job
        from ..batch.writers import select_writer

        select_writer(path, summary)
        require_distinct(path, data)
        return write_job(
            path, SamplingJob(self.pipeline, data, n, is_summary=summary, **keywords), progress
        ).skipped

    def log_prob(
        self,
        data: TableLike,
        parameters: TableLike,
        *,
        steps: int | None = None,
        columns: Aliases | None = None,
    ) -> np.ndarray:
        """Return the undistilled flow's log density in parameter units, as [dataset, point].

        `parameters` is [dataset, point, parameter], or [point, parameter] to share the points
        between datasets, or columns by name.
        """
        density = self.pipeline.get_density(select_flow_sampler(self.model, steps, None))
        batch = self.pipeline.load_observations(data, columns)
        return density.log_prob(
            batch.encoder_input, validate_points(parameters, len(batch), self.names)
        )

    def check(
        self,
        simulations: "Simulations | None" = None,
        *,
        datasets: int = 2000,
        exact: int = 8,
        seed: int = 0,
        report: PathLike | None = None,
        title: str = "a model",
    ) -> "DiagnosticReport":
        """Test the `standard` draws on simulations, and update this posterior's `verdict`.

        Args:
            simulations: Stored ones that were not trained on, in place of the problem's simulator.
            datasets: How many to test on.
            exact: How many of them to compare with exact posteriors, where there is a likelihood.
            report: An HTML file to write, with plots and the `title`.
        """
        from ..diagnostics.problem_comparison import require_compatible
        from ..diagnostics.runner import DensityTest, build_test_set, run_diagnostics

        dataset_count = validate_integer("datasets", datasets, 100, 20_000)
        exact_count, seed = validate_integer("exact", exact, 0, 1000), resolve_seed(seed)
        require_compatible(
            self.model, source := simulations or self.pipeline.require_problem("a check")
        )
        if report is not None:
            require_writable(report)
        test_set = build_test_set(source, self.model.schema, dataset_count, seed)
        result = run_diagnostics(
            self.pipeline, test_set, seed, DensityTest.from_problem(self.problem), exact_count
        )
        self.pipeline.model = replace(self.model, status=self.verdict.merge_result(result.verdict))
        if report is not None:
            from ..diagnostics.html_report import render_report

            with write_atomically(report) as file:
                file.write(render_report(result, title).encode())
        return result

    def plot(
        self,
        data: TableLike = None,
        kind: str = "all",
        *,
        dataset: object = None,
        parameters: Sequence[str] | None = None,
        truth: Sequence[float] | np.ndarray | None = None,
        n: int = 4000,
        columns: Aliases | None = None,
        **keywords: Unpack[SampleKeywords],
    ) -> "Figure":
        """Return a Matplotlib figure of one `dataset` of `data`, by default the first.

        Args:
            kind: "corner"; "predicted", the simulator's curves or fields with the observations;
                "hidden", the problem's latent fields; "paths", the flow's trajectories; or "all",
                which is those of the first three that the problem allows.
            parameters: Those that "corner" and "paths" show; by default the first eight.
            truth: Parameter values to mark.
        """
        from .posterior_plot import PosteriorPlot, select_dataset

        options = self.pipeline.parse_options(n, **keywords)
        batch = self.pipeline.load_observations(data, columns, options.skip_invalid)
        selected_dataset = select_dataset(batch, dataset)
        title = f"Dataset {selected_dataset.get_id(0)}" if len(batch) > 1 else None
        return PosteriorPlot(
            self.pipeline, options, selected_dataset, parameters, truth
        ).build_figure(kind, title)

    def information_gain(
        self,
        design: TableLike,
        given: TableLike = None,
        *,
        n: int = 4000,
        seed: int | None = None,
        quality: str | None = None,
    ) -> "InformationGain":
        """Estimate the expected information gain of `design`, from `n` simulated outcomes.

        Args:
            design: A table like the one `sample` takes, without the observed columns. A `dataset`
                column separates several designs.
            given: One dataset of existing observations, which also fixes the context.
            quality: "standard", to use a model that failed its check.
        """
        estimator, designs = self._build_estimator(design, given, n, seed, quality)
        return estimator.estimate_gain(designs)

    def expected_variance(
        self,
        design: TableLike,
        given: TableLike = None,
        *,
        parameters: Sequence[str] | None = None,
        n: int = 4000,
        seed: int | None = None,
        quality: str | None = None,
    ) -> "ExpectedVariance":
        """Estimate the expected posterior variance, with the options of `information_gain`."""
        indices = get_parameter_indices(self.names, parameters)
        estimator, designs = self._build_estimator(design, given, n, seed, quality)
        return estimator.estimate_variance(designs, indices)

    def design(
        self,
        readings: int,
        given: TableLike = None,
        *,
        within: "Mapping[str, Bound] | None" = None,
        candidates: TableLike = None,
        parameters: Sequence[str] | None = None,
        effort: float = 1.0,
        seed: int | None = None,
        quality: str | None = None,
    ) -> "DesignResult":
        """Choose the covariates of the next `readings` observations.

        Args:
            given, quality: As for `information_gain`.
            within: A covariate's name to its value, or to (low, high). Others are unconstrained.
            candidates: A table of the design columns, to choose rows from, each at most once.
            parameters: Minimize the variance of these, instead of maximizing the information.
            effort: Scales the simulations used, about 25,000 for each observation up to eight.
        """
        from ..design.context import DesignContext
        from ..design.search import search_design
        from ..design.space import DesignSpace

        context = DesignContext.from_arguments(self.pipeline, given, quality)
        observation_count = validate_integer("readings", readings, *context.get_added_count_range())
        indices = get_parameter_indices(self.names, parameters) if parameters else None
        space = DesignSpace(context, observation_count, within or {}, candidates)
        return search_design(
            context, space, indices, effort, np.random.default_rng(resolve_seed(seed))
        )

    def save(self, path: PathLike) -> None:
        write_model(self.model, path)

    def export_onnx(
        self,
        path: PathLike,
        *,
        part: str = "sampler",
        quality: str | None = None,
        steps: int | None = None,
        solver: str | None = None,
    ) -> None:
        """Write the whole "sampler", its "encoder" or its "velocity" network as one ONNX file."""
        sampler = select_sampler(self.model, quality, steps, solver)
        with write_atomically(path) as file:
            from ..exporting.standalone import export_standalone

            file.write(export_standalone(self.model, sampler, part))

    def _build_estimator(
        self,
        design: TableLike,
        existing_data: TableLike,
        trial_count: int,
        seed: int | None,
        quality: str | None,
    ) -> "tuple[UtilityEstimator, list[np.ndarray]]":
        from ..design.context import DesignContext
        from ..design.estimators import UtilityEstimator

        context = DesignContext.from_arguments(self.pipeline, existing_data, quality)
        designs, rng = context.read_designs(design), np.random.default_rng(resolve_seed(seed))
        return UtilityEstimator(
            context, validate_integer("n", trial_count, 2, _MAX_TRIAL_COUNT), rng
        ), designs
