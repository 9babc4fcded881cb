#include "diffusion/affinity_solver.hpp"

#include <atomic>

#include "core/indices.hpp"
#include "core/top_k.hpp"
#include "diffusion/dense_solver.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"
#include "twinwalk/diffusion/diffusion.hpp"

namespace twinwalk {
namespace {

constexpr SolverThresholds kForceLocal{.max_dense_nodes = 0,
                                       .max_directed_dense_nodes = 0,
                                       .max_dense_query_nodes = 0,
                                       .max_row_cache_nodes = 0};
constexpr SolverThresholds kForceSsor{.max_dense_nodes = kAll,
                                      .max_dense_query_nodes = 0,
                                      .max_row_cache_nodes = 0,
                                      .max_fast_inverse_nodes = 0,
                                      .max_inverse_nodes = 0};

// Returns the rows with a column for each node, and checks the solver and that each comes once.
Matrix<float> collect_rows(const AffinitySolver& solver, const Graph& graph, const Sources& sources,
                           std::size_t k, Solver expected) {
  Matrix<float> rows(sources.size(), graph.size());
  std::vector<std::atomic<int>> counts(sources.size());
  const auto store = [&](auto ids, auto nodes, const MatrixView<float>& values) {
    const Id* columns = nodes.data();
    for (std::size_t r = 0; r < ids.size(); ++r) {
      ++counts[ids[r]];
      float* row = &rows(ids[r], 0);
      const float* value = &values(r, 0);
      for (std::size_t j = 0, count = nodes.size(); j < count; ++j) row[columns[j]] = value[j];
    }
  };
  EXPECT_EQ(to_string(solver.compute_rows(sources, k, store)), to_string(expected));
  EXPECT_TRUE(std::ranges::all_of(counts, [](const auto& count) { return count == 1; }));
  return rows;
}

Matrix<float> collect_rows(const Graph& graph, const SolverThresholds& thresholds,
                           const Sources& sources, std::size_t k, Solver expected) {
  return collect_rows(AffinitySolver(graph, thresholds), graph, sources, k, expected);
}

// Returns each row's k best columns by Qᵢⱼ/√dⱼ, without the diagonal if `skip_diagonal`.
Matrix<Id> rank_rows(const Graph& graph, const Matrix<float>& rows, std::size_t k,
                     bool skip_diagonal = true) {
  const std::size_t n = graph.size();
  const std::vector<Id> nodes = make_id_range(0, n);
  Matrix<Id> lists(rows.rows(), k);
  std::vector<float> keys(n);
  TopKSelector selector;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const float* row = &rows(i, 0);
    const double* degrees = graph.degrees.data();
    float* key = keys.data();
    for (std::size_t j = 0; j < n; ++j) key[j] = -row[j] / std::sqrt(degrees[j]);
    if (skip_diagonal) keys[i] = kInfinity;
    std::ranges::transform(selector.select(keys, nodes, k), lists.row(i).begin(), get_key_item);
  }
  return lists;
}

SparseMatrix make_unit_weights(std::size_t n) {
  SparseMatrix weights{
      .cols = n, .columns = make_id_range(0, n), .values = std::vector<double>(n, 1)};
  for (std::size_t i = 1; i <= n; ++i) weights.offsets.push_back(i);
  return weights;
}

// Removes the edges of `node`, apart from a self-loop, as an index does for a removed item.
Graph isolate_node(Graph graph, Id node) {
  const SparseMatrix& a = graph.transition;
  std::vector<SparseEntry> entries{{node, node, 0.3}};
  for (Id i = 0; i < static_cast<Id>(a.rows()); ++i) {
    for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
      if (i != node && a.columns[e] != node) entries.push_back({i, a.columns[e], a.values[e]});
    }
  }
  graph.transition = SparseMatrix::from_entries(a.rows(), a.rows(), entries);
  return graph;
}

TEST(AffinitySolver, DenseRowsOfNodesAndOfUnitWeightsEqualQ) {
  const Graph graph = build_graph(make_vector_dataset(make_blobs(60, 3, 2, 1)));
  const Matrix<float> q = compute_dense_affinity(graph);
  const SparseMatrix weights = make_unit_weights(60);
  EXPECT_EQ(collect_rows(graph, {}, {weights.columns}, 59, Solver::dense), q);
  EXPECT_EQ(collect_rows(graph, {}, {.weights = &weights}, 59, Solver::dense), q);
}

TEST(AffinitySolver, RowOfANodeDoesNotDependOnItsCallOnAnyTarget) {
  const Dataset data = make_vector_dataset(make_blobs(400, 3, 2, 6));
  const Graph symmetric = isolate_node(build_graph(data), 17);
  const Graph directed = isolate_node(build_graph(data, {.preset = Preset::paper}), 17);
  SolverThresholds short_ranges = kForceLocal;
  short_ranges.batch_range_nodes = 150;  // the nodes are not in locality order
  SolverThresholds multilevel = kForceSsor;
  multilevel.max_single_precision_damping = 0;
  const auto expect_independent = [](const Graph& graph, const SolverThresholds& thresholds,
                                     Solver used) {
    SCOPED_TRACE(to_string(used));
    const Matrix<float> all = collect_rows(graph, thresholds, {make_id_range(0, 400)}, 10, used);
    EXPECT_EQ(std::ranges::count(all.row(17), 0), 399);
    const AffinitySolver solver(graph, thresholds);
    for (const std::vector<Id>& nodes :
         {std::vector<Id>{399}, {5, 17, 301, 3}, make_id_range(140, 190)}) {
      EXPECT_TRUE(collect_rows(solver, graph, {nodes}, 10, used) ==
                  MatrixView<float>(all).gather(nodes));
    }
  };
  run_on_each_simd_target([&] {
    expect_independent(symmetric, kForceLocal, Solver::local);
    expect_independent(symmetric, kForceSsor, Solver::ssor_cg);
  });
  expect_independent(symmetric, short_ranges, Solver::local);
  expect_independent(symmetric, {.max_cached_dense_nodes = 0}, Solver::dense);
  expect_independent(symmetric, multilevel, Solver::multilevel_cg);
  expect_independent(directed, {}, Solver::dense);
  expect_independent(directed, short_ranges, Solver::local);
}

TEST(AffinitySolver, SkipsComponentsWithoutASource) {
  // I − A² is singular on nodes 0 and 1, so solving their component throws.
  const std::vector<SparseEntry> entries{{0, 1, 1}, {1, 0, 1}, {2, 3, 0.5}, {3, 2, 0.5}};
  const Graph graph{SparseMatrix::from_entries(4, 4, entries), {1, 1, 1, 1}, 0.9, true};
  EXPECT_FLOAT_EQ(collect_rows(graph, {}, {make_id_range(2, 4)}, 1, Solver::dense)(0, 2), 4.0F / 3);
  EXPECT_THROW(collect_rows(graph, {}, {make_id_range(1, 4)}, 1, Solver::dense), Error);
}

TEST(AffinitySolver, ReusesTheDenseMatrixForLaterSubsets) {
  Graph graph = build_graph(make_vector_dataset(make_blobs(60, 3, 1, 0)));
  const AffinitySolver solver(graph, {.max_cached_dense_nodes = 0});
  const std::vector<Id> nodes{4};
  const Matrix<float> first = collect_rows(solver, graph, {nodes}, 5, Solver::dense);
  std::ranges::fill(graph.transition.values, 0);  // a second inverse would now be the identity
  EXPECT_EQ(collect_rows(solver, graph, {nodes}, 5, Solver::dense), first);
}

TEST(AffinitySolver, SsorResolvesSmallEntriesOnEveryTarget) {
  for (const std::size_t dimensions : {8, 1}) {  // on a line, rows decay by many digits
    const Graph graph =
        build_graph(make_vector_dataset(make_blobs(900, dimensions, 1, 0)), {.damping = 0.99});
    const Matrix<double> q = solve_dense_affinity(graph, {}, 0);
    const std::vector<Id> nodes = make_id_range(0, 20);
    collect_rows(graph, {.max_fast_inverse_nodes = 0}, {nodes}, kAll,
                 dimensions > 1 ? Solver::ssor_cg : Solver::dense);
    run_on_each_simd_target([&] {
      const Matrix<float> rows = collect_rows(graph, kForceSsor, {nodes}, kAll, Solver::ssor_cg);
      double max_error = 0;
      for (std::size_t e = 0; e < rows.values().size(); ++e) {
        max_error =
            std::max(max_error, std::abs(rows.data()[e] - q.data()[e]) / (q.data()[e] + 1e-11));
      }
      EXPECT_LT(max_error, 2e-3) << dimensions;
    });
  }
}

TEST(AffinitySolver, LongRowsOfALargeUnorderedGraphEqualQ) {
  const Graph graph = build_graph(make_vector_dataset(make_blobs(4100, 8, 3, 1)), {.neighbors = 8});
  const Matrix<float> rows =
      collect_rows(graph, {}, {make_id_range(4099, 4100)}, 1000, Solver::ssor_cg);
  Matrix<double> source(4100, 1);
  source(4099, 0) = 1;
  const Matrix<double> q = apply_affinity(graph, source, 1e-10);
  const Matrix<Id> list = rank_rows(graph, rows, 1000, false);
  for (const Id j : list.values()) EXPECT_NEAR(rows(0, j), q(j, 0), 1e-3 * q(j, 0));
}

TEST(AffinitySolver, LocalListsRecoverTheExactOnesOnEveryTarget) {
  const Graph graph = build_graph(make_vector_dataset(make_blobs(1200, 6, 4, 1.5)));
  const SparseMatrix weights = make_unit_weights(1200);
  const auto rank_locally = [&](const Sources& sources) {
    return rank_rows(graph, collect_rows(graph, kForceLocal, sources, 20, Solver::local), 20);
  };
  const Matrix<Id> exact = rank_rows(graph, compute_dense_affinity(graph), 20);
  std::optional<Matrix<Id>> scalar;
  run_on_each_simd_target([&] {
    const Matrix<Id> local = rank_locally({weights.columns});
    if (!scalar) scalar = local;
    EXPECT_GT(compute_overlap(local, exact), 0.93);
    EXPECT_GT(compute_overlap(local, *scalar), 0.995);
  });
  EXPECT_GT(compute_overlap(rank_locally({.weights = &weights}), exact), 0.9);
}

TEST(AffinitySolver, CachedRowsRecoverTheExactListsOfWeightedSourcesOnEveryTarget) {
  for (const auto& [n, solver] : {std::pair(333, Solver::dense), {1500, Solver::row_cache}}) {
    const Graph graph = build_graph(make_vector_dataset(make_blobs(n, 6, 4, 1.5)));
    const Sources sources{.weights = &graph.transition};
    const Matrix<float> exact = collect_rows(graph, kForceSsor, sources, 50, Solver::ssor_cg);
    const Matrix<Id> exact_lists = rank_rows(graph, exact, 50, false);
    const Solver expected = solver;
    run_on_each_simd_target([&] {
      const Matrix<float> rows = collect_rows(graph, {}, sources, 50, expected);
      EXPECT_GT(compute_overlap(rank_rows(graph, rows, 50, false), exact_lists), 0.95);
      if (expected == Solver::dense) {
        EXPECT_LT(compute_max_difference(rows, exact), 1e-3 * std::ranges::max(exact.row(0)));
      }
    });
  }
}

TEST(AffinitySolver, LocalRowsOnAFullComponentEqualQWithOrWithoutLaziness) {
  std::vector<SparseEntry> ring;  // bipartite, so Q is 0 at odd distances without self-loops
  for (Id i = 0; i < 40; ++i) {
    ring.push_back({i, (i + 1) % 40, 1});
    ring.push_back({(i + 1) % 40, i, 1});
  }
  for (const double laziness : {0.0, 1.0 / 3}) {
    const Graph graph = normalize_graph(SparseMatrix::from_entries(200, 200, ring), 0.99, laziness);
    const std::vector<Id> nodes = make_id_range(0, 40);
    const Matrix<float> q = MatrixView<float>(compute_dense_affinity(graph)).gather(nodes);
    run_on_each_simd_target([&] {
      const Matrix<float> rows = collect_rows(graph, kForceLocal, {nodes}, 5, Solver::local);
      EXPECT_LT(compute_max_difference(rows, q), 0.03 * q(0, 0));
    });
  }
}

TEST(AffinitySolver, LocalListsOfADirectedGraphRecoverTheExactOnes) {
  const Graph graph =
      build_graph(make_vector_dataset(make_blobs(400, 2, 2, 2)), {.preset = Preset::paper});
  const Matrix<float> rows =
      collect_rows(graph, kForceLocal, {make_id_range(0, 400)}, 10, Solver::local);
  EXPECT_GT(compute_overlap(rank_rows(graph, rows, 10),
                            rank_rows(graph, compute_dense_affinity(graph), 10)),
            0.9);
}

}  // namespace
}  // namespace twinwalk
