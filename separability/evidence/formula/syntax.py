"""Parse the text of a formula into a tree. The text is never run as code."""

import re
from dataclasses import dataclass, field
from operator import eq, ge, gt, le, lt, ne

from separability.errors import InputError

MAX_FORMULA_LENGTH = 200_000
MAX_NESTING = 60

COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_PRECEDENCE = {"~": 1, "|": 2, "+": 4, "-": 4, "*": 5, "/": 5, ":": 6, "**": 8, "^": 8}
"""An operator with a higher number binds more tightly."""
_PRECEDENCE |= dict.fromkeys(COMPARISONS, 3)
_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,3})?(?![\w.]))
    | (?P<name>(?![0-9])[\w.]+)
    | `(?P<quoted>(?:[^`]|``)+)`
    | (?P<string>'[^']*'|"[^"]*")
    | (?P<mark>\*\*|[<>=!]=|[-+*/:^~|()\[\],=<>])
    | (?P<end>\Z)
    | (?P<other>\S))""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Node:
    """A part of a formula. Two nodes are equal if they differ only in spaces and brackets."""

    kind: str
    """One of "name", "number", "string", "call", "keyword", "list", "sum", "minus" and ".", or
    else a binary operator such as "*"."""
    value: str = ""
    """A name, a number's digits, a string's content, or the name of a function or keyword."""
    parts: tuple["Node", ...] = ()
    """The operands or arguments."""
    text: str = field(default="", compare=False)
    """The node as it is written in the formula."""
    depth: int = field(default=0, compare=False)

    def names(self) -> list[str]:
        """The names of the columns in this node, in order."""
        if self.kind == "name":
            return [self.value]
        return [name for part in self.parts for name in part.names()]


def name_node(name: str) -> Node:
    """The node for the column of this name."""
    return Node("name", name, text=name)


def written(name: str) -> str:
    """A column's name as a formula must write it.

    >>> written("age"), written("mass (kg)")
    ('age', '`mass (kg)`')
    """
    return name if name.isidentifier() and name.isascii() else f"`{name.replace('`', '``')}`"


def parse(text: str) -> Node:
    """The tree of a formula. Raises `InputError` if the text is malformed.

    >>> [part.kind for part in parse("y ~ a * b - 1").parts[1].parts]
    ['*', 'minus']
    """
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"the formula has more than {MAX_FORMULA_LENGTH:,} characters, the limit")
    parser = _Parser(text)
    tree = parser.expression(0)
    if parser.token.lastgroup != "end":
        raise parser.unexpected("an operator such as '+'; put backticks around an odd name")
    return tree


class _Parser:
    """A parser by precedence climbing. `token` is the next token, and `end` ends the last one."""

    def __init__(self, text: str) -> None:
        self.text, self.end, self.nesting = text.strip(), 0, 0
        self.tokens = _TOKEN.finditer(self.text)
        self.token = next(self.tokens)

    def advance(self) -> None:
        self.end, self.token = self.token.end(), next(self.tokens)

    def accept(self, mark: str) -> bool:
        """Pass over the next token if it is this mark, and say whether it was."""
        if found := self.token["mark"] == mark:
            self.advance()
        return found

    def unexpected(self, expected: str) -> InputError:
        found = self.token[0].strip()
        place = self.token.end() - len(found) + 1
        where = f"has {found[:40]!r} at character {place}" if found else "ends"
        return InputError(f"the formula {where}, where it needs {expected}")

    def node(self, start: int, kind: str, value: str = "", *parts: Node) -> Node:
        """A node whose text runs from `start` to the last token that was read."""
        depth = 1 + max((part.depth for part in parts), default=0)
        _check_depth(depth)
        return Node(kind, value, parts, self.text[start : self.end].strip(), depth)

    def expression(self, weakest: int) -> Node:
        """Read an expression, as far as its operators bind more tightly than `weakest`."""
        self.nesting += 1
        _check_depth(self.nesting)
        start, left = self.token.start(), self.operand()
        while (precedence := _PRECEDENCE.get(mark := self.token["mark"], 0)) > weakest:
            if mark in ("+", "-"):
                # A sum is flat, so that thousands of terms are no deeper than two.
                parts = [left]
                while self.token["mark"] in ("+", "-"):
                    parts.append(self.signed(precedence))
                left = self.node(start, "sum", "", *parts)
            else:
                self.advance()
                is_power = mark in ("**", "^")
                # Powers group from the right, and all other operators from the left.
                right = self.expression(precedence - 1 if is_power else precedence)
                left = self.node(start, "^" if is_power else mark, "", left, right)
        self.nesting -= 1
        return left

    def signed(self, weakest: int) -> Node:
        """Read "+" or "-", and the expression that follows."""
        start, is_minus = self.token.start(), self.token["mark"] == "-"
        self.advance()
        inner = self.expression(weakest)
        return self.node(start, "minus", "", inner) if is_minus else inner

    def operand(self) -> Node:
        """Read a number, a string, a name, a call, a list, or an expression in brackets."""
        token, start = self.token, self.token.start()
        if token["mark"] in ("+", "-"):
            return self.signed(_PRECEDENCE[":"])
        if self.accept("("):
            inner = self.expression(0)
            if not self.accept(")"):
                raise self.unexpected("')'")
            return inner
        if self.accept("["):
            return self.node(start, "list", "", *self.arguments("]"))
        if token.lastgroup not in ("number", "string", "name", "quoted"):
            raise self.unexpected("a column")
        self.advance()
        if token["number"]:
            return self.node(start, "number", token["number"])
        if token["string"]:
            return self.node(start, "string", token["string"][1:-1])
        if token["quoted"]:
            return name_node(token["quoted"].replace("``", "`"))
        if not self.accept("("):
            return Node(".", text=".") if token["name"] == "." else name_node(token["name"])
        parts = self.arguments(")")
        if token["name"] == "Q" and [part.kind for part in parts] == ["string"]:
            return name_node(parts[0].value)  # patsy's way to quote a name
        return self.node(start, "call", re.sub(r"^(np|numpy)\.", "", token["name"]), *parts)

    def arguments(self, closing: str) -> list[Node]:
        """Read arguments that are separated by commas, and the closing bracket."""
        parts: list[Node] = []
        while not self.accept(closing):
            if parts and not self.accept(","):
                raise self.unexpected(f"',' or {closing!r}")
            start, part = self.token.start(), self.expression(_PRECEDENCE["|"])
            if part.kind == "name" and self.accept("="):
                part = self.node(start, "keyword", part.value, self.expression(_PRECEDENCE["|"]))
            parts.append(part)
        return parts


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"the formula is nested more than {MAX_NESTING} deep, the limit")
