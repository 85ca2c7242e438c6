import re
import runpy
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def test_the_reference_is_what_the_docstrings_say():
    page = runpy.run_path(str(DOCS / "make_reference.py"))["page"]()
    stored = (DOCS / "reference.md").read_text(encoding="utf-8")
    assert stored.splitlines() == page.splitlines(), "run: python docs/make_reference.py"


def test_every_field_and_method_is_described():
    page = runpy.run_path(str(DOCS / "make_reference.py"))["page"]()
    assert [line for line in page.splitlines() if re.fullmatch(r"- `[^`]*`", line)] == []
