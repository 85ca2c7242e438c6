"""A folder in which a claim can be checked without this package."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from importlib import resources
from pathlib import Path

from separability.checker.dataset import LabelledRows
from separability.checker.maps.network import network_features
from separability.checker.readers import Data, Row
from separability.errors import InputError
from separability.evidence.certificate import Certificate
from separability.evidence.classes import TwoClassClaim
from separability.evidence.network import Network
from separability.evidence.numerals import rational_text
from separability.support.budget import Budget
from separability.support.files import PathLike, check_output, hidden_draft

FILES = ("rows.jsonl", "certificate.json", "problem.lp", "check.py")


def require_covered(certificate: Certificate) -> None:
    """Refuse a certificate that the exported `check.py` could not check."""
    if not isinstance(certificate.claim, TwoClassClaim):
        found = f"a certificate of the kind {certificate.kind!r}"
    elif certificate.claim.hinge_loss is not None:
        found = "a hinge loss"
    elif certificate.further_maps:
        found = f"the features of a {certificate.further_maps[0].kind}"
    elif certificate.network is not None and certificate.network.irrational:
        found = "a network with smooth activations"
    else:
        return
    raise InputError(
        "export covers the separators, overlaps and margins of two classes, on the data or on a "
        f"rational network's features, but not {found}; confirm this one with `separability check`"
    )


def check_destination(out: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse a folder that cannot be made, or where any file but an export's would be lost."""
    if not out.is_dir():
        if out.exists():
            raise InputError(f"{out} is a file; name a folder to write")
        check_output(out)
        return
    present = [name for name in FILES if (out / name).exists()]
    if 0 < len(present) < len(FILES):
        raise InputError(f"{out / present[0]} exists and would be lost; choose another folder")
    for name in FILES:
        check_output(out / name, inputs)


def write_export(certificate: Certificate, data: Data, out: Path) -> None:
    """Write all of `FILES`, or none."""
    try:
        with hidden_draft(out if out.is_dir() else out.parent) as draft:
            draft.mkdir()
            _write_lines(draft / "rows.jsonl", map(json.dumps, _exact_rows(certificate, data)))
            _unpacked(certificate).save(draft / "certificate.json")
            _write_lines(draft / "problem.lp", _linear_program(certificate, data))
            program = resources.files("separability.checker") / "standalone.py"
            (draft / "check.py").write_bytes(program.read_bytes())
            if out.is_dir():
                for name in FILES:
                    os.replace(draft / name, out / name)
            else:
                draft.rename(out)
    except OSError as error:
        raise InputError(
            f"{out} could not be written: {error.strerror}; free space or choose another place"
        ) from None


def _unpacked(certificate: Certificate) -> Certificate:
    """The certificate with its network's weights as fractions. `check.py` reads no packed ones."""
    if (network := certificate.network) is None:
        return certificate
    layers = [
        ([[Fraction(weight) for weight in row] for row in rows], biases)
        for rows, biases in network.layers
    ]
    unpacked = Network(layers, network.activation, leak=network.leak, scales=network.scales)
    return replace(certificate, network=unpacked)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def _entries(row: Row) -> list[tuple[int, int]]:
    """The column and the numerator of each entry that is not zero."""
    places = range(len(row.numerators)) if row.indices is None else row.indices
    return sorted((j, top) for j, top in zip(places, row.numerators, strict=True) if top)


def _exact_rows(certificate: Certificate, data: Data) -> Iterator[dict[str, object]]:
    """The objects of rows.jsonl: one about the source, and then one for each row."""
    reading = certificate.record.to_json()
    yield {"digest": certificate.digest, "reading": reading, "columns": data.columns}
    for row in data.rows():
        values = {j: rational_text(Fraction(top, row.denominator)) for j, top in _entries(row)}
        yield {"row": row.number, "label": row.label, "x": values}


def _linear_program(certificate: Certificate, data: Data) -> Iterator[str]:
    """The lines of problem.lp, in CPLEX's LP format and in integers.

    Each term gets a line of its own, since LP readers limit the length of a line.
    """
    rows = LabelledRows.of(data, certificate.classes, Budget())
    if certificate.network is not None:
        rows = network_features(certificate.network, rows)
    intercept = getattr(certificate.claim, "intercept", True)
    names = [f"w{j}" for j in range(rows.columns)]
    if intercept:
        names.append("c")
    yield "\\ Feasible exactly if the classes are separable. Each row is y (w.x + c) >= 1,"
    yield "\\ with its left side multiplied by a positive integer that clears the fractions."
    yield from ("Minimize", " obj:", *(f" + 0 {name}" for name in names), "Subject To")
    for code, row in rows.rows():
        terms = _entries(row)
        if intercept:
            terms.append((rows.columns, row.denominator))
        yield f" row{row.number}:"
        for j, top in terms or [(0, 0)]:  # The format needs a term, even in a row of zeros.
            sign = "+" if (top > 0) == bool(code) else "-"
            yield f" {sign} {rational_text(abs(top))} {names[j]}"
        yield " >= 1"
    yield from ("Bounds", *(f" {name} free" for name in names), "End")
