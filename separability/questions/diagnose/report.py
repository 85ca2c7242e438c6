"""A diagnosis for people, and as the rows of a CSV report."""

from collections.abc import Sequence
from decimal import MIN_EMIN, ROUND_CEILING, Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from separability.diagnosis.columns import MOST_ALONE
from separability.errors import for_caller
from separability.evidence.diagnosis import MODELS
from separability.questions.chance import MIN_NOTABLE_CHANCE
from separability.questions.diagnose.leaks import ColumnErrors
from separability.support.text import counted, listing, numbered, quoted

if TYPE_CHECKING:
    from separability.questions.diagnose.result import Diagnosis

_STATUSES = {
    "+inf": ("To +inf", ""),
    "-inf": ("To -inf", ""),
    "either": ("Either", " (unbounded, in either direction)"),
    "finite": ("Finite", ""),
    "omitted": ("Omitted", " (a combination of earlier columns, which R leaves out too)"),
    "unidentified": ("Aliased", " (unidentified: constant, or a combination of other columns)"),
    "undecided": ("Unknown", ""),
}


def headline(found: "Diagnosis") -> str:
    model = MODELS[found.family]
    if found.separation == "undecided":
        return f"is undecided: {found.reason}"
    if found.separation == "none":
        overlap = "the classes overlap, and " * (found.family == "binomial")
        return f"has no separation: {overlap}{model} has a finite fit"
    count = len(found.separated_rows)
    share = f"{'all' if count == found.rows else f'{count:,} of'} {counted(found.rows, 'row')}"
    effect = {
        "binomial": f"{model} predicts {share} perfectly, and has no finite fit",
        "poisson": f"{model} drives the mean of {share} to 0, and has no finite fit",
        "conditional": f"{model} ranks some cases above controls for sure, and has no finite fit",
        "cox": f"the likelihood of {model} is monotone, so it has no finite fit",
    }.get(found.family, f"{model} rules out another outcome in {share}, and has no finite fit")
    return f"has {found.separation} separation: {effect}"


def facts(found: "Diagnosis", classes: str) -> dict[str, str]:
    """Rows are named by the file's lines."""
    said = {"Cause": "; ".join(found.causes), "Apart": _cut_short(found.comparisons)}
    if found.separation == "quasi-complete" and not found.comparisons:
        said["Rows"] = _places(found, found.separated_rows)
    if found.separation != "undecided":
        said |= _coefficients(found)
        said["Limit"] = found.reason or ""
    if found.separation == "complete" and (found.separating_columns or found.reason):
        said["Columns"] = _columns(found.separating_columns)
    said["Leaks"] = leaks(found.column_errors)
    if (
        found.separation == "complete"
        and (chance := found.chance or Fraction()) >= MIN_NOTABLE_CHANCE
    ):
        said["Few rows"] = (
            f"this is no surprise: with {counted(found.rows, 'row')} in general position and "
            f"{counted(found.columns, 'column')}, random labels are separable with probability "
            f"{chance_text(chance)}"
        )
    said["Next"], said["Errors"] = _next_step(found), _fewest_errors(found)
    if found.formula is None and (groups := found.identical_rows):
        said["Repeats"] = f"{_places(found, groups[0])} are identical but for their labels"
        if len(groups) > 1:
            said["Repeats"] += f"; there are {len(groups):,} such groups"
    said["Classes"], said["Model"] = classes, found.formula or ""
    shape = f"{counted(found.rows, 'row')}, {counted(found.columns, 'column')}"
    said["Read as"] = "; ".join([f"{shape}, label {quoted(found.label)}", *found.notes])
    return {title: text for title, text in said.items() if text}


def _cut_short(sentences: Sequence[str]) -> str:
    shown, rest = sentences[:6], sentences[6:]
    return "; ".join([*shown, f"and {len(rest):,} more"] if rest else shown)


def _named(names: Sequence[str]) -> str:
    return listing(["the intercept" if name == "(Intercept)" else quoted(name) for name in names])


def _coefficients(found: "Diagnosis") -> dict[str, str]:
    statuses, said = found.statuses, {}
    for status, (title, remark) in _STATUSES.items():
        if names := [name for name, own in statuses.items() if own == status]:
            every = len(names) == len(statuses) > 2
            said[title] = (f"all {len(names):,} coefficients" if every else _named(names)) + remark
    return said


def _next_step(found: "Diagnosis") -> str:
    if found.separation in ("none", "undecided"):
        return ""
    penalised = "a penalised fit, such as Firth's"
    count = len(found.separated_rows)
    if found.family not in ("binomial", "poisson"):
        return f"merge rare levels, leave out a term that diverges, or use {penalised}"
    if count == found.rows:
        return f"leave out a column that gives the outcome away, or use {penalised}"
    drop = f"drop the {counted(count, 'separated row')}"
    if found.drop_columns is None:
        return f"{drop} and the columns that then depend on others, or use {penalised}"
    names = list(map(quoted, found.drop_columns))
    columns = f" and the column{'s' * (len(names) > 1)} {listing(names)}" if names else ""
    return f"{drop}{columns}, and the rest has a finite fit; or keep all, and use {penalised}"


def leaks(screened: Sequence[ColumnErrors]) -> str:
    """The columns that stand out, if any do."""
    clauses = [
        f"{quoted(each.column)} is right in {each.rows - each.errors:,} of {each.rows:,} rows by "
        f"{each.rule}"
        for each in screened
        if each.stands_out
    ]
    question = f"; {'is it' if len(clauses) == 1 else 'are they'} known before the outcome is?"
    return _cut_short(clauses) + question if clauses else ""


def _columns(sets: Sequence[Sequence[str]]) -> str:
    if not sets:
        return "undecided"
    names = [quoted(name) for each in sets for name in each]
    if len(sets[0]) > 1:
        return f"{len(names):,} already separate, and none of them can be dropped: {listing(names)}"
    if len(names) > 1:
        more = " (the search stops at this many)" * (len(names) == MOST_ALONE)
        return f"{listing(names)}{more} each separate alone; do they leak the label?"
    return f"{names[0]} separates alone; does it leak the label?"


def _fewest_errors(found: "Diagnosis") -> str:
    if (fewest := found.fewest_rows) is None:
        return ""
    places = _places(found, fewest.rows)
    if fewest.lower == fewest.upper:
        return f"the fewest misclassified rows of any hyperplane: {fewest.upper:,} ({places})"
    return (
        f"the fewest misclassified rows of any hyperplane: between {fewest.lower:,} and "
        f"{fewest.upper:,} ({places}); {for_caller('a longer --time-limit may narrow this')}"
    )


def _places(found: "Diagnosis", rows: Sequence[int]) -> str:
    if (lines := found.lines(rows)) is None:
        return f"{numbered('row', rows)}, counted from 0"
    return numbered("line", lines)


def chance_text(probability: Fraction) -> str:
    """Three digits, rounded up, since it is an upper bound. Its denominator is a power of two.

    >>> [chance_text(p) for p in (Fraction(7, 8), Fraction(1), Fraction(3, 1 << 10**7))]
    ['0.875', '1', '3.32e-3010300']
    """
    # Turning integers of millions of digits into decimals would take minutes.
    top, bottom = probability.as_integer_ratio()
    spare = max(top.bit_length() - 64, 0)
    fine, coarse = (Context(digits, ROUND_CEILING, MIN_EMIN) for digits in (100, 3))
    scale = fine.power(2, spare + 1 - bottom.bit_length())
    return format(coarse.normalize(fine.multiply(-(-top >> spare), scale)), "g")


def records(found: "Diagnosis") -> list[dict[str, Any]]:
    """One row for each finding. Members of one group or set share its number as their value."""
    report: list[dict[str, Any]] = []

    def add(finding: str, value: object, **fields: object) -> None:
        report.append({"finding": finding, "value": value, **fields})

    def add_rows(finding: str, rows: Sequence[int], values: Sequence[object]) -> None:
        lines: Sequence[int | None] = found.lines(rows) or [None] * len(rows)
        for row, line, value in zip(rows, lines, values, strict=True):
            add(finding, value, row=row, line=line)

    add("separation", found.separation)
    if found.reason is not None:
        add("reason", found.reason)
    if found.chance is not None:
        add("chance", chance_text(found.chance))
    # A spreadsheet would take a leading sign for a formula.
    words = {"+inf": "plus-infinity", "-inf": "minus-infinity"}
    for name, status in found.coefficients.items():
        add("coefficient", words.get(status, status), name=name)
    if found.intercept is not None:
        add("intercept", words.get(found.intercept, found.intercept))
    for name, status in (found.diverging or {}).items():
        add("diverging", words.get(status, status), name=name)
    for finding, names in (("omitted", found.omitted), ("drop_column", found.drop_columns)):
        for name in names or ():
            add(finding, None, name=name)
    for finding, texts in (("cause", found.causes), ("comparison", found.comparisons)):
        for text in texts:
            add(finding, text)
    for each in found.column_errors:
        add("column_errors", each.errors, name=each.column)
    for number, names in enumerate(found.separating_columns, 1):
        for name in names:
            add("separating_column", number, name=name)
    if (fewest := found.fewest_rows) is not None:
        add("fewest_rows", fewest.lower, name="lower")
        add("fewest_rows", fewest.upper, name="upper")
        add_rows("removed_row", fewest.rows, [None] * fewest.upper)
    groups = found.identical_rows
    numbers = [number for number, group in enumerate(groups, 1) for _ in group]
    add_rows("identical_row", [row for group in groups for row in group], numbers)
    add_rows("separated_row", found.separated_rows, [None] * len(found.separated_rows))
    return report
