"""The data that the demo cannot write out by hand."""

from separability.questions.synthetic import rings


def ring_rows() -> list[tuple[str, str, int]]:
    """Three concentric rings, as two coordinates to two decimals and a label."""
    values, signs = rings()
    return [(f"{x:.2f}", f"{y:.2f}", sign) for (x, y), sign in zip(values, signs, strict=True)]
