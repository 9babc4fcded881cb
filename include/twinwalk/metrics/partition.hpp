#pragma once

#include <cstddef>
#include <span>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// The agreement of predicted labels or clusters with the true classes. 1 is a perfect score.
struct PartitionScores {
  /// The fraction of items whose label equals their class.
  double accuracy = 0;
  /// The accuracy under the best one-to-one matching of labels to classes, as used for clusters.
  double matched_accuracy = 0;
  /// Mutual information, normalized by the arithmetic mean of the two entropies.
  double nmi = 0;
  double adjusted_rand = 0;
  /// The number of items that were scored.
  std::size_t item_count = 0;
  /// The number of scored items whose predicted label is kNoItem.
  std::size_t unlabeled_count = 0;
};

/// Scores the predicted `labels` against the true `classes`; both have one entry per item.
///
/// Items whose class is kNoItem are excluded. A label of kNoItem is incorrect in both accuracies;
/// for the other scores, the items that have it form one cluster. Throws InputError if the sizes
/// differ or every class is kNoItem.
PartitionScores score_partition(std::span<const Id> labels, std::span<const Id> classes);

}  // namespace twinwalk
