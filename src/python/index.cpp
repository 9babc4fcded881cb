#include "python/call.hpp"
#include "twinwalk/io/index_file.hpp"
#include "twinwalk/io/items.hpp"

namespace twinwalk::python {
namespace {

nb::tuple run_search(const nb::dict& keywords,
                     const std::function<Ranking(SearchOptions)>& search) {
  Call call(keywords);
  SearchOptions options;
  call.consume_top(options.top);
  call.consume("plain", options.plain);
  call.consume("expand", options.expand);
  return to_python(call.run([&] { return search(options); }));
}

nb::dict get_info(const Index& index) {
  const IndexInfo info = Call().run([&] { return index.info(); });
  nb::dict fields;
  fields["items"] = info.items;
  fields["removed"] = info.removed;
  fields["dimensions"] = info.dimensions;
  fields["neighbors"] = info.neighbors;
  fields["metric"] = to_python_string(to_string(info.metric));
  fields["damping"] = info.damping;
  fields["named"] = info.named;
  fields["components"] = info.diagnostics.components;
  fields["largest_component"] = info.diagnostics.largest_component;
  fields["duplicates"] = info.diagnostics.duplicates;
  fields["recall"] = info.diagnostics.recall;
  fields["search"] = to_python_string(info.diagnostics.search);
  return fields;
}

}  // namespace

// An Index that Python holds never changes, so that no thread needs a lock to search it.
void bind_index(nb::module_& module) {
  module.def("build_index", [](const Input& data, const nb::list& names, const nb::dict& keywords) {
    Call call(keywords);
    IndexOptions options;
    call.consume("neighbors", options.neighbors);
    call.consume("damping", options.damping);
    call.consume("exact", options.exact);
    const std::vector<std::string> item_names = from_python_strings(names);
    return call.run([&] { return Index(data.make_dataset(), options, item_names); });
  });
  module.def("open_index", [](nb::handle path) {
    return Call().run([file = to_path(path)] { return open_index(file); });
  });
  module.def("index_from_bytes", [](const nb::bytes& bytes) {
    const InputFile file("the pickled index", {bytes.c_str(), bytes.size()});
    return Call().run([&] { return open_index(file); });
  });
  nb::class_<Index>(module, "Index")
      .def("with_items",
           [](Index index, const Input& data, const nb::list& names, const nb::dict& keywords) {
             const std::vector<std::string> item_names = from_python_strings(names);
             Call(keywords).run_void([&] { index.add(data.make_dataset(), item_names); });
             return index;
           })
      .def("without_items",
           [](Index index, const Array<Id, 1>& items, const nb::dict& keywords) {
             Call(keywords).run_void([&] { index.remove(as_span(items)); });
             return index;
           })
      .def("search",
           [](const Index& index, const Input& queries, const nb::dict& keywords) {
             return run_search(keywords, [&](auto options) {
               return index.search(queries.make_dataset(), options);
             });
           })
      .def("search_items",
           [](const Index& index, const Array<Id, 1>& items, const nb::dict& keywords) {
             return run_search(keywords,
                               [&](auto options) { return index.search(as_span(items), options); });
           })
      .def("save",
           [](const Index& index, nb::handle path, const nb::dict& keywords) {
             Call call(keywords);
             SaveOptions options;
             call.consume("overwrite", options.overwrite);
             call.run_void([&, file = to_path(path)] { save_index(index, file, options); });
           })
      .def("file_versions",
           [](const Index& index) {
             nb::list versions;
             for (const auto& [path, checksum] : index.origin().versions()) {
               versions.append(nb::make_tuple(nb::bytes(path.data(), path.size()), checksum));
             }
             return versions;
           })
      .def("record_file_version",
           [](const Index& index, const nb::bytes& path, std::uint64_t checksum) {
             index.origin().record_version({{path.c_str(), path.size()}, checksum});
           })
      .def("copy_origin",
           [](const Index& index, const Index& source) { index.origin() = source.origin(); })
      .def("to_bytes",
           [](const Index& index) {
             const std::string bytes = Call().run([&] { return serialize_index(index); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("names", [](const Index& index) { return to_python_strings(index.names()); })
      .def("has_numeric_name", [](const Index& index) { return has_numeric_name(index.names()); })
      .def("info", get_info)
      .def("metric", [](const Index& index) { return to_python_string(to_string(index.metric())); })
      .def("size", &Index::size)
      .def("slots", &Index::slots)
      .def("contains", &Index::contains);
  nb::class_<IndexTransaction>(module, "IndexTransaction")
      .def("__init__",
           [](IndexTransaction* self, nb::handle path) {
             Call().run_void([&, file = to_path(path)] { new (self) IndexTransaction(file); });
           })
      .def("commit",
           [](IndexTransaction& transaction, const Index& index) {
             Call().run_void([&] { transaction.commit(index); });
           })
      .def("release", &IndexTransaction::release);
}

}  // namespace twinwalk::python
