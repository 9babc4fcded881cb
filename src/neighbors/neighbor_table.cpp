#include "neighbors/neighbor_table.hpp"

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "twinwalk/neighbors/merge.hpp"

namespace twinwalk {

NeighborTable make_empty_table(std::size_t rows, std::size_t k) {
  require_memory(8.0 * rows * k, "the neighbor table", "reduce `top` or `neighbors`");
  return {make_large_matrix(rows, k, kNoItem), make_large_matrix(rows, k, kInfinity)};
}

void write_table_row(NeighborTable& table, std::size_t row, std::span<const Key> keys,
                     Id excluded_id) {
  const std::span<Id> ids = table.ids.row(row);
  const std::span<float> distances = table.distances.row(row);
  std::size_t column = 0;
  for (const Key key : keys) {
    if (get_key_item(key) == excluded_id || column == ids.size()) continue;
    ids[column] = get_key_item(key);
    distances[column++] = get_key_value(key);
  }
}

void replace_rows(NeighborTable& table, std::span<const Id> rows, const NeighborTable& source) {
  const std::size_t k = std::min(table.ids.cols(), source.ids.cols());
  for (std::size_t r = 0; r < rows.size(); ++r) {
    std::copy_n(source.ids.row(r).begin(), k, table.ids.row(rows[r]).begin());
    std::copy_n(source.distances.row(r).begin(), k, table.distances.row(rows[r]).begin());
  }
}

NeighborTable remove_self_matches(const NeighborTable& table, std::span<const Id> excluded_ids) {
  NeighborTable result = make_empty_table(excluded_ids.size(), table.ids.cols() - 1);
  for (std::size_t row = 0; row < excluded_ids.size(); ++row) {
    for (std::size_t from = 0, to = 0; to < result.ids.cols(); ++from) {
      if (table.ids(row, from) == excluded_ids[row]) continue;
      result.ids(row, to) = table.ids(row, from);
      result.distances(row, to++) = table.distances(row, from);
    }
  }
  return result;
}

NeighborTable merge_neighbors(std::span<const PartialTable> tables, std::size_t k) {
  if (tables.empty()) throw_input_error("got 0 neighbor tables to merge, expected at least 1");
  const std::size_t rows = tables[0].ids.rows();
  std::size_t width = 0;
  for (const auto& [ids, distances, first_item] : tables) {
    if (ids.rows() != rows || distances.rows() != rows || distances.cols() != ids.cols()) {
      throw_input_error(
          "a table to merge has {} × {} ids and {} × {} distances, expected one shape with {} rows",
          ids.rows(), ids.cols(), distances.rows(), distances.cols(), rows);
    }
    width += ids.cols();
  }
  NeighborTable merged = make_empty_table(rows, std::min(k, width));
  parallel_for(rows, 1024, [&](std::size_t row, std::size_t end) {
    TopKSelector nearest;
    for (; row < end; ++row) {
      nearest.reset(merged.ids.cols());
      for (const PartialTable& table : tables) {
        for (std::size_t j = 0; const Id item : strip_padding(table.ids.row(row))) {
          nearest.push(table.distances(row, j++), table.first_item + item);
        }
      }
      write_table_row(merged, row, nearest.get_sorted());
    }
  });
  return merged;
}

}  // namespace twinwalk
