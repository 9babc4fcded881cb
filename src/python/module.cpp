// The extension module twinwalk._core, which python/twinwalk wraps. _core.pyi is its type stub.
#include "core/validation.hpp"
#include "python/call.hpp"

NB_MODULE(_core, module) {
  using namespace twinwalk;
  using namespace twinwalk::python;

  nb::set_leak_warnings(false);  // objects still referenced at interpreter exit are not leaks
  nb::register_exception_translator(translate_exception);
  module.attr("VERSION") = TWINWALK_VERSION;
  module.def("library_seconds", Call::get_library_seconds);

  const nb::class_<Input> input_class(module, "Input");
  // `original` is the array that `values` was rounded from, or None.
  module.def(
      "make_input",
      [](std::optional<Array<float, 2>> values, std::optional<Array<Id, 2>> ids,
         std::optional<CooMatrix> coo, const nb::dict& data_options, nb::handle original) {
        Input input{std::move(values), std::move(ids), std::move(coo)};
        if (!original.is_none() && input.values &&
            has_large_offset(as_matrix_view(*input.values))) {
          input.float64_values =
              nb::cast<Array<double, 2>>(original.attr("astype")("float64", "C"));
        }
        Call call(data_options);
        call.consume("name", input.options.name);
        call.consume("kind", input.options.kind, parse_kind);
        call.consume("metric", input.options.metric, parse_metric);
        call.consume("squared", input.options.squared);
        call.consume("is_query", input.options.is_query);
        return input;
      },
      nb::arg("values").none(), nb::arg("ids").none(), nb::arg("coo").none(),
      nb::arg("data_options"), nb::arg("original") = nb::none());

  bind_files(module);
  bind_index(module);
  bind_learning(module);
  bind_metrics(module);
  bind_retrieval(module);
  bind_sharding(module);
  bind_vision(module);
}
