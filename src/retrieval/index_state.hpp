#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "neighbors/vector_search.hpp"
#include "retrieval/retriever.hpp"
#include "twinwalk/retrieval/index.hpp"

namespace twinwalk {

/// One immutable version of an Index. Its search owns its data: it is a VectorSearch, or a
/// PrecomputedSearch without the items' rows.
struct IndexState {
  Retriever retriever;
  Metric metric = Metric::euclidean;
  /// One for each item id, or null if the items have none.
  std::shared_ptr<const std::vector<std::string>> names;
  /// The number of nodes when all their neighbors were last searched.
  std::size_t searched_node_count = 0;
  /// The number of nodes added or removed since all edge weights were last computed.
  std::size_t changed_node_count = 0;

  const GraphModel& model() const { return retriever.model(); }
  /// Null if the index holds no vectors.
  const VectorSearch* get_vector_search() const {
    return dynamic_cast<const VectorSearch*>(model().search.get());
  }
  /// Throws InputError unless `item` is present.
  void check_item(Id item) const;
};

/// Each returns a new state, or throws InputError.
IndexState build_index_state(const Dataset& data, const IndexOptions& options);
IndexState add_items(const IndexState& state, const Dataset& data);
IndexState remove_items(const IndexState& state, std::span<const Id> items);

/// Returns the items of a search over `nodes`: the lowest item of each node represents it.
ItemSet make_item_set(const NodeMap& nodes);

/// Throws InputError for stored arrays that are inconsistent, so that no later step reads out of
/// bounds.
void check_index_state(const IndexState& state);

}  // namespace twinwalk
