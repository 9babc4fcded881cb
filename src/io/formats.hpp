#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/array.hpp"
#include "twinwalk/io/input_file.hpp"
#include "twinwalk/io/load.hpp"

// The reader of each file format. All throw InputError for an invalid file.
namespace twinwalk {

enum class Format { npy, npz, matlab, idx, vecs, matrix_market, text };

/// A file, decompressed if it was gzipped, with its detected format.
struct OpenedFile {
  InputFile file;
  Format format = Format::text;
  std::string extension;  ///< without .gz
  std::string variable;   ///< the VARIABLE of FILE:VARIABLE, or empty
};

/// Detects the format from the file's signature, or from its extension if the format has none.
OpenedFile open_and_detect_format(const InputFile& file);
/// The same for a path of the form FILE or FILE:VARIABLE.
OpenedFile open_and_detect_format(const std::filesystem::path& path);

/// Reads the labels, names or row numbers of a binary file; returns nothing for a text file. Among
/// several arrays, `prefer_names` selects that of names instead of that of labels.
std::optional<Array> read_list_array(const OpenedFile& opened, bool prefer_names);

/// Throws InputError if `decompressed_size` exceeds the limit in docs/files.md or the available
/// memory.
void check_expansion(const std::string& source, std::size_t compressed_size,
                     double decompressed_size);
InputFile decompress_gzip(const InputFile& file);

/// Parses the .npy header at the start of `prefix` into `array`. Returns the offset of the values.
std::size_t read_npy_header(const std::string& source, std::string_view prefix, Array& array);
Array read_npy(const InputFile& file);
Array read_idx(const InputFile& file);
/// `type_code` is the first letter of the extension: f, i or b.
Array read_vecs(const InputFile& file, char type_code);

/// A SciPy sparse matrix is returned as one variable.
std::vector<Variable> read_npz(const InputFile& file);
std::vector<Variable> read_matlab(const InputFile& file);

Contents read_matrix_market(const InputFile& file);
/// Reads a text table of numbers, with optional header, names and labels.
Contents read_table(const InputFile& file, const LoadOptions& options);
/// Reads ranked lists from text: one list per line, or the CSV rows that write_ranking writes.
Contents read_ranked_lists(const InputFile& file, const LoadOptions& options);

/// The functions of items.hpp for an opened file. A `count` of 0 means unknown.
std::vector<std::string> read_names(const OpenedFile& opened, std::size_t count);
std::vector<std::string> read_labels(const OpenedFile& opened, const Items& items,
                                     bool allow_missing);
std::vector<Id> read_item_list(const OpenedFile& opened, const Items& items);

/// Throws InputError if `values`, which were not declared to be vectors, look like ranked lists.
void check_not_ranked_lists(const std::string& source, const MatrixView<float>& values);

}  // namespace twinwalk
