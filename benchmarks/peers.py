"""The other ways to an answer. Each returns whether it finds the data separable, or None."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse


def signed(values: Any, labels: np.ndarray) -> Any:
    """The rows `y (x, 1)`."""
    if scipy.sparse.issparse(values):
        rows = scipy.sparse.hstack([values, np.ones((len(labels), 1))])
        return scipy.sparse.csr_array(rows.multiply(labels[:, None]))
    return np.column_stack([values, np.ones(len(labels))]) * labels[:, None]


def _highs(values: Any, labels: np.ndarray, method: str) -> bool | None:
    """The feasibility LP `y (a·x + c) >= 1`."""
    result = scipy.optimize.linprog(
        np.zeros(values.shape[1] + 1),
        A_ub=-signed(values, labels),
        b_ub=-np.ones(len(labels)),
        bounds=(None, None),
        method=method,
    )
    return {0: True, 2: False}.get(result.status)


def highs_simplex(values: Any, labels: np.ndarray) -> bool | None:
    return _highs(values, labels, "highs-ds")


def highs_interior(values: Any, labels: np.ndarray) -> bool | None:
    return _highs(values, labels, "highs-ipm")


def clarabel_margin(values: Any, labels: np.ndarray) -> float | None:
    """The hard-margin QP: the margin, 0 where it is infeasible, None where the solver fails."""
    import cvxpy

    plane = cvxpy.Variable(values.shape[1] + 1)
    objective = cvxpy.Minimize(cvxpy.sum_squares(plane[:-1]))
    problem = cvxpy.Problem(objective, [signed(values, labels) @ plane >= 1])
    try:
        problem.solve(solver=cvxpy.CLARABEL)
    except cvxpy.SolverError:
        return None
    if problem.status.startswith("infeasible"):
        return 0.0
    return problem.value**-0.5 if problem.status.startswith("optimal") else None


def clarabel(values: Any, labels: np.ndarray) -> bool | None:
    margin = clarabel_margin(values, labels)
    return None if margin is None else margin > 0


def _fits(model: Any, values: Any, labels: np.ndarray) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return bool((model.fit(values, labels).predict(values) == labels).all())


def linear_svc(values: Any, labels: np.ndarray) -> bool:
    """With its defaults, which is its fastest setting in common use."""
    from sklearn.svm import LinearSVC

    return _fits(LinearSVC(random_state=0), values, labels)


def logistic(values: Any, labels: np.ndarray) -> bool:
    """Without a penalty, and otherwise with its defaults, which is how people run it."""
    from sklearn.linear_model import LogisticRegression

    return _fits(LogisticRegression(C=np.inf), values, labels)


def dual_hinge(values: Any, labels: np.ndarray) -> bool:
    """LinearSVC's coordinate descent on the dual, with a large C, to a tolerance of 1e-6."""
    from sklearn.svm import LinearSVC

    model = LinearSVC(loss="hinge", dual=True, C=1e6, tol=1e-6, max_iter=10**7, random_state=0)
    return _fits(model, values, labels)


def kernel_svc(values: Any, labels: np.ndarray) -> bool:
    """With a large C, the usual stand-in for a hard margin."""
    from sklearn.svm import SVC

    return _fits(SVC(kernel="linear", C=1e6), values, labels)


def nnls(values: Any, labels: np.ndarray) -> bool | None:
    """Gordan's alternative on all rows at once, read with a tolerance."""
    system = np.vstack([signed(values, labels).T, np.ones(len(labels))])
    target = np.append(np.zeros(len(system) - 1), 1.0)
    try:
        return bool(scipy.optimize.nnls(system, target)[1] > 1e-10)
    except RuntimeError:
        return None


def _soplex_run(path: Path, cap: float) -> tuple[bool | None, float]:
    """Its own clock counts hundredths, so time the lines that it prints before and after."""
    exact = ["--readmode=1", "--solvemode=2", "--int:syncmode=1", "--int:checkmode=2", "-f0", "-o0"]
    command = ["soplex", *exact, f"-t{cap}", str(path)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        os.sched_setaffinity(child.pid, {0})  # so that it does not delay our reading
        for line in child.stdout:
            if line.startswith("LP has"):
                start = time.perf_counter()
            elif line.startswith("SoPlex status"):
                seconds, status = time.perf_counter() - start, line
    if "time limit" in status:
        raise TimeoutError
    return True if "[optimal]" in status else False if "[infeasible]" in status else None, seconds


def soplex(
    rows: Iterable[Sequence[Fraction]], labels: np.ndarray, cap: float
) -> tuple[bool | None, float]:
    """The feasibility LP in exact mode: the answer, and the seconds after it had read the problem.

    Raises TimeoutError at the cap.
    """
    lines = ["Minimize", " obj: 0 x0", "Subject To"]
    for i, (row, label) in enumerate(zip(rows, labels.tolist(), strict=True)):
        terms = ((label * x, j) for j, x in enumerate([*row, 1]) if x)
        lines.append(f" r{i}:")
        lines += [f" {'-' if x < 0 else '+'} {abs(x)} x{j}" for x, j in terms]
        lines.append(" >= 1")
    lines += ["Bounds", *(f" x{j} free" for j in range(len(row) + 1)), "End", ""]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problem.lp")
        path.write_text("\n".join(lines))
        runs = [_soplex_run(path, cap)]
        runs += [_soplex_run(path, cap) for _ in range(4) if runs[0][1] < 1]
    return runs[0][0], statistics.median(seconds for _, seconds in runs)


def has_soplex() -> bool:
    return shutil.which("soplex") is not None
