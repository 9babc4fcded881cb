#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/image.hpp"

namespace twinwalk {

/// The type of descriptor that `describe` computes.
enum class DescriptorType {
  photos,  ///< unit vectors: dense SIFT, locality-constrained coding and a spatial pyramid
  shapes   ///< distances between the silhouettes' inner-distance shape contexts
};

/// Returns the value named "photos" or "shapes"; throws InputError for any other name.
DescriptorType parse_descriptor_type(std::string_view name);
std::string_view to_string(DescriptorType type);

struct DescribeOptions {
  /// If unset, shapes are selected if at least 75% of a sample are two-tone, and photos otherwise.
  std::optional<DescriptorType> as;
  /// The size of the visual vocabulary for photos, in [1, 8192]. A vector has 21 values per word. A
  /// larger value distinguishes finer patterns, and requires more training photos.
  std::size_t words = 1024;
};

struct Description {
  DescriptorType as = DescriptorType::photos;
  /// One row per image that was not skipped: its vector, or its distances to the items.
  MatrixView<float> values;
  /// The name of each row.
  std::vector<std::string> names;
  /// The images that could not be loaded or described.
  std::vector<SkippedImage> skipped;

  /// Returns `values` as a Dataset of vectors or distances. `name` identifies it in messages.
  Dataset dataset(std::string name = "images") const;
};

/// Computes the descriptors of `items`. The vocabulary is trained on `items`, so vectors from
/// separate calls are not comparable. Throws InputError if no image is valid or `options.words` is
/// out of range.
Description describe(const ImageSource& items, const DescribeOptions& options = {});

struct DescriptionWithQueries {
  Description items;
  Description queries;
};

/// Also describes `queries`, with the vocabulary of `items` or by their distances to `items`. The
/// description of `items` does not depend on `queries`.
DescriptionWithQueries describe(const ImageSource& items, const ImageSource& queries,
                                const DescribeOptions& options = {});

/// Returns `image` as RGB, composited over white and downscaled so that no side exceeds `max_side`.
Image make_thumbnail(const Image& image, std::size_t max_side);

}  // namespace twinwalk
