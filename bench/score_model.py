"""twinwalk's score in NumPy, as a function of `ScoreParameters`, for bench.refit."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.embedding_problems import NDCG_CUTOFF, Problem, evaluate_lists, rank_items
from bench.learned_metric import apply_learned_metric
from bench.metrics import compute_ndcg
from bench.package import twinwalk
from bench.reranking_peers import make_sparse_rows
from bench.retrieval_peers import compute_squared_distances, select_smallest

# These mirror the fields of the C++ ScoreParameters that are not fitted.
NEIGHBOR_COUNT = 32
START_WEIGHT_EXPONENT = 1.25
FULL_TAIL_ITEM_COUNT = 100_000

POWER_ITERATION_COUNT = 8

# Sizes of the samples that stand in for full lists during the search.
NDCG_CANDIDATE_COUNT = 48
MAP_QUERY_COUNT = 150
MAP_TOP_COUNT = 64
MAP_TAIL_COUNT = 64  # of the relevant items below the top, and as many of the others


class ScoreParameters(NamedTuple):
    """The fitted fields of the C++ struct of the same name, which documents them."""

    distance_weight: float
    max_distance_weight: float
    reference_clustering: float
    clustering_exponent: float
    reference_reciprocal_fraction: float
    reciprocal_exponent: float
    min_tail_weight: float
    affinity_floor: float
    min_tail_start: float


def read_score_parameters(header_path: Path) -> ScoreParameters:
    """Return the default member initializers of `ScoreParameters` in a C++ header."""
    struct = re.search(r"struct ScoreParameters\b.*?\n};", header_path.read_text(), re.DOTALL)
    values = dict(re.findall(r"(?:double|float) (\w+) = ([\d.e-]+)", struct[0] if struct else ""))
    if missing := [name for name in ScoreParameters._fields if name not in values]:
        raise ValueError(f"{header_path} has no initializer for {', '.join(missing)}")
    return ScoreParameters(*(float(values[name]) for name in ScoreParameters._fields))


class TableStatistics(NamedTuple):
    """Statistics of the items' kNN table."""

    item_count: int
    reciprocal_fraction: float
    clustering: float
    inverse_dimension: float
    distance_unit: float


class ScoreCoefficients(NamedTuple):
    """What the parameters reduce to on one kNN table."""

    affinity_exponent: float
    tail_exponent: float
    affinity_floor: float
    min_tail_start: float


def measure_table_statistics(ids: np.ndarray, distances: np.ndarray) -> TableStatistics:
    item_count = len(ids)
    is_reciprocal = (ids[ids[:, :2], :2] == np.arange(item_count)[:, None, None]).any(axis=2)
    sample = ids[np.linspace(0, item_count - 1, min(item_count, 1000)).astype(int)]
    clustering = np.mean([np.isin(ids[row], row).mean() for row in sample])
    distances = distances[distances[:, -1] > 0]
    log_ratios = np.log(distances[:, -1:] / np.where(distances > 0, distances, np.nan))
    return TableStatistics(
        item_count,
        float(is_reciprocal.mean()),
        float(clustering),
        float(np.median(np.nanmean(log_ratios, axis=1)).clip(0.01, 1)),
        float(np.median(distances[:, -1])),
    )


def compute_coefficients(parameters: ScoreParameters, table: TableStatistics) -> ScoreCoefficients:
    clustering_ratio = parameters.reference_clustering / max(table.clustering, 1e-3)
    reciprocal_ratio = table.reciprocal_fraction / parameters.reference_reciprocal_fraction
    factor = max(
        1,
        clustering_ratio**parameters.clustering_exponent,
        reciprocal_ratio**parameters.reciprocal_exponent,
    )
    weight = min(parameters.max_distance_weight, parameters.distance_weight * factor)
    tail_weight = max(parameters.min_tail_weight, table.item_count / FULL_TAIL_ITEM_COUNT)
    return ScoreCoefficients(
        table.inverse_dimension / weight,
        min(1, tail_weight / weight),
        parameters.affinity_floor,
        parameters.min_tail_start,
    )


@dataclass(frozen=True)
class Candidates:
    """The inputs of the score, one row per query and one column per candidate item."""

    log_distances: np.ndarray  # in units of TableStatistics.distance_unit
    log_radii: np.ndarray  # one column: the query's distance to its k-th neighbor, likewise
    affinities: np.ndarray  # relative to the query's largest
    relevance: np.ndarray

    def select_entries(self, rows: np.ndarray, columns: np.ndarray) -> "Candidates":
        entries = rows[:, None], columns
        return Candidates(
            self.log_distances[entries],
            self.log_radii[rows],
            self.affinities[entries],
            self.relevance[entries],
        )

    def compute_log_effective_distances(self, coefficients: ScoreCoefficients) -> np.ndarray:
        """Return log E up to a constant, where twinwalk's score is 1 / (1 + E)."""
        tail_starts = np.maximum(self.log_radii, np.float32(np.log(coefficients.min_tail_start)))
        excess = np.maximum(self.log_distances - tail_starts, 0)
        compressed = self.log_distances - (1 - coefficients.tail_exponent) * excess
        log_affinities = np.log(self.affinities + coefficients.affinity_floor)
        return compressed - coefficients.affinity_exponent * log_affinities


def compute_normalized_affinity(items: np.ndarray, thread_count: int) -> np.ndarray:
    """Return Q[i, j] / sqrt(degree[i] * degree[j]), up to a constant factor.

    The API does not return the degrees. Their square roots are the leading eigenvector of Q, which
    power iteration recovers up to a factor per well-separated cluster.
    """
    affinity = twinwalk.affinity(items, neighbors=NEIGHBOR_COUNT, threads=thread_count)
    root_degrees = np.ones(len(items), np.float32)
    for _ in range(POWER_ITERATION_COUNT):
        root_degrees = affinity @ root_degrees
        root_degrees /= root_degrees.mean()
    return affinity / root_degrees / root_degrees[:, None]


def build_candidates(problem: Problem, thread_count: int) -> tuple[Candidates, TableStatistics]:
    """Return the score's inputs for all items. Exact duplicates are one node, as in twinwalk."""
    _, first_items, node_of_item = np.unique(
        problem.items, axis=0, return_index=True, return_inverse=True
    )
    vectors = apply_learned_metric(problem.items, problem.vectors)
    nodes = vectors[problem.item_rows[first_items]]
    node_distances, node_ids = twinwalk.find_neighbors(
        nodes, NEIGHBOR_COUNT, exact=True, threads=thread_count
    )
    table = measure_table_statistics(node_ids, node_distances)
    affinity = compute_normalized_affinity(nodes, thread_count)

    distances = np.sqrt(compute_squared_distances(vectors[problem.scored_rows], nodes))
    if problem.protocol == "self":
        np.fill_diagonal(affinity, 0)
        query_nodes = node_of_item[problem.scored_queries]
        affinities, radii = affinity[query_nodes], node_distances[query_nodes, -1:]
    else:
        ids = select_smallest(distances, NEIGHBOR_COUNT)
        weights = np.arange(1, NEIGHBOR_COUNT + 1, dtype=np.float32) ** -START_WEIGHT_EXPONENT
        starts = make_sparse_rows(ids, np.broadcast_to(weights, ids.shape), len(nodes))
        affinities, radii = starts @ affinity, np.take_along_axis(distances, ids[:, -1:], axis=1)
    affinities = affinities.clip(0) / affinities.max(axis=1, keepdims=True)

    log_distances, log_radii = (
        np.log(np.maximum(values / table.distance_unit, 1e-20), dtype=np.float32)
        for values in (distances[:, node_of_item], radii)
    )
    candidates = Candidates(
        log_distances, log_radii, affinities[:, node_of_item], problem.relevance
    )
    return candidates, table


@dataclass(frozen=True)
class SampledProblem:
    """A sample of a problem's lists, on which the metrics take milliseconds to estimate."""

    table: TableStatistics
    relevant_counts: np.ndarray
    ndcg_candidates: Candidates
    map_candidates: Candidates
    map_weights: np.ndarray  # the number of items that each of map_candidates represents

    def estimate_metrics(self, coefficients: ScoreCoefficients) -> np.ndarray:
        """Return estimates of mAP and nDCG@10."""
        order = self.ndcg_candidates.compute_log_effective_distances(coefficients).argsort(axis=1)
        hits = np.take_along_axis(self.ndcg_candidates.relevance, order[:, :NDCG_CUTOFF], axis=1)
        ndcg = compute_ndcg(hits, self.relevant_counts)

        order = self.map_candidates.compute_log_effective_distances(coefficients).argsort(axis=1)
        weights = np.take_along_axis(self.map_weights, order, axis=1)
        hit_weights = weights * np.take_along_axis(self.map_candidates.relevance, order, axis=1)
        precisions = hit_weights.cumsum(axis=1) / weights.cumsum(axis=1).clip(1)
        average_precisions = (precisions * hit_weights).sum(axis=1) / hit_weights.sum(axis=1)
        return np.array([100 * average_precisions.mean(), ndcg])


def _sample_evenly(items: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` evenly spaced `items` and their weights; padding has weight 0."""
    if len(items) <= count:
        padding = 0, count - len(items)
        return np.pad(items, padding), np.pad(np.ones(len(items)), padding)
    stride = len(items) / count
    return items[(stride * (np.arange(count) + 0.5)).astype(int)], np.full(count, stride)


def sample_problem(
    problem: Problem, parameters: ScoreParameters, thread_count: int
) -> tuple[SampledProblem, np.ndarray]:
    """Sample the lists that `parameters` give; also return their exact gains over plain search."""
    candidates, table = build_candidates(problem, thread_count)
    keys = candidates.compute_log_effective_distances(compute_coefficients(parameters, table))
    lists = rank_items(problem, keys)
    gains = evaluate_lists(problem, lists) - evaluate_lists(problem, rank_items(problem))
    if problem.protocol == "self":
        lists = lists[:, :-1]

    rows = np.arange(len(lists))
    map_rows = rows[:: -(-len(rows) // MAP_QUERY_COUNT)]
    columns, weights = [], []
    for row in map_rows:
        tail = lists[row, MAP_TOP_COUNT:]
        is_relevant = problem.relevance[row, tail]
        strata = [
            _sample_evenly(lists[row, :MAP_TOP_COUNT], MAP_TOP_COUNT),
            _sample_evenly(tail[is_relevant], MAP_TAIL_COUNT),
            _sample_evenly(tail[~is_relevant], MAP_TAIL_COUNT),
        ]
        columns.append(np.concatenate([stratum[0] for stratum in strata]))
        weights.append(np.concatenate([stratum[1] for stratum in strata]))
    sample = SampledProblem(
        table,
        problem.relevance.sum(axis=1),
        candidates.select_entries(rows, lists[:, :NDCG_CANDIDATE_COUNT]),
        candidates.select_entries(map_rows, np.array(columns)),
        np.array(weights, np.float32),
    )
    return sample, gains
