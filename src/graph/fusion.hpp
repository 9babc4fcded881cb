#pragma once

#include <span>

#include "neighbors/neighbor_search.hpp"

namespace twinwalk {

/// As build_search, for two or more views of the same items. It estimates a weight for each view,
/// and searches by the fused distance.
SearchAndTable build_fused_search(std::span<const Dataset> views, const ItemSet& items,
                                  std::size_t k, Search mode);

}  // namespace twinwalk
