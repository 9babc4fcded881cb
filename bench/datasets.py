"""Loads and generates the datasets of the benchmarks."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bench.harness import Settings

FASHION_MNIST_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class LabeledDataset:
    path: Path
    labels: np.ndarray
    kind: str = "vectors"


def load_labeled_dataset(settings: Settings, name: str) -> LabeledDataset:
    """Load --data/`name`, which has labels.txt and either features.npy or distances.npy."""
    directory = settings.get_dataset_directory(name)
    labels = np.unique((directory / "labels.txt").read_text().splitlines(), return_inverse=True)[1]
    if (directory / "features.npy").exists():
        return LabeledDataset(directory / "features.npy", labels)
    return LabeledDataset(directory / "distances.npy", labels, "distances")


def _read_idx(name: str, header_size: int) -> np.ndarray:
    splits = [
        gzip.decompress((FASHION_MNIST_DIRECTORY / f"{prefix}-{name}.gz").read_bytes())
        for prefix in ("t10k", "train")
    ]
    return np.concatenate([np.frombuffer(split, np.uint8, offset=header_size) for split in splits])


def load_fashion_mnist(settings: Settings, item_count: int) -> LabeledDataset:
    """Return the first `item_count` images as float32; the 10,000 test images come first."""
    path = settings.work_directory / f"fashion{item_count}.npy"
    if not path.exists():
        images = _read_idx("images-idx3-ubyte", 16).reshape(-1, 784)
        np.save(path, images[:item_count].astype(np.float32))
    return LabeledDataset(path, _read_idx("labels-idx1-ubyte", 8)[:item_count])


def make_augmented_fashion_mnist(settings: Settings, item_count: int) -> LabeledDataset:
    """Return up to a million shifted and rotated images, projected on 128 principal axes."""
    path = settings.work_directory / f"augmented{item_count}.npy"
    rng = np.random.default_rng(0)
    labels = _read_idx("labels-idx1-ubyte", 8)
    sources = rng.permutation(1_000_000)[:item_count] % len(labels)
    if not path.exists():
        images = _read_idx("images-idx3-ubyte", 16).reshape(-1, 784)
        axes = np.linalg.eigh(np.cov(images[:5000].T))[1][:, -128:].reshape(28, 28, 128)
        vectors = np.empty((item_count, 128), np.float32)
        for rows in np.array_split(rng.permutation(item_count), 200):
            # Transforming the axes equals transforming the images inversely, and is cheaper.
            rotated_axes = ndimage.rotate(axes, rng.uniform(-15, 15), reshape=False, order=1)
            shifted_axes = ndimage.shift(rotated_axes, [*rng.uniform(-2, 2, 2), 0], order=1)
            projection = shifted_axes.reshape(784, 128).astype(np.float32)
            vectors[rows] = images[sources[rows]] @ projection
        np.save(path, vectors)
    return LabeledDataset(path, labels[sources])


def make_gaussian_mixture(
    settings: Settings,
    item_count: int,
    dimension: int,
    class_count: int,
    center_deviation: float,
    duplicate_count: int = 1,
    noise_deviation: float = 0,
) -> LabeledDataset:
    """Return unit-variance Gaussians in at most 12 dimensions, embedded in `dimension`.

    Each point occurs `duplicate_count` times, with independent noise of `noise_deviation`.
    """
    rng = np.random.default_rng(0)
    labels = np.arange(item_count // duplicate_count) % class_count
    intrinsic_dimension = min(dimension, 12)
    centers = center_deviation * rng.normal(size=(class_count, intrinsic_dimension))
    points = centers[labels] + rng.normal(size=(len(labels), intrinsic_dimension))
    basis = np.linalg.qr(rng.normal(size=(dimension, intrinsic_dimension)))[0]
    vectors = (points @ basis.T).astype(np.float32)
    order = rng.permutation(item_count) // duplicate_count
    jitter = noise_deviation * rng.standard_normal((item_count, dimension), np.float32)
    np.save(settings.work_directory / "gaussians.npy", vectors[order] + jitter)
    return LabeledDataset(settings.work_directory / "gaussians.npy", labels[order])


def make_one_hot_dataset(settings: Settings, item_count: int) -> LabeledDataset:
    """Return 8 one-hot features of 20 values; each has its class's value with probability 0.5."""
    rng = np.random.default_rng(0)
    labels = np.arange(item_count) % 30
    class_values = rng.integers(20, size=(30, 8))[labels]
    values = np.where(
        rng.random((item_count, 8)) < 0.5, class_values, rng.integers(20, size=(item_count, 8))
    )
    path = settings.work_directory / "one_hot.npy"
    np.save(path, np.eye(20, dtype=np.float32)[values].reshape(item_count, -1))
    return LabeledDataset(path, labels)


def make_uniform_cube(settings: Settings, item_count: int, dimension: int) -> LabeledDataset:
    """Return uniform points in the unit cube, split into five classes along the first axis."""
    points = np.random.default_rng(0).random((item_count, dimension), np.float32)
    np.save(settings.work_directory / "uniform.npy", points)
    return LabeledDataset(settings.work_directory / "uniform.npy", (5 * points[:, 0]).astype(int))


def make_two_moons(settings: Settings, item_count: int) -> LabeledDataset:
    from sklearn.datasets import make_moons

    points, labels = make_moons(item_count, noise=0.06, random_state=0)
    np.save(settings.work_directory / "moons.npy", points.astype(np.float32))
    return LabeledDataset(settings.work_directory / "moons.npy", labels)
