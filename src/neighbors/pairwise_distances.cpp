#include "neighbors/pairwise_distances.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/buffer.hpp"
#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "linalg/gemm_kernel.hpp"

namespace twinwalk {

Matrix<float> compute_pairwise_distances(const VectorStore& vectors) {
  constexpr std::size_t kDepth = 400;  // dimensions per block, which fits the cache
  constexpr std::size_t kColumns = 32;
  const std::size_t n = vectors.size();
  Matrix<float> products(n, n);
  Buffer<float> block(n * kDepth);
  std::array<float, kDepth> origin;  // subtracted from all vectors, to reduce cancellation
  for (std::size_t first = 0; first < vectors.dimensions(); first += kDepth) {
    const std::size_t depth = std::min(kDepth, vectors.dimensions() - first);
    for (std::size_t k = 0; k < depth; ++k) {
      origin[k] = vectors.row(n / 2)[first + k] * vectors.factor(n / 2);
    }
    for (std::size_t i = 0; i < n; ++i) {
      const float* row = vectors.row(i) + first;
      const float factor = vectors.factor(i);
      for (std::size_t k = 0; k < depth; ++k) block[i * kDepth + k] = row[k] * factor - origin[k];
    }
    parallel_for(n, kColumns, [&](std::size_t begin, std::size_t end) {  // the lower triangle
      const float* rows = &block[begin * kDepth];
      gemm_accumulate(GemmBlock<float>{rows, kDepth, rows, kDepth, &products(begin, begin), n,
                                       n - begin, end - begin, depth});
    });
  }

  std::vector<float> squared_norms(n);
  for (std::size_t i = 0; i < n; ++i) squared_norms[i] = std::exchange(products(i, i), 0);
  for (Id i = 0; i < std::ssize(squared_norms); ++i) {
    float* row = products.row(i).data();
    for (Id j = 0; j < i; ++j) {
      const float norm_sum = squared_norms[i] + squared_norms[j];
      const float squared_distance = norm_sum - 2 * row[j];
      const bool is_valid = (squared_distance > 0.02F * norm_sum) & (squared_distance > 1e-30F) &
                            (squared_distance < 1e37F);
      row[j] = std::sqrt(is_valid ? squared_distance : 0);
    }
    // Entries with too much cancellation, overflow or underflow are recomputed from differences.
    if (std::count(row, row + i, 0.0F) == 0) continue;
    for (const Id j : make_id_range(0, i)) {
      if (row[j] == 0) compute_distances(vectors, i, vectors, {&j, 1}, row + j);
    }
  }
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = i + 1; j < n; ++j) products(i, j) = products(j, i);
  }
  return products;
}

}  // namespace twinwalk
