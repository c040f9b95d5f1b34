"""Prints the confusion matrix of two clouds as JSON, by laspy, lazrs and NumPy, doing the checks that evaluate does."""

import json
import sys

import laspy
import numpy as np

CLASSES = 4
CHUNK = 1_000_000


def main(truth_path: str, predicted_path: str) -> None:
    lookup = np.zeros(256, np.uint8)
    lookup[[2, 17, 26]], lookup[6], lookup[9] = 1, 2, 3
    lookup[[0, 7, 18]] = lookup[64:] = CLASSES
    side = CLASSES + 1
    counts = np.zeros(side * side, np.int64)
    only = laspy.DecompressionSelection.base().decompress_z().decompress_classification().decompress_flags()
    with (
        laspy.open(truth_path, decompression_selection=only) as truths,
        laspy.open(predicted_path, decompression_selection=only) as predictions,
    ):
        for truth, predicted in zip(truths.chunk_iterator(CHUNK), predictions.chunk_iterator(CHUNK), strict=True):
            if not all(np.array_equal(truth[axis], predicted[axis]) for axis in "XYZ"):
                sys.exit("the points differ")
            rows = np.where(truth.withheld, CLASSES, lookup[truth.classification])
            counts += np.bincount(rows * side + lookup[predicted.classification], minlength=side * side)
    print(json.dumps(counts.reshape(side, side)[:CLASSES, :CLASSES].tolist()))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
