#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/metrics/ranking.hpp"

// Readers for files with information about items: text tables, or arrays in any format that load()
// reads, with FILE:VARIABLE to select one of several. All throw InputError if the file is
// unreadable or malformed, or refers to an item that does not exist.
namespace twinwalk {

/// How a key in a file or an argument identifies an item.
enum class KeyKind { name, row };

/// Parses "name" or "row". Throws InputError for any other text.
KeyKind parse_key_kind(std::string_view text);

/// Whether any of `names` is a number, so that a row number could be mistaken for a name.
bool has_numeric_name(std::span<const std::string> names);

/// Metadata of the rows of a data set.
struct Items {
  std::size_t count = 0;
  std::vector<std::string> names;   ///< empty, or one per item
  std::vector<std::string> labels;  ///< empty, or one per item; "" for an unlabeled item
  /// If set, returns an item's thumbnail as the contents of a PNG or JPEG file.
  std::function<std::string(Id)> thumbnail;
  /// The kind of the keys that refer to these items, if the caller has chosen it. A column header
  /// `row` or `name` in a file takes precedence.
  std::optional<KeyKind> by;
  /// The names of items that were removed from an index. Their entries in `names` are "".
  std::vector<std::string> removed_names;

  /// Returns `by` if it is set; else KeyKind::row if the items have no names, and KeyKind::name if
  /// any name, removed or not, is a number. Otherwise no key can be mistaken for the other kind,
  /// so a list may use either, and the result is empty.
  std::optional<KeyKind> resolve_key_kind() const;

  /// Returns the name of `item`, or its row number if the items have no names.
  std::string get_name(Id item) const;
};

/// Returns one name per item, in row order. If `count` is given, the file must have that many.
std::vector<std::string> read_names(const std::filesystem::path& path,
                                    std::optional<std::size_t> count = {});

/// Returns one label per item, "" for an unlabeled one. The file has one label per line in row
/// order, or `row,label`, `name,label` or `name:class` lines that cover every item. If
/// `items.count` is 0, the file determines the item count.
std::vector<std::string> read_labels(const std::filesystem::path& path, const Items& items = {});

/// Like read_labels, but lines with keys need not cover every item, and -1 in a file without keys
/// means unlabeled.
std::vector<std::string> read_known_labels(const std::filesystem::path& path, const Items& items);

/// Returns the items that a file lists by name or row number, in its order and with any
/// repetitions.
std::vector<Id> read_item_list(const std::filesystem::path& path, const Items& items);

/// Like read_item_list, for `keys` such as command arguments. Messages begin with `source`.
std::vector<Id> find_items(std::span<const std::string> keys, const Items& items,
                           const std::string& source);

/// Reads rows of query, item and grade (easy, hard or junk). An `items.count` of 0 allows any row
/// number.
std::vector<Judgment> read_judgments(const std::filesystem::path& path, const Items& queries,
                                     const Items& items);

/// Labels encoded as class ids from 0, in order of first appearance; "" becomes kNoItem.
struct Classes {
  std::vector<Id> ids;
  std::vector<std::string> names;
};

/// Encodes `labels`. The `known_classes`, such as the names of another Classes, keep their ids.
Classes encode_labels(std::span<const std::string> labels,
                      std::vector<std::string> known_classes = {});

}  // namespace twinwalk
