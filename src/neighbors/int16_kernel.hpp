#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "neighbors/scalar_quantizer.hpp"

// The int16 matrix product of flat and IVF search. Quantized squared distances are compared with
// their thresholds while still in registers, so no distance matrix is written.
namespace twinwalk {

inline constexpr std::size_t kPanelWidth = 32;  ///< columns of one kernel call
inline constexpr std::size_t kGroupSize = 8;    ///< rows of one kernel call

/// Codes packed as the columns of a product, with a threshold for each.
struct Tile {
  std::size_t size = 0;
  std::size_t pair_count = 0;
  Buffer<std::int16_t> panels;  ///< [panel][pair][column of the panel][2]
  std::vector<float> scales;
  std::vector<float> squared_norms;
  std::vector<float> thresholds;  ///< initially −∞, which no pair passes

  /// Column c becomes row rows[c] of the codes.
  void pack(const Codes& codes, std::span<const Id> rows);

  /// Returns a column count, in full panels, that takes only part of the L2 cache.
  static std::size_t get_cache_width(std::size_t dimensions) {
    return kPanelWidth * std::clamp<std::size_t>(6400 / dimensions, 2, 12);
  }
};

struct RowGroup {
  std::array<const std::int16_t*, kGroupSize> codes;
  std::array<float, kGroupSize> scales;
  std::array<float, kGroupSize> squared_norms;
  std::array<float, kGroupSize> thresholds;
};

/// The quantized squared distances of a row group to a panel, and a bit for each that passed.
struct PanelResult {
  alignas(64) std::array<float, kGroupSize * kPanelWidth> squared_distances;
  std::array<std::uint64_t, kGroupSize * kPanelWidth / 64> passed;
};

/// Scans the panels from column `first` until one has a pair within its row's or its column's
/// threshold. Returns that panel's first column, or at least tile.size if there is none.
std::size_t filter_panels(const RowGroup& rows, const Tile& tile, std::size_t first,
                          PanelResult& result);

/// Returns the rows from `begin`, padded by repeating the last, with infinite thresholds.
RowGroup make_row_group(const Codes& codes, std::span<const Id> rows, std::size_t begin);

/// Calls consume(row, squared_distances) with each row's quantized values for all columns. For rows
/// without a threshold yet, one top-k selection is faster than inserting each value.
void for_each_distance_row(const Codes& codes, std::span<const Id> rows, const Tile& tile,
                           const std::function<void(Id, std::span<float>)>& consume);

/// Calls on_match(row, column, quantized squared distance) for each pair within get_threshold(row)
/// or the column's threshold; it may lower both. prefetch_row(row) runs one row group ahead.
template <class GetThreshold, class OnMatch, class Prefetch = std::identity>
void filter_pairs(const Codes& codes, std::span<const Id> rows, Tile& tile,
                  const GetThreshold& get_threshold, const OnMatch& on_match,
                  const Prefetch& prefetch_row = {}) {
  PanelResult result;
  for (std::size_t begin = 0; begin < rows.size(); begin += kGroupSize) {
    const std::size_t count = std::min(kGroupSize, rows.size() - begin);
    RowGroup group = make_row_group(codes, rows, begin);
    for (std::size_t r = 0; r < kGroupSize; ++r) {
      group.thresholds[r] = r < count ? get_threshold(rows[begin + r]) : group.thresholds[0];
      static_cast<void>(prefetch_row(rows[std::min(begin + kGroupSize + r, rows.size() - 1)]));
    }
    for (std::size_t first = filter_panels(group, tile, 0, result); first < tile.size;
         first = filter_panels(group, tile, first + kPanelWidth, result)) {
      for (std::size_t word = 0; word < result.passed.size(); ++word) {
        for (std::uint64_t bits = result.passed[word]; bits != 0; bits &= bits - 1) {
          const std::size_t index = 64 * word + std::countr_zero(bits);
          const std::size_t r = index / kPanelWidth;
          const std::size_t column = first + index % kPanelWidth;
          const float squared_distance = result.squared_distances[index];
          if (r >= count || column >= tile.size) continue;
          if (squared_distance > std::max(group.thresholds[r], tile.thresholds[column])) continue;
          on_match(rows[begin + r], column, squared_distance);
          group.thresholds[r] = get_threshold(rows[begin + r]);
        }
      }
    }
  }
}

}  // namespace twinwalk
