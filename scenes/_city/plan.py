"""The measurements and the light that all parts of the city agree on.

Streets cross at whole multiples of `PITCH` in x and z. Block (i, j) lies between streets i and
i + 1 in x, and between streets j and j + 1 in z.
"""

import numpy as np
from numpy.typing import NDArray

import frustumcull as fc

# Points and directions on the map are complex numbers, x + zj.
Points = NDArray[np.complex128]
# Multiplying by these turns a point by 0, 90, 180 and 270 degrees about Y.
QUARTER_TURNS = (1, -1j, -1, 1j)

PITCH = 84.0
# Distances from a street's centre line.
LANE = 2.2
PARKING = 5.8
HALF_ROAD = 7.0
# Distances from a block's middle.
KERB = PITCH / 2 - HALF_ROAD
FRONTAGE = 30.0

PAVEMENT_HEIGHT = 0.15
# A third of the width of the city of 100,000 objects.
VIEW_DISTANCE = 840.0

# The sun stands towards +X and +Z, so a block's shadows fall on the two streets that it owns.
SKY = fc.Sky(
    fog=VIEW_DISTANCE,
    # Past this a car is a few texels of a shadow map, and the ground's baked shadows do as well.
    shadow_distance=300.0,
    zenith=(0.10, 0.29, 0.74),
    horizon=(0.70, 0.79, 0.88),
    nadir=(0.36, 0.44, 0.44),
    sun_direction=(0.40, 0.80, 0.45),
    sunlight=(1.00, 0.88, 0.68),
    light_from_above=(0.44, 0.50, 0.62),
    light_from_below=(0.48, 0.44, 0.39),
)
