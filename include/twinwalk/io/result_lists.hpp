#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace twinwalk {

/// The query and rank columns, each by header or by 0-based index. If empty, those named "query"
/// and "rank".
struct ListColumns {
  std::string query;
  std::string rank;
};

/// The query that returned each item, and the item's rank in that query's results.
struct ItemQueries {
  std::vector<std::string> queries;
  /// Empty if the table has no ranks.
  std::vector<double> ranks;
};

/// Reads a table with one row for each of `count` items. A single column needs no header. Throws
/// InputError if the row count differs, a column is missing or a rank is not a number.
ItemQueries read_item_queries(const std::filesystem::path& path, const ListColumns& columns,
                              std::size_t count);

}  // namespace twinwalk
