#include "twinwalk/retrieval/sharding.hpp"

#include <unordered_map>

#include "core/errors.hpp"
#include "graph/near_duplicates.hpp"
#include "neighbors/exact_duplicates.hpp"
#include "neighbors/precomputed_search.hpp"
#include "retrieval/retriever.hpp"

namespace twinwalk {
namespace {

// Returns some rows of `table`, truncated or padded to k columns.
NeighborTable gather_table(const Dataset& table, std::span<const Id> rows, std::size_t k) {
  NeighborTable result = make_empty_table(rows.size(), k);
  const std::size_t width = std::min(k, table.ids().cols());
  for (std::size_t r = 0; r < rows.size(); ++r) {
    std::copy_n(table.ids().row(rows[r]).begin(), width, result.ids.row(r).begin());
    std::copy_n(table.values().row(rows[r]).begin(), width, result.distances.row(r).begin());
  }
  return result;
}

// Answers from the tables that the caller has searched.
class ShardSearch final : public PrecomputedSearch {
 public:
  explicit ShardSearch(const ShardInput& input)
      : PrecomputedSearch(std::nullopt, ItemSet(input.representative_of)),
        input_(input),
        row_of_item_(invert_index_map(items().representatives, input.representative_of.size())) {}

  std::size_t dimensions() const override { return input_.dimensions; }
  NeighborTable search_items(std::span<const Id> items, std::size_t k) const override {
    return gather_table(input_.table, gather_ids(row_of_item_, items), k);
  }
  NeighborTable build_knn_table(std::span<const Id> subset, std::size_t k) const override {
    if (!input_.group_table || input_.group_table->size() != subset.size()) {
      throw_input_error("the group table must have a row for each of {} items", subset.size());
    }
    return gather_table(*input_.group_table, make_id_range(0, subset.size()), k);
  }

 private:
  const ShardInput& input_;
  std::vector<Id> row_of_item_;
};

SearchAndTable build_shard_search(const ShardInput& input, const GraphOptions& options) {
  const std::vector<Id>& representative_of = input.representative_of;
  const auto is_representative = [&](Id item) {
    return item >= 0 && item < std::ssize(representative_of) && representative_of[item] == item;
  };
  const auto is_valid = [&](const Dataset& table) {
    return table.kind() == Kind::neighbors &&
           std::ranges::all_of(table.ids().values(),
                               [&](Id item) { return item == kNoItem || is_representative(item); });
  };
  if (!std::ranges::all_of(representative_of, is_representative) || !is_valid(input.table) ||
      !is_valid(input.group_table.value_or(input.table))) {
    throw_input_error("a shard's tables must list only representatives");
  }
  const auto search = std::make_shared<const ShardSearch>(input);
  const std::vector<Id>& items = search->items().representatives;
  if (input.table.size() != items.size()) {
    throw_input_error("the table has {} rows, expected {}", input.table.size(), items.size());
  }
  return {search,
          search->search_items(items, get_table_width(get_ranking_options(options), items.size()))};
}

}  // namespace

ShardPlan plan_shards(std::size_t item_count, std::size_t dimensions, bool has_queries,
                      const RerankOptions& options) {
  check_graph_options(options.graph);
  const std::size_t top = get_list_length({options.top}, item_count + (has_queries ? 1 : 0));
  // The default score needs the distances of its candidates too.
  const std::size_t needed = options.graph.preset == Preset::automatic
                                 ? count_needed_distances(top, item_count, dimensions)
                                 : 0;
  const std::size_t distance_count = needed > 0 ? std::max(needed, kMinKnownDistances) : top;
  return {top, std::max(distance_count,
                        get_table_width(get_ranking_options(options.graph), item_count))};
}

std::vector<std::uint64_t> hash_chunk(const Dataset& vectors) { return hash_rows(vectors); }

std::vector<Id> find_representatives(std::span<const std::uint64_t> hashes,
                                     const GraphOptions& options) {
  std::vector<Id> representative_of = make_id_range(0, hashes.size());
  if (options.preset == Preset::paper) return representative_of;
  std::unordered_map<std::uint64_t, Id> first_item;
  for (Id& item : representative_of) item = first_item.emplace(hashes[item], item).first->second;
  return representative_of;
}

std::vector<Id> select_metric_sample(std::span<const Id> representatives) {
  return sample_evenly(representatives, kMetricParameters.sample_size);
}

ShardMetric fit_shard_metric(const Dataset& sample, const GraphOptions& options) {
  if (options.preset == Preset::paper) return {};
  const VectorStore vectors = VectorStore::from_dataset(sample);
  return {fit_metric(vectors, make_id_range(0, sample.size())).parameters, vectors.origin};
}

Matrix<float> transform_chunk(const ShardMetric& metric, const Dataset& vectors) {
  const LearnedMetric learned{metric.parameters};
  const std::size_t d = vectors.values().cols();
  if (learned.is_identity() || !learned.is_valid(d) ||
      (!metric.origin.empty() && metric.origin.size() != d)) {
    throw_input_error("{} has {} values per row, but the items do not", vectors.name(), d);
  }
  return learned.transform(VectorStore::from_dataset(vectors, vectors.metric(), metric.origin));
}

std::vector<Id> find_group_representatives(const ShardInput& input, const GraphOptions& options) {
  if (options.preset == Preset::paper) return {};
  auto [search, table] = build_shard_search(input, options);
  const std::vector<Id>& items = search->items().representatives;
  remap_ids(table.ids.values(), invert_index_map(items, input.representative_of.size()));
  const auto groups = find_near_duplicates({table.ids, table.distances});
  std::vector<Id> representatives;
  for (Id node = 0; groups && node < std::ssize(items); ++node) {
    if ((*groups)[node] == node) representatives.push_back(items[node]);
  }
  return representatives;
}

void rerank_shard(const ShardInput& input, std::size_t index, std::size_t count,
                  const RerankOptions& options, const RankingSink& sink) {
  check_graph_options(options.graph);
  if (index >= count) throw_input_error("there is no shard {} of {}", index, count);
  const Retriever retriever(build_graph_model(build_shard_search(input, options.graph),
                                              get_ranking_options(options.graph),
                                              kRankingDuplicatePolicy));
  // Items are split in node order, so that a shard's walks share their local solves.
  const std::vector<Id> all_rows = input.query_table
                                       ? make_id_range(0, input.query_table->size())
                                       : retriever.model().nodes.items_of_node.members;
  const std::vector<Id> rows(all_rows.begin() + index * all_rows.size() / count,
                             all_rows.begin() + (index + 1) * all_rows.size() / count);
  if (rows.empty()) return;
  const SearchOptions search{.top = options.top, .expand = true};
  const RankingSink shard_sink = [&](std::span<const Id> indices, const Ranking& block) {
    sink(gather_ids(rows, indices), block);
  };
  if (!input.query_table) return retriever.rank_items(rows, search, shard_sink);
  const Dataset queries = input.query_table->select_queries(rows);
  retriever.rank_queries(retriever.model().search->prepare_queries({&queries, 1}), search,
                         shard_sink);
}

}  // namespace twinwalk
