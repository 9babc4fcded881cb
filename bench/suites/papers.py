"""The two papers' tables against their published figures. Plots go to the --work directory."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import pairwise_distances

from bench import diffusion_peers, seed_peers
from bench.datasets import load_labeled_dataset
from bench.harness import Settings, print_table, run_twinwalk
from bench.learning import run_label
from bench.search_lists import (
    SearchList,
    SeedRanking,
    compute_mean_metrics,
    keep_input_order,
    make_search_lists,
    make_toy_lists,
    run_locate,
)

NOISE_LEVELS = (0, 0.5, 1, 1.5, 2, 2.5)
MOONS_PUBLISHED = {
    "Euclidean": (76, 75.93, 75.73, 75.65, 75.82, 74.97),
    "spectral embedding": (84.83, 84.17, 82.88, 80.86, 76.19, 73.83),
    "--preset paper": (100, 100, 97.28, 85.03, 79.05, 77.72),
}
BASELINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "plain": np.negative,
    **{
        f"classic, t = {t}": partial(diffusion_peers.run_classic_diffusion, iteration_count=t)
        for t in (2, 5, 50)
    },
    **{f"LCDP, t = {t}": partial(diffusion_peers.run_lcdp, iteration_count=t) for t in (7, 100)},
    "diffusion maps": partial(diffusion_peers.run_diffusion_maps, dimension=100),
    "CDM": diffusion_peers.run_cdm,
}
TWINWALK_OPTIONS = {"--preset paper": ("--preset", "paper"), "default": ()}
# Bull's-eye on MPEG-7 (ASC distances), N-S score, and Caltech-101 retrieval rate: tables 2 to 4.
RETRIEVAL_PUBLISHED = {
    "plain": ("88.30", "3.22", "0.801"),
    "classic, t = 2": ("", "3.42", ""),
    "classic, t = 5": ("", "0.245", "0.859"),
    "classic, t = 50": ("", "", "0.267"),
    "LCDP, t = 7": ("95.96", "", ""),
    "diffusion maps": ("", "1.01", "0.534"),
    "CDM": ("", "3.57", ""),
    "--preset paper": ("96.47", "3.61", "0.903"),
}
SEED_PEERS = {
    "LGC": seed_peers.rank_by_lgc,
    "LabelDiag": seed_peers.rank_by_label_diag,
    "SpecFilter": seed_peers.rank_by_spec_filter,
}
# Query precision and AP on the toy (table 1), then on INRIA Web Queries (table 3).
SEEDS_PUBLISHED = {
    "input order": ("", "56.94 / 56.99"),
    "LGC": ("40.00 / 41.34", "56.94 / 69.46"),
    "LabelDiag": ("40.00 / 45.74", "56.82 / 70.12"),
    "SpecFilter": ("0.00 / 28.01", "60.83 / 73.58"),
    "--method paper": ("100.00 / 100.00", "70.72 / 75.10"),
    "--method auto": ("", ""),
}


def _plot_curves(
    settings: Settings,
    name: str,
    axis_labels: tuple[str, str],
    x: np.ndarray,
    curves: dict[str, np.ndarray],
) -> None:
    figure = Figure((7, 4.5), layout="constrained")
    plot = figure.subplots(subplot_kw={"xlabel": axis_labels[0], "ylabel": axis_labels[1]})
    for title, values in curves.items():
        plot.plot(x, values, "--" if "published" in title else "-", label=title)
    plot.legend(fontsize=8)
    figure.savefig(settings.work_directory / name)
    print(f"\nPlot: {settings.work_directory / name}")


def _compute_moon_accuracies(settings: Settings, noise: float, seed: int) -> list[float]:
    """Noise is in units of the distance to the nearest neighbor, as in the paper.

    The paper does not give its points. With these, 30 per moon and one label two thirds of the way
    along each, the Euclidean rule scores near the published 76%.
    """
    arc = np.exp(1j * np.linspace(0, np.pi, 30))
    points = np.r_[arc, 1 + 0.5j - arc]
    spacing = abs(arc[1] - arc[0])
    vectors = np.random.default_rng(seed).normal(np.c_[points.real, points.imag], noise * spacing)
    labels, known_rows = np.repeat([0, 1], 30), np.array([19, 49])
    path = settings.work_directory / "moons.npy"
    np.save(path, vectors)
    distances = pairwise_distances(vectors)
    results = [
        (-distances)[:, known_rows].argmax(axis=1),
        diffusion_peers.run_diffusion_maps(distances, 2, 0)[:, known_rows].argmax(axis=1),
    ]
    results += [
        run_label(settings, path, known_rows, labels, *options).result
        for options in TWINWALK_OPTIONS.values()
    ]
    return [100 * float(np.mean(result == labels)) for result in results]


def report_two_moons(settings: Settings) -> None:
    runs = [
        [_compute_moon_accuracies(settings, noise, seed) for seed in range(10)]
        for noise in NOISE_LEVELS
    ]
    curves = {}
    for name, scores in zip([*MOONS_PUBLISHED, "default"], np.mean(runs, axis=1).T, strict=True):
        curves[name] = scores
        if name in MOONS_PUBLISHED:
            curves[f"{name}, published"] = np.array(MOONS_PUBLISHED[name], float)
    rows = ([name, *scores] for name, scores in curves.items())
    print_table(
        "Two moons: accuracy by noise level (table 1)", ["method", *map(str, NOISE_LEVELS)], rows
    )
    _plot_curves(
        settings, "two-moons.png", ("noise level", "accuracy (%)"), np.array(NOISE_LEVELS), curves
    )


def _compute_hits(settings: Settings, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each method's hits in the top 40, where the query itself is first."""
    dataset = load_labeled_dataset(settings, name)
    # The datasets are sorted by class, which would favor a method that leaves ties in row order.
    permutation = np.random.default_rng(0).permutation(len(dataset.labels))
    values = np.load(dataset.path)[permutation].astype(np.float64)
    labels = dataset.labels[permutation]
    distances = (
        values[:, permutation] if dataset.kind == "distances" else pairwise_distances(values)
    )
    for method, compute_similarities in BASELINES.items():
        scores = compute_similarities(distances)
        np.fill_diagonal(scores, np.inf)
        yield method, labels[np.argsort(-scores, axis=1, kind="stable")[:, :40]] == labels[:, None]
    path = settings.work_directory / "distances.npy"
    output_path = settings.work_directory / "lists.npy"
    np.save(path, distances.astype(np.float32))
    for method, options in TWINWALK_OPTIONS.items():
        arguments = [path, "--kind", "distances", "--top", 39, *options]
        run_twinwalk(settings, "rerank", *arguments, "-o", output_path)
        yield method, np.c_[labels, labels[np.load(output_path)]] == labels[:, None]


def report_retrieval(settings: Settings) -> None:
    shapes, faces = dict(_compute_hits(settings, "mpeg7")), dict(_compute_hits(settings, "orl"))
    header = [
        "method",
        "MPEG-7 bull's-eye",
        "ORL recall at 15",
        "published: MPEG-7, ASC",
        "N-S",
        "Caltech",
    ]
    rows = (
        [
            name,
            5 * hits.sum(axis=1).mean(),
            10 * faces[name][:, :15].sum(axis=1).mean(),
            *RETRIEVAL_PUBLISHED.get(name, [""] * 3),
        ]
        for name, hits in shapes.items()
    )
    print_table("Retrieval (tables 2 to 4)", header, rows)
    ranks = np.arange(1, 41)
    curves = {
        name: 100 * hits.cumsum(axis=1).mean(axis=0) / np.minimum(ranks, 20)
        for name, hits in shapes.items()
    }
    _plot_curves(settings, "mpeg7-curves.png", ("first K shapes", "correct (%)"), ranks, curves)


def _rank_with_all_methods(
    settings: Settings, lists: list[SearchList]
) -> dict[str, list[SeedRanking]]:
    rankings = {
        name: list(map(rank, lists))
        for name, rank in {"input order": keep_input_order, **SEED_PEERS}.items()
    }
    for method in ("paper", "auto"):
        rankings[f"--method {method}"] = run_locate(settings, lists, "--method", method)
    return rankings


def _plot_toy(settings: Settings, toy: SearchList, rankings: dict[str, list[SeedRanking]]) -> None:
    figure = Figure((13, 3), layout="constrained")
    figure.suptitle("The top 112 in red, and the filtered seeds circled")
    for plot, name in zip(figure.subplots(1, 5), list(rankings)[1:], strict=True):
        ranking = rankings[name][0]
        plot.scatter(*toy.vectors.T, 6, "silver")
        plot.scatter(*toy.vectors[ranking.order[:112]].T, 6, "crimson")
        plot.scatter(*toy.vectors[ranking.seeds].T, 30, "none", edgecolors="black", linewidths=0.5)
        plot.set(title=name, xticks=[], yticks=[], aspect="equal")
    figure.savefig(settings.work_directory / "two-circles.png")
    print(f"\nPlot: {settings.work_directory / 'two-circles.png'}")


def report_noisy_seeds(settings: Settings) -> None:
    toys, lists = make_toy_lists(), make_search_lists(settings, 0.57)
    toy_rankings = _rank_with_all_methods(settings, toys)
    list_rankings = _rank_with_all_methods(settings, lists)
    format_pair = "{:.2f} / {:.2f}".format
    rows = (
        [
            name,
            format_pair(*compute_mean_metrics(toys, toy_rankings[name])),
            toy,
            format_pair(*compute_mean_metrics(lists, list_rankings[name])),
            web,
        ]
        for name, (toy, web) in SEEDS_PUBLISHED.items()
    )
    header = [
        "method",
        "toy, 100 draws",
        "published, one draw",
        "search-like lists",
        "published, INRIA",
    ]
    print_table("Noisy seeds: query precision / AP (tables 1 and 3)", header, rows)
    _plot_toy(settings, toys[0], toy_rankings)


def run_suite(settings: Settings) -> None:
    report_two_moons(settings)
    report_noisy_seeds(settings)
    report_retrieval(settings)
