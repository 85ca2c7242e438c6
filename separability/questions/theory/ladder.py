"""A figure of widths that stays readable from 1 to 10^1,000,000 and beyond."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.files import PathLike
from separability.support.text import power_text, success_text
from theory import Question, Width
from theory.rationals import show

KNEE = 9
"""The decimal logarithm at which the axis turns from counting digits to counting theirs."""
_FOLDED_TICKS = 4
_PLATE = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.8}
_KINDS = {
    "gs22": "GS22",
    "sufficient": "sufficient",
    "empirical": "measured",
    "necessary": "necessary",
    "predicted": "predicted",
    "reference": "reference",
}


@dataclass(frozen=True)
class WidthAxis:
    """Logarithmic up to 10^KNEE, and doubly logarithmic from there to 10^`largest`."""

    largest: float

    @property
    def _step(self) -> int:
        """Powers of ten of the exponent from one folded tick to the next."""
        return math.ceil(math.log10(max(self.largest, 10)) / _FOLDED_TICKS)

    def place(self, log10_width: float) -> float:
        """Where a width lies on the axis."""
        if log10_width <= KNEE:
            return log10_width
        return KNEE + 1.9 * math.log10(log10_width / KNEE) / self._step

    def ticks(self) -> tuple[list[float], list[str]]:
        """Places and labels."""
        exponents = [10**e for e in range(max(2, self._step), 300, self._step)]
        ticks = {float(e): f"{10**e:,}" if e < 4 else f"10^{e}" for e in range(KNEE + 1)}
        for e in exponents:
            if e <= self.largest * 10 ** (self._step / 2):
                ticks[self.place(e)] = f"10^{e:,}" if e <= 10**6 else f"10^(1e{len(str(e)) - 1})"
        return list(ticks), list(ticks.values())


def draw_widths(path: PathLike, widths: Sequence[Width], question: Question, name: str) -> None:
    """One line for each width. A hollow mark is a bound whose hypotheses do not hold."""
    axis = WidthAxis(max(width.log10_width or 0 for width in widths))
    end = max(axis.place(axis.largest), KNEE) + 2.6
    with drawing(path, (11, 1.8 + 0.3 * len(widths))) as figure:
        axes = figure.subplots()
        for line, width in enumerate(widths):
            if width.log10_width is None:
                reason = "too costly" if width.status == "too costly" else "none; see its note"
                axes.text(
                    0.05, line, reason, va="center", color=COLOURS[-1], style="italic", bbox=_PLATE
                )
                continue
            place, style = axis.place(width.log10_width), list(_KINDS).index(width.kind)
            colour = COLOURS[style]
            axes.hlines(line, 0, place, color=colour, linewidth=1, alpha=0.35)
            face = colour if width.applies else "white"
            axes.plot(place, line, MARKERS[style], color=colour, markerfacecolor=face, markersize=8)
            text = power_text(width.log10_width)
            axes.annotate(
                text, (place, line), (9, 0), textcoords="offset points", va="center", bbox=_PLATE
            )
            if width.name == "measured":
                axes.axvline(place, color=colour, linewidth=1, linestyle="--", zorder=1)
        for style, label in enumerate(_KINDS.values()):
            axes.plot([], MARKERS[style], color=COLOURS[style], label=label)
        axes.plot([], "o", color=COLOURS[-1], markerfacecolor="white", label="hypotheses not met")
        axes.axvspan(KNEE, end, color="#F4F4F4", zorder=0)
        axes.set_xticks(*axis.ticks(), fontsize=8.5)
        axes.set_yticks(range(len(widths)), [_label(width) for width in widths])
        axes.set(xlim=(-0.1, end), ylim=(len(widths) - 0.4, -0.6))
        axes.grid(False, axis="y")
        axes.set_xlabel("width (logarithmic; doubly logarithmic where shaded)")
        data = question.data
        axes.set_title(
            f"Neurons that separate {name!r:.40} with probability {success_text(question.eta)}\n"
            f"N = {data.count:,}, d = {data.dimension:,}, δ/R = {show(data.gap / data.radius, 3)}, "
            f"λ = {show(question.max_bias, 4)}"
        )
        figure.legend(loc="outside lower center", ncols=len(_KINDS) + 1)


def _label(width: Width) -> str:
    return f"{width.name} (illustrative)" if width.status == "illustrative" else width.name
