#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {
namespace {

// Checks each listed distance, and that no unlisted item is nearer than the last listed one.
void expect_exact(const NeighborTable& table, Matrix<float> distances, bool exclude_self) {
  const std::size_t k = table.ids.cols();
  int error_count = 0;
  for (std::size_t i = 0; i < distances.rows(); ++i) {
    if (exclude_self) distances(i, i) = INFINITY;
    for (std::size_t r = 0; r < k; ++r) {
      float& listed = distances(i, table.ids(i, r));
      error_count +=
          !(std::abs(table.distances(i, r) - listed) <= 1e-5 * listed && listed < INFINITY);
      listed = INFINITY;
    }
    error_count += !std::ranges::is_sorted(table.distances.row(i));
    const float* row = &distances(i, 0);
    error_count +=
        *std::min_element(row, row + distances.cols()) < table.distances(i, k - 1) * (1 - 1e-5);
  }
  EXPECT_EQ(error_count, 0);
}

void expect_exact_search(const Matrix<float>& points, std::size_t k = 10) {
  const Matrix<float> distances = compute_distance_matrix(points, points);
  expect_exact(find_neighbors(make_vector_dataset(points), k), distances, true);
  expect_exact(find_neighbors(make_vector_dataset(points), make_vector_dataset(points), k),
               distances, false);
}

TEST(FlatSearch, MatchesBruteForceOnEveryTarget) {
  for (const std::size_t dimensions : {1, 7, 9, 70}) {  // the k-d tree, then the int16 kernel
    const Matrix<float> points = make_blobs(421, dimensions, 5, 2);
    const Matrix<float> distances = compute_distance_matrix(points, points);
    run_on_each_simd_target(
        [&] { expect_exact(find_neighbors(make_vector_dataset(points), 9), distances, true); });
  }
}

TEST(FlatSearch, ListsAllOtherItems) { expect_exact_search(make_blobs(90, 5, 2, 1), 89); }

TEST(FlatSearch, IsExactForSmallDistantClusters) {
  for (const std::size_t dimensions : {2, 12})
    expect_exact_search(make_blobs(300, dimensions, 3, 1e5F));
}

TEST(FlatSearch, IsExactForLargeDistantClusters) {
  Matrix<float> points = make_blobs(900, 12, 4, 1e4F);
  for (const std::size_t outlier : {0, 7, 450}) points(outlier, 3) += 3000;
  expect_exact_search(points);
  expect_exact_search(points, 240);  // more than a cluster holds

  Matrix<float> queries = points;  // a fifth lie between two clusters
  for (std::size_t e = 0; e < 180 * queries.cols(); ++e) {
    queries.data()[e] = (points.data()[e] + points.data()[e + queries.cols()]) / 2;
  }
  expect_exact(find_neighbors(make_vector_dataset(points), make_vector_dataset(queries), 10),
               compute_distance_matrix(queries, points), false);
}

TEST(FlatSearch, FindsLongListsAndDistantQueriesInADeepTree) {
  const Matrix<float> points = make_blobs(2100, 3, 4, 3);
  expect_exact_search(points, 150);
  const Matrix<float> queries = make_blobs(600, 3, 50, 30, 2);
  expect_exact(find_neighbors(make_vector_dataset(points), make_vector_dataset(queries), 5),
               compute_distance_matrix(queries, points), false);
}

TEST(FlatSearch, FindsTheNeighborsOfAFewQueriesAmongManyItems) {
  const Matrix<float> points = make_blobs(9001, 70, 4, 1);
  for (const auto& [count, k] : {std::pair{1, 7}, {5, 300}, {16, 9001}}) {
    const Matrix<float> queries = make_blobs(count, 70, 4, 1, 2);
    expect_exact(find_neighbors(make_vector_dataset(points), make_vector_dataset(queries), k),
                 compute_distance_matrix(queries, points), false);
  }
}

TEST(FlatSearch, IsExactAtExtremeScalesWithAnOutlier) {
  for (const float scale : {1e-30F, 1.0F, 1e30F}) {
    for (const std::size_t dimensions : {3, 9}) {
      Matrix<float> points = make_blobs(200, dimensions, 3, 2);
      for (float& value : points.values()) value *= scale;
      points(17, 2) = 1e36F;
      expect_exact_search(points);
    }
  }
}

TEST(FlatSearch, BreaksTiesByIdAmongDuplicatesAndOnALattice) {
  for (const float spread : {0.5F, 3.0F}) {  // many duplicates, then few
    for (const std::size_t dimensions : {3, 10}) {
      Matrix<float> points = make_blobs(400, dimensions, 1, 0);
      for (std::size_t e = 0; e < points.values().size(); ++e) {
        points.data()[e] = e % dimensions < 3 ? std::round(points.data()[e] * spread) : 0;
      }
      const Dataset distances(compute_distance_matrix(points, points), {.kind = Kind::distances});
      EXPECT_EQ(find_neighbors(make_vector_dataset(points), 12).ids,
                find_neighbors(distances, 12).ids);
    }
  }
}

TEST(FlatSearch, BreaksTiesByIdAmongIntegerVectors) {
  for (const std::size_t n : {300, 2300}) {
    Matrix<float> counts = make_blobs(n, 21, 1, 0);
    for (float& value : counts.values()) value = std::round(0.6F * value);
    const Dataset data = make_vector_dataset(counts);
    const Matrix<float> distances = compute_distance_matrix(counts, counts);
    const Matrix<Id> expected =
        find_neighbors(Dataset(distances, {.kind = Kind::distances}), 20).ids;
    EXPECT_TRUE(std::ranges::equal(find_neighbors(data, 20).ids.values(), expected.values()));
    Matrix<float> halves = counts;  // not integers, so their codes are inexact
    for (float& value : halves.values()) value /= 2;
    EXPECT_TRUE(std::ranges::equal(
        find_neighbors(data, data, 20).ids.values(),
        find_neighbors(make_vector_dataset(halves), make_vector_dataset(halves), 20).ids.values()));
    expect_exact(find_neighbors(data, make_vector_dataset(halves), 20),
                 compute_distance_matrix(halves, counts), false);
  }
}

TEST(FlatSearch, CosineIsTheDistanceOfUnitVectors) {
  const Matrix<float> points = make_blobs(200, 20, 4, 1);
  const Matrix<float> norms = compute_distance_matrix(points, Matrix<float>(1, 20));
  Matrix<float> unit_vectors = points;
  for (std::size_t e = 0; e < unit_vectors.values().size(); ++e)
    unit_vectors.data()[e] /= norms(e / 20, 0);
  Matrix<float> cosines = compute_distance_matrix(unit_vectors, unit_vectors);
  const NeighborTable table = find_neighbors(make_vector_dataset(points, Metric::cosine), 8);
  expect_exact(table, cosines, true);

  for (float& value : cosines.values()) value = 1 - value * value / 2;
  const NeighborTable precomputed =
      find_neighbors(Dataset(cosines, {.kind = Kind::similarities}), 8);
  EXPECT_LT(compute_max_difference(precomputed.distances, table.distances), 1e-5);
}

TEST(FlatSearch, BreaksTiesByIdWhenMostItemsAreDuplicates) {
  for (const std::size_t dimensions : {3, 20}) {
    Matrix<float> points = make_blobs(900, dimensions, 3, 1);
    for (std::size_t i = 300; i < 900; ++i) std::ranges::copy(points.row(i % 2), &points(i, 0));
    const Dataset data = make_vector_dataset(points);
    const Dataset distances(compute_distance_matrix(points, points), {.kind = Kind::distances});
    EXPECT_EQ(find_neighbors(data, 5).ids, find_neighbors(distances, 5).ids);
    EXPECT_EQ(find_neighbors(data, data, 5).ids, find_neighbors(distances, distances, 5).ids);
  }
}

}  // namespace
}  // namespace twinwalk
