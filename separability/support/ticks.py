"""Axis labels with raised exponents. This module imports matplotlib, so import it only to draw.

They are plain Unicode, which is quicker to draw than matplotlib's formulas, and which lets the
figures treat every dollar sign as text.
"""

from typing import Any

from matplotlib.ticker import LogFormatter, LogFormatterSciNotation, ScalarFormatter

from separability.support.exponents import with_exponents


class _LinearLabels(ScalarFormatter):
    def get_offset(self) -> str:
        return with_exponents(super().get_offset())


class _LogarithmicLabels(LogFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        if not super().__call__(x, pos):  # matplotlib chooses the ticks that get a label
            return ""
        is_short = all(end == 0 or 1e-4 < abs(end) < 1e5 for end in self._ends())
        return self.fix_minus(f"{x:,g}" if is_short or x == 0 else _scientific(x))

    def _ends(self) -> Any:
        return self.axis.get_view_interval() if self.axis else ()


def _scientific(x: float) -> str:
    factor, exponent = f"{x:.3e}".split("e")
    return with_exponents(f"{float(factor):g}e{exponent}")


def raise_exponents(axis: Any) -> None:
    """Replace matplotlib's default labels on this axis. Labels that were chosen stay."""
    if type(axis.get_major_formatter()) is ScalarFormatter and axis.isDefault_majfmt:
        axis.set_major_formatter(_LinearLabels())
    if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
        axis.set_major_formatter(_LogarithmicLabels())
    if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
        axis.set_minor_formatter(_LogarithmicLabels())
