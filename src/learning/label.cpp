#include "twinwalk/learning/label.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "diffusion/affinity_solver.hpp"
#include "graph/graph_model.hpp"
#include "graph/growth_rate.hpp"
#include "graph/reordering.hpp"
#include "learning/learning_parameters.hpp"
#include "linalg/union_find.hpp"

namespace twinwalk {
namespace {

constexpr const LabelParameters& kParameters = kLabelParameters;
constexpr std::size_t kBatchSize = 32;  // classes per solve, which bounds the solver's memory

// Validates `known`, and returns a result with only those labels and their one-hot scores.
Labeling initialize_labeling(std::size_t item_count, std::span<const KnownLabel> known) {
  if (known.empty()) throw_input_error("no label is known; give at least one in `known`");
  Labeling result{.labels = std::vector<Id>(item_count, kNoItem)};
  std::vector<Id>& classes = result.classes;
  for (const auto& [item, label] : known) {
    if (static_cast<std::size_t>(item) >= item_count) {
      throw_input_error("a label is given for row {}, but there are {} items, numbered from 0",
                        item, item_count);
    }
    if (label < 0) throw_input_error("row {} has class {}; classes count from 0", item, label);
    if (result.labels[item] != kNoItem && result.labels[item] != label) {
      throw_input_error("row {} is given two labels, {} and {}", item, result.labels[item], label);
    }
    result.labels[item] = label;
    classes.push_back(label);
  }
  std::ranges::sort(classes);
  classes.erase(std::ranges::unique(classes).begin(), classes.end());

  require_memory(item_count * (8.0 * classes.size() + 48.0 * kBatchSize),
                 fmt::format("scoring {} classes", classes.size()), "use fewer classes");
  result.shares = Matrix<float>(item_count, classes.size());
  for (const auto& [item, label] : known) {
    result.shares(item, std::ranges::lower_bound(classes, label) - classes.begin()) = 1;
  }
  return result;
}

float sum_row(const Matrix<float>& scores, std::size_t i) {
  return std::reduce(scores.row(i).begin(), scores.row(i).end());
}

std::vector<double> sum_columns(const Matrix<float>& scores) {
  std::vector<double> sums(scores.cols());
  for (std::size_t i = 0; i < scores.rows(); ++i) {
    std::ranges::transform(sums, scores.row(i), sums.begin(), std::plus());
  }
  return sums;
}

// Multiplies the columns by `column_weights`, if any, and scales each nonzero row to a sum of 1.
void normalize_rows(Matrix<float>& scores, std::span<const double> column_weights = {}) {
  for (std::size_t i = 0; i < scores.rows(); ++i) {
    std::ranges::transform(scores.row(i), column_weights, scores.row(i).begin(), std::multiplies());
    const float sum = sum_row(scores, i);
    for (float& score : scores.row(i)) score = sum > 0 ? score / sum : 0;
  }
}

// Returns the lowest node of each node's component, without the edges that span a distance gap.
std::vector<Id> split_at_distance_gaps(const NeighborTableView& knn) {
  std::vector<float> spacings(knn.ids.rows());
  for (std::size_t i = 0; i < spacings.size(); ++i) {
    const auto distances = knn.distances.row(i).first(strip_padding(knn.ids.row(i)).size());
    const auto duplicates = std::ranges::find_if(distances, std::identity()) - distances.begin();
    const std::size_t rank = std::min(duplicates + kParameters.spacing_rank, distances.size());
    if (rank > 0) spacings[i] = distances[rank - 1];
  }
  return label_components(
      spacings.size(), [&](std::size_t i) { return strip_padding(knn.ids.row(i)); },
      [&](std::size_t i, std::size_t r) {
        const float spacing = std::max(spacings[i], spacings[knn.ids(i, r)]);
        return knn.distances(i, r) <= kParameters.gap_ratio * spacing;
      });
}

// A group with fewer nodes than a kNN list is connected to others, however distant it is. This
// sets the transitions across such distance gaps to 0, so that no label crosses them. `labels` has
// kNoItem for each unlabeled node.
void prune_gap_edges(Graph& graph, const NeighborTableView& knn, std::span<const Id> labels) {
  if (knn.ids.empty()) return;
  const std::vector<Id> components = split_at_distance_gaps(knn);
  std::vector<std::uint8_t> is_unlabeled(graph.size());
  for (const Id component : components) is_unlabeled[component] = 1;
  if (std::ranges::count(is_unlabeled, 1) == 1) return;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] != kNoItem) is_unlabeled[components[i]] = 0;
  }
  const std::size_t unlabeled_count = std::ranges::count(is_unlabeled, 1);
  if (unlabeled_count > kParameters.max_unlabeled_groups) return;

  SparseMatrix& transition = graph.transition;
  parallel_for(graph.size(), 1024, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      for (std::size_t e = transition.offsets[i]; e < transition.offsets[i + 1]; ++e) {
        if (components[transition.columns[e]] != components[i]) transition.values[e] = 0;
      }
    }
  });
}

// Returns the unlabeled nodes that transitions of at least min_transition connect to a label.
std::vector<Id> find_reachable_nodes(const SparseMatrix& transition, std::span<const Id> labels) {
  const std::vector<Id> components = label_components(
      labels.size(), [&](std::size_t i) { return transition.row_columns(i); },
      [&](auto i, auto e) { return transition.row_values(i)[e] >= kParameters.min_transition; });
  std::vector<std::uint8_t> has_label(labels.size());
  for (std::size_t i = 0; i < labels.size(); ++i) has_label[components[i]] |= labels[i] != kNoItem;
  std::vector<Id> nodes = make_id_range(0, labels.size());
  std::erase_if(nodes, [&](Id i) { return !has_label[components[i]] || labels[i] != kNoItem; });
  return nodes;
}

// Scores the `pending` nodes, whose rows are 0, by walks that the first scored node absorbs.
// Absorption keeps a class with many labels from outweighing a nearby label. Returns the solver.
Solver solve_absorbing_walks(const Graph& graph, double damping, std::span<const Id> pending,
                             Matrix<float>& scores) {
  const SparseMatrix& transition = graph.transition;
  Graph subgraph = extract_subgraph(graph, pending);
  if (damping != graph.damping) {
    for (double& value : subgraph.transition.values) value *= damping / graph.damping;
    subgraph.damping = damping;
  }
  std::vector<Id> boundary = make_id_range(0, pending.size());  // with edges out of the subgraph
  std::erase_if(boundary, [&](Id p) {
    return subgraph.transition.row_columns(p).size() == transition.row_columns(pending[p]).size();
  });
  // Long walks may give smooth scores, which the solver can approximate on a coarser graph.
  const bool is_long = damping != graph.damping;

  const double tolerance = kParameters.tolerance;
  const AffinitySolver solver(subgraph);
  for (std::size_t first = 0; first < scores.cols(); first += kBatchSize) {
    Matrix<double> block(pending.size(), std::min(kBatchSize, scores.cols() - first));
    for (const Id p : boundary) {
      const Id i = pending[p];
      for (std::size_t e = transition.offsets[i]; e < transition.offsets[i + 1]; ++e) {
        const Id j = transition.columns[e];
        const double weight = transition.values[e] * std::sqrt(graph.degrees[j]);
        for (std::size_t c = 0; c < block.cols(); ++c) block(p, c) += weight * scores(j, first + c);
      }
    }
    block = is_long ? solver.apply_resolvent_approximately(block, tolerance, boundary.size())
                    : solver.apply_resolvent(block, tolerance);
    for (std::size_t p = 0; p < pending.size(); ++p) {
      for (std::size_t c = 0; c < block.cols(); ++c) {
        scores(pending[p], first + c) = std::max(block(p, c), 0.0) / std::sqrt(subgraph.degrees[p]);
      }
    }
  }
  const Workload workload{.task = is_long ? Task::approximate_resolvent : Task::resolvent,
                          .source_node_count = boundary.size()};
  return select_solver(summarize_graph(subgraph), workload).solver;
}

// Divides each class by its total score, so that a label in a dense region claims no more nodes
// than one in a sparse region. Then moves the class sizes halfway to the prior, by factors so small
// that only near ties change. The prior is √label_counts, as the counts predict the sizes poorly.
void balance_classes(Matrix<float>& scores, std::vector<double> label_counts) {
  std::vector<double> priors = std::move(label_counts);
  for (double& prior : priors) prior = std::sqrt(prior);
  std::vector<double> weights = sum_columns(scores);
  std::ranges::transform(priors, weights, weights.begin(), std::divides());
  normalize_rows(scores, weights);

  const double max_factor = kParameters.max_prior_factor;
  std::vector<double> factors(priors.size(), 1);
  for (int iteration = 0; iteration < kParameters.prior_iterations; ++iteration) {
    const std::vector<double> sizes = sum_columns(scores);
    const double scale =
        std::reduce(sizes.begin(), sizes.end()) / std::reduce(priors.begin(), priors.end());
    for (std::size_t c = 0; c < priors.size(); ++c) {
      const double factor = std::clamp(std::sqrt(factors[c] * scale * priors[c] / sizes[c]),
                                       1 / max_factor, max_factor);
      weights[c] = factor / std::exchange(factors[c], factor);
    }
    normalize_rows(scores, weights);
  }
}

// Far from every label the scores fall below the solver's error. Those nodes are solved again with
// longer walks, and with the nodes scored so far in place of labels.
void score_symmetric_graph(const Graph& graph, double damping, Labeling& result) {
  Matrix<float>& scores = result.shares;
  const std::vector<double> label_counts = sum_columns(scores);
  std::vector<Id> pending = find_reachable_nodes(graph.transition, result.labels);
  order_for_solving(graph.transition, {&pending, 1});
  for (bool is_first = true; !pending.empty(); is_first = false) {
    const Solver solver = solve_absorbing_walks(graph, damping, pending, scores);
    if (is_first) result.diagnostics.solver = to_string(solver);
    damping = std::min(1 - (1 - damping) / kParameters.walk_length_growth, kParameters.max_damping);
    float max_sum = 0;
    for (const Id i : pending) max_sum = std::max(max_sum, sum_row(scores, i));
    const double min_sum = kParameters.min_relative_score * max_sum;
    std::erase_if(pending, [&](Id i) { return sum_row(scores, i) >= min_sum; });
    for (const Id i : pending) std::ranges::fill(scores.row(i), 0);
    is_first ? balance_classes(scores, label_counts) : normalize_rows(scores);
  }
}

// The paper's rule: a class's score is the mean learned affinity to its labeled nodes.
void score_directed_graph(const Graph& graph, Labeling& result) {
  const AffinitySolver solver(graph);
  Matrix<float>& scores = result.shares;
  const std::vector<double> label_counts = sum_columns(scores);
  for (std::size_t first = 0; first < scores.cols(); first += kBatchSize) {
    Matrix<double> block(graph.size(), std::min(kBatchSize, scores.cols() - first));
    for (std::size_t i = 0; i < graph.size(); ++i) {
      std::ranges::copy(scores.row(i).subspan(first, block.cols()), block.row(i).begin());
    }
    block = solver.apply(block, kParameters.directed_tolerance);
    for (std::size_t i = 0; i < graph.size(); ++i) {
      for (std::size_t c = 0; c < block.cols() && result.labels[i] == kNoItem; ++c) {
        scores(i, first + c) = std::max(block(i, c), 0.0) / label_counts[first + c];
      }
    }
  }
  normalize_rows(scores);
  result.diagnostics.solver =
      to_string(solver.get_solver(Task::repeated_product, kParameters.directed_tolerance));
}

void score_nodes(const Graph& graph, double damping, Labeling& result) {
  result.diagnostics = graph.diagnostics;
  graph.symmetric ? score_symmetric_graph(graph, damping, result)
                  : score_directed_graph(graph, result);
}

// Counts the nodes with several items and no known label.
std::size_t count_unlabeled_groups(const NodeMap& nodes, std::span<const KnownLabel> known) {
  std::vector<std::size_t> sizes = count_occurrences(nodes.node_of_item, nodes.node_count());
  for (const KnownLabel& label : known) sizes[nodes.node_of_item[label.item]] = 0;
  return std::ranges::count_if(sizes, [](std::size_t size) { return size > 1; });
}

// Sets each node's scores to the class distribution of its labeled items, which may disagree.
void assign_known_labels(const Labeling& item_result, const NodeMap& nodes, Labeling& node_result) {
  std::vector<Id> items = make_id_range(0, nodes.item_count());
  std::erase_if(items, [&](Id item) { return item_result.labels[item] == kNoItem; });
  for (const Id item : items)
    std::ranges::fill(node_result.shares.row(nodes.node_of_item[item]), 0);
  for (const Id item : items) {
    const std::span<float> votes = node_result.shares.row(nodes.node_of_item[item]);
    std::ranges::transform(votes, item_result.shares.row(item), votes.begin(), std::plus());
    node_result.labels[nodes.node_of_item[item]] = item_result.labels[item];
  }
  normalize_rows(node_result.shares);
}

// In up to about three dimensions, diffusion is so slow that walks of the default length end before
// they cover a class.
double select_damping(const GraphModel& model, const GraphOptions& options) {
  const bool is_slow = model.is_adaptive && !options.damping &&
                       estimate_growth_rate(model.graph.transition) < kParameters.min_growth_rate;
  return is_slow ? kParameters.max_damping : model.graph.damping;
}

Labeling select_best_classes(Labeling result) {
  for (std::size_t i = 0; i < result.labels.size(); ++i) {
    const std::span<const float> scores = result.shares.row(i);
    const auto best = std::ranges::max_element(scores);
    result.confidence.push_back(*best);
    if (*best > 0) result.labels[i] = result.classes[best - scores.begin()];
  }
  return result;
}

}  // namespace

Labeling label(const Dataset& data, std::span<const KnownLabel> known,
               const LabelOptions& options) {
  Labeling result = initialize_labeling(data.size(), known);
  const auto accept_merge = [&](const NodeMap& nodes, bool is_exact) {
    return is_exact || count_unlabeled_groups(nodes, known) > kParameters.max_unlabeled_groups;
  };
  GraphModel model = build_graph_model({&data, 1}, options.graph,
                                       {.near_duplicates = DuplicatePolicy::NearDuplicates::merge,
                                        .max_closed_radius = kParameters.max_closed_radius,
                                        .weight_by_item_count = true,
                                        .accept_merge = accept_merge});
  model.search.reset();  // frees memory for the solver, as does the exchange of `knn` below

  const NodeMap& nodes = model.nodes;
  Labeling node_result{.labels = std::vector<Id>(nodes.node_count(), kNoItem),
                       .shares = Matrix<float>(nodes.node_count(), result.classes.size())};
  assign_known_labels(result, nodes, node_result);
  prune_gap_edges(model.graph, std::exchange(model.knn, {}), node_result.labels);
  score_nodes(model.graph, select_damping(model, options.graph), node_result);
  // Balancing has changed the scores of the nodes whose known labels disagree.
  if (nodes.node_count() < data.size()) assign_known_labels(result, nodes, node_result);
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (result.labels[i] != kNoItem) continue;
    std::ranges::copy(node_result.shares.row(nodes.node_of_item[i]), result.shares.row(i).begin());
  }
  result.diagnostics = node_result.diagnostics;
  return select_best_classes(std::move(result));
}

Labeling label(const Graph& graph, std::span<const KnownLabel> known) {
  Labeling result = initialize_labeling(graph.size(), known);
  score_nodes(graph, graph.damping, result);
  return select_best_classes(std::move(result));
}

}  // namespace twinwalk
