#pragma once

#include <span>
#include <vector>

#include "graph/graph_model.hpp"
#include "learning/learning_parameters.hpp"
#include "twinwalk/learning/locate.hpp"

// The input, the output and the common steps of locate's methods.
namespace twinwalk {

/// The validated input of a method, apart from the data.
struct LocateProblem {
  std::size_t size = 0;    ///< the number of items
  std::vector<Id> seeds;   ///< distinct, in ascending order
  bool is_ranked = false;  ///< whether the items are in a search engine's order
  LocateOptions options;

  /// Return the k and the α of the paper's graph: the option, or the default for this size.
  std::size_t get_neighbor_count() const;
  double get_damping() const;
};

/// A method's score and role for each item.
struct LocateResult {
  std::vector<double> scores;
  std::vector<Role> roles;
  bool dense = true;
  Diagnostics diagnostics;
};

LocateResult locate_by_spreading(const Dataset& data, const LocateProblem& problem);
LocateResult locate_as_published(const Dataset& data, const LocateProblem& problem);
LocateResult locate_automatically(const Dataset& data, const LocateProblem& problem);

/// Returns up to max_list_size vectors as their distance matrix, and other data unchanged. A list's
/// graphs need most of its pairs, which one matrix product computes faster than a search.
Dataset precompute_list_distances(const Dataset& data);

/// Returns a kNN model that is wide enough for Gaussian weights on `k` neighbors.
GraphModel build_gaussian_knn_model(const Dataset& data, std::size_t k,
                                    const LocateOptions& options,
                                    const DuplicatePolicy& policy = {.merge_exact = false});

/// Returns the indices in `items` of those that are among the sorted `seeds`.
std::vector<Id> find_seed_indices(std::span<const Id> items, std::span<const Id> seeds);

/// Solves eq. 7 for one source vector.
std::vector<double> diffuse_source(const Graph& graph, std::vector<double> source);

/// Returns the name of the solver that diffuse_source uses on `graph`.
std::string_view get_solver_name(const Graph& graph);

/// Returns `size` values: 1 at `items`, and 0 elsewhere.
std::vector<double> make_indicator(std::span<const Id> items, std::size_t size);

/// Returns the indices of the `count` largest values, largest first, with ties in ascending order.
std::vector<Id> find_largest(std::span<const double> values, std::size_t count);

/// Returns the weighted mean score that the items of `source` gain by its diffusion into `scores`.
double compute_mean_support(std::span<const double> source, std::span<const double> scores);

/// Items that score over member_fraction × `mean_support` are members, or core if in `candidates`.
std::vector<Role> assign_roles(std::span<const double> scores, double mean_support,
                               std::span<const Id> candidates);

}  // namespace twinwalk
