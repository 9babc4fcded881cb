"""mAP and nDCG@10 on the embedding datasets, against plain search and four re-ranking methods."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bench import embedding_problems, metrics, reranking_peers, retrieval_peers
from bench.embedding_problems import (
    METRIC_NAMES,
    NDCG_CUTOFF,
    Problem,
    compute_dataset_means,
    evaluate_lists,
    list_dataset_paths,
    load_problems,
    rank_items,
)
from bench.harness import Settings, print_table
from bench.package import twinwalk

PEERS = {
    "query expansion": reranking_peers.rerank_by_query_expansion,
    "k-reciprocal": reranking_peers.rerank_by_k_reciprocal,
    "GNN re-ranking": reranking_peers.rerank_by_gnn,
    "offline diffusion": reranking_peers.rerank_by_offline_diffusion,
}
METHOD_NAMES = ("twinwalk", *PEERS)


def evaluate_baselines(problems: Sequence[Problem]) -> np.ndarray:
    """Return problems x (plain search, then the peers) x metrics, for one dataset's problems."""
    matrices = [rerank(problems[0].vectors) for rerank in PEERS.values()]
    results = []
    for problem in problems:
        rows, columns = problem.scored_rows, problem.item_rows
        blocks = [None, *(matrix[rows][:, columns] for matrix in matrices)]
        results.append([evaluate_lists(problem, rank_items(problem, block)) for block in blocks])
    return np.array(results)


def load_baselines(settings: Settings, path: Path, problems: Sequence[Problem]) -> np.ndarray:
    """Return evaluate_baselines(problems), cached until the dataset or the code changes."""
    modules = embedding_problems, reranking_peers, retrieval_peers, metrics
    digest = hashlib.sha256()
    for dependency in (path, __file__, *(module.__file__ for module in modules)):
        digest.update(Path(dependency).read_bytes())
    cache_path = (
        settings.work_directory / "baselines" / f"{path.stem}-{digest.hexdigest()[:16]}.npy"
    )
    if not cache_path.exists():
        cache_path.parent.mkdir(exist_ok=True)
        np.save(cache_path, evaluate_baselines(problems))
    return np.load(cache_path)


def evaluate_twinwalk(settings: Settings, problem: Problem) -> np.ndarray:
    queries = None if problem.protocol == "self" else problem.vectors[problem.query_rows]
    full, top = (
        twinwalk.rerank(problem.items, queries=queries, top=length, threads=settings.thread_count)
        for length in ("all", NDCG_CUTOFF)
    )
    rows = problem.scored_queries
    return evaluate_lists(problem, full.ids[rows], top.ids[rows])


def summarize_gains(problems: Sequence[Problem], gains: np.ndarray) -> Iterator[list[object]]:
    """Yield one row per method from `gains`, problems x methods x metrics."""
    means = compute_dataset_means(problems, gains)
    minima, loss_counts = gains.min(axis=0), (gains < -1).sum(axis=0)
    for method, name in enumerate(METHOD_NAMES):
        row: list[object] = [name]
        for metric in range(len(METRIC_NAMES)):
            row += [means[method, metric], minima[method, metric], loss_counts[method, metric]]
        yield row


def run_suite(settings: Settings) -> None:
    problems, results = [], []
    for path in list_dataset_paths(settings):
        dataset_problems = load_problems(path)
        baselines = load_baselines(settings, path, dataset_problems)
        for problem, (plain, *peers) in zip(dataset_problems, baselines, strict=True):
            problems.append(problem)
            results.append([plain, evaluate_twinwalk(settings, problem), *peers])
    plain_scores = np.array(results)[:, 0]
    gains = np.array(results)[:, 1:] - plain_scores[:, None]

    for metric, metric_name in enumerate(METRIC_NAMES):
        rows = (
            [problem.dataset_name, problem.protocol, f"{plain[metric]:.1f}"]
            + [f"{gain:+.1f}" for gain in method_gains[:, metric]]
            for problem, plain, method_gains in zip(problems, plain_scores, gains, strict=True)
        )
        header = ["dataset", "protocol", "plain", *METHOD_NAMES]
        print_table(f"{metric_name} of plain search, and gains over it", header, rows)

    header = ["method"]
    for metric_name in METRIC_NAMES:
        header += [f"{metric_name}: mean gain", "worst", "losses over 1"]
    print_table(f"Summary of {len(problems)} problems", header, summarize_gains(problems, gains))

    if settings.plot_path is not None:
        from bench.gain_plot import write_gain_plot

        is_plotted = [problem.protocol != "out-of-sample" for problem in problems]
        names = np.array([problem.dataset_name for problem in problems])
        write_gain_plot(settings.plot_path, names[is_plotted], gains[is_plotted])
