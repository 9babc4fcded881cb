// What stored arrays must satisfy before an Index uses them.
#include <cmath>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/validation.hpp"
#include "retrieval/index_state.hpp"

namespace twinwalk {
namespace {

bool is_positive(double value) { return value > 1e-100 && value < 1e100; }

bool is_live(const NodeMap& nodes, Id node) {
  return static_cast<std::size_t>(node) < nodes.node_count() && !nodes.is_removed(node);
}

void check_vector_search(const VectorSearch& search) {
  const VectorStore& vectors = search.vectors().original;
  check_finite(vectors.first, false, "the vector section");
  if (!std::ranges::all_of(vectors.factors.values(), is_positive) ||
      !std::ranges::all_of(vectors.origin, [](double x) { return std::isfinite(x); })) {
    throw_input_error("a vector's scale factor or the origin is out of range");
  }
  if (!search.vectors().metric.is_valid(vectors.dimensions())) {
    throw_input_error("the learned metric does not fit {} dimensions", vectors.dimensions());
  }
  check_finite(search.vectors().get_searched().first, false, "the transformed vector section");
  if (!search.ivf()) return;

  const IvfIndex& ivf = *search.ivf();
  check_finite(ivf.centroids, false, "the centroid section");
  if (ivf.nprobe < 1 || ivf.nprobe > ivf.centroids.rows()) {
    throw_input_error("nprobe is {}, expected 1 to {}", ivf.nprobe, ivf.centroids.rows());
  }
  const std::vector<std::size_t>& offsets = ivf.lists.offsets;
  const std::vector<Id>& members = ivf.lists.members;
  if (offsets.front() != 0 || offsets.back() != members.size() ||
      !std::ranges::is_sorted(offsets)) {
    throw_input_error("the IVF list offsets do not ascend from 0 to {}", members.size());
  }
  std::vector<Id> unlisted = search.items().representative_of;
  const auto list_once = [&](Id item) {
    return static_cast<std::size_t>(item) < unlisted.size() &&
           std::exchange(unlisted[item], kNoItem) == item;
  };
  const std::size_t expected = search.items().representatives.size();
  if (members.size() != expected || !std::ranges::all_of(members, list_once)) {
    throw_input_error("the IVF lists do not hold each of the {} distinct items once", expected);
  }
}

void check_node(const GraphModel& model, Id node) {
  const auto ids = model.knn.ids.row(node);
  const auto distances = model.knn.distances.row(node);
  bool is_valid = !model.nodes.is_removed(node) || ids[0] == kNoItem;
  for (std::size_t r = 0; r < ids.size(); ++r) {
    is_valid &= distances[r] >= (r == 0 ? 0 : distances[r - 1]) &&
                (distances[r] == kInfinity ? ids[r] == kNoItem
                                           : is_live(model.nodes, ids[r]) && ids[r] != node);
  }
  if (!is_valid) throw_input_error("the kNN list of node {} is unsorted or out of range", node);

  const auto columns = model.graph.transition.row_columns(node);
  const auto values = model.graph.transition.row_values(node);
  for (std::size_t e = 0; e < columns.size(); ++e) {
    is_valid &=
        values[e] >= 0 && values[e] <= 1 &&
        (columns[e] == node || (is_live(model.nodes, node) && is_live(model.nodes, columns[e])));
  }
  if (!is_valid || !is_positive(model.graph.degrees[node])) {
    throw_input_error("the edges or the degree of node {} are out of range", node);
  }
}

}  // namespace

void check_index_state(const IndexState& state) {
  const GraphModel& model = state.model();
  check_graph_options({.neighbors = model.neighbor_count, .damping = model.graph.damping});
  model.graph.transition.check("the graph");
  if (!is_positive(model.kernel.sharpness)) {
    throw_input_error("the kernel's sharpness is {}, expected above 0", model.kernel.sharpness);
  }
  if (const VectorSearch* search = state.get_vector_search()) check_vector_search(*search);
  parallel_for(model.nodes.node_count(), 4096, [&](std::size_t node, std::size_t end) {
    for (; node < end; ++node) check_node(model, static_cast<Id>(node));
  });
}

}  // namespace twinwalk
