#include "twinwalk/diffusion/diffusion.hpp"

#include "diffusion/affinity_solver.hpp"
#include "diffusion/dense_solver.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"

namespace twinwalk {
namespace {

Matrix<double> make_identity(std::size_t n) {
  Matrix<double> matrix(n, n);
  for (std::size_t i = 0; i < n; ++i) matrix(i, i) = 1;
  return matrix;
}

// Three random edges for each node, with rows that sum to `damping`.
Graph make_directed_graph(std::size_t n, double damping, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<SparseEntry> entries;
  for (Id i = 0; i < static_cast<Id>(n); ++i) {
    for (const double weight : {0.6, 0.3, 0.1})
      entries.push_back({i, static_cast<Id>(random() % n), damping * weight});
  }
  return {SparseMatrix::from_entries(n, n, entries), std::vector<double>(n, 1), damping};
}

// Solves eq. 5 literally: Gaussian elimination on (I − A⊗A) vec Q = vec I.
Matrix<double> solve_kronecker_system(const SparseMatrix& a) {
  const std::size_t n = a.rows();
  const std::size_t size = n * n;
  Matrix<double> system = make_identity(size);
  for (std::size_t pair = 0; pair < size; ++pair) {
    for (std::size_t e = a.offsets[pair / n]; e < a.offsets[pair / n + 1]; ++e) {
      for (std::size_t f = a.offsets[pair % n]; f < a.offsets[pair % n + 1]; ++f) {
        system(pair, a.columns[e] * n + a.columns[f]) -= a.values[e] * a.values[f];
      }
    }
  }
  Matrix<double> q = make_identity(n);
  double* m = system.data();
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = i == k ? 0 : m[i * size + k] / m[k * size + k];
      for (std::size_t j = k; j < size; ++j) m[i * size + j] -= factor * m[k * size + j];
      q.data()[i] -= factor * q.data()[k];
    }
  }
  for (std::size_t k = 0; k < size; ++k) q.data()[k] /= system(k, k);
  return q;
}

Matrix<double> solve_converged_series(const Graph& graph) {
  return solve_by_series(graph.transition, count_series_iterations(graph, 1e-9, 10'000).value());
}

TEST(Directed, EverySolverEqualsTheKroneckerSolve) {
  for (const unsigned seed : {1, 2, 3}) {
    const Graph graph = make_directed_graph(12, 1 - 0.6 / (seed * seed * seed), seed);
    const Matrix<double> expected = solve_kronecker_system(graph.transition);
    EXPECT_LT(compute_max_difference(solve_converged_series(graph), expected), 1e-8);
    EXPECT_LT(compute_max_difference(solve_by_doubling(graph.transition, 1e-9), expected), 1e-7);
    EXPECT_LT(compute_max_difference(apply_affinity(graph, make_identity(12)), expected), 1e-6);
    EXPECT_LT(compute_max_difference(compute_dense_affinity(graph), expected), 1e-5);
  }
}

TEST(Directed, SeriesAndDoublingAgreeOnALargerGraph) {
  const Graph graph = make_directed_graph(203, 0.8, 4);
  EXPECT_LT(compute_max_difference(compute_dense_affinity(graph),
                                   solve_by_doubling(graph.transition, 1e-9)),
            1e-5);
}

TEST(Symmetric, EverySolverEqualsTheKroneckerSolveOnEveryTarget) {
  const Graph graph =
      build_graph(make_vector_dataset(make_blobs(14, 2, 2, 50)), {.neighbors = 4, .damping = 0.95});
  ASSERT_EQ(graph.diagnostics.components, 2U);
  const Matrix<double> expected = solve_kronecker_system(graph.transition);
  run_on_each_simd_target([&] {
    for (const bool use_dense_square : {false, true}) {
      EXPECT_LT(
          compute_max_difference(
              solve_dense_affinity(graph, {.use_dense_square = use_dense_square}, 0), expected),
          1e-10);
    }
    EXPECT_LT(compute_max_difference(solve_converged_series(graph), expected), 1e-8);
    EXPECT_LT(compute_max_difference(apply_affinity(graph, make_identity(14)), expected), 1e-6);
    EXPECT_LT(compute_max_difference(compute_dense_affinity(graph), expected), 1e-5);
  });
}

TEST(Symmetric, SpreadSolvesItsSystem) {
  const Graph graph = build_graph(make_vector_dataset(make_blobs(2500, 3, 2, 2)));
  const SparseMatrix& a = graph.transition;
  for (const std::size_t columns : {1, 2, 3, 11, 16}) {  // each width has its own kernel
    Matrix<double> b(graph.size(), columns);
    for (std::size_t c = 0; c < columns; c += 2) b(7 + c, c) = 1;
    run_on_each_simd_target([&] {
      const Matrix<double> x = spread(graph, b);
      Matrix<double> product = x;
      for (std::size_t i = 0; i < a.rows(); ++i) {
        for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
          for (std::size_t c = 0; c < columns; ++c)
            product(i, c) -= a.values[e] * x(a.columns[e], c);
        }
      }
      EXPECT_LT(compute_max_difference(product, b), 1e-8);
    });
  }
}

TEST(Solvers, ThrowOnDivergence) {
  Graph graph = make_directed_graph(12, 1, 1);
  EXPECT_FALSE(count_series_iterations({graph.transition, {}, 0.9}, 1e-8, 1000));
  EXPECT_THROW(apply_affinity(graph, make_identity(12)), Error);
  EXPECT_THROW(solve_by_doubling(graph.transition, 1e-8), Error);
  const std::vector<SparseEntry> swap{{0, 1, 1}, {1, 0, 1}};
  graph = {SparseMatrix::from_entries(2, 2, swap), {1, 1}, 0.9, true};
  EXPECT_THROW(apply_affinity(graph, make_identity(2)), Error);
  EXPECT_THAT([&] { AffinitySolver(graph).apply(make_identity(2), 1e-8); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("`damping` (0.9)")));
}

TEST(Products, EverySolverEqualsTheKroneckerSolve) {
  const Graph symmetric =
      build_graph(make_vector_dataset(make_blobs(14, 2, 2, 1)), {.neighbors = 4});
  const Graph directed = make_directed_graph(12, 0.8, 1);
  const SolverThresholds iterative{.max_cholesky_entries = 0, .max_dense_nodes_per_iteration = 0};
  const auto expect_solver = [](const Graph& graph, const SolverThresholds& thresholds,
                                Solver used) {
    const AffinitySolver solver(graph, thresholds);
    EXPECT_EQ(solver.get_solver(Task::repeated_product), used);
    EXPECT_LT(compute_max_difference(solver.apply(make_identity(graph.size()), 1e-8),
                                     solve_kronecker_system(graph.transition)),
              1e-5)
        << to_string(used);
  };
  expect_solver(symmetric, {}, Solver::cholesky);
  expect_solver(symmetric, iterative, Solver::multilevel_cg);
  expect_solver(directed, {}, Solver::dense);
  expect_solver(directed, iterative, Solver::directed);
}

TEST(Resolvent, DenseAndCoarseSolversAgreeWithConjugateGradients) {
  const Graph graph = build_graph(make_vector_dataset(make_blobs(300, 2, 1, 0)), {.damping = 0.99});
  const AffinitySolver solver(graph);
  const Matrix<double> expected = spread(graph, make_identity(300), 1e-10);
  EXPECT_LT(compute_max_difference(solver.compute_dense_resolvent<double>(), expected), 1e-7);
  EXPECT_LT(compute_max_difference(solver.compute_dense_resolvent<float>(), expected), 1e-3);

  Matrix<double> source(300, 1);  // √degree is the smoothest vector, which coarsening preserves
  for (std::size_t i = 0; i < 300; ++i) source(i, 0) = std::sqrt(graph.degrees[i]);
  const Matrix<double> exact = solver.apply_resolvent(source, 1e-8);
  EXPECT_LT(compute_max_difference(solver.apply_resolvent_approximately(source, 1e-8), exact),
            1e-3 * std::ranges::max(exact.values()));
  EXPECT_EQ(solver.apply_resolvent_approximately(source, 1e-8, 300), exact);
}

TEST(SparseAffinity, HoldsTheLargestEntriesOfEachRow) {
  const Graph graph =
      build_graph(make_vector_dataset(make_blobs(500, 3, 2, 1)));  // above max_dense_nodes
  const Matrix<float> q = compute_dense_affinity(graph);
  const SparseMatrix sparse = compute_sparse_affinity(graph, 7);
  ASSERT_EQ(sparse.values.size(), 500U * 7);
  for (std::size_t i = 0; i < 500; i += 9) {
    for (const Id j : sparse.row_columns(i)) EXPECT_EQ(sparse.at(i, j), q(i, j));
    const double min_value = std::ranges::min(sparse.row_values(i));
    EXPECT_EQ(std::ranges::count_if(q.row(i), [&](float value) { return value >= min_value; }), 7);
  }
}

TEST(SparseAffinity, KeepsTheNumberingOfALargeUnorderedGraph) {
  constexpr Id kSize = 12'007;
  constexpr Id kStride = 5000;  // a single cycle, since kSize is prime
  std::vector<SparseEntry> edges;
  for (Id i = 0; i < kSize; ++i) {
    edges.push_back({i, (i + kStride) % kSize, 1});
    edges.push_back({(i + kStride) % kSize, i, 1});
  }
  const Graph graph = normalize_graph(SparseMatrix::from_entries(kSize, kSize, edges), 0.8, 0.5);
  const SparseMatrix sparse = compute_sparse_affinity(graph, 3);
  EXPECT_EQ(sparse.columns, graph.transition.columns);  // each node and its two neighbors
}

TEST(Diffusion, RejectsSourcesOfTheWrongSizeAndSpreadOnADirectedGraph) {
  const Graph graph = make_directed_graph(12, 0.8, 1);
  EXPECT_INPUT_ERROR(apply_affinity(graph, make_identity(5)), "5 rows, but the graph has 12");
  EXPECT_INPUT_ERROR(spread(graph, make_identity(12)), "symmetric");
}

}  // namespace
}  // namespace twinwalk
