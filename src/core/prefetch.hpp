#pragma once

#include <algorithm>

#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// Prefetches `row` of `matrix`. GCC drops the call unless it is inlined first.
[[gnu::always_inline]] inline void prefetch_row(const SparseMatrix& matrix, std::size_t row) {
  const std::size_t first = matrix.offsets[row];
  const std::size_t last = std::max<std::size_t>(matrix.offsets[row + 1], 1) - 1;
  const std::size_t middle = (first + last) / 2;
  __builtin_prefetch(matrix.columns.data() + first);
  __builtin_prefetch(matrix.columns.data() + middle);
  __builtin_prefetch(matrix.columns.data() + last);
  __builtin_prefetch(matrix.values.data() + first);
  __builtin_prefetch(matrix.values.data() + (first + middle) / 2);
  __builtin_prefetch(matrix.values.data() + middle);
  __builtin_prefetch(matrix.values.data() + (middle + last) / 2);
  __builtin_prefetch(matrix.values.data() + last);
}

}  // namespace twinwalk
