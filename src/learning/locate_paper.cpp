#include "core/memory.hpp"
#include "core/statistics.hpp"
#include "diffusion/affinity_solver.hpp"
#include "graph/gaussian_graph.hpp"
#include "learning/locate_problem.hpp"
#include "linalg/dense.hpp"
#include "linalg/transpose.hpp"
#include "twinwalk/diffusion/eigenvectors.hpp"

namespace twinwalk {
namespace {

constexpr const LocateParameters& kParameters = kLocateParameters;

SparseMatrix compute_paper_weights(const Dataset& data, const LocateProblem& problem,
                                   Diagnostics& diagnostics) {
  if (data.kind() == Kind::transition) return symmetrize_weights(data.transition());
  const std::size_t k = problem.get_neighbor_count();
  const GraphModel model = build_gaussian_knn_model(data, k, problem.options);
  diagnostics = model.graph.diagnostics;
  return compute_global_scale_weights(model.knn, k);
}

// Row k is the row of (I − A)⁻¹ for seeds[k], and the last row is the sum of all its rows.
// `resolvent` is that matrix, or empty.
Matrix<double> compute_seed_rows(const AffinitySolver& solver, const Matrix<double>& resolvent,
                                 std::span<const Id> seeds, std::size_t n) {
  if (resolvent.empty()) {
    Matrix<double> block(n, seeds.size() + 1);
    for (std::size_t k = 0; k < seeds.size(); ++k) block(seeds[k], k) = 1;
    for (std::size_t i = 0; i < n; ++i) block(i, seeds.size()) = 1;
    return transpose(solver.apply_resolvent(block, kParameters.warp_tolerance));
  }
  Matrix<double> rows(seeds.size() + 1, n);
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    std::ranges::copy(resolvent.row(seeds[k]), rows.row(k).begin());
  }
  for (std::size_t i = 0; i < n; ++i) rows(seeds.size(), i) = compute_mean(resolvent.row(i)) * n;
  return rows;
}

// Solves eq. 4 with the warping of eq. 5, in its dual form, which has an unknown for each seed.
std::vector<double> fit_noise_model(const Graph& graph, std::span<const Id> seeds) {
  const std::size_t n = graph.size();
  require_memory(24.0 * n * seeds.size(), "`method=paper`", "use fewer seeds, or `method=auto`");
  const AffinitySolver solver(graph);
  Matrix<double> resolvent;
  if (solver.get_solver(Task::repeated_resolvent) == Solver::dense) {
    // At warp_damping, single precision retains about six digits.
    const Matrix<float> values = solver.compute_dense_resolvent<float>();
    resolvent = {n, n, {values.values().begin(), values.values().end()}};
  }
  const Matrix<double> rows = compute_seed_rows(solver, resolvent, seeds, n);
  const MatrixView<double> features = MatrixView<double>(rows).slice(0, seeds.size());
  Matrix<double> weighted(seeds.size(), n);
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    std::ranges::transform(features.row(k), rows.row(seeds.size()), weighted.row(k).begin(),
                           std::multiplies());
  }
  Matrix<double> gram = multiply_transposed(weighted, features);
  double trace = 0;
  for (std::size_t k = 0; k < seeds.size(); ++k) trace += gram(k, k);
  for (std::size_t k = 0; k < seeds.size(); ++k) gram(k, k) += kParameters.ridge * trace;
  const Matrix<double> inverse = invert_positive_definite(std::move(gram));

  std::vector<double> primal(n);
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    const double dual = compute_mean(inverse.row(k));
    for (std::size_t i = 0; i < n; ++i) primal[i] += dual * weighted(k, i);
  }
  return resolvent.empty() ? diffuse_source(graph, std::move(primal)) : multiply(resolvent, primal);
}

// Solves eq. 4 with the warping of eq. 6. `pairs` are those of warp_damping × S.
std::vector<double> fit_cluster_model(const Eigenpairs& pairs, std::span<const Id> seeds) {
  const std::size_t count = pairs.values.size();
  Matrix<double> normal(count, count);
  std::vector<double> sums(count);
  for (const Id seed : seeds) {
    const std::span<const double> features = pairs.vectors.row(seed);
    for (std::size_t a = 0; a < count; ++a) {
      sums[a] += features[a];
      for (std::size_t b = 0; b < count; ++b) normal(a, b) += features[a] * features[b];
    }
  }
  for (std::size_t a = 0; a < count; ++a) {
    const double laplacian_value = std::max(1 - pairs.values[a] / kParameters.warp_damping, 0.0);
    normal(a, a) += kParameters.ridge * laplacian_value + 1e-9;
  }
  return multiply(pairs.vectors, multiply(invert_positive_definite(std::move(normal)), sums));
}

// Returns the nodes that fit at least as well as the median seed. A repeat fits those nodes and
// selects the same number again, since a new median would halve the cluster every time.
std::vector<Id> find_dominant_cluster(const Graph& graph, std::span<const Id> seeds,
                                      std::size_t repeats) {
  const Eigenpairs pairs = compute_transition_eigenpairs(graph, kParameters.eigenvector_count,
                                                         kParameters.eigenvector_tolerance);
  const std::vector<double> fit = fit_cluster_model(pairs, seeds);
  std::vector<double> seed_fits(seeds.size());
  std::ranges::transform(seeds, seed_fits.begin(), [&](Id seed) { return fit[seed]; });
  const double median = find_median(std::move(seed_fits));
  std::vector<Id> cluster = make_id_range(0, fit.size());
  std::erase_if(cluster, [&](Id node) { return fit[node] < median; });
  for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
    std::vector<Id> next = find_largest(fit_cluster_model(pairs, cluster), cluster.size());
    std::ranges::sort(next);
    if (next == cluster) break;
    cluster = std::move(next);
  }
  return cluster;
}

}  // namespace

LocateResult locate_by_spreading(const Dataset& data, const LocateProblem& problem) {
  const std::vector<double> source = make_indicator(problem.seeds, problem.size);
  LocateResult result;
  const Graph graph = normalize_graph(compute_paper_weights(data, problem, result.diagnostics),
                                      problem.get_damping());
  result.scores = diffuse_source(graph, source);
  result.diagnostics.solver = get_solver_name(graph);
  result.roles = assign_roles(result.scores, compute_mean_support(source, result.scores), {});
  for (const Id seed : problem.seeds) result.roles[seed] = Role::core;
  return result;
}

LocateResult locate_as_published(const Dataset& data, const LocateProblem& problem) {
  LocateResult result{.roles = std::vector<Role>(problem.size, Role::noise)};
  SparseMatrix weights = compute_paper_weights(data, problem, result.diagnostics);
  Graph graph = normalize_graph(weights, kParameters.warp_damping);
  const std::vector<double> fit = fit_noise_model(graph, problem.seeds);
  const double threshold = compute_mean(fit);
  std::vector<Id> inliers = make_id_range(0, problem.size);
  std::erase_if(inliers, [&](Id item) { return fit[item] < threshold; });

  result.dense = inliers.size() >= kParameters.min_cluster_size;
  std::vector<Id> seeds = find_seed_indices(inliers, problem.seeds);
  if (result.dense && seeds.size() >= 2) {
    Diagnostics unused;
    graph = normalize_graph(compute_paper_weights(data.subset(inliers), problem, unused),
                            kParameters.warp_damping);
  } else {
    inliers = make_id_range(0, problem.size);
    seeds = problem.seeds;
  }
  const std::vector<Id> core =
      gather_ids(inliers, find_dominant_cluster(graph, seeds, problem.options.repeats));
  graph = normalize_graph(std::move(weights), problem.get_damping());
  result.scores = diffuse_source(graph, make_indicator(core, problem.size));
  result.diagnostics.solver = get_solver_name(graph);
  for (const Id item : inliers) result.roles[item] = Role::member;
  for (const Id item : core) result.roles[item] = Role::core;
  return result;
}

}  // namespace twinwalk
