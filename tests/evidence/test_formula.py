"""The formula's language."""

import random
from collections import Counter

import pandas as pd
import pytest

import separability as sep
from separability.evidence.formula import Formula
from separability.evidence.formula.terms import column_names

LEVELS = {"g": ["p", "q"], "h": ["u", "v"]}


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("a * g", "(Intercept) a g=q a:g=q"),
        ("0 + g + h", "g=p g=q h=v"),
        ("g:a - 1", "g=p:a g=q:a"),
        ("-1 + a + 1", "(Intercept) a"),
        ("g / a", "(Intercept) g=q g=p:a g=q:a"),
        ("(a + b + g)^2 - b:a", "(Intercept) a b g=q a:g=q b:g=q"),
        ("a:g + g:h", "(Intercept) a:g=p a:g=q g=p:h=u g=q:h=u g=p:h=v g=q:h=v"),
        (". - h | b", "a g=q"),
        ("I(a**2) + I(a ^ 2) + `a` + Q('a')", "(Intercept) I(a**2) a"),
        ("0 + poly(a,2):g", "poly(a,2)1:g=p poly(a,2)2:g=p poly(a,2)1:g=q poly(a,2)2:g=q"),
    ],
)
def test_terms_and_their_columns(right, names):
    formula = Formula(f"y ~ {right}", {name: j for j, name in enumerate("yabgh")})
    terms = formula.coded(lambda variable: LEVELS.get(variable.node.value), has_intercept=True)
    assert " ".join(name for term in terms for name in column_names(term)) == names


@pytest.mark.parametrize("right", ["(" * 5000, "-" * 5000 + "a", "a" + ":a" * 5000, "I(" * 5000])
def test_deep_nesting_is_refused(right):
    with pytest.raises(sep.InputError, match="nested"):
        Formula(f"y ~ {right}", {}).names()


def test_indicators_of_a_constant_are_a_factor():
    indicators, factor = (Formula(f"y ~ {right}", {}, rule=2) for right in ("i(1)", "C(1)"))
    assert indicators.terms == factor.terms


PIECES = (
    "a b g y . 0 1 2 1e999 .5 + - * / : ** ^ | ~ ( ) [ ] , = == < 'p' ` `a` é \0 C( I( log( exp( "
    "poly( center( scale( cbind( Surv( Q( ref= levels= Treatment( __import__( ; lambda "
    "& ! %in% c( i( strata( offset( relevel( factor( TRUE raw= log1p( abs( as.numeric( 1:2"
)
SEEDS = [
    "y ~ a * C( g , ref= 'p' ) - 1",
    "cbind( y , b ) ~ poly( a , 2 ) | g",
    "Surv( a , y ) ~ I( - a ** 2 / b < 1 ) + exp( b )",
    "y ~ ( . ) ^ 2 + center( a ) : I( g == 'p' )",
    "y ~ i( g , a , ref= 'p' ) + I( a > 1 & ! b %in% c( 1 , 2 ) ) + offset( log( b ) )",
    "Surv( a , b ) ~ factor( a > 2 ) * strata( g ) + poly( a , 2 , raw= TRUE )",
]


def fuzz(trials):
    frame = pd.DataFrame({"y": [0, 1, 1, 0], "a": [1, 2, 3, 5], "b": [1, 2, 1, 1], "g": [*"pqpq"]})
    draw, outcomes = random.Random(0), Counter()
    for _ in range(trials):
        pieces = draw.choice(SEEDS).split()
        for _ in range(draw.randint(1, 2)):
            start = draw.randrange(len(pieces))
            pieces[start : start + draw.randint(0, 2)] = draw.choices(
                PIECES.split(), k=draw.randint(0, 2)
            )
        try:
            found = sep.diagnose(frame, formula=" ".join(pieces))
        except sep.InputError:
            outcomes["refused"] += 1
        else:
            outcomes[sep.check(found.certificate(), frame).valid] += 1
    return outcomes


@pytest.mark.slow
def test_any_text_is_refused_or_gets_a_valid_certificate():
    outcomes = fuzz(300)
    assert min(outcomes["refused"], outcomes[True]) > 10
