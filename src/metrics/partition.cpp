#include "twinwalk/metrics/partition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <queue>
#include <unordered_map>
#include <vector>

#include "core/errors.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {
namespace {

double compute_entropy(std::span<const double> counts, double total) {
  double sum = 0;
  for (const double count : counts) sum -= count > 0 ? count / total * std::log(count / total) : 0;
  return sum;
}

// Returns the number of unordered pairs within groups of sizes `counts`.
double count_pairs(std::span<const double> counts) {
  double sum = 0;
  for (const double count : counts) sum += count * (count - 1) / 2;
  return sum;
}

// Maximum-weight bipartite matching: the Hungarian method on a sparse weight matrix, by shortest
// augmenting paths. Matching row i to the dummy column `weights.cols + i` leaves it unmatched.
class MaxWeightMatching {
 public:
  explicit MaxWeightMatching(const SparseMatrix& weights)
      : weights_(weights),
        columns_(weights.cols + weights.rows()),
        matched_columns_(weights.rows(), kNoItem),
        matched_weights_(weights.rows()) {}

  // Runs Dijkstra's algorithm from `row` to the nearest unmatched column, and augments.
  void add_row(Id row) {
    queue_ = {};
    std::vector<Id> settled_columns;
    Id free_column = kNoItem;
    for (relax_edges(row, 0); free_column == kNoItem;) {
      const auto [distance, index] = queue_.top();
      queue_.pop();
      const Column& column = columns_[index];
      if (distance > column.distance) continue;
      settled_columns.push_back(index);
      if (column.matched_row == kNoItem) {
        free_column = index;
      } else {
        relax_edges(column.matched_row,
                    distance + matched_weights_[column.matched_row] - column.potential);
      }
    }
    const double path_length = columns_[free_column].distance;
    for (const Id index : settled_columns) {
      columns_[index].potential += path_length - columns_[index].distance;
    }
    for (Id index = free_column; index != kNoItem;) {
      Column& column = columns_[index];
      column.matched_row = column.predecessor;
      matched_weights_[column.predecessor] = column.edge_weight;
      index = std::exchange(matched_columns_[column.predecessor], index);
    }
    for (const Id index : visited_columns_) columns_[index].distance = kInfinity;
    visited_columns_.clear();
  }

  double compute_total_weight() const {
    return std::reduce(matched_weights_.begin(), matched_weights_.end());
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  struct Column {
    double potential = 0;
    Id matched_row = kNoItem;
    // The shortest known path to this column: its length, its last row and its last edge's weight.
    double distance = kInfinity;
    Id predecessor = kNoItem;
    double edge_weight = 0;
  };

  void relax_edges(Id row, double row_distance) {
    const auto relax_edge = [&](Id index, double weight) {
      Column& column = columns_[index];
      const double distance = row_distance - weight + column.potential;
      if (distance >= column.distance) return;
      column = {column.potential, column.matched_row, distance, row, weight};
      visited_columns_.push_back(index);
      queue_.emplace(distance, index);
    };
    for (std::size_t e = weights_.offsets[row]; e < weights_.offsets[row + 1]; ++e) {
      relax_edge(weights_.columns[e], weights_.values[e]);
    }
    relax_edge(static_cast<Id>(weights_.cols) + row, 0);
  }

  const SparseMatrix& weights_;
  std::vector<Column> columns_;
  std::vector<Id> matched_columns_;
  std::vector<double> matched_weights_;
  std::vector<Id> visited_columns_;
  std::priority_queue<std::pair<double, Id>, std::vector<std::pair<double, Id>>, std::greater<>>
      queue_;
};

}  // namespace

PartitionScores score_partition(std::span<const Id> labels, std::span<const Id> classes) {
  if (labels.size() != classes.size()) {
    throw_input_error("there are {} labels to score, but {} true labels", labels.size(),
                      classes.size());
  }
  PartitionScores scores;
  // Row 0 of the contingency table counts the unlabeled items, and is never matched.
  std::unordered_map<Id, Id> rows{{kNoItem, 0}};
  std::unordered_map<Id, Id> columns;
  std::vector<SparseEntry> entries;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (classes[i] == kNoItem) continue;
    entries.push_back({rows.emplace(labels[i], rows.size()).first->second,
                       columns.emplace(classes[i], columns.size()).first->second, 1});
    scores.accuracy += labels[i] == classes[i];
    scores.unlabeled_count += labels[i] == kNoItem;
  }
  if (entries.empty()) throw_input_error("no item has a true label to be scored against");
  scores.item_count = entries.size();
  const auto total = static_cast<double>(scores.item_count);
  scores.accuracy /= total;

  const SparseMatrix contingency = SparseMatrix::from_entries(rows.size(), columns.size(), entries);
  MaxWeightMatching matching(contingency);
  for (std::size_t row = 1; row < contingency.rows(); ++row) matching.add_row(static_cast<Id>(row));
  scores.matched_accuracy = matching.compute_total_weight() / total;

  const std::vector<double> label_sizes = contingency.compute_row_sums();
  const std::vector<double> class_sizes = contingency.transpose().compute_row_sums();
  const double entropy_sum =
      compute_entropy(label_sizes, total) + compute_entropy(class_sizes, total);
  const double mutual_information =
      std::max(entropy_sum - compute_entropy(contingency.values, total), 0.0);
  scores.nmi = entropy_sum > 0 ? std::min(2 * mutual_information / entropy_sum, 1.0) : 1;

  const double label_pairs = count_pairs(label_sizes);
  const double class_pairs = count_pairs(class_sizes);
  const double expected_pairs =
      total > 1 ? label_pairs * class_pairs / count_pairs({&total, 1}) : 0;
  const double max_pairs = (label_pairs + class_pairs) / 2;
  const double common_pairs = count_pairs(contingency.values);
  scores.adjusted_rand = common_pairs == max_pairs
                             ? 1
                             : (common_pairs - expected_pairs) / (max_pairs - expected_pairs);
  return scores;
}

}  // namespace twinwalk
