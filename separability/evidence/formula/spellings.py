"""Rewrite the spellings of R, survival, fixest and patsy into the few that are evaluated.

Each rewritten node keeps the text that the user typed, so names and messages are in their words.
What would need other mathematics is refused here, by its name.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from separability.evidence.formula.syntax import COMPARISONS, Node, name_node, refusal
from separability.evidence.formula.variables import FACTORS, is_rounded, level_of

UNLESS_TEXT = "unless text"
"""Marks the second argument of `i()`, which is a factor if it is text, and else a number."""
_MAX_RANGE = 1000
TRUTHS = {"TRUE": "1", "True": "1", "T": "1", "FALSE": "0", "False": "0", "F": "0"}
_TESTS = (*COMPARISONS, "&", "!")
_SYNONYMS = {"ordered": "factor", "as.ordered": "factor", "as.character": "factor"}
_SPLINE = (
    "is a spline, which is not computed here; put the columns of its basis in the table, or give "
    "diagnose the statsmodels model"
)
_PENALIZED_SPLINE = "is a penalized spline, which is not covered"
_RANDOM_EFFECT = (
    "is a random effect, which is not covered; without it, the findings are about the fixed part "
    "of the model, and say nothing about the variance"
)
_NOT_COVERED = {
    **dict.fromkeys(["ns", "bs", "nsk", "rcs", "lsp", "cr", "cc"], _SPLINE),
    **dict.fromkeys(["pspline", "s", "te", "ti", "t2", "lo"], _PENALIZED_SPLINE),
    **dict.fromkeys(["frailty", "frailty.gamma", "frailty.gaussian", "frailty.t"], _RANDOM_EFFECT),
    "Error": _RANDOM_EFFECT,
    "tt": "is an effect that varies with time, which is not covered",
    "ridge": "is a penalized term, which is not covered",
    "unclass": "numbers a factor's levels; write a test such as g == 'x', or store the numbers",
}


def standard(tree: Node, columns: Collection[str]) -> Node:
    """The tree of `outcome ~ terms | effects` in standard spellings.

    A name such as TRUE is a constant, unless it is one of the `columns`.
    """
    rewriter, (left, right) = _Rewriter(columns), tree.parts
    left = rewriter.value(left)
    if left.kind in ("*", "/", "%in%"):
        left = _node(left, "call", "I", left)
    if right.kind != "|" or right.in_brackets:
        return _with(tree, left, rewriter.term(right))
    terms, effects = right.parts
    if terms.kind == "|" and not terms.in_brackets:
        raise refusal(right, "has a second '|'; all fixed effects follow one, as in 'x | a + b'")
    if (effects.kind, effects.value) == ("number", "0"):
        return _with(tree, left, rewriter.term(terms))
    return _with(tree, left, _with(right, rewriter.term(terms), rewriter.term(effects)))


def _node(typed: Node, kind: str, value: str = "", *parts: Node) -> Node:
    """A new node that stands for the one that was `typed`."""
    return Node(kind, value, parts, typed.text)


def _with(node: Node, *parts: Node) -> Node:
    return replace(node, parts=parts)


def _number(value: object) -> Node:
    return Node("number", str(value), text=str(value))


def _is_test(node: Node) -> bool:
    """Whether the node is plainly true or false, which tells R's "or" from a random effect."""
    if node.kind == "|":
        return all(map(_is_test, node.parts))
    if node.kind == "%in%":
        return node.parts[1].calls("c") or node.parts[1].kind == "list"
    return node.kind in _TESTS


def _arguments(call: Node, *names: str) -> dict[str, Node]:
    """The arguments of a call by their names, matched as R does. The first one is required."""
    named = [part for part in call.parts if part.kind == "keyword"]
    found = {part.value: part.parts[0] for part in named}
    free = [name for name in names if name not in found]
    found.update(zip(free, (part for part in call.parts if part.kind != "keyword"), strict=False))
    if len(found) < len(call.parts) or names[0] not in found or found.keys() - set(names):
        raise refusal(call, f"takes only these arguments here: {', '.join(names)}")
    return found


class _Rewriter:
    """Rewrites terms, in which "*" crosses variables, and values, in which it multiplies."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = columns
        self.spelled_out = 0
        """How many numbers the ranges that were read so far stand for."""
        self.calls: dict[str, Callable[[Node], Node]] = {
            **dict.fromkeys(FACTORS, self._factor),
            **dict.fromkeys(["as.numeric", "as.double"], self._as_number),
            "Surv": self._survival,
            "i": self._indicators,
            "log": self._logarithm,
            "log1p": self._logarithm_of_one_plus,
            "poly": self._polynomial,
            "relevel": self._relevel,
            "scale": self._scale,
            "strata": self._strata,
        }

    def term(self, node: Node) -> Node:
        if _is_test(node):
            if node.kind in COMPARISONS and not node.in_brackets and node.parts[0].kind == "sum":
                raise refusal(node, "compares a whole sum; put the comparison inside I()")
            return _node(node, "call", "I", self.value(node))
        if node.kind in ("|", "||"):
            raise refusal(node, _RANDOM_EFFECT)
        if node.kind == "index" and len(node.parts) > 1:
            raise refusal(
                node,
                "is a varying slope; write g[[x]] as the term C(g):x, and for g[x] also keep g "
                "among the fixed effects",
            )
        if node.kind in ("sum", "minus", ":", "*", "/", "^", "%in%"):
            return _with(node, *map(self.term, node.parts))
        value = self.value(node)
        return _node(node, "call", "I", value) if value.kind == "%in%" else value

    def value(self, node: Node) -> Node:
        if node.kind == "number":
            return replace(node, value=node.value.removesuffix("L"))
        if node.kind == "call":
            return self._call(node)
        if node.kind == "%in%":
            return self._membership(node, *node.parts)
        if node.kind in ("&&", "||"):
            raise refusal(node, f"does not work row by row; write {node.kind[0]!r} once")
        parts = list(map(self.value, node.parts))
        if node.kind in ("&", "|", "!"):
            return _logic(node, parts)
        if node.kind in ("==", "!=", "keyword"):
            parts = sorted(map(self._constant, parts), key=lambda part: part.kind == "string")
        elif node.kind in COMPARISONS and parts[0].kind in COMPARISONS and not parts[0].in_brackets:
            raise refusal(node, "chains comparisons; join them with '&'")
        elif node.kind == "/" and parts[1].kind != "number" and _is_exact_constant(parts[1]):
            return _node(node, "/", "by a constant", *parts)
        elif node.kind == "^":
            return _power(node, *parts)
        return _with(node, *parts)

    def _constant(self, node: Node) -> Node:
        """TRUE and FALSE as 1 and 0, and any other node as it is."""
        if node.kind == "name" and node.value in TRUTHS and node.value not in self.columns:
            return _node(node, "number", TRUTHS[node.value])
        return node

    def _switch(self, node: Node) -> bool:
        """The value of an argument such as `raw=TRUE`."""
        if node.kind != "name" or node.value not in TRUTHS:  # R's `center=1` subtracts 1
            raise refusal(node, "should be TRUE or FALSE")
        return TRUTHS[node.value] == "1"

    def _levels(self, node: Node) -> list[Node]:
        """The strings and numbers of `c(...)`, `[...]`, `1:3`, or a single one."""
        if node.kind == "list" or node.calls("c"):
            return [level for part in node.parts for level in self._levels(part)]
        if node.kind != ":":
            return [self._constant(self.value(node))]
        usage = refusal(node, f"should be a range of at most {_MAX_RANGE:,} whole numbers")
        ends = [level_of(self.value(part), usage) for part in node.parts]
        if not all(re.fullmatch("-?[0-9]{1,18}", end) for end in ends):
            raise usage
        first, last = map(int, ends)
        if abs(last - first) >= _MAX_RANGE:
            raise usage
        step = 1 if first <= last else -1
        self.spelled_out += abs(last - first)
        if self.spelled_out > 100 * _MAX_RANGE:
            raise refusal(node, "is one range too many; list the levels")
        return list(map(_number, range(first, last + step, step)))

    def _membership(self, node: Node, value: Node, listed: Node) -> Node:
        usage = refusal(node, "should be like g %in% c('x', 'y')")
        levels = [Node("string", level_of(level, usage)) for level in self._levels(listed)]
        return _node(node, "%in%", "levels", self.value(value), *levels)

    def _call(self, call: Node) -> Node:
        function = call.value.rpartition("::")[2]
        call = replace(call, value=_SYNONYMS.get(function, function))
        if function in _NOT_COVERED:
            raise refusal(call, _NOT_COVERED[function])
        if function.endswith(".isin") and len(call.parts) == 1:
            return self._membership(call, name_node(function.removesuffix(".isin")), *call.parts)
        if call.value in self.calls:
            return self.calls[call.value](call)
        return _with(call, *map(self.value, call.parts))

    def _factor(self, call: Node) -> Node:
        parts = list(map(self.value, call.parts[:1]))
        for option in call.parts[1:]:
            if option.calls("c"):  # R's second argument
                option = _node(option, "keyword", "levels", option)
            if (option.kind, option.value) == ("keyword", "levels"):
                listed = option.parts[0]
                if listed.kind == ":":
                    listed = _node(listed, "list", "", listed)
                parts.append(_with(option, _with(listed, *self._levels(listed))))
            elif re.fullmatch(r"Sum|Helmert|Poly|Diff|contr\.\w+|sum|helmert", option.value):
                raise refusal(call, "has other contrasts; without them the same rows are separated")
            elif (option.kind, option.value) != ("keyword", "ordered"):
                parts.append(self._with_constants(option))
        return _with(call, *parts)

    def _with_constants(self, node: Node) -> Node:
        return self._constant(_with(node, *map(self._with_constants, node.parts)))

    def _relevel(self, call: Node) -> Node:
        given = _arguments(call, "x", "ref")
        if "ref" not in given:
            raise refusal(call, "should be like relevel(g, ref='x')")
        factor, level = self.value(given["x"]), self.value(given["ref"])
        parts = factor.parts if factor.calls(*FACTORS) else [factor]
        # In R a number is the level's position, and only a string is the level itself.
        keyword = "ref at" if level.kind == "number" else "ref"
        return _node(call, "call", "C", *parts, _node(level, "keyword", keyword, level))

    def _indicators(self, call: Node) -> Node:
        """Rewrite fixest's `i(g, x, ref=)`: a column for each level of g but `ref`, times x."""
        given = _arguments(call, "factor_var", "var", "ref")
        second = given.get("var")
        if second and "ref" not in given and (second.calls("c") or not second.names()):
            given["ref"], second = second, None  # as in i(g, 'x'), which names the reference
        parts = [self.value(given["factor_var"])]
        if "ref" in given:
            if given["ref"].names():  # fixest's `ref=TRUE` means the first level, not the level 1
                raise refusal(call, "should name its reference level, as in i(g, ref='x')")
            listed = _node(call, "list", "", *self._levels(given["ref"]))
            parts.append(_node(call, "keyword", "left out", listed))
        factor = _node(call, "call", "C", *parts)
        if second is None:
            return factor
        if second.kind == "name" and second.value[:2] == "i." and second.value not in self.columns:
            other = _node(second, "call", "C", name_node(second.value[2:]))
        else:
            other = self.value(second)
        if not other.calls(*FACTORS):
            other = _node(second, "call", "I", _node(second, "sum", UNLESS_TEXT, other))
        return _node(call, ":", "", factor, other)

    def _as_number(self, call: Node) -> Node:
        """A sum of one part is a number, even if that part is a Boolean."""
        inner = self.value(_arguments(call, "x")["x"])
        return _node(call, "call", "I", _node(call, "sum", "", inner))

    def _logarithm(self, call: Node) -> Node:
        given = {name: self.value(part) for name, part in _arguments(call, "x", "base").items()}
        if (base := given.get("base")) is None:
            return _with(call, given["x"])
        if base.kind == "number" and base.value in ("2", "10"):
            return _node(call, "call", f"log{base.value}", given["x"])
        raise refusal(call, "has a base other than 2 and 10; write I(log(x) / log(base))")

    def _logarithm_of_one_plus(self, call: Node) -> Node:
        inner = self.value(_arguments(call, "x")["x"])
        return _node(call, "call", "log", _node(call, "sum", "", _number(1), inner))

    def _polynomial(self, call: Node) -> Node:
        parts = []
        for part in call.parts:
            if (part.kind, part.value) == ("keyword", "raw"):
                parts.append(_with(part, _number(int(self._switch(part.parts[0])))))
            else:
                parts.append(self.value(part))
        arguments = [part for part in parts if (part.kind, part.value) != ("keyword", "raw")]
        if len(arguments) == 1:  # the default degree
            parts.append(_number(1))
        return _with(call, *parts)

    def _scale(self, call: Node) -> Node:
        given = _arguments(call, "x", "center", "scale")
        inner = self.value(given["x"])
        centres = "center" not in given or self._switch(given["center"])
        scales = "scale" not in given or self._switch(given["scale"])
        if not centres:
            raise refusal(call, "only changes the unit, and so no finding; leave scale() out")
        return _node(call, "call", "scale" if scales else "center", inner)

    def _strata(self, call: Node) -> Node:
        """Leave out the arguments that only say how the strata are labelled."""
        labelling = (("keyword", "shortlabel"), ("keyword", "sep"))
        parts = [self.value(p) for p in call.parts if (p.kind, p.value) not in labelling]
        return _with(call, *parts)

    def _survival(self, call: Node) -> Node:
        given = _arguments(call, "time", "time2", "event", "type")
        kind = given.pop("type").value if "type" in given else "right"
        if kind not in ("right", "counting"):
            raise refusal(call, "is not censored on the right, as Cox's model needs")
        if len(given) == 3:
            raise refusal(call, "has entry times, which are not covered")
        event = given.get("event", given.get("time2", _number(1)))
        return _with(call, self.value(given["time"]), self.value(event))


def _is_exact_constant(node: Node) -> bool:
    return not node.names() and not is_rounded(node)


def _logic(node: Node, parts: list[Node]) -> Node:
    """Write "and", "or" and "not" as a count of the operands that are not 0."""
    if node.kind == "!":
        return _node(node, "==", "", parts[0], _number(0))
    truths = [p if p.kind in COMPARISONS else _node(p, "!=", "", p, _number(0)) for p in parts]
    needed = _number(2 if node.kind == "&" else 1)
    return Node(">=", "logic", (_node(node, "sum", "", *truths), needed), node.text, True)


def _power(node: Node, base: Node, exponent: Node) -> Node:
    """Write a negative power as a quotient, and the power 0.5 as a root."""
    if exponent.kind == "minus":
        return _node(node, "/", "", _number(1), _power(node, base, exponent.parts[0]))
    if exponent.kind == "number" and exponent.value in ("0.5", ".5"):
        return _node(node, "call", "sqrt", base)
    return _with(node, base, exponent)
