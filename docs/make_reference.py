"""Write reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any, Union, get_args, get_origin, get_type_hints

from separability.features.networks.options import OPTIONS, NetworkKeywords, keyword_types
from separability.tables.options import FLAGS, ReadKeywords

PAGE = Path(__file__).with_name("reference.md")
MODULES = ("separability", "separability.estimators", "theory")
KEYWORD_GROUPS = {"reading keywords": ReadKeywords, "network keywords": NetworkKeywords}
OPENING = """\
# Reference

`python docs/make_reference.py` writes this page from the docstrings.
[Python](python.md) is the tour.
"""


def definition(value: Any) -> Any:
    """The syntax tree of a function or class. Its annotations are as written, in any Python."""
    if inspect.isclass(value) and value.__module__ == "separability":
        # For the sake of pickles, this class names the package, so `inspect` cannot find its file.
        module = ast.parse(inspect.getsource(inspect.getmodule(value.__repr__)))
        return next(node for node in module.body if getattr(node, "name", "") == value.__name__)
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def signature(name: str, function: Any) -> str:
    """A function's signature, with each group of shared keywords under its name."""
    tree = definition(function)
    arguments = tree.args
    if arguments.args and arguments.args[0].arg in ("self", "cls"):
        del arguments.args[0]
    accepted = inspect.signature(function).parameters
    if arguments.kwarg is not None and arguments.kwarg.arg not in accepted:
        own = {"self", *(each.arg for each in (*arguments.args, *arguments.kwonlyargs))}
        groups = [
            f"<{title}>"
            for title, group in KEYWORD_GROUPS.items()
            if group.__annotations__.keys() <= accepted.keys()
        ]
        shared = {key for title in groups for key in KEYWORD_GROUPS[title[1:-1]].__annotations__}
        rest = [typed(key, accepted[key].annotation) for key in accepted if key not in own | shared]
        arguments.kwarg = None
        arguments.kwonlyargs += [ast.arg(text) for text in (*rest, *groups)]
        arguments.kw_defaults += [None] * (len(arguments.kwonlyargs) - len(arguments.kw_defaults))
    returned = "" if name[0].isupper() or not tree.returns else f" -> {written(tree.returns)}"
    return f"{name}({ast.unparse(arguments)}){returned}"


def written(annotation: ast.expr) -> str:
    return ast.unparse(annotation).strip("'")


def typed(name: str, annotation: Any) -> str:
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    if get_origin(annotation) is Union:
        text = " | ".join(map(inspect.formatannotation, get_args(annotation)))
        text = text.replace("NoneType", "None")
    return f"{name}: " + re.sub(r"\b(?:\w+\.)+", "", text)


def block(code: str) -> str:
    """A signature, with its lines broken between parameters."""
    kept_together = re.sub(r"(?<!,) ", "\0", code)
    lines = textwrap.fill(kept_together, 96, subsequent_indent="    ", break_long_words=False)
    return "```text\n" + lines.replace("\0", " ") + "\n```"


def prose(value: Any) -> str:
    """The docstring, with its examples in blocks."""
    text = inspect.cleandoc(value.__doc__ or "")
    return re.sub(r"^>>> .*(?:\n.+)*", lambda m: f"```text\n{m[0]}\n```", text, flags=re.MULTILINE)


def members(kind: type) -> Iterator[tuple[str, str, str]]:
    """The name, heading and docstring of each public field, property and method."""
    for owner in kind.__mro__:
        if owner.__module__.partition(".")[0] not in MODULES:
            continue
        for node, following in pairwise([*definition(owner).body, None]):
            if isinstance(node, ast.AnnAssign):
                name = ast.unparse(node.target)
                text = following.value.value if isinstance(following, ast.Expr) else ""
                yield name, f"{name}: {written(node.annotation)}", text
            elif isinstance(node, ast.FunctionDef):
                member, text = getattr(owner, node.name), ast.get_docstring(node) or ""
                if callable(member) and not node.name.startswith("_"):
                    yield node.name, signature(node.name, member), text
                elif node.returns is not None:
                    yield node.name, f"{node.name}: {written(node.returns)}", text


def entry(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isfunction(value):
        yield block(signature(name, value))
    elif not inspect.isclass(value):
        yield f"`{value!r:.200}`"
        return
    elif any(getattr(node, "name", "") == "__init__" for node in definition(value).body):
        yield block(signature(name, vars(value)["__init__"]))
    yield prose(value)
    lines: dict[str, str] = {}
    for key, heading, text in members(value) if inspect.isclass(value) else ():
        if not key.startswith("_") and not key.isupper():
            words = " ".join(text.partition(">>>")[0].split())
            lines.setdefault(key, f"- `{heading}`: {words}" if words else f"- `{heading}`")
    yield "\n".join(lines.values())


def keywords() -> Iterator[str]:
    yield "## Reading keywords"
    yield "[Input](input.md) explains them. Each is found from the data unless it is given."
    kinds = get_type_hints(ReadKeywords)
    yield "\n".join(f"- `{typed(key, kinds[key])}`: {flag.text}" for key, flag in FLAGS.items())
    yield "## Network keywords"
    yield prose(NetworkKeywords)
    kinds = keyword_types()
    yield "\n".join(f"- `{typed(key, kinds[key])}`: {each.text}" for key, each in OPTIONS.items())


def page() -> str:
    parts = [OPENING.strip()]
    for module in map(import_module, MODULES):
        parts.append(f"## `{module.__name__}`")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            parts += entry(name, getattr(module, name))
    return "\n\n".join(filter(None, [*parts, *keywords()])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
