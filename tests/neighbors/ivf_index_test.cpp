#include "neighbors/vector_search.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "twinwalk/core/run.hpp"

namespace twinwalk {
namespace {

TEST(Ivf, ReachesAndReportsItsRecallOnAnyThreadCount) {
  for (const std::size_t dimensions : {4, 40}) {  // the second has little structure to use
    const Dataset data = make_vector_dataset(make_blobs(5000, dimensions, 3, 1));
    const NeighborTable found = find_neighbors(data, 10, Search::approximate);
    const double recall = compute_overlap(found.ids, find_neighbors(data, 10, Search::exact).ids);
    EXPECT_GT(recall, 0.955);
    EXPECT_NEAR(found.recall.value_or(0), recall, 0.015);
    const RunScope one_thread({.threads = 1});
    EXPECT_EQ(find_neighbors(data, 10, Search::approximate).ids, found.ids);
  }
}

TEST(Ivf, KeepsItsRecallWhenMostItemsAreDuplicates) {
  Matrix<float> points = make_blobs(3000, 6, 1, 0);
  std::fill_n(points.data(), 2500 * 6, 0.5F);
  const NeighborTable found = find_neighbors(make_vector_dataset(points), 10, Search::approximate);
  EXPECT_EQ(std::count(found.distances.data(), found.distances.data() + 25000, 0.0F), 25000);
  EXPECT_GT(found.recall.value_or(0), 0.95);
}

TEST(Ivf, UpdateAddsPromotesAndRemovesItems) {
  const MatrixView<float> points = make_blobs(8200, 10, 40, 3);
  std::vector<Id> representative_of = make_id_range(0, 8000);
  representative_of[7] = 3;
  const SearchAndTable built =
      VectorSearch::build({.first = points.slice(0, 8000)}, ItemSet(representative_of),
                          Metric::euclidean, 10, Search::approximate);
  const auto& search = dynamic_cast<const VectorSearch&>(*built.search);
  ASSERT_TRUE(select_nprobe(search.ivf().value_or(IvfIndex()), 11));

  representative_of = make_id_range(0, 8200);
  std::fill_n(representative_of.begin(), 7, kNoItem);  // item 7 replaces its representative
  const ItemSet items(representative_of);
  const VectorStore vectors{.first = points.slice(0, 8000), .added = points.slice(8000, 200)};
  const SearchAndTable updated = search.update(vectors, items, 10);
  std::vector<Id> added = make_id_range(7999, 8200);
  added[0] = 7;
  const VectorSearch exact(vectors, items, Metric::euclidean, Search::exact);
  ASSERT_EQ(updated.table.ids.rows(), added.size());
  EXPECT_GT(compute_overlap(updated.table.ids, exact.search_items(added, 10).ids), 0.93);
  EXPECT_EQ(updated.table.ids, updated.search->search_items(added, 10).ids);
  const auto& updated_search = dynamic_cast<const VectorSearch&>(*updated.search);
  std::vector<Id> members = updated_search.ivf().value_or(IvfIndex()).lists.members;
  std::ranges::sort(members);
  EXPECT_EQ(members, items.representatives);

  const auto empty = updated_search.update(vectors, ItemSet(std::vector(8200, kNoItem)), 10).search;
  const Queries queries =
      empty->prepare_queries(std::vector{make_vector_dataset(points.slice(0, 2))});
  EXPECT_EQ(empty->search_queries(queries, make_id_range(0, 2), 3).ids, Matrix<Id>(2, 3, kNoItem));
}

}  // namespace
}  // namespace twinwalk
