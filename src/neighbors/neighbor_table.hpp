#pragma once

#include <span>
#include <string_view>

#include "core/top_k.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {

/// The name under which searches report progress.
inline constexpr std::string_view kSearchStage = "finding neighbors";

/// A read-only neighbor table that is cheap to copy, and may be mapped from a file.
struct NeighborTableView {
  MatrixView<Id> ids;
  MatrixView<float> distances;
};

/// Returns a table that holds only padding. Throws InputError if it does not fit in memory.
NeighborTable make_empty_table(std::size_t rows, std::size_t k);

/// Fills a row from sorted keys, without the item `excluded_id`.
void write_table_row(NeighborTable& table, std::size_t row, std::span<const Key> keys,
                     Id excluded_id = kNoItem);

/// Copies row r of `source` to row rows[r] of `table`, truncated to the narrower of the two.
void replace_rows(NeighborTable& table, std::span<const Id> rows, const NeighborTable& source);

/// Returns the table without item excluded_ids[r] in row r, and one column narrower.
NeighborTable remove_self_matches(const NeighborTable& table, std::span<const Id> excluded_ids);

}  // namespace twinwalk
