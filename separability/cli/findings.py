"""A diagnosis for people, as JSON, and as the rows of a CSV report."""

from collections.abc import Sequence
from dataclasses import asdict
from decimal import MIN_EMIN, ROUND_CEILING, Context
from fractions import Fraction
from typing import Any

import numpy as np

from separability.api.diagnose import Diagnosis, FewestRows
from separability.cli.output import say, say_facts
from separability.diagnosis.columns import MOST_ALONE
from separability.support.text import counted, listing, quoted
from separability.tables import Table, TwoClasses

REPORT_COLUMNS = ("file", "finding", "name", "row", "line", "value")
NO_SURPRISE = Fraction(1, 100)
"""From this probability of separation by chance, it is pointed out."""

_FATES = {
    "+inf": ("To +inf", ""),
    "-inf": ("To -inf", ""),
    "either": ("Either", " (unbounded, in either direction)"),
    "finite": ("Finite", ""),
    "unidentified": ("Aliased", " (unidentified: constant, or a combination of other columns)"),
    "undecided": ("Unknown", ""),
}


def json_object(file: str, found: Diagnosis, table: Table) -> dict[str, Any]:
    """Rows count the input's data rows from 0. Labels are text, as the file spells them."""
    return {
        "file": file,
        "separation": found.separation,
        "rows": found.rows,
        "columns": found.columns,
        "positive": str(found.positive),
        "negative": None if found.negative is None else str(found.negative),
        "separated_rows": None if found.separation == "undecided" else found.separated_rows,
        "coefficients": found.coefficients,
        "intercept": found.intercept,
        "fewest_rows": found.fewest_rows and asdict(found.fewest_rows),
        "identical_rows": found.identical_rows,
        "separating_columns": found.separating_columns,
        "chance": _chance(found.chance),
        "reason": found.reason,
        "label": table.label,
        "notes": table.notes,
        "warnings": table.warnings,
    }


def report_rows(file: str, found: Diagnosis, table: Table) -> list[dict[str, Any]]:
    """One row for each finding. Members of one group or set share its number as their value."""
    report: list[dict[str, Any]] = []

    def add(finding: str, value: object, **fields: object) -> None:
        report.append({"file": file, "finding": finding, "value": value, **fields})

    def add_rows(finding: str, rows: Sequence[int], values: Sequence[object]) -> None:
        lines: Sequence[int | None] = _lines(table, rows) or [None] * len(rows)
        for row, line, value in zip(rows, lines, values, strict=True):
            add(finding, value, row=row, line=line)

    add("separation", found.separation)
    if found.reason is not None:
        add("reason", found.reason)
    add("chance", _chance(found.chance))
    # A spreadsheet would take a leading sign for a formula.
    words = {"+inf": "plus-infinity", "-inf": "minus-infinity"}
    for name, status in found.coefficients.items():
        add("coefficient", words.get(status, status), name=name)
    if found.intercept is not None:
        add("intercept", words.get(found.intercept, found.intercept))
    for number, names in enumerate(found.separating_columns, 1):
        for name in names:
            add("separating_column", number, name=name)
    if (fewest := found.fewest_rows) is not None:
        add("fewest_rows", fewest.lower, name="lower")
        add("fewest_rows", fewest.upper, name="upper")
        add_rows("removed_row", fewest.rows, [None] * fewest.upper)
    groups = found.identical_rows
    numbers = [number for number, group in enumerate(groups, 1) for _ in group]
    add_rows("identical_row", [row for group in groups for row in group], numbers)
    add_rows("separated_row", found.separated_rows, [None] * len(found.separated_rows))
    return report


def say_diagnosis(file: str, found: Diagnosis, question: TwoClasses) -> None:
    """A sentence, then its reasons. Rows are named by the file's lines."""
    table = question.table
    say(f"{'The input' if file == '-' else file} {_headline(found)}.")
    facts = {}
    if found.separation == "quasi-complete":
        facts["Rows"] = _places(table, found.separated_rows)
    if found.separation != "undecided":
        facts |= _coefficients(found)
        facts["Limit"] = found.reason or ""
    if found.separation == "complete":
        facts["Columns"] = _columns(found.separating_columns)
        if found.chance >= NO_SURPRISE:
            facts["Few rows"] = (
                f"this is no surprise: with {counted(found.rows, 'row')} in general position and "
                f"{counted(found.columns, 'column')}, random labels are separable with probability "
                f"{_chance(found.chance)}"
            )
    if found.fewest_rows is not None:
        facts["Obstacle"] = _obstacle(found.fewest_rows, table)
    if groups := found.identical_rows:
        facts["Repeats"] = f"{_places(table, groups[0])} are identical but for their labels"
        if len(groups) > 1:
            facts["Repeats"] += f"; there are {len(groups):,} such groups"
    facts["Classes"] = question.describe()
    shape = f"{counted(found.rows, 'row')}, {counted(found.columns, 'column')}"
    model = ["no intercept"] if found.intercept is None else []
    facts["Read as"] = "; ".join([f"{shape}, label {quoted(table.label)}", *model, *table.notes])
    say_facts(facts)


def _headline(found: Diagnosis) -> str:
    if found.separation == "undecided":
        return f"is undecided: {found.reason}"
    if found.separation == "none":
        return "has no separation: the classes overlap, and a logistic regression has a finite fit"
    share = f"{len(found.separated_rows):,} of" if found.separation != "complete" else "all"
    return (
        f"has {found.separation} separation: a logistic regression predicts {share} "
        f"{found.rows:,} rows perfectly, and has no finite fit"
    )


def _coefficients(found: Diagnosis) -> dict[str, str]:
    named = [(quoted(name), status) for name, status in found.coefficients.items()]
    if found.intercept is not None:
        named.insert(0, ("the intercept", found.intercept))
    facts = {}
    for status, (title, remark) in _FATES.items():
        if names := [name for name, own in named if own == status]:
            every = len(names) == len(named) > 2
            facts[title] = (
                f"all {len(names):,} coefficients" if every else listing(names)
            ) + remark
    return facts


def _columns(sets: Sequence[Sequence[str]]) -> str:
    if not sets:
        return "undecided"
    names = [quoted(name) for each in sets for name in each]
    if len(sets[0]) > 1:
        return f"{len(names):,} already separate, and none of them can be dropped: {listing(names)}"
    if len(names) > 1:
        more = " (the search stops at this many)" * (len(names) == MOST_ALONE)
        return f"{listing(names)}{more} each separate alone; do they leak the label?"
    return f"{names[0]} separates alone; does it leak the label?"


def _obstacle(fewest: FewestRows, table: Table) -> str:
    text = f"without {counted(fewest.upper, 'row')} ({_places(table, fewest.rows)}) it is separable"
    if fewest.lower == fewest.upper:
        return f"{text}, and no fewer will do"
    return f"{text}; at least {fewest.lower:,} must go (a longer --time-limit may narrow this)"


def _chance(probability: Fraction) -> str:
    """Three digits, rounded up, since it is an upper bound. Its denominator is a power of two.

    >>> _chance(Fraction(7, 8)), _chance(Fraction(1)), _chance(Fraction(3, 1 << 10**7))
    ('0.875', '1', '3.32e-3010300')
    """
    # Turning integers of millions of digits into decimals would take minutes.
    top, bottom = probability.as_integer_ratio()
    spare = max(top.bit_length() - 64, 0)
    fine, coarse = (Context(digits, ROUND_CEILING, MIN_EMIN) for digits in (100, 3))
    scale = fine.power(2, spare + 1 - bottom.bit_length())
    return format(coarse.normalize(fine.multiply(-(-top >> spare), scale)), "g")


def _lines(table: Table, rows: Sequence[int]) -> list[int] | None:
    return None if table.line_of is None else table.line_of(np.array(rows, np.intp)).tolist()


def _places(table: Table, rows: Sequence[int]) -> str:
    plural = "s" * (len(rows) > 1)
    if (lines := _lines(table, rows)) is None:
        return f"row{plural} {listing(rows)}, counted from 0"
    return f"line{plural} {listing(lines)}"
