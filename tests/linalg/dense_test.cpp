#include "linalg/dense.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/transpose.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"

namespace twinwalk {
namespace {

Matrix<double> make_random_matrix(std::size_t rows, std::size_t cols, unsigned seed) {
  const Matrix<float> values = make_blobs(rows, cols, 1, 0, seed);
  return {rows, cols, std::vector<double>(values.values().begin(), values.values().end())};
}

TEST(Gemm, MatchesTheDefinitionOnEverySimdTarget) {
  const Matrix<double> a = make_random_matrix(199, 131, 1);
  const Matrix<double> b = make_random_matrix(37, 131, 2);
  Matrix<double> expected(199, 37);
  for (std::size_t e = 0; e < expected.values().size(); ++e) {
    expected.data()[e] = std::inner_product(&a(e / 37, 0), &a(e / 37, 0) + 131, &b(e % 37, 0), 0.0);
  }
  run_on_each_simd_target(
      [&] { EXPECT_LT(compute_max_difference(multiply_transposed(a, b), expected), 1e-11); });
}

TEST(InvertPositiveDefinite, InverseTimesMatrixIsTheIdentity) {
  for (const std::size_t n : {1, 96, 301}) {
    const Matrix<double> root = make_random_matrix(n, n + 20, 3);
    const Matrix<double> matrix = multiply_transposed(root, root);
    Matrix<double> identity(n, n);
    for (std::size_t i = 0; i < n; ++i) identity(i, i) = 1;
    EXPECT_LT(compute_max_difference(multiply_transposed(invert_positive_definite(matrix), matrix),
                                     identity),
              1e-9);
    const Matrix<float> rounded(n, n, {matrix.values().begin(), matrix.values().end()});
    EXPECT_LT(
        compute_max_difference(invert_positive_definite(rounded), invert_positive_definite(matrix)),
        1e-4);
  }
  EXPECT_THROW(invert_positive_definite(Matrix<double>(2, 2, {1, 2, 2, 1})), Error);
}

TEST(Eigensolver, ResolvesARepeatedEigenvalue) {
  Matrix<double> matrix(120, 120);
  for (std::size_t i = 0; i < 120; ++i) matrix(i, i) = i < 3 ? 1 : 2.0 / static_cast<double>(i);
  const auto apply = [&](const Matrix<double>& x, Matrix<double>& y) {
    y = multiply_transposed(matrix, transpose(x));
  };
  const Eigenpairs pairs = compute_largest_eigenpairs({.size = 120, .apply = apply}, 5, 1e-8);
  EXPECT_THAT(pairs.values,
              testing::Pointwise(testing::DoubleNear(1e-9), {1.0, 1.0, 1.0, 2.0 / 3, 0.5}));
}

}  // namespace
}  // namespace twinwalk
