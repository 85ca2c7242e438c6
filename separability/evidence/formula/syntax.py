"""Parse the text of a formula into a tree. The text is never run as code."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import eq, ge, gt, le, lt, ne

from separability.errors import InputError

MAX_FORMULA_LENGTH = 200_000
MAX_NESTING = 60

COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_OPERATORS = ["~", "| ||", "& &&", "!", " ".join(COMPARISONS), "+ -", "* /", "%in%", ":", "** ^"]
"""R's operators, from those that bind least tightly to those that bind most tightly."""
_PRECEDENCE = {mark: rank for rank, marks in enumerate(_OPERATORS, 1) for mark in marks.split()}
_NEGATION = _PRECEDENCE.pop("!")
_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,3})?L?(?![\w.]))
    | (?P<name>(?![0-9])[\w.]+(?:::[\w.]+(?=\s*\())?)
    | `(?P<quoted>(?:[^`]|``)+)`
    | (?P<string>'[^']*'|"[^"]*")
    | (?P<mark>\*\*|[<>=!]=|%in%|&&|\|\||[-+*/:^~|&!()\[\],=<>])
    | (?P<end>\Z)
    | (?P<other>\S))""",
    re.VERBOSE,
)


@dataclass(frozen=True, eq=False)
class Node:
    """A part of a formula. Two nodes are equal if they differ only in spaces and brackets."""

    kind: str
    """One of "name", "number", "string", "call", "keyword", "list", "index", "sum", "minus", "!"
    and ".", or else a binary operator such as "*"."""
    value: str = ""
    """A name, a number's digits, a string's content, or the name of a function or keyword."""
    parts: tuple["Node", ...] = ()
    """The operands or arguments."""
    text: str = ""
    """The node as it is written in the formula."""
    in_brackets: bool = False

    def __post_init__(self) -> None:
        _check_depth(self.depth)

    @cached_property
    def depth(self) -> int:
        return max((1 + part.depth for part in self.parts), default=0)

    @cached_property
    def _digest(self) -> bytes:
        """Stands for the whole tree, so that comparing two large nodes takes constant time."""
        own = ascii((self.kind, self.value)).encode()
        return hashlib.sha256(b"".join([own, *(part._digest for part in self.parts)])).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def calls(self, *functions: str) -> bool:
        """Whether the node is a call of one of these functions."""
        return self.kind == "call" and self.value in functions

    def walk(self) -> Iterator["Node"]:
        """This node and all that are inside it, from left to right."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.parts)

    def names(self) -> list[str]:
        """The names of the columns in this node, in order."""
        return [node.value for node in self.walk() if node.kind == "name"]


def refusal(node: Node, problem: str) -> InputError:
    """The error for a part of the formula. `problem` continues a sentence about that part."""
    return InputError(f"in the formula, {node.text[:60]!r} {problem}")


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
        if self.token["mark"] != mark:
            return False
        self.advance()
        return True

    def unexpected(self, expected: str) -> InputError:
        found = self.token[0].strip()
        place = self.token.end() - len(found) + 1
        where = f"has {found[:40]!r} at character {place}" if found else "ends"
        return InputError(f"the formula {where}, where it needs {expected}")

    def node(self, start: int, kind: str, value: str = "", *parts: Node) -> Node:
        """A node whose text runs from `start` to the last token that was read."""
        return Node(kind, value, parts, self.text[start : self.end].strip())

    def expression(self, weakest: int) -> Node:
        """Read an expression, as far as its operators bind more tightly than `weakest`."""
        self.nesting += 1
        _check_depth(self.nesting)
        start, left = self.token.start(), self.operand()
        while self.accept("["):
            left = self.node(start, "index", "", left, *self.arguments("]"))
        while _PRECEDENCE.get(self.token["mark"], 0) > weakest:
            mark = self.token["mark"]
            precedence = _PRECEDENCE[mark]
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
        if is_minus:
            return self.node(start, "minus", "", inner)
        return replace(inner, in_brackets=True) if inner.kind == "minus" else inner  # a + -b

    def operand(self) -> Node:
        """Read a number, a string, a name, a call, a list, or an expression in brackets."""
        token, start = self.token, self.token.start()
        if token["mark"] in ("+", "-"):
            return self.signed(_PRECEDENCE[":"])
        if self.accept("!"):
            return self.node(start, "!", "", self.expression(_NEGATION))
        if self.accept("("):
            inner = self.expression(0)
            if not self.accept(")"):
                raise self.unexpected("')'")
            return replace(inner, in_brackets=True)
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
            start, part = self.token.start(), self.expression(_PRECEDENCE["~"])
            if part.kind == "name" and self.accept("="):
                part = self.node(start, "keyword", part.value, self.expression(_PRECEDENCE["~"]))
            parts.append(part)
        return parts


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"the formula is nested more than {MAX_NESTING} deep, the limit")
