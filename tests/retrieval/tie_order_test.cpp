#include "core/tie_order.hpp"

#include "core/indices.hpp"
#include "neighbors/vector_search.hpp"
#include "references.hpp"
#include "retrieval/lists.hpp"
#include "samples.hpp"
#include "twinwalk/core/run.hpp"
#include "twinwalk/retrieval/index.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk {
namespace {

// Returns random 0/1 values, with the probability `inside` in three diagonal blocks.
Matrix<float> make_block_matrix(std::size_t rows, std::size_t cols, double inside, double outside) {
  std::mt19937 random(1);
  Matrix<float> values(rows, cols);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < cols; ++j) {
      values(i, j) =
          std::bernoulli_distribution(3 * i / rows == 3 * j / cols ? inside : outside)(random);
    }
  }
  return values;
}

Dataset make_sparse_similarities(const Matrix<float>& values) {
  std::vector<SparseEntry> entries;
  for (const Id i : make_id_range(0, values.rows())) {
    for (Id j = 0; const float value : values.row(i)) {
      if (value != 0) entries.push_back({i, j, value});
      ++j;
    }
  }
  return Dataset(SparseMatrix::from_entries(values.rows(), values.cols(), entries),
                 {.kind = Kind::similarities});
}

// Returns the fraction of the ids of `lists` that are in the same third of the items as their row.
double compute_block_precision(const Matrix<Id>& lists, std::size_t item_count) {
  double count = 0;
  for (std::size_t i = 0; i < lists.rows(); ++i) {
    for (const Id id : lists.row(i)) count += 3 * id / item_count == 3 * i / lists.rows();
  }
  return count / static_cast<double>(lists.values().size());
}

double compute_mean_id(const Matrix<Id>& ids) {
  return std::accumulate(ids.values().begin(), ids.values().end(), 0.0) / ids.values().size();
}

TEST(TieOrder, ShuffleIsItsOwnInverse) {
  for (const Id id : {kNoItem, 0, 1, 2, 70'000, INT32_MAX}) {
    EXPECT_EQ(shuffle_id(shuffle_id(id)), id);
    EXPECT_EQ(shuffle_id(id) < 0, id < 0);
  }
}

TEST(TieOrder, EveryExactMethodBuildsTheSameTableOnAnyThreadCount) {
  // Brute force, the k-d tree with surplus duplicates, and both int16 self searches.
  for (const auto& [n, dimensions] : {std::pair{40, 12}, {600, 5}, {600, 12}, {2100, 20}}) {
    for (const float scale : {1.0F, 0.5F}) {  // exact and inexact codes
      Matrix<float> points = make_block_matrix(n, dimensions, 0.5, 0.5);
      for (float& value : points.values()) value *= scale;
      const auto build_table = [count = n](const Dataset& data) {
        return build_search(data, ItemSet(count), 10, Search::exact).table.ids;
      };
      const Dataset data = make_vector_dataset(points);
      const Matrix<Id> table = build_table(data);
      EXPECT_EQ(table, build_table(Dataset(compute_distance_matrix(points, points),
                                           {.kind = Kind::distances})));
      EXPECT_NEAR(compute_mean_id(table) / n, 0.5, 0.05) << n;
      const RunScope one_thread({.threads = 1});
      EXPECT_EQ(build_table(data), table);
    }
  }
}

TEST(TieOrder, IvfTablesAndUpdatesDoNotFavorLowIds) {
  const MatrixView<float> points = make_block_matrix(8500, 16, 0.5, 0.5);
  for (const Search mode : {Search::approximate, Search::exact}) {
    const SearchAndTable built = VectorSearch::build({.first = points.slice(0, 8000)},
                                                     ItemSet(8000), Metric::euclidean, 10, mode);
    EXPECT_NEAR(compute_mean_id(built.table.ids), 4000, 100);
    const auto& search = dynamic_cast<const VectorSearch&>(*built.search);
    EXPECT_NEAR(
        compute_mean_id(search.update(VectorStore{.first = points}, ItemSet(8500), 10).table.ids),
        4250, 150);
  }
}

TEST(TieOrder, RanksWithinTheBlocksOfASortedAdjacencyMatrix) {
  const Matrix<float> small = make_block_matrix(600, 600, 0.4, 0.05);
  const Matrix<float> large = make_block_matrix(1500, 1500, 0.95, 0.5);  // rows exceed 512 entries
  const Dataset dense(small, {.kind = Kind::similarities});
  const Dataset queries(make_block_matrix(30, 600, 0.4, 0.05), {.kind = Kind::similarities});
  // 80% of the edges are within a block, but under half of those to the 24 lowest ids.
  for (const Dataset& data : {dense, make_sparse_similarities(small)}) {
    EXPECT_GT(compute_block_precision(rerank(data, {.top = 20}).ids, 600), 0.75);
    EXPECT_GT(compute_block_precision(rerank(data, queries, {.top = 20}).ids, 600), 0.75);
  }
  const auto build_table = [](const Dataset& data) {
    return build_search(data, ItemSet(1500), 24, Search::exact).table.ids;
  };
  const Dataset large_dense(large, {.kind = Kind::similarities});
  const Dataset large_sparse = make_sparse_similarities(large);
  EXPECT_EQ(build_table(large_sparse), build_table(large_dense));
  EXPECT_EQ(find_neighbors(large_sparse, 200).ids, find_neighbors(large_dense, 200).ids);
}

TEST(TieOrder, PlainSearchKeepsTiesInRowOrder) {
  const Dataset vectors = make_vector_dataset(make_block_matrix(300, 40, 0.5, 0.5));
  EXPECT_EQ(Index(vectors).search(vectors, {.top = 9, .plain = true}).ids,
            find_neighbors(vectors, vectors, 9).ids);
  const std::vector<Id> items = make_id_range(0, 300);
  EXPECT_EQ(Index(vectors).search(items, {.top = 9, .plain = true}).ids,
            find_neighbors(vectors, 9).ids);
  const Dataset graph(make_block_matrix(300, 300, 0.5, 0.5), {.kind = Kind::similarities});
  EXPECT_TRUE(std::ranges::is_sorted(find_neighbors(graph, 9).ids.row(299)));
  EXPECT_TRUE(
      std::ranges::is_sorted(Index(graph).search(items, {.top = 9, .plain = true}).ids.row(299)));
}

}  // namespace
}  // namespace twinwalk
