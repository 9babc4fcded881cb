#pragma once

#include <functional>

#include "python/convert.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk::python {

/// One library call from Python: parses its keyword arguments, then runs it without the GIL.
class Call {
 public:
  explicit Call(const nb::dict& keywords = {});

  /// Parses the keyword `name` into `target` and marks it as consumed. A keyword that is missing or
  /// None leaves `target` unchanged. Throws InputError if the value has the wrong type.
  void consume(const char* name, bool& target);
  void consume(const char* name, double& target);
  void consume(const char* name, std::size_t& target);
  void consume(const char* name, std::string& target);
  void consume(const char* name, std::vector<std::string>& target);

  template <class T>
  void consume(const char* name, std::optional<T>& target) {
    if (keywords_.contains(name)) consume(name, target.emplace());
  }

  /// Consumes a string-valued keyword, such as an enumerator name, and converts it with `parse`.
  template <class T, class Parse>
  void consume(const char* name, T& target, Parse parse) {
    std::optional<std::string> token;
    consume(name, token);
    if (token) target = parse(*token);
  }

  /// Consumes the keyword "top", which is a count or "all".
  void consume_top(std::size_t& top);
  /// Consumes the keywords that correspond to the fields of GraphOptions.
  GraphOptions consume_graph_options();

  /// Consumes "threads" and "progress", raises TypeError if any keyword remains, and returns
  /// work(). `work` runs without the GIL, and an exception from a signal handler cancels it.
  template <class Work>
  auto run(const Work& work) {
    std::optional<decltype(work())> result;
    run_void([&] { result.emplace(work()); });
    return std::move(*result);
  }
  /// Like run, for `work` without a result.
  void run_void(const std::function<void()>& work);

  /// Returns the time that this thread's last call spent in the library, so that benchmarks can
  /// measure the overhead of the bindings.
  static double get_library_seconds();

 private:
  /// Removes the keyword `name` and returns its value, or an invalid object if it is missing.
  nb::object pop_keyword(const char* name);

  nb::dict keywords_;
};

/// Translates InputError to ValueError, and any other Error to RuntimeError.
void translate_exception(const std::exception_ptr& exception, void* unused);

/// Consumes the keywords of rerank.
RerankOptions parse_rerank_options(Call& call);

}  // namespace twinwalk::python
