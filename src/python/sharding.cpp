// The steps of twinwalk.dask.
#include "twinwalk/retrieval/sharding.hpp"

#include "python/call.hpp"
#include "twinwalk/neighbors/merge.hpp"

namespace twinwalk::python {
namespace {

/// (distances, ids, first item)
using ChunkTable = std::tuple<Array<float, 2>, Array<Id, 2>, Id>;

/// `tables` are those of the items, of the group representatives and of the queries.
ShardInput make_shard_input(const Array<Id, 1>& representative_of,
                            const std::vector<const Input*>& tables) {
  const auto get_table = [&](std::size_t i) {
    return i < tables.size() && tables[i] ? std::optional(tables[i]->make_dataset()) : std::nullopt;
  };
  const std::span<const Id> representatives = as_span(representative_of);
  return {{representatives.begin(), representatives.end()},
          get_table(0).value(),
          get_table(1),
          get_table(2)};
}

nb::tuple run_merge(const std::vector<ChunkTable>& chunks, std::size_t k,
                    const nb::dict& keywords) {
  std::vector<PartialTable> tables;
  tables.reserve(chunks.size());
  for (const auto& [distances, ids, first_item] : chunks) {
    tables.push_back({as_matrix_view(ids), as_matrix_view(distances), first_item});
  }
  NeighborTable table = Call(keywords).run([&] { return merge_neighbors(tables, k); });
  return nb::make_tuple(to_numpy(std::move(table.distances)), to_numpy(std::move(table.ids)));
}

nb::tuple run_shard(const Array<Id, 1>& representative_of, const nb::list& given_tables,
                    std::size_t dimensions, std::size_t index, std::size_t count,
                    const nb::dict& keywords) {
  Call call(keywords);
  const RerankOptions options = parse_rerank_options(call);
  std::vector<const Input*> tables;
  for (const nb::handle table : given_tables) {
    tables.push_back(table.is_none() ? nullptr : &nb::cast<const Input&>(table));
  }
  std::vector<Id> rows;
  std::vector<Id> ids;
  std::vector<float> scores;
  const RankingSink append = [&](std::span<const Id> block_rows, const Ranking& block) {
    rows.insert(rows.end(), block_rows.begin(), block_rows.end());
    ids.insert(ids.end(), block.ids.values().begin(), block.ids.values().end());
    scores.insert(scores.end(), block.scores.values().begin(), block.scores.values().end());
  };
  call.run_void([&] {
    ShardInput input = make_shard_input(representative_of, tables);
    input.dimensions = dimensions;
    rerank_shard(input, index, count, options, append);
  });
  return nb::make_tuple(to_numpy(std::move(rows)), to_numpy(std::move(ids)),
                        to_numpy(std::move(scores)));
}

}  // namespace

void bind_sharding(nb::module_& module) {
  module.def("plan_shards", [](std::size_t item_count, std::size_t dimensions, bool has_queries,
                               const nb::dict& keywords) {
    Call call(keywords);
    const RerankOptions options = parse_rerank_options(call);
    const ShardPlan plan =
        call.run([&] { return plan_shards(item_count, dimensions, has_queries, options); });
    return std::tuple(plan.top, plan.table_width);
  });
  module.def("hash_chunk", [](const Input& data, const nb::dict& keywords) {
    return to_numpy(Call(keywords).run([&] { return hash_chunk(data.make_dataset()); }));
  });
  module.def(
      "find_representatives", [](const Array<std::uint64_t, 1>& hashes, const nb::dict& keywords) {
        Call call(keywords);
        const GraphOptions options = parse_rerank_options(call).graph;
        return to_numpy(call.run([&] { return find_representatives(as_span(hashes), options); }));
      });
  module.def("find_group_representatives", [](const Array<Id, 1>& representative_of,
                                              const Input& table, const nb::dict& keywords) {
    Call call(keywords);
    const GraphOptions options = parse_rerank_options(call).graph;
    return to_numpy(call.run([&] {
      return find_group_representatives(make_shard_input(representative_of, {&table}), options);
    }));
  });
  module.def("select_metric_sample", [](const Array<Id, 1>& representatives) {
    return to_numpy(select_metric_sample(as_span(representatives)));
  });
  module.def("fit_shard_metric", [](const Input& sample, const nb::dict& keywords) {
    Call call(keywords);
    const GraphOptions options = parse_rerank_options(call).graph;
    ShardMetric metric = call.run([&] { return fit_shard_metric(sample.make_dataset(), options); });
    return std::tuple(std::move(metric.parameters), std::move(metric.origin));
  });
  module.def("transform_chunk", [](std::vector<float> parameters, std::vector<double> origin,
                                   const Input& vectors, const nb::dict& keywords) {
    const ShardMetric metric{std::move(parameters), std::move(origin)};
    return to_numpy(
        Call(keywords).run([&] { return transform_chunk(metric, vectors.make_dataset()); }));
  });
  module.def("merge_neighbors", run_merge);
  module.def("rerank_shard", run_shard);
}

}  // namespace twinwalk::python
