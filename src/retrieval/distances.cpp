#include "twinwalk/retrieval/distances.hpp"

#include <algorithm>
#include <cmath>

#include "core/memory.hpp"
#include "core/top_k.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk {

Matrix<float> convert_scores_to_distances(const MatrixView<float>& scores) {
  constexpr float kUnreached = 1e-30F;  // replaces a score of 0
  Matrix<float> distances(scores.rows(), scores.cols());
  for (std::size_t i = 0; i < scores.rows(); ++i) {
    float last = -1;
    for (std::size_t j = 0; j < scores.cols(); ++j) {
      const float distance = 1 / std::max(scores(i, j), kUnreached) - 1;
      distances(i, j) = last = distance > last ? distance : std::nextafter(last, kInfinity);
    }
  }
  return distances;
}

Matrix<float> compute_reranked_distances(const Dataset& data, const Dataset& queries,
                                         const GraphOptions& options) {
  require_memory(4.0 * queries.size() * data.size(), "the matrix of distances",
                 "give fewer queries at a time");
  Matrix<float> distances(queries.size(), data.size());
  const auto scatter = [&](std::span<const Id> rows, const Ranking& block) {
    Matrix<float> scores = block.scores;
    if (options.preset == Preset::paper) {  // its scores are affinities, which may exceed 1
      for (float& score : scores.values()) score /= 1 + score;
    }
    const Matrix<float> listed = convert_scores_to_distances(scores);
    for (std::size_t r = 0; r < rows.size(); ++r) {
      for (std::size_t j = 0; j < listed.cols(); ++j) {
        distances(rows[r], block.ids(r, j)) = listed(r, j);
      }
    }
  };
  rerank({&data, 1}, {&queries, 1}, {.top = kAll, .graph = options, .expand = true}, scatter);
  return distances;
}

}  // namespace twinwalk
