#include "diffusion/solver_selection.hpp"

#include <gtest/gtest.h>

namespace twinwalk {
namespace {

using enum Solver;

GraphSummary make_symmetric(std::size_t n, double damping = 0.99) {
  return {n, 20 * n, true, damping};
}
GraphSummary make_directed(std::size_t n, double damping = 0.9) {
  return {n, 20 * n, false, damping};
}

Solver select_for(const GraphSummary& graph, const Workload& workload) {
  return select_solver(graph, workload).solver;
}

// Expects `at_limit` on a symmetric graph of `limit` nodes, and `above` with one more.
void expect_boundary(std::size_t limit, const Workload& workload, Solver at_limit, Solver above) {
  EXPECT_EQ(select_for(make_symmetric(limit), workload), at_limit) << limit;
  EXPECT_EQ(select_for(make_symmetric(limit + 1), workload), above) << limit;
}

TEST(SelectSolver, SolvesNodeRowsLocallyOnLargeGraphs) {
  expect_boundary(400, {Task::node_rows, 10}, dense, local);
  expect_boundary(600, {Task::node_rows, 100}, dense, local);  // the support covers the graph
  expect_boundary(12'000, {Task::node_rows, 10, Accuracy::top_values}, ssor_cg, local);
  EXPECT_EQ(select_for(make_directed(1500), {Task::node_rows, 10}), dense);
  EXPECT_EQ(select_for(make_directed(1501), {Task::node_rows, 10}), local);
  EXPECT_EQ(select_for(make_directed(2240), {Task::node_rows, 500}), dense);
  EXPECT_EQ(select_for(make_directed(2241), {Task::node_rows, 500}), local);
  EXPECT_EQ(select_for(make_symmetric(1'000'000), {Task::node_rows, kAll}), ssor_cg);
}

TEST(SelectSolver, SizesTheSupportByListLengthAndGraphSize) {
  const auto get_sizes = [](const GraphSummary& graph, Task task) {
    const SupportSize support = select_solver(graph, {task, 100}).support;
    return std::pair<int, int>(support.min_nodes, support.max_nodes);
  };
  EXPECT_EQ(get_sizes(make_symmetric(900), Task::node_rows), std::pair(400, 600));
  EXPECT_EQ(get_sizes(make_symmetric(2400), Task::node_rows), std::pair(400, 800));
  EXPECT_EQ(get_sizes(make_symmetric(50'000), Task::node_rows), std::pair(400, 1200));
  EXPECT_EQ(get_sizes(make_directed(50'000), Task::node_rows), std::pair(250, 320));
  EXPECT_EQ(get_sizes(make_symmetric(50'000), Task::weighted_rows), std::pair(400, 400));
  EXPECT_EQ(get_sizes(make_symmetric(5000), Task::weighted_rows), std::pair(400, 600));
}

TEST(SelectSolver, CachesRowsForWeightedSourcesOnSmallGraphs) {
  expect_boundary(1000, {Task::weighted_rows, 150}, dense, row_cache);
  expect_boundary(12'000, {Task::weighted_rows, 150}, row_cache, local);
  expect_boundary(1000, {Task::weighted_rows, 151}, dense, local);
  expect_boundary(1600, {Task::weighted_rows, 500}, ssor_cg, local);
  EXPECT_EQ(select_for(make_symmetric(1600, 0.9999), {Task::weighted_rows}), ssor_cg);
  EXPECT_EQ(select_for(make_symmetric(1600, 0.99991), {Task::weighted_rows}), multilevel_cg);
  EXPECT_EQ(select_for(make_directed(1500), {Task::weighted_rows, 10}), dense);
  EXPECT_EQ(select_for(make_directed(1501), {Task::weighted_rows, 10}), local);
}

TEST(SelectSolver, InvertsLargerComponentsWhereIterationIsSlow) {
  const Workload rows{Task::component_rows, 10};
  expect_boundary(3000, rows, dense, ssor_cg);
  expect_boundary(12'000, {Task::component_rows, kAll, Accuracy::all_values}, dense, multilevel_cg);
  EXPECT_EQ(select_for(make_symmetric(12'000, 0.99991), rows), dense);
  EXPECT_EQ(select_for(make_symmetric(12'001, 0.99991), rows), multilevel_cg);
  EXPECT_EQ(select_for({12'000, 50'000, true, 0.99, true}, rows), dense);
  EXPECT_EQ(select_for({12'001, 50'000, true, 0.99, true}, rows), ssor_cg);
  EXPECT_EQ(select_for(make_directed(20'000), rows), dense);
}

TEST(SelectSolver, AmortizesSetupOnlyOverRepeatedProducts) {
  expect_boundary(1000, {Task::repeated_product}, cholesky, multilevel_cg);    // 20,000 entries
  EXPECT_EQ(select_for(make_directed(736), {Task::repeated_product}), dense);  // 40 ln 10⁸ = 736.8
  EXPECT_EQ(select_for(make_directed(737), {Task::repeated_product}), directed);
  expect_boundary(1000, {Task::repeated_resolvent}, dense, multilevel_cg);
  EXPECT_EQ(select_for(make_symmetric(50), {Task::product}), multilevel_cg);
  EXPECT_EQ(select_for(make_symmetric(50), {Task::resolvent}), multilevel_cg);
  EXPECT_EQ(select_for(make_directed(50), {Task::product}), directed);
  expect_boundary(200, {.task = Task::approximate_resolvent, .source_node_count = 10},
                  multilevel_cg, coarse_cg);
}

TEST(SelectSolver, SetsTheVariantsOfEachSolver) {
  EXPECT_FALSE(select_solver(make_symmetric(399), {}).use_coarse_levels);
  EXPECT_TRUE(select_solver(make_symmetric(400), {}).use_coarse_levels);
  EXPECT_FALSE(select_solver(make_symmetric(400, 0.989), {}).use_coarse_levels);
  EXPECT_TRUE(select_solver(make_symmetric(79), {}).use_dense_square);
  EXPECT_FALSE(select_solver(make_symmetric(80), {}).use_dense_square);
  EXPECT_EQ(select_solver(make_directed(800), {}).max_series_iterations, 100U);
  EXPECT_EQ(select_solver({800, 800, false}, {}).max_series_iterations, 200U);
  EXPECT_FALSE(select_solver(make_symmetric(299), {Task::product, 5}).use_coarse_guess);
  EXPECT_TRUE(select_solver(make_symmetric(300), {Task::product, 5}).use_coarse_guess);

  const auto uses_inverse = [](std::size_t n, double norm) {
    return select_solver(make_symmetric(n, 0.5),
                         {.task = Task::repeated_product, .inverse_norm = norm})
        .use_inverse_operator;
  };
  EXPECT_TRUE(uses_inverse(1001, 1999));
  EXPECT_FALSE(uses_inverse(1001, 2000));
  EXPECT_FALSE(uses_inverse(1000, 1999));  // Cholesky factors make products with Q cheap
}

TEST(SelectSolver, NamesEachSolver) {
  std::string names;
  for (const Solver solver :
       {dense, local, row_cache, ssor_cg, multilevel_cg, coarse_cg, cholesky, directed}) {
    names.append(to_string(solver)).append(" ");
  }
  EXPECT_EQ(names, "dense local row_cache ssor_cg multilevel_cg coarse_cg cholesky directed ");
}

}  // namespace
}  // namespace twinwalk
