#include <cmath>

#include "samples.hpp"
#include "twinwalk/neighbors/merge.hpp"

namespace twinwalk {
namespace {

TEST(MergeNeighbors, OffsetsIdsAndSkipsPadding) {
  std::vector<PartialTable> tables{
      {Matrix<Id>(1, 2, {1, 0}), Matrix<float>(1, 2, {1, 3}), 0},
      {Matrix<Id>(1, 2, {0, kNoItem}), Matrix<float>(1, 2, {2, INFINITY}), 10}};
  EXPECT_EQ(merge_neighbors(tables, 9).ids, Matrix<Id>(1, 4, {1, 10, 0, kNoItem}));
  tables[1].distances = Matrix<float>(1, 3);
  EXPECT_INPUT_ERROR(merge_neighbors(tables, 2), "1 × 3 distances");
}

}  // namespace
}  // namespace twinwalk
