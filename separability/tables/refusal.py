"""The one message that names all that is wrong with a table, and the options that mend it."""

from collections.abc import Iterator

import numpy as np

from separability.errors import InputError, Option, Remedy, together
from separability.support.text import LISTED, column_name, column_phrase, counted, listing, quoted
from separability.tables.cells.labels import Labels
from separability.tables.column_names import MAX_GUESSED_CLASSES
from separability.tables.label_column import UnclearLabel, column_labels
from separability.tables.mending import Mender, Mending
from separability.tables.selection import DROP_COLUMNS, DROP_ROWS, Selection
from separability.tables.suspect_columns import Suspects, code_phrase, copies_phrase
from separability.tables.warnings import id_columns, ids_phrase, lost_classes

_MIN_ROWS_FOR_IDS = 10
"""In fewer rows, any text column may have a different word in each."""


def require_readable(
    selection: Selection, labels: Labels | UnclearLabel | None, outcome: int | None = None
) -> None:
    """Refuse a surveyed table that has any fault, and name them all.

    `labels` holds the labels or, if the label column could not be guessed, the error that says so.
    For a model formula it is None, and `outcome` is the position of the outcome's column. The
    options that are advised always leave at least two classes.
    """
    found, unclear = selection.found, labels if isinstance(labels, UnclearLabel) else None
    if not (found.faults or found.gaps or selection.required or unclear):
        return
    known = labels if isinstance(labels, Labels) else None
    problems = [*_about_cells(selection), *_about_missing_cells(selection, known)]
    if not (problems or unclear):
        return
    # What would get a warning once the table is read is named now, which saves the user a run.
    ids, source = _ids(selection), selection.source
    if ids:
        problems.append(ids_phrase(source, ids))
    if unclear and not problems:
        raise unclear
    if known:
        labellings = [known]
    elif unclear:
        labellings = [column_labels(selection, source, j) for j in unclear.candidates]
    elif outcome is not None and (outcome in found.numbers or outcome in found.text):
        labellings = [column_labels(selection, source, outcome)]
    else:
        labellings = []
    mender = Mender(selection, labellings, knows_label=known is not None)
    codes, copies = _suspects(mender, ids, known)
    for code, positions in codes.items():
        problems.append(f"{code_phrase(source, code, positions)}, and may mean a missing value")
    if copies:
        problems.append(copies_phrase(source, copies))
    mending = mender.mending([*ids, *copies], list(codes))
    if unclear:
        rest = _remedies(mender, mending, is_one_problem=False)[-1]
        remedy = f"name the label with {Option('label')} and, for the rest, {rest}"
        raise InputError(_numbered([unclear.problem, *problems]), remedies=[remedy])
    remedies = _remedies(mender, mending, is_one_problem=len(problems) == 1)
    if source.line_of and not source.header and any(f.row == 0 for f in found.faults.values()):
        remedies.append(f"{Option('header', True)} if the first line names the columns")
    raise InputError(_numbered(problems), remedies=remedies)


def _ids(selection: Selection) -> list[int]:
    if selection.count < _MIN_ROWS_FOR_IDS:
        return []
    levels = {j: names for j, (names, _) in selection.found.text.items()}
    return [j for j in id_columns(selection, levels) if j not in selection.needed]


def _suspects(
    mender: Mender, ids: list[int], labels: Labels | None
) -> tuple[dict[str, list[int]], list[int]]:
    """The codes such as -999, and the copies of the label, that the mended table would have."""
    if (mending := mender.mending(ids)) is None:
        return {}, []
    if mending.missing == DROP_COLUMNS:
        mending.drop += mender.trial(mending).found.gaps
    trial = mender.trial(mending)
    trial.drop_rows()
    # Text is left out of the matrix, in which thousands of levels could be too large to hold.
    source, record = trial.source, trial.record
    suspects = Suspects(trial, *trial.numeric_part())
    codes = {
        code: at for code, at in suspects.find_codes().items() if mender.can_be_missing([code])
    }
    if labels is None:
        return codes, []
    name = "y" if record.label is None else column_name(source.header, record.label)
    copies = suspects.find_copies(labels if trial.kept is None else labels.on(trial.kept), name)
    return codes, sorted(copies)[:MAX_GUESSED_CLASSES]


def _numbered(problems: list[str]) -> str:
    if len(problems) == 1:
        return problems[0]
    numbered = "; ".join(f"({k}) {text}" for k, text in enumerate(problems, 1))
    return f"there are {len(problems)} problems: {numbered}"


def _remedies(mender: Mender, mending: Mending | None, is_one_problem: bool) -> list[Remedy]:
    """The remedies: to correct the file, to pass the mending's options, and any alternatives."""
    selection, faults = mender.selection, mender.selection.found.faults
    remedies: list[Remedy] = ["correct them"]
    if is_one_problem:
        remedies = ["correct it" if faults else "fill it in"]
        if not faults and (ways := _ways_with_missing_cells(selection, mender)):
            return [*remedies, *ways]
    if not mending or not (options := mending.options(selection)):
        return remedies
    remedies.append(f"to {_effect(selection, mending)}, pass {together(options)}")
    if is_one_problem and faults and not selection.found.gaps:
        ((position, fault),) = faults.items()
        if not mending.drop and mender.can_drop([position]):
            remedies += Mending(drop=[position]).options(selection)
        if fault.is_word and not mending.categorical:
            (option,) = Mending(categorical=[position]).options(selection)
            remedies.append(f"{option} if the column holds categories")
    return remedies


def _ways_with_missing_cells(selection: Selection, mender: Mender) -> list[Option]:
    """The values of the option `missing` that suffice alone; none if too many rows would go."""
    if not mender.are_enough_rows(selection.complete(), keep_most=True):
        return []
    can_drop_columns = mender.can_drop_columns(selection.found.gaps)
    return [DROP_ROWS, DROP_COLUMNS] if can_drop_columns else [DROP_ROWS]


def _effect(selection: Selection, mending: Mending) -> str:
    """What the options do, as the words that follow "to"."""
    header, effects = selection.source.header, []
    if mending.categorical:
        effects.append(f"read {column_phrase(header, *mending.categorical)} as categories")
    if mending.na_values:
        effects.append(f"read {listing(list(map(quoted, mending.na_values)))} as missing")
    left_out = [column_phrase(header, *sorted(mending.drop))] if mending.drop else []
    if mending.lost_rows:
        left_out.append(f"{mending.lost_rows:,} of {counted(selection.source.count, 'row')}")
    elif mending.missing:
        what = "every column with a missing cell"
        left_out.append(what if mending.missing == DROP_COLUMNS else "any row without a label")
    return listing([*effects, f"leave out {' and '.join(left_out)}"] if left_out else effects)


def _about_cells(selection: Selection) -> Iterator[str]:
    """The first bad cell of each column that has one, from the top of the table."""
    faults = selection.found.faults
    order = sorted(faults, key=lambda j: (faults[j].row, j))
    yield from (faults[j].problem for j in order[:LISTED])
    if rest := order[LISTED:]:
        yield f"there are such cells in {column_phrase(selection.source.header, *rest)} too"


def _about_missing_cells(selection: Selection, labels: Labels | None) -> Iterator[str]:
    """The missing cells that the options do not allow, or that cost too much to leave out."""
    observed, complete = selection.observed(), selection.complete()
    incomplete = int(np.count_nonzero(observed & ~complete))
    if not incomplete:
        return
    rows = np.flatnonzero(complete)
    if selection.options.missing == "drop-rows":
        if not len(rows):
            yield f"{DROP_ROWS} leaves no row, since each is incomplete{selection.gaps_phrase()}"
        elif labels and labels.count_classes(complete) == 1 < labels.count_classes(observed):
            yield f"only one class is left, since {lost_classes(selection, labels, rows)}"
        return
    source, problems = selection.source, []
    for missing, place in selection.required:
        missing = missing[observed[missing]]
        if len(missing):
            problems.append(f"{place(int(missing[0]))} is missing or not finite")
    gaps = {j: missing[observed[missing]] for j, missing in selection.found.gaps.items()}
    if firsts := [(int(missing[0]), j) for j, missing in gaps.items() if len(missing)]:
        mark = quoted((*selection.record.na_values, "?")[0])
        problems.append(
            f"{source.cell(*min(firsts))} is missing (empty, NaN or a mark such as {mark})"
        )
    if incomplete > 1 or len(firsts) > 1:
        extent = f"{incomplete:,} rows are" if incomplete > 1 else "1 row is"
        problems[-1] += f"; {extent} incomplete{selection.gaps_phrase() if len(firsts) > 1 else ''}"
    if labels and 0 < labels.count_classes(complete) < labels.count_classes(observed):
        problems[-1] += f", and {lost_classes(selection, labels, rows, 'would leave')}"
    yield from problems
