"""Run the commands and the Python of the README and the docs, each page in a fresh folder.

`sh` blocks are run line by line. In `console` blocks, the commands follow "$ ", and what is shown
after one must be all that it prints, but for white space; "..." stands for anything left out. A
command exits with 0 unless it ends in "# exit status N". A block after the line
"<!-- not run: REASON -->" is left out.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import Outcome, run

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SET_UP = re.compile(r"(git|make|\S*pip|cd|source|\.|python\S* -m (venv|pip)|pytest|\.ci/run)(\s|$)")


def commands(language, text):
    """Each command, with the lines that are shown after it."""
    found = []
    for line in text.replace("\\\n", " ").splitlines():
        if language != "console" or line.startswith("$ "):
            found.append((line.removeprefix("$ ").strip(), []))
        elif found:
            found[-1][1].append(line)
    return [(line, shown) for line, shown in found if line and not line.startswith("#")]


def shell(line):
    line = line.replace(".venv/bin/", "")
    if line.startswith("separability ") and not re.search(r"[|<>*$;&]", line.split(" #")[0]):
        return run(*shlex.split(line, comments=True)[1:])  # in this process, which saves time
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def run_commands(language, text):
    for line, shown in commands(language, text):
        if SET_UP.match(line) or ("../shared" in line and not SHARED.is_dir()):
            continue
        outcome = shell(line)
        stated = re.search(r"# exit status (\d+)", line)
        assert outcome.status == (int(stated[1]) if stated else 0), f"{line}\n{outcome.err}"
        if any(shown):
            printed = [outcome.out, outcome.out + outcome.err, outcome.err + outcome.out]
            assert any(matches("\n".join(shown), each) for each in printed), (
                f"$ {line}\n{printed[-1]}"
            )


def matches(shown, printed):
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(pattern, " ".join(printed.split()))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "checkout" / "examples")
    if SHARED.is_dir():
        (tmp_path / "shared").symlink_to(SHARED)
    monkeypatch.chdir(tmp_path / "checkout")
    names = {"__name__": "docs"}
    for left_out, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if left_out:
            continue
        if language in ("sh", "bash", "console"):
            run_commands(language, text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_failing_command_or_a_wrong_answer_is_noticed(monkeypatch):
    monkeypatch.chdir(ROOT)
    with pytest.raises(AssertionError):
        run_commands("sh", "separability verify absent.csv\n")
    with pytest.raises(AssertionError):
        run_commands("console", "$ separability verify examples/parts.csv\nIt is inseparable:\n")


def test_all_that_is_shown_is_compared():
    printed = "a.csv is separable:\n  Margin:   0.25\n  Read as:  4 rows\n"
    assert matches("a.csv is separable:\n  Margin: 0.2...\n...", printed)
    assert not matches("a.csv is separable:\n  Margin: 0.26\n...", printed)
    assert not matches("a.csv is separable:\n  Margin: 0.25", printed)
