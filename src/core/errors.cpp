#include "core/errors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

std::size_t find_choice(std::string_view option, std::string_view name,
                        std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, name);
  if (found != choices.end()) return found - choices.begin();
  throw_input_error("{} is '{}'; it must be one of: {}", option, name, fmt::join(choices, ", "));
}

void detail::throw_shape_overflow(std::size_t rows, std::size_t cols) {
  throw_input_error("a {} × {} matrix exceeds the address space", rows, cols);
}

void detail::throw_value_count_mismatch(std::size_t rows, std::size_t cols, std::size_t count) {
  throw_input_error("a {} × {} matrix got {} values, expected {}", rows, cols, count, rows * cols);
}

void detail::throw_slice_out_of_range(std::size_t first, std::size_t count, std::size_t rows) {
  throw_input_error("cannot slice {} rows from row {} of a matrix of {} rows", count, first, rows);
}

void detail::check_row_indices(std::span<const Id> indices, std::size_t row_count,
                               std::string_view name) {
  for (const Id index : indices) {
    if (static_cast<std::size_t>(index) < row_count) continue;
    throw_input_error("{} has no row {}; it has {} rows", name, index, row_count);
  }
}

std::string spell_parameters(std::string_view message,
                             const std::function<std::string(std::string, std::string)>& spell) {
  std::string result;
  for (std::size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    result += message.substr(0, open);
    message.remove_prefix(open + 1);
    const std::size_t close = message.find('`');
    const std::size_t name_end = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
    if (close == std::string_view::npos || name_end == 0 ||
        (name_end != close && message[name_end] != '=')) {
      result += '`';  // a backtick in a file or item name
      continue;
    }
    const std::size_t value_begin = std::min(name_end + 1, close);
    result += spell(std::string(message.substr(0, name_end)),
                    std::string(message.substr(value_begin, close - value_begin)));
    message.remove_prefix(close + 1);
  }
  return result += message;
}

}  // namespace twinwalk
