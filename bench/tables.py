"""The manual's tables, from bench/results. Each builder returns rows, the header first."""

import numpy as np

from .records import read_results

QUALITIES = ("standard", "fast")
# Mean C2ST at 10⁵ simulations: NPE from sbi-benchmark/results, NPE-PFN from mackelab/npe-pfn.
PUBLISHED_SBIBM_SCORES = {
    "two_moons": (0.542, 0.546),
    "slcp": (0.831, 0.808),
    "gaussian_mixture": (0.548, 0.557),
    "gaussian_linear": (0.506, 0.519),
    "gaussian_linear_uniform": (0.509, 0.530),
    "bernoulli_glm": (0.559, 0.572),
    "sir": (0.585, 0.513),
    "lotka_volterra": (0.981, 0.695),
}


def format_number(value, digit_count=3):
    return f"{float(f'{value:.{digit_count}g}'):,.12g}"


def format_ratio(value):
    return f"{format_number(value, 2)}×"


def format_seconds(value):
    return f"{format_number(value, 2)} s" if value >= 0.1 else f"{format_number(1e3 * value, 2)} ms"


def get_seir_samplers():
    prefix = "one_dataset[seir-"
    entries = read_results("baselines").items()
    return {key[len(prefix) : -1]: entry for key, entry in entries if key.startswith(prefix)}


def build_headline_table():
    samplers = get_seir_samplers()
    labels = {"standard": "fmcore `standard`", "fast": "fmcore `fast`", "sbi NSF": "sbi NSF"}
    yield "Sampler, at 10⁴ draws a call", "Training", "Draws/s", "Mean C2ST"
    for name, label in labels.items():
        entry = samplers[name]
        minutes, rate = entry["training minutes"], entry["draws/s"]
        yield label, f"{minutes:.0f} min", format_number(rate), f"{entry['C2ST']:.2f}"


def build_accuracy_table():
    qualities = (*QUALITIES, "exact")
    yield (
        *("Test set", "Datasets", *(f"`{quality}`" for quality in qualities)),
        *("Worst `standard`", "Largest error of log evidence"),
    )
    for name, entry in sorted(read_results("accuracy").items()):
        scores, error = entry["standard"]["C2ST"], entry.get("largest error of log evidence")
        means = (f"{entry[key]['mean C2ST']:.3f}" if key in entry else "" for key in qualities)
        yield name, len(scores), *means, f"{max(scores):.2f}", f"{error:.2f}" if error else ""


def build_baselines_table():
    samplers = get_seir_samplers()
    yield "`seir`", "Training, minutes", "C2ST", "Draws/s", "`standard` is", "`fast` is"
    for name, entry in sorted(samplers.items(), key=lambda item: item[1]["C2ST"]):
        is_fmcore, rate = name.startswith(QUALITIES), entry["draws/s"]
        ratios = (format_ratio(samplers[quality]["draws/s"] / rate) for quality in QUALITIES)
        yield (
            *(f"fmcore {name}" if is_fmcore else name, f"{entry['training minutes']:.0f}"),
            *(f"{entry['C2ST']:.3f}", format_number(rate), *(("", "") if is_fmcore else ratios)),
        )


def build_baseline_rates_table():
    results = read_results("baselines")
    methods = (*QUALITIES, "sbi NSF", "sbi FMPE", "sbi MDN")
    jobs = {"`darcy`, 1 × 10⁴": "one_dataset[darcy-{}]", "`seir`, 10⁵ × 10": "many_datasets[{}]"}
    yield "Draws/s", *methods
    for label, key in jobs.items():
        entries = (results.get(key.format(method)) for method in methods)
        yield label, *(format_number(entry["draws/s"]) if entry else "" for entry in entries)


def build_mcmc_table():
    results, methods = read_results("baselines"), ("emcee", "standard", "exact")
    yield "1,000 effective draws", *methods
    for name in ("seir", "darcy"):
        entries = (results[f"effective_draws[{name}-{method}]"] for method in methods)
        yield f"`{name}`", *(format_seconds(entry["seconds"]) for entry in entries)


def build_sbibm_table():
    results = read_results("sbibm")
    rows = {
        f"`{task}`": (results[task]["MLP"], npe, results[task]["forest"], npe_pfn)
        for task, (npe, npe_pfn) in PUBLISHED_SBIBM_SCORES.items()
    }
    yield "Task", "fmcore, by sbibm's MLP", "NPE", "fmcore, by sbi's forest", "NPE-PFN"
    for label, scores in (rows | {"Mean": np.mean(list(rows.values()), 0)}).items():
        yield label, *(f"{score:.3f}" for score in scores)


def build_backends_table():
    results = read_results("kernel")
    yield "`seir` `standard`, from the same noise", "Draws/s", "`cpu` is"
    for name in ("cpu", "onnx", "torch.compile", "torch"):
        rate, cpu_rate = (results[f"standard[{key}]"]["draws/s"] for key in (name, "cpu"))
        yield f"`{name}`", format_number(rate), format_ratio(cpu_rate / rate) * (name != "cpu")


def build_flops_table():
    results = read_results("kernel")
    labels = {
        "matrix_product[numpy]": "A 2048 × 2048 matrix product, by NumPy",
        "matrix_product[oneDNN]": "The same, by oneDNN",
        "kernel_alone[(6, 64, 32, 3)]": "The kernel, on `seir`'s `standard` network",
        "kernel_alone[(16, 64, 64, 3)]": "On `darcy`'s",
        "kernel_alone[(1, 64, 128, 3)]": "On a flow with 1 parameter",
        "kernel_alone[(64, 128, 128, 3)]": "On a flow with 64 parameters",
        "kernel_alone[(6, 32, 32, 1)]": "On `fast`, where the noise and marginal tables dominate",
    }
    yield "Float32 work", "GFLOP/s"
    yield from ((label, f"{results[key]['GFLOP/s']:.0f}") for key, label in labels.items())


def build_simulators_table():
    results = read_results("kernel")
    keys = {
        "seir": ("simulator[seir-50000]", "seir_by_solve_ivp"),
        "darcy": ("simulator[darcy-2000]", "darcy_by_spsolve"),
    }
    yield "Simulator", "Solves/s", "SciPy's solves/s", "Ratio"
    for name, pair in keys.items():
        rates = [results[key]["solves/s"] for key in pair]
        yield f"`{name}`", *map(format_number, rates), format_ratio(rates[0] / rates[1])


def build_shapes_table():
    results = read_results("shapes")
    keys = ("python[seir-standard-{}-{}]", "python[seir-fast-{}-{}]", "exported_file[{}-{}]")
    shapes = [(1, 100), (1, 10**4), (1, 10**6), (1, 10**7), (1000, 1000), (10**4, 10), (10**5, 10)]
    yield "`seir` draws/s: datasets × draws", "`standard`", "`fast`", "Exported `standard`"
    for shape in shapes:
        entries = (results.get(key.format(*shape)) for key in keys)
        rates = (format_number(entry["draws/s"]) if entry else "" for entry in entries)
        yield "{:,} × {:,}".format(*shape), *rates


def build_models_table():
    results, prefix = read_results("shapes"), "long_sets_and_many_parameters"
    keys = {
        "16 parameters (`darcy`)": ("python[darcy-standard-{}]", "10000-10"),
        "64 parameters (deblurring)": (prefix + "[{}-deblurring-1]", "1000-10"),
        "1 observation (`enzyme`)": (prefix + "[{}-enzyme-1]", "1000-10"),
        "200 observations (`enzyme`)": (prefix + "[{}-enzyme-200]", "1000-10"),
    }
    yield "Other models, `standard` draws/s", "1 × 10⁴", "Many datasets × 10"
    for label, (key, batch_shape) in keys.items():
        entries = (results[key.format(shape)] for shape in ("1-10000", batch_shape))
        yield label, *(format_number(entry["draws/s"]) for entry in entries)


def build_operations_table():
    results, threads = read_results("shapes"), read_results("shapes")["python_on_two_threads"]
    fractions = [
        entry["fraction of the call"] for key, entry in results.items() if "ood_detector" in key
    ]
    step_rates = (results[f"training_step[{name}]"]["steps/s"] for name in ("seir", "darcy"))
    command_seconds = results["command_from_a_new_process"]["seconds"]
    yield "Operation", "Result"
    yield (
        "Two threads against one, at 1,000 × 1,000",
        f"{threads['speedup']:.2f}×; a matrix product, "
        f"{threads['speedup of a matrix product']:.2f}×",
    )
    yield "Reading and validating a CSV", f"{format_number(results['read_csv']['rows/s'])} rows/s"
    yield "CSV to Parquet", f"{format_number(results['csv_to_parquet']['draws/s'])} draws/s"
    yield "`fmcore sample` of one dataset, from a new process", format_seconds(command_seconds)
    yield "The OOD detector's fraction of a call", f"{min(fractions):.0%} to {max(fractions):.0%}"
    yield "Training, `seir` and `darcy`", "{:.0f} and {:.0f} steps/s".format(*step_rates)


def build_scaling_table():
    yield "CSV to Parquet", "Draws", "Time", "Peak memory"
    for name, entry in read_results("scaling").items():
        yield name, f"{entry['draws']:,}", format_seconds(entry["seconds"]), f"{entry['MB']:.0f} MB"


def build_paper_table():
    results = read_results("paper_table")
    yield "Error, %", *(f"N = {length}" for length in results["seir"]["N"])
    for name, entry in results.items():
        for method in ("paper", "flow", "standard", "exact"):
            yield f"{name}, {method}", *(f"{error:.2f}" for error in entry[method])


def build_defaults_table():
    yield "Problem", "Minutes", "Passed its check", "Result"
    for name, entry in read_results("defaults").items():
        if "mean C2ST" in entry:
            result = f"Mean C2ST {entry['mean C2ST']:.3f}"
        else:
            error, (low, high) = entry["rms error of means, in sd"], entry["sd over exact"]
            result = f"Means within {error:.2f} sd (rms); sd {low:.2f} to {high:.2f} of the exact"
        yield name, f"{entry['minutes']:.0f}", "yes" if entry["passed its check"] else "no", result


def build_coverage_table():
    yield "Observations", "50% intervals cover", "90% intervals cover"
    for name, entry in read_results("ood").items():
        if "coverage" in name:
            ranges = (f"{min(entry[key]):.1%} to {max(entry[key]):.1%}" for key in ("50%", "90%"))
            yield name.split()[-1], *ranges


def build_detection_table():
    names = ("seir", "darcy", "nonlinear")
    entries = [read_results("ood")[f"{name} detection"] for name in names]
    labels = {
        "scaled": "Scaled by 1,000",
        "sentinel": "One value of −999",
        "swapped": "Swapped: I and R, x and y, e and d",
        "shuffled": "One output from other datasets",
    }
    counts = ((*entry["rejected, flagged"], entry["datasets"]) for entry in entries)
    yield "Rejected; flagged", *(f"`{name}`" for name in names)
    yield (
        "The simulator's own datasets",
        *(f"{rejected} of {total:,}; {flagged / total:.2%}" for rejected, flagged, total in counts),
    )
    for key, label in labels.items():
        yield label, *("{:.2%}; {:.2%}".format(*entry[key]) for entry in entries)


def build_design_table():
    yield "Nats", "Search", "Selected", "Uniform", "Best of 60 random", "`information_gain`"
    for name, entry in read_results("design").items():
        scores = (f"{entry[key]:.2f}" for key in ("selected", "uniform", "best random"))
        reported = "{:.2f} ± {:.2f}".format(*entry["reported"])
        yield f"`{name}`", format_seconds(entry["search seconds"]), *scores, reported


def build_estimators_table():
    yield "Bias, time: one design, 4,000 outcomes", "`information_gain`", "Nested Monte Carlo"
    for name, entry in read_results("design").items():
        pairs = (entry[key] for key in ("fmcore", "nested"))
        yield f"`{name}`", *(f"{x['bias']:+.2f}, {format_seconds(x['seconds'])}" for x in pairs)
