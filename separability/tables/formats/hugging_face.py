"""What Hugging Face's `datasets` adds to Arrow and Parquet: names of classes, and shards."""

import json
import os
import re
from dataclasses import replace
from typing import Any

import pyarrow as pa

from separability.errors import InputError
from separability.evidence.reading import ClassName, class_names_of
from separability.support.text import column_phrase, quoted_list
from separability.tables.cells.columns import Distinct
from separability.tables.formats.content import Content, reading_as
from separability.tables.source import Source

_SHARD = re.compile(r".*-[0-9]{5}-of-([0-9]{5})\b.*")


def class_names(schema: Any) -> dict[int, list[ClassName]]:
    """The names of the classes of each `ClassLabel` column, by the column's position."""
    found = {}
    with reading_as("a data set of Hugging Face"):
        stated = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = stated.get("info", {}).get("features") or {}
        for j, field in enumerate(schema):
            feature = features.get(field.name)
            if not (isinstance(feature, dict) and pa.types.is_integer(field.type)):
                continue
            if feature.get("_type") == "ClassLabel" and (names := feature.get("names")):
                found[j] = class_names_of(names)
    return found


def named_classes(coded: Any, names: list[ClassName]) -> Distinct:
    """A column of class numbers as a column of their names. A negative number is a missing cell."""
    numbers, rows = coded
    if beyond := [k for k in numbers if k is not None and k >= len(names)]:
        raise InputError(
            f"a ClassLabel column has the number {beyond[0]}, but only {len(names):,} names "
            f"({quoted_list(names)}); correct the cell, or cast the column to plain integers"
        )
    column = Distinct(
        ([None if k is None or k < 0 else names[k] for k in numbers], rows), text=True
    )
    column.categories, column.ordered = names, True
    return column


def with_class_names(source: Source, schema: Any) -> Source:
    """Read the source's `ClassLabel` columns as text."""
    if names := class_names(schema):
        source.columns = [
            named_classes(column.coded(), names[j]) if j in names else column
            for j, column in enumerate(source.columns)
        ]
        source.record = replace(source.record, verbatim=tuple(names))
        source.notes.append(f"ClassLabel names in {column_phrase(source.header, *names)}")
    return source


def shard_warnings(data: Content) -> list[str]:
    """Warn if a file is named as one of several shards, as in `data-00000-of-00004.arrow`."""
    named = _SHARD.fullmatch(os.path.basename(data)) if isinstance(data, str) else None
    if not named or int(named[1]) < 2:
        return []
    return [
        f"it is one of {int(named[1]):,} shards, and the others were not read; to read them all, "
        "name a folder that holds them"
    ]


def refuse_splits(folder: str) -> None:
    """Refuse the folder of a saved `DatasetDict`, whose splits are not one table."""
    if os.path.isfile(path := os.path.join(folder, "dataset_dict.json")):
        with reading_as("a data set of Hugging Face"), open(path, "rb") as file:
            splits = quoted_list(json.load(file)["splits"])
        raise InputError(f"it has a subfolder for each split ({splits}); name one of those")
