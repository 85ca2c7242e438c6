"""Messages are built from values, in a way that cannot fail on a user's data."""

import ast
import re

import pytest

from tests.test_layering import ROOT, sources


def nodes(paths):
    for path in paths:
        name = str(path.relative_to(ROOT))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield f"{name}:{getattr(node, 'lineno', 0)}", node


def is_text(node):
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def is_condition(node):
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    is_cast = isinstance(node, ast.Call) and ast.unparse(node.func) in ("bool", "isinstance")
    return is_negation or is_cast or isinstance(node, ast.Compare | ast.BoolOp)


@pytest.mark.slow
def test_no_text_is_multiplied_by_a_condition():
    """`"text" * condition` raises where the condition is NumPy's. Repeating a mark is fine."""
    products = [
        place
        for place, node in nodes(sources("separability") + sources("theory"))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        for text, factor in [(node.left, node.right), (node.right, node.left)]
        if is_text(text) and (is_condition(factor) or len(ast.unparse(text)) > len("'..'"))
    ]
    assert products == []


@pytest.mark.slow
def test_only_the_command_spells_out_flags():
    """Elsewhere a message names an `errors.Option`, so that Python's callers see a keyword."""
    paths = [path for path in sources("separability") if path.parent.name != "cli"]
    found = list(nodes(path for path in paths if path.name != "errors.py"))
    docstrings = {id(node.value) for _, node in found if isinstance(node, ast.Expr)}
    declared = {id(node.value) for _, node in found if getattr(node, "arg", "") == "off_flag"}
    flags = [
        f"{place} {node.value}"
        for place, node in found
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if id(node) not in docstrings and id(node) not in declared
        if re.search(r"(^|[ (])--[a-z]", node.value)
    ]
    assert flags == []
