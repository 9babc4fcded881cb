#include "graph/fusion.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "core/sparse_accumulator.hpp"
#include "graph/near_duplicates.hpp"
#include "graph/view_weights.hpp"

namespace twinwalk {
namespace {

using Tables = std::vector<NeighborTable>;

// Returns a view's distances, in its own unit, from row i of `table` to the `candidates`.
std::vector<double> get_view_distances(const ViewWeight& view, const NeighborTable& table,
                                       std::size_t i, const LocalIndexMap& candidates) {
  const auto ids = strip_padding(table.ids.row(i));
  const auto row = table.distances.row(i);
  std::vector<double> distances(candidates.items().size());
  if (ids.empty()) return distances;
  if (view.tags.empty()) {
    const double factor = kFusionParameters.unlisted_distance_factor;
    std::ranges::fill(distances, factor * row[ids.size() - 1] / view.unit);
    // Duplicates in a quantized view get the next item's distance, or they would cut the graph.
    const std::size_t close_count = view.is_quantized ? count_close_neighbors(row) : 0;
    for (std::size_t r = 0; r < ids.size(); ++r) {
      distances[candidates.find(ids[r])] = double{row[std::max(r, close_count)]} / view.unit;
    }
  } else if (row[0] == 0 || count_close_neighbors(row) > 0) {
    std::ranges::transform(candidates.items(), distances.begin(),
                           [&](Id item) { return view.tags[item] == view.tags[ids[0]] ? 0 : 1; });
  }
  return distances;
}

// The fused squared distance is the weighted mean of the views' squared distances. Plain search
// never uses it, so its ties are always in TieOrder::shuffled.
class FusedSearch final : public NeighborSearch {
 public:
  // Searches the views, estimates their weights, and sets `table` to the fused kNN table.
  FusedSearch(std::span<const Dataset> views, const ItemSet& items, std::size_t k, Search mode,
              NeighborTable& table)
      : NeighborSearch(items), table_width_(k), weights_(views.size()) {
    const std::span<const Id> representatives = items.representatives;
    const std::size_t length = get_list_length(k, representatives.size() - 1);
    Tables tables;
    for (const Dataset& view : views) {
      SearchAndTable built = build_search(view, items, length, mode);
      searches_.push_back(std::move(built.search));
      tables.push_back(std::move(built.table));
    }
    weights_[0].weight = 1;
    if (length > 0) estimate_weights(tables, views);
    table = fuse_tables(tables, k);
  }

  std::string_view name() const override { return "fused"; }

  Queries prepare_queries(std::span<const Dataset> views) const override {
    check_query_views(views, searches_.size());
    Queries queries;
    for (std::size_t v = 0; v < views.size(); ++v) {
      queries.views.push_back(searches_[v]->prepare_queries(views.subspan(v, 1)).views[0]);
    }
    return queries;
  }

  NeighborTable search_queries(const Queries& queries, std::span<const Id> rows,
                               std::size_t k) const override {
    const std::size_t length = get_list_length(k, items().representatives.size());
    Tables tables(searches_.size());
    for (std::size_t v = 0; v < tables.size(); ++v) {
      tables[v] = searches_[v]->search_queries({{queries.views[v]}, queries.ties}, rows, length);
    }
    return fuse_tables(tables, k);
  }

  NeighborTable search_items(std::span<const Id> ids, std::size_t k) const override {
    const std::size_t length = get_list_length(k, items().representatives.size() - 1);
    Tables tables(searches_.size());
    for (std::size_t v = 0; v < tables.size(); ++v) {
      tables[v] = searches_[v]->search_items(ids, length);
    }
    return fuse_tables(tables, k);
  }

  NeighborTable build_knn_table(std::span<const Id> subset, std::size_t k) const override {
    return fuse_tables(build_view_tables(subset, k), k);
  }

  // A fused distance exists only within a fused list.
  void compute_distances(const Queries*, Id, std::span<const Id>, std::span<float>) const override {
  }

 private:
  // Returns how many neighbors each view lists for k fused ones, out of `max_length` candidates.
  std::size_t get_list_length(std::size_t k, std::size_t max_length) const {
    const std::size_t length = kFusionParameters.list_length_factor * std::min(k, table_width_);
    return std::min(std::max(length, k), max_length);
  }

  Tables build_view_tables(std::span<const Id> subset, std::size_t k) const {
    Tables tables(searches_.size());
    for (std::size_t v = 0; v < tables.size(); ++v) {
      tables[v] = searches_[v]->build_knn_table(subset, get_list_length(k, subset.size() - 1));
    }
    return tables;
  }

  // The estimate identifies items by position, so the ids of `tables` are mapped there and back.
  void estimate_weights(Tables& tables, std::span<const Dataset> views) {
    const std::span<const Id> representatives = items().representatives;
    const std::size_t item_count = items().representative_of.size();
    const auto remap_tables = [](Tables& targets, std::span<const Id> new_ids) {
      for (NeighborTable& table : targets) remap_ids(table.ids.values(), new_ids);
    };
    const std::vector<Id> positions = invert_index_map(representatives, item_count);
    remap_tables(tables, positions);
    weights_ = estimate_view_weights(tables, [&](std::span<const Id> rows) {
      const std::vector<Id> subset = gather_ids(representatives, rows);
      Tables subset_tables = build_view_tables(subset, table_width_);
      remap_tables(subset_tables, invert_index_map(subset, item_count));
      return subset_tables;
    });
    remap_tables(tables, representatives);
    for (std::size_t v = 0; ViewWeight& view : weights_) {
      const std::vector<Id> tags = view.tags;
      if (!tags.empty()) remap_ids(view.tags = positions, tags);
      const std::string& name = views[v++].name();
      log_message(
          view.weight > 0
              ? fmt::format("{} has a weight of {:.2f}", name, view.weight)
              : fmt::format("{} is left out: its neighbors agree with those of no other view",
                            name));
    }
  }

  NeighborTable fuse_tables(const Tables& tables, std::size_t k) const {
    NeighborTable fused = make_empty_table(tables[0].ids.rows(), k);
    // Tags only reorder the candidates that the other views list.
    const auto get_list_weight = [](const ViewWeight& view) {
      return view.tags.empty() ? view.weight : 0;
    };
    fused.recall =
        tables[std::ranges::max_element(weights_, {}, get_list_weight) - weights_.begin()].recall;
    PerThread<LocalIndexMap> maps;
    parallel_for(fused.ids.rows(), 256, [&](std::size_t i, std::size_t end) {
      LocalIndexMap& candidates = maps.local();
      TopKSelector nearest;
      for (; i < end; ++i) {
        candidates.reset(items().representative_of.size());
        for (std::size_t v = 0; v < tables.size(); ++v) {
          if (get_list_weight(weights_[v]) == 0) continue;
          for (const Id j : strip_padding(tables[v].ids.row(i))) candidates.insert(j);
        }
        std::vector<double> sums(candidates.items().size());
        for (std::size_t v = 0; v < tables.size(); ++v) {
          if (weights_[v].weight == 0) continue;
          const auto distances = get_view_distances(weights_[v], tables[v], i, candidates);
          for (std::size_t c = 0; c < sums.size(); ++c) {
            sums[c] += weights_[v].weight * distances[c] * distances[c];
          }
        }
        nearest.reset(k);
        for (std::size_t c = 0; const Id item : candidates.items()) {
          nearest.push(static_cast<float>(std::min(std::sqrt(sums[c++]), 1e38)), shuffle_id(item));
        }
        write_table_row(fused, i, nearest.get_sorted());
        apply_tie_order(fused.ids.row(i), TieOrder::shuffled);
      }
    });
    return fused;
  }

  std::size_t table_width_;
  std::vector<std::shared_ptr<const NeighborSearch>> searches_;
  std::vector<ViewWeight> weights_;
};

}  // namespace

SearchAndTable build_fused_search(std::span<const Dataset> views, const ItemSet& items,
                                  std::size_t k, Search mode) {
  SearchAndTable result;
  result.search = std::make_shared<FusedSearch>(views, items, k, mode, result.table);
  return result;
}

}  // namespace twinwalk
