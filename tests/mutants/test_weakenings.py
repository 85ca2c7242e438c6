"""The list behind `make mutants` keeps up with the code."""

import ast

import pytest

from tests.mutants.weakenings import ROOT, weakenings


@pytest.mark.parametrize("weakening", weakenings(), ids=lambda weakening: weakening.name)
def test_a_weakening_applies_and_names_its_tests(weakening):
    ast.parse(weakening.weakened_source())
    assert weakening.tests
    for test in weakening.tests:
        file, _, function = test.partition("::")
        assert f"def {function.partition('[')[0]}" in (ROOT / file).read_text(encoding="utf-8")
