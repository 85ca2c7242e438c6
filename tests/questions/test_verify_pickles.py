"""The results of `verify` survive pickling, so that they can leave a process pool."""

import pickle

import pytest

import separability as sep

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
MANY = [[k, k * k] for k in range(0, 66, 3)]


def copied(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.parametrize(
    ("X", "y", "options"),
    [
        pytest.param(SQUARE, [0, 0, 0, 1], {"margin": True}, id="separable"),
        pytest.param(SQUARE, [0, 1, 1, 0], {}, id="inseparable"),
        pytest.param(SQUARE[1:], [1, 1, 0], {"intercept": False}, id="through the origin"),
        pytest.param(SQUARE, [0, 1, 1, 0], {"degree": "auto"}, id="least degree"),
        pytest.param(SQUARE, [0, 1, 1, 0], {"width": 9, "activation": "tanh"}, id="network"),
        pytest.param(SQUARE, [0, 1, 2, 0], {"margin": True}, id="three classes"),
        pytest.param(MANY, list(range(22)), {}, id="many classes"),
        pytest.param("examples/parts.csv", None, {"drop": ["width"]}, id="file"),
        pytest.param("rings", None, {}, id="built-in data"),
    ],
)
def test_a_pickled_result_does_all_that_the_original_does(X, y, options, used_before, request):
    X = request.config.rootpath / X if X == "examples/parts.csv" else X
    result = sep.verify(X, y, **options)
    if used_before:  # this fills the result's caches, which are pickled with it
        result.to_json(), result.certificate(), getattr(result, "pairs", None)
    copy = copied(result)
    assert copy.to_json() == result.to_json()
    assert (copy.headline(), copy.facts()) == (result.headline(), result.facts())
    assert list(map(repr, getattr(copy, "pairs", ()))) == [*map(repr, getattr(result, "pairs", ()))]
    assert sep.check(copy.with_margin().certificate(), X, y).valid


def test_a_margin_pickles():
    margin = sep.max_margin(SQUARE, [0, 0, 0, 1])
    copy = copied(margin)
    assert (copy.lower, copy.upper, copy.support_rows) == (margin.lower, margin.upper, (1, 2, 3))
