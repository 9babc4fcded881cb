#include "cli/command.hpp"

#include <charconv>
#include <sstream>
#include <utility>

#include "core/errors.hpp"

namespace twinwalk::cli {
namespace {

template <class T>
bool parse_number(const std::string& text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

void assign_value(const std::string&, const std::string& text, std::string& target) {
  target = text;
}

void assign_value(const std::string& option, const std::string& text, std::size_t& target) {
  target = parse_count(option, text);
}

void assign_value(const std::string& option, const std::string& text, double& target) {
  if (!parse_number(text, target)) throw_input_error("{} is '{}'; expected a number", option, text);
}

void assign_value(const std::string&, const std::string& text, std::vector<std::string>& target) {
  std::istringstream stream(text);
  for (std::string token; std::getline(stream, token, ',');) target.push_back(token);
}

template <class T>
void assign_value(const std::string& option, const std::string& text, std::optional<T>& target) {
  assign_value(option, text, target.emplace());
}

}  // namespace

std::size_t parse_count(const std::string& option, const std::string& text) {
  std::size_t count = 0;
  if (!parse_number(text, count)) {
    throw_input_error("{} is '{}'; expected a non-negative integer", option, text);
  }
  return count;
}

Command& Command::add_subcommand(std::string name, std::string summary) {
  return subcommands.emplace_back(Command{std::move(name), std::move(summary)});
}

Option& Command::add_parsed_option(std::string flags, std::string value_name, std::string help,
                                   Option::Callback callback) {
  return options.emplace_back(Option{std::move(flags), std::move(value_name), std::move(help),
                                     group, Option::Arity::one, false, std::move(callback)});
}

template <class T>
Option& Command::add_option(std::string flags, std::string value_name, T& target,
                            std::string help) {
  auto callback = [&target, name = flags.substr(flags.rfind(',') + 1)](const std::string& text) {
    assign_value(name, text, target);
  };
  Option& result =
      add_parsed_option(std::move(flags), std::move(value_name), std::move(help), callback);
  if (std::is_same_v<T, std::vector<std::string>>) result.arity = Option::Arity::many;
  return result;
}

using std::string;
template Option& Command::add_option(string, string, string&, string);
template Option& Command::add_option(string, string, std::size_t&, string);
template Option& Command::add_option(string, string, double&, string);
template Option& Command::add_option(string, string, std::optional<string>&, string);
template Option& Command::add_option(string, string, std::optional<std::size_t>&, string);
template Option& Command::add_option(string, string, std::optional<double>&, string);
template Option& Command::add_option(string, string, std::vector<string>&, string);

Option& Command::add_positional(string name, string& target, string help) {
  return add_option(std::move(name), "", target, std::move(help));
}

Option& Command::add_positional(string name, std::vector<string>& target, string help) {
  Option& result = add_parsed_option(std::move(name), "", std::move(help),
                                     [&target](const string& text) { target.push_back(text); });
  result.arity = Option::Arity::many;
  return result;
}

Option& Command::add_flag(string flags, bool& target, string help) {
  Option& result = add_parsed_option(std::move(flags), "", std::move(help),
                                     [&target](const string&) { target = true; });
  result.arity = Option::Arity::none;
  return result;
}

}  // namespace twinwalk::cli
