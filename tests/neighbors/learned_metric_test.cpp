#include "neighbors/learned_metric.hpp"

#include "core/indices.hpp"
#include "references.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

// Ten classes in 40 dimensions, with a nuisance factor along the first three axes.
Matrix<float> make_nuisance_blobs(float scale = 1) {
  Matrix<float> points = make_blobs(300, 40, 10, 1);
  const Matrix<float> nuisance = make_blobs(300, 3, 1, 0, 7);
  for (std::size_t i = 0; i < points.rows(); ++i) {
    for (std::size_t j = 0; j < 3; ++j) points(i, j) += 30 * nuisance(i, j);
    for (float& value : points.row(i)) value *= scale;
  }
  return points;
}

LearnedMetric fit_all(const MatrixView<float>& points) {
  return fit_metric({.first = points}, make_id_range(0, points.rows()));
}

double compute_nearest_accuracy(const MatrixView<float>& points) {
  const Matrix<float> distances = compute_distance_matrix(points, points);
  double hits = 0;
  for (std::size_t i = 0; i < points.rows(); ++i) {
    std::size_t nearest = i == 0 ? 1 : 0;
    for (std::size_t j = 0; j < points.rows(); ++j) {
      if (j != i && distances(i, j) < distances(i, nearest)) nearest = j;
    }
    hits += nearest % 10 == i % 10 ? 1 : 0;
  }
  return hits / static_cast<double>(points.rows());
}

TEST(LearnedMetric, SuppressesNuisanceDirectionsAtAnyScale) {
  for (const float scale : {1e-25F, 1.0F, 1e25F}) {
    const Matrix<float> points = make_nuisance_blobs(scale);
    const LearnedMetric metric = fit_all(points);
    ASSERT_TRUE(metric.is_valid(40));
    ASSERT_FALSE(metric.is_identity());
    EXPECT_GT(compute_nearest_accuracy(metric.transform({.first = points})),
              compute_nearest_accuracy(points) + 0.2);
  }
}

TEST(LearnedMetric, TransformsARowAlikeInAnyBatch) {
  const MatrixView<float> points = make_nuisance_blobs();
  const LearnedMetric metric = fit_all(points);
  const Matrix<float> all = metric.transform({.first = points});
  for (const std::size_t row : {0, 97, 299}) {
    EXPECT_THAT(metric.transform({.first = points.slice(row, 1)}).values(),
                testing::ElementsAreArray(all.row(row)));
  }
}

TEST(LearnedMetric, IsTheIdentityWhereItCannotHelp) {
  EXPECT_TRUE(fit_all(MatrixView<float>(make_nuisance_blobs()).slice(0, 39)).is_identity());
  EXPECT_TRUE(fit_all(make_blobs(1200, 600, 1, 0)).is_identity()) << "a flat spectrum";
  EXPECT_TRUE(fit_all(Matrix<float>(100, 4, 1.0F)).is_identity()) << "no differences";
  Matrix<float> points = make_nuisance_blobs();
  points(5, 0) = 1e12F;
  EXPECT_TRUE(fit_all(points).is_identity()) << "centering would round the detail away";
}

}  // namespace
}  // namespace twinwalk
