"""Small random regressions, and their answers by the definitions and an exact simplex method.

Nothing here is shared with the product: every pair of rows is compared, equalities are two rows,
and fixed effects are dense columns.
"""

import itertools
import random
from dataclasses import dataclass

import pandas as pd


def in_cone(target, rows):
    """Whether the target is a combination of the rows with weights that are not negative."""
    table = [[row[j] for row in rows] + [x] for j, x in enumerate(target)]
    table = [line if line[-1] >= 0 else [-x for x in line] for line in table]
    cost, previous = [sum(column) for column in zip(*table, strict=True)], 1
    basis = list(range(len(rows), len(rows) + len(table)))
    while (
        table
        and (entering := next((k for k, x in enumerate(cost[:-1]) if x > 0), None)) is not None
    ):
        best = None
        for i, line in enumerate(table):
            if line[entering] > 0 and (
                best is None
                or (line[-1] * table[best][entering], basis[i])
                < (table[best][-1] * line[entering], basis[best])
            ):
                best = i
        top, basis[best] = table[best], entering
        *table, cost = (
            line
            if line is top
            else [
                (x * top[entering] - t * line[entering]) // previous
                for x, t in zip(line, top, strict=True)
            ]
            for line in [*table, cost]
        )
        previous = top[entering]
    return not table or cost[-1] == 0


def minus(row):
    return [-x for x in row]


def dependent_columns(rows, width):
    columns = [[row[j] for row in rows] for j in range(width)]
    return [
        j for j in range(width) if in_cone(columns[j], columns[:j] + list(map(minus, columns[:j])))
    ]


@dataclass
class Case:
    frame: pd.DataFrame
    arguments: dict
    names: list
    """Of the columns; None for a fixed effect."""
    signed: list
    """Pairs of a row of the table and one of its signed rows."""

    def answer(self):
        rows, width = [row for _, row in self.signed], len(self.names)
        strict = [not in_cone(minus(row), rows) for row in rows]
        omitted = dependent_columns(rows, width)
        kept = [j for j in range(width) if j not in omitted]
        reduced, diverging = [[row[j] for j in kept] for row in rows], {}
        for k, j in enumerate(kept):
            unit = [int(i == k) for i in range(len(kept))]
            if self.names[j] is not None:
                up, down = (not in_cone(goal, reduced) for goal in (minus(unit), unit))
                if up or down:
                    diverging[self.names[j]] = "either" if up and down else "+inf" if up else "-inf"
        others = [row for row, is_strict in zip(rows, strict, strict=True) if not is_strict]
        dropped = dependent_columns(others, width)
        can_drop = self.arguments["kind"] in ("binomial", "grouped", "poisson")
        return {
            "separation": "complete"
            if all(strict)
            else "quasi-complete"
            if any(strict)
            else "none",
            "separated_rows": sorted(
                {i for (i, _), own in zip(self.signed, strict, strict=True) if own}
            ),
            "omitted": [self.names[j] for j in omitted if self.names[j]],
            "diverging": diverging,
            "drop_columns": [self.names[j] for j in dropped if self.names[j]] if can_drop else None,
        }


KINDS = ("binomial", "grouped", "poisson", "multinomial", "ordinal", "conditional", "cox")


def random_case(kind, seed):
    draw = random.Random(f"{kind} {seed}")
    count = draw.randint(6, 9 if kind in ("cox", "multinomial") else 16)

    def column(values):
        own = [*values, *(draw.choice(values) for _ in range(count))][:count]
        return draw.sample(own, count)

    frame = pd.DataFrame({"a": column([-1, 0, 1, 2]), "b": column([0, 0, 0, 3])})
    frame = frame.assign(g=column("pqr"), f=column("uvw"), h=column([5, 6]), s=column([1, 2]))
    frame["c"] = frame.a + 2 * frame.b
    right, names, x = _right_side(frame, draw)
    has_intercept = kind not in ("ordinal", "conditional", "cox")
    if draw.random() < 0.4:
        effects = draw.choice([["f"], ["f", "h"], ["f^h", "s"]])
        right += " | " + " + ".join(effects)
        for effect in effects:
            cells = list(frame[effect.split("^")].itertuples(index=False))
            names = [None] * len(set(cells)) + names
            x = [
                [int(own == c) for c in sorted(set(cells))] + row
                for own, row in zip(cells, x, strict=True)
            ]
    elif has_intercept:
        names, x = ["(Intercept)", *names], [[1, *row] for row in x]
    y = column({"grouped": [0, 0, 1, 2], "poisson": [0, 0, 0, 4]}.get(kind, [0, 1]))
    y = column([0, 1, 2]) if kind in ("multinomial", "ordinal") else y
    if draw.random() < 0.4:
        y = [sorted(y)[rank] for rank in frame.a.rank(method="first").astype(int) - 1]
    frame["y"], frame["t"] = y, column(range(count if seed % 2 else 3))
    arguments = {"kind": kind, "formula": f"y ~ {right}"}
    names, signed = _signed(kind, frame, names, x, arguments, seed)
    return Case(frame, arguments, names, signed)


def _right_side(frame, draw):
    a, b, q, r = frame.a, frame.b, frame.g == "q", frame.g == "r"
    right, columns = draw.choice(
        [
            ("a", {"a": a}),
            ("a + b + c", {"a": a, "b": b, "c": frame.c}),
            ("b + g", {"b": b, "g=q": q, "g=r": r}),
            ("a * b", {"a": a, "b": b, "a:b": a * b}),
            ("a:g + a", {"a": a, "a:g=q": a * q, "a:g=r": a * r}),
            ("I(a**2) + C(g, ref='q')", {"I(a**2)": a**2, "g=p": frame.g == "p", "g=r": r}),
        ]
    )
    return right, list(columns), pd.DataFrame(columns).astype(int).to_numpy().tolist()


def _signed(kind, frame, names, x, arguments, seed):
    y, t, s, rows = frame.y.tolist(), frame.t.tolist(), frame.s.tolist(), range(len(frame))
    pairs = list(itertools.permutations(rows, 2))

    def difference(i, j):
        return i, [p - q for p, q in zip(x[i], x[j], strict=True)]

    if kind == "binomial":
        return names, [(i, x[i] if y[i] else minus(x[i])) for i in rows]
    if kind == "grouped":
        arguments["formula"] = arguments["formula"].replace("y", "cbind(y, t)", 1)
        return names, [(i, x[i]) for i in rows if y[i]] + [(i, minus(x[i])) for i in rows if t[i]]
    if kind == "conditional":
        arguments["strata"] = "s"
        return names, [difference(i, j) for i, j in pairs if s[i] == s[j] and y[i] > y[j]]
    if kind == "cox":
        arguments["formula"] = arguments["formula"].replace("y", "Surv(t, y)", 1)
        arguments["strata"], s = ("s", s) if seed % 3 == 0 else (None, [0] * len(s))
        return names, [difference(i, j) for i, j in pairs if y[i] and t[j] >= t[i] and s[i] == s[j]]
    arguments["family"], effects = kind, names.count(None)
    if kind == "poisson":
        return names, [(i, minus(x[i])) for i in rows] + [(i, x[i]) for i in rows if y[i]]
    if kind == "ordinal":
        signed = [
            (i, [sign * v for v in [*x[i][:effects], -(cut == 0), -(cut == 1), *x[i][effects:]]])
            for i in rows
            for cut, sign in ((y[i], -1), (y[i] - 1, 1))
            if cut in (0, 1)
        ]
        return [*names[:effects], "0|1", "1|2", *names[effects:]], signed
    places = sorted(itertools.product((1, 2), range(len(names))), key=lambda p: p[1] >= effects)
    signed = [
        (i, [((y[i] == c) - (k == c)) * x[i][j] for c, j in places])
        for i in rows
        for k in range(3)
        if k != y[i]
    ]
    return [names[j] and f"{c}/{names[j]}" for c, j in places], signed
