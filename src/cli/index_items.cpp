#include "cli/index_items.hpp"

#include <utility>

#include "core/errors.hpp"

namespace twinwalk::cli {

std::vector<Id> ItemSelection::resolve(const Items& items) const {
  std::vector<Id> ids = find_items(keys, items, "the index");
  if (file.empty()) return ids;
  const std::vector<Id> file_ids = read_item_list(file, items);
  if (file_ids.empty()) throw_input_error("{} lists no items", file);
  ids.insert(ids.end(), file_ids.begin(), file_ids.end());
  return ids;
}

Items get_index_items(const Index& index, std::optional<KeyKind> by) {
  Items items{.count = index.slots(), .names = index.names(), .by = by};
  for (Id item = 0; item < std::ssize(items.names); ++item) {
    if (!index.contains(item)) items.removed_names.push_back(std::exchange(items.names[item], {}));
  }
  return items;
}

InputOptions adapt_options_to_index(InputOptions options, const Index& index) {
  if (options.has_explicit_metric && options.data.metric != index.metric()) {
    throw_input_error("--metric is {}, but the index was built with {}",
                      to_string(options.data.metric), to_string(index.metric()));
  }
  options.data.metric = index.metric();
  options.load.features = index.dimensions();
  options.data.is_query = true;
  return options;
}

}  // namespace twinwalk::cli
