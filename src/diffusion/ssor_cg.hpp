#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/sparse_accumulator.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// A small symmetric matrix M = D − L − Lᵀ, with L strictly below the diagonal. A row has an even
/// number of entries in each triangle, the last of which may be zero padding.
struct SplitMatrix {
  struct Entry {
    std::uint32_t column;
    float value;
  };
  struct Triangle {
    std::vector<std::uint32_t> offsets;
    Buffer<Entry> entries;
  };

  Triangle lower;
  Triangle upper;
  std::vector<float> diagonal;

  /// Sets M to the submatrix of I − A on `support`, in its local indices.
  void assign(const SparseMatrix& a, const LocalIndexMap& support);
  std::size_t size() const { return diagonal.size(); }
};

/// Solves M X = B for a positive definite M by conjugate gradients, preconditioned by SSOR in
/// Eisenstat's form, where an iteration costs one pass over M. Each column has a SIMD lane, its own
/// coefficients and its own stopping test, so none affects another. An object reuses its buffers.
class SsorCgSolver {
 public:
  /// Returns the row stride of a block: 1, or `column_count` rounded up to full SIMD vectors.
  static std::size_t get_padded_width(std::size_t column_count);

  /// Adds X to `sum` and overwrites `b`; both are row-major. A column stops at a relative residual
  /// of `tolerance`. Returns the iteration count, or throws Error above `max_iterations`.
  std::size_t add_solution(const SplitMatrix& m, float* b, std::size_t width, float tolerance,
                           std::size_t max_iterations, float* sum);

 private:
  Buffer<float> blocks_;
  std::vector<float> inverse_pivots_;
};

}  // namespace twinwalk
