#pragma once

#include <string>
#include <vector>

#include "cli/input.hpp"
#include "twinwalk/retrieval/index.hpp"

// Shared by index and search: references to an index's items.
namespace twinwalk::cli {

/// Items given by name or row number, as arguments or in a file.
struct ItemSelection {
  std::vector<std::string> keys;
  std::string file;

  bool empty() const { return keys.empty() && file.empty(); }
  /// Returns the ids of `keys`, then those in `file`. Throws InputError for an unknown key.
  std::vector<Id> resolve(const Items& items) const;
};

/// Returns one item per id that `index` has assigned. Removed items' names are in `removed_names`.
Items get_index_items(const Index& index, std::optional<KeyKind> by);

/// Returns `options` with the index's metric and dimension. Throws InputError if --metric differs.
InputOptions adapt_options_to_index(InputOptions options, const Index& index);

}  // namespace twinwalk::cli
