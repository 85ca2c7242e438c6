"""Notice rows that belong together, as the tokens of one prompt or the frames of one video do.

Only a warning depends on these tests, so they use samples and plain floats.
"""

import numpy as np
from scipy.linalg import lapack

from separability.errors import Option
from separability.points import Floats, Indices
from separability.points.rows import spread_sample

MIN_ROWS = 30
MIN_SHARE_WITH_COPIES, MAX_COPIES = 1 / 3, 64
MIN_INFLATION, MIN_STANDARD_ERRORS = 0.07, 3
_SAMPLE, _MAX_DISTANCES = 100, 10**7
_SCREENED_COLUMNS, _MAX_COLUMNS = 128, 1024
"""The sizes of the samples of columns: for a first look for near copies, and for the classifier."""
_RUNS, _RUN_LENGTH = 64, 8
_FOLDS, _RIDGE = 5, 0.3


def repeat_warnings(values: Floats, codes: Indices) -> list[str]:
    """A warning if these distinct rows, in the user's order, seem to come in groups."""
    if len(values) < MIN_ROWS:
        return []
    # Near copies are so in any columns. But sparse rows can agree in a few columns by chance.
    few = _some_columns(values, _SCREENED_COLUMNS)
    have_copies = _have_near_copies(few, codes) and _have_near_copies(values, codes)
    if not (have_copies or _neighbours_give_labels_away(values, codes)):
        return []
    return [
        "many rows nearly repeat, or resemble the rows next to them, which inflates held-out "
        "accuracy and can make noise look like a finding; if several rows come from one prompt, "
        f"image or subject, name it with {Option('groups')}"
    ]


def _some_columns(values: Floats, count: int) -> Floats:
    """A sample of the columns, which nearly keeps the ratios of the distances between rows."""
    if values.shape[1] <= count:
        return values
    return values.take(spread_sample(np.arange(values.shape[1]), count), axis=1)


def _standardized(values: Floats) -> Floats:
    """The columns that vary, centred and scaled alike, so that rows have a length of about 1."""
    rows = values - values.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    usable = (spread > 0) & np.isfinite(spread)
    rows = rows if usable.all() else rows[:, usable]
    rows *= 1 / (spread[usable] * np.sqrt(usable.sum()))
    return rows


def _have_near_copies(values: Floats, codes: Indices) -> bool:
    """Whether many rows have a few near copies with their own label, anywhere in the data.

    A row has near copies if the sorted distances to the other rows jump: by half to a distance that
    is usual between rows, or else a hundredfold. Mere closeness would not do, since every row has a
    close neighbour where the data has few dimensions.
    """
    rows, count = _standardized(values), len(values)
    sample = spread_sample(np.arange(count), min(_SAMPLE, max(_MAX_DISTANCES // count, 10)))
    lengths = np.einsum("ij,ij->i", rows, rows)
    squares = np.maximum(lengths[sample, None] + lengths - 2 * (rows[sample] @ rows.T), 1e-14)
    squares[np.arange(len(sample)), sample] = np.inf
    # A class that has shrunk to a point is a finding, so the copies must be a small part of one.
    copies = min(MAX_COPIES, count // (4 * len(np.unique(codes))))
    nearest = np.sqrt(np.sort(np.partition(squares, copies, axis=1)[:, : copies + 1], axis=1))
    inner, outer = nearest[:, :-1], nearest[:, 1:]
    jumps = (outer > np.where(outer > 0.5, 1.5, 100) * inner).any(axis=1)
    same_label = codes[squares.argmin(axis=1)] == codes[sample]
    return bool(np.mean(jumps & same_label) > MIN_SHARE_WITH_COPIES)


def _neighbours_give_labels_away(values: Floats, codes: Indices) -> bool:
    """Whether a classifier is clearly more accurate when it has seen the rows next to its test.

    A language model's tokens are no near copies, yet they tell which prompt they are from. So each
    class is dealt to folds twice: row by row, and in stretches of consecutive rows. For independent
    rows the two are equally accurate, even if the rows are sorted by class. McNemar's test says
    whether they differ.
    """
    # The sample is made of runs of rows, so that a row's neighbours are sampled with it.
    runs = np.arange(len(codes)) // _RUN_LENGTH
    sample = np.flatnonzero(np.isin(runs, spread_sample(np.unique(runs), _RUNS)))
    sample = sample[np.argsort(codes[sample], kind="stable")]
    rows = _standardized(_some_columns(values[sample], _MAX_COLUMNS)).astype(np.float32)
    codes = np.unique(codes[sample], return_inverse=True)[1]
    place_in_class = np.arange(len(codes)) - np.searchsorted(codes, codes)
    gram = rows @ rows.T + 1 + _RIDGE * np.eye(len(rows), dtype=np.float32)
    upper = lapack.spotri(lapack.spotrf(gram)[0])[0]
    inverse = upper + np.triu(upper, 1).T
    by_row = _right_when_held_out(inverse, codes, place_in_class % _FOLDS)
    stretches = place_in_class * _FOLDS // np.bincount(codes)[codes]
    by_stretch = _right_when_held_out(inverse, codes, stretches)
    gain, standard_error = by_row.sum() - by_stretch.sum(), np.sqrt(np.sum(by_row != by_stretch))
    return bool(gain > max(MIN_INFLATION * len(codes), MIN_STANDARD_ERRORS * standard_error))


def _right_when_held_out(inverse: Floats, codes: Indices, folds: Indices) -> Indices:
    """For each row, 1 if a ridge regression on the other folds gets its class right, and else 0.

    `inverse` is that of the penalised Gram matrix. A fold's block of it turns the dual weights of
    the fit on all rows into the residuals of the fit without that fold, so nothing is refitted.
    """
    scores = np.eye(codes.max() + 1)[codes]
    dual_weights = inverse @ scores
    for fold in np.unique(folds):
        tested = folds == fold
        scores[tested] -= np.linalg.solve(inverse[np.ix_(tested, tested)], dual_weights[tested])
    return np.asarray(scores.argmax(axis=1) == codes, np.intp)
