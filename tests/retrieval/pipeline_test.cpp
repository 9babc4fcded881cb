#include <array>
#include <cmath>
#include <map>
#include <string>

#include "lists.hpp"
#include "retrieval/retriever.hpp"
#include "twinwalk/retrieval/index.hpp"
#include "twinwalk/retrieval/rerank.hpp"

// One test over solver × input kind × entry point.
namespace twinwalk {
namespace {

enum class Input {
  vectors,
  cosine,
  distances,
  similarities,
  table,
  lists,
  transition,
  fused,
  duplicates
};
constexpr std::array kInputNames{"vectors", "cosine",     "distances", "similarities", "table",
                                 "lists",   "transition", "fused",     "duplicates"};

// The Retriever has lowered thresholds. The public entry points, rerank and Index, have the
// defaults.
enum class Entry { retriever_items, retriever_queries, public_items, public_queries };
constexpr std::array kEntryNames{"retriever_items", "retriever_queries", "public_items",
                                 "public_queries"};

constexpr std::size_t kSmallNodeCount = 200;
constexpr std::size_t kQueryCount = 20;

struct Case {
  Solver solver;
  Input input;
  Entry entry;
  std::size_t node_count = kSmallNodeCount;
  std::size_t top = 10;
  double damping = 0.9;

  bool has_queries() const {
    return entry == Entry::retriever_queries || entry == Entry::public_queries;
  }
  bool is_exact() const { return solver != Solver::local && solver != Solver::row_cache; }
  bool is_public() const { return entry == Entry::public_items || entry == Entry::public_queries; }
};

void PrintTo(const Case& test, std::ostream* out) {
  *out << to_string(test.solver) << '_' << kInputNames[static_cast<int>(test.input)] << '_'
       << kEntryNames[static_cast<int>(test.entry)];
}

// Returns the combinations that exist. A transition matrix is directed and has no queries, and only
// queries use the row cache.
std::vector<Case> list_cases() {
  using enum Solver;
  std::vector<Case> cases;
  for (std::size_t i = 0; i < kInputNames.size(); ++i) {
    const auto input = static_cast<Input>(i);
    for (const Solver solver : {dense, local})
      cases.push_back({solver, input, Entry::retriever_items});
    cases.push_back({dense, input, Entry::public_items});
    if (input == Input::transition) continue;
    for (const Solver solver : {ssor_cg, multilevel_cg})
      cases.push_back({solver, input, Entry::retriever_items});
    for (const Solver solver : {dense, local, row_cache, ssor_cg, multilevel_cg}) {
      cases.push_back({solver, input, Entry::retriever_queries});
    }
    cases.push_back({dense, input, Entry::public_queries});
    cases.push_back({local, input, Entry::public_items, 410});
    cases.push_back({row_cache, input, Entry::public_queries, 1010});
  }
  // These need large graphs, so they run on one input kind.
  cases.push_back({local, Input::vectors, Entry::public_queries, 1010, 280});
  cases.push_back({ssor_cg, Input::vectors, Entry::public_queries, 1010, 560});
  cases.push_back({multilevel_cg, Input::vectors, Entry::public_queries, 1010, 560, 0.99995});
  return cases;
}

// Returns thresholds that select `solver` for lists of 10 on kSmallNodeCount nodes.
SolverThresholds force_solver(Solver solver) {
  SolverThresholds t;
  if (solver == Solver::dense) return {.max_dense_nodes = kAll, .max_dense_query_nodes = kAll};
  t.max_dense_query_nodes = 0;
  t.max_row_cache_nodes = solver == Solver::row_cache ? kAll : 0;
  if (solver == Solver::local || solver == Solver::row_cache) {
    t.max_dense_nodes = t.max_directed_dense_nodes = 0;
    t.support_per_result = 0;
    t.support_base = 100;
    t.directed_support_base = 50;
    t.directed_batch_margin = 25;
    t.row_cache_min_support = 100;
    t.row_cache_max_support = 150;
  }
  t.max_fast_inverse_nodes = t.max_inverse_nodes = t.min_multilevel_nodes = 0;
  t.min_multilevel_damping = 0;
  if (solver == Solver::multilevel_cg) t.max_single_precision_damping = 0;
  return t;
}

// Returns the items or, if `is_query`, the queries as that kind of input.
std::vector<Dataset> make_views(Input input, std::size_t node_count, bool is_query) {
  const MatrixView<float> points = make_blobs(node_count + kQueryCount, 3, 2, 1);
  const MatrixView<float> items = points.slice(0, node_count);
  const MatrixView<float> rows = is_query ? points.slice(node_count, kQueryCount) : items;
  const auto make_options = [&](Kind kind) {
    return DataOptions{.kind = kind, .is_query = is_query};
  };
  const auto find_table = [&](std::size_t k) {
    return is_query ? find_neighbors(make_vector_dataset(items), make_vector_dataset(rows), k)
                    : find_neighbors(make_vector_dataset(items), k);
  };
  switch (input) {
    case Input::vectors:
      return {make_vector_dataset(rows)};
    case Input::cosine:
      return {make_vector_dataset(rows, Metric::cosine)};
    case Input::distances:
      return {Dataset(compute_distance_matrix(rows, items), make_options(Kind::distances))};
    case Input::similarities: {
      Matrix<float> values = compute_distance_matrix(rows, items);
      for (float& value : values.values()) value = std::exp(-value * value / 8);
      return {Dataset(std::move(values), make_options(Kind::similarities))};
    }
    case Input::table:
    case Input::lists: {
      NeighborTable table = find_table(30);
      if (input == Input::lists) table.distances = {};
      return {Dataset(std::move(table.ids), std::move(table.distances), {.is_query = is_query})};
    }
    case Input::transition: {
      const NeighborTable table = find_table(8);
      Matrix<float> values(node_count, node_count);
      for (std::size_t i = 0; i < node_count; ++i) {
        for (int weight = 8; const Id j : table.ids.row(i)) values(i, j) = weight-- / 36.0F;
      }
      return {Dataset(std::move(values), make_options(Kind::transition))};
    }
    case Input::fused: {
      Matrix<float> noisy = make_blobs(rows.rows(), 3, 1, 0, 2);
      for (std::size_t e = 0; float& value : noisy.values()) value = rows.data()[e++] + value / 10;
      return {make_vector_dataset(rows), make_vector_dataset(std::move(noisy))};
    }
    case Input::duplicates:
      break;
  }
  std::vector<Id> repeated = make_id_range(0, rows.rows() + rows.rows() / 4);
  for (Id& row : repeated) row %= static_cast<Id>(rows.rows());
  return {make_vector_dataset(rows.gather(repeated))};
}

// Iterates Q ← AQAᵀ + I (eq. 6) on a dense Q, by two steps of X ← (AX)ᵀ. It uses no library solver.
Matrix<double> compute_reference_affinity(const Graph& graph) {
  const SparseMatrix& a = graph.transition;
  const std::size_t n = graph.size();
  Matrix<double> q(n, n);
  const int iteration_count = int(std::ceil(std::log(1e-6) / (2 * std::log(graph.damping))));
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    for (int side = 0; side < 2; ++side) {
      Matrix<double> product(n, n);
      for (std::size_t i = 0; i < n; ++i) {
        double* target = &product(0, i);
        for (std::size_t e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
          const double* row = &q(a.columns[e], 0);
          const double weight = a.values[e];
          for (std::size_t j = 0; j < n; ++j) target[j * n] += weight * row[j];
        }
      }
      q = std::move(product);
    }
    for (std::size_t i = 0; i < n; ++i) q(i, i) += 1;
  }
  return q;
}

// Returns the largest error among the `top` largest entries of each row of S Q. It is relative to
// the entry for an exact solver, and else to the row's maximum, as the local solver's tolerance is.
double measure_row_error(const Case& test, const Graph& graph) {
  static std::map<Input, Matrix<double>> references;
  Matrix<double>& q = references[test.input];
  if (q.empty()) q = compute_reference_affinity(graph);

  const std::size_t n = graph.size();
  const std::vector<Id> nodes = sample_evenly(make_id_range(0, n), kQueryCount);
  std::vector<SparseEntry> entries;
  for (Id s = 0; const Id node : nodes) {
    entries.push_back({s, node, test.has_queries() ? 0.7 : 1});
    if (test.has_queries()) entries.push_back({s, graph.transition.row_columns(node).back(), 0.3});
    ++s;
  }
  const SparseMatrix weights = SparseMatrix::from_entries(nodes.size(), n, entries);
  Matrix<double> expected(nodes.size(), n);
  for (const SparseEntry& entry : entries) {
    for (std::size_t j = 0; j < n; ++j) expected(entry.row, j) += entry.value * q(entry.column, j);
  }

  Matrix<double> actual(nodes.size(), n);
  const auto store = [&](auto sources, auto columns, const MatrixView<float>& values) {
    for (std::size_t r = 0; r < sources.size(); ++r) {
      for (std::size_t j = 0; j < columns.size(); ++j)
        actual(sources[r], columns[j]) = values(r, j);
    }
  };
  const AffinitySolver solver(graph, force_solver(test.solver));
  const Sources sources = test.has_queries() ? Sources{.weights = &weights} : Sources{nodes};
  EXPECT_EQ(solver.compute_rows(sources, test.top, store), test.solver);

  double max_error = 0;
  for (std::size_t s = 0; s < nodes.size(); ++s) {
    std::vector<Id> order = make_id_range(0, n);
    std::ranges::nth_element(order, order.begin() + static_cast<Id>(test.top), std::greater(),
                             [&](Id j) { return expected(s, j); });
    for (const Id j : std::span(order).first(test.top)) {
      const double scale = test.is_exact() ? expected(s, j) : std::ranges::max(expected.row(s));
      max_error = std::max(max_error, std::abs(actual(s, j) - expected(s, j)) / scale);
    }
  }
  return max_error;
}

Ranking rank_with(const Retriever& retriever, std::span<const Dataset> queries,
                  const SearchOptions& options) {
  const GraphModel& model = retriever.model();
  const std::size_t row_count = queries.empty() ? model.nodes.item_count() : queries[0].size();
  return collect_ranking(row_count, options.top, [&](const RankingSink& sink) {
    queries.empty() ? retriever.rank_items(make_id_range(0, row_count), options, sink)
                    : retriever.rank_queries(model.search->prepare_queries(queries), options, sink);
  });
}

class Pipeline : public testing::TestWithParam<Case> {};

TEST_P(Pipeline, RunsTheExpectedSolverAndMatchesTheExactReference) {
  const Case& test = GetParam();
  const std::vector<Dataset> views = make_views(test.input, test.node_count, false);
  const std::vector<Dataset> queries =
      test.has_queries() ? make_views(test.input, test.node_count, true) : std::vector<Dataset>();
  const GraphOptions graph_options{.neighbors = 8, .damping = test.damping};
  const GraphModel model = build_ranking_model(views, graph_options);
  ASSERT_EQ(model.graph.size(), test.node_count);

  Diagnostics diagnostics;
  const SearchOptions options{.top = test.top, .expand = true, .diagnostics = &diagnostics};
  const Ranking expected =
      rank_with(Retriever(model, force_solver(Solver::dense)), queries, options);
  ASSERT_EQ(diagnostics.solver, "dense");

  Ranking actual;
  if (test.is_public()) {
    actual = collect_ranking(expected.ids.rows(), test.top, [&](const RankingSink& sink) {
      diagnostics = rerank(views, queries, {test.top, graph_options, true}, sink);
    });
  } else {
    // In a directed graph, a forward push can miss nodes that only share successors with a source.
    const double max_local_error = model.graph.symmetric ? 0.03 : 0.15;
    EXPECT_LT(measure_row_error(test, model.graph), test.is_exact() ? 1e-4 : max_local_error);
    actual = rank_with(Retriever(model, force_solver(test.solver)), queries, options);
  }
  EXPECT_EQ(diagnostics.solver, to_string(test.solver));
  expect_valid_lists(actual, !test.has_queries());
  EXPECT_GT(compute_overlap(actual.ids, expected.ids), test.is_exact() ? 0.995 : 0.95);

  if (!test.is_public() || test.input == Input::fused || test.input == Input::transition) return;
  diagnostics = {};
  const Index index(views[0], {.neighbors = graph_options.neighbors, .damping = test.damping});
  const Ranking indexed = test.has_queries()
                              ? index.search(queries[0], options)
                              : index.search(make_id_range(0, index.size()), options);
  EXPECT_EQ(diagnostics.solver, to_string(test.solver));
  if (index.dimensions() == 0 && !test.has_queries()) {  // it knows only k distances an item
    EXPECT_GT(compute_overlap(indexed.ids, actual.ids), 0.9);
    return;
  }
  EXPECT_TRUE(indexed.ids == actual.ids);
  EXPECT_TRUE(indexed.scores == actual.scores);
}

INSTANTIATE_TEST_SUITE_P(Grid, Pipeline, testing::ValuesIn(list_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace twinwalk
