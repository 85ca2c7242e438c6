"""One random case of each path through the solver, compared with the oracle.

Answers come from the public functions, but for `labellings` and `enclosures`, which have none.
"""

import itertools
import tempfile
from collections import Counter
from fractions import Fraction

import mpmath as mp
import numpy as np
import pandas as pd
import scipy.sparse

import separability as sep
from separability.checker.maps import smooth as checker
from separability.evidence.maps import Polynomial
from separability.features.networks.points import FeaturePoints
from separability.features.polynomial import PolynomialPoints
from separability.points import ArrayPoints, rational_points
from separability.solver.labellings import HINGE_WIDTH, Labellings
from separability.solver.residual_basis import with_residuals
from tests.differential.data import dependent_data, distorted, grid, labels, pick
from tests.differential.oracle import exact, fraction, height, in_cone, kesler, rank, signed, truth

COUNT = Counter()
"""How many comparisons, certificates and so on there were."""


def same(found, expected, what):
    COUNT["compared"] += 1
    assert found == expected, f"{what}: {found!r}, but the oracle says {expected!r}"


def confirm(result, X, y=None):
    sep.check(result.certificate(), X, y)
    COUNT["certificates"] += 1


def two_classes(result, E, y, intercept):
    Z = signed(E, y, intercept)
    same(result.verdict, truth(Z), "verdict")
    if result.verdict == "separable":
        assert intercept or not result.hyperplane.offset, "an offset through the origin"
        assert all(
            height(result.hyperplane, r) * (1 if t else -1) > 0 for r, t in zip(E, y, strict=True)
        ), "plane"


def verify_two(rng, X, y, E=None, margin=0.0, **options):
    intercept, E = bool(rng.random() < 0.65), E or exact(X)
    result = sep.verify(X, y, intercept=intercept, margin=bool(rng.random() < margin), **options)
    two_classes(result, E, y, intercept)
    COUNT["through origin"] += not intercept
    if result.verdict == "inseparable":
        Z = signed(E, y, intercept)
        assert truth([Z[i] for i in result.overlap_rows]) == "inseparable", "overlap_rows"
    elif (found := result.margin) is not None:
        least = min(
            height(found.hyperplane, r) * (1 if t else -1) for r, t in zip(E, y, strict=True)
        )
        assert least > 0
        assert least**2 >= found.lower**2 * sum(a * a for a in found.hyperplane.normal)
    confirm(result, X, y)


def dependent(rng):
    verify_two(rng, *dependent_data(rng), margin=0.15)


def sparse(rng):
    n, d = rng.integers(6, 45), rng.integers(2, 7)
    X = grid(rng, n, d, pick(rng, 0.3, 0.6))
    for _ in range(pick(rng, 0, 1, 2)):
        X = np.hstack([X, np.eye(k := rng.integers(2, 5))[rng.integers(k, size=n)]])
    if rng.random() < 0.4:
        X = np.column_stack([X, X[:, 0] * pick(rng, 1, 3, 0.1) + X[:, 1] * pick(rng, 0, 1, 1 / 3)])
    X = distorted(rng, X, y := labels(rng, X))
    if X.dtype != object:
        return verify_two(rng, scipy.sparse.csr_array(X), y)
    # Exact sparse numbers come only from a file.
    text = [[f"{mp.nstr(mp.mpf(v.numerator) / v.denominator, 60)}" for v in row] for row in X]
    E = [[Fraction(v) for v in row] for row in text]
    with tempfile.TemporaryDirectory() as folder:
        with open(path := f"{folder}/data.svm", "w") as file:
            for row, t in zip(text, y, strict=True):
                print(t, *(f"{j}:{v}" for j, v in enumerate(row, 1) if Fraction(v)), file=file)
        intercept = bool(rng.random() < 0.65)
        result = sep.verify(path, intercept=intercept)
        same(result.verdict, truth(signed(E, y, intercept)), "verdict")
        confirm(result, path)


def classes(rng):
    count, d = rng.integers(3, 7), rng.integers(1, 4)
    X = grid(rng, rng.integers(count + 1, 20), d, pick(rng, 0.6, 1))
    X = distorted(rng, X, y := labels(rng, X, count))
    if X.dtype != object and rng.random() < 0.3:
        X = scipy.sparse.csr_array(X)
    E, intercept = exact(X), bool(rng.random() < 0.7)
    result = sep.verify(X, y, intercept=intercept)
    same(result.verdict, truth(kesler(E, y, count, intercept)), "joint verdict")
    if result.verdict == "separable":
        for row, own in zip(E, y, strict=True):
            scores = [height(score, row) for score in result.scores]
            assert sorted(scores)[-2] < scores[own], "scores"
    for each in [*result.pairs, *result.one_vs_rest]:
        rows = [
            i
            for i in range(len(y))
            if each.negative is None or y[i] in (each.positive, each.negative)
        ]
        two_classes(each, [E[i] for i in rows], y[rows] == each.positive, intercept)
    confirm(result, X, y)


def joint(rng):
    """Distinct rows, so that the conflict is left to the sparse balance of Kesler's rows."""
    count = pick(rng, 3, 3, 4)
    X = np.unique(grid(rng, rng.integers(12, 30), rng.integers(2, 4), pick(rng, 0.8, 1)), axis=0)
    if len(X) < 2 * count:
        return
    y = labels(rng, X, count)
    y[rng.integers(len(y), size=pick(rng, 0, 1, 3))] = rng.integers(count)
    X, intercept = distorted(rng, X, y), bool(rng.random() < 0.7)
    if X.dtype != object:
        X = scipy.sparse.csr_array(X)
    if len(set(y)) == count:
        result = sep.verify(X, y, intercept=intercept)
        same(result.verdict, truth(kesler(exact(X), y, count, intercept)), "joint verdict")
        confirm(result, X, y)


def wrap(X):
    return rational_points(X) if X.dtype == object else ArrayPoints(X)


def labellings(rng):
    if rng.random() < 0.4:
        X, y = dependent_data(rng)
    else:
        X = grid(rng, rng.integers(4, 24), rng.integers(1, 7))
        if rng.random() < 0.5:
            X = np.column_stack([X, X[:, 0] - X[:, -1] * pick(rng, 0, 2) + pick(rng, 0, 1)])
        X = distorted(rng, X, y := labels(rng, X))
    shuffles, E = np.column_stack([y, *(rng.permutation(y) for _ in range(4))]), exact(X)
    shared, signs = Labellings(wrap(X), sep.Budget()), (2 * shuffles - 1).astype(np.int8)
    found = shared.decide(signs)
    for name, shuffle in zip(found, shuffles.T, strict=True):
        same(name, truth(signed(E, shuffle, True)), "control")
    own = signs[:, 0].copy()
    if shared.proves_overlap(own):
        same("inseparable", found[0], "proves_overlap")
    if verdict := shared.separator(own):
        plane = verdict.plane.exact
        assert all(height(plane, r) * int(s) > 0 for r, s in zip(E, own, strict=True)), "separator"
    if loss := shared.hinge_loss(own):
        COUNT["shared hinge losses"] += 1
        least = sep.verify(X, y, margin=False, hinge_loss=True).hinge_loss
        assert least.lower <= loss <= least.upper * (1 + HINGE_WIDTH), "hinge loss"


def short(rng):
    X = grid(rng, rng.integers(2, 14), rng.integers(1, 5))
    y = labels(rng, X)
    verify_two(rng, distorted(rng, X, y), y, margin=0.6)


def monomials(E, degree):
    def products(row):
        for size in range(1, degree + 1):
            yield from itertools.combinations_with_replacement(row, size)

    return [[np.prod(np.array(c, object)) for c in products(r)] for r in E]


def polynomials(rng):
    X = grid(rng, rng.integers(4, 16), rng.integers(1, 3))
    y = labels(rng, np.column_stack([X, X * X[:, :1]]))
    X = distorted(rng, X, y)
    if rng.random() < 0.7:
        degree = int(rng.integers(2, 5))
        return verify_two(rng, X, y, monomials(exact(X), degree), margin=0.1, degree=degree)
    X, y, intercept = X[:8], np.append([0, 1], y[2:8]), bool(rng.random() < 0.7)
    result, E = sep.verify(X, y, degree="auto", intercept=intercept, time_limit=20), exact(X)
    degree = result.degree if result.verdict == "separable" else 3
    same(result.verdict, truth(signed(monomials(E, degree), y, intercept)), "least degree")
    if result.verdict == "separable" and degree > 1:
        same("inseparable", truth(signed(monomials(E, degree - 1), y, intercept)), "one less")
    confirm(result, X, y)


FUNCTIONS = {
    "tanh": mp.tanh,
    "sigmoid": lambda h: (1 + mp.tanh(h / 2)) / 2,
    "gelu": lambda h: h * mp.erfc(-h / mp.sqrt(2)) / 2,
    "cos": mp.cos,
    "relu": lambda h: max(h, 0 * h),
    "leaky": lambda h: h if h > 0 else -h / 4,
    "linear": lambda h: h,
    "step": lambda h: 0 * h + int(h > 0),
}
SMOOTH = list(FUNCTIONS)[:4]


def real(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else x


def rational(x):
    return (
        x
        if isinstance(x, Fraction)
        else int(mp.sign(x)) * Fraction(int(x.man)) * Fraction(2) ** int(x.exp)
    )


def features(network, E):
    """Exact until the first smooth layer, and then to mpmath's precision."""
    for (W, b), scale, name in zip(
        network.layers, network.scales, network.activations, strict=True
    ):
        sums = [
            [
                sum(fraction(w) * v for w, v in zip(ws, r, strict=True)) + fraction(c)
                for ws, c in zip(W, b, strict=True)
            ]
            for r in E
        ]
        lift = real if name in SMOOTH else Fraction
        E = [[scale * rational(FUNCTIONS[name](lift(h))) for h in row] for row in sums]
    return E


def smooth_network(rng, d, size):
    names = [pick(rng, *SMOOTH)]
    while rng.random() < 0.35 and len(names) < 5:
        names.insert(rng.integers(len(names) + 1), pick(rng, *FUNCTIONS))
    layers = []
    for _ in names:
        width = rng.integers(1, 5)
        shape = width, d + 1
        drawn = rng.normal(size=shape) if rng.random() < 0.7 else rng.integers(-2, 3, shape) / 2
        layers.append((drawn[:, 1:] * size, drawn[:, 0] * pick(rng, 0, 1, 1)))
        d, size = width, pick(rng, 1, 1, size)
    scales = [pick(rng, 1, 0.3, Fraction(1, 3)) for _ in names]
    return sep.Network(layers, names, leak=-0.25 if "leaky" in names else None, scales=scales)


def smooth(rng):
    X = grid(rng, rng.integers(3, 12), d := rng.integers(1, 3))
    X /= max(np.abs(X).max(), 1)
    y, network = (
        labels(rng, X, count := pick(rng, 2, 2, 3)),
        smooth_network(rng, d, pick(rng, 1e-6, 1e-3, 1, 1, 4, 15)),
    )
    intercept = bool(rng.random() < 0.7)
    result = sep.verify(X, y, network=network, intercept=intercept, time_limit=1)
    if result.verdict == "undecided":
        COUNT["undecided"] += 1
        return
    with mp.workprec(1500):
        E = features(network, exact(X))
    if truth(Z := kesler(E, y, count, intercept)) != result.verdict:
        with mp.workprec(20000):  # saturated neurons need the digits
            Z = kesler(features(network, exact(X)), y, count, intercept)
    same(result.verdict, truth(Z), "verdict")
    try:
        certificate = result.certificate(time_limit=2)
    except sep.LimitReached:
        COUNT["no certificate"] += 1
        return
    sep.check(certificate, X, y)
    COUNT["certificates"] += 1


def enclosures(rng):
    """The floats of features and residuals, and the checker's series, are within their bounds."""
    if (kind := pick(rng, "checker", "network", "residuals", "monomials")) == "checker":
        name, bits = pick(rng, *SMOOTH), pick(rng, 8, 20, 96, 192)
        for _ in range(10):
            h = fraction(rng.normal() * pick(rng, 1e-30, 1, 5, 15, bits, 1e40)) / pick(rng, 1, 3)
            low, high = checker.SMOOTH[name](h.numerator, h.denominator, bits)
            with mp.workprec(900):
                same(low <= mp.ldexp(FUNCTIONS[name](real(h)), bits) <= high, True, f"{name}({h})")
        return
    X = distorted(rng, grid(rng, 6, d := rng.integers(1, 4)))
    if kind == "network":
        X = grid(rng, 6, d) / 10 if np.abs(X).max() > 1e4 else X
        network = smooth_network(rng, d, pick(rng, 1e-3, 1, 1, 4))
        if "gelu" in network.activations:
            X = X / max(np.abs(X).max(), 1)
        own = FeaturePoints.of(wrap(X), network)
        with mp.workprec(1500):
            E = features(network, exact(X))
    elif kind == "monomials":
        own, E = PolynomialPoints(wrap(X), Polynomial(3)), monomials(exact(X), 3)
    else:
        X, _ = dependent_data(rng)
        with np.errstate(all="ignore"):
            own = with_residuals(wrap(X), sep.Budget(), rng.random() < 0.7)
        if own is None:
            return
        E, change = exact(X), own.substitution
        for row in E:
            for k, j in enumerate(change.dependent):
                sources = [*(row[i] for i in change.kept), 1]
                row[j] -= sum(
                    v * fraction(c)
                    for part in change.parts
                    for v, c in zip(sources, part[:, k], strict=True)
                )
    for row, values in zip(E, own.floats(slice(None)), strict=True):
        for x, v, error in zip(row, values, own.error_by_column(), strict=True):
            if np.isfinite(v) and np.isfinite(error):
                same(
                    abs(x - fraction(v))
                    <= fraction(own.relative_error) * abs(fraction(v)) + fraction(error),
                    True,
                    kind,
                )


def regression(rng):
    """Every family with fixed effects, from full dummies and all of its comparisons."""
    family = pick(
        rng,
        "binomial",
        "cbind",
        "poisson",
        "poisson",
        "multinomial",
        "ordinal",
        "conditional",
        "cox",
    )
    n = rng.integers(5, 13 if family in ("multinomial", "cox") else 26)
    table = {k: rng.integers(rng.integers(2, 6), size=n) for k in ("f", "g", "h")}
    table |= {
        "s": rng.integers(2, size=n),
        "t": rng.integers(4, size=n),
        "e": rng.integers(2, size=n),
    }
    X = grid(rng, n, 3, pick(rng, 0.3, 1))
    if rng.random() < 0.4:
        X[:, 1] = (
            X[:, 0] * pick(rng, 0, 1, 0.1) + (table["f"] == 0) - pick(rng, 0, 0.3) * table["g"]
        )
    y = labels(
        rng, np.column_stack([X, table["f"] == 1]), 3 if family in ("multinomial", "ordinal") else 2
    )
    X = distorted(rng, X, y)
    table |= {"y": y, "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}
    E, terms = exact(X), pick(rng, ["a"], ["a", "b"], ["a", "b", "c"], ["a", "b", "a:b"])
    named = [[{"a": a, "b": b, "c": c, "a:b": a * b}[t] for t in terms] for a, b, c in E]
    effects = pick(
        rng, ["f"], ["f", "g"], ["f", "g"], ["f", "g", "h"], ["f^s", "g"], ["f^s", "g^s", "h"]
    )
    cells = [list(zip(*(table[k] for k in effect.split("^")), strict=True)) for effect in effects]
    rows = [[int(own[i] == cell) for own in cells for cell in sorted(set(own))] for i in range(n)]
    absorbed, rows = len(rows[0]), [r + x for r, x in zip(rows, named, strict=True)]

    def minus(row):
        return [-v for v in row]

    def less(i, j):
        return [a - b for a, b in zip(rows[i], rows[j], strict=True)]

    outcome, options, names, Z = "y", {"family": family}, terms, []
    if family == "binomial":
        Z = [(i, r if y[i] else minus(r)) for i, r in enumerate(rows)]
    elif family == "poisson":
        Z = [(i, z) for i, r in enumerate(rows) for z in [minus(r), *[r] * y[i]]]
    elif family == "cbind":
        table["e"], outcome, options = table["e"] | (1 - y), "cbind(y, e)", {}
        Z = [(i, z) for i, r in enumerate(rows) for z in [*[r] * y[i], *[minus(r)] * table["e"][i]]]
    elif family == "multinomial":
        for i, r in enumerate(rows):
            for rival in {0, 1, 2} - {y[i]}:
                ways = [int(k == y[i]) - int(k == rival) for k in (1, 2)]
                Z.append(
                    (
                        i,
                        [
                            w * v
                            for part in (r[:absorbed], r[absorbed:])
                            for w in ways
                            for v in part
                        ],
                    )
                )
        absorbed, names = 2 * absorbed, [f"{k}/{t}" for k in (1, 2) for t in terms]
    elif family == "ordinal":
        names = ["0|1", "1|2", *terms]
        for i, r in enumerate(rows):
            above, below = (
                [*minus(r[:absorbed]), int(k == 0), int(k == 1), *minus(r[absorbed:])]
                for k in (y[i], y[i] - 1)
            )
            Z += [(i, above)] * int(y[i] < 2) + [(i, minus(below))] * int(y[i] > 0)
    else:
        s, t, options = table["s"], table["t"], {"strata": "s"}
        outcome = "Surv(t, y)" if family == "cox" else "y"

        def at_risk(i, j):
            return i != j and t[j] >= t[i] if family == "cox" else not y[j]

        Z = [
            (i, less(i, j))
            for i in range(n)
            for j in range(n)
            if y[i] and s[i] == s[j] and at_risk(i, j)
        ]
    if not Z:
        return
    frame, cone = pd.DataFrame(table), [z for _, z in Z]
    result = sep.diagnose(
        frame, formula=f"{outcome} ~ {' + '.join(terms)} | {' + '.join(effects)}", **options
    )
    strict = [not in_cone(cone, minus(z)) for z in cone]
    same(
        result.separation,
        "complete" if all(strict) else "quasi-complete" if any(strict) else "none",
        "kind",
    )
    same(
        set(result.separated_rows),
        {i for (i, _), own in zip(Z, strict, strict=True) if own},
        "separated rows",
    )

    def dependent_on(some):
        ranks = [rank([z[: absorbed + k] for z in some]) for k in range(len(names) + 1)]
        return tuple(
            name
            for name, low, high in zip(names, ranks[:-1], ranks[1:], strict=True)
            if low == high
        )

    same(result.omitted, omitted := dependent_on(cone), "omitted")
    kept = [j for j in range(len(cone[0])) if j < absorbed or names[j - absorbed] not in omitted]
    reduced, diverging = [[z[j] for j in kept] for z in cone], {}
    for j in kept[absorbed:]:
        up, down = (not in_cone(reduced, [sign * (k == j) for k in kept]) for sign in (-1, 1))
        if up or down:
            diverging[names[j - absorbed]] = "either" if up and down else "+inf" if up else "-inf"
    same(dict(result.diverging), diverging, "diverging")
    if result.drop_columns is not None and any(strict) and not all(strict):
        others = dependent_on([z for z, own in zip(cone, strict, strict=True) if not own])
        same({*result.drop_columns, *omitted}, set(others), "drop_columns")
    confirm(result, frame)


PATHS = {
    dependent: ["residuals"],
    sparse: ["cholesky", "dependence", "lifted"],
    classes: ["confused"],
    joint: ["balance"],
    labellings: ["span"],
    short: ["short"],
    polynomials: [],
    smooth: ["nearby", "arb"],
    enclosures: [],
    regression: ["cover", "fitted"],
}


"""Each path, with the proofs of `harness.WATCHED` that a long run of it must reach."""
