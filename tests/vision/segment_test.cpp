#include "twinwalk/vision/segment.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "twinwalk/core/run.hpp"
#include "twinwalk/metrics/segmentation.hpp"
#include "vision/test_images.hpp"
#include "vision/ward_linkage.hpp"

namespace twinwalk {
namespace {

Id get_scene_region(int x, int y) { return std::hypot(x - 40, y - 45) < 22 ? 2 : y > 30 + x / 4; }

Image make_scene() {
  const std::array<Color, 3> colors{{{120, 170, 230}, {60, 130, 50}, {200, 60, 40}}};
  return render_image(120, 90, [&](int x, int y) { return colors[get_scene_region(x, y)]; }, 8);
}

TEST(WardLinkage, MergesMinimumCostAdjacentPair) {
  constexpr int kSide = 7;
  Regions regions{{}, make_blobs(kSide * kSide, 4, 3, 1), {}};
  for (Id i = 0; i < kSide * kSide; ++i) {
    regions.areas.push_back(1 + i % 5);
    if (i % kSide > 0) regions.neighbors.emplace_back(i, i - 1);
    if (i >= kSide) regions.neighbors.insert(regions.neighbors.end(), 2, {i - kSide, i});
  }
  const std::vector<Merge> merges = compute_ward_linkage(regions);
  ASSERT_EQ(merges.size(), kSide * kSide - 1);
  for (std::size_t m = 0; m < merges.size(); ++m) {
    const std::vector<Id> groups = cut_linkage(kSide * kSide, merges, kSide * kSide - m);
    Matrix<double> sums(groups.size(), 5);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (int d = 0; d < 4; ++d) sums(groups[i], d) += regions.areas[i] * regions.means(i, d);
      sums(groups[i], 4) += regions.areas[i];
    }
    double min_cost = INFINITY;
    for (const auto& [i, j] : regions.neighbors) {
      if (groups[i] == groups[j]) continue;
      const auto a = sums.row(groups[i]);
      const auto b = sums.row(groups[j]);
      double squared = 0;
      for (int d = 0; d < 4; ++d) squared += std::pow(a[d] / a[4] - b[d] / b[4], 2);
      min_cost = std::min(min_cost, std::sqrt(squared * a[4] * b[4] / (a[4] + b[4])));
    }
    EXPECT_NEAR(merges[m].cost, min_cost, 1e-4) << "merge " << m;
  }
}

TEST(Segment, FindsTheRegionsOfANoisyScene) {
  const std::vector truth{make_label_map(120, 90, get_scene_region)};
  EXPECT_EQ(segment(make_scene()).count, 3);
  EXPECT_EQ(find_best_segment_count(segment_tree(make_scene()), truth), 3);
  for (const SegmentOptions& options :
       std::vector<SegmentOptions>{{},
                                   {.preset = Preset::paper, .segments = 3},
                                   {.hierarchy = false},
                                   {.segments = 3, .diffusion = false}}) {
    EXPECT_GT(score_segmentation(segment(make_scene(), options).labels, truth).covering, 0.95);
  }
}

TEST(Segment, SeparatesTexturesWithEqualMeanColor) {
  const auto stripes = [](int x, int y) {
    return make_gray(x < 200 ? 128 : 98 + 60 * (y / 2 % 2));
  };
  const std::vector truth{make_label_map(400, 300, [](int x, int) { return x / 200; })};
  const Segmentation result = segment(render_image(400, 300, stripes, 4), {.segments = 2});
  EXPECT_GT(score_segmentation(result.labels, truth).covering, 0.9);
}

TEST(Segment, SegmentsUniformAndTwoToneImagesExactly) {
  for (const Preset preset : {Preset::automatic, Preset::paper}) {
    const auto uniform = [](int, int) { return Color{90, 120, 33}; };
    EXPECT_EQ(segment(render_image(67, 41, uniform), {preset}).count, 1);
    EXPECT_EQ(segment(render_image(1, 1, uniform), {preset, 5}).count, 1);
    for (const auto& [width, height] : {std::pair(4, 2), {8, 8}, {64, 1}, {100, 70}, {702, 301}}) {
      const auto half = [edge = width / 2](int x, int) { return x >= edge; };
      const Image image =
          render_image(width, height, [&](int x, int y) { return make_gray(255 * half(x, y)); });
      EXPECT_EQ(segment(image, {preset}).labels, make_label_map(width, height, half)) << width;
      EXPECT_EQ(segment(image, {preset, 1000}).count, 2) << width;
    }
  }
}

TEST(Segment, DoesNotSplitSensorNoise) {
  EXPECT_EQ(segment(render_image(200, 150, [](int, int) { return make_gray(140); }, 3)).count, 1);
}

TEST(Segment, FollowsEdgesAtFullResolution) {
  const auto disc = [](int x, int y) { return std::hypot(x - 500, y - 380) < 250; };
  const Image image =
      render_image(1100, 800, [&](int x, int y) { return make_gray(disc(x, y) ? 220 : 40); });
  EXPECT_EQ(segment(image).labels, make_label_map(1100, 800, disc));
}

TEST(SegmentTree, CutsAreNestedAndMatchSegment) {
  const Image image =
      render_image(500, 400, [](int x, int y) { return Color{x / 2, y / 2, x * y % 97}; }, 9);
  const SegmentTree tree = segment_tree(image);
  ASSERT_EQ(tree.merges.size(), tree.leaf_count - 1);
  EXPECT_EQ(tree.cut(7).labels, segment(image, {.segments = 7}).labels);
  const std::vector<Id> coarse = tree.label_leaves(7);
  const std::vector<Id> fine = tree.label_leaves(30);
  std::set<std::pair<Id, Id>> pairs;
  for (std::size_t leaf = 0; leaf < tree.leaf_count; ++leaf)
    pairs.emplace(fine[leaf], coarse[leaf]);
  EXPECT_EQ(pairs.size(), 30);
  EXPECT_LT(tree.estimate_segment_count(0.2), tree.estimate_segment_count(20));
}

TEST(Segment, IsIndependentOfThreadCount) {
  const Matrix<Id> threaded = segment(make_scene(), {.segments = 25}).labels;
  const RunScope scope({.threads = 1});
  EXPECT_EQ(segment(make_scene(), {.segments = 25}).labels, threaded);
}

TEST(Segment, RejectsInvalidOptionsAndImages) {
  EXPECT_INPUT_ERROR(segment(make_scene(), {.segments = 0}),
                     "`segments` must be at least 1, got 0");
  EXPECT_INPUT_ERROR(segment(make_scene(), {.detail = NAN}),
                     "`detail` must be positive and finite, got nan");
  EXPECT_INPUT_ERROR(segment(Image{}), "empty");
  EXPECT_INPUT_ERROR(segment(Image{2, 2, 3, {1, 2}}), "has 2 values");
  EXPECT_INPUT_ERROR(segment(Image{20'000, 20'000, 3, {}}), "120 megapixels");
}

TEST(SegmentPreview, ShowsMeanColorsAndOutlines) {
  const Image image =
      render_image(8, 1, [](int x, int) { return make_gray(x < 4 ? 20 * x : 200); });
  const Segmentation halves{make_label_map(8, 1, [](int x, int) { return x / 4; }), 2};
  const std::array levels{30, 30, 30, 255, 40, 200, 200, 200};
  EXPECT_EQ(render_segment_preview(image, halves),
            render_image(8, 1, [&](int x, int) { return make_gray(levels[x]); }));
  EXPECT_INPUT_ERROR(render_segment_preview(make_scene(), halves),
                     "has 8 x 1 pixels, expected the image's 120 x 90");
}

}  // namespace
}  // namespace twinwalk
