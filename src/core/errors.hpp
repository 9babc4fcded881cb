#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "twinwalk/core/error.hpp"

namespace twinwalk {

/// Throws InputError with a formatted message.
template <class... Args>
[[noreturn]] void throw_input_error(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

/// Returns the index of `name` in the `choices` of `option`. Throws InputError if it is absent.
std::size_t find_choice(std::string_view option, std::string_view name,
                        std::span<const std::string_view> choices);

}  // namespace twinwalk
