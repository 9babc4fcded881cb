#pragma once

#include <algorithm>
#include <cstring>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

template <class T>
Matrix<T> transpose(const Matrix<T>& matrix) {
  Matrix<T> result(matrix.cols(), matrix.rows());
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j < matrix.cols(); ++j) result(j, i) = matrix(i, j);
  }
  return result;
}

/// Calls visit(row, column) for each entry of a tall matrix, column by column within blocks of rows
/// that fit in the L1 cache.
template <class Visit>
void for_each_entry_blocked(std::size_t rows, std::size_t cols, const Visit& visit) {
  constexpr std::size_t kBlockRows = 64;
  for (std::size_t first = 0; first < rows; first += kBlockRows) {
    for (std::size_t j = 0; j < cols; ++j) {
      for (std::size_t i = first; i < std::min(rows, first + kBlockRows); ++i) visit(i, j);
    }
  }
}

/// Returns a copy of `columns`, in that order.
template <class T>
Matrix<T> gather_columns(const MatrixView<T>& matrix, std::span<const Id> columns) {
  Matrix<T> result(matrix.rows(), columns.size());
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) result(i, j) = matrix(i, columns[j]);
  }
  return result;
}

/// Transposes the 4 × 4 32-bit values at `offset` of `rows` into rows of `out`, `stride` apart.
template <class T>
[[gnu::always_inline]] inline void transpose_4x4(const T* const* rows, std::size_t offset, T* out,
                                                 std::size_t stride) {
  using Int4 [[gnu::vector_size(16)]] = std::int32_t;
  Int4 in[4];
#pragma GCC unroll 4
  for (std::size_t r = 0; r < 4; ++r) std::memcpy(&in[r], rows[r] + offset, sizeof(Int4));
#pragma GCC unroll 4
  for (std::size_t c = 0; c < 4; ++c) {
    const Int4 a = c < 2 ? __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5)
                         : __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
    const Int4 b = c < 2 ? __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5)
                         : __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
    const Int4 column = c % 2 == 0 ? __builtin_shufflevector(a, b, 0, 1, 4, 5)
                                   : __builtin_shufflevector(a, b, 2, 3, 6, 7);
    std::memcpy(out + c * stride, &column, sizeof column);
  }
}

}  // namespace twinwalk
