#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/command_context.hpp"
#include "twinwalk/core/dataset.hpp"
#include "twinwalk/graph/graph.hpp"
#include "twinwalk/io/items.hpp"
#include "twinwalk/io/load.hpp"
#include "twinwalk/vision/describe.hpp"

// The options that commands share, and the loader of their DATA argument.
namespace twinwalk::cli {

/// The help text of a DATA argument.
inline constexpr const char* kDataHelp =
    "The items, one per row: .npy, .npz, .mat, CSV or other text, .fvecs, .mtx, IDX; - for "
    "standard "
    "input; or a directory of images";

struct InputOptions {
  DataOptions data;
  LoadOptions load;
  std::string names;   ///< the path given to --names
  std::string labels;  ///< the path given to --labels, for commands that add that option
  DescribeOptions describe_options;
  /// False if the input must be comparable with items whose descriptors were computed separately.
  bool allows_directory = true;
  std::string thumbnail_directory;  ///< the path given to --pictures, likewise
  bool has_explicit_metric = false;
  /// For queries: the items' feature names, into whose order the query columns are permuted.
  std::vector<std::string> column_names;
  std::optional<KeyKind> by;  ///< the value of --by
};

struct Input {
  Dataset data;
  Items items;
  /// The feature names of a table that has a header.
  std::vector<std::string> column_names;
};

/// Adds --by name|row.
void add_key_kind_option(Command& command, std::optional<KeyKind>& by);

/// Adds --kind, --metric, --squared, --names, --by, --variable and the options for text tables.
void add_input_options(Command& command, InputOptions& options);

/// Adds --neighbors, --damping, --exact, --preset and --dominant.
void add_graph_options(Command& command, GraphOptions& options);

/// Adds --top N|all.
void add_top_option(Command& command, std::size_t& top, std::string help);

/// Sets `items.thumbnail` from the images in `directory`. Named items are matched by file name,
/// with or without the extension; unnamed items are matched in sorted order.
void add_thumbnails(const std::string& directory, Items& items);

/// Reads DATA with its names and labels, and logs a summary.
Input load_input(CommandContext& context, const std::string& path, const InputOptions& options);

}  // namespace twinwalk::cli
