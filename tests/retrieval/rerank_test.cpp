#include "twinwalk/retrieval/rerank.hpp"

#include "core/indices.hpp"
#include "retrieval/lists.hpp"
#include "twinwalk/core/run.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "twinwalk/retrieval/sharding.hpp"

namespace twinwalk {
namespace {

TEST(Rerank, FollowsRingsThatPlainSearchCrosses) {
  const Dataset data = make_vector_dataset(make_rings(600));
  EXPECT_LT(compute_precision(plain_ranking(data, 250), 2), 0.6);
  EXPECT_GT(compute_precision(rerank(data, {.top = 250}), 2), 0.99);
  EXPECT_GT(
      compute_precision(rerank(data, make_vector_dataset(make_rings(30, 2)), {.top = 250}), 2),
      0.99);
  EXPECT_GT(
      compute_precision(rerank(data, make_vector_dataset(make_rings(30, 2)), {.top = 100}), 2),
      0.99);
}

TEST(Rerank, PermutingTheRowsPermutesTheLists) {
  for (const unsigned seed : {1, 2, 3}) {
    const MatrixView<float> points = make_blobs(200, 5, 4, 1, seed);
    std::vector<Id> order(200);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(seed));
    Matrix<Id> permuted = rerank(make_vector_dataset(points.gather(order)), {.top = 20}).ids;
    for (Id& item : permuted.values()) item = order[item];
    EXPECT_GT(
        compute_overlap(
            permuted,
            MatrixView<Id>(rerank(make_vector_dataset(points), {.top = 20}).ids).gather(order)),
        0.999);
  }
}

TEST(Rerank, ScalingChangesNoRank) {
  const Matrix<float> points = make_blobs(200, 5, 4, 1);
  const Matrix<Id> expected = rerank(make_vector_dataset(points), {.top = 20}).ids;
  for (const float scale : {1e-25F, 3.7F, 1e25F}) {
    Matrix<float> scaled = points;
    for (float& value : scaled.values()) value *= scale;
    EXPECT_GT(compute_overlap(rerank(make_vector_dataset(scaled), {.top = 20}).ids, expected),
              0.999);
  }
}

// The thread sanitizer runs the tests that have Thread in their names.
TEST(Rerank, DoesNotDependOnTheThreadCount) {
  for (const std::size_t n : {300, 4100}) {  // dense; local on a reordered graph
    const Dataset data = make_vector_dataset(make_blobs(n, n < 1000 ? 12 : 3, 5, 3));
    const RerankOptions options{.top = 5, .graph = {.neighbors = 8}};
    const Ranking expected = rerank(data, options);
    expect_valid_lists(expected, true);
    EXPECT_GT(compute_overlap(expected.ids, plain_ranking(data, 20).ids), 0.9);
    const RunScope one_thread({.threads = 1});
    const Ranking serial = rerank(data, options);
    EXPECT_EQ(serial.ids, expected.ids);
    EXPECT_EQ(serial.scores, expected.scores);
  }
}

TEST(Rerank, ShardsTogetherGiveTheSameLists) {
  for (const std::size_t n : {300, 2500, 17'000}) {
    const Dataset data = make_vector_dataset(make_blobs(n, 3, 5, 3));
    const RerankOptions options{.top = 5, .graph = {.neighbors = 8}};
    const Ranking expected = rerank(data, options);
    const std::vector<Id> items = make_id_range(0, n);
    const ShardMetric metric = fit_shard_metric(data.subset(select_metric_sample(items)), {});
    const NeighborTable table =
        find_neighbors(make_vector_dataset(transform_chunk(metric, data)),
                       plan_shards(n, 3, false, options).table_width, Search::exact);
    const ShardInput input{find_representatives(hash_chunk(data), options.graph),
                           Dataset(table.ids, table.distances)};
    std::size_t equal_count = 0;
    const RankingSink compare = [&](std::span<const Id> rows, const Ranking& block) {
      for (std::size_t r = 0; r < rows.size(); ++r) {
        equal_count += std::ranges::equal(block.ids.row(r), expected.ids.row(rows[r])) &&
                       std::ranges::equal(block.scores.row(r), expected.scores.row(rows[r]));
      }
    };
    for (const std::size_t shard : {0, 1, 2}) rerank_shard(input, shard, 3, options, compare);
    EXPECT_GE(equal_count, n - n / 500);  // a rare candidate lies beyond the table
    EXPECT_INPUT_ERROR(rerank_shard(input, 3, 3, options, compare), "no shard 3 of 3");
  }
}

TEST(Rerank, AQueryGetsTheSameListInAnyBatch) {
  const Dataset data = make_vector_dataset(make_blobs(900, 6, 4, 1));
  Matrix<float> batch = make_blobs(21, 6, 1, 0, 5);
  for (float& value : batch.values()) value *= 0.01F;
  const MatrixView<float> queries = batch;
  for (const std::size_t top : {std::size_t{30}, kAll}) {
    const Ranking batched = rerank(data, make_vector_dataset(queries), {.top = top});
    const Ranking single = rerank(data, make_vector_dataset(queries.slice(19, 1)), {.top = top});
    EXPECT_TRUE(std::ranges::equal(single.ids.row(0), batched.ids.row(19)));
    EXPECT_TRUE(std::ranges::equal(single.scores.row(0), batched.scores.row(19)));
  }
}

TEST(Rerank, UnreachedItemsFollowInPlainOrder) {
  const Matrix<float> points = make_blobs(160, 4, 4, 100);
  const Matrix<float> distances = compute_distance_matrix(points, points);
  const Ranking lists = rerank(Dataset(distances, {.kind = Kind::distances}), {.top = kAll});
  expect_valid_lists(lists, true);
  for (std::size_t i = 0; i < 160; ++i) {
    for (std::size_t r = 1; r < 159; ++r) {
      ASSERT_EQ(lists.ids(i, r) % 4 == static_cast<Id>(i % 4), r < 39);
      if (r <= 39) continue;
      ASSERT_GE(distances(i, lists.ids(i, r)), 0.9999 * distances(i, lists.ids(i, r - 1)));
    }
  }
}

TEST(Rerank, ClampsNeighborCountToItemCount) {
  for (const Preset preset : {Preset::automatic, Preset::paper}) {
    for (const std::size_t n : {1, 2, 5}) {
      for (const std::size_t k : {1, 4, 5, 50}) {
        const Dataset data = make_vector_dataset(make_blobs(n, 3, 1, 0));
        const RerankOptions options{.graph = {.preset = preset, .neighbors = k}};
        EXPECT_EQ(rerank(data, options).ids.cols(), n - 1);
        expect_valid_lists(rerank(data, options), true);
        expect_valid_lists(rerank(data, make_vector_dataset(make_blobs(2, 3, 1, 0, 9)), options),
                           false);
      }
    }
  }
  EXPECT_INPUT_ERROR(rerank(make_vector_dataset(make_rings(9)), {.top = 0}), "`top` is 0");
  EXPECT_INPUT_ERROR(
      rerank(make_vector_dataset(make_rings(9)), make_vector_dataset(make_blobs(1, 3, 1, 0))),
      "3 values per row");
}

TEST(Rerank, RanksAnyNumberOfDuplicatesFirst) {
  for (const std::size_t n : {60, 300, 2400}) {
    Matrix<float> points = make_blobs(n, 4, 1, 0);
    std::fill_n(points.data(), 60 * 4, 0.1F);
    const Ranking lists = rerank(make_vector_dataset(points), {.top = 59});
    expect_valid_lists(lists, true);
    EXPECT_EQ(*std::max_element(lists.ids.data(), lists.ids.data() + 60 * 59), 59);
  }
}

TEST(Rerank, WalksLeaveASmallSetOfDuplicates) {
  Matrix<float> points = make_blobs(1045, 8, 1, 0);
  std::fill_n(points.data(), 45 * 8, 0.1F);
  EXPECT_THAT(rerank(make_vector_dataset(points), {.top = 100}).scores.row(0),
              testing::Each(testing::Gt(0)));
}

TEST(Rerank, RepeatingItemsOnlyRepeatsThemInTheLists) {
  const MatrixView<float> points = make_blobs(150, 5, 4, 1);
  std::vector<Id> rows(150 * 30);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<Id>(i % 150);
  const Dataset repeated = make_vector_dataset(points.gather(rows));
  const Dataset queries = make_vector_dataset(make_blobs(9, 5, 4, 1, 2));
  const Ranking once = rerank(make_vector_dataset(points), {.top = 120});
  const Ranking lists = rerank(repeated, {.top = 120});
  const Ranking query_lists_once = rerank(make_vector_dataset(points), queries, {.top = 120});
  const Ranking query_lists = rerank(repeated, queries, {.top = 120});
  expect_valid_lists(lists, true);
  for (std::size_t r = 0; r < 120; ++r) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      ASSERT_EQ(rows[lists.ids(i, r)], r < 29 ? rows[i] : once.ids(rows[i], (r - 29) / 30));
    }
    for (std::size_t q = 0; q < 9; ++q) {
      ASSERT_EQ(query_lists.ids(q, r), query_lists_once.ids(q, r / 30) + r % 30 * 150);
    }
  }
}

TEST(Rerank, NearDuplicatesRankTheirGroupFirstAndThenFollowTheManifold) {
  const MatrixView<float> duplicates = make_near_duplicates(make_rings(300), 6);
  const NeighborTable plain = find_neighbors(make_vector_dataset(duplicates), 300);
  EXPECT_LT(compute_precision({plain.ids, plain.distances}, 2), 0.7);
  for (const Dataset& data :
       {make_vector_dataset(duplicates), Dataset(plain.ids, plain.distances),
        Dataset(compute_distance_matrix(duplicates, duplicates), {.kind = Kind::distances})}) {
    const Ranking lists = rerank(data, {.top = 300});
    expect_valid_lists(lists, true);
    for (std::size_t i = 0; i < 300; ++i) {
      ASSERT_THAT(lists.ids.row(i).first(5),
                  testing::UnorderedElementsAreArray(plain.ids.row(i).first(5)));
    }
    EXPECT_GT(compute_precision(lists, 2), 0.97);
  }
}

TEST(Rerank, ADenseRegionAmongNearDuplicatesKeepsItsOrder) {
  Matrix<float> points = make_near_duplicates(make_blobs(100, 8, 4, 1), 13);
  for (std::size_t i = 1000; i < 1300; ++i) {  // a line with a spacing far below the groups' radius
    std::ranges::fill(points.row(i), 0);
    points(i, 0) = 1e-5F * static_cast<float>(i);
  }
  const Ranking lists = rerank(make_vector_dataset(points), {.top = 10});
  for (const Id item : lists.ids.row(1150)) EXPECT_NEAR(item, 1150, 8);
}

TEST(Rerank, ClassesOfVeryDifferentSizesAreNoWorseThanInPlainSearch) {
  std::vector<Id> rows;  // of 24 clouds, reduced to 2, 4, 20 and 200 members
  for (Id row = 0; row < 24 * 200; ++row) {
    if (row / 24 < std::array{2, 4, 20, 200}[row % 4]) rows.push_back(row);
  }
  const Dataset data =
      make_vector_dataset(MatrixView<float>(make_blobs(24 * 200, 32, 24, 0.8F)).gather(rows));
  for (const std::size_t top : {1, 3, 10, 150}) {
    const auto hits = [&](const Ranking& lists) {
      int count = 0;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        for (const Id item : lists.ids.row(i).first(top)) count += rows[item] % 24 == rows[i] % 24;
      }
      return count;
    };
    EXPECT_GE(hits(rerank(data, {.top = 150})), hits(plain_ranking(data, 150))) << top;
  }
}

TEST(Rerank, AFarItemOrQueryGetsTheItemsOnItsSide) {
  for (const std::size_t n : {300, 2400}) {
    Matrix<float> points = make_blobs(n, 3, 1, 0);
    points(0, 0) = 1000;
    const Ranking items = rerank(make_vector_dataset(points), {.top = 10});
    const Ranking query =
        rerank(make_vector_dataset(points), make_vector_dataset(Matrix<float>(1, 3, {-1000, 0, 0})),
               {.top = 10});
    expect_valid_lists(items, true);
    expect_valid_lists(query, false);
    for (const Id item : items.ids.row(0)) EXPECT_GT(points(item, 0), 0.5);
    for (const Id item : query.ids.row(0)) EXPECT_LT(points(item, 0), -0.5);
    EXPECT_EQ(std::ranges::count(items.ids.values(), 0), 0);
  }
}

TEST(Rerank, EveryInputKindGivesTheSameLists) {
  const Matrix<float> points = make_blobs(150, 4, 3, 1);
  const Dataset distances(compute_distance_matrix(points, points), {.kind = Kind::distances});
  const Ranking expected = rerank(distances, {.top = 30});
  const auto compare = [&](const Dataset& data) {
    return compute_overlap(rerank(data, {.top = 30}).ids, expected.ids);
  };
  Ranking plain = plain_ranking(distances, kAll);
  for (float& score : plain.scores.values()) score *= score;
  EXPECT_GT(compare(Dataset(plain.ids, plain.scores, {.squared = true})), 0.999);
  EXPECT_GT(compare(make_vector_dataset(points)), 0.9) << "only vectors get a learned metric";
  EXPECT_GT(compare(Dataset(plain.ids, {})), 0.8);
}

TEST(Affinity, TheSparseFormHoldsTheLargestEntries) {
  const Dataset data = make_vector_dataset(make_blobs(50, 3, 2, 1));
  Matrix<float> q = affinity(data);
  const SparseMatrix sparse = sparse_affinity(data, 6);
  for (std::size_t i = 0; i < 50; ++i) {
    ASSERT_EQ(sparse.row_columns(i).size(), 6U);
    for (std::size_t e = 0; const Id j : sparse.row_columns(i)) {
      EXPECT_FLOAT_EQ(sparse.row_values(i)[e++], std::exchange(q(i, j), 0));
    }
    EXPECT_GE(std::ranges::min(sparse.row_values(i)), std::ranges::max(q.row(i)));
  }
}

}  // namespace
}  // namespace twinwalk
