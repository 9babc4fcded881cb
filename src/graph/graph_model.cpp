#include "graph/graph_model.hpp"

#include <array>
#include <cmath>

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/statistics.hpp"
#include "graph/adaptive_graph.hpp"
#include "graph/fusion.hpp"
#include "graph/graph_parameters.hpp"
#include "graph/near_duplicates.hpp"
#include "graph/paper_graph.hpp"
#include "graph/reordering.hpp"
#include "linalg/transpose.hpp"
#include "neighbors/exact_duplicates.hpp"

namespace twinwalk {
namespace {

using NearDuplicates = DuplicatePolicy::NearDuplicates;

constexpr std::size_t kMaxNeighborCount = 1000;
constexpr std::size_t kDistanceSampleSize = 33;  // items whose pairs give the median distance

void check_views(std::span<const Dataset> views) {
  if (views.empty()) throw_input_error("no data was given");
  for (const Dataset& view : views) {
    if (view.size() != views[0].size()) {
      throw_input_error("{} has {} items but {} has {}; views to fuse must describe the same items",
                        view.name(), view.size(), views[0].name(), views[0].size());
    }
    if (views.size() > 1 && view.kind() == Kind::transition) {
      throw_input_error("{} is a transition matrix, which cannot be fused", view.name());
    }
  }
}

std::size_t get_neighbor_count(const GraphOptions& options) {
  return options.neighbors.value_or(options.preset == Preset::paper
                                        ? kPaperGraphParameters.neighbor_count
                                        : kGraphParameters.neighbor_count);
}

// `table` has a row for each node, and holds item ids.
void set_knn(GraphModel& model, NeighborTable table) {
  remap_ids(table.ids.values(), model.nodes.node_of_item);
  model.knn = {std::move(table.ids), std::move(table.distances)};
  model.graph.diagnostics.recall = table.recall;
}

GraphModel make_knn_model(SearchAndTable neighbors) {
  GraphModel model{.nodes = NodeMap::from_groups(neighbors.search->items().representative_of),
                   .search = std::move(neighbors.search)};
  model.graph.diagnostics.search = model.search->name();
  set_knn(model, std::move(neighbors.table));
  return model;
}

float estimate_median_distance(const NeighborSearch& search) {
  const std::vector<Id> sample = sample_evenly(search.items().representatives, kDistanceSampleSize);
  if (sample.size() < 2) return 0;
  const Matrix<float> distances = search.build_knn_table(sample, sample.size() - 1).distances;
  return find_median(std::vector(distances.values().begin(), distances.values().end()));
}

void merge_near_duplicates(GraphModel& model, const DuplicatePolicy& policy) {
  const float radius = policy.max_closed_radius > 0
                           ? policy.max_closed_radius * estimate_median_distance(*model.search)
                           : 0;
  const std::optional<std::vector<Id>> groups = find_near_duplicates(model.knn, radius);
  if (!groups) return;
  NodeMap merged = NodeMap::from_groups(gather_ids(*groups, model.nodes.node_of_item));
  if (policy.accept_merge && !policy.accept_merge(merged, false)) return;
  model.nodes = std::move(merged);
  const std::size_t k = std::exchange(model.knn, {}).ids.cols();
  set_knn(model, model.search->build_knn_table(
                     model.nodes.get_representatives(model.nodes.list_live_nodes()), k));
}

// The only renumbering for cache locality: the graph stays in this order from here on.
void reorder_nodes(GraphModel& model) {
  const std::size_t node_count = model.nodes.node_count();
  if (node_count < kMinNodesToReorder) return;
  const Reordering order(model.knn.ids);
  model.knn = {permute_lists(model.knn.ids, order.old_index, order.new_index),
               gather_large(model.knn.distances, order.old_index)};
  remap_ids(model.nodes.node_of_item, order.new_index);
  model.nodes = {std::move(model.nodes.node_of_item), node_count};
}

// The weights depend on the table's width, so columns that a few nodes cannot fill are dropped.
SparseMatrix compute_weights(const NeighborTableView& knn, std::size_t node_count, Kernel& kernel) {
  if (node_count > knn.ids.cols()) return compute_adaptive_weights(knn.ids, knn.distances, kernel);
  const std::vector<Id> columns = make_id_range(0, std::max<std::size_t>(node_count, 2) - 1);
  return compute_adaptive_weights(gather_columns(knn.ids, columns),
                                  gather_columns(knn.distances, columns), kernel);
}

// Weights among one representative of each group, the one with the lowest item, from a second
// search. The other members are attached to it.
SparseMatrix compute_group_weights(GraphModel& model, std::vector<Id> group_of_node) {
  const std::vector<Id>& node_of_item = model.nodes.node_of_item;
  std::vector<Id> representative_of_group(group_of_node.size(), kNoItem);
  std::vector<Id> items;
  for (Id item = 0; item < std::ssize(node_of_item); ++item) {
    const Id node = node_of_item[item];
    if (node == kNoItem || representative_of_group[group_of_node[node]] != kNoItem) continue;
    representative_of_group[group_of_node[node]] = node;
    items.push_back(item);
  }
  for (const Id node : model.nodes.list_live_nodes()) {
    group_of_node[node] = representative_of_group[group_of_node[node]];
  }
  NeighborTable table = model.search->build_knn_table(items, model.knn.ids.cols());
  remap_ids(table.ids.values(), invert_index_map(items, node_of_item.size()));
  return attach_near_duplicates(
      compute_weights({table.ids, table.distances}, items.size(), model.kernel),
      gather_ids(node_of_item, items), group_of_node);
}

void scale_by_item_count(SparseMatrix& weights, const NodeMap& nodes) {
  if (nodes.node_count() == nodes.item_count()) return;
  std::vector<double> factors(nodes.node_count());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    factors[i] = std::sqrt(nodes.items_of_node[i].size());
  }
  for (std::size_t i = 0; i < weights.rows(); ++i) {
    for (std::size_t e = weights.offsets[i]; e < weights.offsets[i + 1]; ++e) {
      weights.values[e] *= factors[i] * factors[weights.columns[e]];
    }
  }
}

Graph build_adaptive_graph(GraphModel& model, double damping, const DuplicatePolicy& policy) {
  std::optional<std::vector<Id>> groups;
  if (policy.near_duplicates == NearDuplicates::attach) groups = find_near_duplicates(model.knn);
  SparseMatrix weights =
      groups ? compute_group_weights(model, std::move(*groups))
             : compute_weights(model.knn, model.nodes.list_live_nodes().size(), model.kernel);
  if (policy.weight_by_item_count) scale_by_item_count(weights, model.nodes);
  // Queries are compared with all the nodes, whichever table the weights came from.
  model.kernel.first_rank = model.kernel.last_rank = model.knn.ids.cols() - 1;
  model.kernel.compute_scales(model.knn.distances);
  return normalize_graph(std::move(weights), damping, kGraphParameters.laziness);
}

Graph build_given_graph(const Dataset& data, std::optional<double> damping) {
  Graph graph{.transition = data.transition(), .degrees = std::vector<double>(data.size(), 1)};
  for (double& value : graph.transition.values) value *= damping.value_or(1);
  const std::vector<double> sums = graph.transition.compute_row_sums();
  const auto max_sum = std::ranges::max_element(sums);
  if (*max_sum > 1 - 1e-6) {
    throw_input_error(
        "{}, row {}: the transitions sum to {:.6g}{}, but diffusion needs every row below 1; give "
        "a `damping` below {:.4g}",
        data.name(), max_sum - sums.begin(), *max_sum, damping ? " after damping" : "",
        damping.value_or(1) / *max_sum);
  }
  graph.damping = *max_sum;
  graph.symmetric = graph.transition == graph.transition.transpose();
  return graph;
}

void set_graph(GraphModel& model, Graph graph) {
  graph.diagnostics = model.graph.diagnostics;
  model.graph = std::move(graph);
}

}  // namespace

Preset parse_preset(std::string_view name) {
  constexpr std::array<std::string_view, 2> kPresets{"auto", "paper"};
  return static_cast<Preset>(find_choice("`preset`", name, kPresets));
}

void check_graph_options(const GraphOptions& options) {
  if (options.damping && !(*options.damping > 0 && *options.damping < 1)) {
    throw_input_error("`damping` is {}; it must be above 0 and below 1", *options.damping);
  }
  if (options.neighbors && (*options.neighbors < 1 || *options.neighbors > kMaxNeighborCount)) {
    throw_input_error("`neighbors` is {}; it must be from 1 to {}", *options.neighbors,
                      kMaxNeighborCount);
  }
  if (options.dominant && options.preset != Preset::paper) {
    throw_input_error("`dominant` belongs to the paper's graph; add `preset=paper`");
  }
}

std::size_t get_table_width(const GraphOptions& options, std::size_t item_count) {
  const std::size_t k = get_neighbor_count(options);
  return options.preset == Preset::paper ? get_paper_table_width(item_count, k) : k;
}

GraphModel build_knn_model(std::span<const Dataset> views, std::size_t k, Search mode,
                           const DuplicatePolicy& policy, bool learn_metric) {
  check_views(views);
  const std::size_t item_count = views[0].size();
  ItemSet items = policy.merge_exact ? ItemSet(find_exact_duplicates(views)) : ItemSet(item_count);
  if (items.representatives.size() < item_count && policy.accept_merge &&
      !policy.accept_merge(NodeMap::from_groups(items.representative_of), true)) {
    items = ItemSet(item_count);
  }
  GraphModel model = make_knn_model(
      views.size() == 1 ? build_search(views[0], std::move(items), k, mode, learn_metric)
                        : build_fused_search(views, items, k, mode));
  // A neighbor table does not list what lies beyond a group, so its groups cannot be merged.
  const bool is_searchable =
      views[0].kind() != Kind::neighbors && views[0].kind() != Kind::transition;
  if (policy.near_duplicates == NearDuplicates::merge && is_searchable) {
    merge_near_duplicates(model, policy);
  }
  return model;
}

void compute_graph(GraphModel& model, const GraphOptions& options, const DuplicatePolicy& policy) {
  reorder_nodes(model);
  model.neighbor_count = get_neighbor_count(options);
  model.is_adaptive = options.preset == Preset::automatic;
  const double damping = options.damping.value_or(
      model.is_adaptive ? kGraphParameters.damping : kPaperGraphParameters.damping);
  set_graph(model, model.is_adaptive ? build_adaptive_graph(model, damping, policy)
                                     : build_paper_graph(model.knn, model.neighbor_count,
                                                         options.dominant, damping, model.kernel));
}

GraphModel build_graph_model(std::span<const Dataset> views, const GraphOptions& options,
                             const DuplicatePolicy& policy, bool learn_metric) {
  check_graph_options(options);
  check_views(views);
  const bool is_given = views[0].kind() == Kind::transition;
  GraphModel model = build_knn_model(
      views, get_table_width(options, views[0].size()),
      options.exact ? Search::exact : Search::automatic,
      options.preset == Preset::paper ? DuplicatePolicy{.merge_exact = false} : policy,
      learn_metric);
  if (is_given) {
    reorder_nodes(model);
    model.is_adaptive = false;
    set_graph(model, extract_subgraph(build_given_graph(views[0], options.damping),
                                      model.nodes.items_of_node.members));
  } else {
    compute_graph(model, options, policy);
  }
  model.graph.diagnostics = compute_diagnostics(model);
  return model;
}

GraphModel build_graph_model(SearchAndTable neighbors, const GraphOptions& options,
                             const DuplicatePolicy& policy) {
  GraphModel model = make_knn_model(std::move(neighbors));
  compute_graph(model, options, policy);
  return model;
}

Diagnostics compute_diagnostics(const GraphModel& model) {
  Diagnostics diagnostics{.recall = model.graph.diagnostics.recall, .search = model.search->name()};
  const std::vector<Id>& representative_of = model.search->items().representative_of;
  std::vector<std::uint8_t> is_duplicate(representative_of.size());
  for (Id item = 0; item < std::ssize(representative_of); ++item) {
    const Id node = model.nodes.node_of_item[item];
    if (node == kNoItem) continue;
    if (representative_of[item] != item || model.knn.distances(node, 0) == 0) {
      is_duplicate[item] = is_duplicate[representative_of[item]] = 1;
    }
  }
  diagnostics.duplicates = std::ranges::count(is_duplicate, 1);
  for (const std::vector<Id>& nodes : find_connected_components(model.graph.transition)) {
    std::size_t item_count = 0;
    for (const Id node : nodes) item_count += model.nodes.items_of_node[node].size();
    diagnostics.components += item_count > 0 ? 1 : 0;
    diagnostics.largest_component = std::max(diagnostics.largest_component, item_count);
  }
  return diagnostics;
}

Graph build_graph(std::span<const Dataset> views, const GraphOptions& options) {
  GraphModel model = build_graph_model(views, options, {.merge_exact = false});
  if (std::ranges::is_sorted(model.nodes.node_of_item)) return std::move(model.graph);
  set_graph(model, extract_subgraph(model.graph, model.nodes.node_of_item));
  return std::move(model.graph);
}

Graph build_graph(const Dataset& data, const GraphOptions& options) {
  return build_graph({&data, 1}, options);
}

}  // namespace twinwalk
