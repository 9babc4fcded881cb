#include "twinwalk/core/image.hpp"

#include "core/errors.hpp"
#include "core/memory.hpp"

namespace twinwalk {
namespace {

void check_shape(std::size_t width, std::size_t height, std::size_t channels) {
  if (width == 0 || height == 0) throw_input_error("the image is empty ({} x {})", width, height);
  if (width > kMaxPixels / height) {
    throw_input_error(
        "the image has {} x {} pixels, over the limit of {} megapixels; scale it down", width,
        height, kMaxPixels / 1'000'000);
  }
  if (channels != 1 && channels != 3 && channels != 4) {
    throw_input_error("the image has {} channels, expected 1 (gray), 3 (RGB) or 4 (RGBA)",
                      channels);
  }
}

}  // namespace

Image Image::make_blank(std::size_t width, std::size_t height, std::size_t channels) {
  check_shape(width, height, channels);
  const std::size_t bytes = width * height * channels;
  require_memory(bytes, "the image", "scale it down");
  return {width, height, channels, std::vector<std::uint8_t>(bytes)};
}

void Image::check() const {
  check_shape(width, height, channels);
  if (pixels.size() == width * height * channels) return;
  throw_input_error("the image has {} values, expected {} x {} x {}", pixels.size(), width, height,
                    channels);
}

}  // namespace twinwalk
