// Two concentric rings: Euclidean search mixes them, and re-ranking retrieves the query's ring.
#include <cmath>
#include <cstdio>
#include <twinwalk/retrieval/rerank.hpp>

namespace {

// Returns the fraction of retrieved items on the query's ring. Item i is on ring i % 2.
double compute_precision(const twinwalk::Ranking& ranking) {
  double hits = 0;
  for (std::size_t i = 0; i < ranking.ids.rows(); ++i) {
    for (const std::size_t item : ranking.ids.row(i)) hits += item % 2 == i % 2 ? 1 : 0;
  }
  return hits / static_cast<double>(ranking.ids.values().size());
}

}  // namespace

int main() {
  twinwalk::Matrix<float> points(400, 2);
  for (std::size_t i = 0; i < points.rows(); ++i) {
    const float radius = i % 2 == 0 ? 1.0F : 1.5F;
    const float angle = 6.2832F * static_cast<float>(i) / 400;
    points(i, 0) = radius * std::cos(angle);
    points(i, 1) = radius * std::sin(angle);
  }
  const twinwalk::Dataset data(points);
  const double before = compute_precision(twinwalk::plain_ranking(data, 100));
  const double after = compute_precision(twinwalk::rerank(data, {.top = 100}));
  std::printf("precision at 100: %.2f before, %.2f after\n", before, after);
  return after > before ? 0 : 1;
}
