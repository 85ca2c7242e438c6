"""Stata's `.dta`. A column of which every value has a label counts as those labels."""

import warnings
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.cells import is_absent, without_codes
from separability.evidence.reading import ReadSpec, Verbatim


def names(file: IO[bytes], record: ReadSpec) -> list[str]:
    from pandas.io.stata import StataReader

    with StataReader(file) as reader, warnings.catch_warnings(action="ignore"):
        return list(reader.variable_labels())


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    from pandas.io.stata import StataReader

    reader: Any = StataReader(file, convert_dates=False, convert_categoricals=False)
    with reader, warnings.catch_warnings(action="ignore"):  # they are about encodings
        columns = [series.tolist() for _, series in reader.read().items()]
        label_sets, names = reader.value_labels(), reader._lbllist
    for j in record.verbatim:
        labels = {int(code): text for code, text in label_sets[names[j]].items()}
        texts = list(labels.values())
        if len(set(texts)) < len(texts) or not all(texts):
            labels = {code: f"{code} {text}".strip() for code, text in labels.items()}
        codes = map(without_codes(record.na_values, "."), columns[j])
        columns[j] = [None if is_absent(code) else Verbatim(labels[code]) for code in codes]
    return zip(*columns, strict=True)
