#include "graph/kernel.hpp"

#include <cmath>
#include <numeric>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "graph/graph_parameters.hpp"

namespace twinwalk {

float Kernel::compute_scale(std::span<const float> distances) const {
  std::size_t count = distances.size();
  while (count > 0 && distances[count - 1] == kInfinity) --count;
  if (count == 0) return 0;
  const std::size_t end = std::min(count, last_rank + 1);
  const auto used = distances.first(end).subspan(std::min(first_rank, end - 1));
  return static_cast<float>(std::accumulate(used.begin(), used.end(), 0.0) / used.size());
}

void Kernel::compute_scales(const MatrixView<float>& distances) {
  scales.resize(distances.rows());
  parallel_for(scales.size(), 4096, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) scales[i] = compute_scale(distances.row(i));
  });
}

SparseMatrix compute_start_weights(const NeighborTableView& table, std::size_t k,
                                   const Kernel& kernel) {
  const double sharpness = kGraphParameters.start_sharpness_factor * kernel.sharpness;
  std::vector<SparseEntry> entries;
  for (std::size_t i = 0; i < table.ids.rows(); ++i) {
    const auto ids = strip_padding(table.ids.row(i).first(std::min(k, table.ids.cols())));
    const float scale = kernel.compute_scale(table.distances.row(i));
    double max_exponent = -kInfinity;
    for (std::size_t r = 0; r < ids.size(); ++r) {
      const double rho = Kernel::compute_ratio(table.distances(i, r), scale, kernel.scales[ids[r]]);
      entries.push_back({static_cast<Id>(i), ids[r], -sharpness * rho * rho});
      max_exponent = std::max(max_exponent, entries.back().value);
    }
    const auto row = std::span(entries).last(ids.size());
    double sum = 0;
    for (SparseEntry& entry : row) sum += entry.value = std::exp(entry.value - max_exponent);
    for (SparseEntry& entry : row) entry.value /= sum;
  }
  return SparseMatrix::from_entries(table.ids.rows(), kernel.scales.size(), entries);
}

}  // namespace twinwalk
