#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"
#include "twinwalk/io/output_file.hpp"

// Each function writes a complete file and commits it, and throws Error if a write fails.
namespace twinwalk {

/// A column of a CSV table: its header and its values.
struct Column {
  std::string header;
  std::variant<std::vector<std::string>, std::vector<Id>, std::vector<float>> values;
};

/// Writes a header row and the values of `columns`, which must have equal lengths. Text that a
/// spreadsheet would evaluate as a formula is prefixed with an apostrophe, which twinwalk's readers
/// remove.
void write_csv(OutputFile& file, std::span<const Column> columns);

/// Writes one string per line; a line break or tab inside a string becomes a space.
void write_lines(OutputFile& file, std::span<const std::string> lines);

/// Writes a one-dimensional int32 .npy file.
void write_npy(OutputFile& file, std::span<const Id> values);

/// Writes `matrix` in the format of the file's extension: .npy; .npz with the arrays "values" and
/// "names"; .mtx; .csv with a name column; or space-separated .txt, as UDLF uses. `names` is empty
/// or has one entry per row. Throws InputError for another extension.
void write_matrix(OutputFile& file, const MatrixView<float>& matrix,
                  std::span<const std::string> names = {});

/// Writes `matrix` in the format of the file's extension: .mtx, or .npz for scipy.sparse.load_npz.
/// Throws InputError for another extension.
void write_sparse(OutputFile& file, const SparseMatrix& matrix);

}  // namespace twinwalk
