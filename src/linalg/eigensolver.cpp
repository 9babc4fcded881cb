#include "linalg/eigensolver.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "linalg/dense.hpp"

namespace twinwalk {
namespace {

using Block = Matrix<double>;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr std::size_t kMaxIterations = 200;

Eigen::Map<RowMajor> as_eigen(Block& block) {
  return {block.data(), Eigen::Index(block.rows()), Eigen::Index(block.cols())};
}

// Ritz pairs, largest first, with the products M × vectors.
struct Subspace {
  std::vector<double> values;
  Block vectors;
  Block products;
};

// Returns YᵀY stacked on (MY)ᵀY, for Y = `basis` and MY = `products`.
RowMajor compute_projections(Block& basis, Block& products) {
  const std::size_t width = basis.cols();
  const std::size_t grain = std::max<std::size_t>(1024, basis.rows() / 8 + 1);
  std::vector<RowMajor> sums((basis.rows() + grain - 1) / grain, RowMajor::Zero(2 * width, width));
  parallel_for(basis.rows(), grain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = begin; first < end; first += 256) {
      const std::size_t rows = std::min<std::size_t>(256, end - first);
      Block stacked(2 * width, rows);
      as_eigen(stacked).topRows(width) = as_eigen(basis).middleRows(first, rows).transpose();
      as_eigen(stacked).bottomRows(width) = as_eigen(products).middleRows(first, rows).transpose();
      Block tile = multiply_transposed(stacked, MatrixView<double>(stacked).slice(0, width));
      sums[begin / grain] += as_eigen(tile);
    }
  });
  for (std::size_t i = 1; i < sums.size(); ++i) sums[0] += sums[i];
  return sums[0];
}

// Returns the Ritz pairs in the span of `basis`, which need not be orthonormal.
Subspace run_rayleigh_ritz(const SymmetricOperator& matrix, Block basis) {
  const std::size_t width = basis.cols();
  Block products(basis.rows(), width);
  matrix.apply(basis, products);
  const RowMajor stacked = compute_projections(basis, products);

  // The ridge keeps a rank-deficient basis factorizable; the null directions come last.
  Eigen::MatrixXd gram = stacked.topRows(width);
  gram.diagonal() *= 1 + 1e-12;
  const Eigen::LLT<Eigen::MatrixXd> factor(gram);
  Eigen::MatrixXd reduced = stacked.bottomRows(width);
  factor.matrixL().solveInPlace(reduced);
  reduced.transposeInPlace();
  factor.matrixL().solveInPlace(reduced);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(reduced);
  if (factor.info() != Eigen::Success || solver.info() != Eigen::Success) {
    throw Error(fmt::format("the eigensolver broke down on a subspace of dimension {}", width));
  }
  reduced = solver.eigenvectors();
  factor.matrixU().solveInPlace(reduced);

  Block rotation(width, width);
  as_eigen(rotation) = reduced.rowwise().reverse().transpose();
  Subspace result{{solver.eigenvalues().begin(), solver.eigenvalues().end()}};
  std::ranges::reverse(result.values);
  result.vectors = multiply_transposed(basis, rotation);
  basis = {};
  result.products = multiply_transposed(products, rotation);
  return result;
}

// Returns the relative residuals of the first `count` pairs.
std::vector<double> compute_residuals(const SymmetricOperator& matrix, const Subspace& space,
                                      std::size_t count) {
  std::vector<double> residuals(count);
  std::vector<double> squared_norms(count);
  for (std::size_t i = 0; i < matrix.size; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      const double entry = space.vectors(i, j);
      const double residual = space.products(i, j) - space.values[j] * entry;
      residuals[j] += residual * residual;
      squared_norms[j] += entry * entry;
    }
  }
  for (std::size_t j = 0; j < count; ++j) {
    // Rounding leaves a residual in proportion to the largest eigenvalue.
    const double scale = std::abs(space.values[j] - matrix.origin) + 1e-7 * matrix.ceiling;
    residuals[j] = std::max(std::sqrt(residuals[j]) / scale, std::abs(squared_norms[j] - 1));
  }
  return residuals;
}

// Returns the columns to filter. Those within `tolerance` are locked, in multiples of eight.
std::vector<Id> list_active_columns(std::span<const double> residuals, double tolerance,
                                    std::size_t width) {
  std::vector<Id> locked = make_id_range(0, residuals.size());
  std::erase_if(locked, [&](Id j) { return !(residuals[j] <= tolerance); });
  locked.resize(locked.size() / 8 * 8);
  std::vector<Id> columns = make_id_range(0, width);
  std::erase_if(columns, [&](Id j) { return std::ranges::binary_search(locked, j); });
  return columns;
}

template <class T>
Matrix<T> convert_columns(const Block& block, std::span<const Id> columns) {
  Matrix<T> result(block.rows(), columns.size());
  parallel_for(block.rows(), 512, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      for (std::size_t c = 0; c < columns.size(); ++c) result(i, c) = block(i, columns[c]);
    }
  });
  return result;
}

// Consumes `space` to return Wₙ(2M/cutoff − I) X, which amplifies eigenvalues above `cutoff`. This
// fourth-kind Chebyshev polynomial, unlike Tₙ, damps most the lowest, which dominate a residual.
template <class T>
Block apply_filter(const BlockProduct<T>& apply, Subspace& space, std::span<const Id> columns,
                   T cutoff, std::size_t degree) {
  Matrix<T> product = convert_columns<T>(std::exchange(space.products, {}), columns);
  Matrix<T> current = convert_columns<T>(space.vectors, columns);
  Matrix<T> previous = current;
  for (std::size_t step = 0; step < degree; ++step) {
    if (step > 0) apply(current, product);
    parallel_for(current.rows(), 512, [&](std::size_t begin, std::size_t end) {
      const auto view = [&](Matrix<T>& block) {
        return Eigen::Map<Eigen::ArrayX<T>>(&block(begin, 0), (end - begin) * block.cols());
      };
      const T coefficient = step == 0 ? 0 : 2;  // W₁(x) = 2x + 1
      view(previous) = 4 / cutoff * view(product) - coefficient * view(current) - view(previous);
    });
    std::swap(current, previous);
    check_cancelled();
  }
  parallel_for(current.rows(), 512, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      for (std::size_t c = 0; c < columns.size(); ++c) space.vectors(i, columns[c]) = current(i, c);
    }
  });
  return std::move(space.vectors);
}

Block make_initial_basis(const SymmetricOperator& matrix, std::size_t width, const Block& guess) {
  Block basis(matrix.size, width);
  if (width == matrix.size) {
    as_eigen(basis).setIdentity();
    return basis;
  }
  // A little noise adds the directions that `guess` lacks.
  const double noise = guess.empty() ? 1 : 0.01 / std::sqrt(matrix.size);
  std::minstd_rand random;
  for (std::size_t i = 0; i < matrix.size; ++i) {
    for (std::size_t j = 0; j < width; ++j) {
      basis(i, j) = noise * (double(random()) / std::minstd_rand::max() - 0.5) +
                    (j < guess.cols() ? guess(i, j) : 0);
    }
  }
  return basis;
}

}  // namespace

Eigenpairs compute_largest_eigenpairs(const SymmetricOperator& matrix, std::size_t count,
                                      double tolerance, const Block& guess) {
  // Guard columns widen the gap to the other eigenvalues. A small matrix is solved densely.
  std::size_t width = (count * 7 / 5 + 9) / 8 * 8;
  if (2 * width >= matrix.size) width = matrix.size;
  require_memory(8.0 * width * (5.0 * matrix.size + 22.0 * width), "finding the eigenvectors",
                 "request fewer clusters");

  Subspace space = run_rayleigh_ritz(matrix, make_initial_basis(matrix, width, guess));
  for (std::size_t iteration = 0; width < matrix.size; ++iteration) {
    const std::vector<double> residuals = compute_residuals(matrix, space, count);
    const double residual = std::ranges::max(residuals);
    if (residual <= tolerance) break;
    if (iteration == kMaxIterations) {
      throw Error(fmt::format("the eigensolver did not converge in {} iterations ({:g} > {:g})",
                              iteration, residual, tolerance));
    }

    // The margin leaves a spectral gap when one eigenvalue fills the entire block.
    const double max_degree = 24.0 + 12.0 * iteration;
    const double target = std::max(space.values[count - 1], 1e-12 * matrix.ceiling);
    const double cutoff = std::clamp(space.values.back(), 1e-3 * target,
                                     target * (1 - 1 / (max_degree * max_degree)));
    const auto get_growth = [&](double value) { return std::acosh(2 * value / cutoff - 1); };
    // Single precision, with locking, is used until it may have stalled.
    const bool is_float = matrix.apply_float && tolerance > 3e-6 * matrix.ceiling && iteration < 16;
    // Amplifying the top eigenvector costs the other columns precision, less so once it converges.
    const double max_growth = std::min(12.0 + 8.0 * iteration, is_float ? 12.0 : 28.0);
    const double needed_degree = std::ceil(std::log(8 * residual / tolerance) / get_growth(target));
    const auto degree = static_cast<std::size_t>(std::max(
        1.0, std::min({max_degree, max_growth / get_growth(matrix.ceiling), needed_degree})));
    const auto columns = list_active_columns(residuals, is_float ? tolerance / 2 : -1, width);
    Block basis = is_float ? apply_filter<float>(matrix.apply_float, space, columns, cutoff, degree)
                           : apply_filter(matrix.apply, space, columns, cutoff, degree);
    space = run_rayleigh_ritz(matrix, std::move(basis));
  }
  space.values.resize(count);
  return {std::move(space.values), std::move(space.vectors)};
}

}  // namespace twinwalk
