import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, special

import theory
from tests.theory.sets import clumps, even_rings, lattice, noisy_rings, tiny
from theory import Dataset, Question, TheoryError
from theory.statistics import least_width, missed
from theory.union import planar_probabilities


def digits(text):
    """Equal to `text` when rounded to its digits."""
    mantissa, _, exponent = text.partition("e")
    step = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    return pytest.approx(float(text), abs=step / 2)


def guarantees(question):
    k = theory.projection_dimension(question.data, theory.gaussian_width(question).value)
    return [
        theory.sphere_guarantee(question),
        theory.gaussian_guarantee(question),
        theory.dimension_free_guarantee(question, k),
    ]


REFERENCES = [
    (
        tiny,
        ("1.994711", "32681.47", "8192"),
        (("4.52557", "2"), ("6.15321", "8.48528"), ("72215.97", "406.755")),
        ("6.37761e-4", "3.80753"),
        ("0.06020", "0.25543", "0.5", 49),
    ),
    (
        even_rings,
        ("751.8648", "444736.4", "41472"),
        (("5.55725", "360"), ("7.18489", "1527.35"), ("1139287.4", "270088.7")),
        ("1.85893e-4", "4.67023"),
        ("0.01263", "0.03597", "0.5", 598),
    ),
]


@pytest.mark.parametrize(("make", "geometry", "widths", "worst", "actual"), REFERENCES)
@pytest.mark.slow
def test_reference_values(make, geometry, widths, worst, actual):
    question = Question(data := make())
    w, found = theory.gaussian_width(question), guarantees(question)
    assert float(w.value) == digits(geometry[0])
    assert float(theory.projection_dimension(data, w.value)) == digits(geometry[1])
    assert 10 ** -found[0].log10_probability == digits(geometry[2])
    for guarantee, (log10_width, max_bias) in zip(found, widths, strict=True):
        width = theory.gs22_width(question, guarantee)
        assert width.log10_width == digits(log10_width)
        assert float(guarantee.max_bias) == digits(max_bias)
        assert not width.applies
    assert 10 ** theory.log10_worst_case_probability(question) == digits(worst[0])
    assert theory.worst_case_width(question).log10_width == digits(worst[1])
    values, _ = planar_probabilities(question)
    assert values[:: data.count // 3].tolist() == [digits(text) for text in actual[:3]]
    assert least_width(lambda n: missed(values, n).sum(), 0.05) == actual[3]


def test_corrected_p_lies_below_the_worst_case_at_a_small_scale():
    radius = Fraction(1, 100)
    question = Question(Dataset([[radius, 0], [radius * 2 / 3, 0]], [1, -1]))
    assert 10 ** theory.sphere_guarantee(question).log10_probability == digits("2.41e-5")


def test_hypotheses_are_met_from_the_least_admissible_bias():
    least = [guarantee.max_bias for guarantee in guarantees(Question(tiny()))]
    met = [[not g.unmet for g in guarantees(Question(tiny(), bias))] for bias in least]
    assert met == [[False, False, False], [False, True, False], [False, True, True]]
    assert guarantees(Question(tiny(), least[1] * Fraction(999, 1000)))[1].unmet
    assert ["illustrative" in g.note for g in guarantees(Question(tiny()))] == [False, False, True]


def test_a_cover_lowers_the_count():
    question = Question(clumps(0))
    guarantee = theory.gaussian_guarantee(question)
    covered = theory.gs22_width(
        question, guarantee, theory.cover_for(question.data, guarantee.gamma)
    )
    assert covered.log10_width < theory.gs22_width(question, guarantee).log10_width
    with pytest.raises(TheoryError, match="too coarse"):
        theory.gs22_width(question, guarantee, theory.greedy_cover(question.data, 1))


def test_sampled_gaussian_width_is_within_its_error():
    width = theory.gaussian_width(Question(Dataset([[2, 0, 0], [-2, 0, 0], [1, 0, 0]], [1, 1, -1])))
    assert abs(width.value - 5 / math.sqrt(2 * math.pi)) < width.error < 0.04


@pytest.mark.parametrize("dimension", [1, 2, 3, 10, 60])
@pytest.mark.parametrize(("gap", "max_bias"), [(0.3, 1), (1.9, 0.01), (1.2, 50), (2, 1)])
def test_worst_case_probability_matches_the_gamma_formula(dimension, gap, max_bias):
    data = Dataset(np.outer([1, 1 - gap], np.eye(dimension)[0]), [1, -1])
    s, m = gap / 2, dimension - 1
    c = math.sqrt(1 - s * s)

    def excess(a):
        if m == 0 or c == 0:
            return a * s
        z, mean = (a * s / c) ** 2 / 2, math.sqrt(2) * special.poch(m / 2, 0.5)
        return a * s * special.gammainc(m / 2, z) - c * mean * special.gammainc((m + 1) / 2, z)

    area = integrate.quad(lambda a: math.exp(-a * a / 2) * excess(a), 0, max_bias, epsabs=0)[0]
    expected = math.log10(gap / (2 * max_bias) * area / math.sqrt(2 * math.pi))
    found = theory.log10_worst_case_probability(Question(data, max_bias))
    assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", [0, 1, 5, 6, 11, 16])
def test_probabilities_rise_from_the_worst_case_to_the_measured(seed):
    question = Question(data := lattice(seed), effort=0.25)
    values, error = planar_probabilities(question)
    assert 10 ** theory.log10_worst_case_probability(question) <= values.min() + error
    sampled = theory.estimate_probabilities(question, data.radius, Fraction(0))
    assert sampled == pytest.approx(values[: len(sampled)], rel=0.15)
    for guarantee in guarantees(question) if data.dimension > 1 else []:
        measured = theory.estimate_probabilities(
            question, guarantee.max_bias, guarantee.gamma, unit_weights=guarantee.unit_weights
        )
        assert guarantee.log10_probability < math.log10(measured.min())


def all_widths(question):
    bounds = [
        theory.worst_case_width,
        theory.union_width,
        theory.branching_width,
        theory.rank_width,
        theory.pattern_width,
    ]
    found = [theory.gs22_width(question, guarantee) for guarantee in guarantees(question)]
    return [width.log10_width for width in found + [bound(question) for bound in bounds]]


@pytest.mark.parametrize("dimension", [2, 4])
@pytest.mark.slow
def test_widths_do_not_change_with_the_scale(dimension):
    data = noisy_rings(dimension, each=4)
    expected = all_widths(Question(data, 500, effort=0.1))
    for scale in (Fraction(3, 10**400), Fraction(7 * 10**500)):
        points = [[scale * x for x in data.row(row)] for row in range(data.count)]
        scaled = Question(Dataset(points, data.signs), 500 * scale, effort=0.1)
        assert all_widths(scaled) == pytest.approx(expected, rel=1e-9)


def test_bounds_that_see_no_gap_give_nothing():
    step = Fraction(1, 10**40)
    question = Question(Dataset([[1, 1], [1 + step, 1], [0, 2]], [1, -1, -1]), effort=0.1)
    for bound in (
        theory.union_width,
        theory.branching_width,
        theory.rank_width,
        theory.pattern_width,
    ):
        width = bound(question)
        assert (width.log10_width, width.applies) == (None, False)
        assert width.note.startswith("gives nothing")
    assert theory.worst_case_width(question).log10_width > 120


def test_costly_bounds_say_so():
    question = Question(noisy_rings(3, each=2000))
    for bound in (theory.branching_width, theory.rank_width, theory.pattern_width):
        assert bound(question).status == "too costly"


@pytest.mark.slow
def test_tightest_widths_on_the_rings():
    """The measured 95% widths are 39 in the plane and 135 in 100 dimensions."""
    plane = Question(noisy_rings(2), 360)
    assert theory.union_width(plane).neurons == 606
    assert theory.random_label_width(plane).neurons == 164
    assert 39 < theory.branching_width(Question(plane.data, 360, effort=0.1)).neurons < 8 * 39
    assert 39 < theory.peeling_width(Question(plane.data, 360, effort=0.2)).neurons < 5 * 39
    assert 299 < theory.pattern_width(Question(noisy_rings(100), 360, effort=0.2)).neurons < 4 * 135


def test_necessary_width_of_three_points_on_a_line():
    question = Question(Dataset([[-1], [0], [1]], [1, -1, 1]), 100)
    kappa = math.sqrt(2 / math.pi) / 100  # the kink falls between -|v| and |v|
    exact = math.log(0.05) / math.log1p(-kappa)
    assert 0.95 * exact < theory.necessary_width(question, [[0, 1, 2]]).neurons <= exact + 1
    assert theory.necessary_width(question, []).log10_width is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"eta": 0}, "η must lie strictly between"),
        ({"eta": 1}, "η must lie strictly between"),
        ({"eta": math.nan}, "η must be a finite number"),
        ({"max_bias": 0}, "λ must be above 0"),
        ({"max_bias": -1}, "λ must be above 0"),
        ({"max_bias": math.inf}, "λ must be a finite number"),
        ({"max_bias": 1e300}, "out of all proportion"),
        ({"effort": 0}, "effort must be above 0"),
        ({"effort": 1e12}, "at most 20"),
        ({"seed": -1}, "seed must be a whole number"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(TheoryError, match=message):
        Question(tiny(), **settings)


def test_formulas_refuse_what_they_do_not_cover():
    line = Question(Dataset([[0], [1]], [1, -1]))
    for formula in (theory.sphere_guarantee, theory.gaussian_guarantee):
        with pytest.raises(TheoryError, match="need d ≥ 2"):
            formula(line)
    with pytest.raises(TheoryError, match="need d ≥ 2"):
        theory.dimension_free_guarantee(line, Fraction(100))
    with pytest.raises(TheoryError, match="raise the constant"):
        theory.dimension_free_guarantee(Question(tiny()), Fraction(1, 2))
    with pytest.raises(TheoryError, match="too large to write down"):
        theory.dimension_free_guarantee(Question(tiny()), Fraction(10**400))
    with pytest.raises(TheoryError, match="C must be above 0"):
        theory.projection_dimension(tiny(), 2, 0)


def draw_heights(question, width, rng):
    weights = rng.normal(size=(question.data.dimension, width))
    return question.data.unit @ weights + question.bias_ratio * rng.uniform(-1, 1, width)


def peels(active, positive):
    """Whether removing what a neuron cuts from the other class ends with a class gone."""
    left = np.ones(len(positive), dtype=bool)
    while (left & positive).any() and (left & ~positive).any():
        pure = active[left & positive].any(axis=0) ^ active[left & ~positive].any(axis=0)
        if not (cut := left & active[:, pure].any(axis=1)).any():
            return False
        left &= ~cut
    return True


@pytest.mark.parametrize("eta", [0.05, 0.5])
@pytest.mark.parametrize("data", [lattice(5), lattice(6), clumps(0, each=5), noisy_rings(2, 8)])
@pytest.mark.parametrize("bound", [theory.branching_width, theory.peeling_width])
def test_peeling_succeeds_at_the_peeling_widths(bound, data, eta):
    """Stricter than separation: it tests the event that the proof is about."""
    question, rng = Question(data, eta=eta, effort=0.1), np.random.default_rng(1)
    width = bound(question).neurons
    sides = (draw_heights(question, width, rng) > 0 for _ in range(400))
    failures = sum(not peels(np.hstack([side, ~side]), data.signs > 0) for side in sides)
    assert failures <= 400 * eta + 3 * math.sqrt(400 * eta)


@pytest.mark.parametrize("bound", [theory.rank_width, theory.pattern_width])
@pytest.mark.parametrize("dimension", [2, 5, 40])
def test_features_have_full_rank_at_the_rank_widths(bound, dimension):
    question, rng = Question(noisy_rings(dimension, 4), effort=0.3), np.random.default_rng(1)
    width = bound(question).neurons
    features = (np.maximum(draw_heights(question, width, rng), 0) for _ in range(300))
    ranks = [np.linalg.matrix_rank(np.column_stack([np.ones(12), f])) for f in features]
    assert sum(rank < 12 for rank in ranks) <= 25
