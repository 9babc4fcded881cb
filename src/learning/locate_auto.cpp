#include <cmath>

#include "core/statistics.hpp"
#include "diffusion/affinity_solver.hpp"
#include "graph/gaussian_graph.hpp"
#include "graph/graph_parameters.hpp"
#include "graph/near_duplicates.hpp"
#include "learning/seed_statistics.hpp"
#include "linalg/dense.hpp"

// Diffuses (eq. 7) a blend of three estimates of the target group: the seeds that support each
// other, the core of the densest cluster, and the top of the given order.
namespace twinwalk {
namespace {

using Vector = std::vector<double>;

constexpr const LocateParameters& kParameters = kLocateParameters;
constexpr std::size_t kMaxFolds = 8;  // one SIMD block of the solver, however many seeds there are

// Adds `values`, scaled to sum to `total`, to `sums`.
void add_normalized(Vector& sums, std::span<const double> values, double total) {
  const double sum = std::reduce(values.begin(), values.end());
  if (!(sum > 0)) return;
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += total * values[i] / sum;
}

// Returns the source vector of the diffusion, which sums to 1.
Vector blend_source(const LocateProblem& problem, const SeedStatistics& statistics,
                    const Vector& seed_weights) {
  Vector prior = seed_weights;
  for (std::size_t i = 0; problem.is_ranked && i < prior.size(); ++i) prior[i] = 1 / (i + 1.0);
  const double rest = 1 - kParameters.max_seed_weight * statistics.seed_confidence;
  const Vector core = make_indicator(statistics.core, problem.size);
  Vector source(problem.size);
  add_normalized(source, seed_weights, 1 - rest);
  add_normalized(source, core, rest * statistics.core_confidence);
  add_normalized(source, prior, rest * (1 - statistics.core_confidence));
  return source;
}

// Without a dense cluster, no seed is rejected and no other item is a member.
LocateResult make_result(const LocateProblem& problem, const SeedStatistics& statistics,
                         Vector scores, double mean_support, std::string_view solver) {
  std::vector<Id> candidates = problem.seeds;
  if ((1 - statistics.seed_confidence) * statistics.core_confidence > kParameters.min_confidence) {
    candidates.insert(candidates.end(), statistics.core.begin(), statistics.core.end());
  }
  std::vector<Role> roles = assign_roles(scores, mean_support, candidates);
  if (!statistics.dense) {
    std::ranges::fill(roles, Role::noise);
    for (const Id seed : problem.seeds) roles[seed] = Role::core;
  }
  return {std::move(scores), std::move(roles), statistics.dense, {.solver = solver}};
}

// A list's global-scale graph, the resolvent of its local-scale graph, and its statistics.
struct ListModel {
  Graph graph;
  Matrix<double> resolvent;
  Vector support;
  SeedStatistics statistics;
};

ListModel build_list_model(const LocateProblem& problem, const NeighborTableView& knn) {
  const Graph local_graph = normalize_graph(
      compute_local_scale_weights(knn, kParameters.local_neighbors), kParameters.local_damping);
  ListModel model{normalize_graph(compute_global_scale_weights(knn, problem.get_neighbor_count()),
                                  problem.get_damping()),
                  AffinitySolver(local_graph).compute_dense_resolvent<double>(),
                  Vector(problem.size)};
  const SparseMatrix& transition = model.graph.transition;
  for (const Id seed : problem.seeds) {
    for (std::size_t e = transition.offsets[seed]; e < transition.offsets[seed + 1]; ++e) {
      model.support[transition.columns[e]] += transition.values[e];
    }
  }
  model.statistics = compute_seed_statistics(problem, knn, model.support, model.resolvent);
  return model;
}

LocateResult locate_in_list(const LocateProblem& problem, const NeighborTableView& knn) {
  const auto [graph, resolvent, support, statistics] = build_list_model(problem, knn);
  const double full_support = kParameters.full_list_support * compute_mean(support);
  Vector seed_weights = make_indicator(problem.seeds, problem.size);
  for (const Id seed : problem.seeds) {
    if (!statistics.dense || support[seed] >= full_support) continue;
    const double weight = std::pow(support[seed] / full_support, kParameters.list_support_power);
    seed_weights[seed] = std::lerp(kParameters.min_list_seed_weight, 1.0, weight);
  }
  const Vector source = blend_source(problem, statistics, seed_weights);

  // The two diffusions are weighted to carry the same mass, and their weights sum to 1.
  Vector scores = diffuse_source(graph, source);
  const Vector local_scores = multiply(resolvent, source);
  const double damping = problem.get_damping();
  const double global_weight = (1 - damping) / (2 - damping - kParameters.local_damping);
  const double diffusion_weight = problem.is_ranked ? statistics.feature_confidence : 1;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double diffused = std::lerp(local_scores[i], scores[i], global_weight);
    scores[i] = std::lerp(source[i], diffused, diffusion_weight);
  }
  const double mean_support = compute_mean_support(source, scores);
  return make_result(problem, statistics, std::move(scores), mean_support, get_solver_name(graph));
}

// Returns the degree-normalized diffusion of `weights` on `seeds`, and each seed's support from the
// seeds of the other folds. Sources are scaled by √degree, or an outlying seed would rank first.
std::pair<Vector, Vector> diffuse_folds(const Graph& graph, std::span<const Id> seeds,
                                        const Vector& weights) {
  const std::size_t folds = std::min(seeds.size(), kMaxFolds);
  Matrix<double> block(graph.size(), folds);
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    block(seeds[k], k % folds) = weights[seeds[k]] * std::sqrt(graph.degrees[seeds[k]]);
  }
  block = AffinitySolver(graph).apply_resolvent(block, kParameters.tolerance);
  Vector scores(graph.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i] = compute_mean(block.row(i)) * folds / std::sqrt(graph.degrees[i]);
  }
  Vector support(seeds.size());
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    const double own_fold = block(seeds[k], k % folds) / std::sqrt(graph.degrees[seeds[k]]);
    support[k] = std::max(scores[seeds[k]] - own_fold, 0.0);
  }
  return {std::move(scores), std::move(support)};
}

// Weights the seeds by their support. If they have none, the core alone decides `statistics.dense`.
Vector compute_seed_weights(const Graph& graph, std::span<const Id> seeds,
                            SeedStatistics& statistics) {
  Vector weights = make_indicator(seeds, graph.size());
  for (int i = 0; i < kParameters.reweighting_iterations && seeds.size() > 2; ++i) {
    const auto [scores, support] = diffuse_folds(graph, seeds, weights);
    const double mean_score = compute_mean(scores);
    const double high_support = find_quantile(support, kParameters.support_quantile);
    if (i == 0 && high_support < kParameters.min_collection_support * mean_score) {
      statistics.dense = statistics.core_confidence > kParameters.min_confidence;
      break;
    }
    const double full_support =
        std::min(high_support, kParameters.full_collection_support * mean_score);
    for (std::size_t k = 0; k < seeds.size() && full_support > 0; ++k) {
      const double ratio = std::min(support[k] / full_support, 1.0);
      weights[seeds[k]] = ratio < kParameters.min_relative_support ? 0 : ratio * ratio;
    }
  }
  return weights;
}

LocateResult locate_in_collection(const LocateProblem& problem, SparseMatrix weights,
                                  SeedStatistics statistics = {}) {
  const Graph graph = normalize_graph(
      std::move(weights), problem.options.damping.value_or(kParameters.collection_damping));
  Vector source = compute_seed_weights(graph, problem.seeds, statistics);
  // A collection's order adds little to seeds that agree.
  if (statistics.seed_confidence < 1) source = blend_source(problem, statistics, source);
  if (problem.is_ranked && statistics.feature_confidence < kParameters.min_confidence) {
    return make_result(problem, statistics, std::move(source), 0, {});
  }
  std::vector<Id> nodes = make_id_range(0, problem.size);
  std::erase_if(nodes, [&](Id node) { return source[node] == 0; });
  auto [scores, support] = diffuse_folds(graph, nodes, source);
  double mean_support = 0;
  for (std::size_t k = 0; k < nodes.size(); ++k) mean_support += source[nodes[k]] * support[k];
  mean_support /= std::reduce(source.begin(), source.end());
  if (mean_support == 0) mean_support = kParameters.single_seed_support * compute_mean(scores);
  return make_result(problem, statistics, std::move(scores), mean_support, get_solver_name(graph));
}

// Where seeds are rare, their group may be too, and then density cannot identify it.
bool is_list(const LocateProblem& problem) {
  return 2 * problem.size <= kParameters.max_list_size ||
         problem.seeds.size() >= kParameters.min_seed_fraction * problem.size;
}

std::size_t get_list_width(const LocateProblem& problem) {
  return std::max(get_statistics_depth(problem.size), problem.get_neighbor_count());
}

// `problem` refers to the nodes of `model`.
LocateResult locate_nodes(const Dataset& data, const GraphModel& model,
                          const LocateProblem& problem) {
  const auto search_list = [&](const LocateProblem& list, std::span<const Id> nodes) {
    const Dataset subset = data.subset(model.nodes.get_representatives(nodes));
    return build_gaussian_knn_model(precompute_list_distances(subset), get_list_width(list),
                                    list.options)
        .knn;
  };
  const std::vector<Id> nodes = make_id_range(0, problem.size);
  SeedStatistics statistics;
  if (is_list(problem) && problem.size <= kParameters.max_list_size) {
    const bool is_wide =
        model.knn.ids.cols() >= std::min(get_list_width(problem), problem.size - 1);
    const NeighborTableView knn = is_wide ? model.knn : search_list(problem, nodes);
    const auto is_deep = [&](Id node) {  // a given neighbor table may be too short
      return strip_padding(knn.ids.row(node)).size() >= get_statistics_depth(problem.size);
    };
    if (std::ranges::all_of(nodes, is_deep)) return locate_in_list(problem, knn);
  } else if (is_list(problem) && data.kind() != Kind::neighbors) {
    const std::vector<Id> sample = sample_evenly(nodes, kParameters.max_list_size);
    const LocateProblem list{sample.size(), find_seed_indices(sample, problem.seeds),
                             problem.is_ranked};
    statistics = build_list_model(list, search_list(list, sample)).statistics;
    remap_ids(statistics.core, sample);
  }
  const std::size_t k = problem.options.neighbors.value_or(kParameters.local_neighbors);
  return locate_in_collection(problem, compute_local_scale_weights(model.knn, k), statistics);
}

// Tests a sample for duplicates of either kind, which saves most data a search for their groups.
bool may_have_near_duplicates(const Dataset& data) {
  if (data.kind() == Kind::neighbors) return false;
  const std::vector<Id> sample =
      sample_evenly(make_id_range(0, data.size()), kParameters.duplicate_sample_size);
  const NeighborTable table = remove_self_matches(
      find_neighbors(data, data.select_queries(sample), kGraphParameters.neighbor_count + 1),
      sample);
  std::size_t count = 0;
  for (std::size_t r = 0; r < sample.size(); ++r) {
    const std::span<const float> distances = table.distances.row(r);
    count += distances.back() == 0 || count_close_neighbors(distances) > 0 ? 1 : 0;
  }
  return kNearDuplicateParameters.max_nodes_per_member * count >= sample.size();
}

// Common duplicates look like dense clusters. They are merged unless they may be the target: if too
// few nodes would remain for statistics, or if one group has far more seeds than the others.
bool should_merge(const NodeMap& nodes, std::span<const Id> seeds) {
  const std::size_t duplicate_count = nodes.item_count() - nodes.node_count();
  if (duplicate_count < kParameters.min_duplicate_fraction * nodes.item_count()) return false;
  const std::vector<std::size_t> counts =
      count_occurrences(gather_ids(nodes.node_of_item, seeds), nodes.node_count());
  const std::size_t max_count = std::ranges::max(counts);
  const std::size_t seeded_count = std::max<std::size_t>(
      counts.size() - std::ranges::count(counts, 0), kParameters.min_seeded_groups);
  const bool is_dominant =
      max_count > 1 && max_count >= kParameters.dominant_seed_fraction * seeds.size() &&
      max_count * seeded_count >= kParameters.dominant_seed_ratio * seeds.size();
  return nodes.node_count() >= kParameters.min_item_count && !is_dominant;
}

GraphModel build_node_model(const Dataset& data, const LocateProblem& problem) {
  DuplicatePolicy policy{.accept_merge = [&](const NodeMap& nodes, bool) {
    return should_merge(nodes, problem.seeds);
  }};
  std::size_t k = problem.options.neighbors.value_or(kParameters.local_neighbors);
  if (may_have_near_duplicates(data)) {
    // A list's own table is so wide that its classes would count as near-duplicate groups.
    policy.near_duplicates = DuplicatePolicy::NearDuplicates::merge;
    k = std::max(k, kGraphParameters.neighbor_count);
  } else if (is_list(problem) && problem.size <= kParameters.max_list_size) {
    k = get_list_width(problem);
  }
  return build_gaussian_knn_model(data, k, problem.options, policy);
}

}  // namespace

LocateResult locate_automatically(const Dataset& data, const LocateProblem& problem) {
  if (data.kind() == Kind::transition) {
    return locate_in_collection(problem, symmetrize_weights(data.transition()));
  }
  const GraphModel model = build_node_model(data, problem);
  const std::vector<Id>& node_of_item = model.nodes.node_of_item;
  std::vector<Id> seeds = gather_ids(node_of_item, problem.seeds);
  std::ranges::sort(seeds);
  seeds.erase(std::ranges::unique(seeds).begin(), seeds.end());
  const LocateResult node_result = locate_nodes(
      data, model, {model.nodes.node_count(), seeds, problem.is_ranked, problem.options});

  LocateResult result{.dense = node_result.dense, .diagnostics = model.graph.diagnostics};
  result.diagnostics.solver = node_result.diagnostics.solver;
  for (Id item = 0; const Id node : node_of_item) {
    const bool duplicates_seed = !std::ranges::binary_search(problem.seeds, item++) &&
                                 std::ranges::binary_search(seeds, node);
    const Role role = node_result.roles[node];
    result.scores.push_back(node_result.scores[node]);
    result.roles.push_back(role == Role::core && duplicates_seed ? Role::member : role);
  }
  return result;
}

}  // namespace twinwalk
