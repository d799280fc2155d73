"""3GPP's cyclic redundancy checks. Sionna's block needs setting up for each length of message."""

from functools import cache

import numpy as np

# With the leading term. CRC-8 is from TS 36.212, and the others from TS 38.212.
POLYNOMIALS = {0: 1, 6: 0x61, 8: 0x19B, 11: 0xE21, 16: 0x11021}


@cache
def _powers(size: int, count: int) -> np.ndarray:
    """x^(count - 1), …, x, 1 modulo the polynomial."""
    powers, power = [], int(size > 0)
    for _ in range(count):
        powers.append(power)
        power = power << 1 ^ POLYNOMIALS[size] * (power << 1 >> size)
    return np.array(powers[::-1], np.uint16)


def remainder(bits: np.ndarray, size: int) -> np.ndarray:
    """Of each row of booleans, highest power first. It is 0 where the row passes the check."""
    length = bits.shape[-1]
    return np.bitwise_xor.reduce(bits * _powers(size, 1 << length.bit_length())[-length:], -1)


def with_crc(bits: np.ndarray, size: int) -> np.ndarray:
    """(rows, n) booleans -> (rows, n + size)."""
    checks = remainder(np.pad(bits, ((0, 0), (0, size))), size)
    return np.c_[bits, (checks[:, None] >> np.arange(size)[::-1] & 1).astype(bool)]
