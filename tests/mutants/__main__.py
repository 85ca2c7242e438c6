"""Apply each weakening to a copy of the project, and fail unless its tests notice.

`python -m tests.mutants WORD...` tries only the weakenings with one of these words in their name.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import cache_from_source
from pathlib import Path

from tests.mutants.weakenings import ROOT, weakenings

PASSED, FAILED = 0, 1
"""Exit statuses of pytest. Any other means that the tests did not run."""


def run_tests(copy, tests):
    command = [sys.executable, "-m", "pytest", "-qx", "--tb=line", *tests]
    settings = os.environ | {"PYTHONPATH": str(copy), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, cwd=copy, env=settings, capture_output=True, text=True)


def put(path, source):
    """Bytecode would outlive a change of the same length within the same second."""
    path.write_text(source, encoding="utf-8")
    Path(cache_from_source(path)).unlink(missing_ok=True)


def outcome(copy, weakening):
    try:
        put(copy / weakening.file, weakening.weakened_source())
    except (LookupError, FileNotFoundError):
        return "DOES NOT APPLY"
    status = run_tests(copy, weakening.tests).returncode
    put(copy / weakening.file, (ROOT / weakening.file).read_text(encoding="utf-8"))
    return {FAILED: "caught", PASSED: "SURVIVED"}.get(status, "TESTS DID NOT RUN")


def main(words):
    chosen = [each for each in weakenings() if any(word in each.name for word in words or [""])]
    if not chosen:
        sys.exit("no weakening has such a name")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copy(ROOT / "pyproject.toml", copy)
        for part in ("separability", "theory", "benchmarks", "tests"):
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        control = run_tests(copy, sorted({test for each in chosen for test in each.tests}))
        if control.returncode != PASSED:
            sys.exit(f"{control.stdout}{control.stderr}the tests fail without any weakening")
        caught = 0
        for weakening in chosen:
            result = outcome(copy, weakening)
            caught += result == "caught"
            print(f"{result:<18}{weakening.name}", flush=True)
    print(f"{caught} of {len(chosen)} weakenings were caught")
    sys.exit(caught < len(chosen))


main(sys.argv[1:])
