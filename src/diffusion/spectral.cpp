#include "twinwalk/diffusion/eigenvectors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "diffusion/affinity_solver.hpp"
#include "graph/coarsening.hpp"
#include "graph/reordering.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/spmm.hpp"

namespace twinwalk {
namespace {

using Block = Matrix<double>;
using Vector = std::vector<double>;

double compute_inverse_norm(const Vector& scale) { return std::pow(std::ranges::min(scale), -2); }

Eigenpairs solve_inverse_operator(const Graph& graph, const Vector& scale, std::size_t count,
                                  double tolerance);

// The leading eigenvectors are smooth, so those of the coarsened graph are a good initial guess.
Block compute_coarse_guess(const Graph& graph, const Vector& scale, std::size_t count,
                           double tolerance) {
  if (!select_solver(summarize_graph(graph), {Task::product, count}).use_coarse_guess) return {};
  const std::optional<Coarsening> coarse = coarsen_graph(graph);
  if (!coarse) return {};
  SparseMatrix expand =
      coarse->prolongation;  // becomes H P H⁻¹, with the coarse graph's H on the right
  Vector coarse_scale(expand.cols);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    for (std::size_t e = expand.offsets[i]; e < expand.offsets[i + 1]; ++e) {
      expand.values[e] *= scale[i];
      coarse_scale[expand.columns[e]] += expand.values[e] * expand.values[e];
    }
  }
  for (double& value : coarse_scale) value = std::sqrt(value);
  for (std::size_t e = 0; e < expand.values.size(); ++e) {
    expand.values[e] /= coarse_scale[expand.columns[e]];
  }
  return multiply(expand,
                  solve_inverse_operator(coarse->graph, coarse_scale, count, tolerance).vectors);
}

// Returns the largest eigenpairs of H Q H, H = diag(scale), as the smallest of its inverse
// H⁻¹(I − A²)H⁻¹. That is sparse, so a product costs two SpMMs instead of a linear solve.
Eigenpairs solve_inverse_operator(const Graph& graph, const Vector& scale, std::size_t count,
                                  double tolerance) {
  const Block guess = compute_coarse_guess(graph, scale, count, tolerance);
  const double bound = compute_inverse_norm(scale);
  SparseMatrix right = graph.transition;
  SparseMatrix left = graph.transition;
  parallel_for(graph.size(), 1024, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) {
      for (std::size_t e = left.offsets[i]; e < left.offsets[i + 1]; ++e) {
        left.values[e] /= scale[i];
        right.values[e] /= scale[right.columns[e]];
      }
    }
  });
  Vector diagonal(scale.size());
  std::ranges::transform(scale, diagonal.begin(), [&](double h) { return bound - 1 / (h * h); });

  const auto apply = [&]<class T>(Matrix<T> intermediate) {
    return [&, intermediate](const Matrix<T>& x, Matrix<T>& y) mutable {
      if (intermediate.cols() != x.cols()) intermediate = Matrix<T>(x.rows(), x.cols());
      spmm(right, {}, x.data(), x.data(), intermediate);
      spmm(left, diagonal, x.data(), intermediate.data(), y);
    };
  };
  Eigenpairs pairs = compute_largest_eigenpairs(
      {graph.size(), bound, bound, apply(Block()), apply(Matrix<float>())}, count, tolerance,
      guess);
  for (double& value : pairs.values) value = 1 / (bound - value);
  return pairs;
}

Eigenpairs compute_component_cut(const Graph& graph, const Vector& weights, std::size_t count,
                                 double tolerance) {
  const std::size_t size = graph.size();
  const AffinitySolver solver(graph);
  Workload workload{.task = Task::repeated_product, .tolerance = 1e-3 * tolerance};
  Block degrees(size, 1);
  solver.apply_scaled(weights, Block(size, 1, 1.0), degrees, workload.tolerance);

  // The first eigenvector is √Δ, and the normalized affinities are H Q H with H = G Δ^−½.
  Eigenpairs pairs{{1.0}, Block(size, 1)};
  Vector scale(size);
  const double volume = std::reduce(degrees.values().begin(), degrees.values().end());
  for (std::size_t i = 0; i < size; ++i) {
    const double degree = std::max(degrees(i, 0), weights[i] * weights[i]);  // since Q ≥ I
    pairs.vectors(i, 0) = std::sqrt(degree / volume);
    scale[i] = weights[i] / std::sqrt(degree);
  }
  if (count == 1) return pairs;

  // Uneven weights stretch the inverse's spectrum, until iterating on Q itself is faster.
  workload.inverse_norm = compute_inverse_norm(scale);
  if (select_solver(summarize_graph(graph), workload).use_inverse_operator) {
    pairs = solve_inverse_operator(graph, scale, count, tolerance);
  } else {
    const auto apply = [&](const Block& x, Block& y) {
      solver.apply_scaled(scale, x, y, workload.tolerance);
    };
    pairs = compute_largest_eigenpairs({.size = size, .apply = apply}, count, tolerance);
  }
  for (double& value : pairs.values) value = std::min(value, std::nextafter(1.0, 0.0));
  pairs.values[0] = 1;
  return pairs;
}

// Returns the components by descending size, each large one in locality order.
std::vector<std::vector<Id>> find_sorted_components(const Graph& graph) {
  std::vector<std::vector<Id>> components = find_connected_components(graph.transition);
  std::ranges::stable_sort(components, std::greater(), &std::vector<Id>::size);
  order_for_solving(graph.transition, components);
  return components;
}

// Returns the `count` largest of all components' eigenpairs. Each vector's largest entry in
// magnitude is positive.
Eigenpairs merge_eigenpairs(std::span<const std::vector<Id>> components,
                            std::span<const Eigenpairs> solutions, std::size_t size,
                            std::size_t count) {
  std::vector<std::pair<std::size_t, std::size_t>> sources;
  for (std::size_t c = 0; c < solutions.size(); ++c) {
    for (std::size_t j = 0; j < solutions[c].values.size(); ++j) sources.emplace_back(c, j);
  }
  std::ranges::stable_sort(sources, std::greater(), [&](const auto& source) {
    return solutions[source.first].values[source.second];
  });

  Eigenpairs result{{}, Block(size, count)};
  for (std::size_t column = 0; column < count; ++column) {
    const auto [c, j] = sources[column];
    const Block& vectors = solutions[c].vectors;
    double largest = 0;
    for (std::size_t i = 0; i < vectors.rows(); ++i) {
      if (std::abs(vectors(i, j)) > std::abs(largest)) largest = vectors(i, j);
    }
    for (std::size_t i = 0; i < vectors.rows(); ++i) {
      result.vectors(components[c][i], column) = largest < 0 ? -vectors(i, j) : vectors(i, j);
    }
    result.values.push_back(solutions[c].values[j]);
  }
  return result;
}

}  // namespace

Eigenpairs compute_transition_eigenpairs(const Graph& graph, std::size_t count, double tolerance) {
  if (!graph.symmetric) {
    throw_input_error("the eigenvectors of a transition matrix need a symmetric graph");
  }
  count = std::min(count, graph.size());
  if (count == 0) return {{}, Block(graph.size(), 0)};

  const std::vector<std::vector<Id>> components = find_sorted_components(graph);
  std::vector<Eigenpairs> solutions;
  solutions.reserve(components.size());
  for (const std::vector<Id>& nodes : components) {
    const SparseMatrix transition = graph.transition.extract_submatrix(nodes);
    const Vector shift(nodes.size(), graph.damping);
    const auto apply = [&](const Block& x, Block& y) {
      spmm(transition, shift, x.data(), x.data(), y);
    };
    solutions.push_back(compute_largest_eigenpairs({nodes.size(), 2 * graph.damping, 0, apply},
                                                   std::min(count, nodes.size()), tolerance));
    for (double& value : solutions.back().values) value -= graph.damping;
  }
  return merge_eigenpairs(components, solutions, graph.size(), count);
}

Eigenpairs compute_cut_eigenpairs(const Graph& graph, std::size_t count,
                                  std::span<const double> weights, double tolerance) {
  const auto is_valid = [](double weight) { return weight > 0 && std::isfinite(weight); };
  if (!weights.empty() &&
      (weights.size() != graph.size() || !std::ranges::all_of(weights, is_valid))) {
    throw_input_error("the normalized cut needs a positive weight for each of the {} nodes",
                      graph.size());
  }
  count = std::min(count, graph.size());
  if (count == 0) return {{}, Block(graph.size(), 0)};

  // Each component has the largest eigenvalue once, which bounds the pairs needed from any other.
  std::vector<std::vector<Id>> components = find_sorted_components(graph);
  components.resize(std::min(count, components.size()));
  const std::size_t max_count = count - components.size() + 1;
  std::vector<Eigenpairs> solutions;
  solutions.reserve(components.size());
  for (const std::vector<Id>& nodes : components) {
    const Graph subgraph = extract_subgraph(graph, nodes);
    Vector component_weights;
    component_weights.reserve(nodes.size());
    for (const Id node : nodes) {
      component_weights.push_back(weights.empty() ? 1 / std::sqrt(graph.degrees[node])
                                                  : weights[node]);
    }
    solutions.push_back(compute_component_cut(subgraph, component_weights,
                                              std::min(max_count, nodes.size()), tolerance));
  }
  return merge_eigenpairs(components, solutions, graph.size(), count);
}

}  // namespace twinwalk
