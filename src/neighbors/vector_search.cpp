#include "neighbors/vector_search.hpp"

#include "core/errors.hpp"
#include "core/validation.hpp"
#include "neighbors/flat_search.hpp"
#include "neighbors/neighbor_table.hpp"
#include "neighbors/precomputed_search.hpp"

namespace twinwalk {
namespace {

// Similarities to vectors are meaningful only as cosines.
std::optional<SimilarityScale> get_similarity_scale(Metric metric) {
  return metric == Metric::cosine ? std::optional(SimilarityScale{}) : std::nullopt;
}

}  // namespace

VectorSearch::VectorSearch(VectorSpace vectors, ItemSet items, Metric metric, Search mode,
                           std::optional<IvfIndex> ivf)
    : NeighborSearch(std::move(items)),
      vectors_(std::move(vectors)),
      metric_(metric),
      mode_(mode),
      ivf_(std::move(ivf)) {}

SearchAndTable VectorSearch::build(VectorStore vectors, ItemSet items, Metric metric, std::size_t k,
                                   Search mode, bool learn_metric) {
  LearnedMetric learned =
      learn_metric ? fit_metric(vectors, items.representatives) : LearnedMetric();
  auto search = std::make_shared<VectorSearch>(VectorSpace(std::move(vectors), std::move(learned)),
                                               std::move(items), metric, mode);
  NeighborTable table =
      compute_knn_table(search->vectors_.get_searched(), search->items().representatives, k, mode,
                        TieOrder::shuffled, search->ivf_);
  return {std::move(search), std::move(table)};
}

SearchAndTable VectorSearch::update(VectorSpace vectors, ItemSet new_items, std::size_t k) const {
  std::vector<Id> added;
  std::ranges::set_difference(new_items.representatives, items().representatives,
                              std::back_inserter(added));
  auto search =
      std::make_shared<VectorSearch>(std::move(vectors), std::move(new_items), metric_, mode_);
  const VectorStore& store = search->vectors_.get_searched();
  const auto search_added = [&] {
    return search_flat(store, search->items().representatives, store, added, k, true,
                       TieOrder::shuffled);
  };
  if (!ivf_) return {search, search_added()};

  // One centroid search gives both the list that an item joins and the lists that it scans.
  const auto nprobe = k > 0 ? select_nprobe(*ivf_, k + 1) : std::nullopt;
  const Matrix<Id> probes = find_nearest_lists(*ivf_, store, added, nprobe.value_or(1));
  IvfIndex& index = search->ivf_.emplace(*ivf_);
  index.lists = IndexGroups::collect(ivf_->lists.size(), [&](const auto& add) {
    for (Id list = 0; std::cmp_less(list, ivf_->lists.size()); ++list) {
      for (const Id item : ivf_->lists[list]) {
        if (search->items().representative_of[item] == item) add(list, item);
      }
    }
    for (std::size_t r = 0; r < added.size(); ++r) add(probes(r, 0), added[r]);
  });
  if (!nprobe) return {search, search_added()};
  return {search,
          remove_self_matches(
              scan_lists(store, index, store, added, probes, k + 1, TieOrder::shuffled), added)};
}

std::string_view VectorSearch::name() const {
  if (ivf_) return "ivf";
  const std::size_t n = items().representatives.size();
  return should_use_kd_tree(n, n, vectors_.original.dimensions()) ? "kd_tree" : "flat";
}

Queries VectorSearch::prepare_queries(std::span<const Dataset> views) const {
  check_query_views(views, 1);
  const Dataset& data = views[0];
  if (data.kind() != Kind::vectors) {
    // Distances to vectors are valid under either metric.
    check_precomputed_rows(data, items().representative_of.size(),
                           data.similarity() && get_similarity_scale(metric_));
    return {{{data, {}}}};
  }
  if (data.values().cols() != vectors_.original.dimensions()) {
    throw_input_error("{} has {} values per row, but the items have {}", data.name(),
                      data.values().cols(), vectors_.original.dimensions());
  }
  if (data.metric() == Metric::cosine && metric_ != Metric::cosine) {
    throw_input_error("{} has `metric=cosine`, but the items have `metric=euclidean`", data.name());
  }
  if (data.metric() != metric_) check_finite(data.values(), true, data.name());
  return {
      {{data,
        {VectorStore::from_dataset(data, metric_, vectors_.original.origin), vectors_.metric}}}};
}

NeighborTable VectorSearch::search_vectors(const VectorSpace& queries, std::span<const Id> rows,
                                           std::size_t k, TieOrder ties, bool plain) const {
  const VectorStore& store = plain ? vectors_.original : vectors_.get_searched();
  const VectorStore& query_store = plain ? queries.original : queries.get_searched();
  auto nprobe = ivf_ ? select_nprobe(*ivf_, k) : std::nullopt;
  if (!ivf_ || !nprobe)
    return search_flat(store, items().representatives, query_store, rows, k, false, ties);
  if (&store != &vectors_.get_searched()) {
    nprobe = std::min(*nprobe * kIvfParameters.plain_nprobe_factor, ivf_->lists.size());
  }
  const Matrix<Id> probes = find_nearest_lists(*ivf_, queries.get_searched(), rows, *nprobe);
  return scan_lists(store, *ivf_, query_store, rows, probes, k, ties);
}

NeighborTable VectorSearch::search_plain(const Queries* queries, std::span<const Id> rows,
                                         std::size_t k) const {
  if (queries == nullptr)
    return remove_self_matches(search_vectors(vectors_, rows, k + 1, TieOrder::by_id, true), rows);
  const auto& [data, vectors] = queries->views[0];
  return data.kind() == Kind::vectors ? search_vectors(vectors, rows, k, queries->ties, true)
                                      : search_queries(*queries, rows, k);
}

void VectorSearch::compute_distances(const Queries* queries, Id row, std::span<const Id> items,
                                     std::span<float> distances) const {
  if (queries != nullptr && queries->views[0].data.kind() != Kind::vectors) {
    return NeighborSearch::compute_distances(queries, row, items, distances);
  }
  const VectorSpace& rows = queries != nullptr ? queries->views[0].vectors : vectors_;
  twinwalk::compute_distances(rows.get_searched(), row, vectors_.get_searched(), items,
                              distances.data());
}

NeighborTable VectorSearch::search_queries(const Queries& queries, std::span<const Id> rows,
                                           std::size_t k) const {
  const auto& [data, vectors] = queries.views[0];
  if (data.kind() == Kind::vectors) return search_vectors(vectors, rows, k, queries.ties, false);
  return search_precomputed(data, rows, k, queries.ties, items(), get_similarity_scale(metric_));
}

NeighborTable VectorSearch::search_items(std::span<const Id> items, std::size_t k) const {
  return remove_self_matches(search_vectors(vectors_, items, k + 1, TieOrder::by_id, false), items);
}

NeighborTable VectorSearch::build_knn_table(std::span<const Id> subset, std::size_t k) const {
  std::optional<IvfIndex> subset_index;
  return compute_knn_table(vectors_.get_searched(), subset, k, mode_, TieOrder::shuffled,
                           subset_index);
}

}  // namespace twinwalk
