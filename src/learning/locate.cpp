#include "twinwalk/learning/locate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "diffusion/affinity_solver.hpp"
#include "graph/gaussian_graph.hpp"
#include "learning/locate_problem.hpp"
#include "neighbors/pairwise_distances.hpp"

namespace twinwalk {
namespace {

constexpr const LocateParameters& kParameters = kLocateParameters;
constexpr std::array<std::string_view, 3> kMethodNames{"auto", "paper", "spread"};
constexpr std::array<std::string_view, 3> kRoleNames{"noise", "member", "core"};

void check_options(const LocateOptions& options) {
  if (options.neighbors == 0) throw_input_error("`neighbors` must be at least 1, got 0");
  check_graph_options({.damping = options.damping});
  if (options.repeats > 0 && options.method != LocateMethod::paper) {
    throw_input_error("`repeats` is {}, but applies only to `method=paper`", options.repeats);
  }
}

void check_rows(std::span<const Id> rows, std::size_t size, std::string_view row_name,
                std::string_view data_name) {
  for (const Id row : rows) {
    if (static_cast<std::size_t>(row) < size) continue;
    throw_input_error("{} {} is out of range; {} has {} items, numbered from 0", row_name, row,
                      data_name, size);
  }
}

// Validates `seeds`. If there are none, the items are ranked and the `first` are the seeds.
LocateProblem make_problem(std::size_t size, std::span<const Id> seeds, std::size_t first,
                           const LocateOptions& options, std::string_view name) {
  check_rows(seeds, size, "seed", name);
  std::vector<Id> distinct(seeds.begin(), seeds.end());
  if (seeds.empty()) distinct = make_id_range(0, std::min(first, size));
  if (distinct.empty()) {
    throw_input_error("there are no seeds for {}; list some in `seeds`, or set `first` above 0",
                      name);
  }
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  return {size, std::move(distinct), seeds.empty(), options};
}

LocateResult run_method(const Dataset& data, const LocateProblem& problem) {
  if (problem.size == 1) return {{1.0}, {Role::core}, false};
  if (problem.options.method == LocateMethod::paper) return locate_as_published(data, problem);
  if (problem.options.method == LocateMethod::spread) return locate_by_spreading(data, problem);
  return locate_automatically(data, problem);
}

Location solve_problem(const Dataset& data, const LocateProblem& problem) {
  LocateResult result = run_method(precompute_list_distances(data), problem);
  for (double& score : result.scores) score = std::max(score, 0.0);  // the solver's rounding errors
  Location location{.order = find_largest(result.scores, problem.size),
                    .roles = std::move(result.roles),
                    .rejected = problem.seeds,
                    .dense = result.dense,
                    .diagnostics = result.diagnostics};
  const double max_score = result.scores[location.order.front()];
  for (const double score : result.scores) location.scores.push_back(score / max_score);
  std::erase_if(location.rejected, [&](Id seed) { return location.roles[seed] == Role::core; });
  return location;
}

Location locate_and_log(const Dataset& data, std::span<const Id> seeds, std::size_t first,
                        const LocateOptions& options) {
  check_options(options);
  const LocateProblem problem = make_problem(data.size(), seeds, first, options, data.name());
  if (problem.seeds.size() < seeds.size()) {
    log_message(fmt::format("{} of the seeds are repeated; each counts once",
                            seeds.size() - problem.seeds.size()));
  }
  if (problem.seeds.size() == problem.size) {
    log_message("every item is a seed, so the seeds do not identify a group");
  }
  Location location = solve_problem(data, problem);
  if (!location.dense) log_message(fmt::format("there is no dense cluster in {}", data.name()));
  return location;
}

}  // namespace

std::size_t LocateProblem::get_neighbor_count() const {
  if (options.neighbors) return *options.neighbors;
  if (size > kParameters.max_list_size) return kParameters.collection_neighbors;
  return std::max<std::size_t>(kParameters.list_neighbor_fraction * size,
                               kParameters.min_list_neighbors);
}

double LocateProblem::get_damping() const {
  const bool is_list = size <= kParameters.max_list_size;
  return options.damping.value_or(is_list ? kParameters.list_damping
                                          : kParameters.collection_damping);
}

Dataset precompute_list_distances(const Dataset& data) {
  if (data.kind() != Kind::vectors || data.size() > kParameters.max_list_size) return data;
  return Dataset(compute_pairwise_distances(VectorStore::from_dataset(data)),
                 {.kind = Kind::distances, .name = data.name()});
}

GraphModel build_gaussian_knn_model(const Dataset& data, std::size_t k,
                                    const LocateOptions& options, const DuplicatePolicy& policy) {
  k = std::min(std::max(k, kGaussianScaleNeighbors), data.size() - 1);
  return build_knn_model({&data, 1}, k, options.exact ? Search::exact : Search::automatic, policy);
}

std::vector<Id> find_seed_indices(std::span<const Id> items, std::span<const Id> seeds) {
  std::vector<Id> indices = make_id_range(0, items.size());
  std::erase_if(indices, [&](Id i) { return !std::ranges::binary_search(seeds, items[i]); });
  return indices;
}

std::vector<double> diffuse_source(const Graph& graph, std::vector<double> source) {
  const Matrix<double> scores = AffinitySolver(graph).apply_resolvent(
      Matrix<double>(graph.size(), 1, std::move(source)), kParameters.tolerance);
  return {scores.values().begin(), scores.values().end()};
}

std::string_view get_solver_name(const Graph& graph) {
  return to_string(AffinitySolver(graph).get_solver(Task::resolvent));
}

std::vector<double> make_indicator(std::span<const Id> items, std::size_t size) {
  std::vector<double> values(size);
  for (const Id item : items) values[item] = 1;
  return values;
}

std::vector<Id> find_largest(std::span<const double> values, std::size_t count) {
  std::vector<Id> order = make_id_range(0, values.size());
  std::ranges::stable_sort(order, std::greater(), [&](Id i) { return values[i]; });
  order.resize(std::min(count, order.size()));
  return order;
}

double compute_mean_support(std::span<const double> source, std::span<const double> scores) {
  double sum = 0;
  for (std::size_t i = 0; i < source.size(); ++i) sum += source[i] * (scores[i] - source[i]);
  return sum / std::reduce(source.begin(), source.end());
}

std::vector<Role> assign_roles(std::span<const double> scores, double mean_support,
                               std::span<const Id> candidates) {
  std::vector<Role> roles(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    roles[i] = scores[i] > kParameters.member_fraction * mean_support ? Role::member : Role::noise;
  }
  for (const Id item : candidates) {
    if (roles[item] == Role::member) roles[item] = Role::core;
  }
  return roles;
}

LocateMethod parse_locate_method(std::string_view name) {
  return static_cast<LocateMethod>(find_choice("`method`", name, kMethodNames));
}

std::string_view to_string(LocateMethod method) { return kMethodNames[static_cast<int>(method)]; }

std::string_view to_string(Role role) { return kRoleNames[static_cast<int>(role)]; }

Location locate(const Dataset& data, std::span<const Id> seeds, const LocateOptions& options) {
  return locate_and_log(data, seeds, 0, options);
}

Location locate_first(const Dataset& data, std::size_t first, const LocateOptions& options) {
  return locate_and_log(data, {}, first, options);
}

std::vector<ResultList> group_by_query(std::span<const std::string> queries,
                                       std::span<const double> ranks) {
  if (!ranks.empty() && ranks.size() != queries.size()) {
    throw_input_error("there are {} ranks for {} items", ranks.size(), queries.size());
  }
  std::vector<ResultList> lists;
  std::unordered_map<std::string_view, std::size_t> list_indices;
  for (Id row = 0; row < std::ssize(queries); ++row) {
    if (queries[row].empty()) throw_input_error("row {} has no query", row);
    if (!ranks.empty() && std::isnan(ranks[row])) throw_input_error("row {} has no rank", row);
    const auto [entry, is_new] = list_indices.try_emplace(queries[row], lists.size());
    if (is_new) lists.push_back({queries[row]});
    lists[entry->second].items.push_back(row);
  }
  if (ranks.empty()) return lists;
  for (ResultList& list : lists) {
    std::ranges::stable_sort(list.items, {}, [&](Id row) { return ranks[row]; });
  }
  return lists;
}

std::vector<Location> locate_lists(const Dataset& data, std::span<const ResultList> lists,
                                   const LocateOptions& options) {
  check_options(options);
  std::vector<LocateProblem> problems;
  problems.reserve(lists.size());
  for (const ResultList& list : lists) {
    const std::string name = fmt::format("the list \"{}\"", list.name);
    if (list.items.empty()) throw_input_error("{} has no items", name);
    check_rows(list.items, data.size(), "row", data.name());
    problems.push_back(make_problem(list.items.size(), list.seeds, list.first, options, name));
  }

  std::vector<Location> locations(lists.size());
  parallel_for("locating", lists.size(), 1, [&](std::size_t i, std::size_t) {
    locations[i] = solve_problem(data.subset(lists[i].items), problems[i]);
  });
  if (const auto count = std::ranges::count(locations, false, &Location::dense)) {
    log_message(
        fmt::format("there is no dense cluster in {} of the {} lists", count, lists.size()));
  }
  return locations;
}

}  // namespace twinwalk
