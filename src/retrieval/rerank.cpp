#include "twinwalk/retrieval/rerank.hpp"

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "retrieval/retriever.hpp"
#include "twinwalk/diffusion/diffusion.hpp"

namespace twinwalk {
namespace {

// Validates the queries before the graph is built, which may take minutes. Returns the number and
// the length of the lists.
std::pair<std::size_t, std::size_t> get_result_shape(std::span<const Dataset> views,
                                                     std::span<const Dataset> queries,
                                                     const RerankOptions& options) {
  if (views.empty()) throw_input_error("no data was given");
  if (!queries.empty() && queries.size() != views.size()) {
    throw_input_error("there are {} views of the items but {} of the queries", views.size(),
                      queries.size());
  }
  for (std::size_t v = 0; v < queries.size(); ++v) find_neighbors(views[v], queries[v], 0);
  return {
      (queries.empty() ? views : queries)[0].size(),
      get_list_length({.top = options.top, .expand = options.expand}, views[0].size(), queries)};
}

Ranking convert_to_ranking(NeighborTable table) {
  for (float& distance : table.distances.values()) distance = 0 - distance;
  return {std::move(table.ids), std::move(table.distances)};
}

}  // namespace

Diagnostics rerank(std::span<const Dataset> views, std::span<const Dataset> queries,
                   const RerankOptions& options, const RankingSink& sink) {
  const auto [row_count, top] = get_result_shape(views, queries, options);
  if (top + 1 >= views[0].size()) require_ranking_memory(row_count, top);
  const Retriever retriever(build_ranking_model(views, options.graph));
  Diagnostics diagnostics;
  const SearchOptions search{options.top, false, options.expand, &diagnostics};
  if (queries.empty()) {
    retriever.rank_items(make_id_range(0, row_count), search, sink);
  } else {
    retriever.rank_queries(retriever.model().search->prepare_queries(queries), search, sink);
  }
  return diagnostics;
}

Ranking rerank(std::span<const Dataset> views, std::span<const Dataset> queries,
               const RerankOptions& options) {
  const auto [row_count, top] = get_result_shape(views, queries, options);
  return collect_ranking(row_count, top,
                         [&](const RankingSink& sink) { rerank(views, queries, options, sink); });
}

Ranking rerank(const Dataset& data, const RerankOptions& options) {
  return rerank({&data, 1}, {}, options);
}

Ranking rerank(const Dataset& data, const Dataset& queries, const RerankOptions& options) {
  return rerank({&data, 1}, {&queries, 1}, options);
}

Ranking plain_ranking(const Dataset& data, std::size_t top) {
  return convert_to_ranking(
      find_neighbors(data, get_list_length({top}, data.size()), Search::exact));
}

Ranking plain_ranking(const Dataset& data, const Dataset& queries, std::size_t top) {
  const SearchOptions options{.top = top, .expand = true};
  return convert_to_ranking(
      find_neighbors(data, queries, get_list_length(options, data.size(), {&queries, 1})));
}

Matrix<float> affinity(const Dataset& data, const GraphOptions& options) {
  require_dense_affinity_memory(data.size());
  return compute_dense_affinity(build_graph(data, options));
}

SparseMatrix sparse_affinity(const Dataset& data, std::size_t top, const GraphOptions& options) {
  top = get_list_length({top}, data.size() + 1);  // a row includes the item itself
  require_memory(36.0 * data.size() * top, "the sparse affinity matrix", "lower `top`");
  const GraphModel model = build_graph_model({&data, 1}, options, {.merge_exact = false});
  return compute_sparse_affinity(model.graph, top).extract_submatrix(model.nodes.node_of_item);
}

}  // namespace twinwalk
