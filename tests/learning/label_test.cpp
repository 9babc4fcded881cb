#include "twinwalk/learning/label.hpp"

#include <algorithm>
#include <numeric>

#include "learning/point_set.hpp"
#include "references.hpp"
#include "twinwalk/diffusion/diffusion.hpp"
#include "twinwalk/metrics/partition.hpp"

namespace twinwalk {
namespace {

using testing::Each;
using testing::ElementsAre;
using Known = std::vector<KnownLabel>;

TEST(Label, FollowsTwoMoonsFromOneLabelEach) {
  const PointSet points = make_moons(150);
  const Labeling result = label(points.to_dataset(), Known{{0, 0}, {150, 1}});
  EXPECT_EQ(result.labels, points.groups);
  EXPECT_THAT(result.confidence, Each(testing::Gt(0.5)));
}

TEST(Label, LeavesDistantGroupWithoutLabelsUnlabeled) {
  for (const Id size : {8, 15, 100}) {
    const Labeling result = label(make_three_groups(size).to_dataset(), Known{{0, 7}, {size, 3}});
    EXPECT_THAT(result.classes, ElementsAre(3, 7));
    for (Id i = 0; i < 3 * size; ++i) {
      ASSERT_EQ(result.labels[i], i < size ? 7 : i < 2 * size ? 3 : kNoItem) << size;
      ASSERT_NEAR(result.confidence[i], i < 2 * size, 1e-2);
    }
  }
}

TEST(Label, PropagatesAcrossNearDuplicateGroups) {
  const PointSet single = make_moons(60);
  PointSet points(2);
  for (std::size_t i = 0; i < 600; ++i) {
    points.add_point(i >= 300, single.values[i / 5 * 2] + 1e-4 * (i % 5),
                     single.values[i / 5 * 2 + 1]);
  }
  EXPECT_EQ(label(points.to_dataset(), Known{{0, 0}, {300, 1}}).labels, points.groups);
}

TEST(Label, MergesExactDuplicates) {
  const PointSet points = make_repeated_moons();
  const auto last = static_cast<Id>(points.groups.size() - 1);
  const Labeling result = label(points.to_dataset(), Known{{5, 0}, {last, 1}});
  EXPECT_EQ(result.labels, points.groups);
  EXPECT_EQ(result.diagnostics.duplicates, points.groups.size());

  const Labeling split =
      label(points.to_dataset(), Known{{0, 0}, {1, 0}, {2, 0}, {3, 1}, {last, 1}});
  EXPECT_EQ(split.labels[3], 1);
  EXPECT_THAT(split.shares.row(4), ElementsAre(0.75, 0.25));
}

TEST(Label, MergesExactDuplicatesInDistanceMatrix) {
  const PointSet points = make_repeated_moons(1);
  const Dataset distances(
      compute_distance_matrix(points.to_dataset().values(), points.to_dataset().values()),
      {.kind = Kind::distances});
  const Known known{{0, 0}, {static_cast<Id>(points.groups.size() - 1), 1}};
  EXPECT_EQ(label(distances, known).labels, points.groups);
}

TEST(Label, LabelsTheMiddleOfALongChain) {
  PointSet chain(2);
  for (int i = 0; i < 3000; ++i) chain.add_point(i >= 1500, i, 0);
  const Labeling result = label(chain.to_dataset(), Known{{0, 0}, {2999, 1}}, {{.damping = 0.98}});
  EXPECT_GT(score_partition(result.labels, chain.groups).accuracy, 0.995);
}

TEST(Label, SplitsTwoLargeRegionsAtTheBottleneck) {
  PointSet points(2);
  std::uniform_real_distribution<double> side(0, 1);
  points.add_point(0, 0.9, 0.5);  // this label is near the bottleneck, and the other far from it
  points.add_point(1, 2.3, 0.5);
  for (int i = 0; i < 10'000; ++i) {
    const double x = side(points.random);
    points.add_point(i % 2, x + 1.4 * (i % 2), side(points.random));
  }
  for (int i = 0; i < 40; ++i) points.add_point(i / 20, 1 + 0.01 * i, 0.5);
  const auto run_task = [&](std::size_t threads, const GraphOptions& graph) {
    return run_with_threads(
        threads, [&] { return label(points.to_dataset(), Known{{0, 0}, {1, 1}}, {graph}); });
  };
  const Labeling result = run_task(2, {});
  EXPECT_GT(score_partition(result.labels, points.groups).accuracy, 0.99);
  EXPECT_EQ(run_task(1, {}).shares, result.shares);
  EXPECT_LT(score_partition(run_task(2, {.damping = 0.99}).labels, points.groups).accuracy, 0.97);
}

TEST(Label, RecoversSmallClassDespiteImbalance) {
  const PointSet points = PointSet(6).add_gaussian(0, 600, 0, 0).add_gaussian(1, 40, 0, 6);
  for (const Id large_class_labels : {1, 30}) {
    Known known{{600, 1}, {601, 1}};
    for (Id i = 0; i < large_class_labels; ++i) known.push_back({i, 0});
    const Labeling result = label(points.to_dataset(), known);
    EXPECT_GT(std::count(result.labels.begin(), result.labels.begin() + 600, 0), 570);
    EXPECT_GT(std::count(result.labels.begin() + 600, result.labels.end(), 1), 36);
  }
}

TEST(Label, PreservesKnownLabelsAndNormalizesScores) {
  const Dataset data(make_blobs(200, 4, 40, 2));
  Known known{{40, 1}};  // contradicts its surroundings
  for (Id i = 0; i < 40; ++i) known.push_back({i, i});
  const Labeling result = run_with_threads(1, [&] { return label(data, known); });
  for (const auto& [item, expected] : known) EXPECT_EQ(result.labels[item], expected);
  for (std::size_t i = 0; i < 200; ++i) {
    EXPECT_NEAR(std::reduce(result.shares.row(i).begin(), result.shares.row(i).end()), 1, 1e-5);
  }
  EXPECT_EQ(run_with_threads(2, [&] { return label(data, known); }).shares, result.shares);
}

TEST(Label, PaperGraphGivesTheNearestLabelByAffinity) {
  const Graph graph = build_graph(Dataset(make_blobs(90, 3, 3, 1.5)), {.preset = Preset::paper});
  const Matrix<float> affinity = compute_dense_affinity(graph);
  const Labeling result = label(graph, Known{{0, 0}, {1, 1}, {2, 2}});
  for (std::size_t i = 3; i < 90; ++i) {
    const auto best = std::ranges::max_element(affinity.row(i).first(3));
    EXPECT_EQ(result.labels[i], *best > 0 ? best - affinity.row(i).begin() : kNoItem);
  }
}

TEST(Label, RejectsInvalidLabels) {
  const Dataset data(make_blobs(10, 2, 2, 5));
  EXPECT_INPUT_ERROR(label(data, {}), "no label is known");
  EXPECT_INPUT_ERROR(label(data, Known{{10, 0}}), "row 10, but there are 10 items");
  EXPECT_INPUT_ERROR(label(data, Known{{-1, 0}}), "row -1");
  EXPECT_INPUT_ERROR(label(data, Known{{1, -2}}), "classes count from 0");
  EXPECT_INPUT_ERROR(label(data, Known{{1, 0}, {1, 1}}), "row 1 is given two labels");
}

TEST(Label, MergesNearDuplicatesWhetherOrNotTheyFillTheLists) {
  for (const std::size_t min_count : {1, 10, 30}) {
    const PointSet points = make_repeated_moons(min_count).add_jitter(1e-3F);
    const Known known{{0, 0}, {static_cast<Id>(points.groups.size() - 1), 1}};
    EXPECT_EQ(label(points.to_dataset(), known).labels, points.groups) << min_count;
  }
}

TEST(Label, DoesNotMergeManyWellSeparatedClasses) {
  const Labeling result = label(Dataset(make_blobs(40 * 50, 8, 40, 15)), Known{{0, 0}, {1, 1}});
  for (Id i = 0; i < 40 * 50; ++i) ASSERT_EQ(result.labels[i], i % 40 < 2 ? i % 40 : kNoItem);
}

TEST(Label, ReportsSearchAndSolver) {
  const Dataset data(make_blobs(60, 32, 2, 1));
  const Diagnostics diagnostics = label(data, Known{{0, 0}, {1, 1}}).diagnostics;
  EXPECT_EQ(diagnostics.search, "flat");
  EXPECT_EQ(diagnostics.solver, "multilevel_cg");
  EXPECT_EQ(label(data, Known{{0, 0}}, {{.preset = Preset::paper}}).diagnostics.solver, "dense");
}

TEST(Label, GivesTheSameScoresOnOneAndTwoThreads) {
  const Dataset data(make_blobs(300, 4, 3, 2));
  const auto run_task = [&] { return label(data, Known{{0, 0}, {1, 1}, {2, 2}}); };
  EXPECT_EQ(run_with_threads(1, run_task).shares, run_with_threads(2, run_task).shares);
}

}  // namespace
}  // namespace twinwalk
