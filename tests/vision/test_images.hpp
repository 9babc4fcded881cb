#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "samples.hpp"
#include "twinwalk/core/image.hpp"

namespace twinwalk {

using Color = std::array<int, 3>;

/// Returns the RGB image whose pixel (x, y) is color(x, y) plus uniform noise in [−noise, noise].
template <class ColorFunction>
Image render_image(int width, int height, ColorFunction color, int noise = 0, unsigned seed = 1) {
  Image image = Image::make_blank(width, height, 3);
  std::minstd_rand rng(seed);
  std::uint8_t* output = image.pixels.data();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (const int value : Color(color(x, y))) {
        *output++ = std::clamp<int>(value + rng() % (2 * noise + 1) - noise, 0, 255);
      }
    }
  }
  return image;
}

inline Color make_gray(int level) { return {level, level, level}; }

/// Returns the label map whose pixel (x, y) is label(x, y).
template <class LabelFunction>
Matrix<Id> make_label_map(int width, int height, LabelFunction label) {
  Matrix<Id> labels(height, width);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) labels(y, x) = label(x, y);
  }
  return labels;
}

inline ImageSource make_image_source(std::vector<Image> images) {
  std::vector<std::string> names(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) names[i] = "p" + std::to_string(i);
  return {names, [images = std::move(images)](std::size_t i) { return images[i]; }};
}

}  // namespace twinwalk
