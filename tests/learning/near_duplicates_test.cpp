#include "graph/near_duplicates.hpp"

#include "learning/numbering.hpp"
#include "learning/point_set.hpp"

namespace twinwalk {
namespace {

// Appends `count` groups of `size` points, one unit apart along a line.
void add_groups(PointSet& points, std::size_t count, std::size_t size, float deviation) {
  for (std::size_t g = 0; g < count; ++g) {
    const Id group = points.groups.empty() ? 0 : points.groups.back() + 1;
    points.add_gaussian(group, size, 0, static_cast<float>(group), deviation);
  }
}

// Returns the groups numbered by first occurrence, as PointSet::groups is.
std::optional<std::vector<Id>> detect_groups(const PointSet& points, float max_closed_radius) {
  const NeighborTable table = find_neighbors(points.to_dataset(), 10);
  auto groups = find_near_duplicates({table.ids, table.distances}, max_closed_radius);
  if (groups) relabel_by_first_occurrence(*groups, groups->size());
  return groups;
}

TEST(NearDuplicates, FindsMutualGroupsOnlyIfTheyAreCommon) {
  PointSet points(8);
  add_groups(points, 30, 4, 1e-3F);
  EXPECT_EQ(detect_groups(points, 0), points.groups);
  add_groups(points, 200, 1, 1e-3F);
  EXPECT_EQ(detect_groups(points, 0), std::nullopt);
}

TEST(NearDuplicates, FindsClosedGroupsOnlyBelowMaxClosedRadius) {
  PointSet points(8);
  add_groups(points, 30, 15, 1e-3F);
  EXPECT_EQ(detect_groups(points, 0), std::nullopt);
  EXPECT_EQ(detect_groups(points, 1e-3F), std::nullopt);
  EXPECT_EQ(detect_groups(points, 1e-2F), points.groups);
}

TEST(NearDuplicates, CommonMutualGroupsAdmitClosedGroupsOfAnyRadius) {
  PointSet points(8);
  add_groups(points, 30, 4, 1e-4F);
  add_groups(points, 30, 15, 1e-2F);
  EXPECT_EQ(detect_groups(points, 1e-3F), points.groups);
}

TEST(NearDuplicates, AcceptsPaddedAndEmptyRows) {
  NeighborTable table = make_empty_table(5, 3);
  for (Id i = 0; i < 4; ++i) {  // the pairs (0, 1) and (2, 3); node 4 has no neighbors
    table.ids(i, 0) = i ^ 1;
    table.distances(i, 0) = 1;
    table.ids(i, 1) = i ^ 2;
    table.distances(i, 1) = 10;
  }
  for (const float max_closed_radius : {0.0F, 100.0F}) {
    EXPECT_EQ(find_near_duplicates({table.ids, table.distances}, max_closed_radius),
              (std::vector<Id>{0, 0, 2, 2, 4}));
  }
}

}  // namespace
}  // namespace twinwalk
