"""The values on which arithmetic goes wrong."""

import numpy as np


def edge_bits(scalar):
    """Bit patterns for a type such as u8 or f32."""
    width = int(scalar[1:])
    if scalar[0] != "f":
        half = 1 << (width - 1)
        numbers = [0, 1, 2, 7, width - 1, width, (1 << 30) - 1, 0x123456789ABCDEF5, half - 1, half, half + 1, -7, -1]
        return sorted({number % (1 << width) for number in numbers})
    limits = np.finfo(f"f{width // 8}")
    numbers = [0.0, -0.0, 0.1, 0.5, -0.5, 1, -1, 1 + limits.eps, 1.5, 2.5, -3.75, 255.5, 2.0**15, -(2.0**15)]
    numbers += [limits.smallest_subnormal, limits.tiny, limits.max, np.inf, -np.inf, np.nan]
    return np.array(numbers, limits.dtype).view(f"u{width // 8}").tolist()
