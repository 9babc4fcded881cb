#pragma once

#include <string_view>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Like read_label_image, for the contents of a file.
Matrix<Id> decode_labels(std::string_view bytes);

}  // namespace twinwalk
