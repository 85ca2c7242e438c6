"""The study's figures, drawn from the rows of its CSV files."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separability.points import Floats, Signs
from separability.questions.folder import FigureFile, Row
from separability.questions.reproduce.experiments import FIGURES, PUBLISHED, SHARES, six_point_layer
from separability.questions.sweep.grid import matching
from separability.questions.sweep.plot import add_legend, draw_curve, logarithmic_axis
from separability.questions.synthetic import built_in
from separability.questions.theory.plot import draw_hyperplanes
from separability.support.figures import COLOURS, MARKERS

METRICS = ("probability", "accuracy")
DEPTHS = (1, 2, 3)
SUPPORTS = {"symmetric": "[-λ, λ]", "positive": "[0, 2λ]", "negative": "[-2λ, 0]"}
RINGS = {"rings": "2-D", "rings:100": "100-D"}
_GREY = 7
"""The index in the palette of the colour for the SVM's curves."""


class _Tables(NamedTuple):
    """The rows of each CSV file, by the file's stem."""

    by_name: Mapping[str, list[Row]]

    def rows(self, name: str, **settings: Any) -> list[Row]:
        """The rows of a table that have these settings; none if its experiment was not run."""
        return matching(self.by_name.get(name, []), **settings)


def _algorithm(figure: Any, tables: _Tables) -> None:
    figure.set_size_inches(7.0, 6.0)
    draw_hyperplanes(figure.subplots(), *six_point_layer())


def _data(figure: Any, tables: _Tables) -> None:
    figure.set_size_inches(13.0, 4.6)
    *panels, norms = figure.subplots(1, 3)
    views = dict.fromkeys(row["view"] for row in tables.rows("figure02"))
    for axes, view in zip(panels, views, strict=True):
        rows = tables.rows("figure02", view=view)
        points = np.array([(row["x"], row["y"]) for row in rows])
        _scatter_classes(axes, points, np.array([row["label"] for row in rows]), view)
    values, signs = built_in("rings:100")
    for index, sign in enumerate((1, -1)):
        lengths = np.linalg.norm(values[signs == sign], axis=1)
        norms.hist(lengths, np.arange(90, 371, 10), color=COLOURS[index])
    norms.set(title="100-D rings, by norm", xlabel="norm", ylabel="points")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _scatter_classes(axes: Any, values: Floats, signs: Signs, title: str) -> None:
    """Draw points in the plane, with a colour and a marker for each class."""
    for index, (sign, label) in enumerate(((1, "positive"), (-1, "negative"))):
        x, y = values[signs == sign].T
        axes.scatter(x, y, s=11, color=COLOURS[index], marker=MARKERS[index], label=label)
    axes.set_title(title)
    axes.set_aspect("equal", adjustable="datalim")


def _by_depth(axes: Any, rows: list[Row], y: str = "probability", title: str = "") -> None:
    for depth in DEPTHS:
        draw_curve(axes, matching(rows, depth=depth), "width", y, f"depth {depth}", depth - 1)
    axes.set_title(title)


def _svm_label(rows: list[Row]) -> str:
    return f"the study's SVM ({rows[0]['trials']:,} trials)"


def _one_layer(figure: Any, tables: _Tables) -> None:
    for axes, y in zip(figure.subplots(1, 2), METRICS, strict=True):
        draw_curve(axes, tables.rows("figure03"), "width", y, "exact", 0)
        if svm := tables.rows("svm-2d", depth=1):
            draw_curve(axes, svm, "width", f"svm_{y}", _svm_label(svm), _GREY, "--")


def _depth(name: str, svm_name: str, figure: Any, tables: _Tables) -> None:
    rows, svm = tables.rows(name), tables.rows(svm_name)
    if svm:
        figure.set_figheight(7.6)
    panels = figure.subplot_mosaic("AAABBB;aabbcc" if svm else "AB")
    for key, y in zip("AB", METRICS, strict=True):
        _by_depth(panels[key], rows, y)
    if not svm:
        return
    for key, depth in zip("abc", DEPTHS, strict=True):
        axes, label = panels[key], f"depth {depth}"
        draw_curve(axes, matching(rows, depth=depth), "width", "probability", label, depth - 1)
        theirs = matching(svm, depth=depth)
        draw_curve(axes, theirs, "width", "svm_probability", _svm_label(svm), _GREY, "--")
        axes.set_title(label)


def _bias_size(name: str, figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.6)
    rules = {"same": "the same λ in every layer", "layer": "later layers by the layer rule"}
    for panels, y in zip(figure.subplots(2, 2, sharey="row"), METRICS, strict=True):
        for axes, (rule, title) in zip(panels, rules.items(), strict=True):
            for depth in DEPTHS:
                rows = tables.rows(name, depth=depth, bias_rule=rule if depth > 1 else "layer")
                draw_curve(axes, rows, "max_bias", y, f"depth {depth}", depth - 1)
            axes.set_title(title)


def _supports(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    for panels, y in zip(figure.subplots(2, 3, sharey="row"), METRICS, strict=True):
        for axes, (bias, support) in zip(panels, SUPPORTS.items(), strict=True):
            _by_depth(axes, tables.rows("figure08", bias=bias), y, f"biases on {support}")


def _by_activation(axes: Any, rows: list[Row], y: str) -> None:
    kinds = [("leaky", leak) for leak in (0.1, 0.3, 0.5, 0.7, 0.9)]
    for colour, (kind, leak) in enumerate([("relu", 0), *kinds, ("step", 0), ("linear", 0)]):
        if curve := matching(rows, activation=kind, leak=leak):
            label = f"leak {leak}" if leak else {"relu": "ReLU"}.get(kind, kind)
            draw_curve(axes, curve, "width", y, label, colour, "--" if leak else "-")


def _activations(figure: Any, tables: _Tables) -> None:
    for axes, y in zip(figure.subplots(1, 2), METRICS, strict=True):
        _by_activation(axes, [row for row in tables.rows("figure09") if row["width"] >= 4], y)
        logarithmic_axis(axes, [5, 10, 20, 50, 100, 200, 500])


def _more_activations(figure: Any, tables: _Tables) -> None:
    left, right = figure.subplots(1, 2)
    _by_activation(left, tables.rows("activations-100d"), "probability")
    left.set_title("one layer, 100-D")
    _by_depth(right, tables.rows("deep-step"), title="step, 2-D")
    for axes in (left, right):
        axes.legend(loc="center right")


def _smooth(figure: Any, tables: _Tables) -> None:
    figure.set_figwidth(13.0)
    names = {"relu": "ReLU", "tanh": "tanh", "sigmoid": "sigmoid", "gelu": "GELU", "cos": "cosine"}
    places = {"rings": "2-D rings", "rings:100": "100-D rings", "moons": "moons"}
    for axes, (data, title) in zip(figure.subplots(1, 3), places.items(), strict=True):
        for colour, (activation, label) in enumerate(names.items()):
            rows = tables.rows("smooth", data=data, activation=activation)
            draw_curve(axes, rows, "width", "probability", label, colour)
        axes.set_title(title)
        if data != "rings:100":
            logarithmic_axis(
                axes, [x for x in (2, 5, 10, 20, 50, 100, 200) if x <= rows[-1]["width"]]
            )


def _fixed_bias(figure: Any, tables: _Tables) -> None:
    fixed = {"zero": "0", "fixed-positive": "λ", "fixed-negative": "-λ"}
    for axes, y in zip(figure.subplots(1, 2), METRICS, strict=True):
        for colour, (drawn, mean) in enumerate(zip(SUPPORTS, fixed, strict=True)):
            rows = partial(tables.rows, "figure10")
            draw_curve(axes, rows(bias=drawn), "width", y, f"on {SUPPORTS[drawn]}", colour)
            draw_curve(axes, rows(bias=mean), "width", y, f"fixed at {fixed[mean]}", colour, "--")


def _tied(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    for panels, y in zip(figure.subplots(2, 2), METRICS, strict=True):
        for axes, (data, title) in zip(panels, RINGS.items(), strict=True):
            for tied, label in ((False, "independent"), (True, "tied")):
                rows = tables.rows("tied", data=data, tied=tied)
                draw_curve(axes, rows, "width", y, label, int(tied), "--" if tied else "-")
            axes.set_title(title)


def _gs22(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    files = {"gs22-svm-2d": ("check20.csv", "2-D"), "gs22-svm-100d": ("check21.csv", "100-D")}
    depths = DEPTHS if tables.rows("gs22-svm-2d") else (1,)
    grid = figure.subplots(2, len(depths), squeeze=False)
    for panels, (name, (data, place)) in zip(grid, files.items(), strict=True):
        for axes, depth in zip(panels, depths, strict=True):
            svm = tables.rows(name, depth=depth)
            exact = tables.rows("gs22-exact", data=data, depth=depth) or svm
            draw_curve(axes, exact, "width", "probability", "exact", 0)
            if svm:
                draw_curve(axes, svm, "width", "svm_probability", "the study's SVM", _GREY, "--")
            marks = zip(PUBLISHED[name, depth], SHARES.values(), strict=True)
            known = [(width, share) for width, share in marks if isinstance(width, int)]
            style = {"color": COLOURS[1], "markersize": 8, "label": "published"}
            axes.plot(*zip(*known, strict=True), "X", **style)
            axes.set_title(f"{place}, depth {depth}")


def _draws(figure: Any, tables: _Tables) -> None:
    rows = tables.rows("draws")
    for axes, dimension in zip(figure.subplots(1, 2), (2, 100), strict=True):
        for data in dict.fromkeys(row["data"] for row in rows):
            if data.startswith(f"rings:{dimension},"):
                ours = data.endswith("seed=0")
                label = "the draw in all other figures" if ours else "nine more draws"
                draw_curve(axes, matching(rows, data=data), "width", "probability", label, ours)
                axes.get_lines()[-1].set(marker="", zorder=2 + ours)
                axes.collections[-1].set_alpha(0.2 if ours else 0.04)
        axes.set_title(f"{dimension}-D")


def _deep(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    names = {"deep-2d": "2-D", "deep-100d": "100-D"}
    for panels, (name, place) in zip(figure.subplots(2, 3), names.items(), strict=True):
        rows = tables.rows(name)
        for axes, width in zip(panels, sorted({row["width"] for row in rows}), strict=True):
            for colour, (bias, support) in enumerate(SUPPORTS.items()):
                curve = matching(rows, width=width, bias=bias)
                draw_curve(axes, curve, "depth", "probability", f"biases on {support}", colour)
            axes.set_title(f"{place}, width {width}")


def _harder(figure: Any, tables: _Tables) -> None:
    figure.set_size_inches(13.0, 6.8)
    names = {"spirals": "spirals", "checkerboard": "checkerboard", "rings:2,rings=6": "six rings"}
    digits = tables.rows("digits")
    panels = figure.subplot_mosaic("ABC.;abcd" if digits else "ABC;abc")
    for key, (data, title) in zip("abc", names.items(), strict=True):
        _scatter_classes(panels[key.upper()], *built_in(data), title)
        _by_depth(panels[key], tables.rows("harder", data=data))
    if digits:
        _by_depth(panels["d"], digits, title=f"digits, even or odd ({digits[0]['trials']} trials)")


def _training(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    table = tables.rows("training")
    costs = {"attempts": "networks until one separates", "seconds": "CPU seconds until then"}
    for panels, (cost, label) in zip(figure.subplots(2, 2), costs.items(), strict=True):
        for axes, (data, title) in zip(panels, RINGS.items(), strict=True):
            for colour, way in enumerate(("random", "trained")):
                keys = ["width", *(f"{way}_{cost}{end}" for end in ("", "_low", "_high"))]
                rows = [[row[key] for key in keys] for row in matching(table, data=data)]
                x, y, low, high = np.array(rows, float).T
                ink, unseen = COLOURS[colour], np.isnan(y)
                axes.plot(x, y, marker=MARKERS[colour], markersize=4, color=ink, label=way)
                axes.fill_between(x, low, high, color=ink, alpha=0.16, linewidth=0)
                if unseen.any():
                    note = f"{way}: none separated, so at least"
                    axes.plot(x[unseen], low[unseen], "^", color=ink, fillstyle="none", label=note)
            axes.set(title=title, xlabel="width", ylabel=label, yscale="log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")


def _hinge(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    for panels, name, place in zip(
        figure.subplots(2, 2), FIGURES["hinge"], RINGS.values(), strict=True
    ):
        for axes, y in zip(panels, ("hinge_loss", "accuracy"), strict=True):
            _by_depth(axes, tables.rows(name), y, place)


def _held_out(figure: Any, tables: _Tables) -> None:
    figure.set_figheight(7.0)
    titles = "breast cancer, standardized", "digits, even or odd"
    columns = figure.subplots(2, 2, sharex="col").T
    for panels, name, title in zip(columns, FIGURES["held-out"], titles, strict=True):
        rows = tables.rows(name)
        threshold = tables.rows("widths", experiment=name)[0]["width50"]
        for axes, y in zip(panels, ("probability", "held_out_accuracy"), strict=True):
            draw_curve(axes, rows, "width", y, "one layer", 0)
            if not isinstance(threshold, str):  # as text, it lies beyond the grid
                label = "the width at which half of the networks separate"
                axes.axvline(threshold, color=COLOURS[_GREY], linestyle="--", label=label)
            logarithmic_axis(axes, [10, 30, 100, 300, 1000])
        panels[0].set_title(title)


_TITLE_AND_DRAWING: dict[str, tuple[str, Callable[[Any, _Tables], None]]] = {
    "figure01": ("Figure 1. Algorithm 1 on six points", _algorithm),
    "figure02": ("Figure 2. The data", _data),
    "figure03": ("Figure 3. One layer against width, 2-D", _one_layer),
    "figure04": ("Figure 4. Depth, 2-D", partial(_depth, "figure04", "svm-2d")),
    "figure05": ("Figure 5. Depth, 100-D", partial(_depth, "figure05", "svm-100d")),
    "figure06": (
        "Figure 6. The size of the biases, 2-D, width 30",
        partial(_bias_size, "figure06"),
    ),
    "figure07": (
        "Figure 7. The size of the biases, 100-D, width 125",
        partial(_bias_size, "figure07"),
    ),
    "figure08": ("Figure 8. Bias supports, 2-D", _supports),
    "figure09": ("Figure 9. Activations in one layer, 2-D", _activations),
    "figure10": ("Figure 10. Fixed against random biases in one layer, 2-D", _fixed_bias),
    "tied": ("Three layers with tied weights", _tied),
    "activations": ("Activations in 100-D and at depth", _more_activations),
    "smooth": ("Smooth activations in one layer, at the default gain", _smooth),
    "gs22": ("GS22's own two files, beside the study's published widths", _gs22),
    "draws": ("One layer on ten draws of the rings", _draws),
    "deep": ("Depth up to 8", _deep),
    "harder": ("Harder data", _harder),
    "training": ("Drawing against training one layer", _training),
    "hinge": ("The least hinge loss beside the accuracy", _hinge),
    "held-out": ("Held-out accuracy on real data", _held_out),
}


def figure_file(
    name: str, tables: Mapping[str, list[Row]], note: Callable[[str], None]
) -> FigureFile:
    """The figure of this name, from the rows of each CSV file. `note` is told when it is drawn."""
    title, draw_panels = _TITLE_AND_DRAWING[name]

    def draw(figure: Any) -> None:
        note(f"drawing {name}.png")
        has_trials = bool(FIGURES[name])
        details = f" ({_trials_text(name, tables)} trials a point, 95% bands)" if has_trials else ""
        figure.suptitle(title + details)
        draw_panels(figure, _Tables(tables))
        if has_trials and not any(axes.get_legend() for axes in figure.axes):
            add_legend(figure, 8)

    return FigureFile(name, title, draw, (10.5, 4.5))


def _trials_text(name: str, tables: Mapping[str, list[Row]]) -> str:
    """The number of trials behind a figure's points, or their range, such as "50 to 200"."""
    # In a numbered figure, the SVM's curves give their own number of trials in the legend.
    experiments = [name] if name.startswith("figure") else FIGURES[name]
    counts = {tables[each][0]["trials"] for each in experiments if each in tables}
    if name == "training":
        counts |= {row["trained_trials"] for row in tables["training"]}
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
