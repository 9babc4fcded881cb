// Builds the state of an index, and adds and removes its items.
#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/memory.hpp"
#include "graph/graph_parameters.hpp"
#include "graph/incremental_update.hpp"
#include "neighbors/exact_duplicates.hpp"
#include "neighbors/precomputed_search.hpp"
#include "retrieval/index_state.hpp"

namespace twinwalk {
namespace {

struct UpdateParameters {
  /// An incremental update keeps the old weights. Past this fraction of changed nodes, all weights
  /// are computed again from the kNN table, which is always current.
  double max_changed_fraction = 0.05;
  /// Past this multiple of the node count at the last full search, all neighbors are searched
  /// again, since the metric and the IVF index were trained on fewer vectors.
  std::size_t max_growth = 2;
  /// A new node may enter the lists of this many times k of its nearest.
  std::size_t reverse_search_factor = 2;
  /// A list that removals leave with less than this fraction of its entries is searched again.
  double min_list_fraction = 0.75;
};
constexpr UpdateParameters kUpdateParameters;

template <class T>
Matrix<T> concatenate_rows(std::initializer_list<MatrixView<T>> blocks) {
  std::size_t rows = 0;
  const std::size_t cols = std::data(blocks)[blocks.size() - 1].cols();
  for (const auto& block : blocks) rows += block.rows();
  std::vector<T> values;
  reserve_large(values, rows * cols);
  for (const auto& block : blocks) {
    values.insert(values.end(), block.values().begin(), block.values().end());
  }
  return {rows, cols, std::move(values)};
}

void append_vectors(VectorStore& vectors, const VectorStore& added) {
  vectors.added = concatenate_rows({vectors.added, added.first});
  vectors.factors = concatenate_rows({vectors.factors, added.factors});
}

void require_index_memory(std::size_t node_count, std::size_t k, std::size_t new_value_count) {
  require_memory(28.0 * node_count * k + 4.0 * new_value_count, "the index",
                 "use fewer items or dimensions");
}

GraphOptions get_graph_options(const GraphModel& model) {
  return {.neighbors = model.neighbor_count, .damping = model.graph.damping};
}

IndexState make_state(GraphModel model, Metric metric) {
  const std::size_t node_count = model.nodes.node_count();
  return {Retriever(std::move(model)), metric, nullptr, node_count};
}

std::shared_ptr<const PrecomputedSearch> make_precomputed_search(const GraphModel& model,
                                                                 ItemSet items) {
  return std::make_shared<const PrecomputedSearch>(
      dynamic_cast<const PrecomputedSearch&>(*model.search).similarity(), std::move(items));
}

// Completes `model`, whose nodes, search and kNN table have changed since `old`. `joining` are the
// nodes that get new edges to their neighbors.
IndexState update_graph(const IndexState& old, GraphModel model, std::size_t changed_node_count,
                        std::span<const Id> joining) {
  changed_node_count += old.changed_node_count;
  model.neighbor_count = old.model().neighbor_count;
  const std::size_t live_count = model.search->items().representatives.size();
  if (changed_node_count > kUpdateParameters.max_changed_fraction * live_count) {
    // Near-duplicates need a second search, which needs vectors.
    compute_graph(model, get_graph_options(old.model()),
                  old.get_vector_search() != nullptr ? kRankingDuplicatePolicy : DuplicatePolicy());
    changed_node_count = 0;
  } else {
    model.kernel = old.model().kernel;
    model.kernel.compute_scales(model.knn.distances);
    std::vector<std::uint8_t> removed(model.nodes.node_count());
    for (Id node = 0; node < std::ssize(removed); ++node)
      removed[node] = model.nodes.is_removed(node);
    model.graph = update_graph_incrementally(
        old.model().graph, removed, joining,
        {model.knn.ids.gather(joining), model.knn.distances.gather(joining)}, model.kernel);
  }
  model.graph.diagnostics = {.recall = old.model().graph.diagnostics.recall,
                             .search = model.search->name()};
  return {Retriever(std::move(model)), old.metric, nullptr, old.searched_node_count,
          changed_node_count};
}

// Whether a remaining node's only edge, besides its self-loop, leads to one of `removed_nodes`, as
// the members of a near-duplicate group have to its representative.
bool detaches_node(const SparseMatrix& edges, std::span<const Id> removed_nodes,
                   const NodeMap& nodes) {
  const auto is_leaf = [&](Id j) {
    return !nodes.is_removed(j) && edges.row_columns(j).size() == 2;
  };
  return std::ranges::any_of(removed_nodes, [&](Id node) {
    return std::ranges::any_of(edges.row_columns(node), is_leaf);
  });
}

void insert_neighbor(NeighborTable& table, Id row, Id node, float distance) {
  const std::span<Id> ids = table.ids.row(row);
  const std::span<float> distances = table.distances.row(row);
  if (distance >= distances.back() || std::ranges::find(ids, node) != ids.end()) return;
  std::size_t rank = ids.size() - 1;
  for (; rank > 0 && distances[rank - 1] > distance; --rank) {
    ids[rank] = ids[rank - 1];
    distances[rank] = distances[rank - 1];
  }
  ids[rank] = node;
  distances[rank] = distance;
}

// Appends the lists of the `added` nodes, and inserts each into its neighbors' lists.
NeighborTableView extend_table(const NeighborTableView& knn, std::span<const Id> added,
                               const NeighborTable& neighbors) {
  const NeighborTable padding = make_empty_table(added.size(), knn.ids.cols());
  NeighborTable table{concatenate_rows<Id>({knn.ids, padding.ids}),
                      concatenate_rows<float>({knn.distances, padding.distances})};
  replace_rows(table, added, neighbors);
  const std::size_t grain = table.ids.rows() / get_thread_count() + 1;  // one writer for each list
  parallel_for(table.ids.rows(), grain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t r = 0; r < added.size(); ++r) {
      for (std::size_t rank = 0; rank < neighbors.ids.cols(); ++rank) {
        const auto other = static_cast<std::size_t>(neighbors.ids(r, rank));
        if (other < begin || other >= end) continue;
        insert_neighbor(table, neighbors.ids(r, rank), added[r], neighbors.distances(r, rank));
      }
    }
  });
  return {std::move(table.ids), std::move(table.distances)};
}

// Searches for the neighbors of the new vectors, from item `first` on. One at distance 0 from an
// earlier item is its duplicate, and the search is then repeated without it.
SearchAndTable search_new_vectors(const VectorSearch& old, const VectorSpace& vectors,
                                  std::vector<Id> representative_of, Id first, std::size_t k) {
  SearchAndTable found = old.update(vectors, ItemSet(representative_of), k);
  std::vector<Id> tied;  // the new items that have another at distance 0
  for (Id item = first; item < std::ssize(representative_of); ++item) {
    if (found.table.distances(item - first, 0) == 0) tied.push_back(item);
  }
  // The table's ties are shuffled, whereas search_items returns the lowest id first.
  const NeighborTable nearest = found.search->search_items(tied, 1);
  bool has_duplicates = false;
  for (std::size_t r = 0; r < tied.size(); ++r) {
    if (nearest.distances(r, 0) > 0 || nearest.ids(r, 0) > tied[r]) continue;
    representative_of[tied[r]] = representative_of[nearest.ids(r, 0)];
    has_duplicates = true;
  }
  if (has_duplicates) found = old.update(vectors, ItemSet(std::move(representative_of)), k);
  return found;
}

IndexState rebuild(const IndexState& old, VectorStore vectors, std::span<const Id> items) {
  vectors.first = concatenate_rows({vectors.first, std::exchange(vectors.added, {})});
  const GraphOptions options = get_graph_options(old.model());
  return make_state(
      build_graph_model(
          VectorSearch::build(vectors, ItemSet(find_exact_duplicates(vectors, items)), old.metric,
                              *options.neighbors, old.get_vector_search()->mode(), true),
          options, kRankingDuplicatePolicy),
      old.metric);
}

}  // namespace

ItemSet make_item_set(const NodeMap& nodes) {
  std::vector<Id> representative_of = nodes.node_of_item;
  for (Id& node : representative_of) node = node == kNoItem ? node : nodes.get_representative(node);
  return ItemSet(std::move(representative_of));
}

IndexState build_index_state(const Dataset& data, const IndexOptions& options) {
  if (data.kind() == Kind::transition) {
    throw_input_error("{} is a transition matrix, which an index does not accept", data.name());
  }
  const GraphOptions graph_options = get_ranking_options(
      {.neighbors = options.neighbors, .damping = options.damping, .exact = options.exact});
  check_graph_options(graph_options);
  require_index_memory(data.size(), 2 * get_table_width(graph_options, data.size()),
                       data.kind() == Kind::vectors ? data.values().values().size() : 0);
  GraphModel model = build_ranking_model({&data, 1}, graph_options);
  // The search borrows `data`. The copy comes last, so that it reuses the memory of the build.
  if (const auto* search = dynamic_cast<const VectorSearch*>(model.search.get())) {
    VectorSpace vectors = search->vectors();
    vectors.original.first = concatenate_rows({vectors.original.first});
    model.search = std::make_shared<const VectorSearch>(
        std::move(vectors), search->items(), search->metric(), search->mode(), search->ivf());
  } else {
    model.search = make_precomputed_search(model, model.search->items());
  }
  return make_state(std::move(model), data.metric());
}

IndexState add_items(const IndexState& old, const Dataset& data) {
  const GraphModel& before = old.model();
  std::vector<Id> representative_of = before.search->items().representative_of;
  const auto first = static_cast<Id>(representative_of.size());
  const std::vector<Id> new_items = make_id_range(first, first + data.size());
  representative_of.insert(representative_of.end(), new_items.begin(), new_items.end());
  require_index_memory(before.nodes.node_count() + data.size(), before.neighbor_count,
                       data.values().values().size());

  const std::size_t k = kUpdateParameters.reverse_search_factor * before.neighbor_count;
  SearchAndTable found;
  if (const VectorSearch* search = old.get_vector_search()) {
    if (data.kind() != Kind::vectors) {
      throw_input_error("{} holds {}, but the index holds vectors", data.name(),
                        to_string(data.kind()));
    }
    const VectorSpace added = search->prepare_queries({&data, 1}).views[0].vectors;
    VectorSpace vectors = search->vectors();
    append_vectors(vectors.original, added.original);
    append_vectors(vectors.transformed, added.transformed);
    if (search->items().representatives.size() + data.size() >
        kUpdateParameters.max_growth * old.searched_node_count) {
      std::vector<Id> items = make_id_range(0, representative_of.size());
      std::erase_if(items, [&](Id item) { return representative_of[item] == kNoItem; });
      return rebuild(old, std::move(vectors.original), items);
    }
    found = search_new_vectors(*search, vectors, std::move(representative_of), first, k);
  } else {
    const auto extended = make_precomputed_search(before, ItemSet(std::move(representative_of)));
    found = {extended, extended->search_new_items(data, k)};
  }

  std::vector<Id> node_of_item = before.nodes.node_of_item;
  auto node_count = static_cast<Id>(before.nodes.node_count());
  for (const Id item : new_items) {
    const Id representative = found.search->items().representative_of[item];
    node_of_item.push_back(representative == item ? node_count++ : node_of_item[representative]);
  }
  remap_ids(found.table.ids.values(), node_of_item);
  const std::vector<Id> added = make_id_range(before.nodes.node_count(), node_count);
  return update_graph(old,
                      {NodeMap(std::move(node_of_item), node_count), std::move(found.search),
                       extend_table(before.knn, added, found.table)},
                      added.size(), added);
}

IndexState remove_items(const IndexState& old, std::span<const Id> items) {
  const GraphModel& before = old.model();
  const std::size_t k = before.neighbor_count;
  require_index_memory(before.nodes.node_count(), k, 0);
  std::vector<Id> node_of_item = before.nodes.node_of_item;
  for (const Id item : items) {
    old.check_item(item);
    node_of_item[item] = kNoItem;
  }
  GraphModel model{.nodes = NodeMap(std::move(node_of_item), before.nodes.node_count())};
  const VectorSearch* search = old.get_vector_search();
  model.search = search != nullptr
                     ? search->update(search->vectors(), make_item_set(model.nodes), 1).search
                     : make_precomputed_search(before, make_item_set(model.nodes));

  NeighborTable table = make_empty_table(model.nodes.node_count(), k);
  std::vector<Id> removed_nodes = before.nodes.list_live_nodes();
  std::erase_if(removed_nodes, [&](Id node) { return !model.nodes.is_removed(node); });
  std::vector<Id> short_lists;
  for (const Id node : model.nodes.list_live_nodes()) {
    const std::span<const Id> neighbors = strip_padding(before.knn.ids.row(node));
    std::size_t count = 0;
    for (std::size_t rank = 0; rank < neighbors.size(); ++rank) {
      if (model.nodes.is_removed(neighbors[rank])) continue;
      table.ids(node, count) = neighbors[rank];
      table.distances(node, count++) = before.knn.distances(node, rank);
    }
    if (search != nullptr && count < neighbors.size() &&
        count < kUpdateParameters.min_list_fraction * k) {
      short_lists.push_back(node);
    }
  }
  if (!short_lists.empty()) {
    NeighborTable found =
        model.search->search_items(model.nodes.get_representatives(short_lists), k);
    remap_ids(found.ids.values(), model.nodes.node_of_item);
    replace_rows(table, short_lists, found);
  }
  model.knn = {std::move(table.ids), std::move(table.distances)};
  // A detached node would be left without edges, so every node then counts as changed.
  const std::size_t changed_node_count =
      detaches_node(before.graph.transition, removed_nodes, model.nodes) ? before.nodes.node_count()
                                                                         : removed_nodes.size();
  return update_graph(old, std::move(model), changed_node_count, short_lists);
}

}  // namespace twinwalk
