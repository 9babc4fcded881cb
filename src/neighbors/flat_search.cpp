#include "neighbors/flat_search.hpp"

#include "core/parallel.hpp"
#include "neighbors/candidate_search.hpp"
#include "neighbors/exact_duplicates.hpp"
#include "neighbors/kd_tree.hpp"

namespace twinwalk {
namespace {

constexpr const FlatSearchParameters& kParameters = kFlatSearchParameters;

template <class T>
std::span<const T> get_chunk(std::span<const T> values, std::size_t index, std::size_t size) {
  return values.subspan(index * size, std::min(size, values.size() - index * size));
}

bool should_use_int16(std::size_t rows, std::size_t items, std::size_t k) {
  return rows >= kParameters.min_rows && items >= kParameters.min_items &&
         rows * items >= kParameters.min_pairs && k * kParameters.min_items_per_neighbor <= items &&
         k <= kParameters.max_k;
}

// Computes every distance in float. Up to 16 rows share each block of items, which fits L1 cache.
NeighborTable search_brute_force(const VectorStore& vectors, std::span<const Id> items,
                                 const VectorStore& queries, std::span<const Id> rows,
                                 std::size_t k) {
  constexpr std::size_t kMaxBatchSize = 16;
  const std::size_t n = items.size();
  const std::size_t block_size = std::max<std::size_t>(8, 8192 / vectors.dimensions());
  NeighborTable table = make_empty_table(rows.size(), k);
  if (rows.size() <= kMaxBatchSize && rows.size() * n * vectors.dimensions() >= 1 << 19 &&
      get_thread_count() > 1) {  // a single large batch: the threads divide the items instead
    Buffer<float> distances(rows.size() * n);
    parallel_for(kSearchStage, n, 8 * block_size, [&](std::size_t first, std::size_t end) {
      for (; first < end; first += block_size) {
        const auto block = get_chunk(items, first / block_size, block_size);
        for (std::size_t r = 0; r < rows.size(); ++r) {
          compute_distances(queries, rows[r], vectors, block, &distances[r * n + first]);
        }
      }
    });
    parallel_for(rows.size(), 1, [&](std::size_t r, std::size_t) {
      TopKSelector nearest;
      nearest.reset(k);
      for (std::size_t c = 0; c * 1024 < n; ++c) {
        nearest.push(get_chunk<float>({&distances[r * n], n}, c, 1024), get_chunk(items, c, 1024));
      }
      write_table_row(table, r, nearest.get_sorted());
    });
    return table;
  }
  const std::size_t batch_size = n <= block_size ? 1 : kMaxBatchSize;
  const std::size_t grain = std::max(kMaxBatchSize, 20'000 / (n + 1));
  parallel_for(kSearchStage, rows.size(), grain, [&](std::size_t begin, std::size_t end) {
    std::vector<TopKSelector> nearest(std::min(batch_size, end - begin));
    for (; begin < end; begin += batch_size) {
      const std::size_t count = std::min(batch_size, end - begin);
      const std::size_t size = count == 1 ? n : block_size;
      for (TopKSelector& selector : nearest) selector.reset(k);
      for (std::size_t c = 0; c * size < n; ++c) {
        const auto block = get_chunk(items, c, size);
        for (std::size_t r = 0; r < count; ++r) {
          push_exact_distances(queries, rows[begin + r], vectors, block, nearest[r]);
        }
      }
      for (std::size_t r = 0; r < count; ++r) {
        write_table_row(table, begin + r, nearest[r].get_sorted());
      }
    }
  });
  return table;
}

// Filters `rows` of `codes` against all items, and calls on_match(row, item, squared_distance).
template <class GetThreshold, class OnMatch>
void filter_items(const ScalarQuantizer& quantizer, const VectorStore& vectors,
                  std::span<const Id> items, const Codes& codes, std::span<const Id> rows,
                  const GetThreshold& get_threshold, const OnMatch& on_match) {
  constexpr std::size_t kBandSize = 4096;  // rows per task
  const std::size_t width = Tile::get_cache_width(vectors.dimensions());
  const std::size_t tile_count = (items.size() + width - 1) / width;
  const std::size_t band_count = (rows.size() + kBandSize - 1) / kBandSize;
  PerThread<TileEncoder> encoders;
  parallel_for(kSearchStage, tile_count * band_count, 1, [&](std::size_t task, std::size_t) {
    // Consecutive tasks get different rows, to avoid contention on the candidate lists.
    const auto columns = get_chunk(items, task / band_count, width);
    filter_pairs(codes, get_chunk(rows, task % band_count, kBandSize),
                 encoders.local().encode(quantizer, vectors, columns), get_threshold,
                 [&](Id row, std::size_t c, float value) { on_match(row, columns[c], value); });
  });
}

// Collects the candidates of a self search over n items, visiting each pair once.
void join_all_pairs(CandidateSearch& search, std::size_t n, std::size_t dimensions) {
  const std::vector<Id> rows = make_id_range(0, n);
  const std::size_t width = Tile::get_cache_width(dimensions);
  const std::size_t tile_count = (n + width - 1) / width;
  PerThread<Tile> tile;
  // The diagonal blocks come first: in sorted data, they set tight thresholds immediately.
  parallel_for(tile_count, 1, [&](std::size_t t, std::size_t) {
    search.initialize_block(get_chunk<Id>(rows, t, width), tile.local());
  });
  // Distances are symmetric, so a tile joins only the rows before it, in bands of equal work.
  const auto band_size = std::clamp<std::size_t>(n / 4 / kPanelWidth * kPanelWidth, 128, 8192);
  std::vector<std::pair<std::size_t, std::size_t>> tasks;
  for (std::size_t t = tile_count; t-- > 1;) {
    for (std::size_t band = 0; band * band_size < t * width; ++band) tasks.emplace_back(t, band);
  }
  parallel_for(kSearchStage, tasks.size(), 1, [&](std::size_t task, std::size_t) {
    const auto [t, band] = tasks[task];
    search.join(get_chunk(std::span(rows).first(t * width), band, band_size),
                get_chunk<Id>(rows, t, width), tile.local());
  });
}

// Collects candidates with the int16 kernel and refines them. In a self search, `rows` is `items`.
NeighborTable search_int16(const VectorStore& vectors, std::span<const Id> items,
                           const VectorStore& queries, std::span<const Id> rows, std::size_t k,
                           bool is_self_search) {
  require_search_memory(rows.size(), vectors.dimensions(), k);
  const bool is_exact = (is_self_search || has_small_integer_values(queries, rows)) &&
                        has_small_integer_values(vectors, items);
  const ScalarQuantizer quantizer(vectors, items, is_exact);
  CandidateSearch search(quantizer, queries, rows, k);
  const Codes& codes = search.codes();
  if (is_self_search) {
    join_all_pairs(search, items.size(), vectors.dimensions());
  } else {
    // The more items the first top-k selection covers, the fewer of the rest pass its threshold.
    const std::size_t cache_size = std::max(400'000 / vectors.dimensions(), 2 * kPanelWidth);
    const auto first = items.first(std::min({items.size(), 32 * (k + 8), cache_size}));
    search.initialize_from_tile(first, TileEncoder().encode(quantizer, vectors, first));
    CandidateLists& lists = search.lists();
    filter_items(
        quantizer, vectors, items.subspan(first.size()), codes, make_id_range(0, rows.size()),
        [&](Id row) { return lists.get_threshold(row); },
        [&](Id row, Id item, float squared_distance) { lists.push(row, squared_distance, item); });
  }
  std::vector<Id> uncertain_rows;
  NeighborTable table = search.refine(vectors, &uncertain_rows);
  if (uncertain_rows.empty()) return table;

  // Rows with many near ties get a second pass, which refines every item within the error bound.
  const std::vector<Id> positions = invert_index_map(uncertain_rows, rows.size());
  CandidateLists exact_lists(uncertain_rows.size(), k);
  const auto get_threshold = [&](Id row) {
    const float radius =
        std::min(table.distances(row, k - 1), exact_lists.get_threshold(positions[row]));
    return quantizer.get_distance_bound(radius, codes.squared_norms[row]);
  };
  const auto on_match = [&](Id row, Id item, float) {
    if (is_self_search && item == rows[row]) return;
    float distance = 0;
    compute_distances(queries, rows[row], vectors, {&item, 1}, &distance);
    exact_lists.push(positions[row], distance, item);
  };
  filter_items(quantizer, vectors, items, codes, uncertain_rows, get_threshold, on_match);
  for (const Id row : uncertain_rows) write_table_row(table, row, exact_lists[positions[row]]);
  return table;
}

// Returns `items` without those that follow `k` of their duplicates in the order `ties`, since no
// top-k list holds them. Returns nothing if they are too few to slow a search.
std::optional<std::vector<Id>> drop_surplus_duplicates(const VectorStore& vectors,
                                                       std::span<const Id> items, std::size_t k,
                                                       TieOrder ties) {
  const std::vector<Id> representatives = find_exact_duplicates(vectors, items);
  std::vector<Id> counts(representatives.size());
  const auto is_surplus = [&](Id item) {
    return std::cmp_greater(++counts[representatives[item]], k);
  };
  if (std::ranges::count_if(items, is_surplus) < kParameters.min_surplus_fraction * items.size()) {
    return std::nullopt;
  }
  std::vector<Id> result = make_tie_keys(items, ties);
  std::ranges::sort(result);
  apply_tie_order(result, ties);
  std::ranges::fill(counts, 0);
  std::erase_if(result, is_surplus);
  std::ranges::sort(result);
  return result;
}

// Selects the method for an exact search, which breaks ties by id.
NeighborTable search_exact(const VectorStore& vectors, std::span<const Id> items,
                           const VectorStore& queries, std::span<const Id> rows, std::size_t k,
                           bool exclude_self) {
  if (k <= kParameters.max_k &&
      should_use_kd_tree(rows.size(), items.size(), vectors.dimensions())) {
    return search_kd_tree(vectors, items, queries, rows, k, exclude_self);
  }
  const bool use_int16 = should_use_int16(rows.size(), items.size(), k);
  if (use_int16 && exclude_self && std::ranges::equal(rows, items)) {
    return search_int16(vectors, items, queries, rows, k, true);
  }
  const std::size_t width = exclude_self ? k + 1 : k;
  NeighborTable table = use_int16 ? search_int16(vectors, items, queries, rows, width, false)
                                  : search_brute_force(vectors, items, queries, rows, width);
  if (exclude_self) return remove_self_matches(table, rows);
  return table;
}

}  // namespace

bool should_use_kd_tree(std::size_t rows, std::size_t items, std::size_t dimensions) {
  return dimensions <= kMaxTreeDimensions && items >= kParameters.min_tree_items &&
         rows >= std::min(items, kParameters.min_tree_rows);
}

NeighborTable search_flat(const VectorStore& vectors, std::span<const Id> items,
                          const VectorStore& queries, std::span<const Id> rows, std::size_t k,
                          bool exclude_self, TieOrder ties) {
  if (k == 0 || items.empty() || rows.empty()) return make_empty_table(rows.size(), k);
  const auto eligible =
      rows.size() >= kParameters.min_deduplication_rows
          ? drop_surplus_duplicates(vectors, items, exclude_self ? k + 1 : k, ties)
          : std::nullopt;
  if (eligible) items = *eligible;
  if (ties == TieOrder::by_id) return search_exact(vectors, items, queries, rows, k, exclude_self);
  NeighborTable table =
      search_exact(vectors.apply_order(ties), make_tie_keys(items, ties), queries.apply_order(ties),
                   make_tie_keys(rows, ties), k, exclude_self);
  apply_tie_order(table.ids.values(), ties);
  return table;
}

}  // namespace twinwalk
