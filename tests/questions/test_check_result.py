"""What `check` returns: its sentences, and that it survives a pickle."""

import pickle

import separability as sep

X = [[0, 0], [0, 1], [1, 0], [1, 1], [4, 4]]
LABELS = list("abbac")


def test_a_result_pickles_and_states_what_narrows_its_claim():
    certificate = sep.verify(X, LABELS, positive="c", negative="a").certificate()
    result = sep.check(certificate, X, LABELS)
    assert pickle.loads(pickle.dumps(result)) == result
    assert result.headline().startswith("The certificate is valid for the data: all 3 rows")
    assert result.facts() == {
        "Verdict": "separable",
        "Classes": "'c' against 'a'",
        "Label": "y",
        "Rows": "3 of 5, without 2 of other classes ('b')",
    }


def test_a_conflict_names_how_many_rows_it_needs():
    result = sep.check(sep.verify(X, LABELS).certificate(), X, LABELS)
    assert result.reason.startswith("every linear classifier makes an error within a set of 4 rows")


def test_one_row_at_the_origin_is_counted_in_the_singular():
    rows, labels = [[0], [1]], ["a", "b"]
    result = sep.check(sep.verify(rows, labels, intercept=False).certificate(), rows, labels)
    assert result.reason.startswith("a weighted average of 1 row,")
