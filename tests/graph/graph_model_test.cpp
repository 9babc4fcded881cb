#include "graph/graph_model.hpp"
#include "graph/adaptive_graph.hpp"
#include "graph/reordering.hpp"
#include "references.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

using testing::ElementsAre;

TEST(NodeMap, NumbersGroupsByFirstOccurrence) {
  const NodeMap nodes = NodeMap::from_groups({4, 2, kNoItem, 4, 0});
  EXPECT_THAT(nodes.node_of_item, ElementsAre(0, 1, kNoItem, 0, 2));
  EXPECT_THAT(nodes.items_of_node[0], ElementsAre(0, 3));
  EXPECT_EQ(nodes.node_count(), 3U);
  EXPECT_EQ(nodes.item_count(), 4U);
  EXPECT_THAT(nodes.get_representatives(std::vector<Id>{2, 0}), ElementsAre(4, 0));
}

TEST(NodeMap, TreatsANodeWithoutItemsAsRemoved) {
  const NodeMap nodes({2, kNoItem, 0, 2}, 4);
  EXPECT_TRUE(nodes.is_removed(1));
  EXPECT_FALSE(nodes.is_removed(2));
  EXPECT_THAT(nodes.list_live_nodes(), ElementsAre(0, 2));
}

TEST(GraphModel, MergesExactDuplicatesAtAnyFraction) {
  for (const std::size_t repeat_count : {1, 45, 500}) {
    Matrix<float> points = make_blobs(1000 + repeat_count, 4, 3, 3);
    for (std::size_t i = 1000; i < points.rows(); ++i) {
      std::ranges::copy(points.row(7), points.row(i).begin());
    }
    const Dataset data = make_vector_dataset(points);
    const GraphModel model = build_graph_model({&data, 1}, {}, kRankingDuplicatePolicy);
    EXPECT_EQ(model.graph.size(), 1000U);
    EXPECT_EQ(model.nodes.items_of_node[model.nodes.node_of_item[7]].size(), repeat_count + 1);
    EXPECT_EQ(model.graph.diagnostics.duplicates, repeat_count + 1);
    EXPECT_EQ(build_graph_model({&data, 1}, {}, {.merge_exact = false}).graph.size(), data.size());
  }
}

TEST(GraphModel, ReorderedGraphEqualsTheItemOrderGraph) {
  const Dataset data = make_vector_dataset(make_blobs(kMinNodesToReorder, 3, 1, 0));
  const GraphModel model = build_graph_model({&data, 1}, {}, {});
  ASSERT_FALSE(std::ranges::is_sorted(model.nodes.node_of_item));
  const Graph actual = extract_subgraph(model.graph, model.nodes.node_of_item);

  const NeighborTable table = find_neighbors(data, kGraphParameters.neighbor_count);
  Kernel kernel;
  const Graph expected =
      normalize_graph(compute_adaptive_weights(table.ids, table.distances, kernel),
                      kGraphParameters.damping, kGraphParameters.laziness);
  EXPECT_EQ(model.kernel.sharpness, kernel.sharpness);
  ASSERT_TRUE(actual.transition.columns == expected.transition.columns);
  // Sums are accumulated in node order, so rounding can swap the ranks of nearly tied neighbors.
  std::size_t mismatch_count = 0;
  for (std::size_t e = 0; e < expected.transition.values.size(); ++e) {
    mismatch_count += std::abs(actual.transition.values[e] - expected.transition.values[e]) > 1e-6;
  }
  EXPECT_LT(mismatch_count, expected.transition.values.size() / 100);
}

TEST(DefaultGraph, IsSymmetricWithTheDampingAsItsLargestEigenvalue) {
  const Matrix<float> points = make_blobs(150, 4, 3, 30);
  Matrix<float> asymmetric = compute_distance_matrix(points, points);
  for (std::size_t e = 0; e < asymmetric.values().size(); ++e)
    asymmetric.data()[e] *= 1 + 0.03F * (e % 7);
  const Graph graph = build_graph(Dataset(asymmetric, {.kind = Kind::distances}), {.damping = 0.9});
  const SparseMatrix& a = graph.transition;
  EXPECT_EQ(a, a.transpose());
  EXPECT_EQ(graph.diagnostics.components, 3U);
  for (std::size_t i = 0; i < a.rows(); ++i) {  // √d is the eigenvector
    double product = 0;
    for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
      product += a.values[e] * std::sqrt(graph.degrees[a.columns[e]]);
    }
    EXPECT_NEAR(product, 0.9 * std::sqrt(graph.degrees[i]), 1e-12);
  }
}

TEST(DefaultGraph, IsSharperAlongACurveThanInACloud) {
  Matrix<float> circle(200, 2);
  for (std::size_t i = 0; i < 200; ++i) {
    circle(i, 0) = std::cos(0.0314F * i);
    circle(i, 1) = std::sin(0.0314F * i);
  }
  const auto get_sharpness = [](const Dataset& data) {
    return build_graph_model({&data, 1}, {}, {}).kernel.sharpness;
  };
  EXPECT_GT(get_sharpness(make_vector_dataset(circle)),
            2 * get_sharpness(make_vector_dataset(make_blobs(200, 50, 1, 0))));
}

TEST(DefaultGraph, ConnectsManyDuplicatesWithoutCreatingHubs) {
  const Graph graph = build_graph(make_vector_dataset(Matrix<float>(3000, 2, 1.0F)));
  EXPECT_EQ(graph.diagnostics.components, 1U);
  EXPECT_EQ(graph.diagnostics.duplicates, 3000U);
  for (std::size_t i = 0; i < 3000; ++i) ASSERT_LT(graph.transition.row_columns(i).size(), 300U);
}

TEST(PaperGraph, NormalizesFullRowsBeforeTruncatingToTheNearest) {
  const std::size_t n = 40;
  const Matrix<float> points = make_blobs(n, 2, 2, 2);
  const Matrix<float> d = compute_distance_matrix(points, points);
  Matrix<float> sorted = d;
  std::vector<double> s(n);
  for (std::size_t i = 0; i < n; ++i) {
    std::ranges::sort(sorted.row(i));
    s[i] = std::accumulate(&sorted(i, 1), &sorted(i, 21), 0.0) / 20;
  }
  const auto w = [&](std::size_t i, std::size_t j) {
    return std::exp(-std::pow(d(i, j) / (0.25 * (s[i] + s[j]) / 2), 2) / 2);
  };
  const SparseMatrix a = build_graph(make_vector_dataset(points),
                                     {.preset = Preset::paper, .neighbors = 4, .damping = 0.5})
                             .transition;
  for (std::size_t i = 0; i < n; ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < n; ++j) sum += w(i, j);
    ASSERT_EQ(a.row_columns(i).size(), 5U);
    for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
      EXPECT_LE(d(i, a.columns[e]), sorted(i, 4));
      EXPECT_NEAR(a.values[e], 0.5 * w(i, a.columns[e]) / sum, 1e-6);
    }
  }
}

TEST(PaperGraph, DominantNeighborhoodExcludesAnOutlier) {
  // Item 4 is nearer to item 0 than the clique 1, 2, 3 is, but far from all of those.
  const Matrix<float> points(6, 1, {0, 1, 1.01F, 1.02F, -0.9F, 30});
  const GraphOptions options{.preset = Preset::paper, .neighbors = 4, .dominant = true};
  const SparseMatrix a = build_graph(make_vector_dataset(points), options).transition;
  EXPECT_THAT(a.row_columns(0), testing::ElementsAre(0, 1, 2, 3));
}

TEST(TransitionGraph, IsUsedUnchangedAndRejectedIfARowSumsToOne) {
  const Dataset data(Matrix<float>(2, 2, {0.25F, 0.75F, 0, 1}), {.kind = Kind::transition});
  EXPECT_THAT(build_graph(data, {.damping = 0.5}).transition.values,
              testing::ElementsAre(0.125, 0.375, 0.5));
  EXPECT_INPUT_ERROR(build_graph(data), "give a `damping` below 1");
  EXPECT_INPUT_ERROR(build_graph(data, {.damping = 1.2}), "`damping` is 1.2");
}

}  // namespace
}  // namespace twinwalk
