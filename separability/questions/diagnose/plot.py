"""A diagnosis as a figure: which way each coefficient diverges, and each column's own errors."""

from typing import TYPE_CHECKING

from separability.questions.diagnose.summary import Summary
from separability.support.figures import COLOURS
from separability.support.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PLOTTED_COLUMNS = 25
_ARROWS = {"+inf": [1], "-inf": [-1], "either": [-1, 1]}


def _name_rows(ax: "Axes", names: list[str]) -> None:
    """Label the vertical axis with the names, from the top down."""
    short = [plain(name if len(name) <= 36 else f"{name[:33]}...") for name in names]
    ax.set_yticks(range(len(names)), short, parse_math=False)  # a name may hold dollar signs
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.grid(False, axis="y")


def draw_coefficients(found: Summary, ax: "Axes") -> None:
    """Draw an arrow for each coefficient that diverges. If not all fit, those are shown first."""
    shown = list(found.statuses.items())
    more = max(len(shown) - MAX_PLOTTED_COLUMNS, 0)
    if more:
        shown = sorted(shown, key=lambda each: each[1] not in _ARROWS)[:MAX_PLOTTED_COLUMNS]
    for height, (_, status) in enumerate(shown):
        for end in _ARROWS.get(status, ()):
            ax.plot([0, end], [height, height], color=COLOURS[1])
            ax.plot(end, height, ">" if end > 0 else "<", color=COLOURS[1])
        if status == "finite":
            ax.plot(0, height, "o", color=COLOURS[0])
        elif status not in _ARROWS:
            ax.text(0, height, status, color=COLOURS[-1], ha="center", va="center")
    _name_rows(ax, [name for name, _ in shown])
    ax.set_xticks([-1, 0, 1], ["to −∞", "finite", "to +∞"])
    ax.set_xlim(-1.2, 1.2)
    ax.set_xlabel(f"estimate ({more:,} more are not shown)" if more else "estimate")
    title = {"none": "No separation", "undecided": "Undecided"}.get(found.separation)
    share = f"{len(found.separated_rows):,} of {found.rows:,} rows"
    ax.set_title(title or f"{found.separation.capitalize()} separation: {share}")


def draw_column_errors(found: Summary, ax: "Axes") -> None:
    """Draw a bar for each column that makes few errors by itself, and mark the likely leaks."""
    shown = found.column_errors[:MAX_PLOTTED_COLUMNS]
    colours = [COLOURS[1] if each.stands_out else COLOURS[0] for each in shown]
    bars = ax.barh(range(len(shown)), [each.errors for each in shown], color=colours)
    labels = [f"{each.errors:,}{', a leak?' if each.stands_out else ''}" for each in shown]
    ax.bar_label(bars, labels, padding=3)
    _name_rows(ax, [each.column for each in shown])
    ax.set_xlim(0, 1.15 * max(shown[-1].errors, 1))
    ax.set_xlabel(f"fewest errors in {shown[0].rows:,} rows")
    ax.set_title("Each column by itself")
