#pragma once

#include <string>
#include <utility>

#include "cli/command_context.hpp"
#include "cli/input.hpp"

// Loads a directory of images as DATA.
namespace twinwalk::cli {

/// Returns the JPEG thumbnail that the report shows for `image`.
std::string encode_thumbnail(const Image& image);

/// Computes a descriptor per image. Its relative path is its name, and its subdirectory its label.
Input load_image_input(CommandContext& context, const std::string& directory,
                       const InputOptions& options);

/// Also computes comparable descriptors for `query_path`, an image or a directory. Returns the
/// items and the queries.
std::pair<Input, Input> load_image_input(CommandContext& context, const std::string& directory,
                                         const InputOptions& options, const std::string& query_path,
                                         const InputOptions& query_options);

}  // namespace twinwalk::cli
