"""How today's rule for reading a formula differs from rule 1, which release c20221a applied.

A certificate is checked under the rule that it states. It states rule 1 wherever both rules give
the same model, so that the earlier release can check it too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from separability.evidence.formula import Formula, LevelsOf
from separability.evidence.formula.syntax import COMPARISONS, Node
from separability.evidence.formula.values import is_close_call, level_name, level_names
from separability.evidence.formula.variables import CENTRING, FACTORS
from separability.support.text import quoted

_FUNCTIONS_OF_RULE_1 = ("I", "poly", "log", "exp", "sqrt", "cbind", "Surv", "c", "Treatment")


@dataclass
class Rule:
    """Applies a rule to a table's values, and records where the choice of rule matters."""

    number: int
    differences: dict[str, None] = field(default_factory=dict)
    """What today's rule does with these values and rule 1 does not, as an ordered set."""
    rounded_tests: dict[str, None] = field(default_factory=dict)
    """The comparisons that took two different numbers for equal."""
    exact_tests: dict[str, None] = field(default_factory=dict)
    """The comparisons that told two numbers apart, though they round to the same double."""

    def prefers_today(self, difference: str) -> bool:
        """Record something that only today's rule does, and say whether to do it."""
        self.differences[difference] = None
        return self.number > 1

    def compare(self, test: Node, pairs: Iterable[tuple[int, int]], denominator: int) -> list[int]:
        """1 for each pair of numerators for which the test holds, and 0 for the others.

        Two columns are compared exactly. Otherwise fractions that round to the same double count
        as equal, as in R, or else `dose == 0.3` would never hold in a column of doubles.
        """
        holds, found = COMPARISONS[test.kind], []
        are_columns = all(part.kind == "name" for part in test.parts)
        has_constant = not all(part.names() for part in test.parts)
        difference = f"compares {quoted(test.text)} exactly"
        for left, right in pairs:
            if is_close_call(left, right, denominator):
                if are_columns and self.prefers_today(difference):
                    self.exact_tests[test.text] = None
                else:
                    numerator, divisor = (left / denominator).as_integer_ratio()
                    has_double = numerator * denominator in (left * divisor, right * divisor)
                    # A constant such as 0.3 is meant to equal its double, so that needs no warning.
                    if not (has_constant and has_double):
                        self.rounded_tests[test.text] = None
                    right = left
            found.append(int(holds(left, right)))
        return found

    def takes_mean_of_all_rows(self, centring: Node) -> bool:
        """Whether a mean includes the rows that are left out.

        This records a difference between the rules, so call it only if those rows change the mean.
        """
        return self.prefers_today(f"centres {quoted(centring.text)} on the rows left out too")

    def level_names(self, node: Node, numerators: Sequence[int], denominator: int) -> list[str]:
        """The names of a numeric factor's levels. Rule 1 joins the levels that print alike."""
        names = [level_name(numerator, denominator) for numerator in numerators]
        difference = f"keeps apart the levels of {quoted(node.text)} that print alike"
        if len(set(names)) < len(names) and self.prefers_today(difference):
            return level_names(numerators, denominator)
        return names


def differences(today: Formula, levels_of: LevelsOf, has_intercept: bool) -> Iterator[str]:
    """What today's rule does with the formula's terms and rule 1 does not."""
    codings = today.codings(levels_of, has_intercept)
    if today.repeats_outcome:
        yield "leaves the outcome out of the terms"
    for node, coding in codings.items():
        if coding.levels is not None and not node.calls(*FACTORS) and coding.variable.is_factor:
            yield f"takes {quoted(node.text)} as a factor"
        elif coding.powers and coding.powers[0] != coding.variable.node:
            yield f"centres the powers in {quoted(node.text)}"
    for node in today.tree.walk():
        if node.value == "by a constant" and node.kind == "/":
            yield f"does not round {quoted(node.text)}"


def in_rule_1(today: Formula) -> Formula | None:
    """The formula under rule 1, or None if only today's rule knows its types or its spellings."""
    if {"date", "string"} & {*(today.types or {}).values()}:
        return None
    earlier = replace(today, rule=1, types=None)
    known = (*_FUNCTIONS_OF_RULE_1, *CENTRING, *FACTORS)
    for node in earlier.tree.walk():
        if node.kind == "%in%" or (node.kind == "call" and node.value not in known):
            return None
        if node.calls(*FACTORS) and [part.kind for part in node.parts[:1]] != ["name"]:
            return None
    return earlier if earlier.tree == today.tree else None
