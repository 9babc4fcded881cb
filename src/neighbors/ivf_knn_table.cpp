// Builds an approximate kNN table, and calibrates its IVF index on a sample of exact neighbors.
#include <fmt/core.h>

#include "core/parallel.hpp"
#include "neighbors/candidate_search.hpp"
#include "neighbors/flat_search.hpp"
#include "neighbors/ivf_index.hpp"

namespace twinwalk {
namespace {

constexpr const IvfParameters& kParameters = kIvfParameters;

bool should_use_ivf(std::size_t items, std::size_t dimensions, std::size_t k) {
  return dimensions > kParameters.max_exact_dimensions &&
         items >= kParameters.min_items + kParameters.min_items_per_neighbor * k &&
         1.0 * items * items * (dimensions + 32) > kParameters.min_exact_cost;
}

// Returns the nprobe that reaches the target recall on the sample whose exact neighbors are
// `truth`, if probe number get_rank(s, item) is the first in which sample s finds `item`.
// Duplicates need no probe, since any of them is as good as another.
template <class GetRank>
std::size_t calibrate_nprobe(const NeighborTable& truth, const GetRank& get_rank) {
  std::vector<std::size_t> ranks;
  for (std::size_t s = 0; s < truth.ids.rows(); ++s) {
    for (std::size_t j = 0; j < truth.ids.cols(); ++j) {
      ranks.push_back(truth.distances(s, j) == 0 ? 0 : get_rank(s, truth.ids(s, j)));
    }
  }
  const auto quantile = static_cast<long>(kParameters.target_recall * (ranks.size() - 1));
  std::ranges::nth_element(ranks, ranks.begin() + quantile);
  return ranks[quantile] + 1;
}

// Returns the fraction of `rows` of `table` that is within the radius of the rows of `truth`.
double compute_recall(const NeighborTable& truth, const NeighborTable& table,
                      std::span<const Id> rows) {
  std::size_t hit_count = 0;
  for (std::size_t s = 0; s < rows.size(); ++s) {
    const float radius = truth.distances.row(s).back();
    for (const float distance : table.distances.row(rows[s])) hit_count += distance <= radius;
  }
  return static_cast<double>(hit_count) / static_cast<double>(truth.ids.values().size());
}

std::size_t find_position(std::span<const Id> lists, Id list) {
  return std::ranges::find(lists, list) - lists.begin();
}

// Calls body(list, tile). Long runs of lists keep the threads off each other's candidate lists.
template <class Body>
void for_each_list(std::string_view stage, std::size_t list_count, const Body& body) {
  PerThread<Tile> tile;
  const auto grain = std::clamp<std::size_t>(list_count / 64, 8, 128);
  parallel_for(stage, list_count, grain, [&](std::size_t list, std::size_t end) {
    for (; list < end; ++list) body(list, tile.local());
  });
}

// Returns approximately the `count` nearest lists of each row of `codes`, nearest first. The lists
// of `index` hold such rows. A row considers only the centroids near that of its own list.
Matrix<Id> estimate_nearest_lists(const ScalarQuantizer& quantizer, const IvfIndex& index,
                                  const Codes& codes, std::size_t count) {
  const VectorStore centroids{.first = index.centroids};
  const std::vector<Id> lists = make_id_range(0, centroids.size());
  Codes centroid_codes;
  quantizer.encode(centroids, lists, centroid_codes);
  const std::size_t width = std::min(lists.size(), 8 * count) - 1;
  const Matrix<Id> adjacent = search_flat(centroids, lists, centroids, lists, width, true).ids;
  Matrix<Id> probes(codes.scales.size(), count, kNoItem);
  for_each_list({}, lists.size(), [&](std::size_t list, Tile& tile) {
    std::vector<Id> columns{lists[list]};  // first, so that it wins ties
    columns.insert(columns.end(), adjacent.row(list).begin(), adjacent.row(list).end());
    tile.pack(centroid_codes, columns);
    TopKSelector nearest;
    for_each_distance_row(codes, index.lists[list], tile, [&](Id row, std::span<float> values) {
      std::ranges::transform(nearest.select(values, lists, count), probes.row(row).begin(),
                             [&](Key key) { return columns[get_key_item(key)]; });
    });
  });
  return probes;
}

// A row belongs to its nearest list and probes the next nearest. Two rows are compared if either
// probes the other's list, so the build needs fewer probes than a query does. Unless `is_forced`,
// returns nothing if it would probe so many lists that exact search is as fast.
std::optional<NeighborTable> build_ivf_table(const VectorStore& vectors, std::span<const Id> items,
                                             std::size_t k, bool is_forced, TieOrder ties,
                                             IvfIndex& index) {
  require_search_memory(items.size(), vectors.dimensions(), k + 16);
  const ScalarQuantizer quantizer(vectors, items);
  index = train_ivf(quantizer, vectors, items);
  const std::size_t list_count = index.lists.size();

  // Rows are the items in list order, for cache locality. The lists hold rows until the end.
  const std::vector<Id> item_of_row =
      std::exchange(index.lists.members, make_id_range(0, items.size()));
  const std::vector<Id> row_of_item = invert_index_map(item_of_row, vectors.size());
  const std::vector<Id> sample_rows = sample_evenly(index.lists.members, kParameters.sample_size);
  const std::vector<Id> sample = gather_ids(item_of_row, sample_rows);
  const NeighborTable truth = search_flat(vectors, items, vectors, sample, k, true, ties);
  const VectorStore keyed_vectors = vectors.apply_order(ties);
  const std::vector<Id> key_of_row = make_tie_keys(item_of_row, ties);
  std::optional<CandidateSearch> search(std::in_place, quantizer, keyed_vectors, key_of_row, k);

  Matrix<Id> probes;
  std::size_t nprobe = 0;
  for (auto width = std::min<std::size_t>(32, list_count); nprobe == 0 || nprobe > probes.cols();
       width = std::min(list_count, 3 * width)) {
    if (!is_forced && nprobe * 12 > list_count) return std::nullopt;
    probes = {};
    require_search_memory(items.size(), 0, width / 2);
    probes = estimate_nearest_lists(quantizer, index, search->codes(), width);
    nprobe = calibrate_nprobe(truth, [&](std::size_t s, Id item) {
      const auto a = probes.row(sample_rows[s]);
      const auto b = probes.row(row_of_item[item]);
      return std::min(find_position(a, b[0]), find_position(b, a[0]));
    });
  }
  if (!is_forced && nprobe * 4 > list_count) return std::nullopt;

  const Matrix<Id> list_order = find_nearest_lists(index, vectors, sample, list_count);
  index.nprobe = calibrate_nprobe(truth, [&](std::size_t s, Id item) {
    return find_position(list_order.row(s), probes(row_of_item[item], 0));
  });
  index.k = k;
  index.lists = group_rows_by_list(probes, list_count, 0, 1);
  IndexGroups probing_rows = group_rows_by_list(
      probes, list_count, 1, std::min(list_count, std::max<std::size_t>(nprobe, 2)));
  probes = {};
  for_each_list({}, list_count, [&](std::size_t list, Tile& tile) {
    search->initialize_block(index.lists[list], tile);
  });
  for_each_list(kSearchStage, list_count, [&](std::size_t list, Tile& tile) {
    search->join(probing_rows[list], index.lists[list], tile);
  });
  probing_rows = {};
  NeighborTable table = search->refine(keyed_vectors);
  apply_tie_order(table.ids.values(), ties);
  search.reset();
  index.recall = compute_recall(truth, table, sample_rows);
  remap_ids(index.lists.members, item_of_row);
  const std::vector<Id> rows = gather_ids(row_of_item, items);
  return NeighborTable{gather_large<Id>(table.ids, rows),
                       gather_large<float>(table.distances, rows), index.recall};
}

}  // namespace

NeighborTable compute_knn_table(const VectorStore& vectors, std::span<const Id> items,
                                std::size_t k, Search mode, TieOrder ties,
                                std::optional<IvfIndex>& index) {
  const bool is_forced = mode == Search::approximate;
  if (k > 0 && k < items.size() && mode != Search::exact &&
      (is_forced || should_use_ivf(items.size(), vectors.dimensions(), k))) {
    IvfIndex trained;
    std::optional<NeighborTable> table =
        build_ivf_table(vectors, items, k, is_forced, ties, trained);
    // Calibration does not detect quantization error within tight clusters that are far apart.
    if (table && (is_forced || trained.recall > kParameters.min_recall)) {
      log_message(fmt::format(
          "approximate neighbors, recall {:.3f} on a sample; `exact` searches all pairs",
          trained.recall.value_or(0)));
      index = std::move(trained);
      return std::move(*table);
    }
    log_message("approximate search has low recall on this data; searching all pairs");
  }
  return search_flat(vectors, items, vectors, items, k, true, ties);
}

}  // namespace twinwalk
