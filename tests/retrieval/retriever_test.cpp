#include "core/indices.hpp"
#include "retrieval/lists.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "twinwalk/retrieval/index.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk {
namespace {

// Returns each query's k nearest among every tenth item, as a database with a filter would.
NeighborTable find_filtered_candidates(const Dataset& data, const Dataset& queries, std::size_t k) {
  std::vector<Id> allowed = make_id_range(0, data.size());
  std::erase_if(allowed, [](Id item) { return item % 10 != 3; });
  NeighborTable table = find_neighbors(data.subset(allowed), queries, k);
  remap_ids(table.ids.values(), allowed);
  return table;
}

TEST(Retriever, RanksOnlyTheCandidatesOfANeighborList) {
  for (const std::size_t n : {300, 1500, 13'000}) {  // dense, row cache, local
    const Dataset data = make_vector_dataset(make_blobs(n, 6, 3, 1));
    NeighborTable table =
        find_filtered_candidates(data, make_vector_dataset(make_blobs(8, 6, 3, 1, 2)), 30);
    std::ranges::fill(table.ids.row(1).subspan(4), kNoItem);
    std::ranges::fill(table.ids.row(2), kNoItem);
    const Dataset candidates(table.ids, table.distances);
    const Index index(data);
    for (const Ranking& lists :
         {index.search(candidates), index.search(candidates, {.plain = true}),
          rerank(data, candidates),
          Index(Dataset(plain_ranking(data, 30).ids, {})).search(candidates)}) {
      ASSERT_EQ(lists.ids.cols(), 30U);
      for (std::size_t q = 0; q < 8; ++q) {
        EXPECT_THAT(strip_padding(lists.ids.row(q)),
                    testing::UnorderedElementsAreArray(strip_padding(table.ids.row(q))));
        EXPECT_TRUE(std::ranges::is_sorted(lists.scores.row(q), std::greater()));
      }
    }
    const Ranking expanded = index.search(candidates, {.expand = true});
    expect_valid_lists(expanded, false);
    EXPECT_EQ(expanded.ids.cols(), 100U);
    EXPECT_EQ(expanded.ids, rerank(data, candidates, {.expand = true}).ids);
  }
}

TEST(Retriever, DoesNotReturnAnUnlistedDuplicateOrARemovedCandidate) {
  std::vector<Id> rows = make_id_range(0, 300);
  for (Id& row : rows) row %= 100;
  Index index(make_vector_dataset(MatrixView<float>(make_blobs(100, 4, 2, 1)).gather(rows)));
  index.remove(std::vector<Id>{7});
  const Dataset candidates(Matrix<Id>(1, 4, {105, 7, 206, 106}), {});
  for (const bool plain : {false, true}) {
    const Ranking lists = index.search(candidates, {.plain = plain});
    EXPECT_THAT(lists.ids.values(), testing::UnorderedElementsAre(105, 106, 206, kNoItem));
    EXPECT_EQ(lists.ids(0, 3), kNoItem);
  }
}

TEST(Retriever, AListInOneViewRestrictsAFusedQuery) {
  const std::vector<Dataset> views{make_vector_dataset(make_blobs(400, 6, 4, 2, 1)),
                                   make_vector_dataset(make_blobs(400, 6, 4, 2, 2))};
  const std::vector<Id> rows{0, 1, 2};
  const NeighborTable table = find_filtered_candidates(views[0], views[0].select_queries(rows), 20);
  const std::vector<Dataset> queries{Dataset(table.ids, table.distances),
                                     views[1].select_queries(rows)};
  const Ranking lists = rerank(views, queries);
  for (const Id q : rows) {
    EXPECT_THAT(lists.ids.row(q), testing::UnorderedElementsAreArray(table.ids.row(q)));
  }
}

TEST(Retriever, DistanceQueriesWalkPastDuplicates) {
  std::vector<Id> rows = make_id_range(0, 600);
  for (Id& row : rows) row /= 30;
  const MatrixView<float> items = MatrixView<float>(make_blobs(20, 8, 1, 0)).gather(rows);
  const DataOptions distances{.kind = Kind::distances};
  const Ranking lists = rerank(
      Dataset(compute_distance_matrix(items, items), distances),
      Dataset(compute_distance_matrix(make_blobs(3, 8, 1, 0, 2), items), distances), {.top = 300});
  EXPECT_THAT(lists.scores.values(), testing::Each(testing::Gt(0)));
}

}  // namespace
}  // namespace twinwalk
