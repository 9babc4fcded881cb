#include "twinwalk/metrics/segmentation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "core/errors.hpp"

namespace twinwalk {
namespace {

void validate_dimensions(const MatrixView<Id>& labels, const MatrixView<Id>& truth) {
  if (labels.empty()) throw_input_error("the segmentation is empty");
  if (labels.rows() != truth.rows() || labels.cols() != truth.cols()) {
    throw_input_error("the result has {} x {} pixels and the ground truth {} x {}", labels.cols(),
                      labels.rows(), truth.cols(), truth.rows());
  }
}

// Maps arbitrary labels to consecutive indices from 0, in order of first occurrence.
class LabelEncoder {
 public:
  Id operator()(Id label) { return indices_.try_emplace(label, size()).first->second; }
  Id size() const { return static_cast<Id>(indices_.size()); }

 private:
  std::unordered_map<Id, Id> indices_;
};

// Returns the contingency table of pixel counts: a row per segment, at get_row(label), and a column
// per region of `truth`.
template <class GetRow>
SparseMatrix count_overlaps(const MatrixView<Id>& labels, const Matrix<Id>& truth,
                            GetRow&& get_row) {
  validate_dimensions(labels, truth);
  const std::span<const Id> predicted = labels.values();
  const std::span<const Id> expected = truth.values();
  std::vector<SparseEntry> runs;
  LabelEncoder encode_region;
  Id row_count = 0;
  for (std::size_t begin = 0, end = 0; begin < predicted.size(); begin = end) {
    while (end < predicted.size() && predicted[end] == predicted[begin] &&
           expected[end] == expected[begin])
      ++end;
    runs.push_back({get_row(predicted[begin]), encode_region(expected[begin]),
                    static_cast<double>(end - begin)});
    row_count = std::max(row_count, runs.back().row + 1);
  }
  return SparseMatrix::from_entries(row_count, encode_region.size(), runs);
}

SegmentationScores score_overlaps(const SparseMatrix& overlaps) {
  const std::vector<double> segment_areas = overlaps.compute_row_sums();
  const std::vector<double> region_areas = overlaps.transpose().compute_row_sums();
  const double pixel_count = std::accumulate(segment_areas.begin(), segment_areas.end(), 0.0);
  double discordant_pairs = 0;  // ordered pixel pairs that only one segmentation joins
  SegmentationScores scores{.area = pixel_count};
  std::vector<double> best_iou(region_areas.size());
  for (std::size_t i = 0; i < overlaps.rows(); ++i) {
    for (std::size_t e = overlaps.offsets[i]; e < overlaps.offsets[i + 1]; ++e) {
      const Id j = overlaps.columns[e];
      const double overlap = overlaps.values[e];
      discordant_pairs += overlap * (segment_areas[i] + region_areas[j] - 2 * overlap);
      scores.voi += overlap / pixel_count *
                    std::log2(segment_areas[i] * region_areas[j] / (overlap * overlap));
      best_iou[j] = std::max(best_iou[j], overlap / (segment_areas[i] + region_areas[j] - overlap));
    }
  }
  scores.pri = pixel_count > 1 ? 1 - discordant_pairs / (pixel_count * (pixel_count - 1)) : 1;
  scores.covering =
      std::inner_product(best_iou.begin(), best_iou.end(), region_areas.begin(), 0.0) / pixel_count;
  return scores;
}

}  // namespace

SegmentationScores score_segmentation(const MatrixView<Id>& labels,
                                      std::span<const Matrix<Id>> truths) {
  std::vector<SegmentationScores> scores;
  for (const Matrix<Id>& truth : truths) {
    scores.push_back(score_overlaps(count_overlaps(labels, truth, LabelEncoder{})));
  }
  return pool_scores(scores);
}

SegmentationScores pool_scores(std::span<const SegmentationScores> image_scores) {
  if (image_scores.empty())
    throw_input_error("there is no ground-truth segmentation to score against");
  SegmentationScores pooled;
  for (const SegmentationScores& scores : image_scores) {
    pooled.pri += scores.pri;
    pooled.voi += scores.voi;
    pooled.covering += scores.covering * scores.area;
    pooled.area += scores.area;
  }
  pooled.pri /= image_scores.size();
  pooled.voi /= image_scores.size();
  pooled.covering /= pooled.area;
  return pooled;
}

SegmentationScorer::SegmentationScorer(const MatrixView<Id>& superpixels,
                                       std::span<const Matrix<Id>> truths) {
  for (const Matrix<Id>& truth : truths) {
    overlaps_.push_back(count_overlaps(superpixels, truth, std::identity{}));
  }
}

SegmentationScores SegmentationScorer::score(std::span<const Id> segment_ids) const {
  std::vector<SegmentationScores> scores;
  for (const SparseMatrix& overlaps : overlaps_) {
    if (segment_ids.size() < overlaps.rows()) {
      throw_input_error("{} segment ids were given for {} superpixels", segment_ids.size(),
                        overlaps.rows());
    }
    std::vector<SparseEntry> entries;
    for (std::size_t i = 0; i < overlaps.rows(); ++i) {
      for (std::size_t e = overlaps.offsets[i]; e < overlaps.offsets[i + 1]; ++e) {
        entries.push_back({segment_ids[i], overlaps.columns[e], overlaps.values[e]});
      }
    }
    scores.push_back(
        score_overlaps(SparseMatrix::from_entries(segment_ids.size(), overlaps.cols, entries)));
  }
  return pool_scores(scores);
}

double compute_mask_iou(const MatrixView<Id>& mask, const MatrixView<Id>& truth) {
  validate_dimensions(mask, truth);
  std::size_t intersection_size = 0;
  std::size_t union_size = 0;
  for (std::size_t p = 0; p < mask.values().size(); ++p) {
    intersection_size += mask.data()[p] != 0 && truth.data()[p] != 0;
    union_size += mask.data()[p] != 0 || truth.data()[p] != 0;
  }
  return union_size == 0 ? 1 : static_cast<double>(intersection_size) / union_size;
}

}  // namespace twinwalk
