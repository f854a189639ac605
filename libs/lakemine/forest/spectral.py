"""What is known of a pixel: reflectance, ratios, vegetation indices and terrain."""

from collections.abc import Mapping

import numpy as np

BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
TERRAIN = ("elevation", "slope", "northness", "eastness", "prominence")
INDICES = (
    *("nir_red", "red_green", "swir1_nir", "swir1_swir2"),
    *("ndvi", "savi", "evi", "ndmi", "nbr", "mndwi"),
)
MEANINGS = {
    "blue": "reflectance of blue light, from 0 to 1",
    "green": "reflectance of green light",
    "red": "reflectance of red light",
    "nir": "reflectance of near infrared",
    "swir1": "reflectance of short-wave infrared, near 1.6 µm",
    "swir2": "reflectance of short-wave infrared, near 2.2 µm",
    "nir_red": "nir over red",
    "red_green": "red over green",
    "swir1_nir": "swir1 over nir",
    "swir1_swir2": "swir1 over swir2",
    "ndvi": "greenness",
    "savi": "greenness, adjusted for bare soil",
    "evi": "greenness, adjusted for haze and dense leaves",
    "ndmi": "moisture",
    "nbr": "burn ratio, which is low on burnt ground",
    "mndwi": "open water, where it is above 0",
    "elevation": "metres",
    "slope": "degrees",
    "northness": "how steeply the ground faces north, from -1 to 1",
    "eastness": "how steeply it faces east",
    "prominence": "metres above the eight neighbouring pixels",
}
# Dark water can calibrate to zero or below, where a ratio would have no value or the wrong sign.
_DARKEST = np.float32(0.001)


def with_indices(pixels: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The bands, then their indices, then whatever else there is."""
    blue, green, red, nir, swir1, swir2 = (np.maximum(pixels[name], _DARKEST) for name in BANDS)

    def contrast(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first - second) / (first + second)

    values = (
        nir / red,
        red / green,
        swir1 / nir,
        swir1 / swir2,
        contrast(nir, red),
        1.5 * (nir - red) / (nir + red + 0.5),
        # Its divisor passes through zero over cloud and snow.
        np.clip(2.5 * (nir - red) / np.maximum(nir + 6 * red - 7.5 * blue + 1, _DARKEST), -1, 1),
        contrast(nir, swir1),
        contrast(nir, swir2),
        contrast(green, swir1),
    )
    return (
        {name: pixels[name] for name in BANDS}
        | dict(zip(INDICES, values, strict=True))
        | {**pixels}
    )


def terrain(heights: np.ndarray, east: float, north: float) -> dict[str, np.ndarray]:
    """Of all but the outer ring of `heights`, by Horn's method.

    A column is `east` metres from the last, and a row `north`. A missing neighbour continues the
    line from the opposite one, so that a plane has one slope up to its very edge.
    """
    rows, columns = heights.shape[0] - 2, heights.shape[1] - 2
    centre = heights[1:-1, 1:-1]

    def shifted(down: int, right: int) -> np.ndarray:
        return heights[1 + down : 1 + down + rows, 1 + right : 1 + right + columns] - centre

    def rise(down: int, right: int) -> np.ndarray:
        own = shifted(down, right)
        if not np.isnan(own).any():
            return own
        own = np.where(np.isnan(own), -shifted(-down, -right), own)
        otherwise = rise(down, 0) + rise(0, right) if down and right else np.float32(0)
        return np.where(np.isnan(own), otherwise, own)

    steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
    across, along, around = np.zeros((3, rows, columns), np.float32)
    for down, right in steps:
        neighbour = rise(down, right)
        across += right * (2 - abs(down)) / (8 * east) * neighbour
        along += down * (2 - abs(right)) / (8 * north) * neighbour
        around += neighbour
    steepness = np.hypot(across, along)
    length = np.hypot(steepness, 1)  # Of the surface's normal, whose parts say where it faces.
    values = (
        centre,
        np.degrees(np.arctan(steepness)),
        -along / length,
        -across / length,
        -around / 8,
    )
    return dict(zip(TERRAIN, values, strict=True))
