#include "twinwalk/io/write.hpp"

#include <fmt/core.h>

#include "core/errors.hpp"
#include "io/npz_writer.hpp"
#include "io/text_writer.hpp"

namespace twinwalk {
namespace {

void write_text_matrix(OutputFile& file, const MatrixView<float>& matrix, char delimiter,
                       std::span<const std::string> names) {
  if (!names.empty()) {
    file.write("name");
    for (std::size_t j = 0; j < matrix.cols(); ++j) file.write(fmt::format(",v{}", j));
    file.write("\n");
  }
  write_rows(file, matrix.rows(), matrix.cols(), [&](std::size_t i, std::string& text) {
    if (!names.empty()) text += escape_csv_field(names[i]) + delimiter;
    for (const float value : matrix.row(i)) {
      append_number(text, value);
      text += delimiter;
    }
    text.back() = '\n';
  });
}

void write_matrix_market_array(OutputFile& file, const MatrixView<float>& matrix) {
  file.write(fmt::format("%%MatrixMarket matrix array real general\n{} {}\n", matrix.rows(),
                         matrix.cols()));
  write_rows(file, matrix.cols(), matrix.rows(), [&](std::size_t j, std::string& text) {
    for (std::size_t i = 0; i < matrix.rows(); ++i) {
      append_number(text, matrix(i, j));
      text += '\n';
    }
  });
}

void write_matrix_market_coordinates(OutputFile& file, const SparseMatrix& matrix) {
  file.write(fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", matrix.rows(),
                         matrix.cols, matrix.values.size()));
  write_rows(file, matrix.rows(), matrix.values.size() / (matrix.rows() + 1),
             [&](std::size_t i, std::string& text) {
               for (std::size_t k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k) {
                 append_number(text, static_cast<Id>(i + 1));
                 append_number(text += ' ', matrix.columns[k] + 1);
                 append_number(text += ' ', static_cast<float>(matrix.values[k]));
                 text += '\n';
               }
             });
}

}  // namespace

void write_csv(OutputFile& file, std::span<const Column> columns) {
  for (const Column& column : columns) {
    file.write(escape_csv_field(column.header) + (&column == &columns.back() ? '\n' : ','));
  }
  const std::size_t row_count =
      std::visit([](const auto& values) { return values.size(); }, columns.front().values);
  write_rows(file, row_count, columns.size(), [&](std::size_t i, std::string& text) {
    for (const Column& column : columns) {
      std::visit(
          [&]<class T>(const std::vector<T>& values) {
            if constexpr (std::is_same_v<T, std::string>) {
              text += escape_csv_field(values[i]);
            } else {
              append_number(text, values[i]);
            }
          },
          column.values);
      text += ',';
    }
    text.back() = '\n';
  });
  file.commit();
}

void write_lines(OutputFile& file, std::span<const std::string> lines) {
  for (const std::string& line : lines) file.write(remove_line_breaks(line) + '\n');
  file.commit();
}

void write_npy(OutputFile& file, std::span<const Id> values) {
  file.write(make_npy_header("<i4", {values.size()}));
  file.write(as_byte_view(values));
  file.commit();
}

void write_matrix(OutputFile& file, const MatrixView<float>& matrix,
                  std::span<const std::string> names) {
  const std::string extension = get_extension(file.path());
  if (extension == ".npz") {
    NpzWriter archive(file);
    archive.begin_array("values", "<f4", {matrix.rows(), matrix.cols()});
    archive.write(as_byte_view(matrix.values()));
    archive.add_strings("names", names);
    return archive.commit();
  }
  if (extension == ".npy") {
    file.write(make_npy_header("<f4", {matrix.rows(), matrix.cols()}));
    file.write(as_byte_view(matrix.values()));
  } else if (extension == ".mtx") {
    write_matrix_market_array(file, matrix);
  } else if (extension == ".csv") {
    write_text_matrix(file, matrix, ',', names);
  } else if (extension == ".txt") {
    write_text_matrix(file, matrix, ' ', {});
  } else {
    throw_input_error("{}: unsupported extension for a matrix; use .npy, .npz, .mtx, .csv or .txt",
                      file.path().string());
  }
  file.commit();
}

void write_sparse(OutputFile& file, const SparseMatrix& matrix) {
  const std::string extension = get_extension(file.path());
  if (extension == ".mtx") {
    write_matrix_market_coordinates(file, matrix);
    return file.commit();
  }
  if (extension != ".npz")
    throw_input_error("{}: unsupported extension for a sparse matrix; use .mtx or .npz",
                      file.path().string());
  NpzWriter archive(file);
  const std::size_t shape[] = {matrix.rows(), matrix.cols};
  archive.begin_array("format", "|S3", {});
  archive.write("csr");
  archive.begin_array("shape", "<i8", {2});
  archive.write(as_byte_view(std::span(shape)));
  archive.begin_array("indptr", "<i8", {matrix.offsets.size()});
  archive.write(as_byte_view(std::span(matrix.offsets)));
  archive.begin_array("indices", "<i4", {matrix.columns.size()});
  archive.write(as_byte_view(std::span(matrix.columns)));
  archive.begin_array("data", "<f8", {matrix.values.size()});
  archive.write(as_byte_view(std::span(matrix.values)));
  archive.commit();
}

}  // namespace twinwalk
