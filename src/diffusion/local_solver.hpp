#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/top_k.hpp"
#include "diffusion/solver_selection.hpp"
#include "diffusion/ssor_cg.hpp"

namespace twinwalk {

/// The maximum number of sources that are solved together.
inline constexpr std::size_t kBatchSize = 32;

/// The start distribution of one walk, as a sparse vector.
struct Source {
  std::span<const Id> nodes;
  std::span<const double> weights;
};

/// Returns a source of weight 1 for each of `nodes`, which must outlive the result.
std::vector<Source> make_unit_sources(std::span<const Id> nodes);

/// Solves for a few nearby sources on a support, the subgraph that holds most of their walks' mass,
/// so that the cost does not grow with the graph. An object reuses its buffers.
class LocalSolver {
 public:
  /// Truncating the graph causes a larger error than this relative residual.
  static constexpr float kDefaultTolerance = 0.02F;

  /// Returns a thread-local solver, since tables of the graph's size cost too much for one query.
  static LocalSolver& get_thread_instance();

  /// Selects the support of up to kBatchSize sources.
  void grow_support(const Graph& graph, std::span<const Source> sources, SupportSize size);
  void set_support(const Graph& graph, std::span<const Id> nodes);
  std::span<const Id> support() const { return support_.items(); }

  /// Returns Q s on the support as a row for each source s, whose nodes must lie in it. No row
  /// affects another. The result is valid until the next call.
  MatrixView<float> solve(const Graph& graph, std::span<const Source> sources,
                          float tolerance = kDefaultTolerance);

 private:
  /// Adds ½M⁻¹s for each source s. Without a tolerance, it stops after one Jacobi iteration.
  void add_half_solution(std::span<const Source> sources, double radius,
                         std::optional<float> tolerance);

  SparseAccumulator masses_;
  std::vector<Id> frontier_;
  std::vector<float> frontier_keys_;  // the negated masses
  TopKSelector selector_;
  LocalIndexMap support_;
  SplitMatrix matrix_;
  std::size_t width_ = 0;
  Buffer<float> right_hand_sides_;  // and then the result's rows
  Buffer<float> solution_;          // a row for each node of the support, with stride width_
  SsorCgSolver solver_;
};

}  // namespace twinwalk
