#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace twinwalk {

/// A failure that the input did not cause, such as a solver that does not converge or a full disk.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Invalid data or options. The message gives the location, the cause and the fix. It names a
/// parameter between backticks, as `damping` or `kind=distances`; see spell_parameters.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The call stopped because `RunOptions::cancelled` returned true.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

/// Returns an error or log message with each `name` or `name=value` replaced by
/// spell(name, value), so that a front end can show parameters in its own syntax. Names are in
/// snake_case, and `value` is empty if the message gives none.
std::string spell_parameters(
    std::string_view message,
    const std::function<std::string(std::string name, std::string value)>& spell);

}  // namespace twinwalk
