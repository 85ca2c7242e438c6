"""The chance of separation against the width: measured, predicted, and between the bounds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from separability.questions.intervals import binomial_interval
from separability.solver.repeated import MinimalWidth
from separability.support.figures import COLOURS
from separability.support.text import power_text
from theory import Prediction, Width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("width", "measured", "ci_low", "ci_high", "predicted")
_EVERY_WIDTH = 5000  # beyond it the widths grow geometrically
_FARTHEST_BOUND = 100  # times the curves' last width; a bound beyond it is only named

CurveRow = dict[str, float | None]


def curve_rows(trials: Sequence[MinimalWidth], prediction: Prediction) -> list[CurveRow]:
    """From width 1 to where both curves have ended. An undecided trial counts as a failure, and
    for the interval's upper end as a success."""
    separable = np.sort([each.separable_from or np.inf for each in trials])
    open_from = np.sort([each.inseparable_up_to + 1 for each in trials])
    ends = [each.separable_from or each.inseparable_up_to for each in trials]
    last = max([*ends, prediction.width(0.995) or 0])
    far = np.geomspace(_EVERY_WIDTH, max(last, _EVERY_WIDTH), 200).round().astype(int)
    widths = np.union1d(np.arange(1, min(last, _EVERY_WIDTH) + 1), far[far <= last])
    rows = []
    for width, predicted in zip(widths.tolist(), prediction.probability(widths), strict=True):
        yes, maybe = (int(np.searchsorted(end, width, "right")) for end in (separable, open_from))
        measured = [np.nan] * 3
        if trials:
            measured = [yes / len(trials), *binomial_interval(yes, len(trials), maybe - yes)]
        shares = (None if np.isnan(x) else round(float(x), 6) for x in (*measured, predicted))
        rows.append(dict(zip(COLUMNS, (width, *shares), strict=True)))
    return rows


def draw_curve(
    axes: "Axes", rows: Sequence[CurveRow], widths: Mapping[str, Width], best: Width, level: float
) -> None:
    """Both curves, and the necessary and the `best` sufficient width at probability `level`."""
    from matplotlib import ticker

    n, measured, low, high, predicted = (np.array([r[c] for r in rows], float) for c in COLUMNS)
    marked = [float(w.neurons) for w in (widths["unsplit overlap"], best) if w.neurons]
    last = max(n, default=max(marked, default=10))
    end = 1.4 * max([last, *(x for x in marked if x <= _FARTHEST_BOUND * last)])
    start = min([*n[(measured > 0) | (predicted > 0.002)], *marked, last]) / 1.4

    def label(text: str, name: str) -> str:
        return f"{text}: {power_text(widths[name].log10_width)}" if widths[name].applies else text

    if np.isfinite(measured).any():
        axes.step(n, measured, where="post", color=COLOURS[0], label=label("measured", "measured"))
        band = "its 95% confidence band"
        axes.fill_between(n, low, high, step="post", color=COLOURS[0], alpha=0.2, lw=0, label=band)
    if np.isfinite(predicted).any():
        text = label("predicted (no bound)", "predicted")
        axes.step(n, predicted, "--", where="post", color=COLOURS[1], label=text)
    bounds = (widths["unsplit overlap"], "necessary", 2, ">"), (best, "sufficient", 3, "<")
    for bound, text, style, marker in bounds:
        if bound.applies:
            place = bound.neurons or np.inf
            text = label(f"{text} ({bound.name})", bound.name)
            if place > end:
                text += ", off the axis"
            axes.plot(min(place, 2 * end), level, marker, color=COLOURS[style], ms=9, label=text)
            axes.axvline(min(place, 2 * end), color=COLOURS[style], linewidth=1)
    axes.axhline(level, color=COLOURS[-1], linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlim=(max(start, 0.9), end), ylim=(-0.02, 1.02))
    axes.set(xlabel="width (neurons)", ylabel="probability of separation")
    steps = (1, 2, 5) if end < 1000 * start else (1,)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
