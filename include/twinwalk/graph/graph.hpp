#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

enum class Preset {
  automatic,  ///< a symmetric graph whose kernel adapts to the data
  paper       ///< the directed graph of the tensor product graph paper
};

/// Returns the preset named "auto" or "paper". Throws InputError for any other name.
Preset parse_preset(std::string_view name);

struct GraphOptions {
  Preset preset = Preset::automatic;
  /// The number of other items that each item is joined to, from 1 to 1,000. A larger value
  /// bridges gaps within a class, but also between classes. If empty, the preset's default.
  std::optional<std::size_t> neighbors;
  /// The probability that a walk survives a step, in (0, 1). A larger value diffuses further and
  /// takes longer. If empty, the preset's default.
  std::optional<double> damping;
  /// With Preset::paper, keep only each item's dominant neighborhood.
  bool dominant = false;
  /// Never use approximate neighbor search.
  bool exact = false;
};

/// A normalized graph. The learned affinity of i and j is Qᵢⱼ/√(dᵢdⱼ), where Q = Σₜ Aᵗ(Aᵀ)ᵗ.
struct Graph {
  /// The paper's A, damping included.
  SparseMatrix transition;
  /// The degrees d, which keep hubs from ranking first in every list; all 1 in a directed graph.
  std::vector<double> degrees;
  /// An upper bound on A's spectral radius, at most 1.
  double damping = 0;
  bool symmetric = false;
  Diagnostics diagnostics;

  std::size_t size() const { return transition.rows(); }
};

/// Returns the kNN graph of `data`, or the fused graph of several `views` of the same items. Node i
/// is item i. Throws InputError for invalid `options`, views that differ in size, or a transition
/// matrix with a row sum of 1 or more after damping.
Graph build_graph(const Dataset& data, const GraphOptions& options = {});
Graph build_graph(std::span<const Dataset> views, const GraphOptions& options = {});

/// Returns A = damping (laziness I + (1 − laziness) D^−½ W D^−½) for symmetric non-negative
/// `weights` W. A node without weight has degree 1 and no edges. Throws InputError if `weights` is
/// malformed.
Graph normalize_graph(SparseMatrix weights, double damping, double laziness = 0);

/// Returns the nodes of each connected component in ascending order, ignoring the direction of
/// `edges`. Throws InputError if `edges` is malformed.
std::vector<std::vector<Id>> find_connected_components(const SparseMatrix& edges);

}  // namespace twinwalk
