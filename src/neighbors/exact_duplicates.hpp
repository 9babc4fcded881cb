#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "neighbors/vector_store.hpp"

// Exact duplicates are items whose rows of vectors, distances or similarities are equal in value.
// Neighbor tables and transition matrices have none.
namespace twinwalk {

/// Returns, for each item, the lowest id that is its duplicate in all `views`, or its own id.
std::vector<Id> find_exact_duplicates(std::span<const Dataset> views);

/// The same among the ascending `items` of a store; every other row of the store gets kNoItem.
std::vector<Id> find_exact_duplicates(const VectorStore& vectors, std::span<const Id> items);

/// Returns a hash of each vector, equal for duplicates, to compare data across processes.
std::vector<std::uint64_t> hash_rows(const Dataset& data);

}  // namespace twinwalk
