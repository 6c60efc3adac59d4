"""The plot of `bench/run peers`."""

from pathlib import Path

from .comparison import Comparison
from .variants import DEFAULT, GPROF, PERF, REBUILT, TRACERS

_FLOOR_PERCENT = 0.5  # The noise floor, and where the logarithmic axis starts.
_MARKERS = {DEFAULT: "o", REBUILT: "D", PERF: "x", GPROF: "s"} | dict(zip(TRACERS, "^v<>", strict=True))


def write_plot(comparisons: dict[str, Comparison], path: Path) -> None:
    # Imported here so that the other benchmarks run without it.
    import matplotlib  # type: ignore[import]
    from matplotlib.figure import Figure  # type: ignore[import]

    figure = Figure(figsize=(9, 1.5 + 0.4 * len(comparisons)), layout="constrained")
    axes = figure.subplots()
    for variant, marker in _MARKERS.items():
        points = [
            (max(100 * outcome.overhead(), _FLOOR_PERCENT), row)
            for row, comparison in enumerate(comparisons.values())
            if (outcome := comparison.outcomes.get(variant)) and not outcome.failure
        ]
        axes.plot([x for x, _ in points], [y for _, y in points], marker, label=variant, alpha=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}%")
    axes.set_xlabel(f"CPU time added to a plain build, measured; anything less is drawn at {_FLOOR_PERCENT}%")
    axes.set_yticks(range(len(comparisons)), [*comparisons])
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "flip"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
