#include "twinwalk/metrics/segmentation.hpp"

#include "samples.hpp"

namespace twinwalk {
namespace {

Matrix<Id> make_random_labels(Id count, unsigned seed) {
  std::mt19937 random(seed);
  Matrix<Id> labels(9, 11);
  for (Id& label : labels.values()) label = random() % count;
  return labels;
}

TEST(SegmentationScores, MatchAWorkedExample) {
  const Matrix<Id> labels(1, 4, {7, 7, 7, -3});
  const std::vector truths{Matrix<Id>(1, 4, {0, 0, 1, 1})};
  const SegmentationScores scores = score_segmentation(labels, truths);
  EXPECT_DOUBLE_EQ(scores.pri, 3.0 / 6);
  EXPECT_NEAR(scores.voi, 2 * 1.5 - 1 - 0.811278, 1e-6);  // 2 H(joint) − H(truth) − H(labels)
  EXPECT_DOUBLE_EQ(scores.covering, (2.0 / 3 + 1.0 / 2) / 2);
}

TEST(SegmentationScores, PriEqualsFractionOfConcordantPairs) {
  const Matrix<Id> labels = make_random_labels(5, 1);
  const std::vector truths{make_random_labels(3, 2), make_random_labels(7, 3)};
  double concordant_pairs = 0;
  for (const Matrix<Id>& truth : truths) {
    for (int p = 0; p < 99; ++p) {
      for (int q = 0; q < p; ++q) {
        concordant_pairs +=
            (labels.data()[p] == labels.data()[q]) == (truth.data()[p] == truth.data()[q]);
      }
    }
  }
  EXPECT_NEAR(score_segmentation(labels, truths).pri, concordant_pairs / (99 * 98), 1e-12);
}

TEST(SegmentationScores, SuperpixelScoresEqualPixelScores) {
  const Matrix<Id> superpixels = make_random_labels(6, 1);
  const std::vector truths{make_random_labels(3, 2), make_random_labels(4, 3)};
  const std::vector<Id> segment_ids{0, 2, 2, 0, 4, 0};
  Matrix<Id> labels = superpixels;
  for (Id& label : labels.values()) label = segment_ids[label];
  const SegmentationScores expected = score_segmentation(labels, truths);
  const SegmentationScores actual = SegmentationScorer(superpixels, truths).score(segment_ids);
  EXPECT_NEAR(actual.pri, expected.pri, 1e-12);
  EXPECT_NEAR(actual.voi, expected.voi, 1e-12);
  EXPECT_NEAR(actual.covering, expected.covering, 1e-12);
}

TEST(SegmentationScores, OnlyTheCoveringIsPooledByArea) {
  const SegmentationScores pooled =
      pool_scores(std::vector<SegmentationScores>{{1, 0, 1, 300}, {0.5, 2, 0, 100}});
  EXPECT_DOUBLE_EQ(pooled.pri, 0.75);
  EXPECT_DOUBLE_EQ(pooled.voi, 1);
  EXPECT_DOUBLE_EQ(pooled.covering, 0.75);
}

TEST(SegmentationScores, AcceptSinglePixelAndRejectInvalidInput) {
  const std::vector single_pixel{Matrix<Id>(1, 1)};
  EXPECT_EQ(score_segmentation(single_pixel[0], single_pixel).pri, 1);
  EXPECT_INPUT_ERROR(score_segmentation(make_random_labels(2, 1), single_pixel),
                     "11 x 9 pixels and the ground truth 1 x 1");
  EXPECT_INPUT_ERROR(score_segmentation(single_pixel[0], {}), "no ground-truth segmentation");
}

TEST(MaskIou, TreatsNonzeroAsForeground) {
  EXPECT_DOUBLE_EQ(
      compute_mask_iou(Matrix<Id>(1, 4, {255, 255, 0, 0}), Matrix<Id>(1, 4, {0, 1, 1, 0})),
      1.0 / 3);
  EXPECT_EQ(compute_mask_iou(Matrix<Id>(2, 2), Matrix<Id>(2, 2)), 1);
}

}  // namespace
}  // namespace twinwalk
