"""A released certificate checks under the rule that its formula was read by."""

import json

import pandas as pd
import pytest

import separability as sep
from tests.release.record_formulas import DIFFERENCES, RECORDED, certificate, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("formula", "difference"), DIFFERENCES.items())
def test_check_says_where_todays_rule_differs(formula, difference):
    stored = json.loads(RECORDED.read_text())[formula]
    features = sep.check(sep.Certificate.from_json(stored), table()).features
    if difference:
        assert difference in features.partition("today's rule")[2]
        assert ("earlier rule" in features) == ("unless" not in difference)
    else:
        assert "rule" not in features
        today = certificate(formula)
        assert all(today[key] == stored[key] for key in ("format", "maps", "reading", "names"))


@pytest.mark.parametrize(
    ("cells", "options", "difference"),
    [
        ("1 1.0 2 2", {"formula": "y ~ C(k)", "categorical": ["k"]}, "spell one number unless"),
        ("1 12e456789 a a", {"formula": "y ~ C(k)"}, None),
        ("a NA b b", {"formula": "y ~ ."}, "miss 'k' when incomplete rows are dropped"),
        ("a NA b b", {"formula": "y ~ k"}, None),
    ],
)
def test_a_difference_that_an_option_decides_is_stated_with_it(
    tmp_path, cells, options, difference
):
    """With these options, today's certificate is the one that rule 1 gave without them."""
    path = tmp_path / "table.csv"
    pd.DataFrame({"y": [0, 1, 0, 1], "k": cells.split()}).to_csv(path, index=False)
    features = sep.check(sep.diagnose(path, **options).certificate(), path).features
    assert "earlier rule" not in features
    assert difference in features if difference else "rule" not in features
