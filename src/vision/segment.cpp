#include "twinwalk/vision/segment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "learning/numbering.hpp"
#include "twinwalk/diffusion/eigenvectors.hpp"
#include "twinwalk/learning/kmeans.hpp"
#include "twinwalk/metrics/segmentation.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"
#include "vision/region_graph.hpp"

namespace twinwalk {
namespace {

constexpr SegmentParameters kParams;

/// Returns the leading eigenpairs of the normalized cut of `regions` (eq. 15 and 16).
Eigenpairs solve_normalized_cut(RegionGraph regions, const SegmentOptions& options) {
  const bool is_paper = options.preset == Preset::paper;
  const std::size_t count =
      is_paper ? std::max(kParams.max_oracle_segment_count, options.segments.value_or(0))
               : kParams.eigenvector_count;
  const Graph graph = normalize_graph(std::move(regions.weights),
                                      is_paper ? kParams.paper_damping : kParams.damping);
  if (!options.diffusion) {
    return compute_transition_eigenpairs(graph, count, kParams.transition_tolerance);
  }
  // Weighting by area balances the cut by pixel count instead of superpixel count.
  std::vector<double> weights(graph.size(), 1);
  for (std::size_t i = 0; i < graph.size() && !is_paper; ++i) {
    weights[i] = std::pow(regions.areas[i], kParams.area_exponent) / std::sqrt(graph.degrees[i]);
  }
  return compute_cut_eigenpairs(graph, count, weights, kParams.cut_tolerance);
}

/// Returns the first `row_count` rows of `vectors` with column k scaled by scales[k],
/// L2-normalized.
Matrix<float> normalize_embedding(const Matrix<double>& vectors, std::size_t row_count,
                                  std::span<const double> scales) {
  Matrix<float> result(row_count, scales.size());
  std::vector<double> row(scales.size());
  for (std::size_t i = 0; i < row_count; ++i) {
    std::ranges::transform(scales, vectors.row(i), row.begin(), std::multiplies());
    const double norm = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 1e-300));
    std::ranges::transform(row, result.row(i).begin(), [&](double value) { return value / norm; });
  }
  return result;
}

/// Runs Ward linkage on `leaves` in the spectral embedding, where eigenvectors with larger
/// eigenvalues have larger weights.
std::vector<Merge> merge_in_embedding(Regions leaves, Eigenpairs eigenpairs, bool diffused) {
  for (double& value : eigenpairs.values) {
    // Without diffusion the eigenvalues cluster just below 1; 1/(1 − λ) separates them similarly.
    value = diffused ? value * value : std::pow(1 - value, -2);
  }
  leaves.means = normalize_embedding(eigenpairs.vectors, leaves.areas.size(), eigenpairs.values);
  const double total_area = std::accumulate(leaves.areas.begin(), leaves.areas.end(), 0.0);
  for (double& area : leaves.areas) area /= total_area;
  return compute_ward_linkage(std::move(leaves));
}

SegmentTree build_tree(const std::vector<Layer>& layers, const SegmentOptions& options) {
  const Superpixels& leaves = layers.front().superpixels;
  SegmentTree tree{.leaf_count = leaves.size()};
  if (tree.leaf_count == 1) return tree;
  Eigenpairs eigenpairs = solve_normalized_cut(build_region_graph(layers, options), options);
  if (options.preset == Preset::paper) {
    tree.embedding = std::move(eigenpairs.vectors);
  } else {
    tree.merges = merge_in_embedding(leaves.regions, std::move(eigenpairs), options.diffusion);
  }
  return tree;
}

/// Builds the SegmentTree of an image at working resolution, and upsamples labelings of its leaves.
class Segmenter {
 public:
  Segmenter(const Image& image, const SegmentOptions& options)
      : full_(to_opaque_rgb(image)), working_(downscale_to_area(full_, kParams.working_area)) {
    options.check();
    require_memory(4.0 * full_.total(), "the label image", "downscale the input image");
    const std::vector<Layer> layers = over_segment(rgb_to_lab(working_));
    tree = build_tree(layers, options);
    superpixel_labels_ = layers.front().superpixels.labels;
  }

  /// Returns the full-resolution label image, given the label of each leaf.
  Matrix<Id> render_labels(std::span<const Id> leaf_labels) const {
    cv::Mat1i working_labels(superpixel_labels_.size());
    std::ranges::transform(flatten(superpixel_labels_), working_labels[0],
                           [&](Id leaf) { return leaf_labels[leaf]; });
    Matrix<Id> labels(full_.rows, full_.cols);
    upsample_labels(working_labels, working_, full_, labels.data());
    return labels;
  }

  SegmentTree tree;

 private:
  cv::Mat3b full_;
  cv::Mat3b working_;
  cv::Mat1i superpixel_labels_;
};

void check_detail(double detail) {
  if (!(detail > 0) || !std::isfinite(detail)) {
    throw_input_error("`detail` must be positive and finite, got {}", detail);
  }
}

void check_segment_count(std::size_t segments) {
  if (segments == 0) throw_input_error("`segments` must be at least 1, got 0");
}

Segmentation make_segmentation(Matrix<Id> labels, std::size_t leaf_count) {
  const std::size_t count = relabel_by_first_occurrence(labels.values(), leaf_count).size();
  return {std::move(labels), count};
}

}  // namespace

void SegmentOptions::check() const {
  check_detail(detail);
  check_segment_count(segments.value_or(1));
}

std::size_t SegmentTree::estimate_segment_count(double detail) const {
  check_detail(detail);
  if (merges.empty())
    return std::clamp<double>(std::round(kParams.paper_segment_count * detail), 1, leaf_count);
  const auto exceeds_max_cost = [&](const Merge& merge) {
    return merge.cost * detail > kParams.max_merge_cost;
  };
  return leaf_count - (std::ranges::find_if(merges, exceeds_max_cost) - merges.begin());
}

std::vector<Id> SegmentTree::label_leaves(std::size_t segments) const {
  check_segment_count(segments);
  if (embedding.empty() || segments >= leaf_count) return cut_linkage(leaf_count, merges, segments);
  const std::vector<double> unit_scales(std::min(segments, embedding.cols()), 1);
  return kmeans(normalize_embedding(embedding, leaf_count, unit_scales), segments,
                {.restarts = kParams.paper_kmeans_restarts})
      .labels;
}

Segmentation SegmentTree::cut(std::size_t segments) const {
  const std::vector<Id> leaf_labels = label_leaves(segments);
  Matrix<Id> labels = superpixels;
  for (Id& label : labels.values()) label = leaf_labels[label];
  return make_segmentation(std::move(labels), leaf_count);
}

Segmentation segment(const Image& image, const SegmentOptions& options) {
  const Segmenter segmenter(image, options);
  const SegmentTree& tree = segmenter.tree;
  const std::size_t segment_count =
      options.segments.value_or(tree.estimate_segment_count(options.detail));
  return make_segmentation(segmenter.render_labels(tree.label_leaves(segment_count)),
                           tree.leaf_count);
}

SegmentTree segment_tree(const Image& image, const SegmentOptions& options) {
  Segmenter segmenter(image, options);
  segmenter.tree.superpixels =
      segmenter.render_labels(segmenter.tree.label_leaves(segmenter.tree.leaf_count));
  return std::move(segmenter.tree);
}

std::size_t find_best_segment_count(const SegmentTree& tree, std::span<const Matrix<Id>> truths) {
  const SegmentationScorer scorer(tree.superpixels, truths);
  std::size_t best_count = 1;
  double best_pri = -1;
  for (std::size_t count = 2; count <= std::min(kParams.max_oracle_segment_count, tree.leaf_count);
       ++count) {
    const double pri = scorer.score(tree.label_leaves(count)).pri;
    if (pri > best_pri) {
      best_pri = pri;
      best_count = count;
    }
  }
  return best_count;
}

}  // namespace twinwalk
