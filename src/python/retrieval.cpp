#include "core/errors.hpp"
#include "python/call.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "twinwalk/retrieval/distances.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk::python {
namespace {

using Inputs = std::vector<const Input*>;

std::vector<Dataset> make_datasets(const Inputs& inputs) {
  std::vector<Dataset> datasets;
  datasets.reserve(inputs.size());
  for (const Input* input : inputs) datasets.push_back(input->make_dataset());
  return datasets;
}

nb::tuple run_find_neighbors(const Input& data, const Inputs& queries, const nb::dict& keywords) {
  Call call(keywords);
  std::size_t k = 0;
  bool exact = false;
  call.consume("k", k);
  call.consume("exact", exact);
  if (k == 0) throw_input_error("k is 0; it must be at least 1");
  NeighborTable table = call.run([&] {
    return queries.empty()
               ? find_neighbors(data.make_dataset(), k, exact ? Search::exact : Search::automatic)
               : find_neighbors(data.make_dataset(), queries[0]->make_dataset(), k);
  });
  return nb::make_tuple(to_numpy(std::move(table.distances)), to_numpy(std::move(table.ids)));
}

}  // namespace

RerankOptions parse_rerank_options(Call& call) {
  RerankOptions options{.graph = call.consume_graph_options()};
  call.consume_top(options.top);
  call.consume("expand", options.expand);
  return options;
}

void bind_retrieval(nb::module_& module) {
  module.attr("TOP") = RerankOptions().top;
  module.def("rerank", [](const Inputs& views, const Inputs& queries, const nb::dict& keywords) {
    Call call(keywords);
    const RerankOptions options = parse_rerank_options(call);
    return to_python(
        call.run([&] { return rerank(make_datasets(views), make_datasets(queries), options); }));
  });
  module.def("compute_reranked_distances", [](const Input& data, const Input& queries,
                                              const nb::dict& keywords) {
    Call call(keywords);
    const GraphOptions options = call.consume_graph_options();
    return to_numpy(call.run([&] {
      return compute_reranked_distances(data.make_dataset(), queries.make_dataset(), options);
    }));
  });
  module.def("convert_scores_to_distances", [](const Array<float, 2>& scores) {
    return to_numpy(
        Call().run([&] { return convert_scores_to_distances(as_matrix_view(scores)); }));
  });
  module.def("affinity", [](const Input& data, const nb::dict& keywords) {
    Call call(keywords);
    const GraphOptions options = call.consume_graph_options();
    return to_numpy(call.run([&] { return affinity(data.make_dataset(), options); }));
  });
  module.def("sparse_affinity", [](const Input& data, const nb::dict& keywords) {
    Call call(keywords);
    const RerankOptions options = parse_rerank_options(call);
    return to_python(
        call.run([&] { return sparse_affinity(data.make_dataset(), options.top, options.graph); }));
  });
  module.def("find_neighbors", run_find_neighbors);
}

}  // namespace twinwalk::python
