#include "neighbors/precomputed_search.hpp"

#include "core/indices.hpp"
#include "references.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

TEST(PrecomputedSearch, ReadsPaddedSquaredTablesWithOrWithoutSelfMatches) {
  const Matrix<Id> ids(3, 4, {0, 2, 1, -1, 2, 2, 0, -1, 1, 2, -1, -1});
  const Matrix<float> squared_distances(3, 4, {0, 4, 9, 3e38F, 0, 0, 9, -1, 0, 0, INFINITY, NAN});
  const NeighborTable table = find_neighbors(Dataset(ids, squared_distances, {.squared = true}), 5);
  EXPECT_EQ(table.ids, Matrix<Id>(3, 2, {2, 1, 2, 0, 1, -1}));
  EXPECT_EQ(table.distances, Matrix<float>(3, 2, {2, 3, 0, 3, 0, INFINITY}));
  EXPECT_INPUT_ERROR(find_neighbors(Dataset(Matrix<Id>(2, 1, {1, 2}), {}), 1),
                     "row 1: there is no item 2");
  EXPECT_INPUT_ERROR(find_neighbors(Dataset(Matrix<float>(2, 3), {.kind = Kind::distances}), 1),
                     "2 × 3");
}

TEST(PrecomputedSearch, AssignsRankDistancesAfterDroppingSelfMatches) {
  const NeighborTable table =
      find_neighbors(Dataset(Matrix<Id>(3, 3, {0, 1, 2, 2, 1, 0, 1, 0, -1}), {}), 2);
  EXPECT_EQ(table.ids, Matrix<Id>(3, 2, {1, 2, 2, 0, 1, 0}));
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(table.distances(i, 0), get_rank_distance(1));
    EXPECT_EQ(table.distances(i, 1), get_rank_distance(2));
  }
}

TEST(PrecomputedSearch, MapsDuplicatesToRepresentativesAndSkipsRemovedItems) {
  const PrecomputedSearch search(std::nullopt, ItemSet(std::vector{0, kNoItem, 0, 3}));
  const Dataset lists(Matrix<Id>(1, 4, {1, 2, 3, 0}), Matrix<float>(1, 4, {1, 2, 3, 4}));
  const Dataset matrix(Matrix<float>(1, 4, {4, 1, 2, 3}), {.kind = Kind::distances});
  for (const Dataset& data : {lists, matrix}) {
    const NeighborTable table =
        search.search_queries(search.prepare_queries({&data, 1}), std::vector{0}, 3);
    EXPECT_EQ(table.ids, Matrix<Id>(1, 3, {0, 3, kNoItem}));
    EXPECT_EQ(table.distances, Matrix<float>(1, 3, {2, 3, INFINITY}));
  }
}

TEST(PrecomputedSearch, ReadsNewItemsWithOrWithoutColumnsForEachOther) {
  const PrecomputedSearch search(std::nullopt, ItemSet(4));
  const auto search_new_items = [&](Matrix<float> rows) {
    return search.search_new_items(Dataset(std::move(rows), {.kind = Kind::distances}), 2).ids;
  };
  EXPECT_EQ(search_new_items({2, 2, {5, 4, 2, 3}}), Matrix<Id>(2, 2, {1, 0, 0, 1}));
  EXPECT_EQ(search_new_items({2, 4, {5, 4, 0, 1, 2, 3, 1, 0}}), Matrix<Id>(2, 2, {3, 1, 2, 0}));
  EXPECT_INPUT_ERROR(search_new_items({2, 3, 1.0F}), "each of the 4 items");
}

}  // namespace
}  // namespace twinwalk
