#include "twinwalk/learning/cluster.hpp"

#include <cmath>

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "graph/graph_model.hpp"
#include "learning/learning_parameters.hpp"
#include "learning/numbering.hpp"
#include "twinwalk/diffusion/eigenvectors.hpp"
#include "twinwalk/learning/kmeans.hpp"

// Until expand_to_items, a Clustering has a row for each node, while cluster sizes count items.
namespace twinwalk {
namespace {

constexpr const ClusterParameters& kParameters = kClusterParameters;

void check_options(const ClusterOptions& options, std::size_t item_count) {
  if (options.clusters == 0) throw_input_error("`clusters` must be at least 1, got 0");
  if (options.clusters > item_count) {
    throw_input_error("`clusters` is {}, but there are only {} items", *options.clusters,
                      item_count);
  }
  if (options.max_clusters == 0) throw_input_error("`max_clusters` must be at least 1, got 0");
}

// Returns the node of each item, grouped by connected component.
IndexGroups group_by_component(const Graph& graph, const NodeMap& nodes) {
  const std::vector<std::vector<Id>> components = find_connected_components(graph.transition);
  std::vector<Id> component_of(graph.size());
  for (Id c = 0; c < std::ssize(components); ++c) {
    for (const Id node : components[c]) component_of[node] = c;
  }
  return IndexGroups::collect(components.size(), [&](const auto& insert) {
    for (const Id node : nodes.node_of_item) insert(component_of[node], node);
  });
}

// Eigenvalues that crowd below 1, as along a long curve, are resolved only at a lower tolerance.
Eigenpairs solve_cut(const Graph& graph, std::size_t count) {
  const std::vector<double> weights(graph.size(), 1);
  for (double tolerance = kParameters.max_tolerance;;) {
    Eigenpairs pairs = compute_cut_eigenpairs(graph, count, weights, tolerance);
    const double range = 1 - pairs.values.back();
    const double min_tolerance = kParameters.min_tolerance;
    if (tolerance <= std::max(range / kParameters.min_range_ratio, min_tolerance)) return pairs;
    tolerance = std::max(range / kParameters.refined_range_ratio, min_tolerance);
  }
}

// Converts an eigenvalue of the cut to one of the Laplacian: 0 for a component, and small for a
// well-separated cluster. Ratios of these do not depend on the damping.
double to_laplacian_eigenvalue(double eigenvalue) { return 1 / eigenvalue - 1; }

// Returns the number of eigenpairs that a cut into `cluster_count` clusters uses.
std::size_t get_eigenpair_count(std::size_t cluster_count) {
  return cluster_count + std::min(cluster_count, kParameters.max_extra_eigenvectors);
}

// Returns the unit rows of the weighted eigenvectors. Those past the K-th still separate close
// clusters. Their weight decays with their Laplacian eigenvalue, and vanishes after a clear gap.
Matrix<float> compute_embedding(const Eigenpairs& pairs, std::size_t cluster_count) {
  std::vector<double> weights(std::min(get_eigenpair_count(cluster_count), pairs.values.size()));
  const double last_value = to_laplacian_eigenvalue(pairs.values[cluster_count - 1]);
  const double scale = kParameters.eigenvalue_decay * last_value + 1e-9;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    weights[k] = 1 / (1 + to_laplacian_eigenvalue(pairs.values[k]) / scale);
  }
  Matrix<float> embedding(pairs.vectors.rows(), weights.size());
  std::vector<double> row(weights.size());
  for (std::size_t i = 0; i < embedding.rows(); ++i) {
    std::ranges::transform(weights, pairs.vectors.row(i), row.begin(), std::multiplies());
    const double norm = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (std::size_t k = 0; k < row.size() && norm > 0; ++k) embedding(i, k) = row[k] / norm;
  }
  return embedding;
}

// Appends `count` clusters of `nodes` to `result`. A sample suffices to fit the centroids.
void split_component(std::span<const Id> nodes, std::size_t count, std::size_t restarts,
                     Clustering& result) {
  // Over many clusters the initialization averages out, so that restarts differ little.
  restarts = std::min(restarts, 2 + kParameters.max_restart_clusters / count / 2 * 2);
  const MatrixView<float> embedding = result.embedding;
  const std::vector<Id> sample = sample_evenly(
      nodes, kParameters.base_sample_size + kParameters.sample_size_per_cluster * count);
  const Dataset centroids(kmeans(embedding.gather(sample), count, {.restarts = restarts}).centroids,
                          {.kind = Kind::vectors});
  const NeighborTable nearest =
      find_neighbors(centroids, Dataset(embedding.gather(nodes), {.kind = Kind::vectors}), 2);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    result.labels[nodes[i]] = static_cast<Id>(result.clusters) + nearest.ids(i, 0);
    const std::span<const float> distances = nearest.distances.row(i);
    if (distances.back() > 0) result.confidence[nodes[i]] = 1 - distances[0] / distances.back();
  }
  result.clusters += centroids.size();
}

// Runs k-means on the weighted eigenvectors. Each of `components` gets as many clusters as it has
// vectors among the first `cluster_count`, or else one extra cluster. The labels have no order.
Clustering round_to_clusters(const Eigenpairs& pairs, const IndexGroups& components,
                             std::size_t cluster_count, std::size_t restarts) {
  Clustering result{.labels = std::vector<Id>(pairs.vectors.rows()),
                    .confidence = std::vector<float>(pairs.vectors.rows(), 1),
                    .embedding = compute_embedding(pairs, cluster_count)};
  for (std::size_t component = 0; component < components.size(); ++component) {
    const std::span<const Id> nodes = components[component];
    std::size_t count = 0;
    for (std::size_t k = 0; k < cluster_count; ++k) {
      count += std::ranges::any_of(nodes, [&](Id node) { return pairs.vectors(node, k) != 0; });
    }
    if (count > 1) {
      split_component(nodes, count, restarts, result);
    } else {
      for (const Id node : nodes) result.labels[node] = static_cast<Id>(result.clusters);
      ++result.clusters;
    }
  }
  return result;
}

std::vector<std::size_t> count_cluster_items(const Clustering& clustering, const NodeMap& nodes) {
  return count_occurrences(gather_ids(clustering.labels, nodes.node_of_item), clustering.clusters);
}

// A few outliers form a perfect cut, but not one of the `target_count` clusters.
std::size_t count_large_clusters(const Clustering& clustering, const NodeMap& nodes,
                                 std::size_t target_count) {
  const std::size_t mean_size = nodes.item_count() / target_count;
  if (mean_size < kParameters.min_mean_size_for_outliers) return clustering.clusters;
  const auto min_size = std::max<std::size_t>(mean_size / kParameters.outlier_size_ratio, 2);
  return std::ranges::count_if(count_cluster_items(clustering, nodes),
                               [&](std::size_t size) { return size >= min_size; });
}

// Retains the `count` largest clusters. Each other one merges into the retained cluster to which it
// has the most edge weight or, without any, into the smallest.
void merge_small_clusters(const Graph& graph, const NodeMap& nodes, std::size_t count,
                          Clustering& clustering) {
  if (clustering.clusters <= count) return;
  const std::vector<std::size_t> sizes = count_cluster_items(clustering, nodes);
  std::vector<Id> by_size = make_id_range(0, sizes.size());
  std::ranges::stable_sort(by_size, std::greater(), [&](Id cluster) { return sizes[cluster]; });
  const std::span<const Id> retained = std::span(by_size).first(count);
  const IndexGroups members = IndexGroups::collect(sizes.size(), [&](const auto& insert) {
    for (Id node = 0; const Id cluster : clustering.labels) insert(cluster, node++);
  });

  const SparseMatrix& transition = graph.transition;
  std::vector<double> weights(sizes.size());
  for (const Id cluster : std::span(by_size).subspan(count)) {
    for (const Id other : retained) weights[other] = 0;
    for (const Id node : members[cluster]) {
      for (std::size_t e = transition.offsets[node]; e < transition.offsets[node + 1]; ++e) {
        weights[clustering.labels[transition.columns[e]]] += transition.values[e];
      }
    }
    const Id target = *std::max_element(retained.rbegin(), retained.rend(),
                                        [&](Id a, Id b) { return weights[a] < weights[b]; });
    for (const Id node : members[cluster]) {
      clustering.labels[node] = target;
      clustering.confidence[node] = 0;
    }
  }
}

struct Cut {
  Id cluster_count;
  double modularity;
  double mean_confidence;
};

IndexGroups find_strongest_edges(const Graph& graph) {
  const SparseMatrix& transition = graph.transition;
  IndexGroups edges;
  std::vector<std::pair<double, Id>> row;
  for (Id i = 0; i < static_cast<Id>(graph.size()); ++i) {
    row.clear();
    for (std::size_t e = transition.offsets[i]; e < transition.offsets[i + 1]; ++e) {
      const Id j = transition.columns[e];
      if (j != i) row.emplace_back(-transition.values[e] * std::sqrt(graph.degrees[j]), j);
    }
    std::ranges::sort(row);
    row.resize(std::min(kParameters.modularity_edges, row.size()));
    for (const auto& edge : row) edges.members.push_back(edge.second);
    edges.offsets.push_back(edges.members.size());
  }
  return edges;
}

// Newman's modularity on unweighted, directed `edges`.
double compute_modularity(const IndexGroups& edges, const Clustering& clustering) {
  std::vector<double> out_degrees(clustering.clusters);
  std::vector<double> in_degrees(clustering.clusters);
  const double weight = 1.0 / static_cast<double>(edges.members.size());
  double modularity = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    for (const Id j : edges[i]) {
      out_degrees[clustering.labels[i]] += weight;
      in_degrees[clustering.labels[j]] += weight;
      if (clustering.labels[i] == clustering.labels[j]) modularity += weight;
    }
  }
  for (std::size_t c = 0; c < in_degrees.size(); ++c) modularity -= out_degrees[c] * in_degrees[c];
  return modularity;
}

// Returns a number of clusters from 1 to `max_count`. cut_graph(k) clusters the nodes into k.
// The widest eigengaps give the candidates, and the modularity of their cuts decides. Modularity
// also splits an elongated cluster, and may merge small ones. The last clear gap then overrules it,
// unless that cut only separates a small cluster.
std::size_t estimate_cluster_count(const Graph& graph, std::span<const double> eigenvalues,
                                   std::size_t component_count, std::size_t max_count,
                                   const std::function<Clustering(std::size_t)>& cut_graph) {
  max_count = std::min(max_count, eigenvalues.size() - 1);
  if (max_count < 2) return 1;
  if (component_count >= max_count) return max_count;
  const std::vector<Id> counts =
      make_id_range(std::max<std::size_t>(component_count, 2), max_count + 1);
  const auto get_value = [&](std::size_t k) { return to_laplacian_eigenvalue(eigenvalues[k]); };
  const auto compute_gap = [&](Id k, double floor = kParameters.eigenvalue_floor) {
    return (get_value(k) + floor) / (get_value(k - 1) + floor);
  };
  const auto find_last_clear_gap = [&](double floor) {
    Id last = 0;
    for (const Id k : counts) last = compute_gap(k, floor) > kParameters.clear_gap ? k : last;
    return last;
  };
  Id gap_count = find_last_clear_gap(kParameters.eigenvalue_floor);
  if (gap_count > 0 && compute_gap(gap_count) > kParameters.decisive_gap) return gap_count;

  // Gaps narrow as K grows even in unstructured data, hence the factor √K.
  std::vector<Id> candidates = counts;
  std::ranges::stable_sort(candidates, std::greater(),
                           [&](Id k) { return std::sqrt(k) * std::log(compute_gap(k)); });
  candidates.resize(std::min(candidates.size(), kParameters.candidate_count));
  const IndexGroups edges = find_strongest_edges(graph);
  const auto evaluate_cut = [&](Id k) {
    const Clustering cut = cut_graph(k);
    return Cut{k, compute_modularity(edges, cut),
               std::reduce(cut.confidence.begin(), cut.confidence.end(), 0.0) / graph.size()};
  };
  std::vector<Cut> cuts(candidates.size());
  std::ranges::transform(candidates, cuts.begin(), evaluate_cut);
  const Cut best = std::ranges::max(cuts, {}, &Cut::modularity);
  const bool is_confident = best.mean_confidence >= kParameters.min_confidence;
  if (is_confident && best.cluster_count > gap_count) return best.cluster_count;

  // Walks cross a large elongated cluster so slowly that its gap lies below eigenvalue_floor.
  if (gap_count == 0) {
    gap_count = find_last_clear_gap(kParameters.relative_eigenvalue_floor * get_value(max_count));
  }
  const double min_modularity = kParameters.min_modularity_ratio * best.modularity;
  return gap_count > 0 && evaluate_cut(gap_count).modularity > min_modularity ? gap_count
                                                                              : best.cluster_count;
}

Clustering expand_to_items(Clustering clustering, const NodeMap& nodes) {
  std::vector<float> confidence;
  confidence.reserve(nodes.item_count());
  for (const Id node : nodes.node_of_item) confidence.push_back(clustering.confidence[node]);
  clustering.confidence = std::move(confidence);
  clustering.labels = gather_ids(clustering.labels, nodes.node_of_item);
  clustering.clusters = relabel_by_first_occurrence(clustering.labels, clustering.clusters).size();
  clustering.embedding = gather_large<float>(clustering.embedding, nodes.node_of_item);
  return clustering;
}

Clustering cluster_nodes(const Graph& graph, const NodeMap& nodes, const ClusterOptions& options) {
  const IndexGroups components = group_by_component(graph, nodes);
  const std::size_t max_count =
      std::min(options.max_clusters, nodes.item_count() / kParameters.min_mean_size + 1);
  Eigenpairs pairs =
      solve_cut(graph, options.clusters ? get_eigenpair_count(*options.clusters) : max_count + 1);
  const auto cut_candidate = [&](std::size_t k) {
    return round_to_clusters(pairs, components, k, kParameters.candidate_restarts);
  };
  std::size_t count = options.clusters.value_or(0);
  if (count == 0)
    count =
        estimate_cluster_count(graph, pairs.values, components.size(), max_count, cut_candidate);
  Clustering result = round_to_clusters(pairs, components, count, kParameters.restarts);
  if (!options.clusters) count = std::min(count, count_large_clusters(result, nodes, count));

  // Each group of outliers has used up a cluster, so cut again into that many more.
  for (std::size_t cut_count = count, retry = 0; retry < kParameters.max_retries; ++retry) {
    const std::size_t large_count = count_large_clusters(result, nodes, count);
    if (large_count >= count || cut_count == graph.size()) break;
    cut_count = std::min(std::max(cut_count, result.clusters) + count - large_count, graph.size());
    if (cut_count > 2 * count + kParameters.max_extra_clusters) break;
    const std::size_t pair_count = get_eigenpair_count(cut_count);
    if (2 * pairs.values.size() < cut_count + pair_count) pairs = solve_cut(graph, pair_count);
    result = round_to_clusters(pairs, components, cut_count, kParameters.restarts);
  }
  merge_small_clusters(graph, nodes, count, result);
  if (components.size() > count) {
    log_message(
        fmt::format("the graph has {} connected components, so some share one of the {} clusters; "
                    "increase `neighbors` to connect them",
                    components.size(), count));
  }

  result.eigenvalues = std::move(pairs.values);
  result.diagnostics = graph.diagnostics;
  result.diagnostics.solver = "chebyshev";  // the eigensolver
  return expand_to_items(std::move(result), nodes);
}

}  // namespace

Clustering cluster(const Dataset& data, const ClusterOptions& options) {
  check_options(options, data.size());
  const std::size_t max_count = options.clusters.value_or(options.max_clusters);
  const auto accept_merge = [&](const NodeMap& nodes, bool is_exact) {
    return is_exact ? nodes.node_count() > max_count
                    : nodes.node_count() / kParameters.min_nodes_per_cluster >= max_count;
  };
  GraphModel model = build_graph_model({&data, 1}, options.graph,
                                       {.near_duplicates = DuplicatePolicy::NearDuplicates::merge,
                                        .max_closed_radius = kParameters.max_closed_radius,
                                        .weight_by_item_count = true,
                                        .accept_merge = accept_merge});
  model.search.reset();  // frees memory for the eigensolver
  model.knn = {};
  return cluster_nodes(model.graph, model.nodes, options);
}

Clustering cluster(const Graph& graph, const ClusterOptions& options) {
  check_options(options, graph.size());
  return cluster_nodes(graph, NodeMap(make_id_range(0, graph.size()), graph.size()), options);
}

}  // namespace twinwalk
