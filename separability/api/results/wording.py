"""Answers for people: a sentence, then its reasons. Rows are named by the file's lines."""

import re
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from separability.api.decision import Decision
from separability.cli.output import say, say_facts, say_table
from separability.evidence.numerals import decimal_text
from separability.evidence.two_class import margin_text
from separability.points import Matrix
from separability.solver import Bracket
from separability.support.text import counted, listing, quoted
from separability.tables import Table

if TYPE_CHECKING:
    from separability.api.several import Decisions

SHOWN_DIGITS = 6
MOST_TERMS = 6
"""A hyperplane with more columns is left to the certificate."""
MOST_IN_MATRIX = 20


def headline(file: str, decision: "Decision | Decisions") -> str:
    """The verdict as a sentence."""
    verdict, table = decision.verdict.name, decision.table
    subject = f"{'The input' if file == '-' else file} is {verdict}"
    if decision.network is not None:
        subject += " after the network"
    if verdict == "undecided":
        return f"{subject}: {decision.reason}."
    rows, few = f"all {table.points.shape[0]:,} rows", places(table, decision.witnesses)
    if not isinstance(decision, Decision):
        classes = f"{len(table.classes)} classes"
        if verdict == "separable":
            return f"{subject}: one linear classifier gets {rows} of the {classes} right."
        return f"{subject}: no linear classifier for the {classes} gets even {few} right."
    if verdict == "separable":
        return f"{subject}: a hyperplane has {rows} strictly on their own side."
    if len(decision.witnesses) == 2:
        same = "features" if decision.network else "values"
        return f"{subject}: {few} have the same {same} but different labels."
    return f"{subject}: no hyperplane separates even {few}."


def say_details(decision: "Decision | Decisions") -> None:
    """The margin or the matrix of classes, and how the file was read."""
    table = decision.table
    if isinstance(decision, Decision):
        say_facts(_evidence(decision))
        classes = decision.question.describe()
    else:
        _say_matrix(decision)
        sizes = np.bincount(table.codes)
        classes = listing(
            [f"{quoted(c)} ({n:,})" for c, n in zip(table.classes, sizes, strict=True)]
        )
    rows, columns = table.points.shape
    unnamed = re.fullmatch(r"column \d+", table.label)
    label = f"label in {table.label}" if unnamed else f"label {quoted(table.label)}"
    shape = f"{counted(rows, 'row')}, {counted(columns, 'column')}, {label}"
    say_facts(
        {
            "Classes": classes,
            "Network": "" if decision.network is None else decision.network.describe(),
            "Read as": "; ".join([shape, *table.notes]),
        }
    )


def places(table: Table, rows: list[int]) -> str:
    """Where to find these rows: by line, or by position where the input has no lines."""
    lines = table.lines(rows)
    if lines is None:
        where = f"rows {listing(table.source_rows(rows))} (counted from 0)"
    else:
        where = f"lines {listing(lines)}"
    return f"the {len(rows):,} rows at {where}" if " more" in where and lines else where


def short_margin(bracket: Bracket) -> str:
    """The margin to a few digits; a lower bound where a limit left it unknown."""
    if bracket.limit is not None:
        return f"at least {decimal_text(bracket.lower, 3)}"
    return _rounded(bracket.upper, SHOWN_DIGITS)


def _rounded(number: Fraction, digits: int) -> str:
    ends = decimal_text(number, digits), decimal_text(number, digits, up=True)
    return min(ends, key=lambda text: abs(Fraction(text) - number))


def _evidence(decision: Decision) -> dict[str, str]:
    if (bracket := decision.bracket) is None:
        return {}
    ends = margin_text(bracket.lower, bracket.upper)
    if bracket.limit is not None:
        return {"Margin": ends}
    return {
        "Margin": ends
        if bracket.lower == bracket.upper
        else f"{short_margin(bracket)}, proved {ends}",
        "Nearest": places(decision.table, decision.witnesses),
        "Boundary": "" if decision.network else _equation(bracket, decision.table),
    }


def _equation(bracket: Bracket, table: Table) -> str:
    """The hyperplane, if it is short and so far from the rows that a few digits still separate."""
    plane = bracket.hyperplane
    if len(plane.normal) > MOST_TERMS:
        return ""
    largest = max(map(abs, plane.normal))
    size = max(table.points.scan(_largest_entry))
    # Rounding each term moves a row's score by less than a tenth of this.
    if not 1e-300 < size < bracket.lower * 10 ** (SHOWN_DIGITS - 2) / MOST_TERMS:
        return ""
    terms = [
        f"{'-' if weight < 0 else '+'} {_rounded(abs(weight) / largest, SHOWN_DIGITS)} [{name}]"
        for weight, name in zip(plane.normal, table.columns, strict=True)
        if abs(weight) * 10**SHOWN_DIGITS > largest
    ]
    level = -plane.offset / largest
    threshold = _rounded(level, SHOWN_DIGITS) if abs(level) * 10**SHOWN_DIGITS > size else "0"
    first, _, rest = " ".join(terms).partition(" ")
    return f"positive where {first.strip('+')}{rest} > {threshold} (rounded)"


def _largest_entry(_: int, block: Matrix) -> float:
    return float(abs(block).max())


def cell(decision: Decision) -> str:
    """One comparison in a word or a number."""
    if decision.bracket is None or decision.bracket.limit is not None:
        return {"separable": "yes", "inseparable": "no", "undecided": "?"}[decision.verdict.name]
    return _rounded(decision.bracket.upper, 3)


def _say_matrix(decisions: "Decisions") -> None:
    names = [f"{label!s:.20}" for label in decisions.table.classes]
    apart = sum(pair.verdict.name == "separable" for pair in decisions.pairs)
    alone = sum(each.verdict.name == "separable" for each in decisions.one_vs_rest)
    summary = (
        f"  Separable: {apart:,} of {len(decisions.pairs):,} pairs, "
        f"and {alone} of {len(names)} classes from the rest."
    )
    if unknown := sum(each.reason is not None for each in decisions.comparisons):
        summary += f" Undecided: {unknown:,}, since {decisions.reason}."
    if len(names) > MOST_IN_MATRIX:
        say(f"{summary} --csv and --json list them.")
        return
    margins = any(each.bracket for each in decisions.comparisons)
    say(summary + " A number is the margin." * margins)
    rows = [
        [name, *("-" if each is None else cell(each) for each in row)]
        for name, row in zip(names, decisions.matrix(), strict=True)
    ]
    say()
    say_table(["", *names, "the rest"], rows, indent=4)
    say()
