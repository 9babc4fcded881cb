#include "neighbors/precomputed_search.hpp"

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "neighbors/neighbor_table.hpp"

namespace twinwalk {
namespace {

// Throws InputError unless the entries of `data` refer to `item_count` items.
void check_columns(const Dataset& data, std::size_t item_count) {
  if (data.kind() == Kind::neighbors) {
    for (std::size_t row = 0; row < data.size(); ++row) {
      const Id max_id = std::ranges::max(data.ids().row(row));
      if (std::cmp_less(max_id, item_count)) continue;
      throw_input_error("{}, row {}: there is no item {}; the {} items are numbered from 0",
                        data.name(), row, max_id, item_count);
    }
  } else if (data.kind() != Kind::transition && data.values().cols() != item_count) {
    throw_input_error("{} is {} × {}, but `kind={}` needs a column for each of the {} items",
                      data.name(), data.size(), data.values().cols(), to_string(data.kind()),
                      item_count);
  }
}

// Reads the rows of a data set as candidates, each once, with a value that is smaller if nearer.
class RowReader {
 public:
  // `candidates` are the representatives, or an ascending subset of them.
  RowReader(const Dataset& data, const ItemSet& items, std::span<const Id> candidates,
            TieOrder ties)
      : data_(data),
        representative_of_(items.representative_of),
        ties_(ties),
        sign_(data.similarity() || data.kind() == Kind::transition ? -1 : 1),
        is_dense_(data.kind() != Kind::neighbors && data.kind() != Kind::transition) {
    if (is_dense_) {  // new items may have columns only for the earlier ones
      const auto column_count = static_cast<Id>(data.values().cols());
      candidates = {candidates.begin(), std::ranges::lower_bound(candidates, column_count)};
      tie_keys_ = make_tie_keys(candidates, ties);
    }
    if (is_dense_ || candidates.size() < items.representatives.size()) {
      positions_ = invert_index_map(candidates, representative_of_.size());
    }
  }

  struct Workspace {
    std::vector<Key> entries;
    std::vector<float> values;
    std::vector<Id> ids;
    TopKSelector nearest;
  };

  // Returns the `count` nearest candidates in a row, as tie keys. `self` is its own item, or
  // kNoItem.
  std::span<const Key> select(Id row, Id self, std::size_t count, Workspace& workspace) const {
    auto& [entries, values, ids, nearest] = workspace;
    if (is_dense_) return nearest.select(read_dense_row(row, values), tie_keys_, count);
    entries.clear();
    const auto add_entry = [&](Id item, float value) {
      item = representative_of_[item];
      if (item == kNoItem || (!positions_.empty() && positions_[item] == kNoItem)) return;
      entries.push_back(std::rotl(make_key(sign_ * value, item), 32));  // by item, then by value
    };
    if (data_.kind() == Kind::transition) {
      for (std::size_t e = 0; const Id item : data_.transition().row_columns(row)) {
        add_entry(item, static_cast<float>(data_.transition().row_values(row)[e++]));
      }
    } else {
      for (std::size_t j = 0, rank = 0; j < data_.ids().cols(); ++j) {
        const Id item = data_.ids()(row, j);
        if (item == kNoItem || item == self) continue;
        // In bare lists, column r holds the distance of rank r + 1, and `self` has no rank.
        add_entry(item, data_.values()(row, data_.has_ranks_only() ? rank++ : j));
      }
    }
    sort_keys(entries);
    values.clear();
    ids.clear();
    for (const Key entry : entries) {
      const Key key = std::rotr(entry, 32);
      if (!ids.empty() && ids.back() == get_key_item(key)) continue;
      ids.push_back(get_key_item(key));
      values.push_back(get_key_value(key));
    }
    apply_tie_order(ids, ties_);
    return nearest.select(values, ids, count);
  }

 private:
  // Returns a value for each candidate: the smallest among its duplicates.
  std::span<const float> read_dense_row(Id row, std::vector<float>& buffer) const {
    const std::span<const float> values = data_.values().row(row);
    if (tie_keys_.size() == values.size()) {
      if (sign_ > 0) return values;
      buffer.resize(values.size());
      std::ranges::transform(values, buffer.begin(), std::negate());
      return buffer;
    }
    buffer.assign(tie_keys_.size(), kInfinity);
    for (std::size_t j = 0; j < values.size(); ++j) {
      const Id item = representative_of_[j];
      const Id position = item == kNoItem ? kNoItem : positions_[item];
      if (position != kNoItem) buffer[position] = std::min(buffer[position], sign_ * values[j]);
    }
    return buffer;
  }

  const Dataset& data_;
  std::span<const Id> representative_of_;
  TieOrder ties_;
  std::vector<Id> tie_keys_;   // of the candidates of a dense matrix
  std::vector<Id> positions_;  // of each item among the candidates; empty if not needed
  float sign_;
  bool is_dense_;
};

}  // namespace

void check_precomputed_rows(const Dataset& data, std::size_t item_count, bool expect_similarities) {
  if (data.kind() == Kind::vectors) {
    throw_input_error(
        "{} holds vectors, but the items' vectors are not known; pass each row's neighbors or its "
        "distances to the items, and set `kind`",
        data.name());
  }
  if (data.kind() == Kind::transition) {
    throw_input_error("{} is a transition matrix, which cannot hold queries or new items",
                      data.name());
  }
  check_columns(data, item_count);
  if (data.similarity().has_value() != expect_similarities) {
    throw_input_error("{} holds {}, but the items were given as {}", data.name(),
                      expect_similarities ? "distances" : "similarities",
                      expect_similarities ? "similarities" : "distances");
  }
}

NeighborTable search_precomputed(const Dataset& data, std::span<const Id> rows, std::size_t k,
                                 TieOrder ties, const ItemSet& items,
                                 std::optional<SimilarityScale> similarity,
                                 std::optional<Id> first_item,
                                 std::optional<std::span<const Id>> subset) {
  if (!data.similarity()) similarity.reset();
  if (data.kind() == Kind::transition)
    similarity = SimilarityScale{.ceiling = 1, .logarithmic = true};
  NeighborTable table = make_empty_table(rows.size(), k);
  const RowReader reader(data, items, subset.value_or(items.representatives), ties);
  parallel_for(rows.size(), 64, [&](std::size_t r, std::size_t end) {
    RowReader::Workspace workspace;
    for (; r < end; ++r) {
      const Id self = first_item ? *first_item + rows[r] : kNoItem;
      write_table_row(table, r, reader.select(rows[r], self, k + 1, workspace),
                      ties == TieOrder::shuffled ? shuffle_id(self) : self);
      apply_tie_order(table.ids.row(r), ties);
      for (float& value : table.distances.row(r).first(strip_padding(table.ids.row(r)).size())) {
        value = similarity ? similarity->distance(-value) : std::max(value, 0.0F);
      }
    }
  });
  return table;
}

PrecomputedSearch::PrecomputedSearch(const Dataset& data, ItemSet items)
    : NeighborSearch(std::move(items)), data_(data), similarity_(data.similarity()) {
  check_columns(data, data.size());
}

PrecomputedSearch::PrecomputedSearch(std::optional<SimilarityScale> similarity, ItemSet items)
    : NeighborSearch(std::move(items)), similarity_(similarity) {}

NeighborTable PrecomputedSearch::search_new_items(const Dataset& data, std::size_t k) const {
  const std::size_t item_count = items().representative_of.size();
  const std::size_t first = item_count - data.size();
  const bool has_only_old = data.kind() != Kind::neighbors && data.values().cols() == first;
  check_precomputed_rows(data, has_only_old ? first : item_count, similarity_.has_value());
  return search_precomputed(data, make_id_range(0, data.size()), k, TieOrder::shuffled, items(),
                            similarity_, static_cast<Id>(first));
}

Queries PrecomputedSearch::prepare_queries(std::span<const Dataset> views) const {
  check_query_views(views, 1);
  if (data_ && data_->kind() == Kind::transition) {
    throw_input_error("{} is a transition matrix, which does not support `queries`", data_->name());
  }
  check_precomputed_rows(views[0], items().representative_of.size(), similarity_.has_value());
  return {{{views[0], {}}}};
}

NeighborTable PrecomputedSearch::search_queries(const Queries& queries, std::span<const Id> rows,
                                                std::size_t k) const {
  return search_precomputed(queries.views[0].data, rows, k, queries.ties, items(), similarity_);
}

NeighborTable PrecomputedSearch::search_items(std::span<const Id> ids, std::size_t k) const {
  if (!data_) return make_empty_table(ids.size(), k);
  return search_precomputed(*data_, ids, k, TieOrder::by_id, items(), similarity_, 0);
}

NeighborTable PrecomputedSearch::build_knn_table(std::span<const Id> subset, std::size_t k) const {
  if (!data_) return make_empty_table(subset.size(), k);
  return search_precomputed(*data_, subset, k, TieOrder::shuffled, items(), similarity_, 0, subset);
}

}  // namespace twinwalk
