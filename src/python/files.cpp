#include <array>

#include "core/errors.hpp"
#include "io/csv_dialect.hpp"
#include "python/call.hpp"
#include "twinwalk/io/load.hpp"

namespace twinwalk::python {
namespace {

LoadOptions consume_load_options(Call& call) {
  LoadOptions options;
  call.consume("kind", options.kind, parse_kind);
  call.consume("variable", options.variable);
  call.consume("names", options.known_names);
  call.consume("by", options.by, parse_key_kind);
  call.consume("header", options.table.header);
  call.consume("decimal", options.table.decimal, [](const std::string& separator) {
    constexpr std::array<std::string_view, 2> kSeparators{".", ","};
    return kSeparators.at(find_choice("`decimal`", separator, kSeparators)).front();
  });
  call.consume("name_column", options.table.name_column);
  call.consume("label_column", options.table.label_column);
  call.consume("ignore_columns", options.table.ignore_columns);
  call.consume("feature_columns", options.table.feature_columns);
  return options;
}

nb::dict run_load(nb::handle path, const nb::dict& keywords) {
  Call call(keywords);
  const LoadOptions options = consume_load_options(call);
  Contents contents = call.run([&, file = to_path(path)] { return load(file, options); });
  nb::dict result;
  result["source"] = to_python_string(contents.source);
  result["values"] = to_numpy(contents.values);
  result["float64_values"] = to_numpy(contents.precise);
  result["ids"] = to_numpy(contents.ids);
  if (contents.sparse) result["sparse"] = to_python(std::move(*contents.sparse));
  if (contents.kind) result["kind"] = to_python_string(to_string(*contents.kind));
  result["squared"] = contents.squared;
  result["columns"] = to_python_strings(contents.columns);
  result["names"] = to_python_strings(contents.items.names);
  result["labels"] = to_python_strings(contents.items.labels);
  return result;
}

/// Rejects data frame columns that look like ids or labels, by the rules for text tables.
void check_frame(const std::string& name, const nb::list& column_names,
                 const Array<float, 2>& values) {
  std::vector<TableColumn> columns;
  for (const nb::handle column_name : column_names)
    columns.push_back({columns.size(), from_python_string(column_name)});
  if (columns.size() != values.shape(1)) {
    throw_input_error("{} has {} column names for {} columns", name, columns.size(),
                      values.shape(1));
  }
  try {
    check_features(name, columns, as_matrix_view(values));
  } catch (const InputError& error) {
    // Replace the suggested fix, which follows the last "; " and applies only to files.
    const std::string_view message = error.what();
    throw_input_error("{}; drop the column, or pass the frame's .to_numpy() if it is a feature",
                      message.substr(0, message.rfind("; ")));
  }
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load", run_load);
  module.def("check_frame", check_frame);
  module.def("read_labels", [](nb::handle path, const nb::list& names, const nb::dict& keywords) {
    Call call(keywords);
    Items items{.count = names.size(), .names = from_python_strings(names)};
    call.consume("by", items.by, parse_key_kind);
    return to_python_strings(
        call.run([&, file = to_path(path)] { return read_labels(file, items); }));
  });
}

}  // namespace twinwalk::python
