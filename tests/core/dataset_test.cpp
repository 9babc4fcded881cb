#include "twinwalk/core/dataset.hpp"
#include "references.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

using testing::ElementsAre;

TEST(Dataset, ReportsTheRowOfAnInvalidValue) {
  Matrix<float> values = make_blobs(6, 3, 1, 0);
  values(4, 1) = NAN;
  EXPECT_INPUT_ERROR(Dataset(values, {.name = "a.npy"}), "a.npy, row 4: column 1 is NaN");
  std::ranges::fill(values.row(4), 0);
  EXPECT_EQ(Dataset(values).size(), 6U);
  EXPECT_INPUT_ERROR(make_vector_dataset(values, Metric::cosine), "row 4: a zero vector");
  EXPECT_INPUT_ERROR(Dataset(Matrix<float>(0, 3)), "no items");
}

TEST(Dataset, RejectsASquareMatrixOfTheWrongKind) {
  const Matrix<float> points = make_blobs(8, 8, 1, 0);
  EXPECT_EQ(Dataset(points).kind(), Kind::vectors);
  Matrix<float> square = compute_distance_matrix(points, points);
  EXPECT_INPUT_ERROR(Dataset{square}, "`kind=distances`");
  for (float& value : square.values()) value = std::exp(-value);
  EXPECT_INPUT_ERROR(Dataset{square}, "`kind=similarities`");
  EXPECT_INPUT_ERROR(Dataset(square, {.kind = Kind::distances}), "these are similarities");
  EXPECT_INPUT_ERROR(Dataset(Matrix<Id>(1, 2, {1, 2}), Matrix<float>(1, 2, {0.9F, 0.5F})),
                     "similarities, not distances");
}

TEST(Dataset, DoesNotGuessTheKindOfASquareQueryBatch) {
  const Matrix<float> histograms(16, 16, 1.0F / 16);
  EXPECT_INPUT_ERROR(Dataset{histograms}, "looks like transition");
  EXPECT_EQ(Dataset(histograms, {.is_query = true}).kind(), Kind::vectors);

  const SparseMatrix identity{4, {0, 1, 2, 3, 4}, {0, 1, 2, 3}, {1, 1, 1, 1}};
  EXPECT_INPUT_ERROR(Dataset{identity}, "is a sparse matrix");
  EXPECT_EQ(Dataset(identity, {.is_query = true}).kind(), Kind::vectors);
  const Matrix<float> distances = identity.dense<float>();
  EXPECT_INPUT_ERROR(Dataset(distances, {.kind = Kind::distances}), "these are similarities");
  EXPECT_EQ(Dataset(distances, {.kind = Kind::distances, .is_query = true}).size(), 4U);
  EXPECT_INPUT_ERROR(
      Dataset(Matrix<float>(1, 2, -1.0F), {.kind = Kind::distances, .is_query = true}),
      "cannot be negative");
}

TEST(Dataset, DerivesNothingFromAQueryBatch) {
  const Matrix<float> similarities(2, 3, {9, 1, 0, 0, 9, 1});
  const auto get_ceiling = [&](bool is_query) {
    const Dataset data(similarities, {.kind = Kind::similarities, .is_query = is_query});
    return data.similarity().value_or(SimilarityScale{-1}).ceiling;
  };
  EXPECT_EQ(get_ceiling(false), 9);
  EXPECT_EQ(get_ceiling(true), SimilarityScale().ceiling);

  const Matrix<double> vectors(3, 1, {1e9 + 0.1, 0.2, -1e9});
  EXPECT_TRUE(Dataset(vectors).double_values().empty());
  EXPECT_EQ(Dataset(vectors, {.is_query = true}).double_values().data(), vectors.data());
}

TEST(Dataset, AssignsRanksFromOneEvenIfSelfMatchesComeFirst) {
  const Matrix<Id> ids(3, 2, {0, 1, 1, 2, 2, 0});
  const Dataset lists(ids, {});
  EXPECT_TRUE(lists.has_ranks_only());
  EXPECT_THAT(lists.values().row(2), ElementsAre(1, get_rank_distance(2)));
  EXPECT_FLOAT_EQ(get_rank_distance(32), 2);
  EXPECT_TRUE(lists.select_queries(std::vector<Id>{1}).has_ranks_only());
  EXPECT_FALSE(Dataset(ids, lists.values()).has_ranks_only());
}

TEST(Dataset, RejectsOutOfRangeRowsAndInvalidSparseMatrices) {
  const Dataset data(make_blobs(6, 3, 1, 0), {.name = "a.npy"});
  EXPECT_INPUT_ERROR(data.select_queries(std::vector<Id>{0, 6}),
                     "a.npy has no row 6; it has 6 rows");
  EXPECT_INPUT_ERROR(data.subset(std::vector<Id>{-1}), "a.npy has no row -1");
  EXPECT_INPUT_ERROR(data.transition(), "a.npy holds vectors, not a transition matrix");
  EXPECT_INPUT_ERROR(Dataset(SparseMatrix{2, {0, 1}, {2}, {1}}), "data, row 0: column 2");
  EXPECT_INPUT_ERROR(Dataset(SparseMatrix{.offsets = {}}), "data has 0 offsets");
}

TEST(Matrix, RejectsAWrongValueCountAndAnOverflowingShape) {
  EXPECT_INPUT_ERROR(Matrix<float>(2, 3, std::vector<float>(5)), "got 5 values, expected 6");
  constexpr std::size_t kSide = std::size_t{1} << 32;  // its square wraps to 0
  EXPECT_INPUT_ERROR(Matrix<float>(kSide, kSide), "4294967296 × 4294967296");
  EXPECT_INPUT_ERROR(Matrix<float>(kSide, kSide, std::vector<float>()), "address space");
  EXPECT_EQ(Matrix<float>(kSide, 0, std::vector<float>()).rows(), kSide);
}

TEST(MatrixView, RejectsOutOfRangeRows) {
  const MatrixView<Id> view = Matrix<Id>(3, 1, {7, 8, 9});
  EXPECT_THAT(view.slice(1, 2).values(), ElementsAre(8, 9));
  EXPECT_TRUE(view.slice(3, 0).empty());
  EXPECT_INPUT_ERROR(view.slice(2, 2), "2 rows from row 2 of a matrix of 3 rows");
  EXPECT_INPUT_ERROR(view.slice(1, SIZE_MAX), "cannot slice");
  EXPECT_EQ(view.gather(std::vector<Id>{2, 0}), Matrix<Id>(2, 1, {9, 7}));
  EXPECT_INPUT_ERROR(view.gather(std::vector<Id>{3}), "no row 3");
  EXPECT_INPUT_ERROR(view.gather(std::vector<Id>{kNoItem}), "no row -1");
}

TEST(SpellParameters, ReplacesOnlyParameterTokens) {
  const auto spell = [](std::string_view message) {
    return spell_parameters(message, [](const std::string& name, const std::string& value) {
      return "<" + name + ":" + value + ">";
    });
  };
  EXPECT_EQ(spell("set `max_clusters` or `kind=distances`"),
            "set <max_clusters:> or <kind:distances>");
  EXPECT_EQ(spell("a`b.csv: reduce `damping`"), "a`b.csv: reduce <damping:>");
  for (const char* text : {"", "`", "``", "`top", "`Top`", "`two words`"})
    EXPECT_EQ(spell(text), text);
}

}  // namespace
}  // namespace twinwalk
