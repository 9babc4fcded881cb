#include "core/indices.hpp"
#include "core/statistics.hpp"
#include "retrieval/lists.hpp"
#include "twinwalk/retrieval/distances.hpp"
#include "twinwalk/retrieval/index.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk {
namespace {

std::vector<float> get_best_scores(const Ranking& lists) {
  std::vector<float> scores(lists.scores.rows());
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i] = lists.scores(i, 0);
  return scores;
}

TEST(Scoring, AShortListIsAPrefixOfALongerOne) {
  for (const std::size_t n : {300, 2000}) {
    const Dataset data = make_vector_dataset(make_blobs(n, 12, 8, 1));
    const Ranking longer = rerank(data, {.top = 100});
    const Ranking shorter = rerank(data, {.top = 10});
    for (std::size_t i = 0; i < n; ++i) {
      ASSERT_THAT(shorter.ids.row(i), testing::ElementsAreArray(longer.ids.row(i).first(10)));
      ASSERT_THAT(shorter.scores.row(i), testing::ElementsAreArray(longer.scores.row(i).first(10)));
    }
    EXPECT_THAT(longer.scores.values(),
                testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(1))));
  }
}

TEST(Scoring, AScoreBelongsToItsItemUnderEitherSolver) {
  const Dataset data = make_vector_dataset(make_blobs(1500, 12, 8, 1));
  const Index index(data);
  const std::vector<Id> items = make_id_range(0, 50);
  const Ranking local = index.search(items, {.top = 10});
  const Ranking exact = index.search(items, {.top = kAll});
  std::vector<float> ratios;
  for (const Id i : items) {
    for (std::size_t r = 0; const Id item : local.ids.row(i)) {
      const auto rank = std::ranges::find(exact.ids.row(i), item) - exact.ids.row(i).begin();
      ratios.push_back(local.scores(i, r++) / exact.scores(i, rank));
    }
  }
  EXPECT_GT(find_quantile(ratios, 0.05), 0.9);
  EXPECT_LT(find_quantile(ratios, 0.95), 1.1);
}

TEST(Scoring, ComparesAcrossQueries) {
  const MatrixView<float> points = make_blobs(640, 16, 8, 3);
  const Index index(make_vector_dataset(points.slice(0, 600)));
  const auto search = [&](const MatrixView<float>& queries) {
    return get_best_scores(index.search(make_vector_dataset(queries), {.top = 5}));
  };
  EXPECT_THAT(search(points.slice(0, 40)), testing::Each(1.0F)) << "an exact duplicate";
  EXPECT_GT(std::ranges::min(search(points.slice(600, 40))),
            std::ranges::max(search(make_blobs(40, 16, 40, 4, 5))));
}

TEST(Scoring, DoesNotLoseToPlainSearchOnOverlappingGaussians) {
  const Dataset data = make_vector_dataset(make_blobs(3000, 8, 10, 1.2F));
  for (const std::size_t top : {10, 100}) {
    EXPECT_GT(compute_precision(rerank(data, {.top = top}), 10),
              compute_precision(plain_ranking(data, top), 10) - 0.01);
  }
}

TEST(Scoring, RerankedDistancesRestoreTheOrderAndKeepFarQueriesFar) {
  const MatrixView<float> points = make_blobs(210, 8, 4, 2);
  const MatrixView<float> items = points.slice(0, 200);
  Matrix<float> queries = points.gather(make_id_range(200, 210));
  queries(9, 0) = 1000;
  const DataOptions options{.kind = Kind::distances};
  const Dataset data(compute_distance_matrix(items, items), options);
  const Dataset query_data(compute_distance_matrix(queries, items), options);
  const Matrix<float> distances = compute_reranked_distances(data, query_data);
  const Ranking lists = rerank(data, query_data, {.top = kAll});
  for (std::size_t q = 0; q < 9; ++q) {
    EXPECT_TRUE(
        std::ranges::is_sorted(lists.ids.row(q), {}, [&](Id j) { return distances(q, j); }));
    EXPECT_GT(std::ranges::min(distances.row(9)), 100 * std::ranges::min(distances.row(q)));
  }
}

}  // namespace
}  // namespace twinwalk
