#include "diffusion/local_solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/prefetch.hpp"
#include "diffusion/dense_solver.hpp"
#include "diffusion/multilevel_cg.hpp"
#include "graph/reordering.hpp"
#include "linalg/transpose.hpp"

namespace twinwalk {
namespace {

// Scales a node's pushed mass, for the mass that stays at it or returns, and leaves later.
constexpr double kRevisitFactor = 2;
// If each diagonal entry of I − A is below this, the series of (I + A)⁻¹ needs only one iteration.
constexpr float kMaxLazyDiagonal = 0.75F;
constexpr double kDirectedTolerance = 1e-3;

// Calls visit(source index, local index of a node, weight) for each entry of each source.
template <class Visit>
void for_each_entry(std::span<const Source> sources, const LocalIndexMap& support,
                    const Visit& visit) {
  for (std::size_t s = 0; s < sources.size(); ++s) {
    for (std::size_t e = 0; e < sources[s].nodes.size(); ++e) {
      visit(s, support.find(sources[s].nodes[e]), sources[s].weights[e]);
    }
  }
}

}  // namespace

std::vector<Source> make_unit_sources(std::span<const Id> nodes) {
  static constexpr double kOne = 1;
  std::vector<Source> sources(nodes.size());
  for (std::size_t s = 0; s < nodes.size(); ++s) sources[s] = {nodes.subspan(s, 1), {&kOne, 1}};
  return sources;
}

LocalSolver& LocalSolver::get_thread_instance() {
  thread_local LocalSolver solver;
  return solver;
}

// A forward push from all sources at once. In each iteration, the frontier nodes with the largest
// masses join the support and push their mass to their neighbors.
void LocalSolver::grow_support(const Graph& graph, std::span<const Source> sources,
                               SupportSize size) {
  const std::size_t max_nodes = size.min_nodes + (size.max_nodes - size.min_nodes) *
                                                     std::sqrt(1.0 * sources.size() / kBatchSize);
  const SparseMatrix& a = graph.transition;
  support_.reset(a.rows());
  masses_.reset(a.rows());
  const auto push_mass = [&](Id node, double mass) {
    masses_.add(a.row_columns(node), a.row_values(node).data(), static_cast<float>(mass));
  };
  const bool is_cache_cold = sources.size() == 1;  // consecutive queries share no rows
  const auto prefetch_rows = [&](std::span<const Id> nodes) __attribute__((always_inline)) {
    for (const Id node : nodes) __builtin_prefetch(&a.offsets[node]);
    if (!is_cache_cold) return;
    for (const Id node : nodes) prefetch_row(a, node);
    for (const Id node : nodes) __builtin_prefetch(graph.degrees.data() + node);
  };
  const auto prefetch_masses = [&](std::span<const Id> nodes) __attribute__((always_inline)) {
    for (const Id node : nodes.first(is_cache_cold ? nodes.size() : 0)) {
      for (const Id next : a.row_columns(node)) __builtin_prefetch(masses_.address(next));
    }
  };
  for (const Source& source : sources) {
    prefetch_rows(source.nodes);
    prefetch_masses(source.nodes);
    const double total = std::reduce(source.weights.begin(), source.weights.end());
    for (std::size_t s = 0; s < source.nodes.size(); ++s) {
      // A source pushes all of its mass, so that a weakly connected one still shapes the support.
      const Id node = source.nodes[s];
      double off_diagonal_sum = 1e-30;
      for (std::size_t e = a.offsets[node]; e < a.offsets[node + 1]; ++e) {
        off_diagonal_sum += a.columns[e] == node ? 0 : a.values[e];
      }
      support_.insert(node);
      push_mass(node, source.weights[s] / total / off_diagonal_sum);
    }
  }

  frontier_.clear();
  for (std::size_t seen = 0; support().size() < max_nodes;) {
    for (; seen < masses_.touched().size(); ++seen) frontier_.push_back(masses_.touched()[seen]);
    frontier_keys_.resize(frontier_.size());
    std::size_t count = 0;
    for (const Id node : frontier_) {
      frontier_[count] = node;
      frontier_keys_[count] = -masses_[node];
      count += static_cast<std::uint32_t>(support_.find(node)) >> 31;  // 1 for kNoItem
    }
    frontier_.resize(count);
    const bool is_frontier_small = 5 * count < 2 * support().size();
    const std::size_t target_size = is_frontier_small ? size.min_nodes : max_nodes;
    if (support().size() >= target_size) break;
    const std::size_t k = std::min(target_size - support().size(), support().size() / 2 + 16);
    const std::span<const float> keys = std::span(frontier_keys_).first(count);
    auto selected = selector_.select_unsorted(keys, frontier_, k);
    if (2 * selected.size() > 3 * k) selected = selector_.select(keys, frontier_, k);  // many ties
    if (selected.empty()) break;
    for (const Key key : selected) support_.insert(get_key_item(key));
    const std::span<const Id> added = support().last(selected.size());
    prefetch_rows(added);
    if (support().size() >= max_nodes) break;
    prefetch_masses(added);
    for (std::size_t c = 0; c < added.size(); ++c) {
      prefetch_row(a, added[std::min(c + 4, added.size() - 1)]);
      push_mass(added[c], kRevisitFactor * masses_[added[c]]);
    }
  }
}

void LocalSolver::set_support(const Graph& graph, std::span<const Id> nodes) {
  support_.reset(graph.size());
  for (const Id node : nodes) support_.insert(node);
}

// With M = D − N, M⁻¹s = D⁻¹s + M⁻¹ND⁻¹s. Solving only for the second term makes the tolerance
// relative to the mass that leaves a source, however weakly that is connected.
void LocalSolver::add_half_solution(std::span<const Source> sources, double radius,
                                    std::optional<float> tolerance) {
  const std::vector<float>& diagonal = matrix_.diagonal;
  if (tolerance) std::fill_n(right_hand_sides_.data(), support().size() * width_, 0);
  for_each_entry(sources, support_, [&](std::size_t s, Id i, double weight) {
    const auto first_term = static_cast<float>(weight / 2 / diagonal[i]);
    solution_[i * width_ + s] += first_term;
    for (const SplitMatrix::Triangle* triangle : {&matrix_.lower, &matrix_.upper}) {
      for (std::size_t e = triangle->offsets[i]; e < triangle->offsets[i + 1]; ++e) {
        const auto [j, value] = triangle->entries[e];
        if (tolerance) {
          right_hand_sides_[j * width_ + s] += first_term * value;
        } else {
          solution_[j * width_ + s] += first_term * value / diagonal[j];
        }
      }
    }
  });
  if (!tolerance) return;
  solver_.add_solution(matrix_, right_hand_sides_.data(), width_, *tolerance,
                       get_max_iterations(radius, *tolerance), solution_.data());
}

MatrixView<float> LocalSolver::solve(const Graph& graph, std::span<const Source> sources,
                                     float tolerance) {
  const std::size_t n = support().size();
  if (n == 0) return {nullptr, sources.size(), 0};
  width_ = SsorCgSolver::get_padded_width(sources.size());
  right_hand_sides_.reserve(n * width_);
  solution_.reserve(n * width_);
  std::fill_n(solution_.data(), n * width_, 0);
  if (graph.symmetric) {  // Q = ½[(I − A)⁻¹ + (I + A)⁻¹]
    matrix_.assign(graph.transition, support_);
    add_half_solution(sources, graph.damping, tolerance);
    const bool is_lazy =
        tolerance >= kDefaultTolerance && std::ranges::max(matrix_.diagonal) < kMaxLazyDiagonal;
    for (float& value : matrix_.diagonal) value = 2 - value;
    for (SplitMatrix::Triangle* half : {&matrix_.lower, &matrix_.upper}) {
      for (auto& entry : std::span(half->entries.data(), half->offsets.back())) entry.value *= -1;
    }
    add_half_solution(sources, graph.damping, is_lazy ? std::nullopt : std::optional(tolerance));
  } else {
    const Graph subgraph = extract_subgraph(graph, support());
    const SolverPlan plan = select_solver(summarize_graph(subgraph), {Task::component_rows});
    const Matrix<double> q = solve_dense_affinity(subgraph, plan, kDirectedTolerance);
    for_each_entry(sources, support_, [&](std::size_t s, Id i, double weight) {
      for (std::size_t j = 0; j < n; ++j) solution_[j * width_ + s] += weight * q(i, j);
    });
  }
  float* rows = right_hand_sides_.data();
  for_each_entry_blocked(n, sources.size(), [&](std::size_t j, std::size_t s) {
    rows[s * n + j] = solution_[j * width_ + s];
  });
  return {rows, sources.size(), n};
}

}  // namespace twinwalk
