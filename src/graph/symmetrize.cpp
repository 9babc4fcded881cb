#include "graph/symmetrize.hpp"

#include "core/buffer.hpp"
#include "core/indices.hpp"
#include "core/statistics.hpp"
#include "core/top_k.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graph/symmetrize.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class D>
HWY_INLINE void find_ranks(D d, const MatrixView<Id>& lists, std::size_t i, std::uint16_t* out) {
  const auto k = static_cast<Id>(lists.cols());
  const auto lanes = static_cast<Id>(hn::Lanes(d));
  const auto item = hn::Set(d, static_cast<Id>(i));
  const auto first = hn::Iota(d, 0);
  const auto last = hn::Add(first, hn::Set(d, k - lanes));  // these overlap the lanes before them
  for (const Id j : strip_padding(lists.row(i))) {
    const Id* list = lists.row(j).data();
    auto rank = hn::IfThenElse(hn::Eq(hn::LoadU(d, list + k - lanes), item), last, hn::Set(d, k));
    auto indices = first;
    for (Id r = 0; r < k - lanes; r += lanes, indices = hn::Add(indices, hn::Set(d, lanes))) {
      rank = hn::IfThenElse(hn::Eq(hn::LoadU(d, list + r), item), indices, rank);
    }
    *out++ = static_cast<std::uint16_t>(hn::GetLane(hn::MinOfLanes(d, rank)));
  }
}

void FindReverseRanks(const MatrixView<Id>& lists, std::size_t i, std::uint16_t* out) {
  if (lists.cols() >= 8) return find_ranks(hn::CappedTag<Id, 8>(), lists, i, out);
  find_ranks(hn::CappedTag<Id, 1>(), lists, i, out);
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {
namespace {

// Packs an edge's target and weight into a key that sorts by the target.
Key pack_edge(Id target, float weight) {
  return Key(target) << 32 | std::bit_cast<std::uint32_t>(weight);
}

// For each item, in CSR layout, the edges from items that it does not list itself.
struct IncomingEdges {
  std::vector<std::size_t> offsets;
  Buffer<Key> edges;
};

IncomingEdges collect_one_way_edges(const MatrixView<Id>& lists,
                                    const Matrix<std::uint16_t>& reverse_ranks,
                                    const Matrix<float>& weights) {
  constexpr std::size_t kGrain = 128;
  const std::size_t k = lists.cols();
  std::vector<std::vector<std::pair<Id, std::uint32_t>>> chunks(lists.rows() / kGrain + 1);
  parallel_for(lists.rows(), kGrain, [&](std::size_t begin, std::size_t end) {
    const auto ids = lists.values().subspan(begin * k, (end - begin) * k);
    const std::uint16_t* ranks = reverse_ranks.row(begin).data();
    Buffer<std::pair<Id, std::uint32_t>> found(ids.size());  // the target, and the index in `ids`
    std::size_t count = 0;
    for (std::uint32_t e = 0; e < ids.size(); ++e) {
      found[count] = {ids[e], e};
      count += int{ranks[e] == k} & int{ids[e] != kNoItem};  // a branch would be unpredictable
    }
    chunks[begin / kGrain].assign(found.data(), found.data() + count);
  });

  IncomingEdges in{.offsets = std::vector<std::size_t>(lists.rows() + 2)};
  for (const auto& chunk : chunks) {
    for (const auto& [target, e] : chunk) ++in.offsets[target + 2];
  }
  std::partial_sum(in.offsets.begin(), in.offsets.end(), in.offsets.begin());
  in.edges.reserve(in.offsets.back());
  for (std::size_t c = 0; c < chunks.size(); ++c) {
    for (const auto& [target, e] : chunks[c]) {
      const auto source = static_cast<Id>(c * kGrain + e / std::uint32_t(k));
      in.edges[in.offsets[target + 1]++] = pack_edge(source, weights.row(c * kGrain).data()[e] / 2);
    }
  }
  return in;
}

}  // namespace

HWY_EXPORT(FindReverseRanks);

Matrix<std::uint16_t> compute_reverse_ranks(const MatrixView<Id>& lists) {
  const std::size_t k = lists.cols();
  Matrix<std::uint16_t> reverse(lists.rows(), k, static_cast<std::uint16_t>(k));
  const std::size_t prefetch_count = lists.values().size() < 100'000 ? 0 : k;  // 0 if in the cache
  parallel_for(lists.rows(), 128, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      for (const Id next :
           strip_padding(lists.row(std::min(i + 1, end - 1)).first(prefetch_count))) {
        __builtin_prefetch(&lists(next, 0));
        __builtin_prefetch(&lists(next, k - 1));
      }
      HWY_DYNAMIC_DISPATCH(FindReverseRanks)(lists, i, reverse.row(i).data());
    }
  });
  return reverse;
}

SparseMatrix symmetrize_lists(const MatrixView<Id>& lists,
                              const Matrix<std::uint16_t>& reverse_ranks,
                              const Matrix<float>& weights, double self_loop_weight) {
  const std::size_t n = lists.rows();
  const std::size_t k = lists.cols();
  const IncomingEdges in = collect_one_way_edges(lists, reverse_ranks, weights);
  SparseMatrix graph{.cols = n, .offsets = std::vector<std::size_t>(n + 1)};
  for (std::size_t i = 0, out_count = 0; i < n; ++i) {
    out_count += strip_padding(lists.row(i)).size() + 1;
    graph.offsets[i + 1] = out_count + in.offsets[i + 1];
  }
  resize_large(graph.columns, graph.offsets.back());
  resize_large(graph.values, graph.offsets.back());

  std::vector<double> degrees(n);
  std::vector<double*> self_loops(n);
  parallel_for(n, 128, [&](std::size_t i, std::size_t end) {
    std::vector<Key> keys;
    for (; i < end; ++i) {
      const std::size_t size = graph.offsets[i + 1] - graph.offsets[i];
      if (keys.size() < size) keys.resize(2 * size);
      const std::span<const Id> list = strip_padding(lists.row(i));
      for (std::size_t r = 0; r < list.size(); ++r) {
        const std::size_t rank = reverse_ranks(i, r);  // a branch on it would be unpredictable
        const float reverse_weight = weights(list[r], std::min(rank, k - 1)) * (rank < k);
        keys[r] = pack_edge(list[r], (weights(i, r) + reverse_weight) / 2);
      }
      keys[list.size()] = pack_edge(static_cast<Id>(i), 0);
      std::copy_n(in.edges.data() + in.offsets[i], size - list.size() - 1,
                  keys.data() + list.size() + 1);
      sort_keys({keys.data(), size});
      Id* columns = &graph.columns[graph.offsets[i]];
      double* values = &graph.values[graph.offsets[i]];
      Id diagonal_index = 0;
      for (std::size_t e = 0; e < size; ++e) {
        columns[e] = static_cast<Id>(keys[e] >> 32);
        values[e] = std::bit_cast<float>(static_cast<std::uint32_t>(keys[e]));
        diagonal_index += columns[e] < static_cast<Id>(i) ? 1 : 0;
      }
      self_loops[i] = values + diagonal_index;
      degrees[i] = std::reduce(values, values + size);
    }
  });
  std::erase(degrees, 0.0);
  const double median_degree = degrees.empty() ? 1 : find_median(std::move(degrees));
  for (double* weight : self_loops) *weight = self_loop_weight * median_degree;
  return graph;
}

}  // namespace twinwalk
#endif
