#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// As a list length: every item.
inline constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

/// One list per row, best first, with non-increasing scores.
struct Ranking {
  Matrix<Id> ids;
  Matrix<float> scores;
};

/// Receives a result in blocks: row r of `block` is the list of `rows[r]`. Each row is passed
/// once, in unspecified order. Calls may come from any thread, but never concurrently.
using RankingSink = std::function<void(std::span<const Id> rows, const Ranking& block)>;

/// Indicators of a graph's quality, and the algorithms that ran.
struct Diagnostics {
  /// The number of connected components.
  std::size_t components = 0;
  /// The number of items in the largest component.
  std::size_t largest_component = 0;
  /// The number of items that have an exact duplicate.
  std::size_t duplicates = 0;
  /// The fraction of true neighbors that approximate search found on a sample; empty if exact.
  std::optional<double> recall;
  /// The neighbor search that ran: "flat", "kd_tree", "ivf", "precomputed" or "fused".
  std::string_view search;
  /// The solver that ran, as docs/method.md names it; empty if none did.
  std::string_view solver;
};

}  // namespace twinwalk
