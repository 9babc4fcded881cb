#include "twinwalk/vision/describe.hpp"

#include <hwy/targets.h>

#include <cmath>
#include <numeric>

#include "twinwalk/core/run.hpp"
#include "vision/shape_context.hpp"
#include "vision/test_images.hpp"

namespace twinwalk {
namespace {

/// Returns an asymmetric flower silhouette with `petals` lobes.
Image make_flower(int petals, double rotation = 0, int side = 120, bool mirrored = false,
                  int ink = 255) {
  return render_image(side, side, [=](int x, int y) {
    const double u = (2.0 * x / side - 1) * (mirrored ? -1 : 1);
    const double v = 2.0 * y / side - 1;
    const double angle = std::atan2(v, u) + rotation;
    const double radius = 0.55 + 0.2 * std::cos(petals * angle) + 0.12 * std::sin(2 * angle + 1) +
                          0.08 * std::cos(angle);
    return make_gray(std::hypot(u, v) < radius ? ink : 255 - ink);
  });
}

/// Returns a bar of fixed arc length, bent along a circle of `radius`.
Image make_bent_bar(double radius) {
  return render_image(200, 200, [=](int x, int y) {
    const double arc_position = radius * std::atan2(x - 100, radius + 60 - y);
    const double radial_offset = std::hypot(x - 100, radius + 60 - y) - radius;
    return make_gray(std::abs(arc_position) < 90 && std::abs(radial_offset) < 7 ? 255 : 0);
  });
}

Image make_grating(double angle, unsigned seed) {
  const auto wave = [=](int x, int y) {
    return make_gray(128 + 70 * std::sin(0.6 * (x * std::cos(angle) + y * std::sin(angle)) + seed));
  };
  return render_image(72 + 8 * (seed % 3), 64, wave, 25, seed + 1);
}

double compute_squared_distance(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](float x, float y) { return (x - y) * (x - y); });
}

TEST(DescribeShapes, IsInvariantToRotationScaleMirroringAndPolarity) {
  const Description shapes = describe(make_image_source(
      {make_flower(5), make_flower(5, 1.1), make_flower(5, 0, 260), make_flower(5, 0.4, 120, true),
       make_flower(5, 0, 120, false, 0), make_flower(3), make_flower(6)}));
  ASSERT_EQ(shapes.as, DescriptorType::shapes);
  EXPECT_EQ(shapes.dataset().kind(), Kind::distances);
  EXPECT_EQ(shapes.values(0, 4), 0);
  for (int variant = 1; variant < 4; ++variant) {
    EXPECT_LT(shapes.values(0, variant), 0.5 * std::min(shapes.values(0, 5), shapes.values(0, 6)));
    EXPECT_EQ(shapes.values(0, variant), shapes.values(variant, 0));
  }
}

TEST(DescribeShapes, InnerDistancesAreInvariantToBending) {
  // Bending preserves inner distances, so the counts in the last distance bin stay the same.
  const auto sum_last_distance_bin = [](const ShapeContext& context) {
    int count = 0;
    for (const auto& point : context)
      count = std::accumulate(point.end() - kAngleBins, point.end(), count);
    return count;
  };
  const int straight = sum_last_distance_bin(compute_shape_context(make_bent_bar(5000)));
  EXPECT_GT(straight, 1000);
  EXPECT_NEAR(sum_last_distance_bin(compute_shape_context(make_bent_bar(40))), straight,
              0.15 * straight);
}

TEST(DescribeShapes, UsesAlphaChannelAsSilhouette) {
  const Image opaque = make_flower(4);
  Image layer = Image::make_blank(opaque.width, opaque.height, 4);
  std::ranges::fill(layer.pixels, 255);  // invisible when composited over white
  for (std::size_t p = 0; p < opaque.width * opaque.height; ++p)
    layer.pixels[4 * p + 3] = opaque.pixels[3 * p];
  EXPECT_EQ(compute_shape_context(layer), compute_shape_context(opaque));
}

TEST(DescribeShapes, EveryLaneAndInstructionSetGivesTheSameDistances) {
  const std::vector distinct{compute_shape_context(make_flower(3)),
                             compute_shape_context(make_flower(4)),
                             compute_shape_context(make_bent_bar(60))};
  std::vector<ShapeContext> repeated(67);
  for (std::size_t i = 0; i < repeated.size(); ++i) repeated[i] = distinct[i % 3];
  const Matrix<float> expected = compute_shape_distances(distinct, distinct);
  const Matrix<float> actual = compute_shape_distances(distinct, repeated);
  for (std::size_t i = 0; i < repeated.size(); ++i) EXPECT_EQ(actual(1, i), expected(1, i % 3));
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(compute_shape_distances(distinct, distinct), expected) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Describe, SkipsAndReportsInvalidImages) {
  const Image blank = render_image(30, 30, [](int, int) { return make_gray(0); });
  const Description shapes =
      describe(make_image_source({make_flower(3), blank, Image{}, make_flower(4)}));
  EXPECT_THAT(shapes.names, testing::ElementsAre("p0", "p3"));
  ASSERT_EQ(shapes.skipped.size(), 2);
  EXPECT_EQ(shapes.skipped[0].message, "p1: the image contains no silhouette");
  EXPECT_EQ(shapes.values.cols(), 2);
  EXPECT_INPUT_ERROR(describe(make_image_source({Image{}})), "p0: the image is empty");
  EXPECT_INPUT_ERROR(describe({}), "at least 1 image");
  EXPECT_INPUT_ERROR(describe(make_image_source({blank}), {.words = 0}),
                     "`words` must be in [1, 8192], got 0");
}

TEST(DescribePhotos, SimilarTexturesAreCloserAndQueriesUseItemVocabulary) {
  std::vector<Image> photos{Image{}};
  for (unsigned i = 0; i < 9; ++i) photos.push_back(make_grating(i % 3, i));
  const auto [items, queries] =
      describe(make_image_source(photos), make_image_source({photos[5]}), {.words = 16});
  ASSERT_EQ(items.as, DescriptorType::photos);
  ASSERT_EQ(items.values.rows(), 9);
  const std::vector<float> origin(21 * 16);
  for (int i = 0; i < 9; ++i) {
    const auto row = items.values.row(i);
    EXPECT_NEAR(compute_squared_distance(row, origin), 1, 1e-5);
    EXPECT_LT(compute_squared_distance(row, items.values.row((i + 3) % 9)),
              compute_squared_distance(row, items.values.row((i + 1) % 9)));
  }
  EXPECT_EQ(compute_squared_distance(queries.values.row(0), items.values.row(4)), 0);

  const RunScope scope({.threads = 1});
  EXPECT_EQ(
      compute_squared_distance(describe(make_image_source(photos), {.words = 16}).values.values(),
                               items.values.values()),
      0);
}

TEST(DescribePhotos, AcceptsUniformAndDegenerateSizes) {
  const auto uniform = [](int, int) { return make_gray(77); };
  const Description photos =
      describe(make_image_source({render_image(1, 1, uniform), render_image(900, 2, uniform)}),
               {.as = DescriptorType::photos});
  EXPECT_EQ(photos.dataset().size(), 2);  // Dataset rejects non-finite values
}

}  // namespace
}  // namespace twinwalk
