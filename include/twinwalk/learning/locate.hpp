#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"

// Equation numbers refer to Cao, Chen, Zou and Liu, "Locating high-density clusters with noisy
// queries".
namespace twinwalk {

enum class LocateMethod {
  automatic,  ///< blends the seeds, the density and the given order by the confidence in each
  paper,      ///< noise removal, the dominant cluster, then eq. 7 from the purified seeds
  spread      ///< eq. 7 from the seeds as given
};

enum class Role {
  noise,   ///< outside the group
  member,  ///< in the group
  core     ///< one of the purified seeds, from which the ranking spreads
};

/// Returns the method named "auto", "paper" or "spread"; throws InputError for any other name.
LocateMethod parse_locate_method(std::string_view name);
std::string_view to_string(LocateMethod method);
std::string_view to_string(Role role);

struct LocateOptions {
  LocateMethod method = LocateMethod::automatic;
  /// The k of the kNN graph. If unset, a quarter of a list, and 10 or 15 in a collection.
  std::optional<std::size_t> neighbors;
  /// The α of eq. 7, in (0, 1). A larger value spreads further from the seeds.
  std::optional<double> damping;
  /// With LocateMethod::paper, the maximum number of refits of eq. 4 to its own result.
  std::size_t repeats = 0;
  /// Never use approximate neighbor search.
  bool exact = false;
};

struct Location {
  /// Every item, best first.
  std::vector<Id> order;
  /// By item, from 0 to 1.
  std::vector<float> scores;
  /// By item.
  std::vector<Role> roles;
  /// The seeds that are not in the core, in ascending order.
  std::vector<Id> rejected;
  /// False if the items were found to hold no dense cluster.
  bool dense = true;
  /// Only `recall`, `search` and `solver` are set. A short list's search is "precomputed".
  Diagnostics diagnostics;
};

/// Finds the group that most of the noisy `seeds` belong to, and ranks every item by it. Throws
/// InputError if there are no seeds, or if a seed or an option is out of range.
Location locate(const Dataset& data, std::span<const Id> seeds, const LocateOptions& options = {});

/// The same for a search engine's results in its order, of which the `first` are the seeds.
Location locate_first(const Dataset& data, std::size_t first, const LocateOptions& options = {});

/// One of several lists that share a data set.
struct ResultList {
  /// The name of the list in messages, such as its query.
  std::string name;
  /// Rows of the data set. The list's Location numbers its items by their index here.
  std::vector<Id> items;
  /// Indices into `items`. If there are none, the list is ranked and its `first` are the seeds.
  std::vector<Id> seeds;
  std::size_t first = 0;
};

/// Returns a list without seeds for each distinct query, in order of first occurrence. `queries`
/// and `ranks` have an entry for each item. A list is in ascending order of rank or, if `ranks` is
/// empty, of row. Throws InputError for an empty query, a NaN rank, or sizes that differ.
std::vector<ResultList> group_by_query(std::span<const std::string> queries,
                                       std::span<const double> ranks = {});

/// Runs `locate` on each list independently, in parallel. Throws InputError as it does, and for a
/// list that is empty or has a row out of range.
std::vector<Location> locate_lists(const Dataset& data, std::span<const ResultList> lists,
                                   const LocateOptions& options = {});

}  // namespace twinwalk
