#include "twinwalk/metrics/partition.hpp"

#include <algorithm>

#include "samples.hpp"

namespace twinwalk {
namespace {

using Ids = std::vector<Id>;

TEST(Partition, MatchesWorkedExample) {
  // The contingency table is [[2, 0], [1, 1], [0, 2]]: 2 pairs agree, of 3 and 6, among 15.
  const PartitionScores scores = score_partition(Ids{0, 0, 1, 1, 2, 2}, Ids{0, 0, 0, 1, 1, 1});
  EXPECT_DOUBLE_EQ(scores.accuracy, 3.0 / 6);
  EXPECT_DOUBLE_EQ(scores.matched_accuracy, 4.0 / 6);
  EXPECT_NEAR(scores.nmi, 4.0 / 3 * std::log(2) / std::log(6), 1e-12);
  EXPECT_NEAR(scores.adjusted_rand, (2 - 1.2) / (4.5 - 1.2), 1e-12);
}

TEST(Partition, RelabelingChangesOnlyUnmatchedAccuracy) {
  for (const auto& [labels, classes] : {std::pair{Ids{7, 7, 3}, Ids{0, 0, 1}},
                                        {Ids{5, 5}, Ids{1, 1}},
                                        {Ids{5, 6}, Ids{1, 2}},
                                        {Ids{5}, Ids{1}}}) {
    const PartitionScores scores = score_partition(labels, classes);
    EXPECT_EQ(scores.accuracy, 0);
    EXPECT_EQ(scores.matched_accuracy, 1);
    EXPECT_NEAR(scores.nmi, 1, 1e-12);
    EXPECT_EQ(scores.adjusted_rand, 1);
  }
}

TEST(Partition, MatchedAccuracyEqualsBruteForce) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 100; ++trial) {
    Ids labels(30);
    Ids classes(30);
    for (Id& label : labels) label = random() % (2 + trial % 4);
    for (Id& label : classes) label = random() % (2 + trial / 4 % 4);
    Ids permutation{0, 1, 2, 3, 4};
    int max_hits = 0;
    do {
      int hits = 0;
      for (int i = 0; i < 30; ++i) hits += permutation[labels[i]] == classes[i];
      max_hits = std::max(max_hits, hits);
    } while (std::ranges::next_permutation(permutation).found);
    EXPECT_DOUBLE_EQ(score_partition(labels, classes).matched_accuracy, max_hits / 30.0);
  }
}

TEST(Partition, MissingLabelsAreIncorrectAndMissingClassesAreSkipped) {
  const PartitionScores scores = score_partition(Ids{0, -1, -1, 1}, Ids{0, 1, 1, -1});
  EXPECT_EQ(scores.item_count, 3);
  EXPECT_EQ(scores.unlabeled_count, 2);
  EXPECT_DOUBLE_EQ(scores.matched_accuracy, 1.0 / 3);
  EXPECT_INPUT_ERROR(score_partition(Ids{0}, Ids{0, 1}), "1 labels to score, but 2");
  EXPECT_INPUT_ERROR(score_partition(Ids{0}, Ids{-1}), "no item has a true label");
}

}  // namespace
}  // namespace twinwalk
