#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace twinwalk {

/// Returns `text`, truncated to at most `max_bytes` at a UTF-8 boundary, and escaped for use in an
/// element or a quoted attribute.
std::string escape_html(std::string_view text, std::size_t max_bytes = 200);

}  // namespace twinwalk
