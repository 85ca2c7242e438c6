"""What only a real process shows: what is imported, standard input, and signals."""

import os
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import separability as sep
from separability.cli import output
from separability.cli.app import COMMANDS
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("small_files")
COMMAND = [sys.executable, "-m", "separability"]
HEAVY = {
    "pandas",
    "numba",
    "matplotlib",
    "cvxpy",
    "highspy",
    "pyarrow",
    "sklearn",
    "dask",
    "joblib",
}


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_commands_load_only_what_they_use():
    assert not imported("--version") & (
        HEAVY | {"numpy", "scipy", "rich", "separability.questions"}
    )
    solving = imported("verify", "apart.csv", "--certificate", "c.json")
    assert "separability.solver" in solving
    assert not solving & HEAVY
    assert not imported("check", "c.json", "apart.csv") & {"numpy", "separability.solver"}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
def test_every_command_has_help(command):
    assert command.__name__ in run("--help").out
    outcome = run(command.__name__, "--help")
    assert outcome.status == 0
    assert command.__doc__.split()[0] in outcome.out


@pytest.mark.slow
def test_standard_input_is_read_and_never_replaced():
    def piped(*arguments):
        with open("apart.csv") as data:
            return subprocess.run([*COMMAND, *arguments], stdin=data, capture_output=True)

    assert b"is separable" in piped("verify", "-", "--certificate", "c.json").stdout
    assert piped("check", "c.json", "-").returncode == 0
    assert b"is an input" in piped("verify", "-", "--csv", "apart.csv").stderr


@pytest.mark.slow
def test_ctrl_c_ends_the_work_without_a_trace():
    random = np.random.default_rng(0)
    np.savez("hard.npz", X=random.standard_normal((3000, 1500)), y=random.integers(2, size=3000))
    arguments = [*COMMAND, "verify", "apart.csv", "hard.npz", "--json", "--csv", "r.csv"]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            _, err = child.communicate(timeout=60)
        finally:
            child.kill()
    assert (child.returncode, err) == (130, b"interrupted\n")
    assert not Path("r.csv").exists()


@pytest.mark.parametrize("command", ["verify", "diagnose"])
@pytest.mark.slow
def test_a_closed_pipe_loses_no_file(command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, command, "apart.csv", "--certificate", "c.json", "--csv", "r.csv"]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert run("check", "c.json", "apart.csv").status == 0
    assert "apart.csv" in Path("r.csv").read_text()


def test_a_report_never_replaces_the_printed_answer():
    with open("out.txt", "w") as out:
        arguments = [*COMMAND, "verify", "apart.csv", "--csv", "out.txt"]
        done = subprocess.run(arguments, stdout=out, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert b"where the answer is printed" in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.slow
def test_a_full_disk_is_one_message():
    with open("/dev/full", "w") as out:
        done = subprocess.run([*COMMAND, "verify", "apart.csv"], stdout=out, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_progress(terminal, monkeypatch, capsys):
    monkeypatch.setattr(output, "LOG_SECONDS", 0.01)
    monkeypatch.setattr(output, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    shown, deadline = "", time.monotonic() + 30
    with output.Progress("trials", total=8) as bar:
        bar.note("[red]wide")
        bar.advance(2)
        while "left" not in shown and time.monotonic() < deadline:
            time.sleep(0.02)
            shown += capsys.readouterr().err
    assert "trials: [red]wide (2 of 8, " in shown
    assert "left" in shown


@pytest.mark.parametrize("module", ["typer", "separability.cli.app", "numpy"])
def test_ctrl_c_during_start_up_leaves_no_trace(module):
    script = f"""
import sys
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        raise KeyboardInterrupt
sys.addaudithook(interrupt)
from separability.cli.main import main
main(["verify", "apart.csv"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"interrupted\n")


@pytest.mark.parametrize("stage", ["with_margin", "with_hinge_loss"])
def test_ctrl_c_after_the_verdict_keeps_the_certificate(stage, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(sep.Result, stage, interrupt)
    done = run("verify", "apart.csv", "--hinge-loss", "--certificate", "c.json")
    assert (done.status, done.err) == (130, "interrupted\n")
    assert "Written:  c.json" in done.out
    assert run("check", "c.json", "apart.csv").status == 0


@pytest.mark.parametrize("model", [[], ["--formula", "y ~ x"], ["--json"]])
@pytest.mark.parametrize("stage", ["with_fewest_errors", "_with_removal", "enforced"])
def test_ctrl_c_after_a_diagnosis_keeps_what_is_proved(stage, model, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    Path("mixed.csv").write_text("x,y\n1,0\n2,1\n3,0\n3,1\n7,1\n")
    monkeypatch.setattr(import_module("separability.questions.diagnose.run"), stage, interrupt)
    done = run("diagnose", "mixed.csv", "--fewest-rows", "--certificate", "c.json", *model)
    assert (done.status, done.err) == (130, "interrupted\n")
    assert "no separation" in done.out or '"separation": "none"' in done.out
    if stage == "enforced":  # the block that makes the certificate
        assert not Path("c.json").exists()
    else:
        assert run("check", "c.json", "mixed.csv").status == 0


@pytest.mark.skipif(os.name != "posix", reason="needs signal masks")
@pytest.mark.slow
def test_workers_are_deaf_to_ctrl_c_from_their_start():
    program = """
import signal
from functools import partial
from separability.support.workers import spread
blocked = partial(signal.pthread_sigmask, signal.SIG_BLOCK)
masks = [mask for chunk in spread(blocked, iter([()] * 4), 4, jobs=2) for _, mask, _ in chunk]
print([signal.SIGINT in mask for mask in masks], signal.SIGINT in blocked(()))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[True, True, True, True] False\n"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_while_writing_leaves_no_hidden_file(name):
    program = f"""
import signal
from pathlib import Path
from separability.support.files import hidden_draft, replacing
signal.signal(signal.{name}, signal.SIG_DFL)
with hidden_draft(Path()) as folder, replacing("apart.csv") as file:
    folder.mkdir()
    file.write_text("half")
    signal.raise_signal(signal.{name})
"""
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert subprocess.run([sys.executable, "-c", program]).returncode == -getattr(signal, name)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.slow
def test_a_small_table_loads_no_idle_library():
    program = """
import sys
from separability.cli.main import main
try:
    main(["verify", "apart.csv"])
finally:
    idle = {"scipy.optimize", "numpy.f2py", "numba", "pandas"}
    idle |= {"separability.evidence.certificate", "separability.evidence.formula"}
    print(*idle & set(sys.modules), file=sys.stderr)
    import numpy, scipy.optimize
    numpy.testing.assert_allclose(scipy.optimize.nnls([[1.0]], [2.0])[0], [2])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "")
