#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/image.hpp"

// Wang et al., "Locality-constrained linear coding for image classification", 2010.
namespace twinwalk {

inline constexpr std::size_t kSiftDimension = 128;
/// The number of pooling regions in the spatial pyramid: 1 × 1, 2 × 2 and 4 × 4.
inline constexpr std::size_t kPoolingRegionCount = 21;

/// SIFT descriptors of 16 × 16 pixel patches on a grid with stride 8, in row-major order.
struct PatchGrid {
  Matrix<float> descriptors;
  std::size_t column_count = 0;
  std::size_t row_count = 0;
};

PatchGrid compute_dense_sift(const Image& photo);

/// A codebook of visual words, which are SIFT descriptors.
class Vocabulary {
 public:
  explicit Vocabulary(Matrix<float> words);

  std::size_t dimension() const { return kPoolingRegionCount * words_.size(); }
  /// Writes the max-pooled, L2-normalized LLC codes of `patches` to `vector`, which must contain
  /// dimension() zeros.
  void encode(const PatchGrid& patches, std::span<float> vector) const;

 private:
  /// Between all pairs of words.
  Matrix<float> squared_distances_;
  Dataset words_;
};

}  // namespace twinwalk
