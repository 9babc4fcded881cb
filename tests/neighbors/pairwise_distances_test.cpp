#include "neighbors/pairwise_distances.hpp"

#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"

namespace twinwalk {
namespace {

TEST(PairwiseDistances, MatchDoublePrecisionOnEveryTarget) {
  Matrix<float> points = make_blobs(70, 450, 3, 5);
  std::ranges::copy(points.row(3), points.row(40).begin());
  const Matrix<float> expected = compute_distance_matrix(points, points);
  run_on_each_simd_target([&] {
    const Matrix<float> distances = compute_pairwise_distances({.first = points});
    for (std::size_t e = 0; e < expected.values().size(); ++e) {
      ASSERT_NEAR(distances.data()[e], expected.data()[e], 2e-5 * expected.data()[e]);
    }
  });
}

}  // namespace
}  // namespace twinwalk
