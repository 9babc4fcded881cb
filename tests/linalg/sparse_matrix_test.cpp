#include "linalg/dense.hpp"
#include "linalg/spmm.hpp"
#include "linalg/transpose.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"

namespace twinwalk {
namespace {

TEST(SparseMatrix, SumsDuplicateEntriesTransposesAndExtracts) {
  const std::vector<SparseEntry> entries{{2, 0, 1}, {0, 2, 3}, {0, 1, 4}, {2, 0, 0.5}};
  const SparseMatrix matrix = SparseMatrix::from_entries(3, 3, entries);
  EXPECT_EQ(matrix, (SparseMatrix{3, {0, 2, 2, 3}, {1, 2, 0}, {4, 3, 1.5}}));
  EXPECT_EQ(matrix.transpose(), (SparseMatrix{3, {0, 1, 2, 3}, {2, 0, 0}, {1.5, 4, 3}}));
  EXPECT_EQ(matrix.extract_submatrix(std::vector<Id>{2, 0}),
            (SparseMatrix{2, {0, 1, 2}, {1, 0}, {1.5, 3}}));
  EXPECT_INPUT_ERROR(SparseMatrix::from_entries(2, 3, entries), "row 2");
}

TEST(SparseMatrix, ExtractRejectsAnOutOfRangeNode) {
  const SparseMatrix matrix = SparseMatrix::from_entries(3, 3, {});
  EXPECT_INPUT_ERROR(matrix.extract_submatrix(std::vector<Id>{0, 3}), "no row 3; it has 3 rows");
  EXPECT_INPUT_ERROR(matrix.extract_submatrix(std::vector<Id>{kNoItem}), "no row -1");
}

TEST(SparseMatrix, CheckRejectsInvalidOffsetsAndColumns) {
  const auto check = [](const SparseMatrix& matrix) { matrix.check("m"); };
  check({});
  check({3, {0, 2, 2, 3}, {1, 2, 0}, {4, 3, 1}});
  EXPECT_INPUT_ERROR(check({3, {1, 2}, {0, 1}, {1, 1}}), "offsets must ascend from 0");
  EXPECT_INPUT_ERROR(check({3, {0, 9, 2}, {0, 1}, {1, 1}}), "offsets must ascend from 0");
  EXPECT_INPUT_ERROR(check({3, {0, 3}, {0, 1}, {1, 1}}), "m has 2 offsets, 2 columns and 2 values");
  EXPECT_INPUT_ERROR(check({3, {0, 2}, {0, 1}, {1}}), "2 columns and 1 values");
  EXPECT_INPUT_ERROR(check({3, {0, 0, 1}, {3}, {1}}), "m, row 1: column 3 is outside [0, 3)");
  EXPECT_INPUT_ERROR(check({3, {0, 1}, {-1}, {1}}), "column -1 is outside");
  EXPECT_INPUT_ERROR(check({3, {0, 2}, {2, 1}, {1, 1}}), "column 1 follows 2");
  EXPECT_INPUT_ERROR(check({3, {0, 2}, {1, 1}, {1, 1}}), "column 1 follows 1");
}

TEST(Spmm, MatchesTheDenseProductAtEveryWidthOnEverySimdTarget) {
  std::mt19937 random(1);
  std::vector<SparseEntry> entries(300);
  for (SparseEntry& entry : entries)
    entry = {Id(random() % 40), Id(random() % 40), random() % 9 / 8.0};
  const SparseMatrix matrix = SparseMatrix::from_entries(40, 40, entries);
  for (const std::size_t width : {1, 2, 3, 4, 8, 21, 61}) {
    const Matrix<float> floats = make_blobs(40, width, 1, 0);
    const Matrix<double> x(40, width, {floats.values().begin(), floats.values().end()});
    const Matrix<double> expected = multiply_transposed(matrix.dense<double>(), transpose(x));
    run_on_each_simd_target([&] {
      EXPECT_LT(compute_max_difference(multiply(matrix, x), expected), 1e-12);
      Matrix<float> y(40, width);
      spmm(matrix, {}, floats.data(), floats.data(), y);
      EXPECT_LT(compute_max_difference(y, expected), 1e-4);
    });
  }
}

}  // namespace
}  // namespace twinwalk
