#pragma once

#include <span>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

/// An item and its class. Classes are any non-negative integers.
struct KnownLabel {
  Id item;
  Id label;
};

struct LabelOptions {
  GraphOptions graph;
};

struct Labeling {
  /// Each item's class, or kNoItem if it is not connected to a known label. Known labels never
  /// change.
  std::vector<Id> labels;
  /// The largest of the item's `shares`: 1 for a known label, and 0 for kNoItem.
  std::vector<float> confidence;
  /// The known classes in ascending order.
  std::vector<Id> classes;
  /// The class scores: a row for each item, summing to 1 or 0, and a column for each of `classes`.
  Matrix<float> shares;
  Diagnostics diagnostics;
};

/// Propagates the `known` labels to the other items by learned affinity. Throws InputError if there
/// are none, if an item or class is out of range, or if an item has two different labels.
Labeling label(const Dataset& data, std::span<const KnownLabel> known,
               const LabelOptions& options = {});
/// The same on a graph that is already built.
Labeling label(const Graph& graph, std::span<const KnownLabel> known);

}  // namespace twinwalk
