#include "twinwalk/core/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/memory.hpp"
#include "core/statistics.hpp"
#include "core/tie_order.hpp"
#include "core/top_k.hpp"
#include "core/validation.hpp"

namespace twinwalk {
namespace {

constexpr std::array<std::string_view, 5> kKinds{"vectors", "distances", "similarities",
                                                 "neighbors", "transition"};
constexpr std::array<std::string_view, 2> kMetrics{"euclidean", "cosine"};
constexpr std::size_t kMaxSparseRowLength = 512;  // a table keeps this many nearest of a sparse row
constexpr float kMaxLogarithmicRatio = 0.4F;      // of the median nearest similarity to the largest

void check_square(std::size_t rows, std::size_t cols, Kind kind, std::string_view name) {
  if (rows == cols) return;
  throw_input_error("{} is {} × {}, but `kind={}` needs a square matrix", name, rows, cols,
                    to_string(kind));
}

// Returns the matrix of compute_value(i, j).
template <class T, class Function>
Matrix<T> generate_matrix(std::size_t rows, std::size_t cols, const Function& compute_value) {
  Matrix<T> result(rows, cols);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < cols; ++j) result(i, j) = compute_value(i, j);
  }
  return result;
}

Matrix<float> compute_square_roots(const MatrixView<float>& values) {
  return generate_matrix<float>(values.rows(), values.cols(), [&](auto i, auto j) {
    return std::sqrt(std::max(values(i, j), 0.0F));
  });
}

// `ids` is empty for a dense matrix.
SimilarityScale fit_scale(const MatrixView<float>& values, const MatrixView<Id>& ids) {
  float ceiling = -kInfinity;
  float floor = kInfinity;
  std::vector<float> nearest(values.rows(), -kInfinity);
  for (std::size_t i = 0; i < values.rows(); ++i) {
    for (std::size_t j = 0; j < values.cols(); ++j) {
      const Id item = ids.empty() ? static_cast<Id>(j) : ids(i, j);
      if (item == kNoItem) continue;
      ceiling = std::max(ceiling, values(i, j));
      floor = std::min(floor, values(i, j));
      if (item != static_cast<Id>(i)) nearest[i] = std::max(nearest[i], values(i, j));
    }
  }
  if (floor > ceiling) return {};
  const bool decays = find_median(std::move(nearest)) < kMaxLogarithmicRatio * ceiling;
  return {ceiling, floor >= 0 && ceiling > 0 && decays};
}

Matrix<Id> convert_to_ids(const MatrixView<float>& values, std::string_view name) {
  constexpr float kMaxExactInteger = 1 << 24;
  return generate_matrix<Id>(values.rows(), values.cols(), [&](auto i, auto j) {
    const float x = values(i, j);
    if (x == std::round(x) && std::abs(x) < kMaxExactInteger) return static_cast<Id>(x);
    throw_input_error("{}, row {}: {:g} is not an item index, which `kind=neighbors` expects", name,
                      i, x);
  });
}

SparseMatrix convert_to_sparse(const MatrixView<float>& values) {
  SparseMatrix sparse{.cols = values.cols()};
  for (std::size_t i = 0; i < values.rows(); ++i) {
    for (std::size_t j = 0; j < values.cols(); ++j) {
      if (values(i, j) == 0) continue;
      sparse.columns.push_back(static_cast<Id>(j));
      sparse.values.push_back(values(i, j));
    }
    sparse.offsets.push_back(sparse.columns.size());
  }
  return sparse;
}

// Truncates sorted `keys` to `width`. Of the entries that tie across the cutoff, half of those that
// remain are the first in each TieOrder, so that both plain search and the graph find theirs.
void truncate_row(std::vector<Key>& keys, std::size_t width) {
  if (keys.size() <= width) return;
  const auto cutoff = keys.begin() + static_cast<std::ptrdiff_t>(width);
  const auto ties = std::ranges::equal_range(keys, get_key_value(*cutoff), {}, get_key_value);
  std::ranges::partial_sort(cutoff - (cutoff - ties.begin()) / 2, cutoff, ties.end(), {},
                            [](Key key) { return shuffle_id(get_key_item(key)); });
  keys.resize(width);
}

// Sorts each row by `sign` × value, which is 1 for distances and −1 for similarities.
std::pair<Matrix<Id>, Matrix<float>> convert_to_table(const SparseMatrix& sparse, float sign) {
  std::size_t width = 1;
  for (std::size_t i = 0; i < sparse.rows(); ++i) {
    width = std::clamp(sparse.row_columns(i).size(), width, kMaxSparseRowLength);
  }
  require_memory(8.0 * sparse.rows() * width, "the neighbor table", "keep fewer entries per row");
  Matrix<Id> ids(sparse.rows(), width, kNoItem);
  Matrix<float> values(sparse.rows(), width);
  std::vector<Key> keys;
  for (std::size_t i = 0; i < sparse.rows(); ++i) {
    keys.clear();
    for (std::size_t e = sparse.offsets[i]; e < sparse.offsets[i + 1]; ++e) {
      keys.push_back(make_key(sign * static_cast<float>(sparse.values[e]), sparse.columns[e]));
    }
    sort_keys(keys);
    truncate_row(keys, width);
    for (std::size_t j = 0; const Key key : keys) {
      ids(i, j) = get_key_item(key);
      values(i, j++) = sign * get_key_value(key);
    }
  }
  return {std::move(ids), std::move(values)};
}

}  // namespace

Kind parse_kind(std::string_view name) { return Kind(find_choice("`kind`", name, kKinds)); }
Metric parse_metric(std::string_view name) {
  return Metric(find_choice("`metric`", name, kMetrics));
}
std::string_view to_string(Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }
std::string_view to_string(Metric metric) { return kMetrics.at(static_cast<std::size_t>(metric)); }

float SimilarityScale::distance(float similarity) const {
  const double gap = logarithmic ? std::log(ceiling / std::max<double>(similarity, 1e-46))
                                 : double{ceiling} - similarity;
  return static_cast<float>(std::sqrt(2 * std::max(gap, 0.0)));
}

float get_rank_distance(std::size_t rank) { return std::pow(static_cast<float>(rank), 0.2F); }

Dataset::Dataset(MatrixView<float> values, DataOptions options)
    : kind_(options.kind.value_or(Kind::vectors)),
      metric_(options.metric),
      name_(options.name),
      values_(std::move(values)) {
  check_size(values_.rows(), values_.cols(), name_);
  check_finite(values_, kind_ == Kind::vectors && metric_ == Metric::cosine, name_);
  if (!options.is_query) check_apparent_kind(values_, options);
  if (kind_ == Kind::distances) {
    check_distances(values_, name_);
    if (options.squared) values_ = compute_square_roots(values_);
  } else if (kind_ == Kind::similarities) {
    similarity_ = options.is_query ? SimilarityScale() : fit_scale(values_, {});
  } else if (kind_ == Kind::neighbors) {
    set_table(convert_to_ids(values_, name_), {}, options);
  } else if (kind_ == Kind::transition) {
    *this = Dataset(convert_to_sparse(values_), std::move(options));
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the same signature as the other overloads
Dataset::Dataset(const MatrixView<double>& values, DataOptions options)
    : Dataset(Matrix<float>(values.rows(), values.cols(),
                            {values.values().begin(), values.values().end()}),
              options) {
  if (kind_ != Kind::vectors || !(options.is_query || has_large_offset(values_))) return;
  if (!std::ranges::equal(values.values(), values_.values())) double_values_ = values;
}

Dataset::Dataset(SparseMatrix values, DataOptions options)
    : kind_(options.kind.value_or(Kind::vectors)), metric_(options.metric), name_(options.name) {
  values.check(name_);
  const std::size_t rows = values.rows();
  check_size(rows, values.cols, name_);
  check_entries(values, kind_ != Kind::transition, name_);
  if (kind_ == Kind::neighbors || (!options.kind && !options.is_query && rows == values.cols)) {
    throw_input_error(
        "{} is a sparse matrix; give `kind=distances`, similarities, transition or vectors", name_);
  }
  if (kind_ == Kind::vectors) {
    require_memory(4.0 * rows * values.cols, fmt::format("{}, as dense vectors,", name_),
                   "give `kind` if it is a graph, or reduce its dimensions first");
    *this = Dataset(values.dense<float>(), std::move(options));
  } else if (kind_ == Kind::transition) {
    check_square(rows, values.cols, kind_, name_);
    transition_ = std::make_shared<const SparseMatrix>(std::move(values));
  } else {
    auto [ids, table] = convert_to_table(values, kind_ == Kind::similarities ? -1 : 1);
    set_table(std::move(ids), std::move(table), options);
  }
}

Dataset::Dataset(MatrixView<Id> ids, MatrixView<float> values, DataOptions options)
    : metric_(options.metric), name_(options.name) {
  if (options.kind == Kind::vectors || options.kind == Kind::transition) {
    throw_input_error("{} is a neighbor table, but `kind` is {}", name_, to_string(*options.kind));
  }
  set_table(std::move(ids), std::move(values), options);
}

void Dataset::set_table(MatrixView<Id> ids, MatrixView<float> values, const DataOptions& options) {
  const bool has_similarities = options.kind == Kind::similarities && !values.empty();
  check_size(ids.rows(), ids.cols(), name_);
  check_table(ids, values, has_similarities, name_);
  kind_ = Kind::neighbors;
  has_ranks_only_ = values.empty();
  ids_ = std::move(ids);
  values_ = std::move(values);
  if (has_similarities) {
    similarity_ = options.is_query ? SimilarityScale() : fit_scale(values_, ids_);
  } else if (has_ranks_only_) {
    const MatrixView<float> row = generate_matrix<float>(
        1, ids_.cols(), [](auto, auto j) { return get_rank_distance(j + 1); });
    values_ = row.gather(std::vector<Id>(ids_.rows(), 0));
  } else if (options.squared) {
    values_ = compute_square_roots(values_);
  }
}

std::size_t Dataset::size() const { return transition_ ? transition_->rows() : values_.rows(); }

const SparseMatrix& Dataset::transition() const {
  if (transition_) return *transition_;
  throw_input_error("{} holds {}, not a transition matrix", name_, to_string(kind_));
}

Dataset Dataset::subset(std::span<const Id> items) const {
  check_size(items.size(), 1, name_);
  detail::check_row_indices(items, size(), name_);
  if (kind_ == Kind::vectors) return select_queries(items);
  Dataset result = *this;
  if (kind_ == Kind::transition) {
    result.transition_ = std::make_shared<SparseMatrix>(transition_->extract_submatrix(items));
  } else if (kind_ == Kind::neighbors) {
    const std::vector<Id> new_ids = invert_index_map(items, size());
    Matrix<Id> ids = ids_.gather(items);
    for (Id& id : ids.values()) id = static_cast<std::size_t>(id) < size() ? new_ids[id] : kNoItem;
    result.ids_ = std::move(ids);
    result.values_ = values_.gather(items);
  } else {
    check_square(size(), values_.cols(), kind_, name_);
    result.values_ = generate_matrix<float>(
        items.size(), items.size(), [&](auto i, auto j) { return values_(items[i], items[j]); });
  }
  return result;
}

Dataset Dataset::select_queries(std::span<const Id> rows) const {
  if (transition_) throw_input_error("{} is a transition matrix, not a set of queries", name_);
  detail::check_row_indices(rows, size(), name_);
  Dataset result = *this;
  result.values_ = values_.gather(rows);
  if (!double_values_.empty()) result.double_values_ = double_values_.gather(rows);
  if (kind_ == Kind::neighbors) result.ids_ = ids_.gather(rows);
  return result;
}

}  // namespace twinwalk
