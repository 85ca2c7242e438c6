"""Answers for programs: JSON objects, and the rows of the CSV report."""

from typing import TYPE_CHECKING, Any

from separability.api.decision import Decision
from separability.evidence.network import Network
from separability.evidence.two_class import margin_ends
from separability.tables import Table

if TYPE_CHECKING:
    from separability.api.several import Decisions

REPORT_COLUMNS = (
    "file",
    "question",
    "positive",
    "negative",
    "verdict",
    "rows",
    "columns",
    "margin_lower",
    "margin_upper",
    "support_size",
    "overlap_size",
    "label",
    "network",
    "note",
)


def json_object(file: str, decision: "Decision | Decisions") -> dict[str, Any]:
    """Rows count the input's data rows from 0. Labels are text, as the file spells them."""
    table, fields = decision.table, _answer(decision)
    if not isinstance(decision, Decision):
        fields["classes"] = list(map(str, table.classes))
        fields["pairs"] = list(map(_answer, decision.pairs))
        fields["one_vs_rest"] = list(map(_answer, decision.one_vs_rest))
    return {
        "file": file,
        **fields,
        "label": table.label,
        "network": _network(decision.network),
        "notes": list(table.notes),
        "warnings": [*table.warnings, *decision.warnings],
    }


def report_rows(file: str, decision: "Decision | Decisions") -> list[dict[str, Any]]:
    """One row; with several classes, also one for each pair and each class against the rest."""
    if isinstance(decision, Decision):
        return [_row(file, "two-class", decision)]
    return [
        _row(file, "all-classes", decision),
        *(_row(file, "pair", pair) for pair in decision.pairs),
        *(_row(file, "one-vs-rest", each) for each in decision.one_vs_rest),
    ]


def _answer(decision: "Decision | Decisions") -> dict[str, Any]:
    table: Table = decision.table
    rows, columns = table.points.shape
    fields: dict[str, Any] = {"verdict": decision.verdict.name, "rows": rows, "columns": columns}
    fields["margin"] = None
    witnesses = table.source_rows(decision.witnesses)
    if isinstance(decision, Decision):
        positive, negative = decision.question.labels
        fields["positive"] = str(positive)
        fields["negative"] = None if negative is None else str(negative)
        if decision.bracket is not None:
            lower, upper = margin_ends(decision.bracket.lower, decision.bracket.upper)
            fields["margin"] = {"lower": lower, "upper": upper}
    fields["support_rows"] = witnesses if fields["margin"] else None
    fields["overlap_rows"] = witnesses if decision.verdict.name == "inseparable" else None
    return fields | {"reason": decision.reason}


def _network(network: Network | None) -> dict[str, Any] | None:
    if network is None:
        return None
    return {"widths": list(network.widths), "activation": network.activation}


def _row(file: str, question: str, decision: "Decision | Decisions") -> dict[str, Any]:
    fields = _answer(decision)
    margin = fields["margin"] or {}
    return fields | {
        "file": file,
        "question": question,
        "margin_lower": margin.get("lower"),
        "margin_upper": margin.get("upper"),
        "support_size": len(fields["support_rows"] or ()) or None,
        "overlap_size": len(fields["overlap_rows"] or ()) or None,
        "label": decision.table.label,
        "network": decision.network and decision.network.describe(),
        "note": decision.reason or "; ".join([*decision.table.warnings, *decision.warnings]),
    }
