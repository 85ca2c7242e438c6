"""The file formats: how each is recognised by its content, and which function reads it.

A reader is called as `read(data, options, of_labels)` and returns a `Source`. `of_labels` is true
when the file was given as the labels of another file. Readers are named by strings, so that each is
imported only when a file needs it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from separability.errors import InputError, option_name
from separability.tables.formats.arrays import Shapes, StoredArray
from separability.tables.formats.content import Content, members, read_start
from separability.tables.formats.libsvm import looks_like_libsvm
from separability.tables.options import ReadOptions
from separability.tables.source import Source

Test = Callable[[Any], bool]
"""Says whether some content is of a certain kind."""


@dataclass(frozen=True)
class Format:
    """A file format that can be read."""

    name: str
    reader: str
    """The reader, as `module:function` within this package."""
    recognises: Test
    text: bool = False
    """Whether the reader takes UTF-8 bytes. The reader of a binary format takes bytes or a path."""
    streams: bool = False
    """Whether the reader can go through a file in parts, so that it should be given the path."""
    array_lister: str | None = None
    """For an archive of named arrays, the function that gives their shapes."""
    array_locator: str | None = None
    """For a format of arrays, the function that finds one."""

    def read(self, data: Content, options: ReadOptions, of_labels: bool) -> Source:
        """The columns of a file of this format."""
        if options.scheduler and self.name != "parquet":
            raise InputError(
                f"{option_name('scheduler')} needs a Parquet file or a folder of them; omit it"
            )
        return _function(self.reader)(data, options, of_labels)

    def shapes(self, data: Content) -> Shapes:
        """The shape of each array, by name. It is empty unless the format is an archive."""
        return _function(self.array_lister)(data) if self.array_lister else {}

    def array(self, data: Content, name: str | None) -> StoredArray | None:
        """The named array of an archive, or a file's only array. None for a format of tables."""
        if self.array_locator is None or (name is None) != (self.array_lister is None):
            return None
        array: StoredArray = _function(self.array_locator)(data, name)
        return array


def _function(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")


def _starts(pattern: bytes) -> Test:
    """A test for content whose first bytes match a regular expression."""
    return lambda data: bool(re.match(pattern, read_start(data), re.DOTALL))


def _zip_holds(pattern: str, quantifier: Callable[[Any], bool] = any) -> Test:
    """A test for a zip archive in which `any` file's name, or `all` names, match a pattern."""
    return lambda data: quantifier(re.fullmatch(pattern, name) for name in members(data) or [""])


_is_zipped_workbook = _zip_holds(r"xl/.*|.*workbook\.(xml|bin)|_rels/\.rels|content\.xml")
_is_xls = _starts(rb"\xd0\xcf\x11\xe0")
_is_arrow = _starts(rb"ARROW1\0\0|\xff{4}...\0")
_is_json = _starts(rb'\s*(?:\[\s*)?\{\s*"')
# Records below a title are not JSON, but are refused as such rather than split at their commas.
_is_json_below_title = _starts(rb'(?:[^\n]*+\n){1,5}?(?:\{ ?"[^"\n]*+" ?:[^\n\t]*\},?\s*\n){2}')
_is_arff = _starts(rb"(?i)(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s")

FORMATS = (
    Format(
        "npy",
        "numpy_files:read_npy",
        _starts(rb"\x93NUMPY"),
        streams=True,
        array_locator="numpy_files:locate",
    ),
    Format("parquet", "arrow_files:read_parquet", _starts(rb"PAR1[^ -~]"), streams=True),
    Format("arrow", "arrow_files:read_arrow", _is_arrow, streams=True),
    Format(
        "safetensors",
        "safetensors:read",
        _starts(rb'.{4}\0{4}\s*\{\s*["}]'),
        streams=True,
        array_lister="safetensors:shapes",
        array_locator="safetensors:locate",
    ),
    Format("stata", "stata:read", _starts(rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01")),
    Format(
        "npz",
        "numpy_files:read_npz",
        _zip_holds(r".*\.npy", all),
        array_lister="numpy_files:npz_shapes",
        array_locator="numpy_files:locate",
    ),
    Format("excel", "excel:read", _is_zipped_workbook),
    Format("excel", "excel:read", _is_xls),
    Format("arff", "arff:read", _is_arff, text=True),
    Format("jsonl", "jsonl:read", _is_json, text=True),
    Format("jsonl", "jsonl:read", _is_json_below_title, text=True),
    Format("libsvm", "libsvm:read", looks_like_libsvm, text=True),
    Format("delimited", "csv.reader:read_delimited", lambda data: True, text=True),
)
"""The formats in the order in which they are tried. Delimited text accepts anything, so is last."""

_PICKLED = (
    "it is a pickle, as .pt and .pkl files are, and loading one can run any code; load it yourself "
    "if you trust it, and save it with safetensors.torch.save_file, numpy.savez or to_parquet"
)
_UNSUPPORTED = (
    (_starts(rb"\x80[\x02-\x05]"), _PICKLED),
    (_zip_holds(r"(.*/)?data\.pkl"), _PICKLED),
    (_zip_holds(r".+"), "it is an archive of several files; unpack it and name one of them"),
    (_starts(rb"\x89HDF|MATLAB \d"), "it is HDF5 or MATLAB's; save its arrays with numpy.savez"),
    (_starts(rb"\$FL[23]|RD[AX][23]\n|X\n\0\0\0"), "it is SPSS's or R's; save it as .dta or CSV"),
    (_starts(rb"\s*(?:\[\s*\[|<[?!]|<html)"), "it looks like JSON, XML or HTML; save it as CSV"),
)


def find_format(data: Content, named: str | None, text: bool) -> Format | None:
    """The format that the user `named`, or else the first that recognises the content.

    `text` chooses between the text formats, for which `data` must be UTF-8 bytes, and the binary
    ones. The result is None if none of those fits.
    """
    for form in FORMATS:
        if form.text == text and (form.name == named if named else form.recognises(data)):
            return form
    return None


def refuse_known(data: bytes) -> None:
    """Raise an error with a remedy if the file is of a well-known kind that is not supported."""
    for recognises, message in _UNSUPPORTED:
        if recognises(data):
            raise InputError(message)
