"""The weakenings of error bounds that the TOML files of this folder list."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Weakening:
    """With `new` in place of `old`, which occurs once in `file`, one of `tests` must fail."""

    name: str
    file: str
    old: str
    new: str
    tests: list[str]

    def weakened_source(self):
        source = (ROOT / self.file).read_text(encoding="utf-8")
        if (count := source.count(self.old)) != 1:
            raise LookupError(f"{self.file} holds {self.old!r} {count} times, not once")
        return source.replace(self.old, self.new)


def weakenings():
    return [
        Weakening(f"{path.stem}: {name}", **fields)
        for path in sorted(Path(__file__).parent.glob("*.toml"))
        for name, fields in tomllib.loads(path.read_text(encoding="utf-8")).items()
    ]
