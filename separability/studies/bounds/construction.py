"""GS22's deterministic network and readout for a table, and their files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from separability.evidence.certificate import Certificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.network import Network
from separability.evidence.numerals import rational_text
from separability.studies.bounds.hyperplanes import draw_hyperplanes
from separability.studies.sweep.folder import claim
from separability.support.figures import drawing
from separability.support.files import PathLike, write_text
from separability.support.magnitudes import size_text
from separability.tables import TwoClasses
from theory import Dataset, Layer, Readout
from theory.rationals import show

FORMAT = 1
OUTPUTS = ("network.json", "readout.json", "certificate.json", "hyperplanes.png")


@dataclass(frozen=True, repr=False)
class Construction:
    """Algorithm 1's `network`, and Algorithm 2's `hyperplane` on its features."""

    question: TwoClasses
    data: Dataset
    layer: Layer
    readout: Readout
    lean: bool
    network: Network
    hyperplane: Hyperplane
    _certificate: Certificate

    def certificate(self) -> Certificate:
        """Exact evidence that the hyperplane separates the features, which `check` confirms."""
        return self._certificate

    def __repr__(self) -> str:
        margin = size_text(self.readout.log10_margin)
        return f"<Construction: {len(self.layer.centres):,} neurons, margin {margin}>"

    def to_json(self) -> dict[str, Any]:
        """A summary, without the weights."""
        return {
            "verdict": "separable",
            "rows": self.data.count,
            "columns": self.data.dimension,
            "neurons": len(self.layer.centres),
            "neurons_used": sum(map(bool, self.readout.coefficients)),
            "readout": "lean" if self.lean else "printed",
            "radius": show(self.data.radius, 12),
            "gap": show(self.data.gap, 12),
            "gamma": show(self.layer.gamma, 12),
            "log10_margin": self.readout.log10_margin,
            "log10_guaranteed_margin": self.layer.log10_guaranteed_margin,
        }

    def save(self, folder: PathLike) -> list[Path]:
        """Write the network, readout, certificate and, for planar data, a figure; list them."""
        folder = claim_folder(folder)
        network, readout, certificate, picture = paths = [folder / name for name in OUTPUTS]
        self._certificate.save(certificate)
        self.network.save(network)
        stored = {
            "format": FORMAT,
            "rows": self.question.table.source_rows(self.layer.centres),
            "coefficients": [rational_text(a) for a in self.readout.coefficients],
        }
        write_text(readout, json.dumps(stored) + "\n")
        if self.data.dimension != 2:
            picture.unlink(missing_ok=True)  # it would show an earlier construction
            return paths[:-1]
        self._draw(picture)
        return paths

    def _draw(self, path: Path) -> None:
        table, negative = self.question.table, self.question.negative
        other = "the rest" if negative is None else table.classes[negative]
        with drawing(path, (7.5, 6.5)) as figure:
            axes = figure.subplots()
            draw_hyperplanes(
                axes,
                self.data,
                self.layer,
                classes=(f"+ {table.classes[self.question.positive]!s:.30}", f"− {other!s:.30}"),
                columns=(table.columns[0][:60], table.columns[1][:60]),
            )
            axes.set_title(f"Algorithm 1's {len(self.layer.centres):,} hyperplanes, in order")


def claim_folder(folder: PathLike) -> Path:
    """Make the folder, unless that would overwrite something that no construction wrote."""
    claim(Path(folder), {"command": "construct"}, OUTPUTS)
    return Path(folder)
