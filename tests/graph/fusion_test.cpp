#include "retrieval/lists.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk {
namespace {

TEST(Fusion, BeatsEachViewAndIgnoresNoise) {
  const std::vector<Dataset> views{make_vector_dataset(make_blobs(400, 6, 8, 1.2F, 1)),
                                   make_vector_dataset(make_blobs(400, 6, 8, 1.2F, 2))};
  const Ranking first = rerank(views[0], {.top = 49});
  EXPECT_GT(compute_precision(rerank(views, {}, {.top = 49}), 8),
            0.1 + std::max(compute_precision(first, 8),
                           compute_precision(rerank(views[1], {.top = 49}), 8)));
  const std::vector<Dataset> noisy{views[0], make_vector_dataset(make_blobs(400, 3, 1, 0, 3))};
  const NeighborTable table = find_neighbors(views[0], 32);  // all that fusion knows of a view
  EXPECT_GT(compute_overlap(rerank(noisy, {}, {.top = 49}).ids,
                            rerank(Dataset(table.ids, table.distances), {.top = 49}).ids),
            0.999);
  EXPECT_GT(compute_precision(rerank(views, views, {.top = 49}), 8), compute_precision(first, 8));
  EXPECT_INPUT_ERROR(rerank(std::vector{views[0], make_vector_dataset(make_rings(9))}, {}),
                     "the same items");
}

Dataset make_uniform_noise(std::size_t rows, std::size_t dimensions) {
  std::mt19937 random(7);
  Matrix<float> values(rows, dimensions);
  for (float& value : values.values()) value = std::uniform_real_distribution<float>()(random);
  return make_vector_dataset(std::move(values));
}

TEST(Fusion, PrefersClustersOrTagsToUniformNoiseInEitherOrder) {
  const Dataset points = make_vector_dataset(make_blobs(600, 32, 10, 1.2F));
  const Dataset tags = make_vector_dataset(make_blobs(600, 16, 10, 1e12F));
  for (const std::size_t dimensions : {1, 2, 4, 8}) {
    const Dataset noise = make_uniform_noise(600, dimensions);
    for (const Dataset& view : {points, tags}) {
      const Ranking ranking = rerank(std::vector{noise, view}, {}, {.top = 10});
      EXPECT_GT(compute_precision(ranking, 10), 0.99) << dimensions;
      EXPECT_EQ(rerank(std::vector{view, noise}, {}, {.top = 10}).ids, ranking.ids) << dimensions;
    }
  }
}

TEST(Fusion, DoesNotDependOnTheOrderOfRelatedViews) {
  std::vector<Dataset> views{make_vector_dataset(make_blobs(400, 6, 8, 1.2F, 1)),
                             make_uniform_noise(400, 3),
                             make_vector_dataset(make_blobs(400, 12, 8, 0.8F, 2))};
  const Ranking expected = rerank(views, {}, {.top = 20});
  std::ranges::reverse(views);
  EXPECT_EQ(rerank(views, {}, {.top = 20}).ids, expected.ids);
}

TEST(Fusion, KeepsEqualViewsWhoseListsBarelyOverlap) {
  const std::vector<Dataset> views{make_vector_dataset(make_blobs(6000, 16, 60, 0.8F, 1)),
                                   make_vector_dataset(make_blobs(6000, 16, 60, 0.8F, 2))};
  const auto get_precision = [](std::span<const Dataset> data) {
    return compute_precision(rerank(data, {}, {.top = 20}), 60);
  };
  EXPECT_GT(get_precision(views),
            0.1 + std::max(get_precision({&views[0], 1}), get_precision({&views[1], 1})));
}

TEST(Fusion, IsNotDominatedByAWeakLowDimensionalView) {
  const Dataset points = make_vector_dataset(make_blobs(600, 16, 10, 1));
  const double baseline = compute_precision(rerank(points, {.top = 59}), 10);
  for (const float separation : {0.5F, 1.0F, 1.5F}) {
    const std::vector views{points, make_vector_dataset(make_blobs(600, 2, 10, separation, 2))};
    EXPECT_GT(compute_precision(rerank(views, {}, {.top = 59}), 10), baseline - 0.01) << separation;
  }
}

TEST(Fusion, GainsFromTagsInProportionToTheirAccuracy) {
  const Dataset points = make_vector_dataset(make_blobs(1200, 6, 8, 1.2F));
  const double baseline = compute_precision(rerank(points, {.top = 49}), 8);
  for (const auto& [accuracy, gain] : {std::pair{0.0, -0.01}, {0.7, 0.01}, {1.0, 0.1}}) {
    std::mt19937 random(1);
    Matrix<float> tags(1200, 8);
    for (std::size_t i = 0; i < 1200; ++i) {
      tags(i, (std::bernoulli_distribution(accuracy)(random) ? i : random()) % 8) = 1;
    }
    const std::vector<Dataset> views{points, make_vector_dataset(tags)};
    EXPECT_GT(compute_precision(rerank(views, {}, {.top = 49}), 8), baseline + gain) << accuracy;
    EXPECT_GT(compute_precision(rerank(views, views, {.top = 49}), 8), baseline + gain) << accuracy;
  }
}

TEST(Fusion, PreservesTightClassesBesideAWeakerViewOrNoise) {
  for (const std::size_t count : {10, 150}) {
    const std::size_t top = 600 / count - 1;
    const Dataset weak = make_vector_dataset(make_blobs(600, 16, count, 0.9F, 2));
    const Dataset noise = make_vector_dataset(make_blobs(600, 100, 1, 0, 3));
    const Dataset tight = make_vector_dataset(make_blobs(600, 16, count, 8));
    const Dataset duplicates = make_vector_dataset(make_blobs(600, 16, count, 1e12F));
    for (const auto& views : {std::vector{weak, tight}, {tight, noise}, {duplicates, noise}}) {
      EXPECT_GT(compute_precision(rerank(views, {}, {.top = top}), count), 0.98) << count;
    }
  }
}

TEST(Fusion, AQuantizedViewDoesNotDisconnectTheGraph) {
  const Dataset points = make_vector_dataset(make_blobs(800, 6, 8, 1.5F));
  Matrix<float> rounded = make_blobs(800, 3, 8, 1.2F, 2);
  for (float& value : rounded.values()) value = std::round(value);
  EXPECT_GT(compute_precision(
                rerank(std::vector{points, make_vector_dataset(rounded)}, {}, {.top = 99}), 8),
            compute_precision(rerank(points, {.top = 99}), 8));
}

TEST(Fusion, IsUnaffectedByExactAndNearDuplicates) {
  const Matrix<float> first = make_blobs(400, 6, 8, 1.2F, 1);
  const Matrix<float> second = make_blobs(400, 6, 8, 1.2F, 2);
  const auto fused = [](const MatrixView<float>& a, const MatrixView<float>& b, std::size_t top) {
    return compute_precision(
        rerank(std::vector{make_vector_dataset(a), make_vector_dataset(b)}, {}, {.top = top}), 8);
  };
  std::vector<Id> rows(4000);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<Id>(i % 400);
  const double once = fused(first, second, 49);
  EXPECT_NEAR(
      fused(MatrixView<float>(first).gather(rows), MatrixView<float>(second).gather(rows), 499),
      once, 0.02);
  EXPECT_GT(fused(make_near_duplicates(first, 10), make_near_duplicates(second, 10), 499),
            once - 0.02);
}

}  // namespace
}  // namespace twinwalk
