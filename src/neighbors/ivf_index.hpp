#pragma once

#include <optional>
#include <span>

#include "core/indices.hpp"
#include "neighbors/scalar_quantizer.hpp"
#include "twinwalk/neighbors/neighbors.hpp"

namespace twinwalk {

/// The tuned constants of approximate search.
struct IvfParameters {
  /// The mean number of items in a list. Larger lists need fewer probes, but each costs more.
  std::size_t list_size = 128;
  /// Training points per centroid and k-means iterations. More give tighter lists, more slowly.
  std::size_t points_per_centroid = 24;
  int kmeans_iterations = 3;
  /// The recall that nprobe is calibrated for. A larger value probes more lists.
  double target_recall = 0.97;
  /// Search::automatic falls back to exact search unless the measured recall exceeds this.
  double min_recall = 0.95;
  /// The items whose exact neighbors calibrate nprobe. More give a more precise recall.
  std::size_t sample_size = 400;
  /// Search::automatic is exact unless there are at least min_items + min_items_per_neighbor × k
  /// items, more than max_exact_dimensions dimensions (where the k-d tree is faster), and
  /// items² × (dimensions + 32) exceeds min_exact_cost, about half a second on one core.
  std::size_t min_items = 20'000;
  std::size_t min_items_per_neighbor = 200;
  std::size_t max_exact_dimensions = 4;
  double min_exact_cost = 2e11;
  /// A query's probed lists hold at least this many items per requested neighbor, on average.
  std::size_t min_candidates_per_neighbor = 12;
  /// Plain search scans this many times more lists if they were formed in a learned metric.
  std::size_t plain_nprobe_factor = 3;
};
inline constexpr IvfParameters kIvfParameters;

/// An inverted file index: a partition of the items by nearest centroid.
struct IvfIndex {
  MatrixView<float> centroids;
  IndexGroups lists;       ///< the item ids of each centroid
  std::size_t nprobe = 0;  ///< the number of nearest lists that a query scans for `k` neighbors
  std::optional<double> recall;  ///< of the kNN table, measured on a sample
  std::size_t k = 0;             ///< the neighbor count for which nprobe was calibrated
};

/// Partitions `items` by hierarchical k-means, so that lists with close indices are close in space.
IvfIndex train_ivf(const ScalarQuantizer& quantizer, const VectorStore& vectors,
                   std::span<const Id> items);

/// Returns, for each of `list_count` lists, the rows that name it in columns [begin, end).
IndexGroups group_rows_by_list(const Matrix<Id>& probes, std::size_t list_count, std::size_t begin,
                               std::size_t end);

/// Row r holds the indices of the `count` centroids nearest to vector rows[r] of `queries`.
Matrix<Id> find_nearest_lists(const IvfIndex& index, const VectorStore& queries,
                              std::span<const Id> rows, std::size_t count);

/// Row r holds the k nearest others of items[r] among the ascending `items`. The search is
/// approximate if `mode` and the size call for it; `index` is then set, and otherwise unchanged.
NeighborTable compute_knn_table(const VectorStore& vectors, std::span<const Id> items,
                                std::size_t k, Search mode, TieOrder ties,
                                std::optional<IvfIndex>& index);

/// Returns the number of lists to scan for k neighbors, or nothing if exact search is as fast.
std::optional<std::size_t> select_nprobe(const IvfIndex& index, std::size_t k);

/// Row r holds the k > 0 nearest items of vector rows[r] of `queries` in the lists probes.row(r).
NeighborTable scan_lists(const VectorStore& vectors, const IvfIndex& index,
                         const VectorStore& queries, std::span<const Id> rows,
                         const Matrix<Id>& probes, std::size_t k, TieOrder ties);

}  // namespace twinwalk
