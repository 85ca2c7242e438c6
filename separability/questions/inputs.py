"""The data of a question: from what a caller passes to a table, and from that to a certificate."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from separability.errors import InputError, Option
from separability.evidence.maps import FeatureMap
from separability.questions.synthetic import built_in, is_built_in
from separability.support.files import table_files
from separability.support.text import did_you_mean
from separability.support.underflow import gradual_underflow
from separability.tables.file_source import file_source, naming_the_file
from separability.tables.memory_source import memory_source
from separability.tables.options import (
    DEFAULTS,
    FLAGS,
    ReadKeywords,
    ReadOptions,
    with_read_options,
)
from separability.tables.pipeline import from_arrays, read_file
from separability.tables.source import Source
from separability.tables.table import Table, TwoClasses

if TYPE_CHECKING:
    import pandas

    from separability.evidence.certificate import Certificate, Claim
    from separability.tables.variables import Variables, Wanted

__all__ = [
    "ReadKeywords",
    "as_table",
    "as_variables",
    "built_in_frame",
    "certify",
    "read_options",
    "with_read_options",
]

_BUILT_IN_LABEL = "label"


def built_in_frame(X: Any) -> "pandas.DataFrame | None":
    """The built-in data set that X names, such as "rings", or None if X is anything else.

    A file of that name wins, and so does a folder that holds a table. Any other folder does not,
    since results are often written to a folder that is named after their data.

    >>> list(built_in_frame("rings:3").columns), built_in_frame("rings.csv")
    (['x1', 'x2', 'x3', 'label'], None)
    """
    if not (isinstance(X, str) and is_built_in(X)):
        return None
    is_stored = table_files(X) if os.path.isdir(X) else os.path.lexists(X)
    if is_stored:
        return None
    import pandas

    values, signs = built_in(X)
    names = [f"x{column + 1}" for column in range(values.shape[1])]
    return pandas.DataFrame(values, columns=names).assign(**{_BUILT_IN_LABEL: signs})


def as_table(X: Any, y: Any, options: ReadOptions = DEFAULTS, **reading: Any) -> Table:
    """The table of X, which is data in memory, a file's path or the name of a built-in data set.

    `y` holds the labels, or names their column.
    """
    if isinstance(X, Table):
        return X
    options = read_options(options, reading)
    if y is not None and options.label is not None:
        raise InputError(f"the label is given both as y and with {Option('label')}; give it once")
    if isinstance(X, str | os.PathLike):
        if y is not None and not isinstance(y, str | int):
            raise InputError("X is a file, so y is the name or position of its label column")
        options = options if y is None else replace(options, label=y)
        if (frame := built_in_frame(X)) is None:
            return read_file(X, options)
        if options.label is None:
            options = replace(options, label=_BUILT_IN_LABEL)
        X, y = frame, None
    if y is None and options.label is None:
        raise InputError("the labels are missing; pass them as y, or name their column")
    return from_arrays(X, y, options, partial(_digest, X, None if isinstance(y, str) else y))


def as_variables(
    X: Any,
    choose: Callable[[Source], "Wanted"],
    options: ReadOptions = DEFAULTS,
    **reading: Any,
) -> "Variables":
    """The columns that `choose` picks from a table or a file, without a label."""
    from separability.tables.variables import read_variables  # Only a regression needs it.

    options = read_options(options, reading)
    if (frame := built_in_frame(X)) is not None:
        X = frame
    elif isinstance(X, str | os.PathLike):
        with naming_the_file(X):
            source, digest = file_source(X, options)
            return read_variables(choose, source, options, digest)
    return read_variables(choose, memory_source(X, options), options, partial(_digest, X, None))


def read_options(options: ReadOptions, reading: dict[str, Any]) -> ReadOptions:
    """The options, with a caller's reading keywords applied. Refuses an unknown keyword."""
    for name in reading:
        if not hasattr(DEFAULTS, name):
            problem = f"got an unexpected keyword argument {name!r}"
            hint = did_you_mean(name, FLAGS)
            raise TypeError(f"{problem}; {hint}" if hint else problem)
    return replace(options, **reading) if reading else options


def certify(
    claim: "Claim", question: Table | TwoClasses, maps: Sequence[FeatureMap | None] = ()
) -> "Certificate":
    """The certificate of a claim, with the digest, the reading and the classes of its data.

    The claim numbers rows as the input does. `maps` turn the table's rows into the features that
    the claim is about, in order; any that is None is skipped.
    """
    from separability.evidence.certificate import Certificate  # A verdict alone never needs it.

    classes: tuple[str | None, ...]
    if isinstance(question, Table):
        table, classes = question, question.keys
    else:
        table = question.table
        negative = None if question.negative is None else table.keys[question.negative]
        classes = negative, table.keys[question.positive]
    with gradual_underflow():
        certificate = Certificate(claim, table.digest(), table.record, classes)
    return certificate.with_maps([each for each in maps if each is not None])


def _digest(X: Any, y: Any) -> str:
    from separability.checker.readers.digest import values_digest

    return values_digest(X, y)
