"""How a band's digital numbers become reflectance."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass

from lakemine.errors import DataError, SettingsError

_SUNLIGHT = {  # In each band, in W/(m² µm), from Chander, Markham and Helder (2009).
    "tm4": (1983.0, 1795.0, 1539.0, 1028.0, 219.8, 83.49),
    "tm5": (1983.0, 1796.0, 1536.0, 1031.0, 220.0, 83.44),
    "etm": (1997.0, 1812.0, 1533.0, 1039.0, 230.8, 84.90),
}


@dataclass(frozen=True)
class Band:
    path: str
    number: int
    gain: float
    offset: float
    """Reflectance is the gain times the file's value, plus this."""


def reflectance_of_radiance(sensor: str, date: datetime.date, sun_elevation: float) -> list[float]:
    if sensor not in _SUNLIGHT:
        raise SettingsError(f"There is no sensor '{sensor}'. Choose from {', '.join(_SUNLIGHT)}.")
    distance = 1 - 0.01672 * math.cos(2 * math.pi * (date.timetuple().tm_yday - 4) / 365.25)
    return [math.pi * distance**2 / (sun * sun_sine(sun_elevation)) for sun in _SUNLIGHT[sensor]]


def sun_sine(sun_elevation: float) -> float:
    if not 0 < sun_elevation <= 90:
        raise DataError(f"The sun's elevation is {sun_elevation:g}°, so nothing was lit by it.")
    return math.sin(math.radians(sun_elevation))


def scaled(bands: list[Band], factors: Sequence[float]) -> list[Band]:
    return [
        Band(band.path, band.number, band.gain * factor, band.offset * factor)
        for band, factor in zip(bands, factors, strict=True)
    ]
