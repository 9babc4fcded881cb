#include "neighbors/int16_kernel.hpp"

#include <cstring>
#include <limits>

#include "linalg/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/int16_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Ints = hn::CappedTag<std::int32_t, kPanelWidth / 2>;
using Floats = hn::Rebind<float, Ints>;
constexpr std::size_t kLanes = hn::MaxLanes(Ints());
constexpr std::size_t kRows = kLanes == 16 ? kGroupSize : 4;  // as many sums as the registers hold

// Adds to each lane the product of the pair at `row` with that lane's pair at `columns`.
HWY_INLINE hn::Vec<Ints> accumulate_pairs(const std::int16_t* row, const std::int16_t* columns,
                                          hn::Vec<Ints> sums) {
  const Ints d;
#if HWY_TARGET == HWY_SCALAR
  return hn::Add(sums, hn::Set(d, row[0] * columns[0] + row[1] * columns[1]));
#else
  const hn::Repartition<std::int16_t, Ints> int16_tag;
  std::int32_t pair = 0;
  std::memcpy(&pair, row, sizeof pair);
  const auto x = hn::BitCast(int16_tag, hn::Set(d, pair));
  const auto y = hn::Load(int16_tag, columns);
#if HWY_TARGET == HWY_AVX3_DL  // Highway 1.0 does not use the fused instruction
  asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(y.raw));
  return sums;
#else
  auto odd_products = hn::Zero(d);
  const auto products = hn::ReorderWidenMulAccumulate(d, x, y, hn::Zero(d), odd_products);
  const auto pair_sums = hn::RearrangeToOddPlusEven(products, odd_products);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // GCC 12 would add into another register, and copy back
  asm("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(pair_sums.raw));
  return sums;
#else
  return hn::Add(sums, pair_sums);
#endif
#endif
#endif
}

// Filters kRows rows from `first_row` against two SIMD vectors of a panel from `first_column`.
HWY_INLINE void filter_block(const RowGroup& rows, std::size_t first_row, const Tile& tile,
                             std::size_t first, std::size_t first_column, PanelResult& result) {
  hn::Vec<Ints> sums[2 * kRows];
#pragma GCC unroll 16
  for (auto& sum : sums) sum = hn::Zero(Ints());
  const std::int16_t* columns = tile.panels.data() + 2 * (first * tile.pair_count + first_column);
  for (std::size_t k = 0; k < 2 * tile.pair_count; k += 2, columns += 2 * kPanelWidth) {
#pragma GCC unroll 16
    for (std::size_t s = 0; s < 2 * kRows; ++s) {
      sums[s] = accumulate_pairs(rows.codes[first_row + s / 2] + k, columns + s % 2 * 2 * kLanes,
                                 sums[s]);
    }
  }

  const Floats d;
#pragma GCC unroll 16
  for (std::size_t s = 0; s < 2 * kRows; ++s) {
    const std::size_t row = first_row + s / 2;
    const std::size_t column = first + first_column + s % 2 * kLanes;
    const auto scales =
        hn::Mul(hn::Set(d, 2 * rows.scales[row]), hn::LoadU(d, &tile.scales[column]));
    const auto norm_sums =
        hn::Add(hn::Set(d, rows.squared_norms[row]), hn::LoadU(d, &tile.squared_norms[column]));
    const auto squared_distances = hn::NegMulAdd(scales, hn::ConvertTo(d, sums[s]), norm_sums);
    const auto thresholds =
        hn::Max(hn::Set(d, rows.thresholds[row]), hn::LoadU(d, &tile.thresholds[column]));
    const std::size_t index = row * kPanelWidth + column - first;
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(d, hn::Le(squared_distances, thresholds), bits);
    hn::Store(squared_distances, d, &result.squared_distances[index]);
    result.passed[index / 64] |= std::uint64_t(bits[0] | bits[1] << 8) << index % 64;
  }
}

std::size_t FilterPanels(const RowGroup& rows, const Tile& tile, std::size_t first,
                         PanelResult& result) {
  result.passed = {};
  for (; first < tile.size; first += kPanelWidth) {
    for (std::size_t first_row = 0; first_row < kGroupSize; first_row += kRows) {
      for (std::size_t first_column = 0; first_column < kPanelWidth; first_column += 2 * kLanes) {
        filter_block(rows, first_row, tile, first, first_column, result);
      }
    }
    std::uint64_t passed_bits = 0;
    for (const std::uint64_t bits : result.passed) passed_bits |= bits;
    if (passed_bits != 0) break;
  }
  return first;
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(FilterPanels);
std::size_t filter_panels(const RowGroup& rows, const Tile& tile, std::size_t first,
                          PanelResult& result) {
  return HWY_DYNAMIC_DISPATCH(FilterPanels)(rows, tile, first, result);
}

RowGroup make_row_group(const Codes& codes, std::span<const Id> rows, std::size_t begin) {
  RowGroup group;
  for (std::size_t r = 0; r < kGroupSize; ++r) {
    const Id row = rows[std::min(begin + r, rows.size() - 1)];
    group.codes[r] = codes.row(row);
    group.scales[r] = codes.scales[row];
    group.squared_norms[r] = codes.squared_norms[row];
    group.thresholds[r] = std::numeric_limits<float>::infinity();
    const Id next = rows[std::min(begin + kGroupSize + r, rows.size() - 1)];
    for (std::size_t k = 0; k < std::min<std::size_t>(2 * codes.pair_count, 128); k += 32) {
      __builtin_prefetch(codes.row(next) + k);
    }
  }
  return group;
}

void for_each_distance_row(const Codes& codes, std::span<const Id> rows, const Tile& tile,
                           const std::function<void(Id, std::span<float>)>& consume) {
  Matrix<float> squared_distances(kGroupSize, tile.scales.size());
  PanelResult result;
  for (std::size_t begin = 0; begin < rows.size(); begin += kGroupSize) {
    const RowGroup group = make_row_group(codes, rows, begin);
    for (std::size_t first = 0; first < tile.size; first += kPanelWidth) {
      filter_panels(group, tile, first, result);
      for (std::size_t r = 0; r < kGroupSize; ++r) {
        std::memcpy(&squared_distances(r, first), &result.squared_distances[r * kPanelWidth],
                    kPanelWidth * sizeof(float));
      }
    }
    for (std::size_t r = 0; r < std::min(kGroupSize, rows.size() - begin); ++r) {
      consume(rows[begin + r], squared_distances.row(r).first(tile.size));
    }
  }
}

void Tile::pack(const Codes& codes, std::span<const Id> rows) {
  size = rows.size();
  pair_count = codes.pair_count;
  const std::size_t padded = (size + kPanelWidth - 1) / kPanelWidth * kPanelWidth;
  panels.reserve(2 * pair_count * padded);
  scales.assign(padded, 0);
  squared_norms.assign(padded, std::numeric_limits<float>::quiet_NaN());  // NaN passes no threshold
  thresholds.assign(padded, -std::numeric_limits<float>::infinity());
  for (std::size_t c = 0; c < size; ++c) {
    scales[c] = codes.scales[rows[c]];
    squared_norms[c] = codes.squared_norms[rows[c]];
  }
  std::int16_t* out = panels.data();
  for (std::size_t first = 0; first < size; first += kPanelWidth) {
    std::array<const std::int16_t*, kPanelWidth> sources;
    for (std::size_t c = 0; c < kPanelWidth; ++c)
      sources[c] = codes.row(rows[std::min(first + c, size - 1)]);
    std::size_t k = 0;
    for (; k + 8 <= 2 * pair_count; k += 8, out += 8 * kPanelWidth) {
      for (std::size_t c = 0; c < kPanelWidth; c += 4)
        transpose_4x4(&sources[c], k, out + 2 * c, 2 * kPanelWidth);
    }
    for (; k < 2 * pair_count; k += 2) {
      for (std::size_t c = 0; c < kPanelWidth; ++c, out += 2) std::memcpy(out, sources[c] + k, 4);
    }
  }
}

}  // namespace twinwalk
#endif
