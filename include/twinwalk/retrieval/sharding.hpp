#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "twinwalk/retrieval/rerank.hpp"

// The steps of a rerank of vectors that several processes share. The caller runs the exact
// neighbor searches between the steps, and the shards together give the lists of rerank with
// GraphOptions::exact, except where a candidate lies beyond the table and its distance is
// estimated. Every table holds item ids. Invalid arguments throw InputError.
namespace twinwalk {

struct ShardPlan {
  std::size_t top = 0;          ///< the length of the lists
  std::size_t table_width = 0;  ///< the number of neighbors to search for
};

/// Step 1: validates `options` for `item_count` vectors of length `dimensions`, and returns the
/// sizes.
ShardPlan plan_shards(std::size_t item_count, std::size_t dimensions, bool has_queries,
                      const RerankOptions& options);

/// Step 2: returns a hash of each vector of a chunk, equal for exact duplicates.
std::vector<std::uint64_t> hash_chunk(const Dataset& vectors);

/// Step 3: from the `hashes` of all items, returns each item's representative: the lowest id among
/// its duplicates and itself. Only representatives are searched.
std::vector<Id> find_representatives(std::span<const std::uint64_t> hashes,
                                     const GraphOptions& options);

/// The learned metric, in a form that can be sent to other processes.
struct ShardMetric {
  std::vector<float> parameters;  ///< empty for the identity
  std::vector<double> origin;
};

/// Returns the items, among the ascending `representatives`, from which the metric is learned.
std::vector<Id> select_metric_sample(std::span<const Id> representatives);
/// Learns the metric from the vectors of those items.
ShardMetric fit_shard_metric(const Dataset& sample, const GraphOptions& options);
/// Returns the images of a chunk under a `metric` that is not the identity. All later searches are
/// Euclidean searches of those.
Matrix<float> transform_chunk(const ShardMetric& metric, const Dataset& vectors);

struct ShardInput {
  std::vector<Id> representative_of;
  /// The nearest other representatives of each representative, in ascending order of these.
  Dataset table;
  /// The same among the items of step 4, if there are any.
  std::optional<Dataset> group_table;
  /// The nearest representatives of each query; empty to rank the items themselves.
  std::optional<Dataset> query_table;
  std::size_t dimensions = 0;  ///< the length of the vectors
};

/// Step 4: returns one item of each near-duplicate group, and the representatives that are in none.
/// The result is empty if such groups are rare. It does not read `input.group_table`.
std::vector<Id> find_group_representatives(const ShardInput& input, const GraphOptions& options);

/// Step 5: passes the lists of shard `index` of `count` to `sink`. Shards are disjoint.
void rerank_shard(const ShardInput& input, std::size_t index, std::size_t count,
                  const RerankOptions& options, const RankingSink& sink);

}  // namespace twinwalk
