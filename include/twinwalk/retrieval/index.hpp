#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/retrieval/index_origin.hpp"
#include "twinwalk/retrieval/search_options.hpp"

namespace twinwalk {

struct IndexState;

struct IndexOptions {
  /// The number of other items that each item is joined to, as in GraphOptions.
  std::optional<std::size_t> neighbors;
  /// The probability that a walk survives a step, as in GraphOptions.
  std::optional<double> damping;
  /// Never use approximate neighbor search, in building, adding or searching.
  bool exact = false;
};

struct IndexInfo {
  std::size_t items = 0;       ///< the number of items present
  std::size_t removed = 0;     ///< the number of removed items; their ids are never reused
  std::size_t dimensions = 0;  ///< 0 if the index holds no vectors
  std::size_t neighbors = 0;
  Metric metric = Metric::euclidean;
  double damping = 0;
  bool named = false;
  Diagnostics diagnostics;
};

/// A collection that answers queries, and supports additions and removals. An item's id and name
/// never change. Const members are thread-safe, and copies are cheap and independent. A call that
/// throws leaves the index unchanged.
class Index {
 public:
  /// Builds an index of `data`: vectors, which are copied, or distances, similarities or a neighbor
  /// table, in which case it holds no vectors. `names` is empty or has a distinct name for each
  /// item. Throws InputError for invalid options or names, or a transition matrix.
  explicit Index(const Dataset& data, const IndexOptions& options = {},
                 std::span<const std::string> names = {});
  /// For twinwalk::io, from stored arrays. Throws InputError if they are inconsistent.
  explicit Index(IndexState state);

  /// Adds vectors or, to an index without vectors, the new items' neighbor lists, distances or
  /// similarities, which may refer to the new items too. Returns the first new item's id. Throws
  /// InputError if `data` does not fit the items, or a name is missing or already in use.
  Id add(const Dataset& data, std::span<const std::string> names = {});
  /// Removes `items`. Throws InputError if one is not present.
  void remove(std::span<const Id> items);

  /// Returns the best items for each of `queries`: vectors, distances, or the neighbor lists that
  /// another index returned. Throws InputError if they do not fit the items.
  Ranking search(const Dataset& queries, const SearchOptions& options = {}) const;
  /// Returns the best other items for stored `items`. Throws InputError if one is not present.
  Ranking search(std::span<const Id> items, const SearchOptions& options = {}) const;

  /// The number of items present.
  std::size_t size() const;
  /// One more than the highest id that an item has had.
  std::size_t slots() const;
  /// The length of the vectors; 0 if the index holds none.
  std::size_t dimensions() const;
  Metric metric() const;
  bool contains(Id item) const;
  /// Names by item id, those of removed items included; empty if the items have none.
  std::vector<std::string> names() const;
  /// Returns the sizes, the settings and the diagnostics, in time linear in the graph's size.
  IndexInfo info() const;
  const IndexState& state() const { return *state_; }
  /// For twinwalk::io, which updates it when it loads or saves the index.
  IndexOrigin& origin() const { return origin_; }

 private:
  std::shared_ptr<const IndexState> state_;
  mutable IndexOrigin origin_;
};

}  // namespace twinwalk
