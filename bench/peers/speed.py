"""Times the peers of one `polder bench` job, and prints their points per second as JSON."""

import argparse
import contextlib
import importlib.util
import io
import json
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from dgcnn import Thesis, nearest, perceptron

Peers = Iterator[tuple[str, Callable[[], object]]]


def block_values(args: argparse.Namespace, dim: int) -> torch.Tensor:
    shape = (args.batch, args.n, dim)
    values = torch.from_numpy(np.fromfile(args.input, np.float32)).view(shape) if args.input else torch.randn(shape)
    return values.to(args.device)


def eager_and_compiled(args: argparse.Namespace, function: Callable[..., torch.Tensor]) -> dict[str, Callable]:
    return {"PyTorch": function} | ({"torch.compile": torch.compile(function)} if args.compile else {})


def infer(args: argparse.Namespace) -> Peers:
    network, points = Thesis(args.k).to(args.device).eval(), block_values(args, 9)
    for name, forward in eager_and_compiled(args, network).items():
        yield name, torch.no_grad()(partial(forward, points))
    if args.device == "cpu":
        import onnxruntime

        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            torch.onnx.export(network, (points,), file.name, input_names=["points"], external_data=False, verbose=False)
            session = onnxruntime.InferenceSession(file.name)
        yield "ONNX Runtime", partial(session.run, None, {"points": points.numpy()})


def train(args: argparse.Namespace) -> Peers:
    network, points = Thesis(args.k).to(args.device), block_values(args, 9)
    labels = torch.randint(4, (args.batch * args.n,), device=args.device)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def step(forward: Callable[..., torch.Tensor]) -> None:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(forward(points), labels).backward()
        optimiser.step()

    for name, forward in eager_and_compiled(args, network).items():
        yield name, partial(step, forward)


def edgeconv(args: argparse.Namespace) -> Peers:
    features, layers = block_values(args, args.dim), perceptron(2 * args.dim, 64, 64).to(args.device).eval()
    graph = (nearest(features, args.k) + torch.arange(args.batch, device=args.device).view(-1, 1, 1) * args.n).flatten()

    def convolve(x: torch.Tensor) -> torch.Tensor:
        centres = x.repeat_interleave(args.k, 0)
        return layers(torch.cat((x[graph] - centres, centres), 1)).view(len(x), args.k, -1).amax(1)

    for name, forward in eager_and_compiled(args, convolve).items():
        yield name, torch.no_grad()(partial(forward, features.flatten(0, 1)))


def knn(args: argparse.Namespace) -> Peers:
    points = block_values(args, args.dim)
    yield "PyTorch", partial(nearest, points, args.k)
    if args.device != "cpu":
        if importlib.util.find_spec("flashlib"):
            from flashlib import flash_knn

            yield "FlashLib", partial(flash_knn, points, points, args.k, return_distances=False)
        return
    import faiss
    from scipy.spatial import cKDTree

    blocks = points.numpy()
    yield "FAISS", lambda: [faiss.knn(block, block, args.k) for block in blocks]
    if args.dim <= 8 or args.input:  # real features are nearly flat, which suits a tree in any dimension
        yield "SciPy cKDTree", lambda: [cKDTree(block).query(block, args.k, workers=-1) for block in blocks]


def laz(args: argparse.Namespace) -> Peers:
    import laspy

    backend = laspy.LazBackend.LazrsParallel
    cloud = laspy.read(args.file)
    args.batch, args.n = 1, len(cloud.points)
    if args.job == "laz-read":
        yield "lazrs", partial(laspy.read, args.file, laz_backend=backend)
    else:
        yield "lazrs", lambda: cloud.write(io.BytesIO(), do_compress=True, laz_backend=backend)


def classify(args: argparse.Namespace) -> Peers:
    """Only a bare pass over the 50 m blocks, thinned to 1 m: no reading, preparing, labelling or writing is timed."""
    import laspy

    xyz = laspy.read(args.file).xyz
    args.batch, args.n = 1, len(xyz)
    voxels = np.unique(np.floor(xyz), axis=0)
    _, sizes = np.unique(voxels[:, :2] // 50, axis=0, return_counts=True)
    # Cut into samples of at most 4,096 points, as in the thesis, a block costs less than whole.
    lengths = [len(part) for size in sizes for part in np.array_split(range(size), -(-size // 4096))]
    samples = [torch.randn(1, length, 9, device=args.device) for length in lengths if length >= args.k]
    network = Thesis(args.k).to(args.device).eval()
    yield "PyTorch's bare pass", torch.no_grad()(lambda: [network(sample) for sample in samples])


def median_seconds(run: Callable[[], object], args: argparse.Namespace) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        if args.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    once()
    seconds: list[float] = []
    while len(seconds) < args.runs or sum(seconds) < 1:
        seconds.append(once())
    return statistics.median(seconds)


def main() -> None:
    jobs = {job.__name__: job for job in (infer, train, edgeconv, knn, classify)} | {"laz-read": laz, "laz-write": laz}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    for name, default in {"n": 4096, "batch": 1, "k": 20, "dim": 64, "runs": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    parser.add_argument("--file", help="the cloud, for classify and the LAZ jobs")
    parser.add_argument("--input", help="raw float32 values, in place of random ones")
    args = parser.parse_args()

    torch.set_float32_matmul_precision("highest" if args.device == "cpu" else "high")
    with contextlib.redirect_stdout(sys.stderr):
        rates = {name: args.batch * args.n / median_seconds(run, args) for name, run in jobs[args.job](args)}
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    peak = on_host if args.device == "cpu" else torch.cuda.max_memory_allocated()
    print(json.dumps({"job": args.job, "device": args.device, "peers": rates, "peak_mib": peak >> 20}))


if __name__ == "__main__":
    main()
