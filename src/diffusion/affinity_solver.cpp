#include "diffusion/affinity_solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "diffusion/cholesky_solver.hpp"
#include "diffusion/component_solver.hpp"
#include "diffusion/dense_solver.hpp"
#include "diffusion/multilevel_cg.hpp"
#include "diffusion/row_cache.hpp"
#include "graph/batches.hpp"
#include "linalg/dense.hpp"
#include "linalg/spmm.hpp"
#include "linalg/transpose.hpp"
#include "twinwalk/diffusion/diffusion.hpp"

namespace twinwalk {
namespace {

struct Components {
  explicit Components(const Graph& graph)
      : nodes(find_connected_components(graph.transition)),
        locations(graph.size()),
        solvers(nodes.size()) {
    for (Id component = 0; component < std::ssize(nodes); ++component) {
      for (Id index = 0; const Id node : nodes[component]) locations[node] = {component, index++};
    }
  }

  std::vector<std::vector<Id>> nodes;
  std::vector<NodeLocation> locations;
  std::vector<Lazy<ComponentSolver>> solvers;
};

// Groups the positions in `nodes` by the batch or component of the node at that position.
template <class Locate>
IndexGroups group_sources(std::span<const Id> nodes, const Locate& locate) {
  std::vector<std::pair<Id, Id>> keys(nodes.size());
  for (Id s = 0; s < std::ssize(nodes); ++s) keys[s] = {locate(nodes[s]).group, s};
  std::ranges::sort(keys);
  IndexGroups groups{.members = std::vector<Id>(keys.size())};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    groups.members[i] = keys[i].second;
    if (i + 1 == keys.size() || keys[i + 1].first != keys[i].first) groups.offsets.push_back(i + 1);
  }
  return groups;
}

void scale_rows(std::span<const double> scale, Matrix<double>& block) {
  for (std::size_t i = 0; i < block.rows(); ++i) {
    for (double& value : block.row(i)) value *= scale[i];
  }
}

}  // namespace

// Each member is created on first use, and depends only on the graph and the thresholds.
struct AffinitySolver::Cache {
  Lazy<BatchPartition> batches;
  Lazy<RowCache> rows;
  Lazy<Components> components;
  Lazy<ComponentSolver> weighted_solver;
  Lazy<Matrix<float>> dense_rows;
  Lazy<Matrix<double>> dense_operator;
  Lazy<MultilevelCgSolver> resolvent;          // of I − A
  Lazy<MultilevelCgSolver> negated_resolvent;  // of I + A
  Lazy<std::pair<CholeskySolver, CholeskySolver>> factors;
  Lazy<std::optional<Coarsening>> coarsening;
};

AffinitySolver::AffinitySolver(const Graph& graph, const SolverThresholds& thresholds)
    : graph_(graph), thresholds_(thresholds), cache_(std::make_unique<Cache>()) {}

AffinitySolver::~AffinitySolver() = default;

SolverPlan AffinitySolver::select_plan(const Workload& workload) const {
  return select_solver(summarize_graph(graph_), workload, thresholds_);
}

Solver AffinitySolver::get_solver(Task task, double tolerance) const {
  return select_plan({.task = task, .tolerance = tolerance}).solver;
}

BatchPartition& AffinitySolver::get_batches() const {
  return cache_->batches.get_or_create(
      [&] { return BatchPartition(graph_.transition, kBatchSize, thresholds_.batch_range_nodes); });
}

Solver AffinitySolver::compute_rows(const Sources& sources, std::size_t k, const RowSink& sink,
                                    Accuracy accuracy) const {
  const Task task = sources.weights != nullptr ? Task::weighted_rows : Task::node_rows;
  const SolverPlan plan = select_plan({task, k, accuracy});
  if (sources.size() == 0) return plan.solver;
  if (sources.weights != nullptr) {
    compute_weighted_rows(*sources.weights, plan, sink);
  } else if (plan.solver == Solver::local) {
    compute_batch_rows(sources.nodes, plan.support, sink);
  } else {
    return compute_component_rows(sources.nodes, accuracy, sink);
  }
  return plan.solver;
}

// The support grows from the full batch, so a row does not depend on which others are requested.
void AffinitySolver::compute_batch_rows(std::span<const Id> nodes, SupportSize size,
                                        const RowSink& sink) const {
  BatchPartition& batches = get_batches();
  batches.partition_ranges(nodes);
  const IndexGroups groups = group_sources(nodes, [&](Id node) { return batches.locate(node); });
  parallel_for(kDiffusionStage, groups.size(), 1, [&](std::size_t g, std::size_t) {
    const std::vector<Id> requested = gather_ids(nodes, groups[g]);
    const std::span<const Id> batch = batches.get_nodes(batches.locate(requested[0]).group);
    LocalSolver& solver = LocalSolver::get_thread_instance();
    solver.grow_support(graph_, make_unit_sources(batch), size);
    sink(groups[g], solver.support(), solver.solve(graph_, make_unit_sources(requested)));
  });
}

Solver AffinitySolver::compute_component_rows(std::span<const Id> nodes, Accuracy accuracy,
                                              const RowSink& sink) const {
  Components& components = cache_->components.get_or_create([&] { return Components(graph_); });
  const auto locate = [&](Id node) { return components.locations[node]; };
  const IndexGroups groups = group_sources(nodes, locate);
  std::vector<std::size_t> sizes(groups.size());
  std::vector<Solver> solvers(groups.size());
  const auto get_component = [&](std::size_t g) { return locate(nodes[groups[g][0]]).group; };
  const auto solve_component = [&](std::size_t g) {
    const std::vector<Id>& members = components.nodes[get_component(g)];
    const auto create = [&] {
      return ComponentSolver(graph_, members, {Task::component_rows, kAll, accuracy}, thresholds_);
    };
    // Other subsets usually follow a request for one, but nothing follows a request for all rows.
    Lazy<ComponentSolver>& cached = components.solvers[get_component(g)];
    const bool use_cache = accuracy != Accuracy::all_values &&
                           (cached.get() != nullptr || groups[g].size() < members.size() ||
                            graph_.size() <= thresholds_.max_cached_dense_nodes);
    Lazy<ComponentSolver> temporary;
    const ComponentSolver& solver = (use_cache ? cached : temporary).get_or_create(create);
    std::vector<Id> indices = gather_ids(nodes, groups[g]);
    for (Id& index : indices) index = locate(index).index;
    solver.compute_rows(make_unit_sources(indices), groups[g], sink);
    solvers[g] = solver.solver();
  };
  parallel_for(kDiffusionStage, groups.size(), 1, [&](std::size_t g, std::size_t) {
    sizes[g] = components.nodes[get_component(g)].size();
    if (sizes[g] <= thresholds_.max_serial_component_nodes) solve_component(g);
  });
  for (std::size_t g = 0; g < groups.size(); ++g) {
    if (sizes[g] > thresholds_.max_serial_component_nodes) solve_component(g);
  }
  return solvers[std::ranges::max_element(sizes) - sizes.begin()];
}

void AffinitySolver::compute_weighted_rows(const SparseMatrix& weights, const SolverPlan& plan,
                                           const RowSink& sink) const {
  const std::size_t n = graph_.size();
  const std::vector<Id> ids = make_id_range(0, weights.rows());
  std::vector<Source> sources(ids.size());
  for (const Id s : ids) sources[s] = {weights.row_columns(s), weights.row_values(s)};
  const auto sum_cached_rows = [&](const auto& sum_rows) {
    constexpr std::size_t kBlockRows = 16;
    const std::vector<Id> nodes = make_id_range(0, n);
    PerThread<Buffer<float>> buffers;
    parallel_for(kDiffusionStage, ids.size(), kBlockRows, [&](std::size_t begin, std::size_t end) {
      Buffer<float>& rows = buffers.local();
      rows.reserve((end - begin) * n);
      for (std::size_t s = begin; s < end; ++s) {
        sum_rows(sources[s], std::span(&rows[(s - begin) * n], n));
      }
      sink(std::span(ids).subspan(begin, end - begin), nodes, {rows.data(), end - begin, n});
    });
  };

  if (plan.solver == Solver::local) {
    parallel_for(kDiffusionStage, ids.size(), 1, [&](std::size_t s, std::size_t) {
      LocalSolver& solver = LocalSolver::get_thread_instance();
      solver.grow_support(graph_, {&sources[s], 1}, plan.support);
      sink({&ids[s], 1}, solver.support(), solver.solve(graph_, {&sources[s], 1}));
    });
  } else if (plan.solver == Solver::row_cache) {
    RowCache& rows =
        cache_->rows.get_or_create([&] { return RowCache(graph_, get_batches(), plan.support); });
    rows.solve_missing_rows(weights.columns);
    sum_cached_rows(std::bind_front(&RowCache::sum_rows, &rows));
  } else if (plan.solver == Solver::dense) {
    const Matrix<float>& q =
        cache_->dense_rows.get_or_create([&] { return compute_dense_affinity(); });
    sum_cached_rows([&](const Source& source, std::span<float> row) {
      combine_rows(source.nodes, source.weights, q.data(), row);
    });
  } else {
    const auto create = [&] {
      return ComponentSolver(graph_, make_id_range(0, n), {Task::weighted_rows}, thresholds_);
    };
    cache_->weighted_solver.get_or_create(create).compute_rows(sources, ids, sink);
  }
}

Matrix<float> AffinitySolver::compute_dense_affinity() const {
  const std::size_t n = graph_.size();
  require_dense_affinity_memory(n);
  Matrix<float> q(n, n);
  const auto store = [&](auto sources, auto nodes, const MatrixView<float>& values) {
    for (std::size_t r = 0; r < sources.size(); ++r) {
      for (std::size_t j = 0; j < nodes.size(); ++j) q(sources[r], nodes[j]) = values(r, j);
    }
  };
  compute_rows({make_id_range(0, n)}, kAll, store, Accuracy::all_values);
  return q;
}

Matrix<double> AffinitySolver::apply(const Matrix<double>& block, double tolerance) const {
  Matrix<double> result(block.rows(), block.cols());
  apply_scaled(std::vector<double>(block.rows(), 1), block, result, tolerance);
  return result;
}

Matrix<double> AffinitySolver::apply_once(const Matrix<double>& block, double tolerance) const {
  if (get_solver(Task::product) == Solver::directed) {
    return apply_directed_affinity(graph_, block, tolerance);
  }
  // Q = (I − A²)⁻¹ = ½[(I − A)⁻¹ + (I + A)⁻¹].
  Matrix<double> x = apply_resolvent(block, tolerance);
  const auto create = [&] { return MultilevelCgSolver(graph_, -1, false); };
  const Matrix<double> y = cache_->negated_resolvent.get_or_create(create).solve(block, tolerance);
  std::ranges::transform(x.values(), y.values(), x.data(),
                         [](double a, double b) { return (a + b) / 2; });
  return x;
}

void AffinitySolver::apply_scaled(std::span<const double> scale, const Matrix<double>& x,
                                  Matrix<double>& y, double tolerance) const {
  const std::size_t n = graph_.size();
  const Solver solver = get_solver(Task::repeated_product, tolerance);
  if (solver == Solver::cholesky) {  // Q = (I + A)⁻¹(I − A)⁻¹
    const auto& [minus, plus] = cache_->factors.get_or_create(
        [&] { return std::pair(CholeskySolver(graph_, -1), CholeskySolver(graph_, 1)); });
    minus.solve(scale, x, y);
    plus.solve(std::vector<double>(n, 1), y, y);
  } else {
    const auto create_dense = [&] {
      require_memory(12.0 * n * n, "the dense affinity matrix of a directed graph",
                     "reduce `damping`, or use `preset=auto`");
      const Matrix<float> q = compute_dense_affinity();
      return Matrix<double>(n, n, {q.values().begin(), q.values().end()});
    };
    y = x;
    scale_rows(scale, y);
    y = solver == Solver::dense
            ? multiply_transposed(cache_->dense_operator.get_or_create(create_dense), transpose(y))
            : apply_once(y, tolerance);
  }
  scale_rows(scale, y);
}

Matrix<double> AffinitySolver::apply_resolvent(const Matrix<double>& block,
                                               double tolerance) const {
  const auto create = [&] {
    return MultilevelCgSolver(graph_, 1, select_plan({Task::resolvent}).use_coarse_levels);
  };
  return cache_->resolvent.get_or_create(create).solve(block, tolerance);
}

Matrix<double> AffinitySolver::apply_resolvent_approximately(const Matrix<double>& block,
                                                             double tolerance,
                                                             std::size_t source_node_count) const {
  const Workload workload{Task::approximate_resolvent, kAll, {}, tolerance, source_node_count};
  if (select_plan(workload).solver != Solver::coarse_cg) return apply_resolvent(block, tolerance);
  const auto& coarse = cache_->coarsening.get_or_create([&] { return coarsen_graph(graph_); });
  if (!coarse) return apply_resolvent(block, tolerance);
  const Matrix<double> smooth = multiply(
      coarse->prolongation, AffinitySolver(coarse->graph, thresholds_)
                                .apply_resolvent(multiply(coarse->restriction, block), tolerance));

  // One Jacobi iteration, which is the only solve for a node that is in no aggregate.
  Matrix<double> result = multiply(graph_.transition, smooth);
  const std::vector<double> diagonal = graph_.transition.diagonal();
  for (std::size_t i = 0; i < result.rows(); ++i) {
    for (std::size_t c = 0; c < result.cols(); ++c) {
      result(i, c) = (block(i, c) + result(i, c) - diagonal[i] * smooth(i, c)) / (1 - diagonal[i]);
    }
  }
  return result;
}

template <class T>
Matrix<T> AffinitySolver::compute_dense_resolvent() const {
  Matrix<T> matrix = graph_.transition.dense<T>();
  const T min_entry = std::sqrt(std::numeric_limits<T>::min());  // subnormal products are slow
  for (T& value : matrix.values()) value = value < min_entry ? 0 : -value;
  for (std::size_t i = 0; i < graph_.size(); ++i) matrix(i, i) += 1;
  return invert_positive_definite(std::move(matrix));
}

template Matrix<float> AffinitySolver::compute_dense_resolvent() const;
template Matrix<double> AffinitySolver::compute_dense_resolvent() const;

}  // namespace twinwalk
