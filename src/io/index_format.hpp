#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "twinwalk/io/input_file.hpp"

// Serialization of the .twx format, which docs/index.md specifies.
namespace twinwalk {

struct IndexState;

/// Passes the serialized `state` to `sink` in chunks, and returns its checksum.
std::uint64_t write_index(const IndexState& state,
                          const std::function<void(std::string_view)>& sink);

/// Throws InputError unless `file` begins with the .twx signature and a supported format version.
void check_index_signature(const InputFile& file);

/// Deserializes `file`. Throws InputError if its size or checksum is wrong.
IndexState read_index_state(const InputFile& file);

/// Returns the checksum at the end of `file` without verifying it, or 0 if `file` is too short.
std::uint64_t read_stored_checksum(const InputFile& file);

}  // namespace twinwalk
