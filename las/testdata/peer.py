"""What laspy, lazrs and LASzip make of files, for peers_test.go. Prints one line per file."""

import hashlib
import struct
import sys
from pathlib import Path

import laspy
import lazrs
import numpy as np

BACKENDS = {"lazrs": laspy.LazBackend.LazrsParallel, "laszip": laspy.LazBackend.Laszip}


def points_hash(path: str, backend: str) -> str:
    cloud = laspy.read(path, laz_backend=BACKENDS[backend])
    if "p" in cloud.point_format.dimension_names and not np.array_equal(cloud["p"], np.arange(len(cloud)) / 4):
        return "the added dimension is misread"
    return hashlib.sha256(cloud.points.array.tobytes()).hexdigest()


def copc_hash(path: str) -> str:
    """Hashes the points in file order, if a query through the octree finds the very same ones."""
    with laspy.CopcReader.open(path) as reader:
        found = sorted(point.tobytes() for point in reader.query().array)
    if found != sorted(point.tobytes() for point in laspy.read(path).points.array):
        return "the octree gives other points"
    return points_hash(path, "lazrs")


def compress(path: str) -> str:
    laspy.read(path).write(path + ".laz", laz_backend=BACKENDS["laszip"])
    return "done"


def compress_v1(path: str) -> str:
    compress(path)
    file = bytearray(Path(path + ".laz").read_bytes())
    (start,) = struct.unpack_from("<I", file, 96)
    record = file.index(b"laszip encoded") + 52
    for item in range(file[record + 32]):
        file[record + 38 + 6 * item] = 1
    with open(path + ".laz", "wb") as out:
        out.write(file[:start])
        compressor = lazrs.LasZipCompressor(out, lazrs.LazVlr(bytes(file[record:start])))
        compressor.compress_many(laspy.read(path).points.array.tobytes())
        compressor.done()
    return "done"


COMMANDS = {"copc": copc_hash, "compress": compress, "compress_v1": compress_v1}


def main() -> None:
    command, paths = sys.argv[1], sys.argv[2:]
    backend = paths.pop(0) if command == "hash" else ""
    for path in paths:
        try:
            print(points_hash(path, backend) if backend else COMMANDS[command](path))
        except Exception as error:  # noqa: BLE001 - the test reports it with the file's name
            print(repr(error))


if __name__ == "__main__":
    main()
