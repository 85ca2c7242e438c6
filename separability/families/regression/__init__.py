"""Regression models as signed rows, one file a family. docs/proofs/regression.md has the proofs."""

from typing import Any

from separability.errors import InputError
from separability.families.regression.base import Regression
from separability.families.regression.binomial import Binomial, Classes, choose_classes
from separability.families.regression.conditional import ConditionalLogit
from separability.families.regression.cox import Cox
from separability.families.regression.multinomial import Multinomial
from separability.families.regression.ordinal import Ordinal
from separability.families.regression.poisson import Poisson
from separability.features.formula import Frame

_BY_NAME = {"multinomial": Multinomial, "ordinal": Ordinal, "poisson": Poisson}
FAMILIES = ("binomial", *_BY_NAME)
"""Those that are asked for by name. Strata and `Surv` ask for the other two."""


def regression(
    frame: Frame, family: str, positive: Any = None, negative: Any = None
) -> tuple[Regression, Classes | None]:
    """The model that is meant, with its two classes if it has them."""
    response, strata = frame.formula.response, frame.formula.strata
    if family != "binomial" and (response or strata):
        cause = {"cbind": "cbind() is for the binomial family", "Surv": "Surv() means Cox's model"}
        raise InputError(
            f"{cause.get(response or '', '--strata means a conditional logit')}; "
            "leave out --family" + ", or put the strata after '|'" * (not response)
        )
    if family == "binomial" and not response:
        frame, classes = choose_classes(frame, positive, negative)
        return (ConditionalLogit if strata else Binomial)(frame, classes), classes
    if positive is not None or negative is not None:
        raise InputError("only an outcome of two classes has a positive one; leave out --positive")
    if response == "Surv":
        return Cox(frame), None
    if strata:
        raise InputError("cbind() takes no --strata; put the strata after '|', as a fixed effect")
    return Binomial(frame, None) if response else _BY_NAME[family](frame), None
