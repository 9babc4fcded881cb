#include "twinwalk/metrics/ranking.hpp"

#include "samples.hpp"

namespace twinwalk {
namespace {

TEST(RankingScores, CurveEqualsMeanPrecisionAtEachRank) {
  // Items 0, 2 and 4 are the queries' class: the lists hit at ranks 1 and 3, and at 2, 3 and 4.
  const Matrix<Id> lists(2, 4, {0, 1, 2, 3, 1, 4, 2, 0});
  const GroundTruth truth{.classes = {0, 1, 0, 1, 0}, .query_classes = {0, 0}};
  const std::vector<double> expected{1.0 / 2, 2.0 / 4, 4.0 / 6, 5.0 / 8};
  EXPECT_THAT(evaluate_ranking(lists, truth).precision_curve,
              testing::Pointwise(testing::DoubleEq(), expected));
  EXPECT_INPUT_ERROR(evaluate_ranking(Matrix<Id>(2, 3, {0, 1, 2, 4, 3, 4}), truth), "item 4 twice");
}

TEST(RankingScores, NdcgFromLabelsUsesBinaryGains) {
  // Three items are relevant, and the list has two of them, at ranks 2 and 4.
  const GroundTruth truth{.classes = {0, 1, 0, 1, 0}, .query_classes = {0}};
  const RankingScores scores =
      evaluate_ranking(Matrix<Id>(1, 4, {1, 0, 3, 2}), truth, {.cutoffs = {1, 2, 1000}});
  const double second = 1 / std::log2(3);
  EXPECT_EQ(scores.at_cutoffs[0].ndcg, 0);
  EXPECT_DOUBLE_EQ(scores.at_cutoffs[1].ndcg, second / (1 + second));
  EXPECT_DOUBLE_EQ(scores.at_cutoffs[2].ndcg, (second + 1 / std::log2(5)) / (1 + second + 0.5));
}

TEST(RankingScores, NdcgFromQrelsMatchesWorkedExample) {
  // The list has the grades 3, 2, 3, 0, 1, 2, and two more relevant documents are not in the
  // collection: DCG@6 is 6.861, and the ideal DCG@6, of 3, 3, 3, 2, 2, 2, is 8.740.
  const GroundTruth truth{.qrels = {{0, 5, 2},
                                    {0, 0, 3},
                                    {0, 1, 2},
                                    {0, kNoItem, 3},
                                    {0, 2, 3},
                                    {0, 3, 0},
                                    {0, 4, 1},
                                    {0, kNoItem, 2},
                                    {0, 0, 3}}};
  const RankingScores scores =
      evaluate_ranking(Matrix<Id>(1, 6, {0, 1, 2, 3, 4, 5}), truth, {.cutoffs = {6}});
  EXPECT_NEAR(scores.at_cutoffs[0].ndcg, 6.861 / 8.740, 1e-4);
  EXPECT_DOUBLE_EQ(scores.at_cutoffs[0].recall, 5.0 / 7);
  EXPECT_DOUBLE_EQ(scores.map, (3 + 4.0 / 5 + 5.0 / 6) / 7);
}

TEST(RankingScores, NonPositiveGradesAreNotRelevant) {
  const GroundTruth truth{.qrels = {{0, 0, -2}, {0, 1, 1}, {1, 0, 0}}};
  const RankingScores scores =
      evaluate_ranking(Matrix<Id>(3, 2, {0, 1, 0, 1, 0, 1}), truth, {.cutoffs = {2}});
  EXPECT_EQ(scores.query_count, 1);
  EXPECT_EQ(scores.skipped_count, 2);
  EXPECT_EQ(scores.average_precision.size(), 3);
  EXPECT_DOUBLE_EQ(scores.at_cutoffs[0].ndcg, 1 / std::log2(3));
}

TEST(RankingScores, PaddingIsNeverAHit) {
  const Matrix<Id> lists(2, 3, {1, kNoItem, kNoItem, kNoItem, kNoItem, kNoItem});
  for (const GroundTruth& truth : {GroundTruth{.classes = {0, 0}, .query_classes = {0, 0}},
                                   GroundTruth{.qrels = {{0, 1}, {0, kNoItem}, {1, kNoItem}}}}) {
    const RankingScores::AtCutoff scores =
        evaluate_ranking(lists, truth, {.cutoffs = {3}}).at_cutoffs[0];
    EXPECT_DOUBLE_EQ(scores.precision, 1.0 / 6);
    EXPECT_DOUBLE_EQ(scores.recall, 0.25);
    EXPECT_DOUBLE_EQ(scores.cmc, 0.5);
    EXPECT_DOUBLE_EQ(scores.ndcg, 0.5 / (1 + 1 / std::log2(3)));
  }
}

TEST(RankingScores, RejectsQrelsWithLabelsOrAnotherProtocol) {
  const Matrix<Id> lists(1, 1);
  const std::vector<Qrel> qrels(1);
  EXPECT_INPUT_ERROR(evaluate_ranking(lists, {.classes = {0}, .qrels = qrels}),
                     "replaces `labels`");
  EXPECT_INPUT_ERROR(evaluate_ranking(lists, {.qrels = qrels}, {.protocol = Protocol::udlf}),
                     "got udlf");
  EXPECT_INPUT_ERROR(evaluate_ranking(lists, {}), "requires `labels` or `qrels`");
}

}  // namespace
}  // namespace twinwalk
