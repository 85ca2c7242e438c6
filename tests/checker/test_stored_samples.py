"""Format 1 is promised for ever: never regenerate the files in `samples/`, only add to them."""

import json
from pathlib import Path

import pytest

import separability as sep

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize(
    ("name", "data", "verdict"),
    [
        ("margin", "apart.csv", "separable"),
        ("overlap", "crossed.csv", "inseparable"),
        ("network", "crossed.csv", "separable"),
        ("dialect", "spreadsheet.csv", "separable"),
        ("one-vs-rest", "three.csv", "inseparable"),
        ("several-classes", "three.csv", "separable"),
    ],
)
def test_stored_certificates_still_check(name, data, verdict):
    path = SAMPLES / f"{name}.json"
    assert json.loads(path.read_text())["format"] == 1
    certificate = sep.load_certificate(path)
    assert certificate.verdict == verdict
    sep.check(certificate, SAMPLES / data)


def test_the_digest_of_arrays_is_stable():
    certificate = sep.load_certificate(SAMPLES / "arrays.json")
    sep.check(certificate, [[0.1, 2], [0.25, -3], [7.5, 1]], ["no", "no", "yes"])
    with pytest.raises(sep.InvalidCertificate, match="other data"):
        sep.check(certificate, [[0.1, 2], [0.25, -3], [7.5, 1.5]], ["no", "no", "yes"])
