#pragma once

#include <cstddef>

#include "twinwalk/core/results.hpp"

namespace twinwalk {

struct SearchOptions {
  /// The length of each list, at least 1, or kAll. It is clamped to the number of candidates.
  std::size_t top = 100;
  /// Skip the diffusion, and return the nearest neighbors, scored by negated distance.
  bool plain = false;
  /// Rank all items for a query that is given as a neighbor list. By default only the items on its
  /// list are ranked, and a query with fewer than others is padded with kNoItem.
  bool expand = false;
  /// If not null, receives the recall and the names of the search and the solver that ran.
  Diagnostics* diagnostics = nullptr;
};

}  // namespace twinwalk
