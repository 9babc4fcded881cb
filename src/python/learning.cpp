#include <algorithm>

#include "core/errors.hpp"
#include "python/call.hpp"
#include "twinwalk/learning/cluster.hpp"
#include "twinwalk/learning/label.hpp"
#include "twinwalk/learning/locate.hpp"

namespace twinwalk::python {
namespace {

/// `classes` has the class index of each of `rows`. Without `rows` it has one per item, with
/// kNoItem for unlabeled items.
nb::tuple run_label(const Input& data, const std::optional<Array<Id, 1>>& rows,
                    const Array<Id, 1>& classes, const nb::dict& keywords) {
  Call call(keywords);
  const LabelOptions options{call.consume_graph_options()};
  if (rows && rows->size() != classes.size()) {
    throw_input_error("known has {} row indices for {} labels", rows->size(), classes.size());
  }
  std::vector<KnownLabel> known;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes(i) != kNoItem)
      known.push_back({rows ? (*rows)(i) : static_cast<Id>(i), classes(i)});
  }
  Labeling result = call.run([&] {
    const Dataset items = data.make_dataset();
    if (!rows && classes.size() != items.size()) {
      throw_input_error(
          "known has {} labels for {} items; mark each unlabeled item with -1, or pass a dict",
          classes.size(), items.size());
    }
    return label(items, known, options);
  });
  return nb::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.confidence)),
                        to_numpy(std::move(result.shares)));
}

nb::tuple run_cluster(const Input& data, const nb::dict& keywords) {
  Call call(keywords);
  ClusterOptions options{.graph = call.consume_graph_options()};
  call.consume("clusters", options.clusters);
  call.consume("max_clusters", options.max_clusters);
  Clustering result = call.run([&] { return cluster(data.make_dataset(), options); });
  return nb::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.confidence)),
                        result.clusters, to_numpy(std::move(result.embedding)),
                        to_numpy(std::move(result.eigenvalues)));
}

LocateOptions consume_locate_options(Call& call) {
  LocateOptions options;
  call.consume("method", options.method, parse_locate_method);
  call.consume("neighbors", options.neighbors);
  call.consume("damping", options.damping);
  call.consume("repeats", options.repeats);
  call.consume("exact", options.exact);
  return options;
}

nb::tuple to_tuple(Location result) {
  std::vector<Id> roles(result.roles.size());
  std::ranges::transform(result.roles, roles.begin(),
                         [](Role role) { return static_cast<Id>(role); });
  return nb::make_tuple(to_numpy(std::move(result.order)), to_numpy(std::move(result.scores)),
                        to_numpy(std::move(roles)), to_numpy(std::move(result.rejected)),
                        result.dense);
}

nb::tuple run_locate(const Input& data, const Array<Id, 1>& seeds, const nb::dict& keywords) {
  Call call(keywords);
  const LocateOptions options = consume_locate_options(call);
  std::optional<std::size_t> first;
  call.consume("first", first);
  return to_tuple(call.run([&] {
    return first ? locate_first(data.make_dataset(), *first, options)
                 : locate(data.make_dataset(), as_span(seeds), options);
  }));
}

nb::list run_locate_lists(const Input& data, const std::vector<std::string>& queries,
                          const std::vector<double>& ranks, const nb::dict& keywords) {
  Call call(keywords);
  const LocateOptions options = consume_locate_options(call);
  std::size_t first = 0;
  call.consume("first", first);
  std::vector<ResultList> lists = group_by_query(queries, ranks);
  for (ResultList& list : lists) list.first = first;
  std::vector<Location> locations = call.run([&] {
    const Dataset items = data.make_dataset();
    if (queries.size() != items.size()) {
      throw_input_error("queries has {} entries, expected one per item ({})", queries.size(),
                        items.size());
    }
    return locate_lists(items, lists, options);
  });
  nb::list results;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    results.append(
        nb::make_tuple(to_numpy(std::move(lists[i].items)), to_tuple(std::move(locations[i]))));
  }
  return results;
}

}  // namespace

void bind_learning(nb::module_& module) {
  nb::list roles;
  for (const Role role : {Role::noise, Role::member, Role::core}) {
    roles.append(to_python_string(to_string(role)));
  }
  module.attr("ROLES") = roles;
  module.def("label", run_label, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("cluster", run_cluster);
  module.def("locate", run_locate);
  module.def("locate_lists", run_locate_lists);
}

}  // namespace twinwalk::python
