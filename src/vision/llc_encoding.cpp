#include "vision/llc_encoding.hpp"

#include <algorithm>
#include <cmath>
#include <opencv2/core/hal/hal.hpp>
#include <opencv2/imgproc.hpp>

#include "core/parallel.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

constexpr DescribeParameters::Photos kParams;
// SIFT geometry, in pixels. A patch consists of 4 × 4 cells with one orientation histogram each.
constexpr int kCellSize = 4;
constexpr int kPatchSize = 4 * kCellSize;
constexpr int kPatchStride = 2 * kCellSize;
constexpr int kOrientationCount = 8;
constexpr int kNearestWordCount = kParams.nearest_word_count;

using OrientationHistogram = cv::Vec<float, kOrientationCount>;

cv::Mat1f to_working_gray(const Image& photo) {
  cv::Mat gray;
  cv::cvtColor(downscale_to_side(to_opaque_rgb(photo), kParams.max_side), gray, cv::COLOR_RGB2GRAY);
  // Upscale if necessary, so that every region of the finest pyramid level contains a patch.
  constexpr int kMinSide = kPatchSize + 3 * kPatchStride;
  cv::resize(gray, gray, {std::max(gray.cols, kMinSide), std::max(gray.rows, kMinSide)});
  cv::Mat1f values;
  gray.convertTo(values, CV_32F, 1.0 / 255);
  return values;
}

/// Returns the orientation histogram of the SIFT cell centered on each pixel. Overlapping patches
/// reuse these histograms, whereas cv::SIFT would recompute them for each patch.
cv::Mat_<OrientationHistogram> compute_cell_histograms(const cv::Mat1f& gray) {
  cv::Mat1f blurred;
  cv::Mat1f dx;
  cv::Mat1f dy;
  cv::GaussianBlur(gray, blurred, {5, 5}, kParams.blur_sigma);
  cv::Sobel(blurred, dx, CV_32F, 1, 0, 1, 0.5);
  cv::Sobel(blurred, dy, CV_32F, 0, 1, 1, 0.5);
  cv::Mat1f magnitude;
  cv::Mat1f degrees;
  cv::cartToPolar(dx, dy, magnitude, degrees, true);
  cv::Mat_<OrientationHistogram> cells(gray.size(), OrientationHistogram::all(0));
  for (std::size_t p = 0, n = gray.total(); p < n; ++p) {
    const float bin_position = degrees[0][p] * (kOrientationCount / 360.0F);
    const int bin = static_cast<int>(bin_position);
    cells[0][p][bin % kOrientationCount] = magnitude[0][p] * (bin + 1 - bin_position);
    cells[0][p][(bin + 1) % kOrientationCount] = magnitude[0][p] * (bin_position - bin);
  }
  const cv::Matx<float, 7, 1> triangle_kernel(0.25F, 0.5F, 0.75F, 1, 0.75F, 0.5F, 0.25F);
  cv::sepFilter2D(cells, cells, CV_32F, triangle_kernel, triangle_kernel);
  return cells;
}

/// Applies L1 normalization and the square root (RootSIFT). The divisor is at least min_patch_norm,
/// so that the noise of a low-contrast patch is not amplified.
void normalize_patch(std::span<float> descriptor) {
  const cv::Mat1f values(1, kSiftDimension, descriptor.data());
  const float scale = 1 / std::max(cv::sum(values)[0], kParams.min_patch_norm);
  for (float& value : descriptor) value *= scale;
  cv::hal::sqrt32f(descriptor.data(), descriptor.data(), kSiftDimension);
}

Matrix<float> compute_squared_distances(const Matrix<float>& words) {
  Matrix<float> distances(words.rows(), words.rows());
  parallel_for(words.rows(), 64, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t j = 0; j < words.rows(); ++j) {
        distances(i, j) = cv::hal::normL2Sqr_(&words(i, 0), &words(j, 0), kSiftDimension);
      }
    }
  });
  return distances;
}

using Weights = cv::Vec<double, kNearestWordCount>;

/// Returns the coefficients, summing to 1, with which `words` best reconstruct a patch. The Gram
/// matrix follows from the patch's distances to the words and the squared distances between words.
Weights compute_llc_code(std::span<const Id> words, std::span<const float> patch_distances,
                         const Matrix<float>& word_squared_distances) {
  using Gram = cv::Matx<double, kNearestWordCount, kNearestWordCount>;
  Gram gram = Gram::eye();
  Weights ones;
  double trace = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::size_t j = 0; j < words.size(); ++j) {
      gram(i, j) =
          (patch_distances[i] * patch_distances[i] + patch_distances[j] * patch_distances[j] -
           word_squared_distances(words[i], words[j])) /
          2;
    }
    trace += gram(i, i);
    ones[i] = 1;
  }
  const double ridge = kParams.relative_ridge * trace + kParams.absolute_ridge;
  const Weights weights = (gram + ridge * Gram::eye()).solve(ones, cv::DECOMP_LU);
  return weights / weights.dot(ones);
}

}  // namespace

PatchGrid compute_dense_sift(const Image& photo) {
  const cv::Mat_<OrientationHistogram> cells = compute_cell_histograms(to_working_gray(photo));
  const int column_count = (cells.cols - kPatchSize) / kPatchStride + 1;
  const int row_count = (cells.rows - kPatchSize) / kPatchStride + 1;
  const cv::Point margin((cells.cols - kPatchSize) % kPatchStride / 2,
                         (cells.rows - kPatchSize) % kPatchStride / 2);
  Matrix<float> descriptors(column_count * row_count, kSiftDimension);
  for (int patch = 0; patch < column_count * row_count; ++patch) {
    const cv::Point corner =
        margin + kPatchStride * cv::Point(patch % column_count, patch / column_count);
    for (int cell = 0; cell < 16; ++cell) {
      const cv::Point center =
          corner + kCellSize * cv::Point(cell % 4, cell / 4) + cv::Point(kCellSize, kCellSize) / 2;
      std::copy_n(cells(center).val, kOrientationCount,
                  &descriptors(patch, cell * kOrientationCount));
    }
    normalize_patch(descriptors.row(patch));
  }
  return {std::move(descriptors), static_cast<std::size_t>(column_count),
          static_cast<std::size_t>(row_count)};
}

Vocabulary::Vocabulary(Matrix<float> words)
    : squared_distances_(compute_squared_distances(words)),
      words_(std::move(words), {.kind = Kind::vectors}) {}

void Vocabulary::encode(const PatchGrid& patches, std::span<float> vector) const {
  const std::size_t word_count = words_.size();
  const NeighborTable nearest =
      find_neighbors(words_, Dataset(patches.descriptors, {.kind = Kind::vectors}),
                     std::min<std::size_t>(kNearestWordCount, word_count));
  for (std::size_t patch = 0; patch < nearest.ids.rows(); ++patch) {
    const std::span<const Id> ids = nearest.ids.row(patch);
    const Weights weights = compute_llc_code(ids, nearest.distances.row(patch), squared_distances_);
    for (std::size_t grid = 1, offset = 0; grid <= 4; offset += grid * grid, grid *= 2) {
      const std::size_t x =
          (2 * (patch % patches.column_count) + 1) * grid / (2 * patches.column_count);
      const std::size_t y =
          (2 * (patch / patches.column_count) + 1) * grid / (2 * patches.row_count);
      for (std::size_t k = 0; k < ids.size(); ++k) {
        float& pooled = vector[(offset + y * grid + x) * word_count + ids[k]];
        pooled = std::max<float>(pooled, weights[k]);
      }
    }
  }
  const cv::Mat1f values(1, vector.size(), vector.data());
  cv::normalize(values, values);
}

}  // namespace twinwalk
