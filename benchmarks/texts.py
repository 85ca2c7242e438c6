"""Sparse data: real text, and tables with several text columns."""

import ast
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

import separability as sep

PACKAGES = ("numpy", "scipy", "pandas", "sklearn", "matplotlib")
SHORTEST_PARAGRAPH = 12


def _paragraphs(package: str) -> list[str]:
    spec, found = find_spec(package), []
    assert spec is not None
    for path in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
        if "tests" not in path.parts:
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    found += (ast.get_docstring(node) or "").split("\n\n")
    return [text for text in found if len(text.split()) >= SHORTEST_PARAGRAPH]


def docstrings(rows: int = 20_000) -> tuple[Any, np.ndarray]:
    """TF-IDF of paragraphs from docstrings, labelled by whether they are NumPy's or SciPy's.

    The few paragraphs that keep it from being separable are left out.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer().build_analyzer()
    distinct = {
        " ".join(sorted(words(text))): package in PACKAGES[:2]
        for package in PACKAGES
        for text in _paragraphs(package)
    }
    chosen = np.random.default_rng(0).permutation(len(distinct))[:rows]
    values = TfidfVectorizer().fit_transform(np.array(list(distinct), object)[chosen])
    labels = np.array(list(distinct.values()))[chosen]
    while overlap := sep.verify(values, labels).overlap_rows:
        kept = np.delete(np.arange(len(labels)), overlap)
        values, labels = values[kept], labels[kept]
    return values, labels


def text_columns(noise: float, rows: int = 100_000, levels: int = 3000) -> tuple[Any, np.ndarray]:
    """Five numbers, and three text columns whose levels are all about as frequent."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((rows, 5)).round(3), columns=list("abcde"))
    scores = table.to_numpy() @ rng.standard_normal(5) + noise * rng.logistic(size=rows)
    for name in ("shop", "product", "town"):
        codes = rng.integers(levels, size=rows)
        table[name] = [f"{name}{code}" for code in codes]
        scores += rng.standard_normal(levels)[codes]
    return table, (scores > 0).astype(int)


def for_scikit_learn(values: Any) -> Any:
    """A sparse matrix with short indices, in which a table's text columns are one-hot."""
    from sklearn.preprocessing import OneHotEncoder

    if isinstance(values, pd.DataFrame):
        numbers = values.select_dtypes("number")
        hot = OneHotEncoder().fit_transform(values.drop(columns=numbers.columns))
        values = scipy.sparse.hstack([numbers.to_numpy(), hot], format="csr")
    indices = values.indices.astype(np.int32), values.indptr.astype(np.int32)
    return scipy.sparse.csr_array((values.data, *indices), values.shape)
