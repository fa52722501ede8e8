"""Elementary functions of vectors, good to float32 precision. NaN in gives NaN out."""

import math

from qbet_cli.kernels.jit import inlined
from qbet_cli.kernels.simd import Vector, if_less, nearest, power_of_two


@inlined
def exp(x: Vector) -> Vector:
    """e^x for x <= 0, floored at e^-60 so that no subnormal number follows."""
    x = if_less(x, -60.0, -60.0, x)
    n = nearest(x * (1 / math.log(2)))
    r = (x - n * 0.693359375) - n * (math.log(2) - 0.693359375)
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * power_of_two(n)


@inlined
def half_angle(theta: Vector) -> tuple[Vector, Vector]:
    """cos(θ/2) and sin(θ/2) up to a shared sign, which is a global phase of a rotation."""
    n = nearest(theta * (0.5 / math.pi))
    r = (theta * 0.5 - n * 3.140625) - n * (math.pi - 3.140625)
    z = r * r
    cos = 1 / 40320 + z * (-1 / 3628800 + z * (1 / 479001600))
    cos = 1 + z * (-1 / 2 + z * (1 / 24 + z * (-1 / 720 + z * cos)))
    sin = 1 / 362880 + z * (-1 / 39916800 + z * (1 / 6227020800))
    return cos, r + r * z * (-1 / 6 + z * (1 / 120 + z * (-1 / 5040 + z * sin)))


@inlined
def normal_cdf(x: Vector) -> Vector:
    """Φ(x), as 1/2 + x P(x²) / Q(x²) on |x| < 5.5: a minimax fit, within 3e-7 in float32."""
    x = if_less(5.5, x, 5.5, if_less(x, -5.5, -5.5, x))
    z = x * x
    p = 1.68829929e-04 + z * (6.35212904e-06 + z * 2.27489447e-08)
    p = 3.98942235e-01 + z * (3.38530818e-02 + z * (4.67728603e-03 + z * p))
    q = 1.88446890e-03 + z * (7.36487749e-05 + z * 1.19749252e-06)
    q = 1.00000000e00 + z * (2.51523010e-01 + z * (2.86461174e-02 + z * q))
    return 0.5 + x * p / q


@inlined
def normal_density(x: Vector) -> Vector:
    return exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
