#include "neighbors/ivf_index.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "neighbors/candidate_search.hpp"
#include "neighbors/flat_search.hpp"

namespace twinwalk {
namespace {

constexpr const IvfParameters& kParameters = kIvfParameters;

// K-means with the int16 kernel. Row r is vector items[r].
class KMeansSplitter {
 public:
  KMeansSplitter(const ScalarQuantizer& quantizer, const VectorStore& vectors,
                 std::span<const Id> items)
      : quantizer_(quantizer), vectors_(vectors), items_(items), assignments_(items.size()) {
    quantizer.encode(vectors, items, codes_);
  }

  // Runs one level of k-means. Disjoint sets of rows may be split concurrently.
  IndexGroups split(std::span<const Id> rows) {
    const std::size_t list_size = kParameters.list_size;
    const std::size_t count = std::min(kPanelWidth, (rows.size() + list_size / 2) / list_size);
    const std::vector<Id> sample = sample_evenly(rows, count * kParameters.points_per_centroid);
    IndexGroups groups{.members = sample_evenly(sample, count)};
    for (std::size_t c = 1; c <= count; ++c) groups.offsets.push_back(c);
    for (int iteration = 0; iteration < kParameters.kmeans_iterations; ++iteration) {
      groups = assign_rows(sample, compute_centroids(groups));
    }
    groups = assign_rows(rows, compute_centroids(groups));
    if (std::ranges::max(groups.sizes()) * 10 <= rows.size() * 9) return groups;

    // K-means cannot separate these rows, which may be duplicates, so they are split evenly. The
    // order by centroid and distance keeps the few that differ together.
    groups = {.members = {rows.begin(), rows.end()}};
    std::ranges::stable_sort(groups.members, {},
                             [&](Id row) { return std::rotl(assignments_[row], 32); });
    for (std::size_t c = 1; c <= count; ++c) groups.offsets.push_back(c * rows.size() / count);
    return groups;
  }

  Matrix<float> compute_centroids(const IndexGroups& groups) const {
    Matrix<float> centroids(groups.size(), vectors_.dimensions());
    parallel_for(groups.size(), kPanelWidth, [&](std::size_t c, std::size_t end) {
      for (; c < end; ++c) {
        float* centroid = centroids.row(c).data();
        const std::vector<Id> items = gather_ids(items_, groups[c]);
        for (std::size_t i = 0; i < items.size(); ++i) {
          vectors_.prefetch_ahead(items, i);
          const float* vector = vectors_.row(items[i]);
          const float weight = vectors_.factor(items[i]) / static_cast<float>(items.size());
          for (std::size_t k = 0; k < centroids.cols(); ++k) centroid[k] += weight * vector[k];
        }
      }
    });
    return centroids;
  }

 private:
  // Groups the rows by nearest centroid, and omits empty groups.
  IndexGroups assign_rows(std::span<const Id> rows, const Matrix<float>& centroids) {
    TileEncoder encoder;
    const Tile& tile =
        encoder.encode(quantizer_, {.first = centroids}, make_id_range(0, centroids.rows()));
    parallel_for(rows.size(), 4096, [&](std::size_t begin, std::size_t end) {
      const auto chunk = rows.subspan(begin, end - begin);
      for_each_distance_row(codes_, chunk, tile, [&](Id row, std::span<float> values) {
        Key best = ~Key{0};
        for (Id c = 0; c < std::ssize(values); ++c) best = std::min(best, make_key(values[c], c));
        assignments_[row] = best;
      });
    });
    IndexGroups groups = IndexGroups::collect(centroids.rows(), [&](const auto& add) {
      for (const Id row : rows) add(get_key_item(assignments_[row]), row);
    });
    groups.offsets.erase(std::ranges::unique(groups.offsets).begin(), groups.offsets.end());
    return groups;
  }

  const ScalarQuantizer& quantizer_;
  const VectorStore& vectors_;
  std::span<const Id> items_;
  Codes codes_;
  std::vector<Key> assignments_;  // each row's squared distance to its centroid, and that centroid
};

}  // namespace

IvfIndex train_ivf(const ScalarQuantizer& quantizer, const VectorStore& vectors,
                   std::span<const Id> items) {
  KMeansSplitter splitter(quantizer, vectors, items);
  IndexGroups lists{.offsets = {0, items.size()}, .members = make_id_range(0, items.size())};
  for (std::size_t parent_count = 0; lists.size() > parent_count;) {
    parent_count = lists.size();
    std::vector<std::vector<std::size_t>> ends(parent_count);
    parallel_for(parent_count, 1, [&](std::size_t list, std::size_t) {
      ends[list] = {lists.offsets[list + 1]};
      if (lists[list].size() < 2 * kParameters.list_size) return;
      const IndexGroups children = splitter.split(lists[list]);
      std::ranges::copy(children.members, &lists.members[lists.offsets[list]]);
      ends[list].assign(children.offsets.begin() + 1, children.offsets.end());
      for (std::size_t& end : ends[list]) end += lists.offsets[list];
    });
    lists.offsets = {0};
    for (const auto& offsets : ends) std::ranges::copy(offsets, std::back_inserter(lists.offsets));
  }
  Matrix<float> centroids = splitter.compute_centroids(lists);
  remap_ids(lists.members, items);
  return {.centroids = std::move(centroids), .lists = std::move(lists)};
}

IndexGroups group_rows_by_list(const Matrix<Id>& probes, std::size_t list_count, std::size_t begin,
                               std::size_t end) {
  return IndexGroups::collect(list_count, [&](const auto& add) {
    for (std::size_t row = 0; row < probes.rows(); ++row) {
      for (std::size_t p = begin; p < end; ++p) add(probes(row, p), static_cast<Id>(row));
    }
  });
}

Matrix<Id> find_nearest_lists(const IvfIndex& index, const VectorStore& queries,
                              std::span<const Id> rows, std::size_t count) {
  const std::vector<Id> lists = make_id_range(0, index.lists.size());
  return search_flat({.first = index.centroids}, lists, queries, rows, count).ids;
}

std::optional<std::size_t> select_nprobe(const IvfIndex& index, std::size_t k) {
  // More neighbors than nprobe was calibrated for extend into more lists.
  const double k_ratio = std::max(1.0, static_cast<double>(k) / std::max<double>(index.k, 1));
  const std::size_t list_count = index.lists.size();
  const std::size_t nprobe = std::max<std::size_t>(
      std::lround(index.nprobe * std::cbrt(k_ratio)),
      kParameters.min_candidates_per_neighbor * k * list_count / (index.lists.members.size() + 1));
  return k > 0 && 2 * nprobe < list_count ? std::optional(nprobe) : std::nullopt;
}

NeighborTable scan_lists(const VectorStore& vectors, const IvfIndex& index,
                         const VectorStore& queries, std::span<const Id> rows,
                         const Matrix<Id>& probes, std::size_t k, TieOrder ties) {
  const IndexGroups& lists = index.lists;
  const VectorStore keyed_vectors = vectors.apply_order(ties);
  NeighborTable table;
  std::vector<Id> pending;  // the rows to scan in float
  // Encoding a list is worthwhile once 3 rows probe it on average.
  if (probes.values().size() >= 3 * lists.size() && k <= kFlatSearchParameters.max_k) {
    require_search_memory(rows.size(), vectors.dimensions(), k);
    const ScalarQuantizer quantizer(vectors, lists.members);
    CandidateSearch search(quantizer, queries, rows, k);
    CandidateLists& candidates = search.lists();
    const IndexGroups probing_rows = group_rows_by_list(probes, lists.size(), 0, probes.cols());
    PerThread<TileEncoder> encoders;
    parallel_for(kSearchStage, lists.size(), 4, [&](std::size_t list, std::size_t end) {
      for (; list < end; ++list) {
        if (probing_rows[list].empty()) continue;
        const std::vector<Id> keys = make_tie_keys(lists[list], ties);
        filter_pairs(
            search.codes(), probing_rows[list],
            encoders.local().encode(quantizer, keyed_vectors, keys),
            [&](Id row) { return candidates.get_threshold(row); },
            [&](Id row, std::size_t c, float value) { candidates.push(row, value, keys[c]); });
      }
    });
    table = search.refine(keyed_vectors, &pending);
    for (Id r = 0; r < std::ssize(rows); ++r) {
      if (table.ids(r, k - 1) == kNoItem) pending.push_back(r);
    }
  } else {
    table = make_empty_table(rows.size(), k);
    pending = make_id_range(0, rows.size());
  }
  parallel_for(kSearchStage, pending.size(), 4, [&](std::size_t begin, std::size_t end) {
    TopKSelector nearest;
    std::vector<Id> items;
    for (const Id r : std::span(pending).subspan(begin, end - begin)) {
      items.clear();
      for (const Id list : probes.row(r)) {
        items.insert(items.end(), lists[list].begin(), lists[list].end());
      }
      if (items.size() < k) items = lists.members;  // removals can empty the lists near a query
      apply_tie_order(items, ties);
      nearest.reset(k);
      push_exact_distances(queries, rows[r], keyed_vectors, items, nearest);
      write_table_row(table, r, nearest.get_sorted());
    }
  });
  apply_tie_order(table.ids.values(), ties);
  return table;
}

}  // namespace twinwalk
