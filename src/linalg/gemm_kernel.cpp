#include "linalg/gemm_kernel.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/gemm_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kDepth = 128;  // a packed panel of B stays in the L1 cache

template <class T>
struct GemmKernel {
  using D = hn::CappedTag<T, 64 / sizeof(T)>;
  static constexpr std::size_t kLanes = hn::MaxLanes(D());
  // As many accumulators as the registers hold.
  static constexpr bool kIsAvx512 = kLanes * sizeof(T) == 64;
  static constexpr std::size_t kVectors = kIsAvx512 && sizeof(T) == 8 ? 4 : 2;
  static constexpr std::size_t kRows = kIsAvx512 && sizeof(T) == 4 ? 8 : 6;
  static constexpr std::size_t kWidth = kVectors * kLanes;

  // Adds a panel's product to up to kRows rows of C from `top`, and `width` columns from `left`.
  // Inlined, it would spill its registers.
  static HWY_NOINLINE void add_panel(const GemmBlock<T>& __restrict block, std::size_t first,
                                     std::size_t depth, const T* panel, std::size_t top,
                                     std::size_t left, std::size_t width) {
    const D d;
    const T* a[kRows];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kRows; ++i) {
      a[i] = block.a + std::min(top + i, block.m - 1) * block.a_stride + first;
    }
    hn::Vec<D> sums[kRows * kVectors];
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::Zero(d);
    for (std::size_t k = 0; k < depth; ++k, panel += kWidth) {
#pragma GCC unroll 24
      for (std::size_t s = 0; s < kRows * kVectors; ++s) {
        sums[s] = hn::MulAdd(hn::Set(d, a[s / kVectors][k]),
                             hn::Load(d, panel + s % kVectors * kLanes), sums[s]);
      }
    }
    if (width == kWidth && top + kRows <= block.m) {
#pragma GCC unroll 24
      for (std::size_t s = 0; s < kRows * kVectors; ++s) {
        T* c = block.c + (top + s / kVectors) * block.c_stride + left + s % kVectors * kLanes;
        hn::StoreU(hn::MulAdd(sums[s], hn::Set(d, block.sign), hn::LoadU(d, c)), d, c);
      }
      return;
    }
    HWY_ALIGN T tile[kRows * kWidth];
#pragma GCC unroll 24
    for (std::size_t s = 0; s < kRows * kVectors; ++s) {
      hn::Store(hn::Mul(sums[s], hn::Set(d, block.sign)), d, tile + s * kLanes);
    }
    for (std::size_t i = 0; i < std::min(kRows, block.m - top); ++i) {
      T* c = block.c + (top + i) * block.c_stride + left;
      std::size_t j = 0;
      for (; j + kLanes <= width; j += kLanes) {
        hn::StoreU(hn::Add(hn::LoadU(d, c + j), hn::Load(d, tile + i * kWidth + j)), d, c + j);
      }
      for (; j < width; ++j) c[j] += tile[i * kWidth + j];
    }
  }

  // Transposes kWidth rows of B into the columns of `panel`. Rows past the end repeat the last.
  static HWY_INLINE void pack_panel(const GemmBlock<T>& block, std::size_t first, std::size_t depth,
                                    std::size_t left, T* panel) {
    for (std::size_t j = 0; j < kWidth; ++j) {
      const T* b = block.b + std::min(left + j, block.n - 1) * block.b_stride + first;
      for (std::size_t k = 0; k < depth; ++k) panel[k * kWidth + j] = b[k];
    }
  }

  static void run(const GemmBlock<T> block) {
    HWY_ALIGN T panel[kDepth * kWidth];
    for (std::size_t first = 0; first < block.depth; first += kDepth) {
      const std::size_t depth = std::min(kDepth, block.depth - first);
      for (std::size_t left = 0; left < block.n; left += kWidth) {
        pack_panel(block, first, depth, left, panel);
        const std::size_t first_row = std::max(left, block.band) - block.band;
        for (std::size_t top = first_row; top < block.m; top += kRows) {
          add_panel(block, first, depth, panel, top, left, std::min(kWidth, block.n - left));
        }
      }
    }
  }
};

void GemmFloats(const GemmBlock<float>& block) { GemmKernel<float>::run(block); }
void GemmDoubles(const GemmBlock<double>& block) { GemmKernel<double>::run(block); }

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(GemmFloats);
void gemm_accumulate(const GemmBlock<float>& block) { HWY_DYNAMIC_DISPATCH(GemmFloats)(block); }

HWY_EXPORT(GemmDoubles);
void gemm_accumulate(const GemmBlock<double>& block) { HWY_DYNAMIC_DISPATCH(GemmDoubles)(block); }

}  // namespace twinwalk
#endif
