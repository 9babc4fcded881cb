#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/image.hpp"
#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Processes the images of a source in parallel, in one or more passes. If loading or processing an
/// image throws InputError, the error is recorded and later passes skip that image.
class ImageBatch {
 public:
  explicit ImageBatch(const ImageSource& source)
      : source_(source), error_messages_(source.size()) {}

  using Callback = std::function<void(std::size_t index, const Image& image)>;
  /// Calls `callback` for each valid image, or for an evenly spaced sample of `max_count` of them.
  /// `stage` names the pass in progress reports.
  void run(std::string_view stage, const Callback& callback, std::size_t max_count = SIZE_MAX);

  /// Returns the indices of the images without an error, in ascending order.
  std::vector<Id> get_valid_indices() const;
  /// Returns the images with an error, in ascending order of index.
  std::vector<SkippedImage> skipped() const;
  /// Throws InputError, which includes the first recorded error, if fewer than `min_count` images
  /// are valid. `task` names the operation in the message.
  void require_valid_count(std::size_t min_count, std::string_view task) const;

 private:
  const ImageSource& source_;
  /// One per image; empty if the image is valid.
  std::vector<std::string> error_messages_;
};

}  // namespace twinwalk
