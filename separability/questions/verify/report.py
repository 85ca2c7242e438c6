"""A verdict for people: a sentence, then its reasons. Rows are named by the file's lines."""

import re
from collections.abc import Sequence
from fractions import Fraction

from separability.errors import for_caller
from separability.evidence.classes import margin_text
from separability.evidence.geometry import Hyperplane
from separability.evidence.numerals import decimal_text
from separability.questions.verify.question import Question
from separability.solver import Bracket, Separable, Undecided, Verdict
from separability.support.text import counted, numbered, quoted
from separability.tables.table import Table

SHOWN_DIGITS = 6
MOST_TERMS = 16
"""A hyperplane with more terms is left to the JSON and the certificate."""


def headline(
    subject: str, question: Question, verdict: Verdict, witnesses: list[int], classes: int = 2
) -> str:
    """The verdict as a sentence."""
    opening = f"{subject} is {verdict.name}{qualifiers(question)}"
    if isinstance(verdict, Undecided):
        return f"{opening}: {for_caller(verdict.reason)}."
    table, curved = question.table, (question.degree or 1) > 1
    boundary = "polynomial" if curved else "hyperplane"
    classifier = f"{'polynomial' if curved else 'linear'} classifier"
    if isinstance(verdict, Separable):
        rows = f"all {table.points.shape[0]:,} rows"
        if classes > 2:
            return f"{opening}: one {classifier} gets {rows} of the {classes:,} classes right."
        return f"{opening}: a {boundary} has {rows} strictly on their own side."
    few, same = places(table, witnesses), "features" if question.network else "values"
    if len(witnesses) == 1:
        return f"{opening}: the {same} at {few} are all zero."
    if len(witnesses) == 2 and (question.intercept or question.least):
        return f"{opening}: {few} have the same {same} but different labels."
    if classes > 2:
        return f"{opening}: no {classifier} for the {classes:,} classes gets even {few} right."
    return f"{opening}: no {boundary} separates even {few}."


def qualifiers(question: Question) -> str:
    """All that makes the question differ from the plain one, to follow a verdict."""
    words = " through the origin" * (not question.intercept)
    if question.network is not None:
        return f"{words} after the network"
    if question.degree is None:
        return words + " at every degree" * question.least
    return f"{words} at degree {question.degree}" + ", and at no lower one" * question.least


def context(question: Question, classes: str, chance: str | None) -> dict[str, str]:
    """What was compared, how the data was read, and whether separation is a surprise."""
    table, (rows, columns) = question.table, question.table.points.shape
    unnamed = re.fullmatch(r"column \d+", table.label)
    label = f"label in {table.label}" if unnamed else f"label {quoted(table.label)}"
    shape = f"{counted(rows, 'row')}, {counted(columns, 'column')}, {label}"
    width = counted(question.points.shape[1], "feature" if question.maps else "column")
    facts = {
        "Few rows": f"this is no surprise: with {counted(rows, 'row')} in general position and "
        f"{width}, two random classes are separable with probability {chance}" * bool(chance),
        "Classes": classes,
    }
    for each in question.maps:
        facts["Network" if each is question.network else "Features"] = each.describe()
    return facts | {"Read as": for_caller("; ".join([shape, *table.notes]))}


def places(table: Table, rows: Sequence[int]) -> str:
    """Where to find these rows: by line, or by position where the input has no lines."""
    if (lines := table.lines(rows)) is None:
        return f"{numbered('row', table.source_rows(rows))} (counted from 0)"
    where = numbered("line", lines)
    return f"the {len(rows):,} rows at {where}" if " more" in where else where


def repeats(question: Question, groups: Sequence[Sequence[int]]) -> str:
    """The identical rows that have different labels."""
    if not groups:
        return ""
    first = f"{places(question.table, groups[0])} are identical but for their labels"
    return first + f"; there are {len(groups):,} such groups" * (len(groups) > 1)


def margin_facts(question: Question, bracket: Bracket | None) -> dict[str, str]:
    """The margin, and its support unless a limit left that open."""
    if bracket is None:
        return {}
    ends = margin_text(bracket.lower, bracket.upper)
    if bracket.limit is not None:
        return {"Margin": ends}
    exact = bracket.lower == bracket.upper
    return {
        "Margin": ends if exact else f"{short_margin(bracket)}, proved {ends}",
        "Nearest": places(question.table, sorted(bracket.hull_points.rows)),
    }


def equation(question: Question, short: Hyperplane | None) -> str:
    """A hyperplane whose numbers are short decimals, exactly."""
    if short is None or sum(map(bool, short.normal)) > MOST_TERMS:
        return ""
    terms = [
        f"{'-' if weight < 0 else '+'} {decimal_text(abs(weight), 20)} [{name}]"
        for weight, name in zip(short.normal, question.feature_names(), strict=True)
        if weight
    ]
    first, _, rest = " ".join(terms).partition(" ")
    return f"positive where {first.strip('+')}{rest} > {decimal_text(-short.offset, 20)}"


def short_margin(bracket: Bracket) -> str:
    """The margin to a few digits; a lower bound where a limit left it unknown."""
    if bracket.limit is not None:
        return f"at least {decimal_text(bracket.lower, 3)}"
    return _rounded(bracket.upper, SHOWN_DIGITS)


def cell(verdict: str, bracket: Bracket | None) -> str:
    """One comparison in a word or a number."""
    if bracket is None or bracket.limit is not None:
        return {"separable": "yes", "inseparable": "no", "undecided": "?"}[verdict]
    return _rounded(bracket.upper, 3)


def _rounded(number: Fraction, digits: int) -> str:
    ends = decimal_text(number, digits), decimal_text(number, digits, up=True)
    return min(ends, key=lambda text: abs(Fraction(text) - number))
