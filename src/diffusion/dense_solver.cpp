#include "diffusion/dense_solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "diffusion/multilevel_cg.hpp"
#include "graph/reordering.hpp"
#include "linalg/dense.hpp"
#include "linalg/gemm_kernel.hpp"
#include "linalg/spmm.hpp"
#include "twinwalk/core/error.hpp"

namespace twinwalk {
namespace {

constexpr int kMaxDoublings = 40;
constexpr std::size_t kBlockColumns = 32;  // columns that fit in the L2 cache

Matrix<double> make_identity(std::size_t n) {
  Matrix<double> matrix(n, n);
  for (std::size_t i = 0; i < n; ++i) matrix(i, i) = 1;
  return matrix;
}

// Returns the lower triangle of I − A², which is all that the inverse reads.
Matrix<double> subtract_square(const SparseMatrix& a, bool use_dense_square) {
  const std::size_t n = a.rows();
  Matrix<double> matrix = make_identity(n);
  if (use_dense_square) {
    require_memory(8.0 * n * n, "the square of a dense transition matrix",
                   "keep only each row's largest entries");
    const Matrix<double> dense = a.dense<double>();
    parallel_for(n, 96, [&](std::size_t begin, std::size_t end) {
      gemm_accumulate(GemmBlock<double>{&dense(begin, 0), n, dense.data(), n, &matrix(begin, 0), n,
                                        end - begin, end, n, -1, begin});
    });
    return matrix;
  }
  parallel_for(a.rows(), 64, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      double* row = matrix.row(i).data();
      for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
        const double weight = a.values[e];
        const double* next_weights = a.row_values(a.columns[e]).data();
        for (const Id j : a.row_columns(a.columns[e])) {
          if (j > static_cast<Id>(i)) break;
          row[j] -= weight * *next_weights++;
        }
      }
    }
  });
  return matrix;
}

// Applies eq. 6, Q ← AQAᵀ + I, to a block of columns: Q B = B + A Q (Aᵀ B). It stores (Aᵀ)ᵗB for
// each iteration t, and then sums these terms by Horner's rule.
// Returns the row-major Q B, which lies in `terms`, a buffer that calls of one shape may share.
std::span<const double> sum_series(const SparseMatrix& a, const SparseMatrix& transposed,
                                   std::size_t iterations, const Matrix<double>& block,
                                   Buffer<double>& terms) {
  const std::size_t width = block.cols();
  const std::size_t size = block.values().size();
  if (terms.data() == nullptr) {
    require_memory(8.0 * (iterations + 2) * size, "the diffusion on a directed graph",
                   "reduce `damping`");
    terms.reserve((iterations + 2) * size);
  }
  std::ranges::copy(block.values(), terms.data());
  const std::vector<Id> rows = make_id_range(0, a.rows());
  const std::vector<double> ones(rows.size(), 1);
  const auto get_term = [&](std::size_t t) { return terms.data() + t * size; };
  for (std::size_t t = 1; t <= iterations; ++t) {
    check_cancelled();
    spmm_rows(transposed, rows, {}, get_term(t), get_term(t - 1), get_term(t), width);
  }
  // The sums alternate between the last two blocks, which stay cached; the others are only read.
  double* sum = get_term(iterations);
  double* next_sum = get_term(iterations + 1);
  for (std::size_t t = iterations; t > 0; --t) {
    spmm_rows(a, rows, ones, get_term(t - 1), sum, t == 1 ? get_term(0) : next_sum, width);
    std::swap(sum, next_sum);
  }
  return {terms.data(), size};
}

}  // namespace

// An entry of the term Aᵗ(Aᵀ)ᵗ is at most the largest row sum of Aᵗ times its largest entry, and
// that is at most A's largest entry times the largest row sum of Aᵗ⁻¹.
std::optional<std::size_t> count_series_iterations(const Graph& graph, double tolerance,
                                                   std::size_t max_iterations) {
  const SparseMatrix& a = graph.transition;
  const std::vector<Id> rows = make_id_range(0, a.rows());
  Matrix<double> sums(a.rows(), 1, 1);
  Matrix<double> next = sums;
  const double max_weight = a.values.empty() ? 0 : std::ranges::max(a.values);
  const double max_term = tolerance * (1 - graph.damping * graph.damping);
  double max_sum = 1;
  for (std::size_t iteration = 0; iteration <= max_iterations; ++iteration) {
    check_cancelled();
    spmm_rows(a, rows, {}, sums, sums, next);
    std::swap(sums, next);
    const double max_entry = max_weight * std::exchange(max_sum, std::ranges::max(sums.values()));
    if (max_sum * std::min(max_entry, max_sum) <= max_term) return iteration;
  }
  return std::nullopt;
}

Matrix<double> apply_directed_affinity(const Graph& graph, const Matrix<double>& block,
                                       double tolerance) {
  constexpr std::size_t kMaxIterations = 1'000'000;
  const std::size_t iterations =
      count_series_iterations(graph, tolerance, kMaxIterations).value_or(kMaxIterations + 1);
  check_convergence(iterations, kMaxIterations, tolerance);
  const SparseMatrix transposed = graph.transition.transpose();
  Buffer<double> terms;
  const auto product = sum_series(graph.transition, transposed, iterations, block, terms);
  return {block.rows(), block.cols(), std::vector(product.begin(), product.end())};
}

Matrix<double> solve_by_series(const SparseMatrix& a, std::size_t iterations) {
  const std::size_t n = a.rows();
  const Reordering order(a);
  const SparseMatrix reordered = a.extract_submatrix(order.old_index);
  const SparseMatrix transposed = reordered.transpose();
  Matrix<double> q = make_large_matrix<double>(n, n);
  PerThread<Buffer<double>> terms;
  parallel_for(kDiffusionStage, n, kBlockColumns, [&](std::size_t begin, std::size_t end) {
    Matrix<double> units(n, kBlockColumns);
    for (std::size_t j = begin; j < end; ++j) units(j, j - begin) = 1;
    const auto block = sum_series(reordered, transposed, iterations, units, terms.local());
    for (std::size_t j = begin; j < end; ++j) {
      for (std::size_t i = 0; i < n; ++i) {
        q(order.old_index[j], i) = block[order.new_index[i] * kBlockColumns + j - begin];
      }
    }
  });
  return q;
}

Matrix<double> solve_by_doubling(const SparseMatrix& a, double tolerance) {
  const std::size_t n = a.rows();
  Matrix<double> q = make_identity(n);
  Matrix<double> power = a.dense<double>();
  Matrix<double> transposed(n, n);
  for (int iteration = 0; iteration < kMaxDoublings; ++iteration) {
    const Matrix<double> change = multiply_transposed(multiply_transposed(power, q), power);
    for (std::size_t e = 0; e < n * n; ++e) q.data()[e] += change.data()[e];
    // P's largest row sum bounds the remainder, which is P²Q(P²)ᵀ and the later terms.
    double norm = 0;
    for (std::size_t i = 0; i < n; ++i) {
      norm = std::max(norm, std::reduce(power.row(i).begin(), power.row(i).end()));
      for (std::size_t j = 0; j < n; ++j) {
        transposed(j, i) = power(i, j) = power(i, j) < 1e-100 ? 0 : power(i, j);  // no subnormals
      }
    }
    if (std::pow(norm, 4) <= tolerance) return q;
    report_progress(kDiffusionStage, 4 * std::log(norm) / std::log(tolerance));
    power = multiply_transposed(power, transposed);
  }
  throw Error(fmt::format("the diffusion did not converge to {:g} in 2^{} terms; reduce `damping`",
                          tolerance, kMaxDoublings));
}

Matrix<double> solve_dense_affinity(const Graph& graph, const SolverPlan& plan, double tolerance) {
  const SparseMatrix& a = graph.transition;
  if (graph.symmetric) return invert_positive_definite(subtract_square(a, plan.use_dense_square));
  const auto iterations = count_series_iterations(graph, tolerance, plan.max_series_iterations);
  return iterations ? solve_by_series(a, *iterations) : solve_by_doubling(a, tolerance);
}

}  // namespace twinwalk
