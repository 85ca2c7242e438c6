"""The findings of `verify` in words: a headline, the facts under it, and the matrix of classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability.errors import LimitReached, Option
from separability.evidence.classes import margin_text
from separability.evidence.geometry import Hyperplane
from separability.evidence.numerals import decimal_text
from separability.questions.chance import copies_warning, few_rows_warning
from separability.questions.verify.findings import (
    Comparison,
    Findings,
    MulticlassFindings,
    TwoClassFindings,
)
from separability.questions.verify.question import Question
from separability.solver import Bracket, Inseparable, Separable, Undecided
from separability.solver.verdicts import HingeBracket
from separability.support.text import LISTED, column_name, counted, listing, numbered, quoted
from separability.tables.table import Table

MARGIN_DIGITS = 6
MAX_PRINTED_TERMS = 16
"""A hyperplane with more terms is left to the JSON and the certificate."""
HINGE_DIGITS = 5
FURTHEST_ROWS = 8
"""This many of the rows on the wrong side are printed. The JSON has all of them."""
_MATRIX_WORDS = {"separable": "yes", "inseparable": "no", "undecided": "?"}


def headline(found: Findings, subject: str) -> str:
    """The verdict as a sentence about `subject`, such as a file's name."""
    question, verdict, classes = found.question, found.verdict, found.class_count
    opening = f"{subject} is {verdict.name}{qualifiers(question)}"
    if isinstance(verdict, Undecided):
        return f"{opening}: {verdict.reason}."
    is_curved = (question.degree or 1) > 1
    boundary = "polynomial" if is_curved else "hyperplane"
    classifier = "polynomial classifier" if is_curved else "linear classifier"
    if isinstance(verdict, Separable):
        rows = f"all {question.points.shape[0]:,} rows"
        if classes > 2:
            return f"{opening}: one {classifier} gets {rows} of the {classes:,} classes right."
        return f"{opening}: a {boundary} has {rows} strictly on their own side."
    witnesses = found.witnesses
    rows, entries = places(question.table, witnesses), "features" if question.network else "values"
    if len(witnesses) == 1:
        return f"{opening}: the {entries} at {rows} are all zero."
    if len(witnesses) == 2 and (question.intercept or question.seeks_least_degree):
        return f"{opening}: {rows} have the same {entries} but different labels."
    if classes > 2:
        return f"{opening}: no {classifier} for the {classes:,} classes gets all of {rows} right."
    return f"{opening}: {rows} alone cannot be separated."


def qualifiers(question: Question) -> str:
    """The words after a verdict that say how its question differs from the plain one."""
    words = "" if question.intercept else " through the origin"
    if question.network is not None:
        return f"{words} after the network"
    if question.degree is None:
        return f"{words} at every degree" if question.seeks_least_degree else words
    words += f" at degree {question.degree}"
    return f"{words}, and at no lower one" if question.seeks_least_degree else words


def two_class_facts(found: TwoClassFindings) -> dict[str, str]:
    """The lines under the headline, by their titles. A line that does not apply is empty."""
    facts, bracket = {}, found.bracket
    if bracket is not None:
        facts["Margin"] = margin_text(bracket.lower, bracket.upper)
        if bracket.limit is None:
            if bracket.lower != bracket.upper:
                facts["Margin"] = f"{short_margin(bracket)}, proved {facts['Margin']}"
            facts["Nearest"] = places(found.question.table, found.witnesses)
    facts["Boundary"] = _equation(found.question, found.short_hyperplane)
    if facts["Boundary"] and bracket is not None and found.short_hyperplane != bracket.hyperplane:
        facts["Boundary"] += " (a simple separator; not the one of maximum margin)"
    if found.hinge is not None:
        facts |= _hinge_facts(found.question, found.hinge)
    elif isinstance(found.verdict, Inseparable):
        facts["Overlap"] = _hinge_pointer(found.question)
    return facts | _context(found, found.split.describe())


def _hinge_pointer(question: Question) -> str:
    """The suggestion to ask for the hinge loss, or "" where it cannot be proved."""
    if question.points.irrational:
        return ""
    return f"{Option('hinge_loss', True)} measures how far from separable the classes are"


def _hinge_facts(question: Question, hinge: HingeBracket) -> dict[str, str]:
    """The least hinge loss, what it means, and the rows that are furthest on the wrong side."""
    if not hinge.upper:
        return {"Overlap": "none; the least hinge loss is exactly 0"}
    ends = margin_text(hinge.lower, hinge.upper)
    share = f"at least {decimal_text(100 * hinge.lower, 3)}%"
    if hinge.limit is None:
        ends = f"{_nearest_decimal(hinge.upper, HINGE_DIGITS)}, proved {ends}"
        share = f"up to {_nearest_decimal(100 * hinge.upper, 3)}%"
    if question.intercept:
        meaning = f"{share} of each class can be chosen so that the two parts have the same mean"
    else:
        meaning = (
            f"{share} of the rows, with both classes weighted equally, can be chosen so that the "
            "two classes' parts have the same sum"
        )
    # If no degree separates the classes, the loss is that of the columns as they are.
    at_degree = " at degree 1" if question.seeks_least_degree and question.degree is None else ""
    facts = {
        "Overlap": f"the least hinge loss{at_degree} is {ends}",
        "Meaning": f"{meaning}; for separable classes that share is 0",
    }
    if wrong := len(hinge.wrong_rows):
        best = "of least loss" if hinge.limit is None else "of least loss so far"
        furthest = places(question.table, hinge.wrong_rows[:FURTHEST_ROWS].tolist())
        boundary = "polynomial" if (question.degree or 1) > 1 else "hyperplane"
        facts["Furthest"] = (
            f"{furthest}; the {boundary} {best} has {counted(wrong, 'row')} on its wrong side"
        )
    return facts


def multiclass_facts(found: MulticlassFindings) -> dict[str, str]:
    """The lines under the matrix, by their titles. A line that does not apply is empty."""
    table, comparisons, count = found.question.table, found.comparisons, found.class_count
    from_the_rest = sum(found.verdict_name(code, None) == "separable" for code in range(count))
    apart = (
        f"{comparisons.separable_pairs:,} of {len(comparisons.pairs):,} pairs, and "
        f"{from_the_rest:,} of {count:,} classes from the rest, are separable"
    )
    if found.reason is not None:
        apart += f"; some comparisons are undecided, since {found.reason}"
    sizes = zip(table.classes, np.bincount(table.codes), strict=True)
    classes = listing([f"{quoted(label)} ({size:,})" for label, size in sizes])
    facts = {"Apart": apart, "Repeats": _repeats(table, comparisons.identical_rows)}
    if found.hinges:
        facts |= _worst_overlap_facts(found, found.hinges)
    elif isinstance(found.verdict, Inseparable) and not found.seeks_hinge_loss:
        facts["Overlap"] = _hinge_pointer(found.question)
    return facts | _context(found, classes)


def _worst_overlap_facts(
    found: MulticlassFindings, hinges: Mapping[Comparison, HingeBracket]
) -> dict[str, str]:
    """The hinge loss of the pair that overlaps most or, if none does, of a class and the rest."""
    positive, negative = max(hinges, key=lambda key: (key[1] is not None, hinges[key].lower))
    table = found.question.table
    other = "the rest" if negative is None else quoted(table.classes[negative])
    question = replace(found.question, table=table.split(positive, negative).table)
    facts = _hinge_facts(question, hinges[positive, negative])
    facts["Overlap"] = f"most for {quoted(table.classes[positive])} and {other}; {facts['Overlap']}"
    return facts


def _context(found: Findings, classes: str) -> dict[str, str]:
    """Whether chance explains a separation, what was compared, and how the data was read."""
    question = found.question
    facts = {"Few rows": "", "Classes": classes}
    if found.chance is not None:
        facts["Few rows"] = few_rows_warning(
            *question.points.shape,
            found.rank,
            intercept=question.intercept,
            classes=found.class_count,
            noun="feature" if question.maps else "column",
        ) or copies_warning(found.distinct_count)
    for each in question.maps:
        facts["Network" if each is question.network else "Features"] = each.describe()
    table = question.table
    rows, columns = table.points.shape
    shape = f"{counted(rows, 'row')}, {counted(columns, 'column')}, {_label_phrase(table)}"
    return facts | {"Read as": "; ".join([shape, *table.notes])}


def _label_phrase(table: Table) -> str:
    """Either "label 'species'" or, for a column without a name, "label in column 5"."""
    position = (table.record.labels or table.record).label
    is_unnamed = position is not None and table.label == column_name((), position)
    return f"label in {table.label}" if is_unnamed else f"label {quoted(table.label)}"


def places(table: Table, rows: Sequence[int]) -> str:
    """Where a user finds these rows: by line, or by position if the input has no lines."""
    if (lines := table.lines(rows)) is None:
        return f"{numbered('row', table.source_rows(rows))} (counted from 0)"
    where = numbered("line", lines)
    is_cut_short = len(lines) > LISTED + 1
    return f"the {len(rows):,} rows at {where}" if is_cut_short else where


def _repeats(table: Table, groups: Sequence[Sequence[int]]) -> str:
    if not groups:
        return ""
    first = f"{places(table, groups[0])} are identical but for their labels"
    return f"{first}; there are {len(groups):,} such groups" if len(groups) > 1 else first


def _equation(question: Question, hyperplane: Hyperplane | None) -> str:
    """A short hyperplane written out exactly, or "" if there is none or it has many terms."""
    if hyperplane is None or sum(map(bool, hyperplane.normal)) > MAX_PRINTED_TERMS:
        return ""
    score = ""
    for weight, name in zip(hyperplane.normal, question.feature_names(), strict=True):
        if not weight:
            continue
        if score:
            score += " - " if weight < 0 else " + "
        elif weight < 0:
            score = "-"
        score += f"{decimal_text(abs(weight), 20)} [{name}]"
    return f"positive where {score} > {decimal_text(-hyperplane.offset, 20)}"


def short_margin(bracket: Bracket) -> str:
    """The margin to a few digits, or a lower bound if a limit left it imprecise."""
    if bracket.limit is not None:
        return f"at least {decimal_text(bracket.lower, 3)}"
    return _nearest_decimal(bracket.upper, MARGIN_DIGITS)


def _nearest_decimal(number: Fraction, digits: int) -> str:
    ends = decimal_text(number, digits), decimal_text(number, digits, up=True)
    return min(ends, key=lambda text: abs(Fraction(text) - number))


def class_grid(count: int, cell: Callable[[int, int | None], str]) -> list[list[str]]:
    """A row for each class, with `cell(positive, negative)` for each class and then the rest."""
    grid = []
    for i in range(count):
        against_each = ["-" if i == j else cell(max(i, j), min(i, j)) for j in range(count)]
        grid.append([*against_each, cell(i, None)])
    return grid


def matrix(found: MulticlassFindings) -> list[list[str]]:
    """The grid of all comparisons, each as "yes", "no", "?", its margin or its hinge loss."""

    def cell(positive: int, negative: int | None) -> str:
        bracket, hinge = found.brackets.get((positive, negative)), found.hinge(positive, negative)
        if hinge is not None and hinge.upper and hinge.limit is None:
            return f"loss {_nearest_decimal(hinge.upper, 3)}"
        if bracket is None or bracket.limit is not None:
            return _MATRIX_WORDS[found.verdict_name(positive, negative)]
        return _nearest_decimal(bracket.upper, 3)

    return class_grid(found.class_count, cell)


def matrix_table(found: MulticlassFindings) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of the printed matrix, in which the classes are named."""
    names = [f"{label!s:.20}" for label in found.question.table.classes]
    has_margins = any(bracket.limit is None for bracket in found.brackets.values())
    rows = [[name, *cells] for name, cells in zip(names, matrix(found), strict=True)]
    return ["margin" if has_margins else "separable", *names, "the rest"], rows


def instead_of_matrix() -> dict[str, str]:
    """The line that the command prints where there are too many classes for the matrix."""
    return {"Pairs": f"{Option('csv')} and {Option('json')} list each comparison"}


def unexpected_verdict(subject: str, verdict: str, expected: str) -> str:
    """The complaint that the verdict is not the one that the user expected."""
    return f"{subject} is {verdict}, but was expected to be {expected}"


def unknown_margin(limit: LimitReached) -> str:
    """The warning that a limit stopped the search before anything was known of the margin."""
    return f"the margin is unknown: {limit}"


def two_class_outline(found: TwoClassFindings) -> str:
    """The few words in the repr of a result."""
    if found.reason is not None:
        return found.reason
    question, bracket = found.question, found.bracket
    parts = ["{:,} x {:,}".format(*question.table.points.shape)]
    if question.degree is not None:
        parts.append(f"degree {question.degree}")
    if not question.intercept:
        parts.append("through the origin")
    if bracket is not None:
        parts.append(f"margin {margin_text(bracket.lower, bracket.upper)}")
    if found.hinge is not None:
        parts.append(f"hinge loss {margin_text(found.hinge.lower, found.hinge.upper)}")
    if found.overlap_rows:
        parts.append(f"proved on {counted(len(found.overlap_rows), 'row')}")
    return ", ".join(parts)
