#include "graph/paper_graph.hpp"

#include <cmath>

#include "core/indices.hpp"
#include "core/sparse_accumulator.hpp"

namespace twinwalk {
namespace {

constexpr const PaperGraphParameters& kParams = kPaperGraphParameters;
constexpr int kMaxIterations = 2000;
constexpr double kTolerance = 1e-7;        // on the L1 change of x
constexpr double kMinMemberWeight = 1e-5;  // the x above which a node is in the dominant set

// Replicator dynamics x ← x∘(Wx)/(xᵀWx) from the uniform vector. A member of the dominant set keeps
// its weight, and the others decay at a rate (Wx)ᵢ/(xᵀWx) below 1.
std::vector<double> run_replicator_dynamics(const Matrix<double>& w) {
  std::vector<double> x(w.rows(), 1.0 / w.rows());
  std::vector<double> wx(w.rows());
  double change = 1;
  for (int iteration = 0; iteration < kMaxIterations && !(change < kTolerance); ++iteration) {
    for (std::size_t a = 0; a < x.size(); ++a) {
      wx[a] = std::inner_product(x.begin(), x.end(), w.row(a).begin(), 0.0);
    }
    const double mean = std::inner_product(x.begin(), x.end(), wx.begin(), 0.0);
    change = 0;
    for (std::size_t a = 0; a < x.size() && mean > 0; ++a) {
      const double next = x[a] * wx[a] / mean;
      change += std::abs(next - x[a]);
      x[a] = next < 1e-100 ? 0 : next;  // avoids denormals
    }
  }
  return x;
}

}  // namespace

std::size_t get_paper_table_width(std::size_t item_count, std::size_t k) {
  return std::max(k, item_count <= kParams.max_full_row_items ? item_count : kParams.row_sum_ranks);
}

Graph build_paper_graph(const NeighborTableView& table, std::size_t k, bool dominant,
                        double damping, Kernel& kernel) {
  kernel = {.sharpness = kParams.sharpness, .first_rank = 0, .last_rank = kParams.scale_ranks - 1};
  kernel.compute_scales(table.distances);
  const auto get_weight = [&](std::size_t i, std::size_t r) {
    const double ratio = Kernel::compute_ratio(table.distances(i, r), kernel.scales[i],
                                               kernel.scales[table.ids(i, r)]);
    return std::exp(-kernel.sharpness * ratio * ratio);
  };

  const std::size_t n = table.ids.rows();
  std::vector<SparseEntry> entries(n * (k + 1), {kNoItem});
  PerThread<LocalIndexMap> index_maps;
  parallel_for(n, 64, [&](std::size_t begin, std::size_t end) {
    for (const Id i : make_id_range(begin, end)) {
      const auto list = strip_padding(table.ids.row(i));
      const std::size_t count = std::min(k, list.size());
      std::vector<double> membership(count, 1);
      if (dominant) {
        LocalIndexMap& indices = index_maps.local();
        indices.reset(n);
        for (const Id j : list.first(count)) indices.insert(j);
        Matrix<double> w(count + 1, count + 1);  // the neighbors, then item i
        for (std::size_t a = 0; a < count; ++a) {
          w(a, count) = w(count, a) = get_weight(i, a);
          const auto neighbor_list = strip_padding(table.ids.row(list[a]));
          for (std::size_t r = 0; r < neighbor_list.size(); ++r) {
            const Id b = indices.find(neighbor_list[r]);
            if (b != kNoItem) w(a, b) = w(b, a) = get_weight(list[a], r);
          }
        }
        membership = run_replicator_dynamics(w);
      }
      double sum = 1;
      for (std::size_t r = 0; r < list.size(); ++r) sum += get_weight(i, r);
      entries[i * (k + 1) + k] = {i, i, damping / sum};
      for (std::size_t r = 0; r < count; ++r) {
        if (membership[r] <= kMinMemberWeight) continue;
        entries[i * (k + 1) + r] = {i, list[r], damping * get_weight(i, r) / sum};
      }
    }
  });
  std::erase_if(entries, [](const SparseEntry& entry) { return entry.row == kNoItem; });
  Graph graph{SparseMatrix::from_entries(n, n, entries), std::vector<double>(n, 1)};
  graph.damping = std::ranges::max(graph.transition.compute_row_sums());
  return graph;
}

}  // namespace twinwalk
