#include <zip.h>

#include <algorithm>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "io/formats.hpp"

namespace twinwalk {
namespace {

class ZipArchive {
 public:
  explicit ZipArchive(InputFile file) : file_(std::move(file)) {
    zip_source_t* source =
        zip_source_buffer_create(file_.bytes().data(), file_.bytes().size(), 0, nullptr);
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!zip_) {
      zip_source_free(source);
      throw_input_error("{} is truncated or corrupt: it is not a complete zip archive",
                        file_.name());
    }
  }

  std::size_t size() const { return zip_get_num_entries(zip_.get(), 0); }

  std::string name(std::size_t member) const {
    const char* name = zip_get_name(zip_.get(), member, 0);
    return name != nullptr ? name : "";
  }

  /// Returns the first `max_bytes` bytes of the member.
  InputFile read(std::size_t member, std::size_t max_bytes = SIZE_MAX) const {
    std::string source = file_.name() + ":" + std::filesystem::path(name(member)).stem().string();
    zip_stat_t stat;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream(
        zip_fopen_index(zip_.get(), member, 0), zip_fclose);
    if (!stream || zip_stat_index(zip_.get(), member, 0, &stat) != 0) {
      throw_input_error("cannot read {}: {}", source, zip_strerror(zip_.get()));
    }
    const std::size_t requested_bytes = std::min<std::size_t>(stat.size, max_bytes);
    check_expansion(source, file_.bytes().size(), static_cast<double>(requested_bytes));
    std::string bytes;
    bytes.reserve(requested_bytes);
    bool is_valid = true;
    while (is_valid && bytes.size() < requested_bytes) {
      check_cancelled();
      const std::size_t chunk_bytes =
          std::min<std::size_t>(requested_bytes - bytes.size(), 1 << 22);
      bytes.resize(bytes.size() + chunk_bytes);
      is_valid = zip_fread(stream.get(), bytes.data() + bytes.size() - chunk_bytes, chunk_bytes) ==
                 static_cast<zip_int64_t>(chunk_bytes);
    }
    char past_end = 0;  // libzip verifies the checksum when a read reaches the end
    if (!is_valid || (requested_bytes == stat.size && zip_fread(stream.get(), &past_end, 1) != 0)) {
      throw_input_error("{} is corrupt: its data does not match its size or checksum", source);
    }
    return {std::move(source), std::move(bytes)};
  }

 private:
  InputFile file_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

SparseMatrix read_scipy_sparse(const std::string& source, const std::vector<Variable>& arrays) {
  const auto read_array = [&](std::string_view name) {
    const auto found = std::ranges::find(arrays, name, &Variable::name);
    if (found == arrays.end())
      throw_input_error("{} is a sparse matrix without its '{}'", source, name);
    return found->read_dense();
  };
  const std::string format = read_array("format").to_strings().front();
  if (format != "csr" && format != "csc" && format != "coo") {
    throw_input_error("{} is a sparse matrix in the format '{}'; save it after .tocsr()", source,
                      format);
  }
  const MatrixView<Id> shape = read_array("shape").as<Id>();
  if (shape.values().size() != 2)
    throw_input_error("{} is a sparse array without two axes", source);
  const MatrixView<double> values = read_array("data").as<double>();

  std::vector<SparseEntry> entries;
  if (format == "coo") {
    const MatrixView<Id> rows = read_array("row").as<Id>();
    const MatrixView<Id> columns = read_array("col").as<Id>();
    if (rows.rows() != values.rows() || columns.rows() != values.rows()) {
      throw_input_error(
          "{} is corrupt: its sparse matrix has {} row indices, {} column indices and {} values",
          source, rows.rows(), columns.rows(), values.rows());
    }
    for (std::size_t k = 0; k < values.rows(); ++k) {
      entries.push_back({rows(k, 0), columns(k, 0), values(k, 0)});
    }
  } else {
    entries = expand_compressed(source, read_array("indptr").as<Id>().values(),
                                read_array("indices").as<Id>().values(), values.values(),
                                format == "csc");
  }
  return build_sparse_matrix(source, shape.values()[0], shape.values()[1], entries);
}

}  // namespace

std::vector<Variable> read_npz(const InputFile& file) {
  constexpr std::size_t kMaxArrayCount = 1000;
  const auto archive = std::make_shared<const ZipArchive>(file);
  std::vector<Variable> variables;
  for (std::size_t member = 0; member < archive->size(); ++member) {
    const std::string name = archive->name(member);
    if (name.ends_with(".pkl")) {
      throw_input_error("{} holds pickled data, which is never loaded; save it with numpy.save",
                        file.name());
    }
    if (name == "xl/workbook.xml")
      throw_input_error("{} is a workbook; save the sheet as CSV", file.name());
    if (!name.ends_with(".npy")) continue;
    if (variables.size() == kMaxArrayCount) {
      throw_input_error("{} holds more than the limit of {} arrays", file.name(), kMaxArrayCount);
    }
    Variable& variable = variables.emplace_back();
    variable.name = name.substr(0, name.size() - 4);
    variable.read_dense = [archive, member] { return read_npy(archive->read(member)); };
    const InputFile prefix = archive->read(member, 4096);
    try {
      Array array;
      read_npy_header(prefix.name(), prefix.bytes(), array);
      variable.shape = array.shape;
      variable.is_text = array.is_text();
      variable.is_numeric = !variable.is_text;
    } catch (const InputError&) {
      variable.is_numeric = false;  // reading the variable reports the error
    }
  }
  const auto has_variable = [&](std::string_view name) {
    return std::ranges::find(variables, name, &Variable::name) != variables.end();
  };
  if (!has_variable("format") || !has_variable("shape") || !has_variable("data")) return variables;
  return {{.name = "matrix", .is_numeric = true, .read_sparse = [source = file.name(), variables] {
             return read_scipy_sparse(source, variables);
           }}};
}

}  // namespace twinwalk
