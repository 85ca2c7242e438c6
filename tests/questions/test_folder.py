"""The writer of results folders: the order of its files, and what a failed figure costs."""

import warnings

import pytest

from separability.cli.output import printed_warnings
from separability.errors import LimitReached
from separability.questions.folder import (
    Contents,
    FigureFile,
    FigureWarning,
    OtherFile,
    Outputs,
    TableFile,
    figures_last,
    write_folder,
)
from separability.questions.page import Page, Picture

TABLE = TableFile("rows.csv", [{"n": 1, "p": 0.5}], {"n": "The <width>.", "p": "A share."})
GOOD = FigureFile("good", "A line", lambda figure: None, (1, 1))
BAD = FigureFile("bad", "A fault", lambda figure: 1 / 0)


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_a_failed_figure_costs_only_itself(tmp_path):
    (tmp_path / "bad.png").write_text("from an earlier run")
    page = Page("Title", ["The answer.", Picture("bad"), Picture("good")])
    with pytest.warns(FigureWarning, match=r"bad\.png is missing \(ZeroDivisionError"):
        write_folder(tmp_path, Contents([TABLE], [BAD, GOOD], page))
    assert names(tmp_path) == {"rows.csv", "good.png", "good.pdf", "good.svg", "index.html"}
    assert (tmp_path / "rows.csv").read_text() == "n,p\n1,0.5\n"
    html = (tmp_path / "index.html").read_text()
    assert html.count("<img") == 1
    assert "could not be drawn: A fault" in html
    assert "The &lt;width&gt;." in html


def test_a_failed_figure_fails_any_other_test_even_inside_a_command(tmp_path):
    with pytest.raises(FigureWarning), printed_warnings():
        write_folder(tmp_path, Contents(figures=[BAD]))


def test_a_command_does_not_print_a_librarys_deprecations(capsys):
    class Renamed(UserWarning, DeprecationWarning):
        pass

    with printed_warnings():
        warnings.warn(Renamed("an old name"), stacklevel=1)
        warnings.warn("about the data", stacklevel=1)
    assert capsys.readouterr().err == "warning: about the data\n"


def test_a_time_limit_is_not_a_failed_figure(tmp_path):
    def run_out(figure):
        raise LimitReached("time is up")

    with pytest.raises(LimitReached):
        write_folder(tmp_path, Contents(figures=[FigureFile("late", "", run_out)]))


def test_figures_and_the_page_wait_until_the_answer_is_printed(tmp_path):
    note = OtherFile("note.txt", lambda path: path.write_text("text"))
    (tmp_path / "old.csv").touch()
    contents = Contents([TABLE, note], [GOOD], Page("Title", []), outdated=["old.csv", "absent"])
    with figures_last():
        Outputs("probe", ("rows.csv",)).write(tmp_path, contents)
        before = names(tmp_path)
    assert before == {"run.json", "rows.csv", "note.txt"}
    assert names(tmp_path) - before == {"good.png", "good.pdf", "good.svg", "index.html"}
