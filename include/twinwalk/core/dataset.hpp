#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

enum class Kind { vectors, distances, similarities, neighbors, transition };
enum class Metric { euclidean, cosine };

/// Returns the enumerator called `name`. Throws InputError, with the valid names, for any other.
Kind parse_kind(std::string_view name);
Metric parse_metric(std::string_view name);
std::string_view to_string(Kind kind);
std::string_view to_string(Metric metric);

struct DataOptions {
  /// What the values mean. If unset, a matrix holds vectors and a neighbor table holds distances,
  /// and a square matrix that looks like distances, similarities or transitions is rejected.
  std::optional<Kind> kind;
  /// The metric between vectors.
  Metric metric = Metric::euclidean;
  /// Whether the distances are squared, as faiss's L2 indexes return them.
  bool squared = false;
  /// The name of the data in messages, such as its file name.
  std::string name = "data";
  /// Whether the rows are queries. A batch of queries is square only by chance, so it is not
  /// inspected to guess its kind, and no scale or offset is derived from it.
  bool is_query = false;
};

/// An order-reversing map from similarities to distances. Queries use the scale of their items.
struct SimilarityScale {
  float ceiling = 1;  ///< the similarity at distance 0
  /// For similarities that decay to near 0 among the nearest neighbors, like a Gaussian kernel.
  bool logarithmic = false;

  /// Returns √(2(ceiling − similarity)), which is exact for cosines, or, if `logarithmic`,
  /// √(2 ln(ceiling/similarity)).
  float distance(float similarity) const;
};

/// Returns rank^0.2, the distance that stands for a `rank`, from 1, in a list without values. It is
/// proportional to the distance of that neighbor among uniform points in five dimensions.
float get_rank_distance(std::size_t rank);

/// The items, or a batch of queries, in any form that a task accepts. The constructors validate the
/// values and throw InputError. Copies of a Dataset share the values.
///
/// Distances and similarities have a row for each item or query, and a column for each item.
class Dataset {
 public:
  /// Any kind. For Kind::neighbors the values are item indices, nearest first.
  explicit Dataset(MatrixView<float> values, DataOptions options = {});
  /// The same, rounded to float. For query vectors, and for vectors with a large offset relative to
  /// their spread, `values` is borrowed as well, so that no precision is lost.
  explicit Dataset(const MatrixView<double>& values, DataOptions options = {});
  /// Any kind but neighbors. Among distances and similarities, an absent entry is an unknown pair.
  explicit Dataset(SparseMatrix values, DataOptions options = {});
  /// A neighbor table, nearest first, padded with kNoItem, with or without self matches. `values`
  /// is empty for bare ranked lists. Otherwise it has the shape of `ids`, and holds distances or,
  /// if `options.kind` is Kind::similarities, similarities.
  Dataset(MatrixView<Id> ids, MatrixView<float> values, DataOptions options = {});

  /// Sparse distances and similarities count as Kind::neighbors.
  Kind kind() const { return kind_; }
  Metric metric() const { return metric_; }
  const std::string& name() const { return name_; }
  /// The number of items or queries.
  std::size_t size() const;

  /// The vectors, the distances or the similarities; for Kind::neighbors, those of the table.
  /// Distances are never squared.
  const MatrixView<float>& values() const { return values_; }
  /// The vectors in double precision, if the constructor borrowed them; otherwise empty.
  const MatrixView<double>& double_values() const { return double_values_; }
  /// Set if values() holds similarities. For queries it is the default scale.
  const std::optional<SimilarityScale>& similarity() const { return similarity_; }
  /// The table of Kind::neighbors; empty for any other kind.
  const MatrixView<Id>& ids() const { return ids_; }
  /// True for bare ranked lists. Column j of values() is then get_rank_distance(j + 1).
  bool has_ranks_only() const { return has_ranks_only_; }
  /// The matrix of Kind::transition. Throws InputError for any other kind.
  const SparseMatrix& transition() const;

  /// Returns `items` as a data set of their own, numbered in that order. Throws InputError if
  /// `items` is empty or one is out of range.
  Dataset subset(std::span<const Id> items) const;
  /// Returns `rows` of a batch of queries, which still refer to the same items. Throws InputError
  /// if a row is out of range, and for Kind::transition.
  Dataset select_queries(std::span<const Id> rows) const;

 private:
  void set_table(MatrixView<Id> ids, MatrixView<float> values, const DataOptions& options);

  Kind kind_ = Kind::vectors;
  Metric metric_ = Metric::euclidean;
  bool has_ranks_only_ = false;
  std::string name_;
  MatrixView<float> values_;
  MatrixView<double> double_values_;
  MatrixView<Id> ids_;
  std::optional<SimilarityScale> similarity_;
  std::shared_ptr<const SparseMatrix> transition_;
};

}  // namespace twinwalk
