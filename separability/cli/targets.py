"""Where a command writes. Every name is settled, and refused if need be, before any work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from separability.cli.options import panel_option
from separability.errors import InputError
from separability.support.figures import check_figure_name
from separability.support.files import check_output

output_option = partial(panel_option, "Files to write", "OUT")


@dataclass(frozen=True)
class Targets:
    """The files to write about one input."""

    certificate: Path | None
    plot: Path | None
    network: Path | None


@dataclass(frozen=True)
class OutputOptions:
    """A folder in place of a file's name gets one file for each input, named after it."""

    certificate: Annotated[
        str | None, output_option("The proof, for `check`. With several FILEs, name a folder.")
    ] = None
    csv: Annotated[str | None, output_option("A report, with a row for each question.")] = None
    plot: Annotated[
        str | None,
        output_option("A picture (.png, .svg or .pdf). With several FILEs, name a folder."),
    ] = None
    save_network: Annotated[str | None, output_option("The network, for `--network`.")] = None

    def plan(
        self, files: Sequence[str], other_inputs: Sequence[str | None]
    ) -> list[tuple[str, Targets]]:
        """Each file with its targets."""
        planned = [
            Targets(
                _target("--certificate", self.certificate, file, ".certificate.json", len(files)),
                _target("--plot", self.plot, file, ".png", len(files)),
                _target("--save-network", self.save_network, file, ".network.json", len(files)),
            )
            for file in files
        ]
        inputs = [part for name in (*files, *other_inputs) if name for part in _parts(name)]
        outputs = [path for each in planned for path in vars(each).values() if path is not None]
        seen = set()
        for path in outputs if self.csv is None else [*outputs, Path(self.csv)]:
            check_output(path, inputs if path.exists() else ())
            if path.resolve() in seen:
                raise InputError(f"{path} would be written twice; give each output its own name")
            seen.add(path.resolve())
        for each in planned:
            if each.plot is not None:
                check_figure_name(each.plot)
        return list(zip(files, planned, strict=True))


def _target(flag: str, given: str | None, file: str, ending: str, files: int) -> Path | None:
    if given is None:
        return None
    if given and Path(given).is_dir():
        return Path(given, ("stdin" if file == "-" else Path(file).name) + ending)
    if given.endswith("/"):
        raise InputError(f"the folder {given} does not exist; create it first")
    if files > 1:
        raise InputError(f"there are {files} files, so {flag} must name a folder that exists")
    return Path(given)


def _parts(name: str) -> list[Path]:
    """The files that hold an input."""
    if name == "-":
        return [Path("/dev/stdin")]
    return list(Path(name).rglob("*.parquet")) if Path(name).is_dir() else [Path(name)]
