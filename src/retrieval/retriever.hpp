#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/lazy.hpp"
#include "diffusion/affinity_solver.hpp"
#include "retrieval/scoring.hpp"
#include "twinwalk/retrieval/search_options.hpp"

namespace twinwalk {

/// The retrieval pipeline behind rerank, Index and shards: it finds a query's neighbors, solves for
/// its affinities, scores the nodes, and expands them to items. A list does not depend on its batch
/// or on earlier calls. Thread-safe and cheap to copy.
class Retriever {
 public:
  explicit Retriever(GraphModel model, const SolverThresholds& thresholds = {});

  const GraphModel& model() const { return *model_; }

  /// Ranks the other items for each of `items`, none of which has been removed. The sink's row r
  /// is the list of items[r].
  void rank_items(std::span<const Id> items, const SearchOptions& options,
                  const RankingSink& sink) const;
  /// Ranks the items for queries that model().search has prepared.
  void rank_queries(const Queries& queries, const SearchOptions& options,
                    const RankingSink& sink) const;

 private:
  std::shared_ptr<const GraphModel> model_;
  std::shared_ptr<const AffinitySolver> solver_;
  std::shared_ptr<Lazy<ScoreFormula>> formula_ = std::make_shared<Lazy<ScoreFormula>>();
};

/// Returns `options` with the default neighbor count of a ranking graph filled in.
GraphOptions get_ranking_options(GraphOptions options);

/// Returns the model that rerank and Index use: the default graph has a learned metric.
GraphModel build_ranking_model(std::span<const Dataset> views, const GraphOptions& options);

/// Returns the length of the lists for `queries`, one data set a view, among `item_count` items;
/// without queries, that of the items' own lists. Throws InputError if options.top is 0.
std::size_t get_list_length(const SearchOptions& options, std::size_t item_count,
                            std::span<const Dataset> queries = {});

/// Throws InputError if `row_count` lists of length `top` do not fit in memory.
void require_ranking_memory(std::size_t row_count, std::size_t top);

/// Calls `rank` with a sink that stores its `row_count` lists of length `top`, and returns them.
Ranking collect_ranking(std::size_t row_count, std::size_t top,
                        const std::function<void(const RankingSink&)>& rank);

}  // namespace twinwalk
