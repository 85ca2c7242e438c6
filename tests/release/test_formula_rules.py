"""A released certificate checks under the rule that its formula was read by."""

import json

import pytest

import separability as sep
from tests.release.record_formulas import DIFFERENCES, RECORDED, certificate, table


@pytest.mark.parametrize(("formula", "difference"), DIFFERENCES.items())
def test_check_says_where_todays_rule_differs(formula, difference):
    stored = json.loads(RECORDED.read_text())[formula]
    features = sep.check(sep.Certificate.from_json(stored), table()).features
    if difference:
        assert difference in features.partition("earlier rule")[2]
    else:
        assert "rule" not in features
        today = certificate(formula)
        assert all(today[key] == stored[key] for key in ("format", "maps", "reading", "names"))
