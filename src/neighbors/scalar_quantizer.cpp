#include "neighbors/scalar_quantizer.hpp"

#include <algorithm>
#include <cmath>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "core/top_k.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/scalar_quantizer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Every code has this norm, so each entry fits 16 bits and each product 31.
constexpr float kCodeNorm = 32000;

// Calls body(tag, k) on full SIMD vectors, then on the remaining scalars.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t size, const Body& body) {
  const hn::ScalableTag<float> wide;
  std::size_t k = 0;
  for (; k + hn::Lanes(wide) <= size; k += hn::Lanes(wide)) body(wide, k);
  for (; k < size; ++k) body(hn::CappedTag<float, 1>(), k);
}

void Encode(const float* vector, float factor, std::span<const float> center, float scale,
            bool is_exact, Codes& codes, std::size_t row) {
  // Clamping keeps an outlier's squared norm finite, and can only reduce distances.
  const auto load_centered = [&](auto d, std::size_t k) HWY_ATTR {
    const auto x = hn::Sub(hn::Mul(hn::LoadU(d, vector + k), hn::Set(d, factor)),
                           hn::LoadU(d, center.data() + k));
    return hn::Clamp(hn::Mul(x, hn::Set(d, scale)), hn::Set(d, -1e14F), hn::Set(d, 1e14F));
  };
  const hn::ScalableTag<float> wide;
  const auto compute_squared_norm = [&](const auto& value) HWY_ATTR {
    auto sums = hn::Zero(wide);
    float tail_sum = 0;
    for_each_vector(center.size(), [&](auto d, std::size_t k) HWY_ATTR {
      const auto x = value(d, k);
      if constexpr (hwy::IsSame<decltype(d), hn::ScalableTag<float>>()) {
        sums = hn::MulAdd(x, x, sums);
      } else {
        tail_sum += hn::GetLane(hn::Mul(x, x));
      }
    });
    return tail_sum + hn::GetLane(hn::SumOfLanes(wide, sums));
  };

  const float gain =
      is_exact ? 1 : kCodeNorm / std::max(std::sqrt(compute_squared_norm(load_centered)), 1e-12F);
  std::int16_t* code = codes.values.data() + 2 * codes.pair_count * row;
  code[2 * codes.pair_count - 1] = 0;
  const float squared_norm = compute_squared_norm([&](auto d, std::size_t k) HWY_ATTR {
    const hn::Rebind<std::int16_t, decltype(d)> narrow;
    const auto rounded = hn::NearestInt(hn::Mul(load_centered(d, k), hn::Set(d, gain)));
    hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, code + k);
    return hn::ConvertTo(d, rounded);
  });
  codes.scales[row] = 1 / gain;
  codes.squared_norms[row] = squared_norm / gain / gain;
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(Encode);

bool has_small_integer_values(const VectorStore& vectors, std::span<const Id> items) {
  constexpr std::int64_t kMaxNorm = 512;  // float holds such distances without ties from rounding
  return vectors.factors.empty() && std::ranges::all_of(items, [&](Id item) {
           const std::span row(vectors.row(item), vectors.dimensions());
           if (find_max_magnitude(row) > kMaxNorm) return false;
           std::int64_t squared_norm = 0;
           int non_integer_count = 0;
           for (const float value : row) {
             const auto integer = static_cast<std::int16_t>(value);
             squared_norm += integer * integer;
             non_integer_count += value != static_cast<float>(integer) ? 1 : 0;
           }
           return non_integer_count == 0 && squared_norm <= kMaxNorm * kMaxNorm;
         });
}

ScalarQuantizer::ScalarQuantizer(const VectorStore& vectors, std::span<const Id> items,
                                 bool is_exact)
    : center_(vectors.dimensions()), is_exact_(is_exact) {
  if (is_exact) return;
  // A median of medians is as good a center as the median, and vectorizes.
  const auto get_median = [](float a, float b, float c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  };
  const std::vector<Id> sample = sample_evenly(items, 27);
  Matrix<float> rows(27, center_.size());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const Id item = sample[i % sample.size()];
    std::transform(vectors.row(item), vectors.row(item) + rows.cols(), rows.row(i).begin(),
                   [factor = vectors.factor(item)](float value) { return value * factor; });
  }
  for (const std::size_t third : {9, 3, 1}) {
    float* values = rows.data();
    const std::size_t size = third * rows.cols();
    for (std::size_t e = 0; e < size; ++e) {
      values[e] = get_median(values[e], values[e + size], values[e + 2 * size]);
    }
  }
  std::ranges::copy(rows.row(0), center_.begin());
  std::vector<float> values(sample.size());
  compute_distances({.first = {center_.data(), 1, center_.size()}}, 0, vectors, sample,
                    values.data());
  std::ranges::sort(values);
  if (const float radius = values[values.size() / 2]; radius > 0)
    scale_ = 1 / std::clamp(radius, 1e-37F, 1e37F);
}

void ScalarQuantizer::encode(const VectorStore& vectors, std::span<const Id> items,
                             Codes& codes) const {
  codes.pair_count = (center_.size() + 1) / 2;
  codes.values.reserve(2 * codes.pair_count * items.size());
  codes.scales.resize(items.size());
  codes.squared_norms.resize(items.size());
  parallel_for(items.size(), 1 + 16384 / center_.size(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t r = begin; r < end; ++r) {
      vectors.prefetch_ahead(items, r);
      HWY_DYNAMIC_DISPATCH(Encode)
      (vectors.row(items[r]), vectors.factor(items[r]), center_, scale_, is_exact_, codes, r);
    }
  });
}

float ScalarQuantizer::get_distance_bound(float distance, float squared_norm) const {
  const float sqrt_dimensions = std::sqrt(static_cast<float>(center_.size()));
  const float scaled_distance = distance * scale_;
  const float norm_sum = 2 * std::sqrt(squared_norm) + scaled_distance + 1e-11F;  // an upper bound
  // Rounding moves each entry by at most half a quantization step; the rest is float error.
  const float bound =
      scaled_distance + norm_sum * (0.51F * sqrt_dimensions / HWY_NAMESPACE::kCodeNorm + 1e-6F);
  return bound * bound + norm_sum * norm_sum * 1e-7F * (3 + sqrt_dimensions / 4);
}

}  // namespace twinwalk
#endif
