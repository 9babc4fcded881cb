#include "retrieval/retriever.hpp"

#include <cmath>
#include <mutex>

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/memory.hpp"
#include "retrieval/node_ranker.hpp"
#include "twinwalk/neighbors/merge.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kMaxBlockEntries = 1 << 16;  // a node may have any number of items

// The neighbor lists that restrict each query's results; empty if all items are candidates.
class CandidateFilter {
 public:
  CandidateFilter(std::span<const Dataset> queries, const SearchOptions& options) {
    for (const Dataset& view : queries) {
      if (view.kind() == Kind::neighbors && !options.expand) lists_.push_back(view.ids());
    }
  }

  bool empty() const { return lists_.empty(); }
  std::size_t get_max_count() const {
    std::size_t count = 0;
    for (const MatrixView<Id>& lists : lists_) count += lists.cols();
    return count;
  }
  bool allows(Id query, Id item) const {
    return empty() || std::ranges::any_of(lists_, [&](const MatrixView<Id>& lists) {
             return std::ranges::count(lists.row(query), item) > 0;
           });
  }
  void list_nodes(const NodeMap& map, Id query, LocalIndexMap& nodes) const {
    for (const MatrixView<Id>& lists : lists_) {
      for (const Id item : lists.row(query)) {
        if (item != kNoItem && map.node_of_item[item] != kNoItem) {
          nodes.insert(map.node_of_item[item]);
        }
      }
    }
  }

 private:
  std::vector<MatrixView<Id>> lists_;
};

// Expands lists of nodes to lists of items, each with its node's score, and passes them to the
// sink one block at a time.
struct ItemLists {
  const GraphModel& model;
  std::size_t top;
  bool plain;
  const RankingSink& sink;
  const CandidateFilter& filter;
  std::span<const Id> own_items;                // for each output row; empty for queries
  const IndexGroups* rows_of_source = nullptr;  // null if source s has output row s
  mutable std::mutex mutex;

  void expand_row(std::span<const Id> ranked_nodes, std::span<const float> node_scores, Id row,
                  std::span<Id> items, std::span<float> scores) const {
    const Id own_item = own_items.empty() ? kNoItem : own_items[row];
    const NodeMap& nodes = model.nodes;
    std::size_t count = 0;
    const auto append = [&](Id node, float score) {
      const std::span<const Id> members = nodes.items_of_node[node];
      for (std::size_t m = 0; m < members.size() && count < top; ++m) {
        // A ranked node has an allowed item, so only duplicates need the filter.
        if (members[m] == own_item || (members.size() > 1 && !filter.allows(row, members[m]))) {
          continue;
        }
        items[count] = members[m];
        scores[count++] = score;
      }
    };
    if (own_item != kNoItem) {
      append(nodes.node_of_item[own_item], plain                  ? 0
                                           : model.is_adaptive    ? 1
                                           : ranked_nodes.empty() ? 0
                                                                  : node_scores[0]);
    }
    for (std::size_t j = 0; j < ranked_nodes.size() && count < top; ++j) {
      append(ranked_nodes[j], node_scores[j]);
    }
  }

  void operator()(std::span<const Id> sources, const Ranking& lists) const {
    std::vector<Id> rows;
    std::vector<Id> list_of_row;
    for (Id list = 0; const Id& source : sources) {
      const auto own_rows = rows_of_source ? (*rows_of_source)[source] : std::span(&source, 1);
      rows.insert(rows.end(), own_rows.begin(), own_rows.end());
      list_of_row.resize(rows.size(), list++);
    }
    const std::size_t block_size = 1 + kMaxBlockEntries / (top + 1);
    for (std::size_t first = 0; first < rows.size(); first += block_size) {
      const std::size_t count = std::min(block_size, rows.size() - first);
      Ranking block{Matrix<Id>(count, top, kNoItem),
                    Matrix<float>(count, top, plain ? -kInfinity : 0)};
      for (std::size_t r = 0; r < count; ++r) {
        const Id list = list_of_row[first + r];
        expand_row(strip_padding(lists.ids.row(list)), lists.scores.row(list), rows[first + r],
                   block.ids.row(r), block.scores.row(r));
      }
      const std::scoped_lock lock(mutex);
      sink(std::span(rows).subspan(first, count), block);
    }
  }
};

NeighborTable map_to_nodes(NeighborTable table, const NodeMap& nodes) {
  remap_ids(table.ids.values(), nodes.node_of_item);
  return table;
}

void rank_sources(const GraphModel& model, const AffinitySolver& solver,
                  Lazy<ScoreFormula>& formula, const SourceBatch& batch, std::size_t source_count,
                  const SearchOptions& options, const ItemLists& output) {
  const std::size_t node_count = model.search->items().representatives.size();
  const std::size_t top = std::min(output.top, node_count - (output.own_items.empty() ? 0 : 1));
  std::string_view solver_name;
  if (options.plain || top == 0) {
    const std::vector<Id> sources = make_id_range(0, source_count);
    NeighborTable table = top > 0 ? batch.search(sources, top) : make_empty_table(source_count, 0);
    for (float& distance : table.distances.values()) distance = 0 - distance;
    output(sources, {std::move(table.ids), std::move(table.distances)});
  } else {
    solver_name = to_string(rank_nodes(model, solver,
                                       formula.get_or_create([&] { return ScoreFormula(model); }),
                                       batch, top, std::cref(output)));
  }
  if (options.diagnostics == nullptr) return;
  *options.diagnostics = model.graph.diagnostics;
  options.diagnostics->solver = solver_name;
}

// Returns where each query's walk starts: at its neighbors, with weights that fall with their rank.
// Weights by distance would be flat for a query that lies far from all the documents.
SparseMatrix compute_rank_weights(const MatrixView<Id>& ids, const GraphModel& model) {
  std::vector<double> weights(model.neighbor_count);
  for (std::size_t r = 0; r < weights.size(); ++r) {
    weights[r] = std::pow(r + 1, -kScoreParameters.start_exponent);
  }
  std::vector<SparseEntry> entries;
  for (Id query = 0; std::cmp_less(query, ids.rows()); ++query) {
    for (std::size_t r = 0; const Id node : strip_padding(ids.row(query).first(weights.size()))) {
      entries.push_back({query, node, weights[r++]});
    }
  }
  return SparseMatrix::from_entries(ids.rows(), model.nodes.node_count(), entries);
}

std::vector<Dataset> get_datasets(const Queries& queries) {
  std::vector<Dataset> datasets;
  datasets.reserve(queries.views.size());
  for (const Queries::View& view : queries.views) datasets.push_back(view.data);
  return datasets;
}

}  // namespace

Retriever::Retriever(GraphModel model, const SolverThresholds& thresholds)
    : model_(std::make_shared<const GraphModel>(std::move(model))),
      solver_(std::make_shared<const AffinitySolver>(model_->graph, thresholds)) {}

void Retriever::rank_items(std::span<const Id> items, const SearchOptions& options,
                           const RankingSink& sink) const {
  const GraphModel& model = *model_;
  // Items that share a node share a walk.
  const std::vector<Id> node_of_row = gather_ids(model.nodes.node_of_item, items);
  std::vector<Id> nodes = node_of_row;
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  const IndexGroups rows_of_source = IndexGroups::collect(nodes.size(), [&](const auto& insert) {
    for (Id row = 0; const Id node : node_of_row) {
      insert(static_cast<Id>(std::ranges::lower_bound(nodes, node) - nodes.begin()), row++);
    }
  });

  const auto search = [&](std::span<const Id> sources, std::size_t k) {
    const std::vector<Id> own_nodes = gather_ids(nodes, sources);
    const std::vector<Id> rows = model.nodes.get_representatives(own_nodes);
    NeighborTable table = map_to_nodes(options.plain ? model.search->search_plain(nullptr, rows, k)
                                                     : model.search->search_items(rows, k),
                                       model.nodes);
    // A search without the items' data finds nothing, and the kNN table is all that is known.
    if (std::ranges::max(table.ids.values()) == kNoItem) {
      Matrix<Id> ids = model.knn.ids.gather(own_nodes);
      for (Id& id : ids.values()) id = id == kNoItem ? id : model.nodes.get_representative(id);
      const PartialTable known{ids, model.knn.distances.gather(own_nodes)};
      replace_rows(table, make_id_range(0, sources.size()),
                   map_to_nodes(merge_neighbors({&known, 1}, k), model.nodes));  // ties by id
    }
    return table;
  };
  const std::size_t top = get_list_length(options, model.nodes.item_count());
  if (items.empty()) return;
  rank_sources(model, *solver_, *formula_, {.sources = {nodes}, .knn = model.knn, .search = search},
               nodes.size(), options,
               {model, top, options.plain, sink, {{}, options}, items, &rows_of_source});
}

void Retriever::rank_queries(const Queries& queries, const SearchOptions& options,
                             const RankingSink& sink) const {
  const GraphModel& model = *model_;
  const std::vector<Dataset> datasets = get_datasets(queries);
  const CandidateFilter filter(datasets, options);
  const std::size_t top = get_list_length(options, model.nodes.item_count(), datasets);
  SourceBatch batch{.queries = &queries, .search = [&](std::span<const Id> rows, std::size_t k) {
                      return map_to_nodes(options.plain
                                              ? model.search->search_plain(&queries, rows, k)
                                              : model.search->search_queries(queries, rows, k),
                                          model.nodes);
                    }};
  if (!filter.empty()) {
    batch.list_allowed =
        std::bind_front(&CandidateFilter::list_nodes, &filter, std::cref(model.nodes));
  }

  SparseMatrix weights;
  if (!options.plain && top > 0) {
    const std::size_t k =
        std::max({model.neighbor_count, model.kernel.last_rank + 1, filter.get_max_count()});
    NeighborTable table =
        map_to_nodes(model.search->search_queries({queries.views, TieOrder::shuffled},
                                                  make_id_range(0, queries.size()), k),
                     model.nodes);
    batch.knn = {std::move(table.ids), std::move(table.distances)};
    // A stored item's score has the factor 1/√degree, which a query takes from its neighbors.
    weights = model.is_adaptive
                  ? compute_rank_weights(batch.knn.ids, model)
                  : compute_start_weights(batch.knn, model.neighbor_count, model.kernel);
    for (std::size_t e = 0; e < weights.values.size(); ++e) {
      weights.values[e] /= std::sqrt(model.graph.degrees[weights.columns[e]]);
    }
  }
  batch.sources.weights = &weights;
  rank_sources(model, *solver_, *formula_, batch, queries.size(), options,
               {model, top, options.plain, sink, filter});
}

GraphOptions get_ranking_options(GraphOptions options) {
  if (options.preset == Preset::automatic && !options.neighbors) {
    options.neighbors = kScoreParameters.neighbor_count;
  }
  return options;
}

GraphModel build_ranking_model(std::span<const Dataset> views, const GraphOptions& options) {
  return build_graph_model(views, get_ranking_options(options), kRankingDuplicatePolicy,
                           options.preset == Preset::automatic);
}

std::size_t get_list_length(const SearchOptions& options, std::size_t item_count,
                            std::span<const Dataset> queries) {
  if (options.top == 0) throw_input_error("`top` is 0; it must be at least 1");
  if (queries.empty()) return std::min(options.top, std::max<std::size_t>(item_count, 1) - 1);
  const CandidateFilter filter(queries, options);
  return std::min({options.top, item_count, filter.empty() ? kAll : filter.get_max_count()});
}

void require_ranking_memory(std::size_t row_count, std::size_t top) {
  require_memory(8.0 * row_count * top, fmt::format("a result of {} lists of {}", row_count, top),
                 "lower `top`");
}

Ranking collect_ranking(std::size_t row_count, std::size_t top,
                        const std::function<void(const RankingSink&)>& rank) {
  require_ranking_memory(row_count, top);
  Ranking ranking{make_large_matrix<Id>(row_count, top), make_large_matrix<float>(row_count, top)};
  rank([&](std::span<const Id> rows, const Ranking& block) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      std::ranges::copy(block.ids.row(r), ranking.ids.row(rows[r]).begin());
      std::ranges::copy(block.scores.row(r), ranking.scores.row(rows[r]).begin());
    }
  });
  return ranking;
}

}  // namespace twinwalk
