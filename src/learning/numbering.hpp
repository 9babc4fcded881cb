#pragma once

#include <span>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Renumbers `labels`, all below `count`, by first occurrence. Returns each new label's old value.
inline std::vector<Id> relabel_by_first_occurrence(std::span<Id> labels, std::size_t count) {
  std::vector<Id> new_labels(count, kNoItem);
  std::vector<Id> old_labels;
  for (Id& label : labels) {
    if (new_labels[label] == kNoItem) {
      new_labels[label] = static_cast<Id>(old_labels.size());
      old_labels.push_back(label);
    }
    label = new_labels[label];
  }
  return old_labels;
}

}  // namespace twinwalk
