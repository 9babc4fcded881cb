#include "twinwalk/learning/cluster.hpp"

#include <set>

#include "learning/point_set.hpp"
#include "twinwalk/metrics/partition.hpp"

namespace twinwalk {
namespace {

using testing::ElementsAre;

TEST(Cluster, SeparatesAndCountsMoonsAndUnequalGaussians) {
  const PointSet unequal =
      PointSet(8).add_gaussian(0, 500, 0, 12).add_gaussian(1, 80, 1, 12).add_gaussian(2, 30, 2, 12);
  for (const PointSet& points : {make_moons(150), unequal, make_three_groups(8)}) {
    const std::size_t count = points.groups.back() + 1;
    EXPECT_EQ(cluster(points.to_dataset(), {.clusters = count}).labels, points.groups);
    EXPECT_EQ(cluster(points.to_dataset()).labels, points.groups);
  }
}

TEST(Cluster, DoesNotSplitSeparateElongatedClusters) {
  PointSet points = make_moons(4000);
  std::normal_distribution<float> noise(0, 0.03F);
  for (float& value : points.values) value += noise(points.random);
  EXPECT_EQ(cluster(points.to_dataset()).labels, points.groups);
}

TEST(Cluster, CountsClustersWithinComponents) {
  PointSet points(3);
  for (Id group = 0; group < 10; ++group) {  // two rows of five, which touch
    points.add_gaussian(group, 300, 0, 5.5F * group + (group < 5 ? 0 : 50));
  }
  EXPECT_THAT(cluster(points.to_dataset()).clusters,
              testing::AllOf(testing::Ge(10), testing::Le(13)));
}

TEST(Cluster, SupportsThePaperGraph) {
  const PointSet points = make_moons(100);
  EXPECT_EQ(cluster(points.to_dataset(), {2, 50, {.preset = Preset::paper}}).labels, points.groups);
}

TEST(Cluster, OutliersDoNotCountAsARequestedCluster) {
  const PointSet points = PointSet(4)
                              .add_gaussian(0, 200, 0, 0)
                              .add_gaussian(1, 200, 0, 6)
                              .add_gaussian(0, 1, 1, 500)
                              .add_gaussian(0, 2, 2, 900);
  const Clustering result = cluster(points.to_dataset(), {.clusters = 2});
  EXPECT_GT(score_partition(result.labels, points.groups).matched_accuracy, 0.97);
}

TEST(Cluster, NeverSplitsOneComponentWhileMergingOthers) {
  const PointSet points = make_three_groups(60);
  for (const std::size_t count : {1, 2, 5}) {
    const Clustering result = cluster(points.to_dataset(), {.clusters = count});
    EXPECT_EQ(result.clusters, count);
    std::set<std::pair<Id, Id>> pairs;
    for (std::size_t i = 0; i < 180; ++i) pairs.emplace(result.labels[i], points.groups[i]);
    EXPECT_EQ(pairs.size(), std::max<std::size_t>(count, 3));
  }
}

TEST(Cluster, HandlesFewItemsAndOnlyDuplicates) {
  EXPECT_THAT(cluster(PointSet(2).add_gaussian(0, 1, 0, 0).to_dataset()).labels, ElementsAre(0));
  EXPECT_THAT(cluster(PointSet(2).add_gaussian(0, 3, 0, 0).to_dataset(), {.clusters = 3}).labels,
              ElementsAre(0, 1, 2));
  const PointSet duplicates = PointSet(2).add_gaussian(0, 50, 0, 1, 0).add_gaussian(1, 50, 0, 2, 0);
  EXPECT_EQ(cluster(duplicates.to_dataset(), {.clusters = 2}).labels, duplicates.groups);
  EXPECT_INPUT_ERROR(cluster(duplicates.to_dataset(), {.clusters = 101}), "only 100 items");
  EXPECT_INPUT_ERROR(cluster(duplicates.to_dataset(), {.clusters = 0}), "at least 1");
}

TEST(Cluster, MergesExactDuplicatesAndCountsTheirItems) {
  const PointSet points = make_repeated_moons();
  EXPECT_EQ(cluster(points.to_dataset(), {.clusters = 2}).labels, points.groups);
  const PointSet heavy = PointSet(4)
                             .add_gaussian(0, 4000, 0, 0)
                             .add_gaussian(1, 900, 0, 30, 0);  // one node, but no outlier
  EXPECT_EQ(cluster(heavy.to_dataset(), {.clusters = 2}).labels, heavy.groups);
}

TEST(Cluster, IsDeterministicOnALargeGraph) {
  const Dataset data(make_blobs(2500, 6, 5, 2));
  const auto run_task = [&] { return cluster(data, {.clusters = 5}); };
  const Clustering one = run_with_threads(1, run_task);
  const Clustering two = run_with_threads(2, run_task);
  EXPECT_EQ(one.labels, two.labels);
  EXPECT_EQ(one.embedding, two.embedding);
}

TEST(Cluster, MergesNearDuplicatesWhetherOrNotTheyFillTheLists) {
  for (const std::size_t min_count : {1, 10, 30}) {
    const PointSet points = make_repeated_moons(min_count).add_jitter(1e-3F);
    EXPECT_EQ(cluster(points.to_dataset(), {.clusters = 2}).labels, points.groups) << min_count;
  }
}

TEST(Cluster, DoesNotMergeManyWellSeparatedClasses) {
  const Clustering result = cluster(Dataset(make_blobs(40 * 50, 8, 40, 15)), {.clusters = 40});
  for (Id i = 0; i < 40 * 50; ++i) ASSERT_EQ(result.labels[i], i % 40);
}

TEST(Cluster, ReportsSearchAndSolver) {
  const Diagnostics diagnostics = cluster(Dataset(make_blobs(60, 32, 2, 1))).diagnostics;
  EXPECT_EQ(diagnostics.search, "flat");
  EXPECT_EQ(diagnostics.solver, "chebyshev");
}

TEST(Cluster, GivesTheSameResultOnOneAndTwoThreads) {
  const Dataset data(make_blobs(200, 4, 3, 1));
  const auto run_task = [&] { return cluster(data, {.clusters = 3}); };
  const Clustering one = run_with_threads(1, run_task);
  const Clustering two = run_with_threads(2, run_task);
  EXPECT_EQ(one.labels, two.labels);
  EXPECT_EQ(one.embedding, two.embedding);
}

}  // namespace
}  // namespace twinwalk
