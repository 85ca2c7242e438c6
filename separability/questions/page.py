"""The page of a results folder: its parts as plain values, and their HTML.

The page is self-contained. It has no scripts, fetches nothing and embeds its figures.
"""

import base64
import html
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from separability.support.text import plain

MAX_SHOWN_ROWS = 2000
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
h1, h2 { line-height: 1.2; } h2 { margin-top: 2.5rem; } p { max-width: 50rem; }
img { max-width: 100%; max-height: 95vh; } summary { cursor: pointer; color: #0072B2; }
pre { background: #f5f5f5; padding: 1rem; overflow-x: auto; } .table { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: left;
         vertical-align: top; }
.number { text-align: right; white-space: nowrap; }
.holds { color: #00614a; font-weight: 600; } .fails { color: #a84300; font-weight: 600; }
"""


class Heading(NamedTuple):
    """The title of a section."""

    text: str


class Listing(NamedTuple):
    """Text that keeps its line breaks, such as a spec."""

    text: str


class Picture(NamedTuple):
    """The place of one of the folder's figures, which is given by its name."""

    figure: str


class Grid(NamedTuple):
    """A table on the page: the chosen columns of the first `MAX_SHOWN_ROWS` rows."""

    columns: Sequence[str]
    rows: Sequence[Mapping[str, object]]


class Folded(NamedTuple):
    """A table that opens when its title is clicked."""

    title: str
    grid: Grid


Part: TypeAlias = str | Heading | Listing | Picture | Grid | Folded
"""One part of a page. A string is a paragraph. No text is ever read as markup."""


class Page(NamedTuple):
    """A title, and the parts that follow it in order."""

    title: str
    parts: Sequence[Part]


class Image(NamedTuple):
    """A figure as the page embeds it. `png` is None if the figure could not be drawn."""

    caption: str
    png: bytes | None


def page_html(page: Page, images: Mapping[str, Image]) -> str:
    """The whole HTML document. `images` has an entry for each `Picture`, by the figure's name."""
    title = _escape(page.title)
    lines = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{title}</h1>",
        *(_part_html(part, images) for part in page.parts),
        "</body></html>\n",
    ]
    return "\n".join(lines)


def _part_html(part: Part, images: Mapping[str, Image]) -> str:
    match part:
        case str():
            return _paragraph_html(part)
        case Heading(text):
            return f"<h2>{_escape(text)}</h2>"
        case Listing(text):
            return f"<pre>{_escape(text)}</pre>"
        case Picture(figure):
            return _image_html(images[figure])
        case Grid():
            return _grid_html(part)
        case Folded(title, grid):
            return f"<details><summary>{_escape(title)}</summary>{_grid_html(grid)}</details>"


def _escape(text: str) -> str:
    """Markup that shows the text literally, with control characters spelled out."""
    return html.escape(plain(text))


def _paragraph_html(text: str) -> str:
    return f"<p>{_escape(text)}</p>"


def _image_html(image: Image) -> str:
    if image.png is None:
        return _paragraph_html(f"This figure could not be drawn: {image.caption}")
    encoded = base64.b64encode(image.png).decode()
    return f'<img alt="{_escape(image.caption)}" src="data:image/png;base64,{encoded}">'


def _grid_html(grid: Grid) -> str:
    columns, rows = grid
    head = "".join(
        f"<th{_class_attribute(rows[0].get(name))}>{_escape(name.replace('_', ' '))}</th>"
        for name in columns
    )
    body = "".join(
        f"<tr>{''.join(_cell_html(row.get(name)) for name in columns)}</tr>\n"
        for row in rows[:MAX_SHOWN_ROWS]
    )
    left_out = len(rows) - MAX_SHOWN_ROWS
    note = _paragraph_html(f"The CSV file has {left_out:,} more rows.") if left_out > 0 else ""
    return f'<div class="table"><table><tr>{head}</tr>\n{body}</table></div>{note}'


def _class_attribute(value: object) -> str:
    """Numbers are aligned to the right, and the verdict on a claim is coloured."""
    if isinstance(value, int | float):
        return ' class="number"'
    return f' class="{value}"' if value in ("holds", "fails") else ""


def _cell_html(value: object) -> str:
    if value is None:
        text = ""
    elif isinstance(value, float):
        text = f"{value:.4g}"
    else:
        text = str(value)
    return f"<td{_class_attribute(value)}>{_escape(text)}</td>"
