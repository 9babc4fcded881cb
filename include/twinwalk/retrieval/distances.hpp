#pragma once

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/graph/graph.hpp"

// Re-ranking for code that expects distances.
namespace twinwalk {

/// Returns the effective distances 1/s − 1 for the `scores` s of ranked lists. Ties are broken, so
/// that each row ascends strictly and any sort restores its order.
Matrix<float> convert_scores_to_distances(const MatrixView<float>& scores);

/// Returns those distances from each of `queries` to every item of `data`. Throws InputError as
/// rerank does.
Matrix<float> compute_reranked_distances(const Dataset& data, const Dataset& queries,
                                         const GraphOptions& options = {});

}  // namespace twinwalk
