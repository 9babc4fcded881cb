#include "diffusion/row_cache.hpp"

#include <algorithm>

#include "core/buffer.hpp"
#include "core/parallel.hpp"
#include "linalg/dense.hpp"
#include "linalg/spmm.hpp"

namespace twinwalk {

void RowCache::solve_missing_rows(std::span<const Id> nodes) {
  batches_.partition_ranges(nodes);
  std::vector<Id> missing;
  for (const Id node : nodes) {
    const Id batch = batches_.locate(node).group;
    if (blocks_[batch].get() == nullptr) missing.push_back(batch);
  }
  std::ranges::sort(missing);
  missing.erase(std::ranges::unique(missing).begin(), missing.end());

  parallel_for(kDiffusionStage, missing.size(), 1, [&](std::size_t m, std::size_t) {
    blocks_[missing[m]].get_or_create([&] {
      const std::vector<Source> sources = make_unit_sources(batches_.get_nodes(missing[m]));
      LocalSolver& solver = LocalSolver::get_thread_instance();
      solver.grow_support(graph_, sources, size_);
      const MatrixView<float> rows = solver.solve(graph_, sources);
      return Block{{solver.support().begin(), solver.support().end()},
                   {rows.rows(), rows.cols(), {rows.values().begin(), rows.values().end()}}};
    });
  });
}

void RowCache::sum_rows(const Source& source, std::span<float> row) const {
  const std::size_t count = source.nodes.size();
  std::vector<NodeLocation> pending(count);
  std::ranges::transform(source.nodes, pending.begin(),
                         [&](Id node) { return batches_.locate(node); });
  std::vector<Id> indices(count);
  std::vector<double> weights(count);
  thread_local Buffer<float> buffer;
  std::ranges::fill(row, 0);
  for (std::size_t first = 0; first < count; ++first) {
    const Id batch = pending[first].group;
    if (batch == kNoItem) continue;
    std::size_t match_count = 0;
    for (std::size_t e = first; e < count; ++e) {
      const bool matches = pending[e].group == batch;
      indices[match_count] = pending[e].index;
      weights[match_count] = source.weights[e];
      pending[e].group = matches ? kNoItem : pending[e].group;
      match_count += matches ? 1 : 0;
    }
    const Block& block = *blocks_[batch].get();
    buffer.reserve(block.support.size());
    const std::span sum(buffer.data(), block.support.size());
    combine_rows(std::span(indices).first(match_count), weights, block.rows.data(), sum);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < sum.size(); ++j) row[block.support[j]] += sum[j];
  }
}

}  // namespace twinwalk
