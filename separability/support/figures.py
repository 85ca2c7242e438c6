"""One legible, colour-blind-safe style for every figure."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.errors import InputError
from separability.support.files import PathLike, replacing
from separability.support.text import plain

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
"""Okabe and Ito's palette, with grey in place of its yellow."""
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
FORMATS = (".png", ".pdf", ".svg")
_CHARACTERS_PER_INCH = 10
_UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
"""Leaves the date out of the metadata, so that a figure has the same bytes on every run."""

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.hashsalt": "separability",
    "text.parse_math": False,  # a column's name may have dollar signs
}


def figure_files(*names: str) -> tuple[str, ...]:
    """The files in which a results folder holds the figures of these names.

    >>> figure_files("curve")
    ('curve.png', 'curve.pdf', 'curve.svg')
    """
    return tuple(f"{name}{ending}" for name in names for ending in FORMATS)


def check_figure_name(path: PathLike) -> None:
    """Refuse a file name that does not end in one of the figure formats."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(
            f"{path} is not the name of a figure; end it in one of {', '.join(FORMATS)}"
        )


@contextmanager
def styled() -> Iterator[None]:
    """Apply the package's style to whatever is drawn inside the block."""
    import matplotlib
    from cycler import cycler

    style: Any = _STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def keep_text_as_text(drawn: "Artist") -> None:
    """Make every text in a figure show literally: escape control characters, and wrap long lines.

    Matplotlib's own wrapping is not used, because it reads whatever lies between two dollar signs
    as a formula. For the same reason the axes get their exponents as Unicode.
    """
    from matplotlib.axis import Axis
    from matplotlib.text import Text

    from separability.support.ticks import raise_exponents

    for axis in drawn.findobj(Axis):
        raise_exponents(axis)
    texts: list[Any] = drawn.findobj(Text)
    for text in texts:
        lines = plain(text.get_text()).split("\n")
        if text.get_wrap():
            width = int(text.figure.bbox.width / text.figure.dpi * _CHARACTERS_PER_INCH)
            lines = [textwrap.fill(line, width) for line in lines]
        text.set(text="\n".join(lines), wrap=False)


@contextmanager
def drawing(
    path: PathLike, size: tuple[float, float] = (7.0, 4.5), copies: Sequence[PathLike] = ()
) -> Iterator["Figure"]:
    """Yield an empty figure of this size in inches, and save it when the block ends.

    It is saved to `path` and to each of `copies`, in the formats that their names end in.
    """
    from matplotlib.figure import Figure

    check_figure_name(path)
    with styled():
        figure = Figure(figsize=size, dpi=_STYLE["savefig.dpi"], layout="constrained")
        yield figure
        keep_text_as_text(figure)
        # Left to `savefig`, the layout would be repeated for each copy, with an extra drawing.
        if figure.axes and (layout := figure.get_layout_engine()) is not None:
            layout.execute(figure)
            figure.set_layout_engine(None)
        for each in (path, *copies):
            with replacing(each) as draft:
                figure.savefig(draft, metadata=_UNDATED.get(Path(each).suffix.lower()))
