#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// The region metrics of the Berkeley segmentation benchmark.
struct SegmentationScores {
  /// The Rand index, averaged over the ground-truth segmentations; 1 is best.
  double pri = 0;
  /// The variation of information in bits, averaged likewise; 0 is best.
  double voi = 0;
  /// The best intersection over union of each true region, weighted by its area; 1 is best.
  double covering = 0;
  /// The total pixel count of the ground-truth segmentations: the weight of `covering` in
  /// pool_scores.
  double area = 0;
};

/// Scores one image's per-pixel segment `labels` against `truths`, one label map per annotator.
/// Throws InputError if `labels` or `truths` is empty, or the dimensions differ.
SegmentationScores score_segmentation(const MatrixView<Id>& labels,
                                      std::span<const Matrix<Id>> truths);

/// Returns the scores of a set of images: the mean PRI and VOI, and the area-weighted covering.
/// Throws InputError if `image_scores` is empty.
SegmentationScores pool_scores(std::span<const SegmentationScores> image_scores);

/// Scores many segmentations of the same superpixels with a single pass over the pixels.
class SegmentationScorer {
 public:
  /// `superpixels` holds each pixel's superpixel index, from 0. Throws InputError if a label map in
  /// `truths` has other dimensions.
  SegmentationScorer(const MatrixView<Id>& superpixels, std::span<const Matrix<Id>> truths);

  /// Scores the segmentation that assigns superpixel i to segment `segment_ids[i]`, from 0. Throws
  /// InputError if `segment_ids` has fewer entries than there are superpixels.
  SegmentationScores score(std::span<const Id> segment_ids) const;

 private:
  std::vector<SparseMatrix> overlaps_;  ///< per annotator: pixel counts, superpixels × true regions
};

/// Returns the intersection over union of the nonzero pixels of `mask` and `truth`, or 1 if neither
/// has any. Throws InputError if `mask` is empty or the dimensions differ.
double compute_mask_iou(const MatrixView<Id>& mask, const MatrixView<Id>& truth);

}  // namespace twinwalk
