"""The audit's peers, as oracles and as yardsticks.

`audit.py JOB` reads the job's arguments as JSON, and writes its value and best time as JSON.
Each job imports its own peer, since together they take seconds to load.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

Json = dict[str, Any]
Matrix = list[list[float]]
Timed = tuple[Any, float]


def timed(work: Callable[[], Any], patience: float = 0.3) -> Timed:
    """Repeats work for `patience` seconds, and returns its value and its best time."""
    times: list[float] = []
    while not times or sum(times) < patience:
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return value, min(times)


def grakel_input(graph: Json, attribute: str) -> list[Any]:
    values = np.array([node[attribute] for node in graph["nodes"]], dtype=float)
    if attribute == "centroid":
        values -= values.mean(axis=0)
    adjacency = np.zeros((len(values), len(values)))
    for a, b in graph["edges"] or []:
        adjacency[a, b] = adjacency[b, a] = a != b
    return [adjacency, dict(enumerate(values))]


def graph_kernels(graphs: list[Json], kernels: list[str]) -> Timed:
    """GraKeL's matrices with the paper's settings. Its NaN entries come back as -2."""
    grakel = import_module("grakel.kernels")
    kinds = {
        "random-walk": partial(grakel.RandomWalk, lamda=0.001),
        "svm-theta": partial(grakel.SvmTheta, random_state=0),
        "laplacian": partial(grakel.MultiscaleLaplacian, random_state=0),
        "propagation": partial(grakel.PropagationAttr, t_max=5, M="L1", w=4, random_state=0),
        "hopper-linear": partial(grakel.GraphHopper, kernel_type="linear"),
        "hopper-bridge": partial(grakel.GraphHopper, kernel_type="bridge"),
    }

    def matrix(kind: str, inputs: list[Any]) -> Any:
        return np.nan_to_num(kinds[kind](normalize=True).fit_transform(inputs), nan=-2)

    jobs = []
    for name in kernels:
        kind, attribute = (name, "normal") if name in kinds else name.rsplit("-", 1)
        jobs.append((kind, [grakel_input(graph, attribute) for graph in graphs]))
    return timed(lambda: [matrix(kind, inputs) for kind, inputs in jobs])


def scattering(images: list[Json], backends: list[str], batches: list[int]) -> Timed:
    """Kymatio's maps, and per image the best time of any back end and batch size, with the filters ready."""
    results = []
    for image in images:
        pixels = np.array(image["pixels"], dtype=np.float32).reshape(-1, image["width"])
        times = {}
        for backend in backends:
            # kymatio.numpy imports the 3-D transform too, which current SciPy breaks.
            frontend = import_module(f"kymatio.scattering2d.frontend.{backend}_frontend")
            transform = getattr(frontend, {"numpy": "ScatteringNumPy2D", "torch": "ScatteringTorch2D"}[backend])
            transform = transform(J=3, L=8, shape=pixels.shape)
            # Large batches of large images only miss the cache.
            for batch in (b for b in batches if b == 1 or b * pixels.size < 500_000):
                stack = np.stack([pixels] * batch)
                maps, seconds = timed(partial(transform, import_module(backend).asarray(stack)))
                times[f"{backend}, batches of {batch}"] = seconds / batch
        best = min(times, key=times.__getitem__)
        results.append({"maps": np.asarray(maps)[0].reshape(217, -1), "best": best, "seconds": times[best]})
    return results, 0


def easy_mkl(kernels: list[Matrix], y: list[bool], solver: str) -> Timed:
    torch = import_module("torch")
    learner = import_module("MKLpy.algorithms").EasyMKL(lam=0.5, solver=solver)
    tensors, labels = [torch.tensor(k, dtype=torch.float64) for k in kernels], torch.tensor(y).long()
    return timed(lambda: learner.combine_kernels(tensors, labels).weights)


def svm(kernel: Matrix, y: list[bool], c: float) -> Timed:
    """The decision values, and the time for a fit with five-fold calibration."""
    machine = import_module("sklearn.svm").SVC(kernel="precomputed", C=c, class_weight="balanced", tol=1e-4)
    calibrated = import_module("sklearn.calibration").CalibratedClassifierCV(machine, ensemble=False)
    matrix = np.array(kernel)
    return machine.fit(matrix, y).decision_function(matrix), timed(lambda: calibrated.fit(matrix, y))[1]


def platt(scores: list[float], y: list[bool]) -> Timed:
    return timed(lambda: import_module("sklearn.calibration")._sigmoid_calibration(np.array(scores), np.array(y)), 0)


def forest(x: Matrix, y: list[bool], later: Matrix, trees: int, depth: int) -> Timed:
    """The probabilities for later samples with the time they took, and the time to train."""
    ensemble = import_module("sklearn.ensemble")
    model = ensemble.RandomForestClassifier(trees, max_depth=depth, oob_score=True, random_state=0)
    _, seconds = timed(partial(model.fit, np.array(x, dtype=np.float32), y))
    probabilities, predicting = timed(partial(model.predict_proba, np.array(later, dtype=np.float32)))
    return {"value": probabilities[:, 1], "seconds": predicting}, seconds


def raster_windows(path: str, corners: list[list[int]], side: int) -> Timed:
    rasterio = import_module("rasterio")

    def read() -> None:
        with rasterio.open(path) as file:
            for x, y in corners:
                file.read(window=((y, y + side), (x, x + side)))

    return timed(read)


JOBS: list[Callable[..., Timed]] = [graph_kernels, scattering, easy_mkl, svm, platt, forest, raster_windows]

if __name__ == "__main__":
    value, seconds = {job.__name__: job for job in JOBS}[sys.argv[1]](**json.load(sys.stdin))
    json.dump({"value": value, "seconds": seconds}, sys.stdout, default=lambda array: array.tolist())
