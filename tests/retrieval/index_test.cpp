#include "twinwalk/retrieval/index.hpp"

#include <thread>

#include "retrieval/index_state.hpp"
#include "retrieval/lists.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk {
namespace {

// Builds an index with IVF search, although `data` is too small to select it.
Index build_ivf_index(const Dataset& data) {
  const std::size_t k = kScoreParameters.neighbor_count;
  return Index(
      IndexState{.retriever = Retriever(build_graph_model(
                     build_search(data, ItemSet(data.size()), k, Search::approximate, true),
                     {.neighbors = k}, kRankingDuplicatePolicy)),
                 .searched_node_count = data.size()});
}

TEST(Index, EqualsRerankAtEverySize) {
  for (const auto& [n, metric] : {std::pair{12, Metric::euclidean},
                                  {300, Metric::cosine},
                                  {700, Metric::euclidean},
                                  {4500, Metric::cosine}}) {
    const Dataset data = make_vector_dataset(make_blobs(n, 8, 5, 1), metric);
    const Dataset queries = make_vector_dataset(make_blobs(20, 8, 5, 1, 2), metric);
    const Index index(data);
    EXPECT_EQ(index.search(queries, {.top = 40}).ids, rerank(data, queries, {.top = 40}).ids);
    EXPECT_EQ(index.search(queries, {.top = 40, .plain = true}).ids,
              plain_ranking(data, queries, 40).ids);
    const std::vector<Id> items{11, 3, 7, 3};
    const Ranking expected = rerank(data, {.top = 40});
    const Ranking stored = index.search(items, {.top = 40});
    EXPECT_EQ(stored.ids, MatrixView<Id>(expected.ids).gather(items)) << n;
    EXPECT_EQ(stored.scores, MatrixView<float>(expected.scores).gather(items)) << n;
  }
}

TEST(Index, TakesTheMetricAndTheKindOfQueriesFromItsItems) {
  const MatrixView<float> points = make_blobs(100, 8, 2, 1);
  const Index index(make_vector_dataset(points));
  EXPECT_INPUT_ERROR(index.search(make_vector_dataset(points, Metric::cosine)), "cosine");
  Matrix<float> identity(8, 8);
  for (std::size_t i = 0; i < 8; ++i) identity(i, i) = 1;
  EXPECT_EQ(index.search(Dataset(identity, {.is_query = true})).ids.rows(), 8U);
}

TEST(Index, RanksBareListsAlikeInAnyOrder) {
  const MatrixView<Id> lists = find_neighbors(make_vector_dataset(make_blobs(300, 8, 1, 0)),
                                              make_vector_dataset(make_blobs(300, 8, 1, 0)), 40)
                                   .ids;
  const Index index(Dataset(lists, {}));
  const std::vector<Id> reversed{3, 2, 1, 0};
  EXPECT_EQ(
      index.search(Dataset(lists.slice(0, 4), {})).scores,
      MatrixView<float>(index.search(Dataset(lists.gather(reversed), {})).scores).gather(reversed));
}

TEST(Index, WorksFromNeighborListsWithoutVectors) {
  const MatrixView<float> points = make_blobs(520, 8, 5, 1);
  const Dataset data = make_vector_dataset(points.slice(0, 500));
  const Dataset rest = make_vector_dataset(points.slice(500, 20));
  const auto lists = [&](const Dataset& rows) {
    NeighborTable table = find_neighbors(data, rows, 30);
    return Dataset(std::move(table.ids), std::move(table.distances));
  };
  Index index(lists(data));
  EXPECT_EQ(index.info().dimensions, 0U);
  EXPECT_EQ(index.search(lists(rest), {.top = 20, .expand = true}).ids,
            rerank(lists(data), lists(rest), {.top = 20, .expand = true}).ids);
  EXPECT_INPUT_ERROR(index.search(rest), "vectors are not known");
  EXPECT_EQ(index.add(lists(rest)), 500);
  EXPECT_GT(compute_overlap(index.search(make_id_range(500, 520), {.top = 10}).ids,
                            plain_ranking(data, rest, 60).ids),
            0.8);
}

TEST(Index, GrowingApproximatesAFullBuild) {
  const MatrixView<float> points = make_rings(1000);
  const Dataset queries = make_vector_dataset(make_rings(40, 2));
  const Ranking expected = Index(make_vector_dataset(points)).search(queries);
  for (const auto& [first, step] : {std::pair{800, 200}, {800, 10}, {960, 40}, {1, 333}}) {
    Index index(make_vector_dataset(points.slice(0, first)));
    for (int at = first; at < 1000; at += step)
      EXPECT_EQ(index.add(make_vector_dataset(points.slice(at, step))), at);
    check_index_state(index.state());
    EXPECT_EQ(index.state().model().graph.transition,
              index.state().model().graph.transition.transpose());
    EXPECT_GT(compute_overlap(index.search(queries).ids, expected.ids), 0.9);
    EXPECT_EQ(index.search(make_vector_dataset(points.slice(999, 1))).ids(0, 0), 999);
  }
}

TEST(Index, AListDoesNotDependOnEarlierQueries) {
  for (const std::size_t items : {300, 1500}) {
    const Dataset data = make_vector_dataset(make_blobs(items, 8, 5, 1));
    const MatrixView<float> queries = make_blobs(60, 8, 5, 1, 2);
    const Ranking batched = Index(data).search(make_vector_dataset(queries));
    const Index index(data);
    for (std::size_t q = 60; q-- > 0;) {
      const Ranking single = index.search(make_vector_dataset(queries.slice(q, 1)));
      EXPECT_TRUE(std::ranges::equal(single.ids.row(0), batched.ids.row(q)));
      EXPECT_TRUE(std::ranges::equal(single.scores.row(0), batched.scores.row(q)));
    }
  }
}

TEST(Index, AnUpdateInvalidatesTheSolverCache) {
  const MatrixView<float> points = make_blobs(1000, 8, 5, 1);
  const Dataset queries = make_vector_dataset(make_blobs(30, 8, 5, 1, 2));
  for (const auto& [first, more] : {std::pair{300, 1}, {800, 1}, {800, 200}}) {
    Index warm(make_vector_dataset(points.slice(0, first)));
    Index cold(make_vector_dataset(points.slice(0, first)));
    const Index old = warm;
    const Ranking before = warm.search(queries);
    for (Index* index : {&warm, &cold}) index->add(make_vector_dataset(points.slice(first, more)));
    EXPECT_EQ(warm.search(queries).scores, cold.search(queries).scores);
    EXPECT_EQ(old.search(queries).scores, before.scores);
  }
}

// In a normalized graph, the roots of the degrees are an eigenvector, with the damping as its
// eigenvalue.
TEST(Index, StaysNormalizedThroughIncrementalUpdates) {
  const MatrixView<float> points = make_blobs(1020, 6, 4, 1);
  Index index(make_vector_dataset(points.slice(0, 1000)));
  const auto expect_normalized = [&] {
    const Graph& graph = index.state().model().graph;
    ASSERT_GT(index.state().changed_node_count, 0U);
    const SparseMatrix& a = graph.transition;
    for (const Id i : index.state().model().nodes.list_live_nodes()) {
      double sum = 0;
      for (const Id j : a.row_columns(i)) sum += a.at(i, j) * std::sqrt(graph.degrees[j]);
      EXPECT_NEAR(sum / std::sqrt(graph.degrees[i]), graph.damping, 1e-9);
    }
  };
  index.add(make_vector_dataset(points.slice(1000, 10)));
  expect_normalized();
  index.remove(make_id_range(995, 1005));
  expect_normalized();
  index.add(make_vector_dataset(points.slice(1010, 10)));
  expect_normalized();
}

TEST(Index, NeverReturnsARemovedItem) {
  const Dataset data = make_vector_dataset(make_blobs(600, 4, 3, 1));
  Index index(data);
  const Index before = index;
  for (const auto& [begin, end] : {std::pair{0, 10}, {10, 400}, {400, 599}}) {
    index.remove(make_id_range(begin, end));
    check_index_state(index.state());
    for (const SearchOptions options : {SearchOptions{.top = 20}, {.top = kAll}, {.plain = true}}) {
      const Ranking lists = index.search(make_vector_dataset(data.values().slice(0, 15)), options);
      expect_valid_lists(lists, false);
      EXPECT_GE(std::ranges::min(lists.ids.values()), end);
      EXPECT_EQ(lists.ids.cols(), std::min<std::size_t>(options.top, 600 - end));
    }
  }
  EXPECT_INPUT_ERROR(index.search(make_id_range(3, 4)), "item 3 has been removed");
  EXPECT_INPUT_ERROR(index.remove(make_id_range(599, 601)), "no item 600");
  index.remove(make_id_range(599, 600));
  EXPECT_EQ(index.search(data).ids.cols(), 0U);
  EXPECT_EQ(index.add(make_vector_dataset(data.values().slice(0, 2))), 600);
  EXPECT_THAT(index.search(make_id_range(600, 601)).ids.values(), testing::ElementsAre(601));
  EXPECT_EQ(before.size(), 600U);
}

// Item i is point i % 100.
Dataset repeat_points(const MatrixView<float>& points, std::size_t begin, std::size_t end) {
  std::vector<Id> rows = make_id_range(begin, end);
  for (Id& row : rows) row %= 100;
  return make_vector_dataset(points.gather(rows));
}

TEST(Index, RanksAddedDuplicatesAsRerankDoes) {
  const MatrixView<float> points = make_blobs(100, 4, 3, 1);
  const Dataset all = repeat_points(points, 0, 3000);
  const Dataset queries = make_vector_dataset(make_blobs(9, 4, 3, 1, 2));
  Index grown(repeat_points(points, 0, 100));
  EXPECT_EQ(grown.add(repeat_points(points, 100, 2999)), 100);
  EXPECT_EQ(grown.add(repeat_points(points, 2999, 3000)), 2999);
  for (const Index& index : {Index(all), grown}) {
    check_index_state(index.state());
    EXPECT_EQ(index.info().diagnostics.largest_component, 3000U);
    EXPECT_EQ(index.search(queries, {.top = 200}).ids, rerank(all, queries, {.top = 200}).ids);
    EXPECT_EQ(index.search(queries, {.plain = true}).ids, plain_ranking(all, queries, 100).ids);
    const Dataset distances(compute_distance_matrix(queries.values(), all.values()),
                            {.kind = Kind::distances});
    EXPECT_EQ(index.search(distances).ids, rerank(all, distances).ids);
    EXPECT_EQ(index.search(distances, {.plain = true}).ids, plain_ranking(all, queries, 100).ids);
  }
}

TEST(Index, KeepsANodeUntilItsLastItemIsRemoved) {
  const MatrixView<float> points = make_blobs(101, 4, 3, 1);
  const Dataset first = make_vector_dataset(points.slice(0, 1));
  Index index(repeat_points(points, 0, 300));
  index.remove(std::vector<Id>{0, 200});
  EXPECT_EQ(index.search(first).ids(0, 0), 100);
  index.remove(std::vector<Id>{100});
  check_index_state(index.state());
  const Ranking lists = index.search(first, {.top = kAll});
  expect_valid_lists(lists, false);
  EXPECT_EQ(lists.ids.cols(), 297U);
  for (const Id item : lists.ids.values()) EXPECT_NE(item % 100, 0);

  EXPECT_EQ(index.add(make_vector_dataset(points.gather(std::vector<Id>{100, 0, 5, 0}))), 300);
  EXPECT_THAT(index.search(first, {.top = 2}).ids.values(), testing::ElementsAre(301, 303));
  EXPECT_THAT(index.search(make_id_range(302, 303), {.top = 3}).ids.values(),
              testing::ElementsAre(5, 105, 205));
  std::vector<Id> others = make_id_range(0, 304);
  std::erase_if(others,
                [&](Id item) { return !index.contains(item) || item == 301 || item == 303; });
  index.remove(others);
  for (const bool plain : {false, true}) {
    EXPECT_THAT(index.search(make_id_range(301, 302), {.plain = plain}).ids.values(),
                testing::ElementsAre(303));
  }
  index.remove(std::vector<Id>{301, 303});
  EXPECT_EQ(index.add(first), 304);
  EXPECT_THAT(index.search(first).ids.values(), testing::ElementsAre(304));
}

TEST(Index, HandlesNearDuplicatesAfterTheirRepresentativesAreRemoved) {
  const Dataset data = make_vector_dataset(make_near_duplicates(make_rings(200), 10));
  const Dataset queries = make_vector_dataset(make_rings(20, 2));
  Index index(data, {.neighbors = 24});  // more would join rings of only 100 distinct points
  EXPECT_EQ(index.search(queries, {.top = 300}).ids,
            rerank(data, queries, {300, {.neighbors = 24}}).ids);
  EXPECT_LT(compute_precision(index.search(queries, {.top = 300, .plain = true}), 2), 0.8);
  EXPECT_GT(compute_precision(index.search(queries, {.top = 300}), 2), 0.97);

  index.remove(make_id_range(0, 20));
  const Ranking members = index.search(make_id_range(200, 220), {.top = 300});
  EXPECT_GT(compute_precision(members, 2), 0.97);
  EXPECT_THAT(members.scores.values(), testing::Each(testing::Gt(0)));
}

TEST(Index, RejectsDuplicateNamesWithoutChanging) {
  const Dataset two = make_vector_dataset(make_blobs(2, 3, 1, 0));
  using Names = std::vector<std::string>;
  Index index(two, {}, Names{"a", "b"});
  EXPECT_INPUT_ERROR(index.add(two, Names{"c", "a"}), "already has an item named 'a'");
  EXPECT_INPUT_ERROR(index.add(two), "a name for each");
  index.remove(make_id_range(0, 1));
  index.add(two, Names{"c", "a"});
  EXPECT_EQ(index.names(), (Names{"a", "b", "c", "a"}));
}

TEST(Index, IvfSearchIsBatchIndependentAfterUpdates) {
  const MatrixView<float> points = make_blobs(6300, 4, 6, 3);
  const MatrixView<float> queries = points.slice(6200, 100);
  Index index = build_ivf_index(make_vector_dataset(points.slice(0, 6000)));
  index.add(make_vector_dataset(points.slice(6000, 200)));
  index.remove(make_id_range(0, 50));
  check_index_state(index.state());
  const Ranking batched = index.search(make_vector_dataset(queries), {.top = 24, .plain = true});
  Matrix<Id> exact =
      plain_ranking(make_vector_dataset(points.slice(50, 6150)), make_vector_dataset(queries), 24)
          .ids;
  for (Id& item : exact.values()) item += 50;
  EXPECT_GT(compute_overlap(batched.ids, exact), 0.95);
  for (std::size_t q = 0; q < 100; ++q) {
    const Ranking single =
        index.search(make_vector_dataset(queries.slice(q, 1)), {.top = 24, .plain = true});
    EXPECT_TRUE(std::ranges::equal(single.ids.row(0), batched.ids.row(q)));
  }
}

// The three list lengths select the row cache, a local solve and an exact one.
TEST(Index, SearchesFromManyThreadsAtOnce) {
  const Index index = build_ivf_index(make_vector_dataset(make_blobs(1100, 3, 6, 5)));
  const Dataset queries = make_vector_dataset(make_blobs(12, 3, 6, 5));
  std::vector<Ranking> results(8);
  {
    std::vector<std::jthread> threads(4);
    for (std::size_t t = 0; t < 4; ++t) {
      threads[t] = std::jthread([&, t] {
        results[2 * t] = index.search(queries, {.top = 30});
        results[2 * t + 1] = index.search(make_id_range(0, 5), {.top = t < 2 ? 200U : 400U});
      });
    }
  }
  for (std::size_t t = 0; t < 4; ++t) {
    EXPECT_EQ(results[2 * t].ids, index.search(queries, {.top = 30}).ids);
    EXPECT_EQ(results[2 * t + 1].ids, results[t < 2 ? 1 : 5].ids);
  }
}

}  // namespace
}  // namespace twinwalk
