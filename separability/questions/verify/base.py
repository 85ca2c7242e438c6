"""What the results for two and for several classes share. Rows count the input's rows from 0."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NoReturn, Self

from separability.errors import LimitReached, for_caller
from separability.evidence.certificate import Certificate
from separability.evidence.classes import ClassesClaim, LeastDegreeClaim, TwoClassClaim
from separability.evidence.network import Network
from separability.questions.chance import chance_text, notable_chance
from separability.questions.inputs import certify
from separability.questions.verify.question import Question
from separability.solver import Undecided, Verdict
from separability.support.answer import Answer, TimeLimit, as_budget
from separability.support.budget import Budget
from separability.tables.table import Table, TwoClasses

if TYPE_CHECKING:
    import pandas

VerdictName = Literal["separable", "inseparable", "undecided"]


@dataclass(frozen=True, eq=False, repr=False)
class Verified(Answer):
    """A verdict on a question."""

    REPORT_COLUMNS: ClassVar = (
        *("question", "positive", "negative", "verdict", "rows", "columns"),
        *("margin_lower", "margin_upper", "support_size", "overlap_size"),
        *("label", "network", "note", "degree", "intercept"),
    )
    _question: Question
    _verdict: Verdict
    _: KW_ONLY
    _below: Self | None = None
    """The result at one degree less than the least."""
    _cautions: tuple[str, ...] = ()
    """The warnings that are about the answer, and not about the reading."""

    @property
    def verdict(self) -> VerdictName:
        """One of "separable" and "inseparable", which are proved, or else "undecided"."""
        return self._verdict.name

    @property
    def reason(self) -> str | None:
        """The limit that left something undecided."""
        return for_caller(self._verdict.reason) if isinstance(self._verdict, Undecided) else None

    @property
    def rows(self) -> int:
        """The number of rows that took part."""
        return self._question.table.points.shape[0]

    @property
    def columns(self) -> int:
        """The number of features: after one-hot encoding, and before a network or polynomial."""
        return self._question.table.points.shape[1]

    @property
    def intercept(self) -> bool:
        """False if only hyperplanes through the origin were allowed."""
        return self._question.intercept

    @property
    def degree(self) -> int | None:
        """The degree that was given; for "auto", the least that separates, if one was found."""
        return self._question.degree

    @property
    def network(self) -> Network | None:
        """The network on whose features the question was decided."""
        return self._question.network

    @property
    def overlap_rows(self) -> tuple[int, ...]:
        """Rows that already cannot be separated; none unless the verdict is inseparable."""
        return self._source_rows(self._witnesses if self.verdict == "inseparable" else ())

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data was read, and what was left out."""
        return tuple(map(for_caller, self._question.table.notes))

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Why the answer may not mean what it seems to."""
        return tuple(map(for_caller, (*self._question.table.warnings, *self._cautions)))

    @cached_property
    def chance(self) -> str | None:
        """Where separability is no surprise: Cover's probability of it for two random classes."""
        if self.verdict != "separable":
            return None
        classes = 2 if isinstance(self._classes, TwoClasses) else len(self._classes.classes)
        chance = notable_chance(self.rows, self._question.points.shape[1] + self.intercept, classes)
        return None if chance is None else chance_text(chance)

    @property
    def table(self) -> "pandas.DataFrame":
        """The command's CSV report, with a row for each question that was answered."""
        import pandas

        sizes = ("support_size", "overlap_size", "degree")
        types = dict.fromkeys(sizes, "Int64") | {"margin_lower": float, "margin_upper": float}
        return pandas.DataFrame(self.records(), columns=self.REPORT_COLUMNS).astype(types)

    def records(self) -> Iterator[dict[str, Any]]:
        """The rows of `table` as dictionaries. The margin's ends are exact decimal text."""
        shared = {
            "label": self._question.table.label,
            "network": self.network and self.network.describe(),
            "degree": self.degree,
            "intercept": self.intercept,
        }
        warnings = "; ".join(self.warnings)
        for question, fields in self._summaries():
            margin = fields["margin"] or {}
            record = fields | shared
            record |= {
                "question": question,
                "margin_lower": margin.get("lower"),
                "margin_upper": margin.get("upper"),
                "support_size": len(fields["support_rows"] or ()) or None,
                "overlap_size": len(fields["overlap_rows"] or ()) or None,
                "note": fields["reason"] or warnings,
            }
            yield {name: record.get(name) for name in self.REPORT_COLUMNS}

    def certificate(self, time_limit: TimeLimit = None) -> Certificate:
        """Exact evidence, which `check` confirms. Do not change the data before asking for it.

        An overlap's weights are computed only now. Raises `LimitReached` if something is
        undecided, or if the time runs out.
        """
        budget, maps = as_budget(time_limit), self._question.maps
        claim = self._claim(budget)
        if self._below is None:
            return certify(claim, self._classes, maps)
        return certify(LeastDegreeClaim(claim, self._below._claim(budget)), self._classes, maps)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, but for the name of the file."""
        network = None
        if self.network is not None:
            names = self.network.activation
            activation = names if isinstance(names, str) else list(names)
            network = {"widths": list(self.network.widths), "activation": activation}
        return self._json() | {
            "intercept": self.intercept,
            "degree": self.degree,
            "chance": self.chance,
            "label": self._question.table.label,
            "network": network,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def __bool__(self) -> NoReturn:
        raise TypeError('there are three outcomes; test result.verdict == "separable"')

    def _summary(self) -> dict[str, Any]:
        """The part of the JSON that is short."""
        return {
            "verdict": self.verdict,
            "rows": self.rows,
            "columns": self.columns,
            "margin": None,
            "support_rows": None,
            "overlap_rows": list(self.overlap_rows) or None,
            "reason": self.reason,
        }

    def _source_rows(self, rows: Iterable[int]) -> tuple[int, ...]:
        """The one place where the solver's row numbers become the input's."""
        return tuple(self._question.table.source_rows(rows))

    def _require_answer(self) -> None:
        if self.reason is not None:
            raise LimitReached(self.reason)

    @property
    @abstractmethod
    def _classes(self) -> Table | TwoClasses: ...

    @property
    @abstractmethod
    def _witnesses(self) -> list[int]:
        """The solver's rows that overlap, or that support the margin, in ascending order."""

    @abstractmethod
    def _claim(self, budget: Budget) -> TwoClassClaim | ClassesClaim: ...

    @abstractmethod
    def _summaries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each question's name in the report, with its summary."""

    @abstractmethod
    def _json(self) -> dict[str, Any]:
        """The summary, with the evidence."""
