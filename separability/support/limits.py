"""The limits on the size of data and of certificates.

Each is far above what real data needs, and stops a small file from taking hours or all memory. The
checker imports this module, so it uses only the standard library.
"""

import zlib
from typing import IO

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
PRECISION_BITS = 4096
"""The most bits to which irrational features are computed before a tie is left undecided."""
_FIRST_ESTIMATE_BYTES = 1 << 27
"""How much of a compressed file is unpacked before its full size is first estimated."""


def max_unpacked_bytes(packed_bytes: int) -> int:
    """The most bytes that a compressed file of this size may unpack to.

    Only long runs of one value compress by a factor of 2,000, and bzip2 takes many seconds to
    unpack such runs.
    """
    return min(DECOMPRESSED_BYTES, max(1 << 29, 2000 * packed_bytes))


def unpacks_beyond(limit: int, stream: IO[bytes], packed: IO[bytes]) -> bool:
    """Whether `stream`, which unpacks the file `packed`, is longer than `limit` bytes.

    This reads the stream from its present position, and to its end if the answer is no.

    Unpacking gigabytes only to measure them takes many seconds, so the size is also estimated on
    the way. The rate so far is assumed to continue only for the packed bytes that a second
    compression removes. Those are most of a file that repeats one piece over and over, and hardly
    any of a real table, however many zeros it starts with.
    """
    next_estimate = _FIRST_ESTIMATE_BYTES
    while stream.read(1 << 20) and (size := stream.tell()) <= limit:
        if size >= next_estimate and size > 100 * (consumed := packed.tell()):
            next_estimate *= 2
            rest = packed.read(limit // 100)
            packed.seek(consumed)
            repeated = len(rest) - len(zlib.compress(rest, 1))
            if size * (consumed + repeated) > limit * consumed:
                return True
    return stream.tell() > limit
