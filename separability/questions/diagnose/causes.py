"""Explain separated rows: find the levels and ranges in which an outcome never occurs.

Each simple term of the model offers groups of rows, such as those of one level. A group in which
the fit rules out one outcome throughout is a candidate. Candidates are then chosen greedily.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from separability.diagnosis.findings import Findings
from separability.evidence.formula.variables import Variable
from separability.families.regression.base import Regression
from separability.families.regression.outcome import class_conditions
from separability.features.formula import ExactColumn, combination_codes
from separability.points import Indices, nearest_float
from separability.points.base import Flags
from separability.support.text import counted, listing
from separability.tables.table import Table, TwoClasses

MAX_CAUSES = 8
MAX_EXACT_CELLS = 2_000_000
"""The most cells of a table that are converted to exact numbers when no proof needs them."""
_MAX_FORMULA_TERMS = 200
_MAX_TABLE_COLUMNS = 50
"""This many text columns are searched for causes, and as many numeric ones."""
_MAX_NAMED_CELLS = 3
"""Up to this many cells of one term get a sentence each. More share one sentence."""


@dataclass(frozen=True)
class _Predictor:
    """A factor or a numeric column."""

    name: str
    codes: Indices
    """For each row, the index of its level, or the rank of its number."""
    value: Callable[[int], str]
    """How a sentence writes the level or number that has a given code."""

    @classmethod
    def of_factor(cls, name: str, levels: Sequence[str], codes: Indices) -> Self:
        return cls(name, codes, lambda code: levels[code] or "(missing)")

    @classmethod
    def of_numbers(cls, name: str, column: ExactColumn) -> Self:
        distinct, codes = column.ranked()

        def value(code: int) -> str:
            number = float(nearest_float(distinct[code], column.denominator))
            return repr(number).removesuffix(".0")

        return cls(name, codes, value)


@dataclass(frozen=True)
class _Term:
    """A product of any factors and at most one number. Its cells are combinations of levels."""

    factors: tuple[_Predictor, ...]
    number: _Predictor | None = None
    has_reference: bool = False
    """Whether the term is one factor, whose first level is absorbed by the intercept."""

    def cells(self, count: int) -> Indices:
        """The number of the cell that each of the `count` rows is in."""
        return combination_codes([factor.codes for factor in self.factors], count)


class _Candidate(NamedTuple):
    """Rows that one term picks out, and in which one alternative outcome is ruled out."""

    term: _Term
    cells: Indices
    alternative: int
    rows: Flags


def table_causes(classes: TwoClasses, findings: Findings) -> tuple[str, ...]:
    """The causes of separation in a logistic regression on all of a table's columns."""
    table, separation, count = classes.table, findings.separation, len(classes.signs)
    terms = [
        _Term((factor,), has_reference=separation.problem.intercept)
        for factor in _text_columns(table)
    ]
    diverging = [
        k
        for k, (source, status) in enumerate(zip(table.sources, findings.statuses, strict=False))
        if source not in table.record.levels and status != "finite"
    ]
    for k in diverging[: min(_MAX_TABLE_COLUMNS, MAX_EXACT_CELLS // count)]:
        exact = table.points.exact(np.arange(count), np.array([k]))
        column = ExactColumn(exact.numerators[:, 0], exact.denominators[0])
        terms.append(_Term((), _Predictor.of_numbers(table.columns[k], column)))
    # In a separated row the other class is ruled out. The positive class is alternative 0.
    ruled_out = np.zeros((count, 2), bool)
    ruled_out[separation.rows, (classes.signs[separation.rows] > 0).astype(int)] = True
    return _choose_causes(terms, class_conditions(table.label, *classes.labels), ruled_out)


def _text_columns(table: Table) -> Iterator[_Predictor]:
    """Each text column, decoded from the 0/1 features that stand for its levels."""
    points, levels = table.points, table.record.levels
    for position in list(levels)[:_MAX_TABLE_COLUMNS]:
        features = np.flatnonzero(np.array(table.sources) == position)
        code_of_feature = np.zeros(points.shape[1])
        code_of_feature[features] = np.arange(1, len(features) + 1)
        codes = np.concatenate([points.floats(rows) @ code_of_feature for rows in points.blocks()])
        if np.isfinite(codes).all():  # a number that overflows in another column would spoil them
            name = table.source_name(position)
            yield _Predictor.of_factor(name, levels[position], codes.astype(int))


def regression_causes(regression: Regression, strict: Indices) -> tuple[str, ...]:
    """The causes of separation in a formula's model, given the signed rows that can be strict."""
    if not regression.alternatives:
        return _one_sided_columns(regression)
    frame, terms = regression.frame, []
    rows = np.unique(regression.owners)  # a row without trials neither has an outcome nor lacks it

    def predictor(variable: Variable) -> _Predictor:
        if frame.is_factor(variable):
            levels, codes = frame.factor(variable)
            return _Predictor.of_factor(variable.node.text, levels, codes[rows])
        numerators, denominator = frame.numbers(variable.node)
        return _Predictor.of_numbers(variable.node.text, ExactColumn(numerators[rows], denominator))

    for codings in regression.design.terms[:_MAX_FORMULA_TERMS]:
        factors = tuple(predictor(each.variable) for each in codings if each.levels is not None)
        numbers = [each.variable for each in codings if each.levels is None]
        if len(numbers) <= 1:
            has_reference = len(codings) == len(factors) == 1 and regression.intercept
            terms.append(_Term(factors, predictor(numbers[0]) if numbers else None, has_reference))
    terms += [_Term(tuple(map(predictor, effect))) for effect in frame.formula.fixed_effects]
    ruled_out = np.zeros((len(frame.rows), len(regression.alternatives)), bool)
    ruled_out[regression.owners[strict], regression.alternative_of[strict]] = True
    return _choose_causes(terms, regression.alternatives, ruled_out[rows])


def _one_sided_columns(regression: Regression) -> tuple[str, ...]:
    """The causes in a model that ranks rows: columns in which all comparisons go one way."""
    signed, (owner, other) = regression.signed, regression.ranking_words
    has_positive, has_negative, in_equality = np.zeros((3, signed.shape[1]), bool)
    has_positive[signed.columns[signed.signs > 0]] = True
    has_negative[signed.columns[signed.signs < 0]] = True
    in_equality[signed.take(regression.equalities).columns] = True
    return tuple(
        f"no {owner} has a {'lower' if has_positive[j] else 'higher'} value of {name} than {other}"
        for j, name in enumerate(regression.names, regression.absorbed)
        if has_positive[j] != has_negative[j] and not in_equality[j]
    )[:MAX_CAUSES]


def _choose_causes(
    terms: Sequence[_Term], alternatives: Sequence[str], ruled_out: Flags
) -> tuple[str, ...]:
    """Choose causes greedily: each sentence explains the most rows that are still unexplained.

    `ruled_out[i, k]` says that the fit drives the probability of alternative k to 0 in row i.
    """
    candidates = [candidate for term in terms for candidate in _candidates(term, ruled_out)]
    # Of two candidates that explain equally many rows, prefer the one with fewer cells.
    candidates.sort(key=lambda each: len(np.unique(each.cells[each.rows])))
    unexplained, sentences = ruled_out.copy(), list[str]()
    while candidates and len(sentences) < MAX_CAUSES:
        gains = [np.count_nonzero(c.rows & unexplained[:, c.alternative]) for c in candidates]
        term, cells, alternative, rows = candidates.pop(int(np.argmax(gains)))
        useful_cells = cells[rows & unexplained[:, alternative]]
        if not len(useful_cells):
            break
        rows = rows & np.isin(cells, useful_cells)
        unexplained[rows, alternative] = False
        sentences += _sentences(term, cells, rows, alternatives[alternative])
    is_untouched = ruled_out.any(axis=1) & (unexplained == ruled_out).all(axis=1)
    if sentences and is_untouched.any():
        cause = "other causes" if len(sentences) >= MAX_CAUSES else "several columns together"
        sentences.append(f"{cause} separate {counted(int(is_untouched.sum()), 'more row')}")
    return tuple(sentences)


def _candidates(term: _Term, ruled_out: Flags) -> Iterator[_Candidate]:
    """For each alternative, the groups of rows in which this term by itself rules it out."""
    cells, is_separated = term.cells(len(ruled_out)), np.asarray(ruled_out.any(axis=1))
    for alternative in np.flatnonzero(ruled_out.any(axis=0)).tolist():
        lacks_it = ruled_out[:, alternative]
        if term.number is None:
            others_in_cell = np.bincount(cells[~lacks_it], minlength=cells.max() + 1)
            groups = [others_in_cell[cells] == 0]
        else:
            both_orders = term.number.codes, term.number.codes.max() - term.number.codes
            groups = [_upper_ends(ranks, cells, lacks_it, is_separated) for ranks in both_orders]
        yield from (_Candidate(term, cells, alternative, rows) for rows in groups if rows.any())


def _upper_ends(ranks: Indices, cells: Indices, lacks_it: Flags, is_separated: Flags) -> Flags:
    """In each cell, the rows above the highest one in which the alternative is still possible.

    A slope in the number separates them only if all rows below that threshold are separated the
    opposite way. Cells where this fails are left out.
    """
    threshold = np.full(cells.max() + 1, -1)
    np.maximum.at(threshold, cells[~lacks_it], ranks[~lacks_it])
    is_exception = (ranks < threshold[cells]) & (lacks_it | ~is_separated)
    exceptions = np.bincount(cells[is_exception], minlength=len(threshold))
    is_clean = (exceptions == 0) & (threshold >= 0)
    return np.asarray((ranks > threshold[cells]) & is_clean[cells])


def _sentences(term: _Term, cells: Indices, rows: Flags, alternative: str) -> list[str]:
    """Say that none of these rows has the alternative: cell by cell, unless the cells are many."""
    chosen, firsts = np.unique(cells[rows], return_index=True)
    examples = np.flatnonzero(rows)[firsts].tolist()
    if len(chosen) > _MAX_NAMED_CELLS:
        levels = ["^".join(f.value(f.codes[i]) for f in term.factors) for i in examples]
        end = f" at one end of {term.number.name}" if term.number else ""
        return [
            f"in {len(chosen):,} levels of {'^'.join(f.name for f in term.factors)} "
            f"({listing(levels, 3)}), no row{end} has {alternative} "
            f"({counted(int(rows.sum()), 'row')})"
        ]
    sentences = []
    for cell, example in zip(chosen.tolist(), examples, strict=True):
        in_cell = cells == cell
        conditions = [f"{f.name}={f.value(f.codes[example])}" for f in term.factors]
        if term.number is not None:
            conditions.append(_range_condition(term.number, rows & in_cell, in_cell))
        where = f" with {' and '.join(conditions)}" if conditions else ""
        size = counted(int((rows & in_cell).sum()), "row")
        sentence = f"no row{where} has {alternative} ({size})"
        if term.has_reference and term.factors[0].codes[example] == 0:
            sentence += ", and as that is the reference level, the other levels diverge from it"
        sentences.append(sentence)
    return sentences


def _range_condition(number: _Predictor, rows: Flags, in_cell: Flags) -> str:
    """A condition such as "dose >= 8" for rows at one end of the number's range in their cell."""
    low, high = int(number.codes[rows].min()), int(number.codes[rows].max())
    if low == high:
        return f"{number.name}={number.value(low)}"
    if high == number.codes[in_cell].max():
        return f"{number.name} >= {number.value(low)}"
    return f"{number.name} <= {number.value(high)}"
