#include "io/item_finder.hpp"

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {

ItemFinder::ItemFinder(const Items& items, std::optional<KeyKind> declared_kind)
    : item_count_(items.count),
      required_kind_(declared_kind ? declared_kind : items.resolve_key_kind()),
      key_kind_(required_kind_.value_or(KeyKind::name)),
      is_declared_(declared_kind.has_value()) {
  item_by_name_.reserve(items.names.size());
  for (Id item = 0; item < std::ssize(items.names); ++item) {
    if (items.names[item].empty()) continue;
    const auto [entry, inserted] = item_by_name_.try_emplace(items.names[item], item);
    if (!inserted) entry->second = kDuplicateName;
  }
  for (const std::string& name : items.removed_names) item_by_name_.try_emplace(name, kRemovedName);
}

void ItemFinder::select_key_kind(std::span<const std::string> keys) {
  if (required_kind_) return;
  const bool has_name = std::ranges::any_of(keys, [&](const auto& key) { return is_name(key); });
  key_kind_ = has_name ? KeyKind::name : KeyKind::row;
}

std::optional<Id> ItemFinder::find_name(const std::string& key) const {
  auto entry = item_by_name_.find(key);
  if (entry == item_by_name_.end()) entry = item_by_name_.find(normalize_label(key));
  return entry == item_by_name_.end() ? std::nullopt : std::optional(entry->second);
}

bool ItemFinder::is_name(const std::string& key) const { return find_name(key).has_value(); }

bool ItemFinder::is_key(const std::string& key) const {
  return key_kind_ == KeyKind::name ? is_name(key) : find(key).has_value();
}

std::optional<Id> ItemFinder::find(const std::string& key) const {
  if (key_kind_ == KeyKind::name) {
    const std::optional<Id> item = find_name(key);
    return item >= 0 ? item : std::nullopt;
  }
  const int row = parse_row_number(key).value_or(-1);
  if (row < 0 || (item_count_ != 0 && std::cmp_greater_equal(row, item_count_)))
    return std::nullopt;
  return row;
}

Id ItemFinder::get(const std::string& key, const std::string& location) const {
  if (const std::optional<Id> item = find(key)) return *item;
  const bool has_names = !item_by_name_.empty();
  if (key_kind_ == KeyKind::row) {
    if (parse_number(key) && item_count_ != 0) {
      throw_input_error("{}: there is no row {}; the {} items are numbered from 0", location, key,
                        item_count_);
    }
    if (has_names && required_kind_) {
      throw_input_error("{}: {} is not a row number, which {} requires", location, quote_text(key),
                        is_declared_ ? "the column header" : "`by=row`");
    }
  }
  const std::optional<Id> status = find_name(key);
  if (status == kDuplicateName) {
    throw_input_error("{}: several items are named {}", location, quote_text(key));
  }
  std::string_view hint;
  if (!has_names) {
    hint = key_kind_ == KeyKind::name ? "; the items have no names, so use `by=row`"
                                      : "; give the items' names with `names`, or use row numbers";
  } else if (parse_row_number(key) >= 0 && !is_declared_) {
    hint = required_kind_
               ? "; a number could be a name or a row number, and is read as a name unless "
                 "`by=row` is given"
               : "; a list cannot mix names and row numbers";
  }
  throw_input_error("{}: no item is named {}{}{}", location, quote_text(key),
                    status == kRemovedName ? " (it was removed)" : "", hint);
}

}  // namespace twinwalk
