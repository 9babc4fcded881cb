#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/io/input_file.hpp"
#include "twinwalk/io/items.hpp"

namespace twinwalk {

/// Overrides for the detected format of a text table. A column is given by its header or by its
/// 0-based index; a negative index counts from the end.
struct TableOptions {
  std::optional<bool> header;   ///< whether the table has a header row
  std::optional<char> decimal;  ///< the decimal mark: '.' or ','
  std::string name_column;
  std::string label_column;
  std::vector<std::string> ignore_columns;
  /// Columns to read as features although they look like ids or labels, or "all".
  std::vector<std::string> feature_columns;
};

struct LoadOptions {
  /// What the values represent, if known. With Kind::neighbors they are read as row numbers.
  std::optional<Kind> kind;
  /// The array to read from a MATLAB or .npz file. The path FILE:VARIABLE is equivalent.
  std::string variable;
  TableOptions table;
  /// The expected vector dimension, for example that of the items when loading queries; 0 if
  /// unknown.
  std::size_t features = 0;
  /// The item names that ranked lists refer to. If empty, the first entry of each list may define
  /// them.
  std::vector<std::string> known_names;
  /// Whether the entries of ranked lists in a text file are names or row numbers; see Items::by.
  std::optional<KeyKind> by;
};

/// The contents of a file: `values`, `sparse`, or a neighbor table of `ids` with optional `values`.
struct Contents {
  /// The name that messages use for the file.
  std::string source;
  /// A one-line description of what was read.
  std::string summary;
  /// Memory-mapped, not copied, for a row-major float32 .npy file.
  MatrixView<float> values;
  /// `values` in double precision, if their offset is so large that float32 may lose their
  /// differences.
  MatrixView<double> precise;
  std::optional<SparseMatrix> sparse;
  MatrixView<Id> ids;
  /// The kind of a neighbor table's values, if the file specifies it.
  std::optional<Kind> kind;
  bool squared = false;  ///< whether those values are squared distances
  /// The image size if each row is a grayscale image, else 0.
  std::size_t height = 0;
  std::size_t width = 0;
  /// The column headers of `values`; empty if there are none.
  std::vector<std::string> columns;
  Items items;
};

/// Reads a file in any format of docs/files.md, or standard input if `path` is "-". Throws
/// InputError if the file is unreadable, malformed or ambiguous.
Contents load(const std::filesystem::path& path, const LoadOptions& options = {});
Contents load(const InputFile& file, const LoadOptions& options = {});

/// Returns FILE for a `path` of the form FILE or FILE:VARIABLE.
std::filesystem::path strip_variable_suffix(const std::filesystem::path& path);

/// Converts `contents` to a Dataset, with `options.name` set to `contents.source`. Throws
/// InputError if the values are invalid for their kind.
Dataset to_dataset(Contents contents, DataOptions options = {});

}  // namespace twinwalk
