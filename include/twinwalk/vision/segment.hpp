#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "twinwalk/core/image.hpp"
#include "twinwalk/core/matrix.hpp"
#include "twinwalk/graph/graph.hpp"

namespace twinwalk {

struct SegmentOptions {
  /// Preset::paper weights edges by color only, and extracts the segments with k-means.
  Preset preset = Preset::automatic;
  /// The number of segments, clamped to the number of superpixels. If unset, it is estimated.
  std::optional<std::size_t> segments;
  /// If `segments` is unset, a larger value gives more and smaller segments. Must be positive.
  double detail = 1;
  /// Include the coarser levels of each over-segmentation in the graph.
  bool hierarchy = true;
  /// Partition by the diffused affinities instead of the graph's edge weights.
  bool diffusion = true;

  /// Throws InputError if `segments` is 0, or `detail` is not positive and finite.
  void check() const;
};

struct Segmentation {
  /// Each pixel's segment, numbered from 0 in row-major order of first occurrence.
  Matrix<Id> labels;
  /// The number of segments.
  std::size_t count = 0;
};

/// A merge of two tree nodes. Leaves are numbered first, and merge m creates node leaf_count + m,
/// as in SciPy's linkage matrices. Only adjacent regions merge, so costs are not monotonic.
struct Merge {
  Id first = 0;
  Id second = 0;
  double cost = 0;
};

/// The segmentation hierarchy of one image, from its superpixels up to a single segment.
struct SegmentTree {
  /// Each pixel's leaf, at the image's full resolution.
  Matrix<Id> superpixels;
  std::size_t leaf_count = 0;
  /// Empty with Preset::paper, whose segmentations are not nested.
  std::vector<Merge> merges;
  /// With Preset::paper, each leaf's entries in the leading eigenvectors.
  Matrix<double> embedding;

  /// Returns the estimated number of segments. Throws InputError unless `detail` is positive.
  std::size_t estimate_segment_count(double detail = 1) const;
  /// Returns each leaf's segment, for min(segments, leaf_count) segments. Throws InputError if
  /// `segments` is 0.
  std::vector<Id> label_leaves(std::size_t segments) const;
  /// Returns the same partition as label_leaves, per pixel.
  Segmentation cut(std::size_t segments) const;
};

/// Partitions `image` into regions. Throws InputError if `image` or `options` is invalid.
Segmentation segment(const Image& image, const SegmentOptions& options = {});

/// Returns the hierarchy of `image`, which can be cut at any number of segments without solving
/// again. Throws InputError if `image` or `options` is invalid.
SegmentTree segment_tree(const Image& image, const SegmentOptions& options = {});

/// Returns the number of segments in [2, 40] that maximizes the probabilistic Rand index against
/// the ground-truth segmentations `truths`, or 1 if `tree` has one leaf. This is the papers'
/// benchmark protocol, which overestimates the accuracy of any method.
std::size_t find_best_segment_count(const SegmentTree& tree, std::span<const Matrix<Id>> truths);

/// Returns an RGB image with each segment outlined and filled with its mean color. Throws
/// InputError if `segmentation` does not match `image`.
Image render_segment_preview(const Image& image, const Segmentation& segmentation);

}  // namespace twinwalk
