"""Why rows are separated: levels and ranges in which an outcome never occurs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from separability.evidence.formula.variables import Variable
from separability.families.regression.base import Regression
from separability.features.formula import Exact
from separability.points import Indices, nearest_float
from separability.points.base import Flags
from separability.support.text import counted, listing

MOST_CAUSES = 8
_MOST_TERMS = 200
_NAMED_CELLS = 3
"""More cells of one kind than this share a sentence."""


@dataclass(frozen=True)
class Scale:
    """A factor or a numeric column: each row's level or rank, and the words for it."""

    name: str
    codes: Indices
    value: Callable[[int], str]

    @classmethod
    def of_factor(cls, name: str, levels: Sequence[str], codes: Indices) -> "Scale":
        return cls(name, codes, lambda code: levels[code] or "(missing)")

    @classmethod
    def of_numbers(cls, name: str, column: Exact) -> "Scale":
        tops, codes = column.ranked()

        def value(code: int) -> str:
            return repr(float(nearest_float(tops[code], column.bottom))).removesuffix(".0")

        return cls(name, codes, value)


@dataclass(frozen=True)
class Split:
    """The cells of some factors, within which the model may also fit a line in one number."""

    factors: tuple[Scale, ...]
    number: Scale | None = None
    has_reference: bool = False
    """Whether it is one factor, whose first level has no coefficient but the intercept."""

    def cells(self, count: int) -> Indices:
        codes = np.zeros(count, np.intp)
        for factor in self.factors:
            codes = np.unique(codes * count + factor.codes, return_inverse=True)[1]
        return codes


def name_causes(
    splits: Sequence[Split], alternatives: Sequence[str], excluded: Flags
) -> tuple[str, ...]:
    """Sentences that each explain rows which no earlier one does.

    `excluded[i, k]` says that the fit drives the chance of alternative k to 0 in row i.
    """
    separated = np.asarray(excluded.any(axis=1))
    found = [
        (split, cells, k, rows)
        for split in splits
        for cells in [split.cells(len(excluded))]
        for k in np.flatnonzero(excluded.any(axis=0)).tolist()
        for rows in _candidates(split, cells, excluded[:, k], separated)
        if rows.any()
    ]
    # Of two that explain as much, the one with fewer cells is the simpler.
    found.sort(key=lambda each: len(np.unique(each[1][each[3]])))
    left, said = excluded.copy(), list[str]()
    while found and len(said) < MOST_CAUSES:
        best = int(np.argmax([np.count_nonzero(rows & left[:, k]) for _, _, k, rows in found]))
        split, cells, k, rows = found.pop(best)
        rows = rows & np.isin(cells, cells[rows & left[:, k]])
        if not rows.any():
            break
        left[rows, k] = False
        said += _sentences(split, cells, rows, alternatives[k])
    if said and (rest := np.count_nonzero(left.any(axis=1) & (left == excluded).all(axis=1))):
        cause = "other causes" if len(said) >= MOST_CAUSES else "several columns together"
        said.append(f"{cause} separate {counted(int(rest), 'more row')}")
    return tuple(said)


def model_causes(model: Regression, strict: Indices) -> tuple[str, ...]:
    """The same for a model, from its strict signed rows."""
    if not len(strict):
        return ()
    if not model.alternatives:
        return _one_sided_columns(model)
    frame, splits = model.frame, []
    rows = np.unique(model.owners)  # a row without trials neither has an outcome nor lacks it

    def scale(variable: Variable) -> Scale:
        if frame.is_factor(variable):
            levels, codes = frame.factor(variable)
            return Scale.of_factor(variable.node.text, levels, codes[rows])
        tops, bottom = frame.numbers(variable.node)
        return Scale.of_numbers(variable.node.text, Exact(tops[rows], bottom))

    for term in model.design.terms[:_MOST_TERMS]:
        factors = tuple(scale(own.variable) for own in term if own.levels is not None)
        numbers = [own.variable for own in term if own.levels is None]
        if len(numbers) <= 1:
            is_main = len(term) == len(factors) == 1 and model.intercept
            splits.append(Split(factors, scale(numbers[0]) if numbers else None, is_main))
    splits += [Split(tuple(map(scale, effect))) for effect in frame.formula.fixed_effects]
    excluded = np.zeros((len(frame.rows), len(model.alternatives)), bool)
    excluded[model.owners[strict], model.against[strict]] = True
    return name_causes(splits, model.alternatives, excluded[rows])


def _one_sided_columns(model: Regression) -> tuple[str, ...]:
    """Where a model ranks rows: the columns in which no comparison goes the other way."""
    signed, (owner, other) = model.signed, model.ranking
    ups, downs = (
        np.bincount(signed.columns[signed.signs == s], minlength=signed.shape[1]) for s in (1, -1)
    )
    is_free = np.ones(signed.shape[1], bool)
    is_free[signed.take(model.equalities).columns] = False
    return tuple(
        f"no {owner} has a {'lower' if ups[j] else 'higher'} value of {name} than {other}"
        for j, name in enumerate(model.names, model.absorbed)
        if is_free[j] and bool(ups[j]) != bool(downs[j])
    )[:MOST_CAUSES]


def _candidates(split: Split, cells: Indices, excluded: Flags, separated: Flags) -> Iterator[Flags]:
    """Whole cells, or the ends of a number within cells, whose indicator is a weak separator."""
    size = cells.max() + 1
    if split.number is None:
        yield np.bincount(cells[~excluded], minlength=size)[cells] == 0
        return
    for ranks in (split.number.codes, split.number.codes.max() - split.number.codes):
        cut = np.full(size, -1)
        np.maximum.at(cut, cells[~excluded], ranks[~excluded])
        spoils = (ranks < cut[cells]) & (excluded | ~separated)
        is_clean = (np.bincount(cells[spoils], minlength=size) == 0) & (cut >= 0)
        yield (ranks > cut[cells]) & is_clean[cells]


def _sentences(split: Split, cells: Indices, rows: Flags, alternative: str) -> list[str]:
    chosen, firsts = np.unique(cells[rows], return_index=True)
    examples = np.flatnonzero(rows)[firsts].tolist()
    if len(chosen) > _NAMED_CELLS:
        levels = ["^".join(f.value(f.codes[i]) for f in split.factors) for i in examples]
        end = f" at one end of {split.number.name}" if split.number else ""
        return [
            f"in {len(chosen):,} levels of {'^'.join(f.name for f in split.factors)} "
            f"({listing(levels, 3)}), no row{end} has {alternative} "
            f"({counted(int(rows.sum()), 'row')})"
        ]
    said = []
    for cell, i in zip(chosen.tolist(), examples, strict=True):
        own = rows & (cells == cell)
        conditions = [f"{f.name}={f.value(f.codes[i])}" for f in split.factors]
        if (number := split.number) is not None:
            ranks = number.codes[own]
            low, high = int(ranks.min()), int(ranks.max())
            is_upper = high == number.codes[cells == cell].max()
            sign = "=" if low == high else " >= " if is_upper else " <= "
            conditions.append(f"{number.name}{sign}{number.value(low if is_upper else high)}")
        where = f" with {' and '.join(conditions)}" if conditions else ""
        said.append(f"no row{where} has {alternative} ({counted(int(own.sum()), 'row')})")
        if split.has_reference and not split.factors[0].codes[i]:
            said[-1] += ", and as that is the reference level, the other levels diverge from it"
    return said
