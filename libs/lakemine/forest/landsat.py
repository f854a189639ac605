"""A Landsat scene's bands, from its MTL file."""

import datetime
import re

from lakemine.errors import DataError
from lakemine.forest.files import (
    read_bytes,
)
from lakemine.forest.reflectance import Band, reflectance_of_radiance, scaled, sun_sine

TM_BANDS, _OLI_BANDS = (1, 2, 3, 4, 5, 7), (2, 3, 4, 5, 6, 7)


def landsat_bands(path: str) -> list[Band]:
    text = read_bytes(path).decode("utf-8", "replace")
    pairs = re.findall(r"(\w+)[ \t]*=[ \t]*\"?([^\"\r\n\0]*)", text)
    # A Level-2 file goes on to repeat its keys, with the values of the product it was made from.
    facts = {key.upper(): value.strip() for key, value in reversed(pairs)}

    def fact(key: str) -> str:
        if not facts.get(key):
            raise DataError(
                f"{path} has no {key}, so it is not a Landsat MTL file of 2012 or later."
            )
        return facts[key]

    def number(key: str) -> float:
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", fact(key)):
            raise DataError(f"In {path}, {key} is '{fact(key)}', which is not a number.")
        return float(fact(key))

    sensor = fact("SENSOR_ID").upper()
    if not sensor.startswith(("TM", "ETM", "OLI")):
        raise DataError(f"{path} is from {sensor}, but the six bands need TM, ETM+ or OLI.")
    numbers = _OLI_BANDS if sensor.startswith("OLI") else TM_BANDS
    kind = "REFLECTANCE" if f"REFLECTANCE_MULT_BAND_{numbers[0]}" in facts else "RADIANCE"

    def band(n: int) -> Band:
        file = f"{path.rpartition('/')[0]}/{fact(f'FILE_NAME_BAND_{n}').rpartition('/')[2]}"
        if kind == "REFLECTANCE":
            return Band(file, 1, number(f"{kind}_MULT_BAND_{n}"), number(f"{kind}_ADD_BAND_{n}"))
        # From the limits, since older files round RADIANCE_MULT to as few as two digits.
        low, high = (number(f"RADIANCE_{end}IMUM_BAND_{n}") for end in ("MIN", "MAX"))
        first, last = (number(f"QUANTIZE_CAL_{end}_BAND_{n}") for end in ("MIN", "MAX"))
        gain = (high - low) / (last - first)
        return Band(file, 1, gain, low - gain * first)

    bands = list(map(band, numbers))
    if facts.get("PROCESSING_LEVEL", "").upper().startswith("L2"):
        return bands
    if kind == "REFLECTANCE":
        return scaled(bands, [1 / sun_sine(number("SUN_ELEVATION"))] * len(bands))
    try:
        date = datetime.date.fromisoformat(fact("DATE_ACQUIRED"))
    except ValueError:
        raise DataError(f"In {path}, DATE_ACQUIRED is not a date such as 1988-08-14.") from None
    sensor = f"tm{fact('SPACECRAFT_ID')[-1]}" if sensor == "TM" else sensor[:3].lower()
    return scaled(bands, reflectance_of_radiance(sensor, date, number("SUN_ELEVATION")))
