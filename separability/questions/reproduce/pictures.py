"""The two figures that run no trials: Algorithm 1, and the data."""

from pathlib import Path
from typing import Any

import numpy as np

import theory
from separability.points import Floats, Signs
from separability.questions.reproduce.experiments import has_sklearn
from separability.questions.synthetic import built_in
from separability.questions.theory.plot import draw_hyperplanes
from separability.support.figures import COLOURS, MARKERS, drawing
from separability.support.files import write_csv
from separability.support.parallel import single_threaded_blas

_SIX_POINTS: list[list[float]] = [[3, 1], [-2, 2], [1, -2], [-1, -1.5], [0.5, 1], [0, 0]]
_SIX_SIGNS = [1, -1, -1, 1, -1, 1]


def draw_algorithm(path: Path, title: str) -> None:
    """Algorithm 1's hyperplanes on six points, and a CSV file of its neurons."""
    data = theory.Dataset(_SIX_POINTS, _SIX_SIGNS)
    layer = theory.build_layer(data)
    with drawing(path, (7.0, 6.0)) as figure:
        figure.suptitle(title)
        draw_hyperplanes(figure.subplots(), data, layer)
    columns = ("order", "x1", "x2", "label", "w1", "w2", "bias")
    neurons = enumerate(zip(layer.centres, layer.weights, layer.biases, strict=True), 1)
    rows = [
        [order, *_SIX_POINTS[row], _SIX_SIGNS[row], *map(float, (*weights, bias))]
        for order, (row, weights, bias) in neurons
    ]
    write_csv(path.with_suffix(".csv"), columns, (dict(zip(columns, r, strict=True)) for r in rows))


def draw_data(path: Path, title: str) -> None:
    """The rings in the plane and, embedded, in 100 dimensions; and a CSV file of what is shown."""
    values, signs = built_in("rings:100")
    method, embedded = _embed(values)
    views = {"2-D rings": built_in("rings"), f"100-D rings, by {method}": (embedded, signs)}
    with drawing(path, (13.0, 4.6)) as figure:
        figure.suptitle(title)
        *panels, norms = figure.subplots(1, 3)
        for axes, (name, view) in zip(panels, views.items(), strict=True):
            scatter_classes(axes, *view, name)
        for index, sign in enumerate((1, -1)):
            lengths = np.linalg.norm(values[signs == sign], axis=1)
            norms.hist(lengths, np.arange(90, 371, 10), color=COLOURS[index])
        norms.set(title="100-D rings, by norm", xlabel="norm", ylabel="points")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    rows = (
        {"view": name, "x": round(x, 4), "y": round(y, 4), "label": sign}
        for name, (places, labels) in views.items()
        for (x, y), sign in zip(places.tolist(), labels.tolist(), strict=True)
    )
    write_csv(path.with_suffix(".csv"), ("view", "x", "y", "label"), rows)


def scatter_classes(axes: Any, values: Floats, signs: Signs, title: str) -> None:
    """Points in the plane, with a colour and a marker for each class."""
    for index, (sign, label) in enumerate(((1, "positive"), (-1, "negative"))):
        x, y = values[signs == sign].T
        axes.scatter(x, y, s=11, color=COLOURS[index], marker=MARKERS[index], label=label)
    axes.set_title(title)
    axes.set_aspect("equal", adjustable="datalim")


def _embed(values: Floats) -> tuple[str, Floats]:
    with single_threaded_blas():
        if not has_sklearn():
            centred = values - values.mean(axis=0)
            return "PCA", centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        from sklearn.manifold import TSNE

        return "t-SNE", TSNE(method="exact", random_state=0).fit_transform(values)
