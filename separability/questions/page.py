"""Self-contained HTML pages: no scripts, and nothing that is fetched."""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from separability.support.files import write_text
from separability.support.text import plain

MOST_ROWS = 2000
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


def escape(text: str) -> str:
    """Users' text as markup that shows it, with control characters spelled out."""
    return html.escape(plain(text))


def heading(text: str) -> str:
    """The title of a section."""
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str) -> str:
    """Plain text."""
    return f"<p>{escape(text)}</p>"


def listing(text: str) -> str:
    """Text that keeps its lines."""
    return f"<pre>{escape(text)}</pre>"


def picture(path: Path, description: str) -> str:
    """A PNG file, embedded."""
    data = base64.b64encode(path.read_bytes()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def folded(title: str, markup: str) -> str:
    """Markup that shows when its title is clicked."""
    return f"<details><summary>{escape(title)}</summary>{markup}</details>"


def table(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> str:
    """These columns of the first `MOST_ROWS` rows."""
    head = "".join(
        f"<th{_style(rows[0].get(name))}>{escape(name.replace('_', ' '))}</th>" for name in columns
    )
    body = "".join(
        f"<tr>{''.join(_cell(row.get(name)) for name in columns)}</tr>\n"
        for row in rows[:MOST_ROWS]
    )
    rest = len(rows) - MOST_ROWS
    note = paragraph(f"The CSV file has {rest:,} more rows.") if rest > 0 else ""
    return f'<div class="table"><table><tr>{head}</tr>\n{body}</table></div>{note}'


def _style(value: object) -> str:
    if isinstance(value, int | float):
        return ' class="number"'
    return f' class="{value}"' if value in ("holds", "fails") else ""


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return f"<td{_style(value)}>{escape(text)}</td>"


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """Write a page from the markup that the functions above return."""
    lines = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{escape(title)}</h1>",
        *parts,
        "</body></html>\n",
    ]
    write_text(path, "\n".join(lines))
