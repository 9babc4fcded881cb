#include "core/validation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/top_k.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kMaxInspectedRows = 200;  // of a square matrix, to guess its kind
constexpr std::size_t kMinRowsForPattern = 4;   // fewer rows match any pattern by chance
constexpr float kTolerance = 1e-3F;  // of the largest value: the error of |x|² + |y|² − 2x·y

void check_value(std::string_view name, std::size_t row, std::size_t column, double value) {
  if (std::isfinite(value)) return;
  throw_input_error("{}, row {}: column {} is {}; every value must be a finite number", name, row,
                    column, std::isnan(value) ? "NaN" : "infinite");
}

// Returns whether predicate(i, row, tolerance) holds for each of the first rows.
template <class Predicate>
bool test_first_rows(const MatrixView<float>& values, const Predicate& predicate) {
  for (std::size_t i = 0; i < std::min(values.rows(), kMaxInspectedRows); ++i) {
    if (!predicate(i, values.row(i), kTolerance * find_max_magnitude(values.row(i)))) return false;
  }
  return true;
}

}  // namespace

void check_size(std::size_t rows, std::size_t cols, std::string_view name) {
  if (rows == 0) throw_input_error("{} has no items", name);
  if (cols == 0) throw_input_error("{} has {} rows but no values in them", name, rows);
  if (std::max(rows, cols) <= INT32_MAX) return;
  throw_input_error("{} is {} × {}; the limit is {} rows or columns", name, rows, cols, INT32_MAX);
}

void check_finite(const MatrixView<float>& values, bool reject_zero_rows, std::string_view name) {
  std::vector<float> magnitudes(values.rows());
  parallel_for(values.rows(), 1 + (1 << 16) / values.cols(), [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) magnitudes[i] = find_max_magnitude(values.row(i));
  });
  for (std::size_t i = 0; i < values.rows(); ++i) {
    if (std::isnormal(magnitudes[i])) continue;
    if (!std::isfinite(magnitudes[i])) {
      for (std::size_t j = 0; j < values.cols(); ++j) check_value(name, i, j, values(i, j));
    } else if (reject_zero_rows) {
      throw_input_error(
          "{}, row {}: a zero vector has no direction under `metric=cosine`; remove it or use "
          "`metric=euclidean`",
          name, i);
    }
  }
}

void check_entries(const SparseMatrix& values, bool allow_negative, std::string_view name) {
  for (std::size_t i = 0; i < values.rows(); ++i) {
    for (std::size_t e = values.offsets[i]; e < values.offsets[i + 1]; ++e) {
      check_value(name, i, values.columns[e], values.values[e]);
      if (allow_negative || values.values[e] >= 0) continue;
      throw_input_error("{}, row {}: column {} is {:g}; transitions cannot be negative", name, i,
                        values.columns[e], values.values[e]);
    }
  }
}

void check_apparent_kind(const MatrixView<float>& values, const DataOptions& options) {
  const std::size_t n = values.rows();
  if (n != values.cols() || n < 2 || (options.kind && options.kind != Kind::distances)) return;
  const bool has_max_diagonal = test_first_rows(values, [](auto i, auto row, float error) {
    return row[i] >= std::ranges::max(row) - error && row[i] > std::ranges::min(row) + error;
  });
  if (options.kind) {
    if (n < kMinRowsForPattern || !has_max_diagonal) return;
    throw_input_error(
        "{}: each item is farthest from itself, so these are similarities, not distances; give "
        "`kind=similarities`",
        options.name);
  }
  const bool is_symmetric = test_first_rows(values, [&](auto i, auto row, float error) {
    for (std::size_t j = 0; j < n; ++j) {
      if (std::abs(row[j] - values(j, i)) > error) return false;
    }
    return true;
  });
  const bool is_distance = test_first_rows(values, [](auto i, auto row, float error) {
    return std::abs(row[i]) <= error && std::ranges::min(row) >= -error && error > 0;
  });
  const bool is_stochastic = test_first_rows(values, [](auto, auto row, float) {
    const double sum = std::reduce(row.begin(), row.end(), 0.0);
    return std::ranges::min(row) >= 0 && std::abs(sum - 1) < kTolerance;
  });
  const bool has_pattern = is_distance || is_stochastic || has_max_diagonal;
  if (!is_symmetric && (n < kMinRowsForPattern || !has_pattern)) return;
  throw_input_error(
      "{0} is a square matrix that looks like {1}; give `kind={1}`, or `kind=vectors` if its "
      "rows are vectors",
      options.name,
      is_distance     ? "distances"
      : is_stochastic ? "transition"
                      : "similarities");
}

void check_distances(const MatrixView<float>& values, std::string_view name) {
  for (std::size_t i = 0; i < values.rows(); ++i) {
    const auto row = values.row(i);
    std::int32_t sign_bits = 0;  // unlike a float minimum, this vectorizes
    for (const float value : row) sign_bits |= std::bit_cast<std::int32_t>(value);
    if (sign_bits >= 0) continue;
    const auto [min, max] = std::ranges::minmax_element(row);
    if (*min >= -kTolerance * std::max(*max, 1e-3F)) continue;
    throw_input_error(
        "{}, row {}: column {} is {:g}, but distances cannot be negative; give "
        "`kind=similarities` if larger means nearer",
        name, i, min - row.begin(), *min);
  }
}

void check_table(const MatrixView<Id>& ids, const MatrixView<float>& values, bool has_similarities,
                 std::string_view name) {
  if (!values.empty() && (values.rows() != ids.rows() || values.cols() != ids.cols())) {
    throw_input_error("{} has {} × {} ids but {} × {} values", name, ids.rows(), ids.cols(),
                      values.rows(), values.cols());
  }
  bool has_increase = false;
  bool has_decrease = false;
  float min_value = 0;
  float max_value = 1e-3F;
  for (std::size_t i = 0; i < ids.rows(); ++i) {
    for (std::size_t j = 0; j < ids.cols(); ++j) {
      if (const Id id = ids(i, j); id < kNoItem) {
        throw_input_error("{}, row {}: {} is not an item index; pad lists with -1", name, i, id);
      }
      if (values.empty() || ids(i, j) == kNoItem) continue;
      check_value(name, i, j, values(i, j));
      min_value = std::min(min_value, values(i, j));
      max_value = std::max(max_value, values(i, j));
      if (j == 0 || ids(i, j - 1) == kNoItem) continue;
      has_increase |= values(i, j) > values(i, j - 1);
      has_decrease |= values(i, j) < values(i, j - 1);
    }
  }
  if (has_similarities && has_increase && !has_decrease) {
    throw_input_error(
        "{}: the values increase along each list, so they are distances, not similarities; give "
        "`kind=neighbors`",
        name);
  }
  if (!has_similarities &&
      ((has_decrease && !has_increase) || min_value < -kTolerance * max_value)) {
    throw_input_error(
        "{}: the values {}, so they are similarities, not distances; give `kind=similarities`",
        name, has_increase ? "go below 0" : "decrease along each list");
  }
}

bool has_large_offset(const MatrixView<float>& rows) {
  if (rows.empty()) return false;
  const std::size_t count = std::min<std::size_t>(rows.rows(), 8);
  const auto get_sample = [&](std::size_t s) { return rows.row(s % count * rows.rows() / count); };
  std::size_t close_count = 0;
  for (std::size_t s = 0; s < count; ++s) {
    const float radius = 1e-3F * find_max_magnitude(get_sample(s));
    close_count += std::ranges::equal(get_sample(s), get_sample(s + 1),
                                      [&](float x, float y) { return std::abs(x - y) <= radius; });
  }
  return 2 * close_count >= count;
}

}  // namespace twinwalk
