#pragma once

#include <cstddef>
#include <span>

#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {

/// The nearest items of some queries within one partition of a collection.
struct PartialTable {
  /// Numbered from 0 within the partition, and padded with kNoItem.
  MatrixView<Id> ids;
  MatrixView<float> distances;
  /// The id of the partition's first item in the collection.
  Id first_item = 0;
};

/// Returns each row's k nearest items over disjoint partitions, as one search of the collection
/// would; `k` is clamped to the total column count. Throws InputError if `tables` is empty, their
/// row counts differ, or a table's ids and distances differ in shape.
NeighborTable merge_neighbors(std::span<const PartialTable> tables, std::size_t k);

}  // namespace twinwalk
