"""The page of a results folder: its parts as plain values, and their HTML.

The page is self-contained. It has no scripts, fetches nothing and embeds its figures. It fits the
screen: a table with too many columns is split, and on a narrow screen each row becomes a block.
"""

import base64
import html
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

from separability.support.exponents import number_text
from separability.support.figures import figure_files
from separability.support.text import plain

MAX_SHOWN_ROWS = 2000
_MAX_TABLE_CHARACTERS = 120
_MAX_CELL_CHARACTERS = 22
"""A longer cell is wrapped."""
_TABLE_SIZES = {"wide": 80, "medium": 44, "narrow": 0}
"""Each CSS class for tables, with the least width in characters at which it is used."""
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1, h2 { line-height: 1.2; } h1 { font-size: 1.7rem; } h2 { margin-top: 2.5rem; }
p, dl, figcaption { max-width: 52rem; } a, summary { color: #0072B2; }
summary { cursor: pointer; margin: .4rem 0; }
.lead { border-left: 4px solid #0072B2; background: #f0f7fb; padding: .7rem 1rem; }
.formula { font: 1.25rem/1.5 serif; padding-left: 1.5rem; }
figure { margin: 1.5rem 0; } img { max-width: 100%; }
figcaption, .meanings { font-size: 14px; color: #444; }
pre { background: #f5f5f5; padding: 1rem; white-space: pre-wrap; }
dl { display: grid; grid-template-columns: fit-content(35%) minmax(0, 1fr); gap: .25rem 1.2rem; }
dt { font-weight: 600; overflow-wrap: anywhere; } dd { margin: 0; }
.table { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: left;
         vertical-align: top; }
th { vertical-align: bottom; border-color: #888; } .long { overflow-wrap: anywhere; }
.number { text-align: right; } td.number { white-space: nowrap; }
.holds { color: #00614a; font-weight: 600; } .fails { color: #a84300; font-weight: 600; }
@media (max-width: 32rem) { dl { display: block; } dd { margin-bottom: .4rem; } }
"""
_ROWS_AS_BLOCKS = """
@media (max-width: {screen}) {{
  .{size} table, .{size} tbody {{ display: block; }} .{size} thead {{ display: none; }}
  .{size} tr {{ display: flex; flex-wrap: wrap; gap: .2rem 1rem; padding: .4rem 0;
               border-top: 1px solid #bbb; }}
  .{size} td {{ border: 0; padding: 0; text-align: left; min-width: 0; }}
  .{size} td:empty {{ display: none; }}
  .{size} td::before {{ content: attr(data-label); display: block; font-size: 12px; color: #666; }}
}}"""
_STYLE += _ROWS_AS_BLOCKS.format(size="wide", screen="62rem")
_STYLE += _ROWS_AS_BLOCKS.format(size="medium", screen="42rem")


class Heading(NamedTuple):
    """The title of a section."""

    text: str


class Lead(NamedTuple):
    """A paragraph that stands out: the answer."""

    text: str


class Formula(NamedTuple):
    """A formula in Unicode, on a line of its own."""

    text: str


class Listing(NamedTuple):
    """Text that keeps its line breaks, such as a spec."""

    text: str


class Link(NamedTuple):
    """A value in a table or among facts that leads to a file, by its path within the folder."""

    text: str
    path: str


class Facts(NamedTuple):
    """Values beside their names, such as the data's N and d. None and "" are left out."""

    values: Mapping[str, object]


class Picture(NamedTuple):
    """The place of one of the folder's figures, which is given by its name."""

    figure: str


class Grid(NamedTuple):
    """A table on the page: the chosen columns of the first `MAX_SHOWN_ROWS` rows."""

    columns: Sequence[str]
    rows: Sequence[Mapping[str, object]]
    meanings: Mapping[str, str] | None = None
    """If given, an entry for every column. The entries are shown below the table."""
    keys: int = 1
    """How many of the first columns name a row. Each piece of a split table repeats them."""


class Folded(NamedTuple):
    """A table, or a list of facts, that opens when its title is clicked."""

    title: str
    content: Grid | Facts


Part: TypeAlias = str | Heading | Lead | Formula | Listing | Facts | Picture | Grid | Folded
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
        case Lead(text):
            return f'<p class="lead">{_escape(text)}</p>'
        case Formula(text):
            return f'<p class="formula">{_escape(text)}</p>'
        case Listing(text):
            return f"<pre>{_escape(text)}</pre>"
        case Facts(values):
            return _facts_html(values, "facts")
        case Picture(figure):
            return _image_html(figure, images[figure])
        case Grid():
            return _grid_html(part)
        case Folded(title, content):
            inside = _part_html(content, images)
            return f"<details><summary>{_escape(title)}</summary>{inside}</details>"


def _escape(text: str) -> str:
    """Markup that shows the text literally, with control characters spelled out."""
    return html.escape(plain(text))


def _paragraph_html(text: str) -> str:
    return f"<p>{_escape(text)}</p>"


def _value_text(value: object) -> str:
    match value:
        case None:
            return ""
        case Link(text, _):
            return text
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return number_text(value)
    return str(value)


def _value_html(value: object) -> str:
    text = _escape(_value_text(value))
    if isinstance(value, Link):
        return f'<a href="./{quote(value.path, errors="surrogateescape")}">{text}</a>'
    return text


def _facts_html(values: Mapping[str, object], style: str) -> str:
    entries = "".join(
        f"<dt>{_escape(name)}</dt><dd>{shown}</dd>\n"
        for name, value in values.items()
        if (shown := _value_html(value))
    )
    return f'<dl class="{style}">{entries}</dl>'


def _image_html(name: str, image: Image) -> str:
    if image.png is None:
        return _paragraph_html(f"This figure could not be drawn: {image.caption}")
    caption, encoded = _escape(image.caption), base64.b64encode(image.png).decode()
    files = ", ".join(_value_html(Link(file, file)) for file in figure_files(name))
    return (
        f'<figure><img alt="{caption}" src="data:image/png;base64,{encoded}">'
        f"<figcaption>{caption} ({files})</figcaption></figure>"
    )


def _grid_html(grid: Grid) -> str:
    rows = grid.rows[:MAX_SHOWN_ROWS]
    widths = {name: _column_characters(name, rows) for name in grid.columns}
    pieces = []
    for columns in _split_columns(widths, grid.keys):
        pieces.append(_table_html(columns, rows, sum(widths[name] for name in columns)))
    if (left_out := len(grid.rows) - len(rows)) > 0:
        pieces.append(_paragraph_html(f"The CSV file has {left_out:,} more rows."))
    if grid.meanings is not None:
        meanings = {_label(name): grid.meanings[name] for name in grid.columns}
        pieces.append(_facts_html(meanings, "meanings"))
    return "\n".join(pieces)


def _label(column: str) -> str:
    return column.replace("_", " ")


def _column_characters(name: str, rows: Sequence[Mapping[str, object]]) -> int:
    """About how many characters wide a column is, with its padding."""
    texts = [*_label(name).split(), *(_value_text(row.get(name)) for row in rows)]
    return min(max(map(len, texts), default=0), _MAX_CELL_CHARACTERS) + 3


def _split_columns(widths: Mapping[str, int], keys: int) -> Iterator[list[str]]:
    """Groups of columns that fit the page. Each begins with the first `keys` columns."""
    names = list(widths)
    group = names[:keys]
    for name in names[keys:]:
        characters = sum(widths[each] for each in (*group, name))
        if len(group) > keys and characters > _MAX_TABLE_CHARACTERS:
            yield group
            group = names[:keys]
        group.append(name)
    yield group


def _table_html(columns: list[str], rows: Sequence[Mapping[str, object]], characters: int) -> str:
    size = next(name for name, least in _TABLE_SIZES.items() if characters >= least)
    head = ""
    for name in columns:
        is_number = any(isinstance(row.get(name), int | float) for row in rows)
        style = ' class="number"' if is_number else ""
        head += f"<th{style}>{_escape(_label(name))}</th>"
    body = "".join(
        f"<tr>{''.join(_cell_html(name, row.get(name)) for name in columns)}</tr>\n" for row in rows
    )
    return (
        f'<div class="table {size}"><table><thead><tr>{head}</tr></thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def _class_attribute(value: object) -> str:
    """Numbers are aligned to the right, a claim's verdict is coloured, and long words may break."""
    if isinstance(value, int | float):
        return ' class="number"'
    if value in ("holds", "fails"):
        return f' class="{value}"'
    has_long_word = any(len(word) > _MAX_CELL_CHARACTERS for word in _value_text(value).split())
    return ' class="long"' if has_long_word else ""


def _cell_html(column: str, value: object) -> str:
    label = _escape(_label(column))
    return f'<td{_class_attribute(value)} data-label="{label}">{_value_html(value)}</td>'
