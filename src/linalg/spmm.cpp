#include "linalg/spmm.hpp"

#include <algorithm>

#include "core/indices.hpp"
#include "core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/spmm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// One sparse row, and the dense block x that it multiplies.
template <class T>
struct SpmmRow {
  std::span<const Id> columns;
  const double* values;
  const T* x;
  std::size_t width;
};

// Computes kVectors SIMD vectors of one row of y, from column `col`. The entries alternate between
// kUnroll sets of accumulators, which hides the latency of the additions.
template <std::size_t kVectors, class D, class T>
HWY_INLINE void multiply_tile(D d, const SpmmRow<T>& row, std::size_t col, double scale, const T* u,
                              T* y) {
  constexpr std::size_t kUnroll = kVectors == 1 ? 4 : 2;
  constexpr std::size_t kSums = kUnroll * kVectors;
  const std::size_t lanes = hn::Lanes(d);
  const T* first = row.x + col;
  hn::Vec<D> sums[kSums];
#pragma GCC unroll 8
  for (std::size_t s = 0; s < kSums; ++s) {
    const bool has_u = s < kVectors && scale != 0;
    sums[s] = has_u ? hn::Mul(hn::Set(d, scale), hn::LoadU(d, u + col + s * lanes)) : hn::Zero(d);
  }
  const auto add_entry = [&](std::size_t e, std::size_t s) HWY_ATTR {
    const T* x = first + row.columns[e] * row.width + s % kVectors * lanes;
    sums[s] = hn::MulAdd(hn::Set(d, row.values[e]), hn::LoadU(d, x), sums[s]);
  };
  std::size_t e = 0;
  for (; e + kUnroll <= row.columns.size(); e += kUnroll) {
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kSums; ++s) add_entry(e + s / kVectors, s);
  }
  for (; e < row.columns.size(); ++e) {
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kVectors; ++s) add_entry(e, s);
  }
#pragma GCC unroll 8
  for (int s = kSums - kVectors - 1; s >= 0; --s) sums[s] = hn::Add(sums[s], sums[s + kVectors]);
#pragma GCC unroll 8
  for (std::size_t s = 0; s < kVectors; ++s) hn::StoreU(sums[s], d, y + col + s * lanes);
}

// A compile-time width saves a multiplication for each entry, and all branches for each row.
template <std::size_t kWidth>
HWY_NOINLINE void multiply_narrow(const SparseMatrix& matrix, std::span<const Id> rows,
                                  std::span<const double> scale, const double* u, const double* x,
                                  double* y) {
  const hn::CappedTag<double, kWidth> d;
  for (const Id i : rows) {
    const SpmmRow<double> row{matrix.row_columns(i), matrix.row_values(i).data(), x, kWidth};
    multiply_tile<kWidth / hn::MaxLanes(d)>(d, row, 0, scale.empty() ? 0 : scale[i], u + i * kWidth,
                                            y + i * kWidth);
  }
}

template <class T>
HWY_INLINE void multiply_row(const SpmmRow<T>& row, double scale, const T* u, T* y) {
  const hn::CappedTag<T, 64 / sizeof(T)> d;
  const hn::CappedTag<T, 32 / sizeof(T)> half;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t half_lanes = hn::Lanes(half);
  const std::size_t width = row.width;
  std::size_t j = 0;
  for (; j + 4 * lanes <= width; j += 4 * lanes) multiply_tile<4>(d, row, j, scale, u, y);
  for (; j + 3 * lanes <= width; j += 3 * lanes) multiply_tile<3>(d, row, j, scale, u, y);
  for (; j + 2 * lanes <= width; j += 2 * lanes) multiply_tile<2>(d, row, j, scale, u, y);
  for (; j + lanes <= width; j += lanes) multiply_tile<1>(d, row, j, scale, u, y);
  for (; j + half_lanes <= width; j += half_lanes) multiply_tile<1>(half, row, j, scale, u, y);
  for (; j < width; ++j) multiply_tile<1>(hn::CappedTag<T, 1>(), row, j, scale, u, y);
}

template <class T>
void multiply_rows(const SparseMatrix& matrix, std::span<const Id> rows,
                   std::span<const double> scale, const T* u, const T* x, T* y, std::size_t width) {
  if constexpr (std::is_same_v<T, double>) {
    if (width == 1) return multiply_narrow<1>(matrix, rows, scale, u, x, y);
    if (width == 2) return multiply_narrow<2>(matrix, rows, scale, u, x, y);
    if (width == 4) return multiply_narrow<4>(matrix, rows, scale, u, x, y);
  }
  for (const Id i : rows) {
    const T* next_u = u + std::min<std::size_t>(i + 12, matrix.rows() - 1) * width;
    for (std::size_t j = 0; j < width; j += 64 / sizeof(T)) __builtin_prefetch(next_u + j);
    multiply_row<T>({matrix.row_columns(i), matrix.row_values(i).data(), x, width},
                    scale.empty() ? 0 : scale[i], u + i * width, y + i * width);
  }
}

// Highway dispatches on names, not on template-ids.
constexpr auto& SpmmDoubles = multiply_rows<double>;
constexpr auto& SpmmFloats = multiply_rows<float>;

void CombineRows(std::span<const Id> rows, const double* weights, const float* x,
                 std::span<float> y) {
  multiply_row<float>({rows, weights, x, y.size()}, 0, y.data(), y.data());
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(SpmmDoubles);
void spmm_rows(const SparseMatrix& matrix, std::span<const Id> rows, std::span<const double> scale,
               const double* u, const double* x, double* y, std::size_t width) {
  HWY_DYNAMIC_DISPATCH(SpmmDoubles)(matrix, rows, scale, u, x, y, width);
}

void spmm(const SparseMatrix& matrix, std::span<const double> scale, const double* u,
          const double* x, Matrix<double>& y) {
  parallel_for(matrix.rows(), y.cols() <= 4 ? 1024 : 512, [&](std::size_t begin, std::size_t end) {
    spmm_rows(matrix, make_id_range(begin, end), scale, u, x, y.data(), y.cols());
  });
}

HWY_EXPORT(SpmmFloats);
void spmm(const SparseMatrix& matrix, std::span<const double> scale, const float* u, const float* x,
          Matrix<float>& y) {
  parallel_for(matrix.rows(), 512, [&](std::size_t begin, std::size_t end) {
    const std::vector<Id> rows = make_id_range(begin, end);
    HWY_DYNAMIC_DISPATCH(SpmmFloats)(matrix, rows, scale, u, x, y.data(), y.cols());
  });
}

HWY_EXPORT(CombineRows);
void combine_rows(std::span<const Id> rows, std::span<const double> weights, const float* x,
                  std::span<float> y) {
  HWY_DYNAMIC_DISPATCH(CombineRows)(rows, weights.data(), x, y);
}

Matrix<double> multiply(const SparseMatrix& matrix, const Matrix<double>& x) {
  Matrix<double> y(matrix.rows(), x.cols());
  spmm(matrix, {}, y.data(), x.data(), y);
  return y;
}

}  // namespace twinwalk
#endif
