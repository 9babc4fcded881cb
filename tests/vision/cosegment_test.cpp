#include "twinwalk/vision/cosegment.hpp"

#include <cmath>

#include "twinwalk/core/run.hpp"
#include "twinwalk/metrics/segmentation.hpp"
#include "vision/test_images.hpp"

namespace twinwalk {
namespace {

constexpr int kWidth = 120;
constexpr int kHeight = 90;
constexpr Color kRed{200, 50, 40};
constexpr Color kYellow{235, 215, 60};
constexpr std::array<Color, 3> kBackgrounds{{{70, 130, 60}, {150, 150, 150}, {120, 170, 225}}};

/// Photo i has a disc and a square, which swap sides from one photo to the next.
bool is_in_disc(int i, int x, int y) {
  return std::hypot(x - 35 - 50 * (i % 2), y - 40 - 4 * i) < 19;
}
bool is_in_square(int i, int x, int y) {
  return std::abs(x - 85 + 50 * (i % 2)) < 16 && std::abs(y - 45) < 16;
}

std::vector<Image> make_photos(const std::array<Color, 3>& square_colors) {
  std::vector<Image> photos;
  for (int i = 0; i < 3; ++i) {
    const auto color = [&](int x, int y) {
      return is_in_disc(i, x, y)     ? kRed
             : is_in_square(i, x, y) ? square_colors[i]
                                     : kBackgrounds[i];
    };
    photos.push_back(render_image(kWidth, kHeight, color, 10, i + 1));
  }
  return photos;
}

void expect_masks(const std::vector<Image>& masks, bool (*is_foreground)(int, int, int)) {
  for (int i = 0; i < 3; ++i) {
    const Matrix<Id> mask(kHeight, kWidth, {masks[i].pixels.begin(), masks[i].pixels.end()});
    const auto truth = [&](int x, int y) { return is_foreground(i, x, y); };
    EXPECT_GT(compute_mask_iou(mask, make_label_map(kWidth, kHeight, truth)), 0.95)
        << "photo " << i;
  }
}

TEST(Cosegment, SelectsRecurringObjectAndRejectsSalientDistractors) {
  const std::vector<Image> photos = make_photos({kYellow, {30, 40, 190}, {20, 20, 20}});
  const std::vector<Image> masks = cosegment(photos);
  expect_masks(masks, is_in_disc);
  const RunScope scope({.threads = 1});
  EXPECT_EQ(cosegment(photos), masks);
}

TEST(Cosegment, NoisyStrokeOnOnePhotoSelectsObjectInAllPhotos) {
  const std::vector<Image> photos = make_photos({kYellow, kYellow, kYellow});
  expect_masks(cosegment(photos),
               [](int i, int x, int y) { return is_in_disc(i, x, y) || is_in_square(i, x, y); });
  std::vector<Strokes> strokes{Strokes(kHeight, kWidth), {}, {}};
  for (int x = 71; x < 108; ++x) strokes[0](45, x) = 1;  // the last 20% misses the square
  expect_masks(cosegment(photos, strokes), is_in_square);
}

TEST(Cosegment, StrokesSelectNonSalientRegion) {
  std::vector<Image> photos;
  for (int i = 0; i < 3; ++i) {
    const auto color = [&](int x, int y) {
      return is_in_disc(i, x, y) ? kRed : y > 70 ? kYellow : kBackgrounds[i];
    };
    photos.push_back(render_image(kWidth, kHeight, color, 10, i + 1));
  }
  std::vector<Strokes> strokes{Strokes(kHeight, kWidth), {}, {}};
  for (int x = 20; x < 100; ++x) {
    strokes[0](80, x) = 1;
    strokes[0](40, x) = -1;
  }
  expect_masks(cosegment(photos, strokes), [](int, int, int y) { return y > 70; });
}

TEST(Cosegment, AcceptsUniformAndDegenerateSizes) {
  const auto uniform = [](int, int) { return make_gray(90); };
  const std::vector photos{render_image(1, 1, uniform), render_image(50, 40, uniform),
                           render_image(700, 1, uniform)};
  for (const Image& mask : cosegment(photos)) EXPECT_THAT(mask.pixels, testing::Each(0));
}

TEST(Cosegment, RejectsInvalidPhotoCountAndStrokeSizes) {
  const std::vector<Image> photos = make_photos({kYellow, kYellow, kYellow});
  EXPECT_INPUT_ERROR(cosegment(std::span(photos).first(1)), "at least 2 images, got 1");
  EXPECT_INPUT_ERROR(cosegment(photos, std::vector<Strokes>(2)), "2 stroke matrices for 3 photos");
  EXPECT_INPUT_ERROR(cosegment(photos, std::vector<Strokes>{{}, Strokes(3, 3), {}}),
                     "photo 1: the strokes have 3 x 3");
}

TEST(FindStrokes, IsIndependentOfDrawingBaseLayer) {
  const Image photo = make_photos({kYellow, kYellow, kYellow})[0];
  Strokes expected(kHeight, kWidth);
  Image layer = Image::make_blank(kWidth, kHeight, 4);
  std::vector drawings{photo, Image::make_blank(kWidth, kHeight, 3),
                       render_image(kWidth, kHeight, [](int, int) { return make_gray(255); })};
  for (int x = 10; x < 60; ++x) {
    for (const auto& [y, ink] :
         {std::pair(40, Color{0, 255, 0}), {80, {255, 0, 0}}, {5, {0, 0, 255}}}) {
      const int p = y * kWidth + x;
      expected(y, x) = y == 40 ? 1 : -1;
      for (Image& drawing : drawings) std::ranges::copy(ink, &drawing.pixels[3 * p]);
      *std::ranges::copy(ink, &layer.pixels[4 * p]).out = 255;
    }
  }
  drawings.push_back(layer);
  for (const Image& drawing : drawings) EXPECT_EQ(find_strokes(drawing, photo), expected);
  EXPECT_INPUT_ERROR(find_strokes(photo, photo), "no strokes");
}

}  // namespace
}  // namespace twinwalk
