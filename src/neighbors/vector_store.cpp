#include "neighbors/vector_store.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "linalg/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/vector_store.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

struct Pair {
  const float* x;
  const float* y;
  float x_factor;
  float y_factor;
  const float* next;  // prefetched while this pair is summed
};

// Sums over full SIMD vectors from dimension `k`, and advances `k` past them.
template <bool kScaled, class D>
HWY_INLINE float sum_squared_differences(D d, const Pair& pair, std::size_t& k, std::size_t size) {
  const std::size_t lanes = hn::Lanes(d);
  if (k + lanes > size) return 0;
  const auto add = [&](std::size_t offset, hn::Vec<D> sum) HWY_ATTR {
    auto x = hn::LoadU(d, pair.x + offset);
    auto y = hn::LoadU(d, pair.y + offset);
    if constexpr (kScaled) {
      x = hn::Mul(x, hn::Set(d, pair.x_factor));
      y = hn::Mul(y, hn::Set(d, pair.y_factor));
    }
    hwy::Prefetch(pair.next + offset);
    return hn::MulAdd(hn::Sub(x, y), hn::Sub(x, y), sum);
  };
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (; k + 2 * lanes <= size; k += 2 * lanes) {
    even = add(k, even);
    odd = add(k + lanes, odd);
  }
  for (; k + lanes <= size; k += lanes) even = add(k, even);
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
}

template <class Sum>
HWY_INLINE Sum sum_scalar_differences(const Pair& pair, std::size_t k, std::size_t size) {
  Sum sum = 0;
  for (; k < size; ++k) {
    const Sum difference = Sum{pair.x[k] * pair.x_factor} - Sum{pair.y[k] * pair.y_factor};
    sum += difference * difference;
  }
  return sum;
}

template <bool kScaled>
HWY_INLINE float compute_distance(const Pair& pair, std::size_t size) {
  std::size_t k = 0;
  float sum = sum_squared_differences<kScaled>(hn::ScalableTag<float>(), pair, k, size);
  sum += sum_squared_differences<kScaled>(hn::CappedTag<float, 4>(), pair, k, size);
  sum += sum_scalar_differences<float>(pair, k, size);
  if (sum > 1e-30F && sum < 1e37F) return std::sqrt(sum);
  if (sum == 0 && pair.x_factor == pair.y_factor && std::memcmp(pair.x, pair.y, 4 * size) == 0) {
    return 0;
  }
  // The sum overflowed or underflowed in float.
  return static_cast<float>(
      std::min<double>(std::sqrt(sum_scalar_differences<double>(pair, 0, size)), FLT_MAX));
}

void ComputeDistances(const VectorStore& queries, Id query, const VectorStore& vectors,
                      std::span<const Id> items, float* distances) {
  const std::size_t size = vectors.dimensions();
  const std::size_t prefetch_distance = 1 + 512 / std::max<std::size_t>(size, 32);
  Pair pair{.x = queries.row(query), .x_factor = queries.factor(query)};
  for (std::size_t i = 0; i < items.size(); ++i) {
    pair.y = vectors.row(items[i]);
    pair.y_factor = vectors.factor(items[i]);
    pair.next = vectors.row(items[std::min(i + prefetch_distance, items.size() - 1)]);
    distances[i] = pair.x_factor == 1 && pair.y_factor == 1 ? compute_distance<false>(pair, size)
                                                            : compute_distance<true>(pair, size);
  }
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {
namespace {

// Writes vector `i` in double precision, normalized under cosine.
void write_double_row(const Dataset& data, Metric metric, std::size_t i, std::span<double> out) {
  if (data.double_values().empty()) {
    std::ranges::copy(data.values().row(i), out.begin());
  } else {
    std::ranges::copy(data.double_values().row(i), out.begin());
  }
  if (metric != Metric::cosine) return;
  const double norm = std::sqrt(std::inner_product(out.begin(), out.end(), out.begin(), 0.0));
  for (double& value : out) value /= norm;
}

}  // namespace

HWY_EXPORT(ComputeDistances);
void compute_distances(const VectorStore& queries, Id query, const VectorStore& vectors,
                       std::span<const Id> items, float* distances) {
  HWY_DYNAMIC_DISPATCH(ComputeDistances)(queries, query, vectors, items, distances);
}

VectorStore VectorStore::from_dataset(const Dataset& items) {
  if (items.double_values().empty()) return from_dataset(items, items.metric(), {});
  const std::vector<Id> sample = sample_evenly(make_id_range(0, items.size()), 15);
  Matrix<double> rows(sample.size(), items.values().cols());
  for (std::size_t s = 0; s < sample.size(); ++s) {
    write_double_row(items, items.metric(), sample[s], rows.row(s));
  }
  Matrix<double> columns = transpose(rows);
  std::vector<double> medians(columns.rows());
  for (std::size_t k = 0; k < medians.size(); ++k) {
    std::ranges::sort(columns.row(k));
    medians[k] = columns(k, sample.size() / 2);
  }
  return from_dataset(items, items.metric(), std::move(medians));
}

VectorStore VectorStore::from_dataset(const Dataset& queries, Metric metric,
                                      std::vector<double> origin) {
  const MatrixView<float>& values = queries.values();
  if (!origin.empty()) {
    Matrix<float> centered(values.rows(), values.cols());
    std::vector<double> row(values.cols());
    for (std::size_t i = 0; i < values.rows(); ++i) {
      write_double_row(queries, metric, i, row);
      std::ranges::transform(row, origin, centered.row(i).begin(), [](double x, double offset) {
        return static_cast<float>(std::clamp<double>(x - offset, -FLT_MAX, FLT_MAX));
      });
    }
    const std::size_t factor_count = metric == Metric::cosine ? values.rows() : 0;
    return {std::move(centered), {}, Matrix<float>(factor_count, 1, 1), std::move(origin)};
  }
  VectorStore unscaled{.first = values};
  if (metric == Metric::euclidean) return unscaled;
  const VectorStore zero{.first = Matrix<float>(1, values.cols())};
  Matrix<float> factors(values.rows(), 1);
  parallel_for(values.rows(), 1024, [&](std::size_t begin, std::size_t end) {
    compute_distances(zero, 0, unscaled, make_id_range(begin, end), &factors(begin, 0));
  });
  for (float& factor : factors.values()) factor = 1 / factor;
  return {.first = values, .factors = std::move(factors)};
}

}  // namespace twinwalk
#endif
