"""Imports point down the layers only, and the checker stands alone."""

import ast
import graphlib
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
LAYERS = [
    {"__init__", "__main__"},
    {"cli", "estimators", "old_pickles"},
    {"questions"},
    {"diagnosis"},
    {"families"},
    {"features"},
    {"tables"},
    {"solver"},
    {"points"},
    {"checker"},
    {"evidence"},
    {"support"},
    {"errors", "version"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
MAY_USE_THEORY = {"questions"}
OPEN_TO_COMMANDS = {"cli", "questions", "support", "errors", "version"}
CALLING_A_NETWORK = ["features", "networks", "rounded"]
"""The one import that points up. `Network.__call__` makes it, and nothing there imports back."""
OPTION_DECLARATIONS = [["tables", "options"], ["features", "networks", "options"]]


def part_of(path):
    return path.relative_to(ROOT / "separability").parts[0].removesuffix(".py")


def imports(path, everywhere=True):
    """The dotted names that a file imports: anywhere, or as soon as it is loaded."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree) if everywhere else tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def sources(folder):
    found = sorted((ROOT / folder).rglob("*.py"))
    assert found
    return found


def test_imports_point_down():
    upward = [
        (str(path.relative_to(ROOT)), ".".join(name))
        for path in sources("separability")
        for name in imports(path)
        if name[0] == "separability"
        and name[1:2] != [part_of(path)]
        and (part_of(path), name) != ("cli", ["separability"])  # the public API
        and (part_of(path), name[1:-1]) != ("evidence", CALLING_A_NETWORK)
        and DEPTH.get("".join(name[1:2]), 0) <= DEPTH[part_of(path)]
    ]
    assert upward == []


def test_the_commands_are_built_on_the_questions():
    below = [
        (path.name, ".".join(name))
        for path in sources("separability/cli")
        for name in imports(path)
        if name[0] == "separability"
        and not OPEN_TO_COMMANDS.issuperset(name[1:2])
        and name[1:-1] not in OPTION_DECLARATIONS
    ]
    assert below == []


def test_only_the_questions_import_the_checker():
    users = {
        part_of(path)
        for path in sources("separability")
        for name in imports(path)
        if name[:2] == ["separability", "checker"]
    }
    assert users == {"questions", "checker"}


def test_proposing_and_proving_do_not_know_each_other():
    for own, other in ("propose", "prove"), ("prove", "propose"):
        for path in sources(f"separability/solver/{own}"):
            assert ["solver", other] not in [name[1:3] for name in imports(path)], path


def test_theory_stands_apart():
    assert not [p for p in sources("theory") for name in imports(p) if name[0] == "separability"]
    users = {part_of(p) for p in sources("separability") for n in imports(p) if n[0] == "theory"}
    assert users <= MAY_USE_THEORY


@pytest.mark.parametrize(
    "path",
    sources("separability/checker") + sources("separability/evidence"),
    ids=lambda path: path.name,
)
def test_the_checker_uses_the_standard_library(path):
    """Only the readers of binary formats may load a library, and only once they are used.

    Two modules speed up large networks with NumPy. The checker does without them if it is missing.
    """
    used = {name[0] for name in imports(path, everywhere="readers" not in path.parts)}
    if path.parts[-2:] in (("maps", "digits.py"), ("maps", "screen.py")):
        used.remove("numpy")
    assert used - sys.stdlib_module_names <= {"separability"}


def modules():
    """The file of each module of the two packages, by its dotted name."""
    paths = sources("separability") + sources("theory")
    names = (path.relative_to(ROOT).with_suffix("").parts for path in paths)
    return {
        ".".join(name).removesuffix(".__init__"): path
        for name, path in zip(names, paths, strict=True)
    }


@pytest.mark.slow
def test_no_import_cycle():
    """Imports inside functions count, and so does a module's full name in a string."""
    files = modules()
    graph = {}
    for module, path in files.items():
        tree = ast.parse(path.read_text(encoding="utf-8"))
        used = {n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and n.value in files}
        used = {name for name in used if "." in name}
        for name in imports(path):
            whole = ".".join(name)
            used.add(whole if whole in files else ".".join(name[:-1]))
        graph[module] = used & files.keys() - {module}
    graphlib.TopologicalSorter(graph).prepare()  # raises CycleError, which lists the cycle
