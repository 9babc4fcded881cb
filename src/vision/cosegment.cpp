#include "twinwalk/vision/cosegment.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "vision/batch.hpp"
#include "vision/foreground.hpp"
#include "vision/graph_cut.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"
#include "vision/strokes.hpp"

namespace twinwalk {
namespace {

constexpr CosegmentParameters::Features kParams;
constexpr std::string_view kTask = "co-segmentation";
constexpr std::size_t kMinPhotoCount = 2;
constexpr double kBytesPerPhoto = 1e6;

cv::Mat3f to_working_lab(const Image& photo) {
  return rgb_to_lab(downscale_to_area(to_opaque_rgb(photo), kParams.working_area));
}

/// Returns the features of the valid photos of `batch`, in index order.
std::vector<PhotoFeatures> extract_features(ImageBatch& batch, std::size_t photo_count,
                                            const StrokeSource& stroke_source) {
  // The pixel features of the training photos are cached for the second pass.
  std::vector<PixelFeatures> cache(photo_count);
  std::vector<const PixelFeatures*> training_set;
  while (training_set.empty()) {
    batch.require_valid_count(kMinPhotoCount, kTask);
    const auto cache_features = [&](std::size_t index, const Image& photo) {
      cache[index] = compute_pixel_features(to_working_lab(photo));
    };
    batch.run("training codebooks", cache_features, kParams.training_photo_count);
    for (const PixelFeatures& photo : cache) {
      if (!photo.colors.empty()) training_set.push_back(&photo);
    }
  }
  const Codebooks codebooks = train_codebooks(training_set);

  std::vector<PhotoFeatures> features(photo_count);
  batch.run("computing superpixels", [&](std::size_t index, const Image& photo) {
    const Strokes strokes = stroke_source ? stroke_source(index, photo) : Strokes();
    const cv::Mat3f lab = to_working_lab(photo);
    if (!strokes.empty()) check_stroke_size(strokes.cols(), strokes.rows(), photo);
    PixelFeatures pixel_features = std::move(cache[index]);
    if (pixel_features.colors.empty()) pixel_features = compute_pixel_features(lab);
    features[index] = compute_photo_features(lab, pixel_features, codebooks, strokes);
  });
  batch.require_valid_count(kMinPhotoCount, kTask);
  std::vector<PhotoFeatures> valid_features;
  for (const Id index : batch.get_valid_indices())
    valid_features.push_back(std::move(features[index]));
  return valid_features;
}

/// Returns the full-resolution foreground mask, given the log-odds of each superpixel.
Image compute_mask(const Image& photo, const cv::Mat1i& superpixel_labels,
                   const LogOdds& log_odds) {
  const cv::Mat3b full = to_opaque_rgb(photo);
  const cv::Mat3b working = downscale_to_area(full, kParams.working_area);
  if (working.size() != superpixel_labels.size()) {
    throw_input_error("the image changed between passes: its working size is {} x {}, was {} x {}",
                      working.cols, working.rows, superpixel_labels.cols, superpixel_labels.rows);
  }
  cv::Mat1f prior(superpixel_labels.size());
  std::ranges::transform(flatten(superpixel_labels), prior[0],
                         [&](Id superpixel) { return log_odds[superpixel]; });
  Image mask = Image::make_blank(photo.width, photo.height, 1);
  upsample_labels(segment_by_graph_cut(working, prior), working, full, mask.pixels.data());
  return mask;
}

}  // namespace

std::vector<SkippedImage> cosegment(const ImageSource& photos, const StrokeSource& strokes,
                                    const MaskSink& sink) {
  require_memory(kBytesPerPhoto * photos.size(), kTask, "process fewer photos per call");
  ImageBatch batch(photos);
  const std::vector<PhotoFeatures> features = extract_features(batch, photos.size(), strokes);
  const std::vector<LogOdds> log_odds = estimate_common_foreground(features);
  const std::vector<Id> valid_indices = batch.get_valid_indices();
  batch.run("computing masks", [&](std::size_t index, const Image& photo) {
    const std::size_t m = std::ranges::lower_bound(valid_indices, index) - valid_indices.begin();
    sink(index, photo, compute_mask(photo, features[m].superpixels.labels, log_odds[m]));
  });
  return batch.skipped();
}

std::vector<Image> cosegment(std::span<const Image> photos, std::span<const Strokes> strokes) {
  if (!strokes.empty() && strokes.size() != photos.size()) {
    throw_input_error(
        "got {} stroke matrices for {} photos; pass one per photo, which may be empty",
        strokes.size(), photos.size());
  }
  ImageSource source{.load = [&](std::size_t index) { return photos[index]; }};
  for (std::size_t i = 0; i < photos.size(); ++i) {
    source.names.push_back(fmt::format("photo {}", i));
  }
  std::vector<Image> masks(photos.size());
  const std::vector<SkippedImage> skipped = cosegment(
      source, [&](std::size_t i, const Image&) { return strokes.empty() ? Strokes() : strokes[i]; },
      [&](std::size_t i, const Image&, const Image& mask) { masks[i] = mask; });
  if (!skipped.empty()) throw InputError(skipped.front().message);
  return masks;
}

}  // namespace twinwalk
