#include "neighbors/neighbor_search.hpp"

#include "core/indices.hpp"
#include "references.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

struct Backend {
  std::string name;
  std::size_t dimensions;
  Kind kind;
  Search mode;
};

void PrintTo(const Backend& backend, std::ostream* stream) {
  *stream << backend.name << " on " << to_string(backend.kind);
}

// Returns, for each of `rows` of `distances`, its k nearest `candidates`, padded with kNoItem.
Matrix<Id> search_reference(const Matrix<float>& distances, std::span<const Id> rows,
                            std::span<const Id> candidates, std::size_t k, bool exclude_self) {
  Matrix<Id> ids(rows.size(), k, kNoItem);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    std::vector<Id> order(candidates.begin(), candidates.end());
    if (exclude_self) std::erase(order, rows[r]);
    const float* row = &distances(rows[r], 0);
    const std::size_t count = std::min(k, order.size());
    std::partial_sort(order.begin(), order.begin() + count, order.end(),
                      [&](Id a, Id b) { return row[a] < row[b] || (row[a] == row[b] && a < b); });
    std::copy_n(order.begin(), count, ids.row(r).begin());
  }
  return ids;
}

// The parameters are the backend, the item count and k.
class NeighborSearchGrid : public testing::TestWithParam<std::tuple<Backend, int, int>> {};

TEST_P(NeighborSearchGrid, MatchesBruteForce) {
  const auto& [backend, n, k] = GetParam();
  Matrix<float> points = make_blobs(n, backend.dimensions, 4, 3);
  std::vector<Id> representative_of = make_id_range(0, n);
  for (Id item = 5; item + 1 < n; item += 10) {  // a duplicate and a removed item in every ten
    std::ranges::copy(points.row(item - 5), points.row(item).begin());
    representative_of[item] = item - 5;
    representative_of[item + 1] = kNoItem;
  }
  const Matrix<float> query_points = make_blobs(30, backend.dimensions, 4, 3, 2);
  const Matrix<float> distances = compute_distance_matrix(points, points);
  const Matrix<float> query_distances = compute_distance_matrix(query_points, points);
  const auto make_dataset = [&, kind = backend.kind, n = n](const Matrix<float>& vectors,
                                                            const Matrix<float>& matrix) {
    if (kind == Kind::vectors) return make_vector_dataset(vectors);
    Dataset dense(matrix, {.kind = Kind::distances});
    if (kind == Kind::distances) return dense;
    NeighborTable table = find_neighbors(make_vector_dataset(points), dense, n);
    return Dataset(std::move(table.ids), std::move(table.distances));
  };
  const ItemSet items(representative_of);
  const std::vector<Id>& all = items.representatives;
  const auto [search, table] =
      build_search(make_dataset(points, distances), items, k, backend.mode);
  if (n > 100 && k > 0 && k < 100) {
    EXPECT_EQ(search->name(), backend.name);
  }

  const bool is_approximate = search->name() == "ivf";
  const auto expect_match = [&](const NeighborTable& actual, const Matrix<Id>& expected) {
    ASSERT_EQ(actual.ids.rows(), expected.rows());
    ASSERT_EQ(actual.ids.cols(), expected.cols());
    if (expected.empty()) return;
    // Rounding can swap two items at nearly the same distance, so the rows are compared as sets.
    // The recall of 30 queries has a large sampling error; ivf_index_test.cpp has a tighter bound.
    EXPECT_GE(compute_overlap(actual.ids, expected), is_approximate ? 0.9 : 1);
    EXPECT_EQ(std::ranges::count(actual.ids.values(), kNoItem),
              std::ranges::count(expected.values(), kNoItem));
    EXPECT_TRUE(std::ranges::is_sorted(actual.distances.row(0)));
  };
  expect_match(table, search_reference(distances, all, all, k, true));
  const std::vector<Id> subset = sample_evenly(all, 100);
  expect_match(search->search_items(subset, k), search_reference(distances, subset, all, k, true));
  expect_match(search->build_knn_table(subset, k),
               search_reference(distances, subset, subset, k, true));
  const Queries queries =
      search->prepare_queries(std::vector{make_dataset(query_points, query_distances)});
  for (const std::vector<Id>& rows : {make_id_range(0, 30), make_id_range(29, 30)}) {
    expect_match(search->search_queries(queries, rows, k),
                 search_reference(query_distances, rows, all, k, false));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Backends, NeighborSearchGrid,
    testing::Combine(testing::Values(Backend{"kd_tree", 3, Kind::vectors, Search::automatic},
                                     Backend{"flat", 12, Kind::vectors, Search::exact},
                                     Backend{"ivf", 12, Kind::vectors, Search::approximate},
                                     Backend{"precomputed", 3, Kind::distances, Search::automatic},
                                     Backend{"precomputed", 3, Kind::neighbors, Search::automatic}),
                     testing::Values(1, 12, 90, 520), testing::Values(0, 7, 100)));

TEST(NeighborSearch, ReturnsPaddingIfAllItemsAreRemoved) {
  const Matrix<float> points = make_blobs(40, 3, 1, 0);
  for (const Dataset& data :
       {make_vector_dataset(points),
        Dataset(compute_distance_matrix(points, points), {.kind = Kind::distances})}) {
    const auto [search, table] =
        build_search(data, ItemSet(std::vector(40, kNoItem)), 3, Search::approximate);
    EXPECT_EQ(table.ids.rows(), 0);
    EXPECT_EQ(
        search->search_queries(search->prepare_queries({&data, 1}), make_id_range(0, 40), 3).ids,
        Matrix<Id>(40, 3, kNoItem));
  }
}

TEST(NeighborSearch, RejectsQueriesThatConflictWithTheItems) {
  const Matrix<float> points = make_blobs(6, 3, 1, 0);
  const Dataset data = make_vector_dataset(points);
  const Dataset distances(compute_distance_matrix(points, points), {.kind = Kind::distances});
  const Dataset similarities(Matrix<float>(1, 6, 0.5F), {.kind = Kind::similarities});
  const Dataset transition(Matrix<float>(6, 6, 0.1F), {.kind = Kind::transition});
  EXPECT_INPUT_ERROR(find_neighbors(data, make_vector_dataset(points, Metric::cosine), 1),
                     "`metric=cosine`");
  EXPECT_INPUT_ERROR(find_neighbors(data, make_vector_dataset(make_blobs(2, 4, 1, 0)), 1),
                     "4 values per row");
  EXPECT_INPUT_ERROR(find_neighbors(data, similarities, 1), "holds similarities");
  EXPECT_INPUT_ERROR(find_neighbors(data, transition, 1), "transition matrix");
  EXPECT_INPUT_ERROR(find_neighbors(transition, distances, 1), "transition matrix");
  EXPECT_INPUT_ERROR(find_neighbors(distances, data, 1), "vectors are not known");
  EXPECT_INPUT_ERROR(find_neighbors(data, Dataset(Matrix<Id>(1, 1, 6), {}), 1), "no item 6");
  const auto search = build_search(data, ItemSet(6), 1, Search::exact).search;
  EXPECT_INPUT_ERROR(search->prepare_queries(std::vector{data, data}), "2 of the queries");
  EXPECT_EQ(
      find_neighbors(make_vector_dataset(points, Metric::cosine), similarities, 1).distances(0, 0),
      1);
}

TEST(NeighborSearch, FindsTheNeighborsOfSelectedItems) {
  const Dataset data = make_vector_dataset(make_blobs(50, 3, 2, 1));
  const std::vector<Id> items{41, 7, 41};
  const MatrixView<Id> all = find_neighbors(data, 99).ids;
  EXPECT_EQ(find_neighbors(data, items, 99).ids, all.gather(items));
  EXPECT_INPUT_ERROR(find_neighbors(data, std::vector{50}, 1), "no row 50");
}

}  // namespace
}  // namespace twinwalk
