"""From a source and a user's options to a Table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separability.errors import InputError
from separability.points import Indices
from separability.support.text import column_name, column_phrase, counted, quoted, quoted_list
from separability.tables import cautions
from separability.tables.choosing import find_column, find_columns, guess_label
from separability.tables.labels import Labels, given_labels, written_labels
from separability.tables.options import ReadOptions
from separability.tables.source import Source, Survey
from separability.tables.table import Table


def assemble(source: Source, options: ReadOptions, digest: Callable[[], str]) -> Table:
    """Choose the label and the features, deal with missing cells, and encode the rest."""
    if not source.count:
        raise InputError("there are no rows of data; give at least one row of each class")
    notes, warnings = list(source.notes), list(source.warnings)
    record, width = source.record, source.record.width
    unused = find_columns(source, options.drop, "--drop")
    chosen = find_columns(source, options.columns, "--columns")
    unused |= set(source.index_columns) - chosen
    categorical = find_columns(source, options.categorical, "--categorical")

    holder = source.label_source or source
    position = _label_position(
        holder, options, unused | chosen if holder is source else set(holder.index_columns), notes
    )
    fold_case = not (source.in_memory or options.match_case)
    labels = _labels(source, holder, position, fold_case)
    if chosen:
        unused |= set(range(width)) - chosen
    if holder is source:
        unused.discard(position)
        record = replace(record, label=position)
    elif record.format not in ("arrays", "libsvm") or record.labels_file:
        record = replace(record, labels=replace(holder.record, label=position))
    if unused:
        notes.append(f"{column_phrase(source.header, *sorted(unused))} left out")

    used_up = unused | ({position} if holder is source else set())
    found = source.survey(used_up, categorical)
    unused |= _empty_columns(source, found, warnings)
    if options.missing == "drop-columns" and found.gaps:
        notes.append(f"{column_phrase(source.header, *found.gaps)} left out for missing values")
        unused |= set(found.gaps)
        found.gaps.clear()
    kept = _complete_rows(source, holder, labels, found, options, notes)
    if kept is not None:
        labels = labels.on(kept)
    if len(labels.classes) < 2:
        where = f" in {column_phrase(source.header, position)}" * (holder is source)
        raise InputError(
            f"every row has the label {quoted(labels.classes[0])}{where}, so there is only one "
            "class; give rows of two classes"
            + ", or another column with --label"
            * (holder is source)
        )
    levels = {
        j: tuple(names if kept is None else (names[i] for i in np.unique(codes[kept])))
        for j, (names, codes) in found.text.items()
    }
    record = replace(
        record,
        dropped=tuple(sorted(unused)),
        levels=levels,
        reference_levels=options.reference_levels and bool(levels),
        drop_rows=kept is not None,
        fold_case=fold_case,
    )
    points = source.points(record, found, kept)
    if not points.shape[1]:
        raise InputError(
            "no column is left beside the label; give at least one feature"
            + ", or name the separator with --separator" * (width == 1 and bool(source.line_of))
        )
    if levels:
        how = "coded against the first level" if record.reference_levels else "one-hot encoded"
        features = counted(sum(len(record.coded_levels(j)) for j in levels), "column")
        notes.append(f"text {column_phrase(source.header, *levels)} {how} as {features}")
    warnings += cautions.about_columns(source, record, found, points.shape[0])
    warnings += cautions.about_labels(labels)
    name = column_name(holder.header, position)
    return Table(
        points,
        labels,
        record,
        digest,
        label=name if holder is source or holder.header else record.labels_file or "y",
        header=source.header,
        kept=kept,
        line_of=source.line_of,
        notes=tuple(notes),
        warnings=tuple(warnings),
        rounding=found.rounding,
    )


def _label_position(holder: Source, options: ReadOptions, taken: set[int], notes: list[str]) -> int:
    if options.label is not None:
        return find_column(holder, options.label, "--label")
    width = holder.record.width
    if width == 1:
        return 0
    candidates = [j for j in range(width) if j not in taken] or list(range(width))
    position, reason = guess_label(holder, candidates)
    notes.append(f"label guessed ({reason})")
    return position


def _labels(source: Source, holder: Source, position: int, fold_case: bool) -> Labels:
    if holder.count != source.count:
        where = source.record.labels_file or holder.record.sheet or "y"
        raise InputError(
            f"there are {counted(source.count, 'row')} but {counted(holder.count, 'label')} in "
            f"{where}, so the lengths differ; give one label a row"
            + ", or pass --header if the first line is a name"
            * (holder.count == source.count + 1 and bool(holder.line_of))
        )
    values, codes = holder.column(position).coded()
    if source.in_memory:
        return given_labels(values, codes)
    return written_labels(values, codes, holder.record.decimal, fold_case)


def _empty_columns(source: Source, found: Survey, warnings: list[str]) -> set[int]:
    """A file's columns without any value say nothing, and spreadsheets leave many behind."""
    if source.line_of is None:
        return set()
    empty = [j for j, rows in found.gaps.items() if len(rows) == source.count]
    for j in empty:
        del found.gaps[j]
    if named := [j for j in empty if not source.header or source.header[j]]:
        warnings.append(f"{column_phrase(source.header, *named)} left out: no row has a value")
    return set(empty)


def _complete_rows(
    source: Source,
    holder: Source,
    labels: Labels,
    found: Survey,
    options: ReadOptions,
    notes: list[str],
) -> Indices | None:
    """The rows that have their label and all their numbers; None if all do."""
    if not found.gaps and labels.codes.min() >= 0:
        return None
    incomplete = labels.codes < 0
    unlabelled = int(incomplete.argmax()) if incomplete.any() else None
    for rows in found.gaps.values():
        incomplete[rows] = True
    lost = np.flatnonzero(incomplete)
    if options.missing != "drop-rows":
        if unlabelled is not None:
            where = f" of {source.record.labels_file}" * bool(source.record.labels_file)
            problem = f"the label of {holder.place(unlabelled)}{where} is missing or not finite"
            remedy = "--missing drop-rows"
        else:
            row, j = min((int(rows[0]), j) for j, rows in found.gaps.items())
            problem = f"{source.cell(row, j)} is missing (empty, NaN or a mark such as '?')"
            remedy = "--missing drop-rows or --missing drop-columns"
        extent = f"; {len(lost):,} rows are incomplete" * (len(lost) > 1)
        remedy = "remove the row" if source.in_memory else f"pass {remedy}"
        raise InputError(f"{problem}{extent}; fill it in or {remedy}")
    if len(lost) == source.count:
        raise InputError("every row is incomplete, so none is left; try --missing drop-columns")
    shown = lost if source.line_of is None else source.line_of(lost)
    word = source.place(0).split()[0] + "s" * (len(lost) > 1)
    notes.append(
        f"{counted(len(lost), 'incomplete row')} left out ({word} {quoted_list(shown.tolist())})"
    )
    return np.flatnonzero(~incomplete)
