#include "graph/batches.hpp"
#include "graph/coarsening.hpp"
#include "graph/growth_rate.hpp"
#include "graph/reordering.hpp"
#include "graph/symmetrize.hpp"
#include "linalg/dense.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {
namespace {

TEST(ReverseRanks, MatchLinearSearchOnEverySimdTarget) {
  for (const std::size_t k : {3, 8, 21}) {
    const Matrix<Id> lists = find_neighbors(make_vector_dataset(make_blobs(100, 4, 1, 0)), k).ids;
    run_on_each_simd_target([&] {
      const Matrix<std::uint16_t> reverse = compute_reverse_ranks(lists);
      for (std::size_t e = 0; e < lists.values().size(); ++e) {
        const auto neighbor_list = lists.row(lists.data()[e]);
        ASSERT_EQ(reverse.data()[e],
                  std::ranges::find(neighbor_list, Id(e / k)) - neighbor_list.begin());
      }
    });
  }
}

TEST(Coarsening, IsTheGalerkinProjectionOntoTheAggregates) {
  const Graph graph = build_graph(make_vector_dataset(make_blobs(600, 3, 3, 4)));
  const Coarsening coarse = coarsen_graph(graph).value_or(Coarsening());
  ASSERT_GT(coarse.graph.size(), 40U);
  EXPECT_LT(coarse.graph.size(), 200U);
  const Matrix<double> p = coarse.restriction.dense<double>();
  const Matrix<double> restricted = multiply_transposed(p, graph.transition.dense<double>());
  EXPECT_LT(compute_max_difference(multiply_transposed(restricted, p),
                                   coarse.graph.transition.dense<double>()),
            1e-6);
  for (std::size_t g = 0; g < coarse.graph.size(); ++g) {  // √degree stays the first eigenvector
    double product = 0;
    for (Id h = 0; h < static_cast<Id>(coarse.graph.size()); ++h) {
      product += coarse.graph.transition.at(g, h) * std::sqrt(coarse.graph.degrees[h]);
    }
    EXPECT_NEAR(product / std::sqrt(coarse.graph.degrees[g]), graph.damping, 1e-6);
  }
}

TEST(ConnectedComponents, RecoverRandomTreesOnAllThreads) {
  constexpr Id kNodes = 60'000;
  constexpr Id kTrees = 7;
  std::mt19937 random(1);
  std::vector<SparseEntry> entries{{0, 1, 0}};  // a stored zero is not an edge
  for (Id i = 0; i < kNodes - kTrees; ++i) {
    const auto offset = static_cast<Id>(1 + random() % ((kNodes - 1 - i) / kTrees));
    entries.push_back({i, i + kTrees * offset, 1});
  }
  const auto components =
      find_connected_components(SparseMatrix::from_entries(kNodes, kNodes, entries));
  ASSERT_EQ(components.size(), kTrees);
  for (Id tree = 0; tree < kTrees; ++tree) {
    EXPECT_TRUE(std::ranges::all_of(components[tree], [&](Id i) { return i % kTrees == tree; }));
  }
}

TEST(Normalize, RejectsInvalidAndNonSquareMatrices) {
  const SparseMatrix invalid{2, {0, 1, 2}, {1, 5}, {1, 1}};
  EXPECT_INPUT_ERROR(normalize_graph(invalid, 0.9), "row 1: column 5 is outside [0, 2)");
  EXPECT_INPUT_ERROR(find_connected_components(invalid), "row 1: column 5 is outside [0, 2)");
  const SparseMatrix wide{6, {0, 1, 2}, {1, 5}, {1, 1}};
  EXPECT_INPUT_ERROR(normalize_graph(wide, 0.9), "is 2 × 6, expected a square matrix");
  EXPECT_INPUT_ERROR(find_connected_components(wide), "is 2 × 6, expected a square matrix");
}

TEST(GrowthRate, IncreasesWithTheDimension) {
  const auto estimate_rate = [](std::size_t dimensions) {
    return estimate_growth_rate(
        build_graph(Dataset(make_blobs(3000, dimensions, 1, 0))).transition);
  };
  EXPECT_NEAR(estimate_rate(1), 2, 0.3);
  EXPECT_NEAR(estimate_rate(2), 3.2, 0.3);
  EXPECT_GT(estimate_rate(6), 7);
}

TEST(Locality, ReorderingAndBatchesCoverEveryNodeAndGroupNeighbors) {
  const SparseMatrix a = build_graph(make_vector_dataset(make_blobs(2000, 2, 1, 0))).transition;
  const Reordering order(a);
  const SparseMatrix local = a.extract_submatrix(order.old_index);
  EXPECT_EQ(local.extract_submatrix(order.new_index), a);
  std::size_t local_count = 0;
  for (Id i = 0; i < 2000; ++i) {
    for (const Id j : local.row_columns(i)) local_count += std::abs(i - j) < 100;
  }
  EXPECT_GT(local_count, local.columns.size() / 2);

  IndexGroups batches = partition_into_batches(a, 32);
  EXPECT_LT(batches.size(), 2000U / 16);
  for (std::size_t b = 0; b < batches.size(); ++b) EXPECT_LE(batches[b].size(), 32U);
  std::ranges::sort(batches.members);
  EXPECT_EQ(batches.members, make_id_range(0, 2000));
}

}  // namespace
}  // namespace twinwalk
