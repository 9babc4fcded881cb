#include "twinwalk/learning/locate.hpp"

#include <algorithm>

#include "core/indices.hpp"
#include "learning/point_set.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {
namespace {

using Ids = std::vector<Id>;
constexpr LocateMethod kMethods[] = {LocateMethod::automatic, LocateMethod::paper,
                                     LocateMethod::spread};

// Group 0 is the relevant one.
double compute_average_precision(const Location& location, const PointSet& points) {
  double hits = 0;
  double sum = 0;
  for (std::size_t rank = 0; rank < location.order.size(); ++rank) {
    if (points.groups[location.order[rank]] == 0) sum += ++hits / (rank + 1);
  }
  return sum / hits;
}

Ids concatenate_ranges(std::initializer_list<std::pair<Id, Id>> starts_and_counts) {
  Ids ids;
  for (const auto& [start, count] : starts_and_counts) {
    for (Id i = 0; i < count; ++i) ids.push_back(start + i);
  }
  return ids;
}

// A dense group (rows 0 to 89), a smaller one (90 to 119), near-duplicates (120 to 129) and noise.
PointSet make_search_results() {
  return PointSet(16)
      .add_gaussian(0, 90, 0, 6)
      .add_gaussian(1, 30, 1, 9)
      .add_gaussian(2, 10, 2, 9, 0.01)
      .add_gaussian(3, 70, 0, 0, 3);
}

TEST(Locate, PaperMethodFindsTheInnerCircle) {
  PointSet points(2);
  for (const auto& [group, size] : {std::pair{0, 112}, {1, 96}}) {
    for (int i = 0; i < size; ++i) {
      const double angle = 2 * std::numbers::pi * (i * 43 % size) / size;
      points.add_point(group, (group + 1) * std::cos(angle), (group + 1) * std::sin(angle));
    }
  }
  std::uniform_real_distribution<double> uniform(-3, 3);
  while (points.groups.size() < 300) {
    const double x = uniform(points.random);
    const double y = uniform(points.random);
    if (std::abs(std::hypot(x, y) - 1) > 0.3) points.add_point(2, x, y);
  }
  const Ids seeds = concatenate_ranges({{0, 12}, {112, 7}, {208, 11}});
  for (const std::size_t repeats : {0, 5}) {
    const Location location =
        locate(points.to_dataset(), seeds, {.method = LocateMethod::paper, .repeats = repeats});
    EXPECT_GT(compute_average_precision(location, points), 0.97);
    EXPECT_THAT(location.rejected, testing::IsSupersetOf(concatenate_ranges({{112, 7}})));
    EXPECT_GE(location.rejected.size(), 15);
  }
  EXPECT_LT(
      compute_average_precision(locate(points.to_dataset(), seeds, {LocateMethod::spread}), points),
      0.8);
}

TEST(Locate, SpreadingSolvesEquationSeven) {
  // On a path of three nodes with one seed at an end, g ∝ (1 − α²/2, α/√2, α²/2).
  const std::vector<SparseEntry> path{{0, 1, 0.5}, {1, 0, 0.5}, {1, 2, 0.5}, {2, 1, 0.5}};
  const Dataset data(SparseMatrix::from_entries(3, 3, path), {.kind = Kind::transition});
  const Location location = locate(data, Ids{0}, {.method = LocateMethod::spread, .damping = 0.5});
  EXPECT_NEAR(location.scores[1], 0.5 / std::sqrt(2) / 0.875, 1e-6);
  EXPECT_NEAR(location.scores[2], 0.125 / 0.875, 1e-6);
}

TEST(Locate, DensityOverrulesScatteredSeeds) {
  const PointSet points = make_search_results();
  const Location location =
      locate(points.to_dataset(), concatenate_ranges({{0, 10}, {90, 4}, {120, 6}, {130, 30}}));
  EXPECT_GT(compute_average_precision(location, points), 0.95);
  EXPECT_GT(location.rejected.size(), 30);
  EXPECT_GE(location.rejected.front(), 90);
}

TEST(Locate, SeedsThatAgreeOverruleDensity) {
  PointSet points = make_search_results();
  for (Id& group : points.groups) group = group != 1;
  for (const Ids& seeds : {Ids{95}, concatenate_ranges({{90, 3}}), concatenate_ranges({{90, 12}}),
                           concatenate_ranges({{90, 14}, {0, 3}, {130, 4}})}) {
    EXPECT_GT(compute_average_precision(locate(points.to_dataset(), seeds), points), 0.9)
        << seeds.size();
  }
  EXPECT_THAT(locate(points.to_dataset(), concatenate_ranges({{90, 12}})).rejected,
              testing::IsEmpty());
}

TEST(Locate, DuplicatingAListPreservesItsScores) {
  const PointSet points =
      PointSet(16).add_gaussian(0, 90, 0, 6).add_gaussian(1, 30, 1, 9).add_gaussian(2, 80, 0, 0, 3);
  const Ids seeds = concatenate_ranges({{0, 10}, {90, 4}, {120, 30}});
  const Location once = locate(points.to_dataset(), seeds);
  for (const float noise : {0.0F, 0.001F}) {
    PointSet repeated = PointSet(16).add_gaussian(0, 2000, 0, 0, noise);
    for (std::size_t e = 0; float& value : repeated.values) value += points.values[e++ % 3200];
    const Location location = locate(repeated.to_dataset(), seeds);
    EXPECT_EQ(location.rejected, once.rejected);
    for (std::size_t i = 0; i < 2000; ++i)
      ASSERT_NEAR(location.scores[i], once.scores[i % 200], 0.02);
  }
}

TEST(Locate, DoesNotMergeATightGroupThatHoldsMostSeeds) {
  PointSet points(16);
  for (Id group = 0; group < 25; ++group) {
    points.add_gaussian(group, 12, group % 16, group < 16 ? 9 : -9, 0.01);
  }
  const Location location = locate(points.to_dataset(), Ids{0, 1, 2, 3, 4, 5, 30, 100, 200});
  EXPECT_GT(compute_average_precision(location, points), 0.99);
}

TEST(Locate, AListWithoutStructureKeepsItsOrder) {
  for (const std::size_t size : {1, 2, 5, 12, 200, 1500}) {
    const Location location =
        locate_first(PointSet(50).add_gaussian(0, size, 0, 0).to_dataset(), size / 4 + 1);
    EXPECT_FALSE(location.dense) << size;
    EXPECT_EQ(location.order, make_id_range(0, size)) << size;
    EXPECT_THAT(location.rejected, testing::IsEmpty());
  }
}

TEST(Locate, RejectsWrongSeedsInACollection) {
  PointSet points(10);
  for (Id group = 0; group < 10; ++group) points.add_gaussian(group, 200, group, 5);
  Ids seeds = make_id_range(0, 12);
  for (Id group = 1; group < 10; ++group) seeds.push_back(200 * group);
  const NeighborTable table = find_neighbors(points.to_dataset(), 15);
  for (const Dataset& data : {points.to_dataset(), Dataset(table.ids, table.distances)}) {
    const Location location = locate(data, seeds);
    EXPECT_GT(compute_average_precision(location, points),
              compute_average_precision(locate(data, seeds, {LocateMethod::spread}), points));
    EXPECT_GE(location.rejected.size(), 8);
    EXPECT_GE(location.rejected.front(), 200);
  }
}

TEST(Locate, EstimatesStatisticsOfALongListFromASample) {
  const PointSet points = PointSet(16).add_gaussian(0, 900, 0, 6).add_gaussian(1, 1100, 0, 0, 3);
  const Ids seeds = concatenate_ranges({{0, 100}, {900, 400}});
  for (const LocateMethod method : {LocateMethod::automatic, LocateMethod::paper}) {
    EXPECT_GT(compute_average_precision(locate(points.to_dataset(), seeds, {method}), points), 0.9);
  }
}

TEST(Locate, DegenerateInputGivesAFullRankingWithDescendingScores) {
  const PointSet duplicates = PointSet(3).add_gaussian(0, 60, 0, 1, 0);
  const PointSet mixed =
      PointSet(3).add_gaussian(0, 40, 0, 1, 0).add_gaussian(1, 20, 0, 0).add_gaussian(2, 1, 0, 1e9);
  for (const PointSet& points : {duplicates, mixed, PointSet(3).add_gaussian(0, 2, 0, 0),
                                 PointSet(3).add_gaussian(0, 5, 0, 0)}) {
    const Ids all = make_id_range(0, points.groups.size());
    for (const LocateMethod method : kMethods) {
      for (const Ids& seeds : {all, Ids{all.back()}, Ids{0, 1, 1, 0}}) {
        const Location location = locate(points.to_dataset(), seeds, {method});
        EXPECT_TRUE(std::ranges::is_permutation(location.order, all));
        EXPECT_THAT(location.scores, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
        EXPECT_TRUE(std::ranges::is_sorted(location.order, std::greater(),
                                           [&](Id item) { return location.scores[item]; }));
      }
    }
  }
}

TEST(Locate, BatchedListsEqualSingleListsOnAnyThreads) {
  const Dataset data = make_search_results().to_dataset();
  const std::vector<ResultList> lists{{"a", make_id_range(40, 200), {}, 30},
                                      {"b", make_id_range(0, 150), {0, 5, 9, 100}}};
  for (const LocateMethod method : kMethods) {
    const auto locations = run_with_threads(2, [&] { return locate_lists(data, lists, {method}); });
    const RunScope scope({.threads = 1});
    EXPECT_EQ(locations[0].scores, locate_first(data.subset(lists[0].items), 30, {method}).scores);
    EXPECT_EQ(locations[1].scores,
              locate(data.subset(lists[1].items), lists[1].seeds, {method}).scores);
  }
}

TEST(Locate, MergesOnlyCommonDuplicates) {
  for (const std::size_t count : {1, 20}) {  // item 200 + i duplicates item i
    PointSet points = make_search_results().add_gaussian(0, count, 0, 0);
    std::copy_n(points.values.data(), 16 * count, &points.values[16 * 200]);
    const Location location = locate(points.to_dataset(), make_id_range(0, 12));
    EXPECT_EQ(location.scores[200] == location.scores[0], count == 20);
    EXPECT_EQ(location.roles[0], Role::core);
    EXPECT_EQ(location.roles[200], Role::member);
  }
}

TEST(Locate, ReportsSearchAndSolver) {
  for (const LocateMethod method : kMethods) {
    const Location location = locate(make_search_results().to_dataset(), Ids{0, 1, 2}, {method});
    EXPECT_EQ(location.diagnostics.search, "precomputed");
    EXPECT_EQ(location.diagnostics.solver, "multilevel_cg");
  }
}

TEST(Locate, RejectsInvalidSeedsAndOptions) {
  const Dataset data(make_blobs(30, 2, 2, 5));
  EXPECT_INPUT_ERROR(locate(data, {}), "no seeds");
  EXPECT_INPUT_ERROR(locate_first(data, 0), "no seeds");
  EXPECT_INPUT_ERROR(locate(data, Ids{30}), "seed 30 is out of range");
  EXPECT_INPUT_ERROR(locate(data, Ids{0}, {.damping = 1.0}), "`damping` is 1");
  EXPECT_INPUT_ERROR(locate(data, Ids{0}, {.repeats = 1}), "only to `method=paper`");
  EXPECT_INPUT_ERROR(parse_locate_method("best"), "spread");
  EXPECT_INPUT_ERROR(Dataset(SparseMatrix::from_entries(5, 3, {}), {.kind = Kind::transition}),
                     "square");
  EXPECT_INPUT_ERROR(locate_lists(data, std::vector<ResultList>{{"cats", {1, 2}}}),
                     "list \"cats\"");
}

}  // namespace
}  // namespace twinwalk
