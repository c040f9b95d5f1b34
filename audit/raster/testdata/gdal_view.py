"""Writes GeoTIFFs of many encodings into a folder, then prints what GDAL reads in every .tif there."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.transform import Affine

TILES = {"tiled": True, "blockxsize": 32, "blockysize": 48}
VARIANTS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "big_endian_lzw": ("int16", 1, {"endianness": "big", "compress": "lzw", "predictor": 2, "nodata": -100}),
    "big_endian_float": ("float64", 2, {"endianness": "big", "compress": "deflate", "predictor": 3, "bigtiff": "yes"}),
    "float_horizontal": ("float32", 1, {"compress": "lzw", "predictor": 2, "nodata": -99.9, **TILES}),
    "planar": ("uint16", 3, {"interleave": "band", "compress": "deflate", "predictor": 2, **TILES}),
    "planar_strips": ("uint32", 2, {"interleave": "band", "blockysize": 7}),
    "packbits": ("uint8", 3, {"compress": "packbits", "nodata": 0}),
    "zstd": ("float32", 1, {"compress": "zstd", "predictor": 3, **TILES}),
    "signed_bytes": ("int8", 1, {}),
    "one_strip": ("float64", 9, {"blockysize": 70}),
    "scaled": ("int32", 1, {"nodata": -100}),
    "points": ("float32", 1, {}),
    "south_up": ("float32", 1, {"transform": Affine(0.5, 0, 85000, 0, 0.5, 447000)}),
    "sparse": ("float32", 1, {"sparse_ok": True, "nodata": -99.9, **TILES}),
    "feet": ("float32", 1, {"crs": "EPSG:2263"}),
    "compound_crs": ("float32", 1, {"crs": "EPSG:7415"}),
    "alpha": ("uint8", 4, {"photometric": "rgb", "alpha": "yes", "compress": "lzw"}),
    "jpeg_grey": ("uint8", 1, {"compress": "jpeg"}),
    "jpeg_planar": ("uint8", 3, {"compress": "jpeg", "interleave": "band", **TILES}),
    "jpeg_infrared": ("uint8", 4, {"compress": "jpeg", "photometric": "rgb", "alpha": "unspecified", **TILES}),
    "jpeg_ycbcr_masked": ("uint8", 3, {"compress": "jpeg", "photometric": "ycbcr", "blockysize": 16}),
}


def write(path: Path, dtype: str, bands: int, options: dict[str, Any]) -> None:
    band, y, x = np.indices((bands, 70, 101))
    values = 120 + 100 * np.sin(x / 17 + band) * np.cos(y / 13)
    values = values * {"uint8": 1, "int8": 0.5}.get(dtype, 100) - (0 if dtype[0] == "u" else 60)
    if "nodata" in options:
        values[:, :50, :40] = options["nodata"]
    if options.get("alpha") == "yes":
        values[3, 10:20] = 0
    profile = {"crs": "EPSG:28992", "transform": Affine(0.5, 0, 85000, 0, -0.25, 447000), **options}
    with rasterio.open(path, "w", "GTiff", 101, 70, bands, dtype=dtype, **profile) as file:
        file.write(values.astype(dtype))
        if path.stem == "scaled":
            file.scales, file.offsets = [0.01], [-5]
        if path.stem == "points":
            file.update_tags(AREA_OR_POINT="Point")
        if path.stem.endswith("masked"):
            file.write_mask(x[0] > y[0])


def view(path: Path) -> dict[str, Any]:
    with rasterio.open(path) as file:
        colours = [b for b in file.indexes if file.colorinterp[b - 1] != ColorInterp.alpha]
        values = file.read(colours) * file.scales[0] + file.offsets[0]
        values[:, file.dataset_mask() == 0] = np.nan
        values[:, :: -1 if file.transform.e > 0 else 1].astype("<f4").tofile(path.with_suffix(".raw"))
        left, bottom, right, top = file.bounds
        return {
            "bounds": [left, min(bottom, top), right, max(bottom, top)],
            "epsg": (file.crs.to_epsg() or 0) if file.crs else 0,
            "feet": bool(file.crs) and "foot" in file.crs.linear_units,
            "jpeg": file.profile.get("compress") == "jpeg",
            "ycbcr": file.profile.get("photometric") == "ycbcr",
        }


folder = Path(sys.argv[1])
for name, variant in VARIANTS.items():
    write(folder / f"{name}.tif", *variant)
json.dump({str(path): view(path) for path in folder.glob("*.tif")}, sys.stdout)
