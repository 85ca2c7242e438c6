"""The findings of `verify` for programs: the JSON object, and the rows of the CSV report."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from separability.evidence.classes import margin_ends
from separability.evidence.codec import encode
from separability.questions.chance import chance_text
from separability.questions.verify.findings import Findings, MulticlassFindings, TwoClassFindings
from separability.solver.verdicts import HingeBracket

REPORT_COLUMNS = (
    *("question", "positive", "negative", "verdict", "rows", "columns"),
    *("margin_lower", "margin_upper", "support_size", "overlap_size"),
    *("label", "network", "note", "degree", "intercept"),
)

Fields = dict[str, Any]


def report_columns(with_hinge_loss: bool) -> tuple[str, ...]:
    """The columns of the report. Those of the hinge loss are there only if it was asked for."""
    if with_hinge_loss:
        return (*REPORT_COLUMNS, "hinge_loss_lower", "hinge_loss_upper")
    return REPORT_COLUMNS


def to_json(found: Findings) -> Fields:
    """The verdicts with their evidence, and then what was asked and how the data was read."""
    question, network = found.question, None
    if question.network is not None:
        names = question.network.activation
        activation = names if isinstance(names, str) else list(names)
        network = {"widths": list(question.network.widths), "activation": activation}
    if isinstance(found, MulticlassFindings):
        answer = _multiclass_json(found)
    else:
        assert isinstance(found, TwoClassFindings)
        answer = _two_class_json(found)
    if (record := question.table.record).filled:
        answer["indices"] = [j + record.first_index for j in record.features()]
    return answer | {
        "intercept": question.intercept,
        "degree": question.degree,
        "chance": None if found.chance is None else chance_text(found.chance),
        "label": question.table.label,
        "network": network,
        "notes": list(question.table.notes),
        "warnings": list(found.warnings),
    }


def report_rows(found: Findings) -> Iterator[Fields]:
    """A row of the report for each question that was answered."""
    question = found.question
    shared = {
        "label": question.table.label,
        "network": question.network and question.network.describe(),
        "degree": question.degree,
        "intercept": question.intercept,
    }
    warnings, columns = "; ".join(found.warnings), report_columns(found.seeks_hinge_loss)
    for name, summary in _named_summaries(found):
        margin, hinge_loss = summary["margin"] or {}, summary.get("hinge_loss") or {}
        row = summary | shared
        row |= {
            "question": name,
            "margin_lower": margin.get("lower"),
            "margin_upper": margin.get("upper"),
            "hinge_loss_lower": hinge_loss.get("lower"),
            "hinge_loss_upper": hinge_loss.get("upper"),
            "support_size": len(summary["support_rows"] or ()) or None,
            "overlap_size": len(summary["overlap_rows"] or ()) or None,
            "note": summary["reason"] or warnings,
        }
        yield {column: row.get(column) for column in columns}


def _named_summaries(found: Findings) -> Iterator[tuple[str, Fields]]:
    """The name of each question in the report, with the summary of its answer."""
    if not isinstance(found, MulticlassFindings):
        assert isinstance(found, TwoClassFindings)
        yield "two-class", _two_class_summary(found)
        return
    yield "all-classes", _summary(found)
    yield from (("pair", summary) for summary in _pair_summaries(found))
    yield from (("one-vs-rest", _two_class_summary(each)) for each in found.one_vs_rest)


def _summary(found: Findings) -> Fields:
    """The fields that every answer has. A summary leaves out hyperplanes, which can be long."""
    rows, columns = found.question.table.points.shape
    return {
        "verdict": found.verdict.name,
        "rows": rows,
        "columns": columns,
        "margin": None,
        "support_rows": None,
        "overlap_rows": list(found.overlap_rows) or None,
        "reason": found.reason,
    } | _hinge_summary(found, None)


def _hinge_summary(found: Findings, hinge: HingeBracket | None) -> Fields:
    """The key `hinge_loss`, which an answer has only if the loss was asked for."""
    if hinge is None:
        return {"hinge_loss": None} if found.seeks_hinge_loss else {}
    lower, upper = margin_ends(hinge.lower, hinge.upper)
    return {"hinge_loss": {"lower": lower, "upper": upper}}


def _two_class_summary(found: TwoClassFindings) -> Fields:
    fields, (positive, negative) = _summary(found), found.split.labels
    fields["positive"] = str(positive)
    fields["negative"] = None if found.split.negative is None else str(negative)
    if found.bracket is not None:
        lower, upper = margin_ends(found.bracket.lower, found.bracket.upper)
        fields["margin"] = {"lower": lower, "upper": upper}
        fields["support_rows"] = list(found.input_rows(found.witnesses))
    return fields | _hinge_summary(found, found.hinge)


def _pair_summaries(found: MulticlassFindings) -> Iterator[Fields]:
    """The summary of each pair of classes.

    There may be thousands, so a pair's findings are built only if it has rows to list.
    """
    labels = list(map(str, found.question.table.classes))
    sizes = list(map(len, found.comparisons.members))
    blank = _summary(found) | {"overlap_rows": None}
    for negative, positive in combinations(range(found.class_count), 2):
        verdict = found.verdict_name(positive, negative)
        if verdict == "inseparable" or (positive, negative) in found.brackets:
            yield _two_class_summary(found.part(found.comparisons.pair(negative, positive)))
            continue
        yield blank | {
            "verdict": verdict,
            "rows": sizes[negative] + sizes[positive],
            "reason": blank["reason"] if verdict == "undecided" else None,
            "positive": labels[positive],
            "negative": labels[negative],
            **_hinge_summary(found, found.hinge(positive, negative)),
        }


def _two_class_json(found: TwoClassFindings) -> Fields:
    fields, hyperplane = _two_class_summary(found), found.short_hyperplane or found.hyperplane
    if found.bracket is not None:
        fields["margin"]["hyperplane"] = encode(found.bracket.hyperplane)
    if (hinge := found.hinge) is not None:
        fields["hinge_loss"]["hyperplane"] = hinge.plane and encode(hinge.plane.exact)
        fields["hinge_loss"]["wrong_rows"] = list(found.input_rows(hinge.wrong_rows.tolist()))
    return fields | {"hyperplane": hyperplane and encode(hyperplane)}


def _multiclass_json(found: MulticlassFindings) -> Fields:
    if found.has_many_classes:
        pairs = list(_pair_summaries(found))
        one_vs_rest = list(map(_two_class_summary, found.one_vs_rest))
    else:
        pairs = list(map(_two_class_json, found.pairs))
        one_vs_rest = list(map(_two_class_json, found.one_vs_rest))
    scores, groups = found.comparisons.scores, found.comparisons.identical_rows
    return _summary(found) | {
        "hyperplane": None,
        "scores": scores and list(map(encode, scores)),
        "identical_rows": [list(found.input_rows(group)) for group in groups],
        "classes": list(map(str, found.question.table.classes)),
        "pairs": pairs,
        "one_vs_rest": one_vs_rest,
    }
