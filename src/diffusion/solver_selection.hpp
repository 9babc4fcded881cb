#pragma once

#include <cstddef>
#include <string_view>

#include "twinwalk/graph/graph.hpp"

// Every size threshold of the solvers, and the one function that applies them.
namespace twinwalk {

/// The stage under which all solvers report progress.
inline constexpr std::string_view kDiffusionStage = "diffusing";

enum class Solver {
  dense,          ///< forms the n × n matrix
  local,          ///< solves on a support around each source or batch of sources
  row_cache,      ///< sums cached `local` rows of the nodes of a weighted source
  ssor_cg,        ///< SSOR-preconditioned conjugate gradients on all nodes, in single precision
  multilevel_cg,  ///< multilevel-preconditioned conjugate gradients, in double precision
  coarse_cg,      ///< multilevel_cg on the coarsened graph, and one Jacobi iteration
  cholesky,       ///< sparse Cholesky factors of I − A and I + A
  directed        ///< the truncated series of eq. 6
};

/// Returns the enumerator's name, such as "row_cache".
std::string_view to_string(Solver solver);

/// The defaults are measured break-even points. In the comments, n is the node count and k is
/// Workload::k.
struct SolverThresholds {
  /// Up to this n, the dense Q of a symmetric graph costs no more than local solves for all nodes.
  std::size_t max_dense_nodes = 400;
  /// The same for a directed graph.
  std::size_t max_directed_dense_nodes = 1500;
  /// Up to this n, Accuracy::top_values excludes the local solver.
  std::size_t max_exact_top_nodes = 12'000;

  /// One source's support has support_per_result × k + support_base nodes, and a batch's 1.5 to 3
  /// times as many. Larger supports are more accurate and slower. Once a support would cover the
  /// graph, rows are solved exactly.
  std::size_t support_per_result = 3;
  std::size_t support_base = 100;
  /// The same for a directed graph, where a solve costs the cube of the support size. A batch's
  /// support has directed_batch_margin more nodes.
  std::size_t directed_support_per_result = 2;
  std::size_t directed_support_base = 50;
  std::size_t directed_batch_margin = 70;
  /// Batches are formed within ranges of this many consecutive nodes. Longer ranges give more
  /// compact batches, and cost more on the first request for one of their nodes.
  std::size_t batch_range_nodes = 16'384;

  /// Up to this n, weighted sources on a symmetric graph sum rows of the cached dense Q.
  std::size_t max_dense_query_nodes = 1000;
  /// Up to this n and k, they sum cached local rows. On a larger graph the cache fills slowly, and
  /// a query's own solve is short compared with its neighbor search.
  std::size_t max_row_cache_nodes = 12'000;
  std::size_t max_row_cache_k = 150;
  /// The support sizes of the cached rows, for a single node and for a full batch.
  std::size_t row_cache_min_support = 400;
  std::size_t row_cache_max_support = 600;

  /// Up to this component size, the n³ operations of an inverse are faster than ssor_cg.
  std::size_t max_fast_inverse_nodes = 3000;
  /// The same where an iterative solver needs double precision or many more iterations.
  std::size_t max_inverse_nodes = 12'000;
  /// Above this damping, single precision does not resolve 1 − damping, which excludes ssor_cg.
  double max_single_precision_damping = 0.9999;
  /// Components up to this size are solved concurrently, each on one thread.
  std::size_t max_serial_component_nodes = 256;
  /// Up to this n, a component's dense Q is always cached. In a larger graph it is cached only by
  /// a call that requests a proper subset of its rows.
  std::size_t max_cached_dense_nodes = 1500;
  /// Above this fraction of nonzero entries, A² is a dense product instead of a sparse one.
  double max_sparse_square_density = 0.25;

  /// Up to this many entries of A, Cholesky factors are cheap whatever their fill-in.
  std::size_t max_cholesky_entries = 20'000;
  /// The directed solver stores a block for each of about −ln(tolerance)/(1 − damping) iterations.
  /// Repeated products use the dense Q if n is under this multiple of that count.
  double max_dense_nodes_per_iteration = 4;
  /// Up to this n, repeated resolvent products use the dense (I − A)⁻¹.
  std::size_t max_dense_resolvent_nodes = 1000;
  /// coarse_cg needs a smooth solution: more than this many nodes for each source node.
  std::size_t min_nodes_per_coarse_source = 20;
  /// Below either value, walks are too short for the preconditioner's coarse levels to save time.
  std::size_t min_multilevel_nodes = 400;
  double min_multilevel_damping = 0.99;

  /// The eigensolver iterates on the sparse inverse of the normalized Q while
  /// Workload::inverse_norm × (1 − damping) is under this value, and on Q itself from there on.
  double max_inverse_spectrum_width = 1e3;
  /// It starts from a coarse graph's eigenvectors if n ≥ base + per_pair × k.
  std::size_t coarse_guess_base_nodes = 100;
  std::size_t coarse_guess_nodes_per_pair = 40;
};

/// The properties of a graph or component that select a solver.
struct GraphSummary {
  std::size_t node_count = 0;
  std::size_t entry_count = 0;  ///< of the transition matrix A
  bool symmetric = true;
  double damping = 0;
  /// Whether rows of Q are known to decay by many orders of magnitude, as along a curve.
  bool rows_decay = false;
};

GraphSummary summarize_graph(const Graph& graph);

enum class Task {
  node_rows,              ///< rows of Q for nodes
  weighted_rows,          ///< rows of S Q for weighted sources
  component_rows,         ///< complete rows of Q for the nodes of one connected component
  product,                ///< Q B, once
  repeated_product,       ///< Q B for many B, which amortizes a factorization
  resolvent,              ///< (I − A)⁻¹ B
  repeated_resolvent,     ///< the same for many B, or for many rows of (I − A)⁻¹
  approximate_resolvent,  ///< the same where the result is smooth and need not be exact
};

/// What must be accurate in the rows of nodes. Weighted sources always get `order`.
enum class Accuracy {
  order,       ///< the order of the k largest entries
  top_values,  ///< their values too, to about four digits, up to max_exact_top_nodes
  all_values   ///< every entry, to about eight digits of the largest
};

struct Workload {
  Task task = Task::node_rows;
  /// The number of entries needed in each row, or the number of eigenpairs.
  std::size_t k = kAll;
  Accuracy accuracy = Accuracy::order;
  /// The relative residual of a product.
  double tolerance = 1e-8;
  /// For Task::approximate_resolvent, the number of nodes at which B may be nonzero.
  std::size_t source_node_count = 0;
  /// For eigenpairs of H Q H, the largest entry of H⁻².
  double inverse_norm = 0;
};

/// The approximate number of nodes to solve on, for one source and for a full batch. `min_nodes`
/// also suffices for a batch whose support has a small boundary, as on a curve or a surface.
struct SupportSize {
  std::size_t min_nodes = 0;
  std::size_t max_nodes = 0;
};

struct SolverPlan {
  Solver solver = Solver::dense;
  /// For `local` and `row_cache`.
  SupportSize support;
  /// For `multilevel_cg`: whether the preconditioner of I − A has coarse levels.
  bool use_coarse_levels = false;
  /// For `dense` on a symmetric graph: whether A² is a dense product.
  bool use_dense_square = false;
  /// For `dense` on a directed graph: above this many iterations of eq. 6, doubling is faster.
  std::size_t max_series_iterations = 0;
  /// For eigenpairs: see max_inverse_spectrum_width and coarse_guess_base_nodes.
  bool use_inverse_operator = false;
  bool use_coarse_guess = false;
};

/// Returns the plan for a workload, in O(1) and without side effects. For Task::node_rows, any
/// solver but `local` means exact rows: each component is then planned as Task::component_rows.
SolverPlan select_solver(const GraphSummary& graph, const Workload& workload,
                         const SolverThresholds& thresholds = {});

}  // namespace twinwalk
