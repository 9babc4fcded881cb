#pragma once

#include <cstddef>

#include "twinwalk/core/image.hpp"

namespace twinwalk {

/// Throws InputError unless `width` and `height` equal those of `photo`.
void check_stroke_size(std::size_t width, std::size_t height, const Image& photo);

}  // namespace twinwalk
