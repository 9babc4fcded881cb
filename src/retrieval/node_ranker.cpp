#include "retrieval/node_ranker.hpp"

#include <cfloat>
#include <cmath>
#include <mutex>

#include "core/top_k.hpp"

namespace twinwalk {
namespace {

// Lists that need a longer search are deferred until they have this many entries, to share it.
constexpr std::size_t kMaxDeferredEntries = 1 << 18;

// A source's nearest nodes, and then the others with the largest affinities, in descending order.
struct Candidates {
  Id source;
  std::vector<Id> nodes;
  std::vector<float> affinities;  // Qᵢⱼ/√(dᵢdⱼ)
};

struct NodeRanker {
  const GraphModel& model;
  const ScoreFormula& formula;
  const SourceBatch& batch;
  std::size_t top;
  std::size_t distance_count;  // of count_needed_distances
  const RankingSink& sink;
  std::mutex mutex;
  std::vector<Candidates> deferred;

  Id get_own_node(Id source) const { return batch.queries ? kNoItem : batch.sources.nodes[source]; }
  Id get_knn_row(Id source) const { return batch.queries ? source : batch.sources.nodes[source]; }
  float get_degree_factor(Id node) const {
    return node == kNoItem ? 1 : 1 / std::sqrt(static_cast<float>(model.graph.degrees[node]));
  }
  // Returns the nodes that `source` may list, or null for all.
  const LocalIndexMap* list_allowed(Id source) const {
    if (!batch.list_allowed) return nullptr;
    thread_local LocalIndexMap allowed;
    allowed.reset(model.nodes.node_count());
    batch.list_allowed(source, allowed);
    return &allowed;
  }

  // `negated` has the negated affinity of each of `columns`.
  Candidates select_candidates(Id source, const LocalIndexMap& columns, std::span<float> negated,
                               TopKSelector& selector) const {
    Candidates candidates{source};
    const float factor = -get_degree_factor(get_own_node(source));
    const auto extract = [&](Id node) {
      return columns.find(node) == kNoItem ? 0 : std::exchange(negated[columns.find(node)], 0);
    };
    const auto append = [&](Id node, float value) {
      candidates.nodes.push_back(node);
      candidates.affinities.push_back(std::max(value * factor, 0.0F));
    };
    if (!batch.queries) extract(get_own_node(source));
    const LocalIndexMap* allowed = list_allowed(source);
    const std::span<const Id> nearest =
        allowed ? allowed->items() : strip_padding(batch.knn.ids.row(get_knn_row(source)));
    const std::size_t count =
        std::max(top, distance_count - std::min(nearest.size(), distance_count));
    candidates.nodes.reserve(nearest.size() + std::min(count, negated.size()));
    candidates.affinities.reserve(candidates.nodes.capacity());
    for (const Id node : nearest) append(node, extract(node));
    if (allowed != nullptr) return candidates;
    for (const Key key : selector.select(negated, columns.items(), count, -FLT_MIN)) {
      append(get_key_item(key), get_key_value(key));
    }
    return candidates;
  }

  // The paper's order: by affinity, with duplicates first and unreached nodes last, by distance.
  void select_by_affinity(const Candidates& candidates, std::span<float> distances,
                          std::span<Id> ids, std::span<float> scores) const {
    const float max_affinity = find_max_magnitude(candidates.affinities);
    for (std::size_t j = 0; const float affinity : candidates.affinities) {
      float& key = distances[j++];
      key = key == 0 ? -kInfinity : affinity > 0 ? -affinity : key;
    }
    TopKSelector selector;
    for (std::size_t r = 0; const Key key : selector.select(distances, candidates.nodes, top)) {
      ids[r] = get_key_item(key);
      scores[r++] = std::clamp(-get_key_value(key), 0.0F, max_affinity);
    }
  }

  // Ranks the candidates and the nodes of row `row` of `table`, whose distances are known.
  void rank_candidates(Candidates& candidates, const NeighborTableView& table, std::size_t row,
                       std::span<Id> ids, std::span<float> scores) const {
    const Id source = candidates.source;
    const Id own_node = get_own_node(source);
    const std::span<const Id> nearest = strip_padding(table.ids.row(row));
    thread_local LocalIndexMap listed;
    listed.reset(model.nodes.node_count());
    for (const Id node : candidates.nodes) listed.insert(node);
    if (!batch.list_allowed) {
      for (const Id node : nearest) listed.insert(node);
      // Past the end of a given table no order is known, and row order fills the list.
      const std::vector<Id>& items = model.search->items().representatives;
      for (std::size_t i = 0; listed.items().size() < top; ++i) {
        const Id node = model.nodes.node_of_item[items[i]];
        if (node != own_node) listed.insert(node);
      }
    }
    const std::span<const Id> nodes = listed.items();
    candidates.nodes.assign(nodes.begin(), nodes.end());
    candidates.affinities.resize(nodes.size());
    const float last_distance = nearest.empty() ? 0 : table.distances(row, nearest.size() - 1);
    std::vector<float> distances(nodes.size(), -1);
    for (std::size_t r = 0; r < nearest.size(); ++r) {
      if (const Id j = listed.find(nearest[r]); j != kNoItem)
        distances[j] = table.distances(row, r);
    }
    std::vector<Id> unknown = make_id_range(0, nodes.size());
    std::erase_if(unknown, [&](Id j) { return distances[j] >= 0; });
    if (!model.is_adaptive) {
      for (const Id j : unknown) distances[j] = FLT_MAX;
      return select_by_affinity(candidates, distances, ids, scores);
    }

    // log E is the sum of two terms. No unlisted node is nearer than the last listed one, which
    // bounds its distance term from below.
    const std::span<float> affinity_terms = candidates.affinities;
    formula.compute_affinity_terms(affinity_terms, find_max_magnitude(affinity_terms));
    const float kth_distance =
        model.kernel.compute_scale(batch.knn.distances.row(get_knn_row(source)));
    std::vector<float> keys = std::move(distances);
    for (const Id j : unknown) keys[j] = last_distance;
    formula.compute_distance_terms(keys, kth_distance);
    std::ranges::transform(keys, affinity_terms, keys.begin(), std::plus());

    const Id search_row = batch.queries ? source : model.nodes.get_representative(own_node);
    const auto refine_keys = [&](std::span<const Id> indices) {
      std::vector<float> terms(indices.size(), formula.estimate_unlisted_distance(last_distance));
      if (distance_count > 0) {
        const std::vector<Id> items = model.nodes.get_representatives(gather_ids(nodes, indices));
        model.search->compute_distances(batch.queries, search_row, items, terms);
      }
      formula.compute_distance_terms(terms, kth_distance);
      for (std::size_t i = 0; const Id j : indices) keys[j] = terms[i++] + affinity_terms[j];
    };
    // After enough exact keys to fill the list, only nodes whose bound beats those need a distance.
    const std::size_t first_count =
        std::min(unknown.size(), top - std::min(top, nodes.size() - unknown.size()));
    refine_keys(std::span(unknown).first(first_count));
    TopKSelector selector;
    if (first_count < unknown.size()) {
      std::vector<float> exact_keys = keys;
      unknown.erase(unknown.begin(), unknown.begin() + static_cast<std::ptrdiff_t>(first_count));
      for (const Id j : unknown) exact_keys[j] = kInfinity;
      const float threshold = find_kth_bound(exact_keys, top);
      std::erase_if(unknown, [&](Id j) { return keys[j] > threshold; });
      refine_keys(unknown);
    }
    const std::span<const Key> best = selector.select(keys, nodes, top);
    std::ranges::transform(best, ids.begin(), get_key_item);
    std::ranges::transform(best, scores.begin(), get_key_value);
    ScoreFormula::convert_to_scores(scores.first(best.size()));
  }

  // Row r of `table`, if there is one, belongs to lists[r].
  void emit_lists(std::span<Candidates> lists, const NeighborTableView* table) const {
    Ranking block{Matrix<Id>(lists.size(), top, kNoItem), Matrix<float>(lists.size(), top)};
    std::vector<Id> sources(lists.size());
    for (std::size_t r = 0; r < lists.size(); ++r) {
      sources[r] = lists[r].source;
      rank_candidates(lists[r], table ? *table : batch.knn, table ? r : get_knn_row(sources[r]),
                      block.ids.row(r), block.scores.row(r));
    }
    if (!lists.empty()) sink(sources, block);
  }

  void push(std::span<const Id> sources, std::span<const Id> nodes, const MatrixView<float>& rows) {
    thread_local LocalIndexMap columns;
    columns.reset(model.nodes.node_count());
    for (const Id node : nodes) columns.insert(node);
    std::vector<float> factors(nodes.size());
    std::ranges::transform(nodes, factors.begin(),
                           [&](Id node) { return -get_degree_factor(node); });
    std::vector<float> negated(nodes.size());
    TopKSelector selector;
    std::vector<Candidates> complete;
    for (std::size_t r = 0; r < sources.size(); ++r) {
      std::ranges::transform(rows.row(r), factors, negated.begin(), std::multiplies());
      Candidates candidates = select_candidates(sources[r], columns, negated, selector);
      // The walk may reach too few nodes, or there may be more duplicates than `knn` holds.
      const auto distances = batch.knn.distances.row(get_knn_row(sources[r]));
      if (batch.list_allowed ||
          (candidates.nodes.size() >= top && (distances.back() > 0 || distances.size() >= top))) {
        complete.push_back(std::move(candidates));
      } else {
        const std::scoped_lock lock(mutex);
        deferred.push_back(std::move(candidates));
      }
    }
    emit_lists(complete, nullptr);
    flush(kMaxDeferredEntries);
  }

  void flush(std::size_t min_entries) {
    std::unique_lock lock(mutex);
    if (deferred.size() * top < min_entries) return;
    std::vector<Candidates> lists = std::exchange(deferred, {});
    lock.unlock();
    std::vector<Id> sources(lists.size());
    std::ranges::transform(lists, sources.begin(), &Candidates::source);
    const NeighborTable table = batch.search(sources, std::max(top, batch.knn.ids.cols()));
    const NeighborTableView view{table.ids, table.distances};
    emit_lists(lists, &view);
  }
};

}  // namespace

Solver rank_nodes(const GraphModel& model, const AffinitySolver& solver,
                  const ScoreFormula& formula, const SourceBatch& batch, std::size_t top,
                  const RankingSink& sink) {
  const auto k = static_cast<std::size_t>(std::ceil(
      kScoreParameters.solved_fraction * std::max(top, kScoreParameters.min_list_length)));
  const std::size_t distance_count = count_needed_distances(
      top, model.search->items().representatives.size(), model.search->dimensions());
  NodeRanker ranker{model, formula, batch, top, model.is_adaptive ? distance_count : 0, sink};
  const Solver used = solver.compute_rows(batch.sources, model.is_adaptive ? k : top,
                                          std::bind_front(&NodeRanker::push, &ranker));
  ranker.flush(1);
  return used;
}

}  // namespace twinwalk
