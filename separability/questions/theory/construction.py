"""GS22's deterministic network and readout for a table, and their files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.errors import for_caller
from separability.evidence.certificate import Certificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.network import Network
from separability.evidence.numerals import rational_text
from separability.questions.folder import Outputs
from separability.questions.theory.plot import draw_coefficients, draw_hyperplanes
from separability.support.answer import Answer, TimeLimit
from separability.support.files import PathLike, write_text
from separability.support.text import counted, size_text
from separability.tables.table import TwoClasses
from theory import Dataset, Layer, Readout
from theory.rationals import show

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMAT = 1
OUTPUTS = Outputs(
    "construct", ("network.json", "readout.json", "certificate.json", "hyperplanes.png")
)


@dataclass(frozen=True, eq=False, repr=False)
class Construction(Answer):
    """GS22's deterministic network for two classes, and a hyperplane on its features."""

    question: TwoClasses
    """The two classes, as they were read."""
    data: Dataset
    """Their exact geometry."""
    layer: Layer
    """Algorithm 1's neurons, with the row that each cuts off."""
    readout: Readout
    """Algorithm 2's coefficients and margin."""
    lean: bool
    """Whether the coefficients are the smallest that serve."""
    network: Network
    """The layer, in the form that `verify` takes."""
    hyperplane: Hyperplane
    """The readout, on the network's features."""
    _certificate: Certificate

    def certificate(self, time_limit: TimeLimit = None) -> Certificate:
        """Exact evidence that the hyperplane separates the features, which `check` confirms."""
        return self._certificate

    @property
    def table(self) -> "pd.DataFrame":
        """For each neuron, the data row that it cuts off and its exact coefficient."""
        import pandas as pd

        rows = self.question.table.source_rows(self.layer.centres)
        return pd.DataFrame({"row": rows, "coefficient": self.readout.coefficients})

    def facts(self) -> dict[str, str]:
        """What the command prints below its first line."""
        data, layer, summary = self.data, self.layer, self.to_json()
        on_cover = layer.clearance < layer.gamma
        return {
            "read": for_caller("; ".join(self.question.table.notes)),
            "data": f"N = {data.count:,}, d = {data.dimension:,}, R = {show(data.radius)}, "
            f"δ = {show(data.gap)}",
            "layer": f"Algorithm 1 on {'a cover' if on_cover else 'the points'}, with "
            f"γ = {show(layer.gamma)}",
            "readout": f"Algorithm 2 in its {summary['readout']} form, which uses "
            f"{counted(summary['neurons_used'], 'neuron')}",
            "margin": f"{size_text(self.readout.log10_margin)}, where Theorem "
            f"{'2.5' if on_cover else '2.3'} guarantees {size_text(layer.log10_guaranteed_margin)}",
        }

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
        folder = OUTPUTS.claim(folder)
        network, readout, certificate, picture = paths = [folder / name for name in OUTPUTS.names]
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
        self.save_plot(picture)
        return paths

    def _draw(self, ax: "Axes") -> None:
        if self.data.dimension != 2:
            draw_coefficients(ax, self.readout)
            return
        table, negative = self.question.table, self.question.negative
        other = "the rest" if negative is None else table.classes[negative]
        draw_hyperplanes(
            ax,
            self.data,
            self.layer,
            classes=(f"+ {table.classes[self.question.positive]!s:.30}", f"− {other!s:.30}"),
            columns=(table.columns[0][:60], table.columns[1][:60]),
        )
        ax.set_title(f"Algorithm 1's {len(self.layer.centres):,} hyperplanes, in order")

    def _figure_size(self) -> tuple[float, float]:
        return 7.5, 6.5 if self.data.dimension == 2 else 4.5
