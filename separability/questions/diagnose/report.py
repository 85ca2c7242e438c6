"""A diagnosis as sentences for people, and as the rows of a CSV report."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from separability.diagnosis.columns import MAX_LISTED_COLUMNS
from separability.errors import Option, option_name
from separability.evidence.diagnosis import MODELS
from separability.questions.chance import chance_text, copies_warning, few_rows_warning
from separability.questions.diagnose.leaks import ColumnErrors, possible_leaks
from separability.questions.diagnose.summary import INTERCEPT, Summary
from separability.support.text import LISTED, counted, listing, numbered, quoted
from separability.tables.table import describe_classes

_STATUSES = {
    "+inf": ("To +inf", ""),
    "-inf": ("To -inf", ""),
    "either": ("Either", " (unbounded, in either direction)"),
    "finite": ("Finite", ""),
    "omitted": ("Omitted", " (a combination of earlier columns, which R leaves out too)"),
    "unidentified": ("Aliased", " (unidentified: constant, or a combination of other columns)"),
    "undecided": ("Unknown", ""),
}
"""For each status of a coefficient, the title of its line and a remark to end the line with."""
_MAX_CLAUSES = 6
_CSV_STATUSES = {"+inf": "plus-infinity", "-inf": "minus-infinity"}
"""A spreadsheet would take a cell that starts with a sign for a formula."""


def headline(found: Summary) -> str:
    """The answer, as a sentence without its subject."""
    model = MODELS[found.family]
    if found.separation == "undecided":
        return f"is undecided: {found.reason}"
    if found.separation == "none":
        overlap = "the classes overlap, and " if found.family == "binomial" else ""
        return f"has no separation: {overlap}{model} has a finite fit"
    count = len(found.separated_rows)
    rows = counted(found.rows, "row")
    share = f"all {rows}" if count == found.rows else f"{count:,} of {rows}"
    effect = {
        "binomial": f"{model} predicts {share} perfectly, and has no finite fit",
        "poisson": f"{model} drives the mean of {share} to 0, and has no finite fit",
        "conditional": f"{model} ranks some cases above controls for sure, and has no finite fit",
        "cox": f"the likelihood of {model} is monotone, so it has no finite fit",
    }.get(found.family, f"{model} rules out another outcome in {share}, and has no finite fit")
    return f"has {found.separation} separation: {effect}"


def unexpected_separation(subject: str, separation: str, expected: str) -> str:
    """The complaint that the separation is not the one that the user expected."""
    found, wanted = ("no" if each == "none" else each for each in (separation, expected))
    return f"{subject} has {found} separation, but was expected to have {wanted} separation"


def facts(found: Summary) -> dict[str, str]:
    """The lines under the headline, by their titles. Rows are named by the file's lines."""
    is_complete = found.separation == "complete"
    lines = {"Cause": "; ".join(found.causes), "Apart": _first_few(found.comparisons)}
    if found.separation == "quasi-complete" and not found.comparisons:
        lines["Rows"] = _places(found, found.separated_rows)
    if found.separation != "undecided":
        lines |= _coefficients(found)
        lines["Limit"] = found.reason or ""
    if is_complete and (found.separating_columns or found.reason):
        lines["Columns"] = _separating_columns(found.separating_columns)
    lines["Leaks"] = _leaks(found.column_errors)
    if is_complete and found.chance is not None:
        has_intercept = found.intercept is not None
        lines["Few rows"] = few_rows_warning(
            found.rows, found.columns, found._rank, intercept=has_intercept
        )
        if found._has_few_distinct_rows and not lines["Few rows"]:
            lines["Few rows"] = copies_warning(found._distinct_rows)
    lines["Next"] = _next_step(found)
    lines["Errors"] = _fewest_errors(found)
    if found.formula is None and (groups := found.identical_rows):
        lines["Repeats"] = f"{_places(found, groups[0])} are identical but for their labels"
        if len(groups) > 1:
            lines["Repeats"] += f"; there are {len(groups):,} such groups"
    if (positive_rows := found._positive_rows) is not None:
        lines["Classes"] = describe_classes(
            found.positive, found.negative, positive_rows, found.rows
        )
    lines["Model"] = found.formula or ""
    shape = f"{counted(found.rows, 'row')}, {counted(found.columns, 'column')}"
    lines["Read as"] = "; ".join([f"{shape}, label {quoted(found.label)}", *found.notes])
    return {title: text for title, text in lines.items() if text}


def _first_few(clauses: Sequence[str]) -> str:
    shown, rest = clauses[:_MAX_CLAUSES], clauses[_MAX_CLAUSES:]
    return "; ".join([*shown, f"and {len(rest):,} more"] if rest else shown)


def _coefficients(found: Summary) -> dict[str, str]:
    """A line for each status that occurs, which lists the coefficients that have it."""
    statuses, lines = found.statuses, {}
    for status, (title, remark) in _STATUSES.items():
        names = [name for name in statuses if statuses[name] == status]
        if len(names) == len(statuses) > 2:
            lines[title] = f"all {len(names):,} coefficients{remark}"
        elif names:
            lines[title] = listing(_grouped(names)) + remark
    return lines


def _grouped(names: Sequence[str]) -> list[str]:
    """Coefficients for a sentence. Many levels of one column are counted, and not named."""
    sizes = Counter(name.partition("=")[0] for name in names if "=" in name)
    many = {column: size for column, size in sizes.items() if size > LISTED}
    single = [name for name in names if name.partition("=")[0] not in many]
    shown = ["the intercept" if name == INTERCEPT else quoted(name) for name in single]
    return shown + [f"{size:,} levels of {quoted(column)}" for column, size in many.items()]


def _next_step(found: Summary) -> str:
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
    if names := found.drop_columns:
        noun = "columns" if len(names) > 1 else "column"
        shown = _grouped(names)
        drop += f" and the {noun} {'of ' if len(shown) < len(names) else ''}{listing(shown)}"
    return f"{drop}, and the rest has a finite fit; or keep all, and use {penalised}"


def _leaks(screened: Sequence[ColumnErrors]) -> str:
    if not (leaks := possible_leaks(screened)):
        return ""
    subject = "is it" if len(leaks) == 1 else "are they"
    return f"{column_accuracies(leaks)}; {subject} known before the outcome is?"


def column_accuracies(columns: Sequence[ColumnErrors]) -> str:
    """Say how well each of these columns predicts the classes by itself."""
    return _first_few(list(map(_accuracy, columns)))


def _accuracy(column: ColumnErrors) -> str:
    name = quoted(column.column)
    if (part := column.one_class_rows) and not column.stands_out:
        return f"all {part.rows:,} rows in which {name} {part.condition} are {part.side}"
    right = column.rows - column.errors
    return f"{name} is right in {right:,} of {column.rows:,} rows by {column.rule}"


def _separating_columns(sets: Sequence[Sequence[str]]) -> str:
    if not sets:
        return "undecided"
    names = [quoted(name) for each in sets for name in each]
    if len(sets[0]) > 1:
        return f"{len(names):,} already separate, and none of them can be dropped: {listing(names)}"
    if len(names) > 1:
        more = " (the search stops at this many)" if len(names) == MAX_LISTED_COLUMNS else ""
        return f"{listing(names)}{more} each separate alone; do they leak the label?"
    return f"{names[0]} separates alone; does it leak the label?"


def _fewest_errors(found: Summary) -> str:
    if (fewest := found.fewest_rows) is None:
        return ""
    subject = "the fewest misclassified rows of any hyperplane"
    places = _places(found, fewest.rows)
    if fewest.lower == fewest.upper:
        return f"{subject}: {fewest.upper:,} ({places})"
    return (
        f"{subject}: between {fewest.lower:,} and {fewest.upper:,} ({places}); "
        f"{Option('fewest_rows', True)} with a longer {option_name('time_limit')} may narrow this"
    )


def _places(found: Summary, rows: Sequence[int]) -> str:
    """These rows by their lines in the file, or else by their positions."""
    if (lines := found.lines(rows)) is None:
        return f"{numbered('row', rows)}, counted from 0"
    return numbered("line", lines)


def records(found: Summary) -> list[dict[str, Any]]:
    """One row for each finding. The members of a group or a set have its number as their value."""
    report: list[dict[str, Any]] = []

    def add(finding: str, value: object, **fields: object) -> None:
        report.append({"finding": finding, "value": value, **fields})

    def add_rows(finding: str, rows: Sequence[int], groups: Sequence[int] | None = None) -> None:
        lines = found.lines(rows)
        for k, row in enumerate(rows):
            add(finding, groups[k] if groups else None, row=row, line=lines[k] if lines else None)

    add("separation", found.separation)
    if found.reason is not None:
        add("reason", found.reason)
    if found.chance is not None:
        add("chance", chance_text(found.chance))
    for name, status in found.coefficients.items():
        add("coefficient", _CSV_STATUSES.get(status, status), name=name)
    if found.intercept is not None:
        add("intercept", _CSV_STATUSES.get(found.intercept, found.intercept))
    for name, status in (found.diverging or {}).items():
        add("diverging", _CSV_STATUSES.get(status, status), name=name)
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
        add_rows("removed_row", fewest.rows)
    groups = found.identical_rows
    numbers = [number for number, group in enumerate(groups, 1) for _ in group]
    add_rows("identical_row", [row for group in groups for row in group], numbers)
    add_rows("separated_row", found.separated_rows)
    return report
