#include "python/call.hpp"

#include <algorithm>
#include <chrono>

#include "core/errors.hpp"
#include "twinwalk/core/run.hpp"

namespace twinwalk::python {
namespace {

using Clock = std::chrono::steady_clock;
thread_local Clock::duration last_call_duration;

template <class T>
void cast_keyword(const char* name, const nb::object& value, T& target, const char* expected) {
  if (value.is_valid() && !nb::try_cast(value, target)) {
    throw_input_error("{} must be {}, got {}", name, expected, nb::repr(value).c_str());
  }
}

/// Prints progress on one line of sys.stderr, and clears the line on destruction.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void update(std::string_view stage, double fraction) {
    const std::string line = fmt::format("{}: {:.0f}%", stage, 100 * fraction);
    width_ = std::max(width_, static_cast<int>(line.size()));
    PySys_WriteStderr("\r%-*s", width_, line.c_str());
  }

  void clear() {
    if (width_ > 0) PySys_WriteStderr("\r%*s\r", std::exchange(width_, 0), "");
  }

 private:
  int width_ = 0;
};

/// Formats the parameters in a library message as Python keyword arguments.
std::string format_keywords(std::string_view message) {
  return spell_parameters(message, [](const std::string& name, const std::string& value) {
    const std::string keyword = name == "as" ? "as_" : name;
    return value.empty() ? keyword : fmt::format("{}='{}'", keyword, value);
  });
}

}  // namespace

Call::Call(const nb::dict& keywords) {
  for (const auto [name, value] : keywords) {
    if (!value.is_none()) keywords_[name] = value;
  }
}

nb::object Call::pop_keyword(const char* name) {
  if (keywords_.empty() || !keywords_.contains(name)) return {};
  nb::object value = keywords_[name];
  nb::del(keywords_[name]);
  return value;
}

void Call::consume(const char* name, bool& target) {
  const nb::object value = pop_keyword(name);
  if (!value.is_valid()) return;
  if (nb::isinstance<nb::str>(value)) cast_keyword(name, value, target, "True or False");
  target = static_cast<bool>(nb::bool_(value));
}

void Call::consume(const char* name, double& target) {
  cast_keyword(name, pop_keyword(name), target, "a number");
}

void Call::consume(const char* name, std::size_t& target) {
  cast_keyword(name, pop_keyword(name), target, "a positive integer");
}

void Call::consume(const char* name, std::string& target) {
  if (const nb::object value = pop_keyword(name); value.is_valid())
    target = from_python_string(value);
}

void Call::consume(const char* name, std::vector<std::string>& target) {
  if (const nb::object value = pop_keyword(name); value.is_valid())
    target = from_python_strings(value);
}

void Call::consume_top(std::size_t& top) {
  const nb::object value = pop_keyword("top");
  if (value.is_valid() && nb::isinstance<nb::str>(value) && from_python_string(value) == "all") {
    top = kAll;
  } else {
    cast_keyword("top", value, top, "a positive integer or 'all'");
  }
}

GraphOptions Call::consume_graph_options() {
  GraphOptions options;
  consume("preset", options.preset, parse_preset);
  consume("neighbors", options.neighbors);
  consume("damping", options.damping);
  consume("dominant", options.dominant);
  consume("exact", options.exact);
  return options;
}

void Call::run_void(const std::function<void()>& work) {
  RunOptions options;
  consume("threads", options.threads);
  const nb::object progress = pop_keyword("progress");
  if (!keywords_.empty()) {
    nb::raise_type_error("unexpected keyword argument %s", nb::repr(keywords_.keys()[0]).c_str());
  }

  ProgressLine line;
  if (progress.is_valid() && static_cast<bool>(nb::bool_(progress))) {
    options.progress = [&](std::string_view stage, double fraction) {
      const nb::gil_scoped_acquire gil;
      if (PyCallable_Check(progress.ptr()) == 0) return line.update(stage, fraction);
      progress(to_python_string(stage), fraction);
    };
  }
  options.log = [&](std::string_view message) {
    const nb::gil_scoped_acquire gil;
    line.clear();
    const nb::object logger = nb::module_::import_("logging").attr("getLogger")("twinwalk");
    logger.attr("warning")("%s", to_python_string(format_keywords(message)));
  };
  options.cancelled = [] {
    const nb::gil_scoped_acquire gil;
    if (gil && PyErr_CheckSignals() != 0) throw nb::python_error();
    return !gil;  // the interpreter is finalizing
  };

  const RunScope scope(std::move(options));
  const nb::gil_scoped_release released;
  const Clock::time_point start = Clock::now();
  work();
  last_call_duration = Clock::now() - start;
}

double Call::get_library_seconds() {
  return std::chrono::duration<double>(last_call_duration).count();
}

void translate_exception(const std::exception_ptr& exception, void* /*unused*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const InputError& error) {
    PyErr_SetObject(PyExc_ValueError, to_python_string(format_keywords(error.what())).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(PyExc_RuntimeError, to_python_string(format_keywords(error.what())).ptr());
  }
}

}  // namespace twinwalk::python
