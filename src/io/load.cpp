#include "twinwalk/io/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "core/validation.hpp"
#include "io/formats.hpp"
#include "io/text_parsing.hpp"
#include "twinwalk/io/images.hpp"
#include "twinwalk/io/output_file.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using Variables = std::vector<Variable>;

const Variable* find_variable(const Variables& variables,
                              std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(variables, name, &Variable::name);
    if (found != variables.end() && (found->is_numeric || found->is_text)) return &*found;
  }
  return nullptr;
}

const Variable* find_name_variable(const Variables& variables) {
  return find_variable(variables, {"names"});
}

const Variable* find_label_variable(const Variables& variables) {
  return find_variable(variables, {"labels", "label", "gnd", "y", "Y"});
}

std::size_t count_nonsingleton_axes(const Variable& variable) {
  return std::ranges::count_if(variable.shape, [](std::size_t extent) { return extent > 1; });
}

// Returns the variable that `opened` names, or else the only one for which `is_candidate` holds.
const Variable& choose_variable(const Variables& variables, const OpenedFile& opened,
                                bool (*is_candidate)(const Variable&)) {
  const std::string& source = opened.file.name();
  if (variables.empty()) throw_input_error("{} holds no arrays, or is corrupt", source);
  std::vector<std::string> descriptions;
  std::vector<const Variable*> candidates;
  for (const Variable& variable : variables) {
    if (variable.name == opened.variable) return variable;
    if (is_candidate(variable) || variables.size() == 1) candidates.push_back(&variable);
    descriptions.push_back(fmt::format("{} ({})", variable.name, fmt::join(variable.shape, " × ")));
  }
  if (!opened.variable.empty()) {
    throw_input_error("{} has no variable '{}'; it holds {}", source, opened.variable,
                      fmt::join(descriptions, ", "));
  }
  if (candidates.size() != 1) {
    throw_input_error("{0} holds {1}; name the one to use with `variable` NAME, or as {0}:NAME",
                      source, fmt::join(descriptions, ", "));
  }
  return *candidates.front();
}

Variables read_variables(const OpenedFile& opened) {
  return opened.format == Format::npz ? read_npz(opened.file) : read_matlab(opened.file);
}

Array read_array(const OpenedFile& opened) {
  if (opened.format == Format::npy) return read_npy(opened.file);
  if (opened.format == Format::idx) return read_idx(opened.file);
  return read_vecs(opened.file, opened.extension[1]);
}

// Returns a small grayscale PNG of `values`, with the minimum black and the maximum white.
std::string encode_thumbnail(std::span<const float> values, std::size_t width) {
  constexpr std::size_t kMaxThumbnailWidth = 96;
  const std::size_t stride = 1 + width / kMaxThumbnailWidth;
  Image image = Image::make_blank(width / stride, values.size() / width / stride, 1);
  const auto [min_value, max_value] = std::ranges::minmax(values);
  for (std::size_t k = 0; k < image.pixels.size(); ++k) {
    const float intensity =
        (values[(k / image.width * width + k % image.width) * stride] - min_value) /
        (max_value - min_value);
    image.pixels[k] = intensity > 0 ? static_cast<std::uint8_t>(255 * intensity) : 0;
  }
  return encode_png(image);
}

Contents convert_array(Array array, const LoadOptions& options) {
  if (array.shape.size() == 1 &&
      (array.rows() == options.features || options.kind == Kind::neighbors)) {
    array.shape = {1, array.rows()};
  }
  Contents contents{.source = array.source};
  if (options.kind == Kind::neighbors) {
    contents.ids = array.as<Id>();
  } else {
    contents.values = array.as<float>();
    const bool exceeds_float_precision = array.item_size > (array.type == 'f' ? 4 : 2);
    if (exceeds_float_precision && has_large_offset(contents.values))
      contents.precise = array.as<double>();
  }
  if (array.shape.size() == 3 && !contents.values.empty()) {
    const auto [short_side, long_side] = std::minmax(array.shape[1], array.shape[2]);
    if (short_side >= 8 && long_side <= 2 * short_side) {
      contents.height = array.shape[1];
      contents.width = array.shape[2];
      contents.items.thumbnail = [values = contents.values, width = contents.width](Id item) {
        return encode_thumbnail(values.row(item), width);
      };
    }
  }
  contents.summary = fmt::format("{} {}", fmt::join(array.shape, " × "), array.get_type_name());
  return contents;
}

// Reads row numbers with their distances or scores, as faiss and rerank write them.
std::optional<Contents> read_neighbor_table(const Variables& variables) {
  const Variable* ids = find_variable(variables, {"ids", "I", "indices", "neighbors"});
  const Variable* values = find_variable(variables, {"distances", "D", "scores", "similarities"});
  if (!ids || !values || !ids->read_dense || !values->read_dense || ids->shape.size() != 2 ||
      ids->shape != values->shape) {
    return std::nullopt;
  }
  const bool is_similarity = values->name.starts_with('s');
  Contents contents{.values = values->read_dense().as<float>(),
                    .ids = ids->read_dense().as<Id>(),
                    .kind = is_similarity ? Kind::similarities : Kind::distances,
                    .squared = values->name == "D"};
  contents.summary =
      fmt::format("{} lists of {} with {}{}", ids->shape[0], ids->shape[1],
                  contents.squared ? "faiss's D" : "", contents.squared ? "" : values->name);
  return contents;
}

Contents convert_variables(const OpenedFile& opened, const LoadOptions& options) {
  const Variables variables = read_variables(opened);
  Contents contents;
  if (auto table = opened.variable.empty() ? read_neighbor_table(variables) : std::nullopt) {
    contents = std::move(*table);
  } else {
    const auto is_matrix = +[](const Variable& variable) {
      return variable.is_numeric && count_nonsingleton_axes(variable) > 1;
    };
    const auto has_rows =
        +[](const Variable& variable) { return variable.is_numeric && variable.shape.size() > 1; };
    const Variable& selected = choose_variable(
        variables, opened, std::ranges::any_of(variables, is_matrix) ? is_matrix : has_rows);
    if (selected.read_sparse) return {.sparse = selected.read_sparse()};
    contents = convert_array(selected.read_dense(), options);
  }
  const std::size_t rows = std::max(contents.values.rows(), contents.ids.rows());
  const auto read_metadata = [&](const Variable* variable, std::vector<std::string>& strings,
                                 const char* role) {
    if (!variable || !variable->read_dense || count_nonsingleton_axes(*variable) > 1 ||
        variables.size() == 1 || variable->name == opened.variable ||
        std::ranges::count(variable->shape, rows) == 0) {
      return;
    }
    strings = variable->read_dense().to_strings();
    strings.resize(rows);
    contents.summary += fmt::format(", {} from '{}'", role, variable->name);
  };
  read_metadata(find_name_variable(variables), contents.items.names, "names");
  if (opened.variable.empty())
    read_metadata(find_label_variable(variables), contents.items.labels, "labels");
  return contents;
}

Contents read_contents(const OpenedFile& opened, const LoadOptions& options) try {
  switch (opened.format) {
    case Format::npz:
    case Format::matlab:
      return convert_variables(opened, options);
    case Format::matrix_market:
      return read_matrix_market(opened.file);
    case Format::text:
      return options.kind == Kind::neighbors ? read_ranked_lists(opened.file, options)
                                             : read_table(opened.file, options);
    default:
      return convert_array(read_array(opened), options);
  }
} catch (const LineTooLongError& error) {
  throw_input_error("{}, {}", opened.file.name(), error.what());
}

Contents load_opened(OpenedFile opened, const LoadOptions& options) {
  if (opened.variable.empty()) opened.variable = options.variable;
  Contents contents = read_contents(opened, options);
  if (contents.source.empty()) contents.source = opened.file.name();
  contents.items.count = std::max(contents.values.rows(), contents.ids.rows());
  if (const auto& sparse = contents.sparse) {
    contents.items.count = sparse->rows();
    contents.summary =
        fmt::format("{} × {} with {} entries", sparse->rows(), sparse->cols, sparse->values.size());
  } else if (contents.summary.empty()) {
    contents.summary = fmt::format("{} × {}", contents.values.rows(), contents.values.cols());
  }
  contents.summary = fmt::format("read {}: {}", contents.source, contents.summary);
  return contents;
}

Format detect_format(const InputFile& file, const std::string& extension) {
  const std::string_view signature = file.bytes().substr(0, 32);
  if (signature.empty()) throw_input_error("{} is empty", file.name());
  if (extension == ".fvecs" || extension == ".ivecs" || extension == ".bvecs") return Format::vecs;
  if (signature.starts_with("\x93NUMPY")) return Format::npy;
  if (signature.starts_with("PK\3\4") || signature.starts_with("PK\5\6")) return Format::npz;
  if (signature.starts_with("MATLAB 5.0 MAT") || signature.starts_with("MATLAB 7.3 MAT")) {
    return Format::matlab;
  }
  if (to_lower_case(signature).find("%matrixmarket") < 5) return Format::matrix_market;
  if (signature.starts_with("\0\0"sv) && signature.size() > 2 && signature[2] >= 8 &&
      signature[2] <= 14) {
    return Format::idx;
  }
  if (signature.starts_with('\x80') && signature.size() > 1 && signature[1] >= 2 &&
      signature[1] <= 5) {
    throw_input_error("{} holds pickled data, which is never loaded; save it with numpy.save",
                      file.name());
  }
  if (extension == ".npy" || extension == ".npz" || extension == ".mat" || extension == ".mtx") {
    throw_input_error("{} does not begin as a {} file does; it is corrupt or misnamed", file.name(),
                      extension);
  }
  return Format::text;
}

}  // namespace

OpenedFile open_and_detect_format(const InputFile& file) {
  const fs::path name = file.name();
  OpenedFile opened{.file = file, .extension = get_extension(name)};
  if (file.bytes().starts_with("\x1F\x8B\x08")) {
    opened.file = decompress_gzip(file);
    if (opened.extension == ".gz") opened.extension = get_extension(name.stem());
  }
  opened.format = detect_format(opened.file, opened.extension);
  return opened;
}

OpenedFile open_and_detect_format(const fs::path& path) {
  const fs::path file = strip_variable_suffix(path);
  OpenedFile opened = open_and_detect_format(InputFile(file));
  if (file != path) opened.variable = path.string().substr(file.string().size() + 1);
  return opened;
}

std::optional<Array> read_list_array(const OpenedFile& opened, bool prefer_names) {
  if (opened.format == Format::text || opened.format == Format::matrix_market) return std::nullopt;
  if (opened.format != Format::npz && opened.format != Format::matlab) return read_array(opened);
  const Variables variables = read_variables(opened);
  const Variable* selected =
      prefer_names ? find_name_variable(variables) : find_label_variable(variables);
  if (!selected || !opened.variable.empty()) {
    selected = &choose_variable(variables, opened, [](const Variable& variable) {
      return (variable.is_numeric || variable.is_text) && count_nonsingleton_axes(variable) == 1;
    });
  }
  if (!selected->read_dense)
    throw_input_error("{} is a sparse matrix, expected a list", opened.file.name());
  return selected->read_dense();
}

void check_not_ranked_lists(const std::string& source, const MatrixView<float>& values) {
  const std::size_t rows = std::min<std::size_t>(values.rows(), 1000);
  bool begins_with_self = values.cols() >= 3 && rows >= 5;
  for (std::size_t i = 0; i < rows; ++i) {
    std::vector<float> row(values.row(i).begin(), values.row(i).end());
    begins_with_self = begins_with_self && row.front() == static_cast<float>(i);
    std::erase(row, kNoItem);
    for (const float id : row) {
      if (!(id >= 0 && id <= static_cast<float>(values.rows()) && id == std::floor(id))) return;
    }
    std::ranges::sort(row);
    if (std::ranges::adjacent_find(row) != row.end()) return;
  }
  if (begins_with_self || (values.cols() >= 5 && rows >= 20)) {
    throw_input_error(
        "{} looks like lists of row numbers; specify its kind with `kind=neighbors` or vectors",
        source);
  }
}

fs::path strip_variable_suffix(const fs::path& path) {
  const fs::path file = path.string().substr(0, path.string().rfind(':'));
  const std::string extension = get_extension(file);
  std::error_code error;
  return (extension == ".mat" || extension == ".npz") && !fs::exists(path, error) ? file : path;
}

Contents load(const fs::path& path, const LoadOptions& options) {
  return load_opened(open_and_detect_format(path), options);
}

Contents load(const InputFile& file, const LoadOptions& options) {
  return load_opened(open_and_detect_format(file), options);
}

Dataset to_dataset(Contents contents, DataOptions options) {
  options.name = contents.source;
  if (contents.sparse) return Dataset(std::move(*contents.sparse), std::move(options));
  if (contents.ids.empty()) {
    if (!options.kind) check_not_ranked_lists(contents.source, contents.values);
    return contents.precise.empty() ? Dataset(contents.values, std::move(options))
                                    : Dataset(contents.precise, std::move(options));
  }
  if (contents.kind && options.kind.value_or(Kind::neighbors) == Kind::neighbors) {
    options.kind = contents.kind;
  }
  options.squared = options.squared || (contents.squared && options.kind == Kind::distances);
  return {contents.ids, contents.values, std::move(options)};
}

}  // namespace twinwalk
