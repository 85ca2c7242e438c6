"""Describe the public surface of the installed release, for the recording scripts."""

import inspect
import json
from pathlib import Path

import typer

import separability as sep
import theory
from separability import estimators
from separability.cli.app import app
from tests.release.examples import default_text, printed_keys

NOT_BUILT_BY_USERS = {
    *("BoundComparison", "Certificate", "CheckResult", "Construction", "Diagnosis", "Margin"),
    *("MulticlassResult", "Probe", "Replay", "Result", "Sweep"),
}


def signature(function):
    return [
        f"{p.kind.name} {p.name}" + ("" if p.default is p.empty else f"={default_text(p.default)}")
        for p in inspect.signature(function).parameters.values()
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]


def own_attributes(value):
    """The public attributes of an object, without those that another library's class gives it."""
    ours = ("separability", "theory")
    bases = [c for c in type(value).__mro__ if c.__module__.partition(".")[0] in ours]
    names = {name for c in bases for name in (*vars(c), *vars(c).get("__annotations__", ()))}
    names |= set(getattr(value, "__dict__", ()))
    return [a for a in dir(value) if a in names and a[0] != "_" and not a.endswith("_request")]


def surface(objects, commands):
    exported = {f"{m.__name__}:{n}": getattr(m, n) for m in (sep, theory) for n in m.__all__}
    for name in ("HardMarginClassifier", "RandomFeatures"):
        exported[f"separability.estimators:{name}"] = getattr(estimators, name)
    for name, value in exported.items():
        entry = {"name": name}
        if inspect.isclass(value) and issubclass(value, Exception):
            entry["bases"] = [f"{c.__module__.split('.')[0]}:{c.__name__}" for c in value.__bases__]
        elif value.__name__ not in NOT_BUILT_BY_USERS:
            entry["signature"] = signature(value)
        yield entry
    for name, value in objects.items():
        public = own_attributes(value)
        own = [a for a in public if inspect.ismethod(getattr(value, a))]
        methods = {attribute: signature(getattr(value, attribute)) for attribute in own}
        yield {"object": name, "attributes": public, "methods": methods}
    for name, command in typer.main.get_command(app).commands.items():
        options = [p for p in command.params if p.opts[0][0] == "-"]
        flags = [f + "=1" * (not p.is_flag) for p in options for f in p.opts + p.secondary_opts]
        yield {"subcommand": name, "flags": flags}
    for command in commands:
        yield {"command": command, "keys": printed_keys(command, Path())}


def save(path, entries):
    lines = (json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
    Path(path).write_text("".join(lines))
