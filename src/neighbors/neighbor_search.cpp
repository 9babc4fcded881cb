#include "neighbors/neighbor_search.hpp"

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/sparse_accumulator.hpp"
#include "neighbors/precomputed_search.hpp"
#include "neighbors/vector_search.hpp"

namespace twinwalk {
namespace {

std::unique_ptr<NeighborSearch> make_exact_search(const Dataset& data) {
  ItemSet items(data.size());
  if (data.kind() != Kind::vectors) {
    return std::make_unique<PrecomputedSearch>(data, std::move(items));
  }
  return std::make_unique<VectorSearch>(VectorStore::from_dataset(data), std::move(items),
                                        data.metric(), Search::exact);
}

}  // namespace

ItemSet::ItemSet(std::size_t item_count)
    : representative_of(make_id_range(0, item_count)), representatives(representative_of) {}

ItemSet::ItemSet(std::vector<Id> representative_of_item)
    : representative_of(std::move(representative_of_item)) {
  for (Id item = 0; item < std::ssize(representative_of); ++item) {
    if (representative_of[item] == item) representatives.push_back(item);
  }
}

NeighborTable NeighborSearch::search_plain(const Queries* queries, std::span<const Id> rows,
                                           std::size_t k) const {
  return queries != nullptr ? search_queries(*queries, rows, k) : search_items(rows, k);
}

void NeighborSearch::compute_distances(const Queries* queries, Id row, std::span<const Id> items,
                                       std::span<float> distances) const {
  if (items.empty()) return;
  const std::size_t k =
      std::min(std::max(kMinKnownDistances, 2 * items.size()), items_.representatives.size());
  const NeighborTable table = search_plain(queries, {&row, 1}, k);
  thread_local LocalIndexMap ranks;
  ranks.reset(items_.representative_of.size());
  for (const Id item : strip_padding(table.ids.row(0))) ranks.insert(item);
  if (ranks.items().empty()) return;
  const float last_distance = table.distances(0, ranks.items().size() - 1);
  for (std::size_t j = 0; j < items.size(); ++j) {
    const Id rank = ranks.find(items[j]);
    distances[j] =
        rank != kNoItem ? table.distances(0, rank) : std::max(distances[j], last_distance);
  }
}

void check_query_views(std::span<const Dataset> views, std::size_t view_count) {
  if (views.size() != view_count) {
    throw_input_error("there are {} views of the items but {} of the queries", view_count,
                      views.size());
  }
  for (const Dataset& view : views) {
    if (view.size() == views[0].size()) continue;
    throw_input_error("{} has {} queries but {} has {}", view.name(), view.size(), views[0].name(),
                      views[0].size());
  }
}

SearchAndTable build_search(const Dataset& data, ItemSet items, std::size_t k, Search mode,
                            bool learn_metric) {
  if (data.kind() == Kind::vectors) {
    return VectorSearch::build(VectorStore::from_dataset(data), std::move(items), data.metric(), k,
                               mode, learn_metric);
  }
  const auto search = std::make_shared<PrecomputedSearch>(data, std::move(items));
  return {search, search->build_knn_table(search->items().representatives, k)};
}

NeighborTable find_neighbors(const Dataset& data, std::size_t k, Search search) {
  const std::vector<Id> items = make_id_range(0, data.size());
  if (data.kind() != Kind::vectors) return find_neighbors(data, items, k);
  std::optional<IvfIndex> index;
  return compute_knn_table(VectorStore::from_dataset(data), items, std::min(k, data.size() - 1),
                           search, TieOrder::by_id, index);
}

NeighborTable find_neighbors(const Dataset& data, std::span<const Id> items, std::size_t k) {
  for (const Id item : items) {
    if (static_cast<std::size_t>(item) < data.size()) continue;
    throw_input_error("{} has no row {}; it has {} rows", data.name(), item, data.size());
  }
  return make_exact_search(data)->search_items(items, std::min(k, data.size() - 1));
}

NeighborTable find_neighbors(const Dataset& data, const Dataset& queries, std::size_t k) {
  const auto search = make_exact_search(data);
  return search->search_queries(search->prepare_queries({&queries, 1}),
                                make_id_range(0, queries.size()), std::min(k, data.size()));
}

}  // namespace twinwalk
