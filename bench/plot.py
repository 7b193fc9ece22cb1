"""Plot speed against accuracy on `seir`, from the recorded results: python -m bench.plot"""

from matplotlib.figure import Figure

from .records import RESULTS_DIRECTORY
from .tables import QUALITIES, get_seir_samplers

if __name__ == "__main__":
    figure = Figure((10, 6), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", title="seir", xlabel="draws/s on one core", ylabel="C2ST (0.5 is exact)"
    )
    for method, entry in get_seir_samplers().items():
        position, is_fmcore = (entry["draws/s"], entry["C2ST"]), method.startswith(QUALITIES)
        axes.plot(*position, "o", color="C3" if is_fmcore else "C0")
        label = (
            f"{'fmcore ' * is_fmcore}{method.split(',')[0]}\n{entry['training minutes']:.0f} min"
        )
        offset = (0, -24 if "paper" in method else 6)  # it lies close to FMPE
        axes.annotate(label, position, offset, textcoords="offset points", ha="center", fontsize=8)
    axes.margins(0.12)
    figure.savefig(RESULTS_DIRECTORY / "baselines.png", dpi=100)
