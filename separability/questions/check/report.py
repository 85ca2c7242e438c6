"""The sentences of `check` and `export`, made from plain findings."""

from collections.abc import Mapping, Sequence

from separability.support.text import listing, quoted_list


def valid_sentence(subject: str, reason: str) -> str:
    """The answer for a certificate that holds. `subject` names the data."""
    return f"The certificate is valid for {subject}: {reason}."


def invalid_sentence(subject: str, reason: str) -> str:
    """The answer for a certificate that does not hold. `subject` names the data."""
    return f"The certificate is invalid for {subject}: {reason}."


def export_sentence(folder: str) -> str:
    """Where an export is, and how to use it."""
    return f"Wrote {folder}. To check the claim there, run: python -I -S check.py"


def verdict_text(verdict: str, intercept: bool | None) -> str:
    """The verdict, with a note if it is only about hyperplanes through the origin."""
    return f"{verdict} (through the origin)" if intercept is False else verdict


def classes_text(classes: Sequence[str | None]) -> str:
    """The classes that were compared.

    >>> classes_text([None, "setosa"])
    "'setosa' against the rest"
    """
    names = ["the rest" if label is None else repr(label) for label in classes]
    return f"{names[1]} against {names[0]}" if len(names) == 2 else listing(names)


def rows_text(used: int, total: int, left_out: Mapping[str, int]) -> str:
    """The rows that the claim is about, and why any others are left out.

    >>> rows_text(98, 100, {"incomplete": 2})
    '98 of 100, without 2 incomplete'
    """
    if not left_out:
        return f"all {total:,}"
    reasons = [f"{count:,} {reason}" for reason, count in left_out.items()]
    return f"{used:,} of {total:,}, without {listing(reasons)}"


def columns_text(left_out: Sequence[str]) -> str:
    """The columns that take no part; empty if all do."""
    return f"without {quoted_list(left_out)}" if left_out else ""
