#include "twinwalk/vision/describe.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "twinwalk/learning/kmeans.hpp"
#include "vision/batch.hpp"
#include "vision/llc_encoding.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"
#include "vision/shape_context.hpp"

namespace twinwalk {
namespace {

constexpr DescribeParameters kParams;
constexpr std::string_view kTask = "describe";
constexpr std::array<std::string_view, 2> kDescriptorTypeNames{"photos", "shapes"};
constexpr std::size_t kMaxWordCount = 8192;

/// Returns whether nearly every pixel is within tone_tolerance of one of two gray levels.
bool is_two_tone(const Image& image) {
  const auto& params = kParams.detection;
  cv::Mat1b gray;
  cv::cvtColor(to_opaque_rgb(image), gray, cv::COLOR_RGB2GRAY);
  std::array<std::size_t, 256> histogram{};
  for (const std::uint8_t value : std::span(gray[0], gray.total())) ++histogram[value];
  // Clears the histogram around its mode, and returns the number of pixels removed.
  const auto remove_dominant_tone = [&] {
    const int tone = std::ranges::max_element(histogram) - histogram.begin();
    const int min_level = std::max(tone - params.tone_tolerance, 0);
    const int max_level = std::min(tone + params.tone_tolerance, 255);
    std::size_t removed_count = 0;
    for (int level = min_level; level <= max_level; ++level) {
      removed_count += std::exchange(histogram[level], 0);
    }
    return removed_count;
  };
  // The second tone must cover most of the remaining pixels, so that a small photo on a uniform
  // background is not classified as a silhouette.
  const std::size_t remaining_count = gray.total() - remove_dominant_tone();
  return remove_dominant_tone() >= params.min_second_tone_fraction * remaining_count &&
         std::accumulate(histogram.begin(), histogram.end(), 0.0) <
             params.max_residual_fraction * gray.total();
}

DescriptorType detect_descriptor_type(ImageBatch& batch) {
  std::atomic<int> inspected_count = 0;
  std::atomic<int> two_tone_count = 0;
  const auto inspect_image = [&](std::size_t, const Image& image) {
    two_tone_count += is_two_tone(image);
    ++inspected_count;
  };
  while (inspected_count == 0) {
    batch.require_valid_count(1, kTask);
    batch.run("detecting the image type", inspect_image, kParams.detection.sample_count);
  }
  return two_tone_count >= kParams.detection.min_two_tone_fraction * inspected_count
             ? DescriptorType::shapes
             : DescriptorType::photos;
}

Vocabulary train_vocabulary(ImageBatch& batch, std::size_t image_count, std::size_t word_count) {
  const auto& params = kParams.photos;
  const std::size_t target_patch_count = params.training_patches_per_word * word_count;
  const std::size_t patches_per_photo =
      target_patch_count / std::min(image_count, params.training_photo_count) + 1;
  std::vector<Matrix<float>> samples(image_count);
  const auto sample_patches = [&](std::size_t index, const Image& photo) {
    const Matrix<float> descriptors = compute_dense_sift(photo).descriptors;
    std::vector<Id> rows = make_id_range(0, descriptors.rows());
    cv::RNG rng(index + 1);
    cv::randShuffle(rows, 1, &rng);
    rows.resize(std::min(patches_per_photo, rows.size()));
    samples[index] = MatrixView(descriptors).gather(rows);
  };
  std::vector<float> values;
  while (values.empty()) {
    batch.require_valid_count(1, kTask);
    batch.run("sampling patches", sample_patches, params.training_photo_count);
    for (const Matrix<float>& rows : samples) {
      values.insert(values.end(), rows.values().begin(), rows.values().end());
    }
  }
  const std::size_t patch_count = values.size() / kSiftDimension;
  // A word trained on a single patch would match nothing in other photos.
  word_count = std::clamp<std::size_t>(patch_count / params.min_patches_per_word, 1, word_count);
  const MatrixView points(values.data(), patch_count, kSiftDimension);
  return Vocabulary(
      kmeans(points, word_count, {.restarts = 1, .max_iterations = params.kmeans_iterations})
          .centroids);
}

/// Returns one row per valid image of `batch`.
Matrix<float> encode_photos(ImageBatch& batch, std::size_t image_count,
                            const Vocabulary& vocabulary) {
  const std::size_t dimension = vocabulary.dimension();
  require_memory(4.0 * image_count * dimension, "the matrix of photo vectors", "reduce `words`");
  std::vector<float> values(image_count * dimension);
  batch.run("describing photos", [&](std::size_t index, const Image& photo) {
    vocabulary.encode(compute_dense_sift(photo),
                      std::span(values).subspan(index * dimension, dimension));
  });
  const std::vector<Id> valid_indices = batch.get_valid_indices();
  for (std::size_t row = 0; row < valid_indices.size(); ++row) {
    std::memmove(&values[row * dimension], &values[valid_indices[row] * dimension],
                 sizeof(float) * dimension);
  }
  values.resize(valid_indices.size() * dimension);
  return {valid_indices.size(), dimension, std::move(values)};
}

/// Returns one shape context per valid image of `batch`.
std::vector<ShapeContext> compute_shape_contexts(ImageBatch& batch, std::size_t image_count) {
  require_memory(2.0 * image_count * sizeof(ShapeContext), "computing shape contexts",
                 "describe fewer shapes per call");
  std::vector<ShapeContext> contexts(image_count);
  batch.run("computing shape contexts", [&](std::size_t index, const Image& image) {
    contexts[index] = compute_shape_context(image);
  });
  std::vector<ShapeContext> valid_contexts;
  for (const Id index : batch.get_valid_indices()) valid_contexts.push_back(contexts[index]);
  return valid_contexts;
}

Description make_description(const ImageSource& source, const ImageBatch& batch,
                             DescriptorType type, Matrix<float> values) {
  batch.require_valid_count(std::min<std::size_t>(source.size(), 1), kTask);
  Description description{type, std::move(values), {}, batch.skipped()};
  for (const Id index : batch.get_valid_indices()) description.names.push_back(source.names[index]);
  return description;
}

}  // namespace

DescriptorType parse_descriptor_type(std::string_view name) {
  return static_cast<DescriptorType>(find_choice("`as`", name, kDescriptorTypeNames));
}

std::string_view to_string(DescriptorType type) {
  return kDescriptorTypeNames[static_cast<int>(type)];
}

Dataset Description::dataset(std::string name) const {
  const Kind kind = as == DescriptorType::shapes ? Kind::distances : Kind::vectors;
  return Dataset(values, {.kind = kind, .name = std::move(name)});
}

Description describe(const ImageSource& items, const DescribeOptions& options) {
  return describe(items, {}, options).items;
}

DescriptionWithQueries describe(const ImageSource& items, const ImageSource& queries,
                                const DescribeOptions& options) {
  if (options.words < 1 || options.words > kMaxWordCount) {
    throw_input_error("`words` must be in [1, {}], got {}", kMaxWordCount, options.words);
  }
  ImageBatch item_batch(items);
  ImageBatch query_batch(queries);
  item_batch.require_valid_count(1, kTask);
  const DescriptorType type = options.as ? *options.as : detect_descriptor_type(item_batch);
  Matrix<float> item_values;
  Matrix<float> query_values;
  if (type == DescriptorType::photos) {
    const Vocabulary vocabulary = train_vocabulary(item_batch, items.size(), options.words);
    item_values = encode_photos(item_batch, items.size(), vocabulary);
    query_values = encode_photos(query_batch, queries.size(), vocabulary);
  } else {
    require_memory(4.0 * items.size() * (items.size() + queries.size()),
                   "the shape distance matrix", "describe fewer shapes per call");
    const std::vector<ShapeContext> shapes = compute_shape_contexts(item_batch, items.size());
    item_values = compute_shape_distances(shapes);
    query_values =
        compute_shape_distances(compute_shape_contexts(query_batch, queries.size()), shapes);
  }
  return {make_description(items, item_batch, type, std::move(item_values)),
          make_description(queries, query_batch, type, std::move(query_values))};
}

}  // namespace twinwalk
