#include "twinwalk/learning/plane.hpp"

#include <cmath>
#include <numeric>

#include "core/indices.hpp"
#include "linalg/dense.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/transpose.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kSampleSize = 400;
constexpr double kTolerance = 1e-2;  // enough for a plot

// Returns the two leading principal axes of a sample of `rows`, one in each row.
Matrix<double> compute_principal_axes(const MatrixView<float>& rows) {
  const std::vector<Id> ids = sample_evenly(make_id_range(0, rows.rows()), kSampleSize);
  Matrix<double> sample(ids.size(), rows.cols());
  for (std::size_t j = 0; j < rows.cols(); ++j) {
    double sum = 0;
    for (const Id i : ids) sum += rows(i, j);
    for (std::size_t s = 0; s < ids.size(); ++s) {
      sample(s, j) = rows(ids[s], j) - sum / ids.size();
    }
  }
  const Matrix<double> gram = multiply_transposed(sample, sample);
  double trace = 0;
  for (std::size_t s = 0; s < ids.size(); ++s) trace += gram(s, s);
  if (trace == 0) return {2, rows.cols()};

  const auto apply_gram = [&](const Matrix<double>& x, Matrix<double>& y) {
    y = multiply_transposed(gram, transpose(x));
  };
  const Eigenpairs pairs =
      compute_largest_eigenpairs({ids.size(), trace, 0, apply_gram}, 2, kTolerance);
  Matrix<double> axes = multiply_transposed(
      MatrixView<double>(transpose(pairs.vectors)).slice(0, 2), transpose(sample));
  for (std::size_t k = 0; k < 2; ++k) {
    for (double& value : axes.row(k)) value /= std::sqrt(pairs.values[k] + 1e-9 * trace);
  }
  return axes;
}

}  // namespace

Matrix<float> project_onto_principal_plane(const MatrixView<float>& rows) {
  const Matrix<double> axes =
      rows.cols() > 2 ? compute_principal_axes(rows) : Matrix<double>(2, 2, {1, 0, 0, 1});
  Matrix<float> plane(rows.rows(), 2);
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    for (std::size_t k = 0; k < 2; ++k) {
      plane(i, k) = std::inner_product(rows.row(i).begin(), rows.row(i).end(), &axes(k, 0), 0.0);
    }
  }
  return plane;
}

}  // namespace twinwalk
