#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "twinwalk/io/items.hpp"

namespace twinwalk {

/// Maps the keys of one list to items. The keys are all names or all row numbers: a key that is not
/// found as one kind is never tried as the other.
class ItemFinder {
 public:
  /// `items` must outlive the finder; an `items.count` of 0 allows any row number. `declared_kind`
  /// is the kind that the list itself declares, and takes precedence over `items.by`.
  explicit ItemFinder(const Items& items, std::optional<KeyKind> declared_kind = {});

  /// If the items accept both kinds (see Items::resolve_key_kind), selects names if any of `keys`
  /// is a name, and row numbers otherwise.
  void select_key_kind(std::span<const std::string> keys);
  KeyKind key_kind() const { return key_kind_; }

  /// Whether `key` is the name of any item, including a removed one.
  bool is_name(const std::string& key) const;
  /// Whether `key` refers to any item, including a removed one, or to several.
  bool is_key(const std::string& key) const;
  /// Returns the item with that key, if there is exactly one.
  std::optional<Id> find(const std::string& key) const;
  /// Like find(), but throws InputError with a message that begins with `location`.
  Id get(const std::string& key, const std::string& location) const;

 private:
  static constexpr Id kDuplicateName = -1;
  static constexpr Id kRemovedName = -2;

  // Returns an item, kDuplicateName or kRemovedName.
  std::optional<Id> find_name(const std::string& key) const;

  std::unordered_map<std::string_view, Id> item_by_name_;
  std::size_t item_count_;
  std::optional<KeyKind> required_kind_;
  KeyKind key_kind_;
  bool is_declared_;
};

}  // namespace twinwalk
