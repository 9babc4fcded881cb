#include "vision/batch.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace twinwalk {

void ImageBatch::run(std::string_view stage, const Callback& callback, std::size_t max_count) {
  const std::vector<Id> valid_indices = get_valid_indices();
  const std::size_t count = std::min(max_count, valid_indices.size());
  const auto process_image = [&](std::size_t position, std::size_t) {
    const std::size_t index = valid_indices[position * valid_indices.size() / count];
    try {
      callback(index, source_.load(index));
    } catch (const InputError& error) {
      const std::string& name = source_.names[index];
      const std::string_view cause = error.what();
      const bool has_name = cause.find(name + ": ") != std::string_view::npos;
      error_messages_[index] = has_name ? std::string(cause) : fmt::format("{}: {}", name, cause);
    }
  };
  // A single image runs on the calling thread, so that its inner loops can use the thread pool.
  if (count == 1) return process_image(0, 1);
  parallel_for(stage, count, 1, process_image);
}

std::vector<Id> ImageBatch::get_valid_indices() const {
  std::vector<Id> indices;
  for (Id i = 0; i < std::ssize(error_messages_); ++i) {
    if (error_messages_[i].empty()) indices.push_back(i);
  }
  return indices;
}

std::vector<SkippedImage> ImageBatch::skipped() const {
  std::vector<SkippedImage> images;
  for (std::size_t i = 0; i < error_messages_.size(); ++i) {
    if (!error_messages_[i].empty()) images.push_back({i, error_messages_[i]});
  }
  return images;
}

void ImageBatch::require_valid_count(std::size_t min_count, std::string_view task) const {
  const std::size_t valid_count = get_valid_indices().size();
  if (valid_count >= min_count) return;
  const std::string requirement =
      fmt::format("{} requires at least {} image{}", task, min_count, min_count == 1 ? "" : "s");
  if (valid_count == source_.size()) throw_input_error("{}, got {}", requirement, valid_count);
  throw_input_error("{}, but only {} of {} are valid; {}", requirement, valid_count, source_.size(),
                    skipped().front().message);
}

}  // namespace twinwalk
