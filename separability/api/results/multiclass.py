"""The verdicts on several classes, joined to their table."""

from dataclasses import dataclass, replace
from typing import Self

from separability.api.certificates import certify
from separability.api.decision import Decision, features
from separability.errors import InputError
from separability.evidence.certificate import Certificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.multiclass import ClassesClaim
from separability.evidence.network import Network
from separability.families.multiclass import (
    ClassComparison,
    ClassVerdicts,
    decide_classes,
)
from separability.solver import Undecided, Verdict
from separability.support.budget import Budget, LimitReached
from separability.tables import Table

MOST_CLASSES = 200
"""Pairs grow with the square, and a column with more values than this is rarely a label."""


@dataclass(frozen=True, eq=False)
class Decisions:
    """`verdict` is that of one linear classifier for all classes."""

    table: Table
    verdict: Verdict
    pairs: tuple[Decision, ...]
    one_vs_rest: tuple[Decision, ...]
    network: Network | None
    found: ClassVerdicts

    @property
    def comparisons(self) -> tuple[Decision, ...]:
        return self.pairs + self.one_vs_rest

    @property
    def reason(self) -> str | None:
        """The limit that left any of the questions undecided."""
        verdicts = (self.verdict, *(each.verdict for each in self.comparisons))
        return next((each.reason for each in verdicts if isinstance(each, Undecided)), None)

    @property
    def scores(self) -> tuple[Hyperplane, ...] | None:
        return self.found.scores

    @property
    def witnesses(self) -> list[int]:
        """The table's rows that already admit no one classifier."""
        return self.found.overlap_rows.tolist()

    @property
    def warnings(self) -> list[str]:
        """Each different warning of the comparisons."""
        return list(dict.fromkeys(text for each in self.comparisons for text in each.warnings))

    def matrix(self) -> list[list[Decision | None]]:
        """A row for each class: against each class (None for itself), then against the rest."""
        size = len(self.table.classes)
        rows: list[list[Decision | None]] = [[*[None] * size, each] for each in self.one_vs_rest]
        for pair in self.pairs:
            if (other := pair.question.negative) is not None:
                rows[pair.question.positive][other] = rows[other][pair.question.positive] = pair
        return rows

    def with_margin(self, budget: Budget) -> Self:
        """The same with a bracket for each separable comparison."""
        return replace(
            self,
            one_vs_rest=tuple(each.with_margin(budget) for each in self.one_vs_rest),
            pairs=tuple(each.with_margin(budget) for each in self.pairs),
        )

    def certificate(self, budget: Budget) -> Certificate:
        """One certificate for all the answers. Raises `LimitReached`."""
        if self.reason is not None or isinstance(self.verdict, Undecided):
            raise LimitReached(self.reason)
        claim = ClassesClaim(
            self.found.scores or self.found.conflict(self.table.source_rows, budget),
            tuple(each.claim(budget) for each in self.pairs),
            tuple(each.claim(budget) for each in self.one_vs_rest),
        )
        return certify(claim, self.table, [self.network])


def decide_several(table: Table, network: Network | None, engine: str, budget: Budget) -> Decisions:
    """Every pair, each class against the rest, and all at once; without margins."""
    if len(table.classes) > MOST_CLASSES:
        raise InputError(
            f"the label {table.label!r} has {len(table.classes):,} values, and at most "
            f"{MOST_CLASSES} classes are compared pair by pair; choose another --label, or one "
            "class with --positive (positive= in Python)"
        )
    found = decide_classes(features(table.points, network), table.codes, engine, budget)

    def joined(comparison: ClassComparison) -> Decision:
        question = table.split(comparison.positive, comparison.negative)
        return Decision(question, comparison.points, comparison.verdict, network)

    pairs, rest = tuple(map(joined, found.pairs)), tuple(map(joined, found.one_vs_rest))
    return Decisions(table, found.joint, pairs, rest, network, found)
