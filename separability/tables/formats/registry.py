"""File formats: how each is recognised, and which module reads it.

A format's module is named like it, and defines `read(data, options, of_labels) -> Source`. It is
imported only when it is needed. `of_labels` says that the file was given as the labels of another.
An archive of named arrays also defines `shapes(data)`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from separability.errors import InputError
from separability.tables.formats.content import Content, members, read_start
from separability.tables.formats.libsvm import looks_like_libsvm
from separability.tables.options import ReadOptions
from separability.tables.source import Source

Test = Callable[[Any], bool]


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Test
    text: bool = False
    """Whether it is given UTF-8 bytes. A binary format is given bytes or a path."""
    streams: bool = False
    """Whether it can read a file in parts, so that it is always given the path."""

    @property
    def module(self) -> Any:
        return import_module(f"{__name__}.{self.name}")

    def read(self, data: Content, options: ReadOptions, of_labels: bool) -> Source:
        if options.scheduler and self.name != "parquet":
            raise InputError("--scheduler needs a Parquet file or a folder of them; omit it")
        source: Source = self.module.read(data, options, of_labels)
        return source


def _starts(pattern: bytes) -> Test:
    return lambda data: bool(re.match(pattern, read_start(data), re.DOTALL))


def _holds(pattern: str, quantifier: Callable[[Any], bool] = any) -> Test:
    """A zip archive with any, or all, of its files named like this."""
    return lambda data: quantifier(re.fullmatch(pattern, name) for name in members(data) or [""])


FORMATS = (
    Format("npy", _starts(rb"\x93NUMPY"), streams=True),
    Format("parquet", _starts(rb"PAR1[^ -~]"), streams=True),
    Format("arrow", _starts(rb"ARROW1\0\0|\xff{4}...\0"), streams=True),
    Format("safetensors", _starts(rb'.{4}\0{4}\s*\{\s*["}]'), streams=True),
    Format("stata", _starts(rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01")),
    Format("npz", _holds(r".*\.npy", all)),
    Format("excel", _holds(r"xl/.*|.*workbook\.(xml|bin)|_rels/\.rels|content\.xml")),
    Format("excel", _starts(rb"\xd0\xcf\x11\xe0")),
    Format("arff", _starts(rb"(?i)(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s"), text=True),
    Format("jsonl", _starts(rb'\s*(?:\[\s*)?\{\s*"'), text=True),
    Format("libsvm", looks_like_libsvm, text=True),
    Format("delimited", lambda data: True, text=True),
)
"""In the order in which they are tried, the binary formats first."""

_PICKLED = (
    "it is a pickle, as .pt and .pkl files are, and loading one can run any code; load it yourself "
    "if you trust it, and save it with safetensors.torch.save_file, numpy.savez or to_parquet"
)
_NOT_READ = (
    (_starts(rb"\x80[\x02-\x05]"), _PICKLED),
    (_holds(r"(.*/)?data\.pkl"), _PICKLED),
    (_holds(r".+"), "it is an archive of several files; unpack it and name one of them"),
    (_starts(rb"\x89HDF|MATLAB \d"), "it is HDF5 or MATLAB's; save its arrays with numpy.savez"),
    (_starts(rb"\$FL[23]|RD[AX][23]\n|X\n\0\0\0"), "it is SPSS's or R's; save it as .dta or CSV"),
    (_starts(rb"\s*(?:\[\s*\[|<[?!]|<html)"), "it looks like JSON, XML or HTML; save it as CSV"),
)


def find_format(data: Content, named: str | None, text: bool) -> Format | None:
    """The binary format of some content, or the text format of UTF-8 bytes, if it has one."""
    for form in FORMATS:
        if form.text == text and (form.name == named if named else form.recognises(data)):
            return form
    return None


def refuse_known(data: bytes) -> None:
    """Say what to do about a kind of file that is recognised, and not read."""
    for recognises, message in _NOT_READ:
        if recognises(data):
            raise InputError(message)
