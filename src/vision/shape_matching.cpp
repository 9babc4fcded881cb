// Matches one shape against a block of shapes, one per SIMD lane. Bin counts are quantized to four
// bits, so a χ² term is a table lookup by byte shuffle. Integer sums give identical distances on
// every instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vision/shape_matching.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "vision/parameters.hpp"
#include "vision/shape_context.hpp"

#ifndef TWINWALK_SHAPE_MATCHING_TYPES
#define TWINWALK_SHAPE_MATCHING_TYPES
namespace twinwalk {
namespace {

constexpr DescribeParameters::Shapes kParams;
constexpr int kLaneCount = 64;
/// The bin count that each four-bit code represents.
constexpr std::array<int, 16> kCountByCode = {0, 1,  2,  3,  4,  5,  6,  7,
                                              8, 10, 12, 15, 19, 24, 31, 42};
/// The similarity of two equal histograms, each with total kContourPoints − 1. It fits in a byte.
constexpr int kMaxSimilarity = 2 * (kContourPoints - 1);
/// Matching two points with at most this similarity gains nothing over skipping them.
constexpr int kSkipSimilarity = kMaxSimilarity * (100 - kParams.skip_cost_percent) / 100;
constexpr int kBandRadius = kParams.band_radius;

/// For codes of the counts a and b, twice 2ab/(a + b). Summed over all bins, 2ab/(a + b) equals the
/// histogram total times 1 − χ².
using SimilarityTable = std::array<std::array<std::uint8_t, 16>, 16>;

/// The nonzero bins of a ShapeContext in CSR layout, with one row per point.
struct SparseContext {
  struct Entry {
    std::uint16_t bin;
    std::uint16_t code;
  };
  std::vector<Entry> entries;
  std::array<int, kContourPoints + 1> offsets{};
};

}  // namespace
}  // namespace twinwalk
#endif

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<std::uint8_t, kLaneCount>;

HWY_INLINE hn::Vec<Bytes> add_term(hn::Vec<Bytes> sum, const std::uint8_t* terms,
                                   const std::uint8_t* codes) {
#if HWY_TARGET == HWY_SCALAR  // one lane cannot hold the table
  return hn::SaturatedAdd(sum, hn::Set(Bytes(), terms[*codes]));
#else
  return hn::SaturatedAdd(
      sum, hn::TableLookupBytes(hn::LoadDup128(Bytes(), terms), hn::Load(Bytes(), codes)));
#endif
}

/// Sets gains[i][j][lane] to the gain of matching point i of `shape` with point j of that lane's
/// shape, relative to skipping it. `block` has the layout [j][bin][lane].
void compute_point_gains(const SparseContext& shape, const std::uint8_t* block,
                         const SimilarityTable& table, std::uint8_t* gains) {
  const Bytes bytes;
  constexpr int kPointStride = kContextBins * kLaneCount;
  static_assert(kContourPoints % 4 == 0);
  const auto skip_similarity = hn::Set(bytes, kSkipSimilarity);
  for (int j = 0; j < kContourPoints; j += 4) {
    for (int i = 0; i < kContourPoints; ++i) {
      for (std::size_t lane = 0; lane < kLaneCount; lane += hn::Lanes(bytes)) {
        auto a = hn::Zero(bytes), b = a, c = a, d = a;
        for (int e = shape.offsets[i]; e < shape.offsets[i + 1]; ++e) {
          const std::uint8_t* terms = table[shape.entries[e].code].data();
          const std::uint8_t* codes =
              block + j * kPointStride + shape.entries[e].bin * kLaneCount + lane;
          a = add_term(a, terms, codes);
          b = add_term(b, terms, codes + kPointStride);
          c = add_term(c, terms, codes + 2 * kPointStride);
          d = add_term(d, terms, codes + 3 * kPointStride);
        }
        std::uint8_t* out = gains + (i * kContourPoints + j) * kLaneCount + lane;
        hn::Store(hn::SaturatedSub(a, skip_similarity), bytes, out);
        hn::Store(hn::SaturatedSub(b, skip_similarity), bytes, out + kLaneCount);
        hn::Store(hn::SaturatedSub(c, skip_similarity), bytes, out + 2 * kLaneCount);
        hn::Store(hn::SaturatedSub(d, skip_similarity), bytes, out + 3 * kLaneCount);
      }
    }
  }
}

/// Banded dynamic programming. Raises best[lane] to the maximum total gain of an order-preserving
/// match in which the partner of point i is within kBandRadius of i + start.
void align_contours(const std::uint8_t* gains, int start, std::int16_t* best) {
  const hn::CappedTag<std::int16_t, kLaneCount> int16s;
  const hn::Rebind<std::uint8_t, decltype(int16s)> bytes;
  // totals[k] is the maximum total gain so far with partners up to i + start − kBandRadius + k.
  HWY_ALIGN std::int16_t totals[2 * kBandRadius + 2][kLaneCount] = {};
  for (int i = 0; i < kContourPoints; ++i) {
    const int first = (i + start - kBandRadius + kContourPoints) % kContourPoints;
    for (std::size_t lane = 0; lane < kLaneCount; lane += hn::Lanes(int16s)) {
      auto total = hn::Zero(int16s);
      auto diagonal = hn::Load(int16s, totals[0] + lane);
      for (int k = 0, j = first; k <= 2 * kBandRadius;
           ++k, j = j + 1 == kContourPoints ? 0 : j + 1) {
        const auto gain = hn::PromoteTo(
            int16s, hn::Load(bytes, gains + (i * kContourPoints + j) * kLaneCount + lane));
        const auto above = hn::Load(int16s, totals[k + 1] + lane);
        total = hn::Max(total, hn::Max(above, hn::Add(diagonal, gain)));
        hn::Store(total, int16s, totals[k] + lane);
        diagonal = above;
      }
    }
  }
  for (int lane = 0; lane < kLaneCount; ++lane)
    best[lane] = std::max(best[lane], totals[2 * kBandRadius][lane]);
}

void match_block(const SparseContext& shape, const std::uint8_t* block,
                 const SimilarityTable& table, std::uint8_t* gains, std::int16_t* best) {
  compute_point_gains(shape, block, table, gains);
  for (int s = 0; s < kParams.start_count; ++s) {
    align_contours(gains, s * kContourPoints / kParams.start_count, best);
  }
}

}  // namespace
}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {
namespace {

HWY_EXPORT(match_block);

/// The nearest code for each count.
constexpr std::array<std::uint8_t, kContourPoints> kCodeByCount = [] {
  std::array<std::uint8_t, kContourPoints> codes{};
  for (int count = 0, code = 0; count < kContourPoints; ++count) {
    if (code < 15 && kCountByCode[code] + kCountByCode[code + 1] < 2 * count) ++code;
    codes[count] = code;
  }
  return codes;
}();

SimilarityTable make_similarity_table() {
  SimilarityTable table{};
  for (int a = 1; a < 16; ++a) {
    for (int b = 1; b < 16; ++b) {
      table[a][b] = std::lround(4.0 * kCountByCode[a] * kCountByCode[b] /
                                (kCountByCode[a] + kCountByCode[b]));
    }
  }
  return table;
}

/// Quantizes `shape`. Mirroring reverses the point order, and maps each angle θ to 180° − θ.
SparseContext make_sparse_context(const ShapeContext& shape, bool mirrored) {
  SparseContext sparse;
  for (int i = 0; i < kContourPoints; ++i) {
    const auto& counts = shape[mirrored ? (kContourPoints - i) % kContourPoints : i];
    for (int bin = 0; bin < kContextBins; ++bin) {
      if (counts[bin] == 0) continue;
      const int angle_bin = bin % kAngleBins;
      const int mirrored_bin = bin - angle_bin + (kAngleBins * 3 / 2 - angle_bin) % kAngleBins;
      sparse.entries.push_back(
          {static_cast<std::uint16_t>(mirrored ? mirrored_bin : bin), kCodeByCount[counts[bin]]});
    }
    sparse.offsets[i + 1] = static_cast<int>(sparse.entries.size());
  }
  return sparse;
}

/// Returns the gain of matching `shape` with itself, which varies slightly due to quantization.
int compute_self_gain(const ShapeContext& shape) {
  int gain = 0;
  for (const auto& counts : shape) {
    int similarity = 0;
    for (const int count : counts) similarity += 2 * kCountByCode[kCodeByCount[count]];
    gain += std::max(std::min(similarity, 255) - kSkipSimilarity, 1);
  }
  return gain;
}

/// Returns the codes of up to kLaneCount shapes in the layout [point][bin][lane].
hwy::AlignedFreeUniquePtr<std::uint8_t[]> interleave_shapes(std::span<const ShapeContext> shapes) {
  auto block = hwy::AllocateAligned<std::uint8_t>(kContourPoints * kContextBins * kLaneCount);
  if (!block) throw std::bad_alloc();
  std::uint8_t* code = block.get();
  for (int j = 0; j < kContourPoints; ++j) {
    for (int bin = 0; bin < kContextBins; ++bin) {
      for (std::size_t lane = 0; lane < kLaneCount; ++lane) {
        *code++ = lane < shapes.size() ? kCodeByCount[shapes[lane][j][bin]] : 0;
      }
    }
  }
  return block;
}

/// If `upper_triangle_only` is set, entries on and below the diagonal are unspecified.
Matrix<float> match_all_pairs(std::span<const ShapeContext> queries,
                              std::span<const ShapeContext> items, bool upper_triangle_only) {
  require_memory(queries.size() * (4.0 * items.size() + 40e3), "the shape distance matrix",
                 "describe fewer shapes per call");
  Matrix<float> distances(queries.size(), items.size());
  std::vector<std::array<SparseContext, 2>> query_variants(queries.size());
  std::vector<int> query_self_gains(queries.size());
  parallel_for(queries.size(), 16, [&](std::size_t begin, std::size_t end) {
    for (std::size_t q = begin; q < end; ++q) {
      query_variants[q] = {make_sparse_context(queries[q], false),
                           make_sparse_context(queries[q], true)};
      query_self_gains[q] = compute_self_gain(queries[q]);
    }
  });

  constexpr std::size_t kTileRowCount = 256;
  std::vector<std::pair<std::size_t, std::size_t>> tiles;
  for (std::size_t column = 0; column < items.size(); column += kLaneCount) {
    const std::size_t rows =
        upper_triangle_only ? std::min(column + kLaneCount, queries.size()) : queries.size();
    for (std::size_t row = 0; row < rows; row += kTileRowCount) tiles.emplace_back(row, column);
  }
  const SimilarityTable table = make_similarity_table();
  const auto match_tile = [&](std::size_t tile, std::size_t) {
    const auto [row, column] = tiles[tile];
    const auto shapes =
        items.subspan(column, std::min<std::size_t>(kLaneCount, items.size() - column));
    const auto block = interleave_shapes(shapes);
    const auto gains =
        hwy::AllocateAligned<std::uint8_t>(kContourPoints * kContourPoints * kLaneCount);
    if (!gains) throw std::bad_alloc();
    std::array<int, kLaneCount> item_self_gains{};
    std::ranges::transform(shapes, item_self_gains.begin(), compute_self_gain);
    const std::size_t end = std::min(row + kTileRowCount,
                                     upper_triangle_only ? column + shapes.size() : queries.size());
    for (std::size_t q = row; q < end; ++q) {
      std::array<std::int16_t, kLaneCount> best{};
      for (const SparseContext& variant : query_variants[q]) {
        HWY_DYNAMIC_DISPATCH(match_block)(variant, block.get(), table, gains.get(), best.data());
      }
      for (std::size_t lane = 0; lane < shapes.size(); ++lane) {
        distances(q, column + lane) =
            std::max(0.0, 1 - 2.0 * best[lane] / (query_self_gains[q] + item_self_gains[lane]));
      }
    }
  };
  parallel_for("matching shapes", tiles.size(), 1, match_tile);
  return distances;
}

}  // namespace

Matrix<float> compute_shape_distances(std::span<const ShapeContext> queries,
                                      std::span<const ShapeContext> items) {
  return match_all_pairs(queries, items, false);
}

Matrix<float> compute_shape_distances(std::span<const ShapeContext> items) {
  Matrix<float> distances = match_all_pairs(items, items, true);
  for (std::size_t i = 0; i < items.size(); ++i) {
    distances(i, i) = 0;
    for (std::size_t j = 0; j < i; ++j) distances(i, j) = distances(j, i);
  }
  return distances;
}

}  // namespace twinwalk
#endif
