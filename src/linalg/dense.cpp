#include "linalg/dense.hpp"

#include <algorithm>
#include <numeric>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "linalg/gemm_kernel.hpp"

namespace twinwalk {
namespace {

// Returns the number of result rows per task. Each task packs the other factor again.
std::size_t get_tile_rows(std::size_t rows) {
  return rows < 768 && get_thread_count() > 1 ? 96 : 192;
}

// Gauss-Jordan elimination in place; a positive definite matrix needs no pivoting.
template <class T>
void invert_small(Matrix<T>& m) {
  for (std::size_t k = 0; k < m.rows(); ++k) {
    if (!(m(k, k) > 0)) {
      throw Error(fmt::format("cannot invert: not positive definite (pivot {:g})", m(k, k)));
    }
    const T inverse = 1 / m(k, k);
    m(k, k) = 1;
    T* pivot_row = m.row(k).data();
    for (std::size_t j = 0; j < m.cols(); ++j) pivot_row[j] *= inverse;
    for (std::size_t i = 0; i < m.rows(); ++i) {
      if (i == k) continue;
      const T factor = std::exchange(m(i, k), 0);
      T* row = m.row(i).data();
      for (std::size_t j = 0; j < m.cols(); ++j) row[j] -= factor * pivot_row[j];
    }
  }
}

template <class T>
Matrix<T> multiply_tiled(const MatrixView<T>& a, const MatrixView<T>& b) {
  Matrix<T> result(a.rows(), b.rows());
  parallel_for(a.rows(), get_tile_rows(a.rows()), [&](std::size_t begin, std::size_t end) {
    gemm_accumulate(GemmBlock<T>{a.row(begin).data(), a.cols(), b.data(), b.cols(),
                                 result.row(begin).data(), b.rows(), end - begin, b.rows(),
                                 a.cols()});
  });
  return result;
}

}  // namespace

Matrix<double> multiply_transposed(const MatrixView<double>& a, const MatrixView<double>& b) {
  return multiply_tiled(a, b);
}

Matrix<float> multiply_transposed(const MatrixView<float>& a, const MatrixView<float>& b) {
  return multiply_tiled(a, b);
}

std::vector<double> multiply(const MatrixView<double>& a, std::span<const double> x) {
  std::vector<double> y(a.rows());
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = std::transform_reduce(x.begin(), x.end(), a.row(i).begin(), 0.0);
  }
  return y;
}

// The block sweep operator on the lower triangle: n³ operations, like Cholesky's inverse, but
// nearly all in one GEMM per block. The sweeps leave the negated inverse.
template <class T>
Matrix<T> invert_positive_definite(Matrix<T> matrix) {
  const std::size_t n = matrix.rows();
  // A larger block makes the GEMM faster, and the inverse of the pivot block slower.
  const std::size_t block_size = std::clamp<std::size_t>(n / 128 * 16, 16, 96);
  for (std::size_t first = 0; first < n; first += block_size) {
    report_progress("inverting", static_cast<double>(first) / static_cast<double>(n));
    const std::size_t count = std::min(block_size, n - first);
    const std::size_t after = first + count;
    Matrix<T> columns(n, count);
    for (std::size_t i = 0; i < n; ++i) {
      const std::size_t stored = std::clamp(i + 1, first, after) - first;  // the rest is mirrored
      std::copy_n(&matrix(i, first), stored, &columns(i, 0));
      for (std::size_t j = stored; j < count; ++j) columns(i, j) = matrix(first + j, i);
    }
    Matrix<T> pivot(count, count);
    std::copy_n(columns.row(first).data(), count * count, pivot.data());
    invert_small(pivot);
    const Matrix<T> scaled = multiply_tiled<T>(columns, pivot);
    const auto update_rows = [&](std::size_t begin, std::size_t end) {
      if (begin >= end) return;
      gemm_accumulate(GemmBlock<T>{&scaled(begin, 0), count, columns.data(), count,
                                   &matrix(begin, 0), n, end - begin, end, count, -1, begin});
    };
    parallel_for(n, get_tile_rows(n), [&](std::size_t begin, std::size_t end) {
      update_rows(n - end, std::min(n - begin, first));  // longest rows first
      update_rows(std::max(n - end, after), n - begin);
    });
    for (std::size_t i = after; i < n; ++i) std::copy_n(&scaled(i, 0), count, &matrix(i, first));
    for (std::size_t j = 0; j < count; ++j) {
      for (std::size_t i = 0; i < first; ++i) matrix(first + j, i) = scaled(i, j);
      for (std::size_t i = 0; i <= j; ++i) matrix(first + j, first + i) = -pivot(j, i);
    }
  }
  parallel_for(n, 16, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      for (T& value : matrix.row(i).first(i + 1)) value = -value;
    }
    for (std::size_t j = 0; j < end; ++j) {
      for (std::size_t i = std::max(begin, j); i < end; ++i) matrix(j, i) = matrix(i, j);
    }
  });
  return matrix;
}

template Matrix<float> invert_positive_definite(Matrix<float>);
template Matrix<double> invert_positive_definite(Matrix<double>);

}  // namespace twinwalk
