import matplotlib
import pytest

from separability.support.figures import drawing
from separability.support.files import write_csv
from tests.cli.running import run


def test_a_report_spells_out_escapes(tmp_path):
    write_csv(tmp_path / "r.csv", ["a\x1b[2J"], [{"a\x1b[2J": "\x1b]0;x\x07\r=1"}])
    assert (tmp_path / "r.csv").read_text() == "a\\x1b[2J\n\\x1b]0;x\\x07\\r=1\n"


@pytest.mark.parametrize("wrap", [False, True])
def test_a_title_is_no_formula(wrap, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}), drawing(tmp_path / "p.svg") as figure:
        figure.suptitle("Income $50k_vs_$100k\x1b", wrap=wrap)
    assert "Income $50k_vs_$100k\\x1b" in (tmp_path / "p.svg").read_text()


def test_help_is_shown_as_written():
    shown = run("sweep", "--help").out
    assert "10:100:5" in shown
    assert "\\" not in shown
