"""Check certificate.json against rows.jsonl, which lie beside this file: `python -I -S check.py`.

The exit status is 0 if the claim holds and 1 if not. Every number is an exact fraction.

The first line of rows.jsonl says where the rows came from. Each other line holds a row's number,
its label, and its non-zero values by column. Below, y is +1 for the second of the certificate's
classes and -1 for the first; a class of null stands for all the other labels.
"""

import json
import re
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

Vector = dict[int, Fraction]
Rows = dict[int, tuple[int, Vector]]  # by row number: y and x

KEYS = {"format", "kind", "verdict", "made_by", "digest", "reading", "classes", "network"}
KEYS |= {"intercept", "hyperplane", "margin", "overlap"}


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "a key occurs twice")
    return dict(pairs)


def is_among(value: object, allowed: Any) -> bool:
    return type(value) is int and value in allowed  # In Python, true and 1.0 are equal to 1.


def number(text: str) -> Fraction:
    require(re.fullmatch("-?[0-9]+(/[0-9]+)?", text), "a number is not an integer or p/q")
    return Fraction(text)


def vector(texts: list[str], length: int) -> Vector:
    require(isinstance(texts, list) and len(texts) == length, f"expected {length} numbers")
    return dict(enumerate(map(number, texts)))


def dot(dense: Vector, x: Vector) -> Fraction:
    return sum((dense[j] * value for j, value in x.items()), Fraction(0))


def signed_rows(lines: list[Any], classes: list[str | None]) -> Rows:
    """The rows of the two classes. Any others take no part."""
    require(isinstance(classes, list) and len(classes) == 2, "expected two classes")
    require(all(isinstance(each, str | None) for each in classes), "a class is not a label")
    require(len({line["row"] for line in lines}) == len(lines), "two rows have one number")
    signs, rows = {classes[0]: -1, classes[1]: 1}, {}
    for line in lines:
        if y := signs.get(line["label"], signs.get(None)):
            rows[line["row"]] = y, {int(j): number(text) for j, text in line["x"].items()}
    require({y for y, _ in rows.values()} == {-1, 1}, "one of the classes has no rows")
    return rows


def through_network(network: Any, rows: Rows, columns: int) -> tuple[Rows, int]:
    """Each layer takes x to scale * f(W x + b). f(h) is slope * h up to 0, then h or a step."""
    names, layers = network["activation"], network["layers"]
    names = [names] * len(layers) if isinstance(names, str) else names
    require(layers and isinstance(names, list), "expected layers, and their activations")
    slopes: Any = {"relu": 0, "step": 0, "linear": 1, "leaky": number(network["leak"])}
    require("leaky" in names or not slopes["leaky"], "only a leaky layer has a leak")
    for name, layer in zip(names, layers, strict=True):
        weights = [vector(neuron, columns) for neuron in layer["weights"]]
        columns = len(weights)
        biases, scale = vector(layer["biases"], columns), number(layer["scale"])
        require(scale > 0, "a scale is not positive")
        for i, (y, x) in rows.items():
            sums = [dot(weights[k], x) + biases[k] for k in range(columns)]
            outputs = [slopes[name] * h if h <= 0 else 1 if name == "step" else h for h in sums]
            rows[i] = y, {k: scale * output for k, output in enumerate(outputs)}
    return rows, columns


def squared_gap(points: Any, rows: Rows, intercept: bool) -> Fraction:
    """The squared length of the sum of weight * y * x, for weights that make averages."""
    total: Vector = {}
    sums = {-1: Fraction(0), 1: Fraction(0)}
    for k, weight in vector(points["weights"], len(points["rows"])).items():
        require(is_among(points["rows"][k], rows), "a weighted row is in neither class")
        require(weight >= 0, "a weight is negative")
        y, x = rows[points["rows"][k]]
        sums[y] += weight
        for j, value in x.items():
            total[j] = total.get(j, 0) + weight * y * value
    sum_to_1 = sums[-1] == sums[1] == 1 if intercept else sums[-1] + sums[1] == 1
    require(sum_to_1, "the weights do not sum to 1 (in each class, if there is an intercept)")
    return dot(total, total)


def check_claim(claim: Any, rows: Rows, columns: int, intercept: bool) -> None:
    if claim["verdict"] == "inseparable":
        # A separator would make each term, and so the sum, of weight * y * (w.x + c) positive.
        require(not {"hyperplane", "margin"} & claim.keys(), "an overlap has no hyperplane")
        require(squared_gap(claim["overlap"], rows, intercept) == 0, "the rows do not cancel")
        return
    require(claim["verdict"] == "separable" and "overlap" not in claim, "the verdict is wrong")
    normal = vector(claim["hyperplane"]["normal"], columns)
    offset = number(claim["hyperplane"]["offset"])
    require(intercept or offset == 0, "the hyperplane does not pass through the origin")
    least = min(y * (dot(normal, x) + offset) for y, x in rows.values())
    require(least > 0, "a row is not strictly on its side of the hyperplane")
    if (margin := claim.get("margin")) is not None:
        lower, upper = number(margin["lower"]), number(margin["upper"])
        require(min(lower, upper) >= 0, "an end of the margin is negative")
        require(lower**2 * dot(normal, normal) <= least**2, "a row is within the lower margin")
        # Each class's average is at least the margin away from any separator, on its own side.
        gap = squared_gap(margin["hull_points"], rows, intercept)
        require(gap <= ((2 if intercept else 1) * upper) ** 2, "the upper margin is not shown")


def check(folder: Path) -> str:
    """Say what the certificate proves, or raise an exception."""
    claim = json.loads((folder / "certificate.json").read_bytes(), object_pairs_hook=unique_keys)
    source, *lines = map(json.loads, (folder / "rows.jsonl").read_bytes().splitlines())
    version, intercept = claim["format"], claim.get("intercept", True)
    require(is_among(version, (1, 2, 3)) and claim["kind"] == "two-class", "the kind is unknown")
    require(claim.keys() <= KEYS and (version > 1 or "intercept" not in claim), "a key is unknown")
    require(isinstance(intercept, bool), "'intercept' is neither true nor false")
    ours, theirs = (json.dumps([each["digest"], each["reading"]]) for each in (claim, source))
    require(ours == theirs, "the certificate is about other data")
    rows, columns = signed_rows(lines, claim["classes"]), source["columns"]
    if "network" in claim:
        require(is_among(claim["network"]["format"], (1, min(version, 2))), "a format is wrong")
        require(claim["network"]["kind"] == "network", "the network's kind is unknown")
        rows, columns = through_network(claim["network"], rows, columns)
    check_claim(claim, rows, columns, intercept)
    said = f"{len(rows)} rows of the classes {claim['classes']!a} are {claim['verdict']}"
    said += " after the network" if "network" in claim else ""
    said += "" if intercept else " through the origin"
    if margin := claim.get("margin"):
        said += f", with a margin from {margin['lower']} to {margin['upper']}"
    return f"{said}\nrows.jsonl was read from its source as {json.dumps(source['reading'])}"


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    try:
        print(f"valid: {check(Path(__file__).parent)}")
    except Exception as error:  # whatever is missing or malformed, nothing is proved
        sys.exit(f"invalid: {error!a}")
