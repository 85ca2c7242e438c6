"""Regression models as signed rows. docs/proofs/regression.md derives the rows of each family."""

from typing import Any

from separability.errors import InputError, Option
from separability.families.regression.base import Regression
from separability.families.regression.categorical import Multinomial, Ordinal
from separability.families.regression.glm import Binomial, Poisson
from separability.families.regression.outcome import Classes, are_proportions, choose_classes
from separability.families.regression.ranking import ConditionalLogit, Cox
from separability.features.formula import Frame

_BY_NAME = {"multinomial": Multinomial, "ordinal": Ordinal, "poisson": Poisson}
FAMILIES = ("binomial", *_BY_NAME)
"""The families that users name. Strata select the conditional logit, and `Surv` Cox's model."""


def build_regression(
    frame: Frame, family: str, positive: Any = None, negative: Any = None
) -> tuple[Regression, Classes | None]:
    """The model that the formula and the family describe, and its two classes if it has two."""
    response, strata = frame.formula.response, frame.formula.stratifiers
    if family != "binomial" and (response or strata):
        raise _conflicting_family(response)
    if family == "binomial" and not response:
        if not strata and positive is None and negative is None and are_proportions(frame):
            return Binomial(frame, None), None
        frame, classes = choose_classes(frame, positive, negative)
        return (ConditionalLogit if strata else Binomial)(frame, classes), classes
    if positive is not None or negative is not None:
        raise InputError(
            "only an outcome of two classes has a positive class",
            remedies=[f"leave out {Option('positive')}"],
        )
    if response == "Surv":
        return Cox(frame), None
    if strata:
        raise InputError(
            "cbind() takes no strata",
            remedies=["put the strata after '|', as a fixed effect"],
        )
    if response == "cbind":
        return Binomial(frame, None), None
    return _BY_NAME[family](frame), None


def _conflicting_family(response: str | None) -> InputError:
    """The error for a named family where `cbind`, `Surv` or strata already imply another."""
    remedies = [f"leave out {Option('family')}"]
    if response == "cbind":
        return InputError("cbind() is for the binomial family", remedies=remedies)
    if response == "Surv":
        return InputError("Surv() means Cox's model", remedies=remedies)
    remedies.append("put the strata after '|'")
    return InputError("strata mean a conditional logit", remedies=remedies)
