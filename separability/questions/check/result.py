"""What `check` and `export` return."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from separability.questions.check import report


@dataclass(frozen=True, repr=False)
class CheckResult:
    """What a valid certificate proves, and everything that narrows its claim."""

    kind: str
    """The question that was answered, such as "two-class"."""
    verdict: str
    """The answer that is proved, such as "separable"."""
    classes: tuple[str | None, ...]
    """The labels compared. Of two, the negative one is first. None stands for all other labels."""
    intercept: bool | None
    """False for hyperplanes through the origin. None for a regression, whose formula decides."""
    reason: str
    """What was confirmed, in words."""
    rows_used: int
    """The number of rows that the claim is about."""
    rows_total: int
    """The number of rows in the data, including any that were skipped in reading it."""
    rows_left_out: Mapping[str, int]
    """The number of rows left out for each reason, such as "incomplete"."""
    label: str
    """The column from which the labels were read: its name, or else its position from 1."""
    columns_left_out: tuple[str, ...]
    """The columns, besides the label, that give no feature."""
    features: str | None
    """The network, polynomial or formula, in words. None if the claim is about the data itself."""
    reading: Mapping[str, Any]
    """Every choice that was made in reading the data. Columns count from 0 here."""
    read_as: str
    """The choices of `reading`, in words."""

    @property
    def valid(self) -> bool:
        """Always True, since an invalid certificate raises `InvalidCertificate`."""
        return True

    def headline(self, subject: str = "the data") -> str:
        """The answer in one sentence, in which `subject` names the data."""
        return report.valid_sentence(subject, self.reason)

    def facts(self) -> dict[str, str]:
        """What the command prints under the headline: the claim, and all that narrows it."""
        facts = {
            "Verdict": report.verdict_text(self.verdict, self.intercept),
            "Classes": report.classes_text(self.classes),
            "Label": self.label,
            "Rows": report.rows_text(self.rows_used, self.rows_total, self.rows_left_out),
            "Columns": report.columns_text(self.columns_left_out),
            "Features": self.features,
            "Read as": self.read_as,
        }
        return {name: text for name, text in facts.items() if text}

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, except for the name of the file."""
        stored: dict[str, Any] = {"valid": True}
        for field in fields(self):
            value = getattr(self, field.name)
            stored[field.name] = list(value) if isinstance(value, tuple) else value
        return stored

    def __repr__(self) -> str:
        parts = [f"{self.verdict} on {self.rows_used:,} of {self.rows_total:,} rows"]
        if self.intercept is False:
            parts.append("through the origin")
        parts.append(f"label {self.label!r:.40}")
        if self.columns_left_out:
            parts.append(f"columns left out: {len(self.columns_left_out):,}")
        if self.features:
            parts.append(f"features: {self.features:.80}")
        return f"<CheckResult valid: {', '.join(parts)}>"
