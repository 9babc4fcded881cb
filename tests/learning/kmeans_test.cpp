#include "twinwalk/learning/kmeans.hpp"

#include "samples.hpp"

namespace twinwalk {
namespace {

using testing::ElementsAre;

TEST(KMeans, FindsGaussiansAndTheirMeans) {
  const Matrix<float> points = make_blobs(9000, 5, 6, 20);
  const KMeans result = kmeans(points, 6, {.restarts = 2});
  for (std::size_t i = 0; i < points.rows(); ++i) ASSERT_EQ(result.labels[i], i % 6);
  double sum = 0;
  for (std::size_t i = 0; i < points.rows(); i += 6) sum += points(i, 0);
  EXPECT_NEAR(result.centroids(0, 0), sum / 1500, 1e-4);
  EXPECT_NEAR(result.inertia, 9000 * 5, 1500);
}

TEST(KMeans, FindsHundredsOfGaussiansInTwoRestarts) {
  const Matrix<float> points = make_blobs(200 * 10, 16, 200, 20);
  const KMeans result = kmeans(points, 200, {.restarts = 2});
  for (std::size_t i = 0; i < points.rows(); ++i) ASSERT_EQ(result.labels[i], i % 200);
}

TEST(KMeans, IsScaleInvariant) {
  for (const float unit : {1e-30F, 1e30F}) {
    const KMeans result = kmeans(Matrix<float>(4, 1, {unit, 9 * unit, 3 * unit, 7 * unit}), 2);
    EXPECT_THAT(result.labels, ElementsAre(0, 1, 0, 1));
    EXPECT_FLOAT_EQ(result.centroids(1, 0), 8 * unit);
    EXPECT_NEAR(result.inertia / unit / unit, 4, 1e-4);
  }
}

TEST(KMeans, MakesNoMoreClustersThanThereAreDistinctPoints) {
  const KMeans result = kmeans(Matrix<float>(5, 1, {3, 3, 1, 3, 1}), 4);
  EXPECT_THAT(result.labels, ElementsAre(0, 0, 1, 0, 1));
  EXPECT_THAT(result.centroids.values(), ElementsAre(3, 1));
  EXPECT_INPUT_ERROR(kmeans(Matrix<float>(5, 1), 0), "at least one cluster");
}

}  // namespace
}  // namespace twinwalk
