#include <matio.h>

#include <cstring>
#include <mutex>
#include <optional>
#include <system_error>

#include "core/errors.hpp"
#include "io/file_system.hpp"
#include "io/formats.hpp"

namespace twinwalk {
namespace {

// matio and HDF5 keep global state, so one thread at a time uses them.
std::recursive_mutex matio_mutex;
std::string last_error_message;

struct MatioFunctions {
  void* library = load_shared_library(TWINWALK_SONAME_matio, "MATLAB files");
  TWINWALK_IMPORT_FUNCTION(Mat_LogInitFunc);
  TWINWALK_IMPORT_FUNCTION(Mat_Open);
  TWINWALK_IMPORT_FUNCTION(Mat_Close);
  TWINWALK_IMPORT_FUNCTION(Mat_VarReadNextInfo);
  TWINWALK_IMPORT_FUNCTION(Mat_VarReadDataAll);
  TWINWALK_IMPORT_FUNCTION(Mat_VarFree);
  TWINWALK_IMPORT_FUNCTION(Mat_SizeOf);
};

const MatioFunctions& load_matio() {
  static const MatioFunctions functions;
  return functions;
}

// matio reads a truncated version 5 file as if it were padded with zeros.
void check_not_truncated(const InputFile& file) {
  const std::string_view bytes = file.bytes();
  if (bytes.size() < 128) throw_input_error("{} is truncated inside its header", file.name());
  if (bytes.starts_with("MATLAB 7.3")) return;
  for (std::size_t offset = 128; offset < bytes.size();) {
    std::uint32_t length = 0;
    if (offset + 8 <= bytes.size()) std::memcpy(&length, bytes.data() + offset + 4, 4);
    offset += std::size_t{8} + (bytes[126] == 'M' ? __builtin_bswap32(length) : length);
    if (offset > bytes.size()) throw_input_error("{} is truncated inside a variable", file.name());
  }
}

class MatFile {
 public:
  explicit MatFile(const InputFile& file) : name_(file.name()), size_(file.bytes().size()) {
    const std::scoped_lock lock(matio_mutex);
    // matio opens only paths, and HDF5 only those that resolve.
    std::optional<TemporaryFile> temporary_file;
    try {
      if (!file.mapped()) temporary_file.emplace(file.bytes());
    } catch (const std::system_error& error) {
      throw_input_error(
          "cannot copy {} to a temporary file: {}; pass it as an uncompressed regular file", name_,
          error.code().message());
    }
    const std::string& path = temporary_file ? temporary_file->path() : name_;
    last_error_message.clear();
    load_matio().Mat_LogInitFunc("twinwalk",
                                 [](int, char* message) { last_error_message = message; });
    mat_ = load_matio().Mat_Open(path.c_str(), MAT_ACC_RDONLY);
    if (mat_ == nullptr)
      throw_input_error("{} is truncated or corrupt: matio cannot open it", name_);
    while (matvar_t* variable = load_matio().Mat_VarReadNextInfo(mat_))
      variables_.push_back(variable);
  }
  MatFile(const MatFile&) = delete;
  MatFile& operator=(const MatFile&) = delete;
  ~MatFile() {
    const std::scoped_lock lock(matio_mutex);
    for (matvar_t* variable : variables_) matio_.Mat_VarFree(variable);
    matio_.Mat_Close(mat_);
  }

  const std::vector<matvar_t*>& variables() const { return variables_; }
  std::string get_source_name(const matvar_t& variable) const {
    return name_ + ":" + variable.name;
  }

  void read(matvar_t& variable) {
    const std::scoped_lock lock(matio_mutex);
    const bool is_sparse = variable.class_type == MAT_C_SPARSE;
    if (variable.isComplex != 0 || variable.class_type < MAT_C_SPARSE ||
        variable.class_type > MAT_C_UINT64) {
      throw_input_error("{} is not a matrix of real numbers", get_source_name(variable));
    }
    double bytes = 8;
    for (int axis = is_sparse ? 1 : 0; axis < variable.rank; ++axis) {
      bytes *= static_cast<double>(variable.dims[axis]);
    }
    check_expansion(get_source_name(variable), size_, bytes);
    last_error_message.clear();
    if (variable.data == nullptr) load_matio().Mat_VarReadDataAll(mat_, &variable);
    if (variable.data == nullptr || !last_error_message.empty()) {
      throw_input_error("{} is empty or corrupt: {}", get_source_name(variable),
                        last_error_message.substr(0, last_error_message.find('\n')));
    }
  }

 private:
  const MatioFunctions& matio_ = load_matio();
  std::string name_;
  std::size_t size_;
  mat_t* mat_ = nullptr;
  std::vector<matvar_t*> variables_;
};

Array make_array(const std::shared_ptr<MatFile>& file, const matvar_t& variable, const void* data,
                 std::vector<std::size_t> shape) {
  const matio_types type = variable.data_type;
  const bool is_floating_point = type == MAT_T_SINGLE || type == MAT_T_DOUBLE;
  const bool is_signed =
      type == MAT_T_INT8 || type == MAT_T_INT16 || type == MAT_T_INT32 || type == MAT_T_INT64;
  Array array{.source = file->get_source_name(variable),
              .shape = std::move(shape),
              .type = is_floating_point ? 'f' : (is_signed ? 'i' : 'u'),
              .item_size = load_matio().Mat_SizeOf(type),
              .column_major = true,
              .owner = file};
  check_shape(array.source, array.rows(), array.cols());
  array.bytes = {static_cast<const char*>(data), array.rows() * array.cols() * array.item_size};
  if (array.bytes.empty()) throw_input_error("{} is empty", array.source);
  return array;
}

SparseMatrix make_sparse_matrix(const std::shared_ptr<MatFile>& file, const matvar_t& variable) {
  const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
  const MatrixView<double> values =
      make_array(file, variable, sparse.data, {sparse.ndata}).as<double>();
  const std::string source = file->get_source_name(variable);
  const std::vector<SparseEntry> entries = expand_compressed(
      source, {reinterpret_cast<const Id*>(sparse.jc), sparse.njc},
      {reinterpret_cast<const Id*>(sparse.ir), sparse.nir}, values.values(), true);
  return build_sparse_matrix(source, variable.dims[0], variable.dims[1], entries);
}

}  // namespace

std::vector<Variable> read_matlab(const InputFile& input) {
  check_not_truncated(input);
  const auto file = std::make_shared<MatFile>(input);
  std::vector<Variable> variables;
  for (matvar_t* stored : file->variables()) {
    if (stored->name == nullptr || stored->dims == nullptr || stored->rank < 2) continue;
    Variable& variable = variables.emplace_back();
    variable.name = stored->name;
    variable.shape.assign(stored->dims, stored->dims + stored->rank);
    variable.is_numeric = stored->class_type >= MAT_C_SPARSE && stored->class_type <= MAT_C_UINT64;
    if (stored->class_type == MAT_C_SPARSE) {
      variable.read_sparse = [file, stored] {
        file->read(*stored);
        return make_sparse_matrix(file, *stored);
      };
    } else {
      variable.read_dense = [file, stored, shape = variable.shape] {
        file->read(*stored);
        return make_array(file, *stored, stored->data, shape);
      };
    }
  }
  return variables;
}

}  // namespace twinwalk
