#include "graph/adaptive_graph.hpp"

#include <cmath>

#include "core/exponential.hpp"
#include "core/indices.hpp"
#include "core/prefetch.hpp"
#include "core/sparse_accumulator.hpp"
#include "graph/symmetrize.hpp"

namespace twinwalk {
namespace {

constexpr const GraphParameters& kParams = kGraphParameters;

// The fraction of 2-NN edges that are mutual is about 1 on a curve, where the nearest neighbors are
// reliable and the kernel can be sharp. It is 0.3 in a Gaussian cloud, which needs more neighbors.
double estimate_sharpness(const MatrixView<Id>& ids, const Matrix<std::uint16_t>& reverse_ranks) {
  const std::size_t rank_count = std::min(kParams.reciprocal_ranks, ids.cols());
  double edge_count = 0;
  double mutual_count = 0;
  for (std::size_t i = 0; i < ids.rows(); ++i) {
    for (std::size_t r = 0; r < rank_count && ids(i, r) != kNoItem; ++r) {
      ++edge_count;
      mutual_count += reverse_ranks(i, r) < rank_count ? 1 : 0;
    }
  }
  const double excess = mutual_count / std::max(edge_count, 1.0) - kParams.reference_fraction;
  return kParams.base_sharpness * std::exp(kParams.sharpness_slope * excess);
}

// Replaces `ratios` by kernel weights, and overwrites `rank_penalties`. The squared ratio keeps
// near-duplicates from trapping a walk that should spread through their class.
void apply_kernel(std::span<float> ratios, std::span<float> rank_penalties, float sharpness) {
  const std::span<float> powers = rank_penalties;
  for (std::size_t e = 0; e < ratios.size(); ++e) {
    const float exponent = -sharpness * ratios[e] * ratios[e];
    powers[e] = std::max(exponent, kParams.min_exponent) - kParams.rank_decay * rank_penalties[e];
  }
  exponentiate(powers);
  for (std::size_t e = 0; e < ratios.size(); ++e) {
    ratios[e] = (ratios[e] + kParams.ratio_offset) * (ratios[e] + kParams.ratio_offset) * powers[e];
  }
}

// Fits `kernel`, and returns the undamped transition matrix of its weights.
SparseMatrix build_kernel_transition(const MatrixView<Id>& ids, const MatrixView<float>& distances,
                                     Kernel& kernel) {
  const std::size_t k = ids.cols();
  const Matrix<std::uint16_t> reverse = compute_reverse_ranks(ids);
  kernel = {.sharpness = estimate_sharpness(ids, reverse), .first_rank = k - 1, .last_rank = k - 1};
  kernel.compute_scales(distances);
  const std::span<const float> scales = kernel.scales;
  Matrix<float> weights = make_large_matrix<float>(ids.rows(), k);
  parallel_for(ids.rows(), 128, [&](std::size_t begin, std::size_t end) {
    std::vector<float> penalties((end - begin) * k);
    for (std::size_t i = begin; i < end; ++i) {
      const auto list = strip_padding(ids.row(i));
      for (std::size_t r = 0; r < list.size(); ++r) {
        weights(i, r) = Kernel::compute_ratio(distances(i, r), scales[i], scales[list[r]]);
      }
      for (Id r = 0; r < static_cast<Id>(k); ++r) {
        penalties[(i - begin) * k + r] = static_cast<float>(r + reverse(i, r)) / static_cast<Id>(k);
      }
    }
    apply_kernel({&weights(begin, 0), penalties.size()}, penalties, kernel.sharpness);
  });
  SparseMatrix symmetric = symmetrize_lists(ids, reverse, weights, kParams.self_loop_weight);
  return normalize_graph(std::move(symmetric), 1, kParams.laziness).transition;
}

// Accumulates row i of AAᵀ in `sums`, without the paths whose first step is negligible. Through a
// hub, only the `max_degree` columns nearest to i count: all would cost the square of its degree.
void accumulate_two_step_row(const SparseMatrix& a, Id i, std::size_t max_degree,
                             std::vector<Id>& entries, SparseAccumulator& sums) {
  const auto columns = a.row_columns(i);
  const auto values = a.row_values(i);
  std::int32_t max_bits = 0;  // positive floats order like their bit patterns, which vectorizes
  for (std::size_t e = 0; e < columns.size(); ++e) {
    const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(values[e]));
    max_bits = std::max(max_bits, bits & -Id{columns[e] != i});
  }
  const double threshold = kParams.min_step_fraction * std::bit_cast<float>(max_bits);
  if (entries.size() < columns.size()) entries.resize(2 * columns.size());
  std::size_t count = 0;
  for (std::size_t e = 0; e < columns.size(); ++e) {
    entries[count] = static_cast<Id>(e);
    count += values[e] >= threshold ? 1 : 0;
  }
  for (std::size_t s = 0; s < count && a.rows() > 2000; ++s) prefetch_row(a, columns[entries[s]]);
  sums.reset(a.rows());
  for (const Id e : std::span(entries).first(count)) {
    const auto targets = a.row_columns(columns[e]);
    std::size_t first = 0;
    if (targets.size() > max_degree) {
      const std::size_t index = std::ranges::lower_bound(targets, i) - targets.begin();
      first = std::clamp(index, max_degree / 2, targets.size() - max_degree / 2) - max_degree / 2;
    }
    sums.add(targets.subspan(first, std::min(max_degree, targets.size())),
             &a.row_values(columns[e])[first], values[e]);
  }
}

// Returns each item's top k by two-step similarity: the diffusion's first term AAᵀ, as a cosine.
// The table's distances hold the negated cosines.
NeighborTable build_two_step_table(const SparseMatrix& a, std::size_t k) {
  // A hub, such as a blank image that is near hundreds of items, comes last in every list.
  const std::size_t max_degree = kParams.hub_degree_factor * std::max<std::size_t>(k, 12);
  std::vector<float> inverse_norms(a.rows());
  std::vector<float> hub_factors(a.rows());
  parallel_for(a.rows(), 4096, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      const auto v = a.row_values(i);
      inverse_norms[i] = 1 / std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0));
      hub_factors[i] = inverse_norms[i] * (v.size() > max_degree ? kParams.hub_factor : 1);
    }
  });
  NeighborTable table = make_empty_table(a.rows(), k);
  PerThread<SparseAccumulator> accumulators;
  parallel_for("building the graph", a.rows(), 64, [&](std::size_t begin, std::size_t end) {
    SparseAccumulator& sums = accumulators.local();
    std::vector<float> cosines;
    std::vector<Id> entries;
    TopKSelector selector;
    for (const Id i : make_id_range(begin, end)) {
      accumulate_two_step_row(a, i, max_degree, entries, sums);
      cosines.resize(sums.touched().size());
      std::ranges::transform(sums.touched(), cosines.begin(),
                             [&](Id j) { return -sums[j] * (inverse_norms[i] * hub_factors[j]); });
      write_table_row(table, i, selector.select(cosines, sums.touched(), k + 1), i);
    }
  });
  return table;
}

SparseMatrix compute_two_step_weights(NeighborTable table) {
  const std::size_t k = table.ids.cols();
  const Matrix<std::uint16_t> reverse = compute_reverse_ranks(table.ids);
  std::vector<float> factors(k + 1);
  for (std::size_t r = 0; r <= k; ++r) {
    factors[r] = std::pow(r + 1.0, -kParams.rewired_rank_power) *
                 std::exp(-kParams.rewired_rank_decay * r / k);
  }
  Matrix<float>& weights = table.distances;
  parallel_for(weights.rows(), 128, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      const std::span<float> row = weights.row(i);
      for (float& weight : row) {  // the cosine to the power 5/8
        const float root = std::sqrt(std::max(-weight, 0.0F));
        weight = root * std::sqrt(std::sqrt(root));
      }
      for (std::size_t r = 0; r < k; ++r) row[r] = row[r] * factors[r] * factors[reverse(i, r)];
    }
  });
  return symmetrize_lists(table.ids, reverse, weights, kParams.self_loop_weight);
}

}  // namespace

SparseMatrix compute_adaptive_weights(MatrixView<Id> ids, MatrixView<float> distances,
                                      Kernel& kernel) {
  if (ids.cols() == 0) {  // a single item
    kernel = {.scales = {0}};
    return SparseMatrix::from_entries(1, 1, {});
  }
  require_memory(34.0 * ids.values().size(), "the graph", "use fewer items or `neighbors`");
  const std::size_t k = ids.cols() - ids.cols() / 4;  // two-step neighbors are better, so fewer do
  auto a = build_kernel_transition(std::exchange(ids, {}), std::exchange(distances, {}), kernel);
  NeighborTable table = build_two_step_table(std::exchange(a, {}), k);
  return compute_two_step_weights(std::move(table));
}

Matrix<Id> find_two_step_neighbors(const MatrixView<Id>& ids, const MatrixView<float>& distances) {
  Kernel kernel;
  return build_two_step_table(build_kernel_transition(ids, distances, kernel), ids.cols()).ids;
}

}  // namespace twinwalk
