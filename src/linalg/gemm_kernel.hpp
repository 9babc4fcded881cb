#pragma once

#include <cstddef>

namespace twinwalk {

/// C += sign A Bᵀ on one thread, for row-major A (m × depth), B (n × depth) and C (m × n) whose
/// rows lie `*_stride` values apart.
template <class T>
struct GemmBlock {
  const T* a;
  std::size_t a_stride;
  const T* b;
  std::size_t b_stride;
  T* c;
  std::size_t c_stride;
  std::size_t m, n, depth;
  T sign = 1;
  /// The upper bandwidth: entries further right of C's diagonal may be left unchanged.
  std::size_t band = n;
};

void gemm_accumulate(const GemmBlock<float>& block);
void gemm_accumulate(const GemmBlock<double>& block);

}  // namespace twinwalk
