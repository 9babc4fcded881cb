#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace twinwalk {

/// The maximum pixel count of an image that is decoded or processed.
inline constexpr std::size_t kMaxPixels = 120'000'000;

/// An 8-bit sRGB image, row-major from the top, with interleaved channels.
struct Image {
  std::size_t width = 0;
  std::size_t height = 0;
  /// 1 for gray, 3 for RGB, or 4 for RGB and an alpha that is not premultiplied.
  std::size_t channels = 0;
  std::vector<std::uint8_t> pixels;

  /// Returns a black image. Throws InputError if it would be empty or larger than kMaxPixels, or
  /// if `channels` is not 1, 3 or 4.
  static Image make_blank(std::size_t width, std::size_t height, std::size_t channels);

  /// Throws InputError unless the shape is valid and `pixels` has width × height × channels values.
  void check() const;
  bool operator==(const Image&) const = default;
};

/// Images that are loaded on demand, so that a directory never has to fit in memory.
struct ImageSource {
  /// The name of each image.
  std::vector<std::string> names;
  /// Returns the image at an index. Called from several threads, and more than once for an image.
  /// If it throws InputError, that image is skipped and the others are processed.
  std::function<Image(std::size_t)> load;

  std::size_t size() const { return names.size(); }
};

/// An image that a batch skipped.
struct SkippedImage {
  /// The index in the ImageSource.
  std::size_t image = 0;
  /// The image's name and the cause.
  std::string message;
};

}  // namespace twinwalk
