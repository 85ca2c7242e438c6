"""The limits on the size of data and of certificates.

Each is far above what real data needs, and stops a small file from taking hours or all memory. The
checker imports this module, so it uses only the standard library.
"""

DIGITS = 10_000
"""The most characters in one number of the data."""
EXPONENT = 9_999
"""The largest decimal exponent, of either sign, that a number of the data may be written with."""
FIELD_CHARACTERS = 131_072
"""The longest cell of a text file."""
DECOMPRESSED_BYTES = 4 << 30
"""The most that a compressed file, a workbook or an `.npz` archive may unpack to."""
DENSE_CELLS = 1 << 29
"""The most cells in a dense table that is built in memory. Streamed files have no such limit."""
COLUMNS = 1 << 25
"""The most columns in any table, sparse ones included."""
DEGREE = 100
"""The highest degree of a polynomial."""
MONOMIALS = 100_000
"""The most monomials in a polynomial of degree 2 or more."""
CERTIFICATE_DIGITS = 1_000_000
"""The most digits in one integer of a certificate."""
SHORT_DIGITS = 100_000
"""A number of up to this many digits is always allowed, in a certificate or from a feature map."""
GROWTH_BITS = 1 << 30
"""The most bits that a list of numbers may gain from a common denominator or a feature map."""
CERTIFICATE_BYTES = 2 << 30
"""The largest certificate file."""


def max_unpacked_bytes(packed_bytes: int) -> int:
    """The most bytes that a compressed file of this size may unpack to.

    Only long runs of one value compress by a factor of 2,000, and bzip2 takes many seconds to
    unpack such runs.
    """
    return min(DECOMPRESSED_BYTES, max(1 << 29, 2000 * packed_bytes))


def is_bound_to_overflow(unpacked: int, consumed: int, packed_bytes: int) -> bool:
    """Whether a compressed file is refused once `consumed` of its bytes have given `unpacked`.

    Unpacking gigabytes only to measure them takes many seconds. So a file whose first 128 MiB are
    packed more than a hundredfold is taken to go on at that rate.
    """
    is_very_dense = unpacked > max(1 << 27, 100 * consumed)
    return is_very_dense and unpacked * packed_bytes > max_unpacked_bytes(packed_bytes) * consumed


PRECISION_BITS = 4096
"""The most bits to which irrational features are computed before a tie is left undecided."""
