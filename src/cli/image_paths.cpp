#include "cli/image_paths.hpp"

#include <algorithm>
#include <set>

#include "core/errors.hpp"
#include "twinwalk/io/images.hpp"

namespace twinwalk::cli {
namespace {

namespace fs = std::filesystem;

std::string strip_extension(fs::path relative_path) {
  return relative_path.replace_extension().string();
}

// Returns the absolute path, with the symbolic links in its existing prefix resolved.
fs::path resolve_path(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path), ignored);
}

bool is_inside(const fs::path& file, const fs::path& directory) {
  return resolve_path(file).string().starts_with((resolve_path(directory) / "").string());
}

// The output names in use, compared in lower case because some file systems are case-insensitive.
class OutputNameRegistry {
 public:
  explicit OutputNameRegistry(std::initializer_list<std::string_view> suffixes)
      : suffixes_(suffixes) {}

  bool try_reserve(std::string stem) {
    for (char& character : stem) character = std::tolower(static_cast<unsigned char>(character));
    const auto is_reserved = [&](std::string_view suffix) {
      return names_.contains(stem + suffix.data());
    };
    if (std::ranges::any_of(suffixes_, is_reserved)) return false;
    for (const std::string_view suffix : suffixes_) names_.insert(stem + suffix.data());
    return true;
  }

 private:
  std::vector<std::string_view> suffixes_;
  std::set<std::string> names_;
};

void create_output_directory(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error)
    throw_input_error("cannot create the directory {}: {}", directory.string(), error.message());
}

}  // namespace

bool is_directory_path(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

ImageSource open_images(const fs::path& path) {
  if (is_directory_path(path)) return make_directory_image_source(path);
  ImageSource source = make_file_image_source({path});
  source.names = {path.filename().string()};
  return source;
}

fs::path ImageJob::create_output_path(std::size_t index, std::string_view suffix) const {
  fs::path path = output_directory / (stems[index] + std::string(suffix));
  create_output_directory(path.parent_path());
  return path;
}

ImageJob plan_image_job(CommandContext& context, const std::vector<std::string>& inputs,
                        const fs::path& output_directory,
                        std::initializer_list<std::string_view> suffixes,
                        const fs::path& other_inputs) {
  ImageJob job{.output_directory = output_directory};
  std::vector<fs::path> files;
  std::set<fs::path> input_paths;
  const auto add_input = [&](const fs::path& file, const fs::path& relative_path) {
    files.push_back(file);
    input_paths.insert(resolve_path(file));
    job.stems.push_back(strip_extension(relative_path));
  };
  for (const fs::path input : inputs) {
    if (!is_directory_path(input)) {
      add_input(input, input.filename());
      continue;
    }
    // The input directory may contain the directories of earlier outputs and of strokes.
    const auto is_excluded = [&](const fs::path& file, const fs::path& excluded_directory) {
      return !excluded_directory.empty() && is_inside(file, excluded_directory) &&
             !is_inside(input / "x", excluded_directory);
    };
    for (const fs::path& relative_path : list_images(input)) {
      const fs::path file = input / relative_path;
      if (!is_excluded(file, output_directory) && !is_excluded(file, other_inputs))
        add_input(file, relative_path);
    }
  }
  if (!other_inputs.empty()) {
    for (const auto& [stem, file] : list_images_by_stem(other_inputs))
      input_paths.insert(resolve_path(file));
  }

  OutputNameRegistry registry(suffixes);
  std::vector<std::size_t> colliding_indices;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!registry.try_reserve(job.stems[i])) colliding_indices.push_back(i);
  }
  std::map<std::string, int> collision_counts;
  for (const std::size_t i : colliding_indices) {
    const std::string stem = job.stems[i];
    do {
      job.stems[i] = fmt::format("{}-{}", stem, ++collision_counts[stem] + 1);
    } while (!registry.try_reserve(job.stems[i]));
    context.log(fmt::format("{} is written as {}{}, because another image has the same name",
                            files[i].string(), job.stems[i], kResultSuffix));
  }
  for (const std::string& stem : job.stems) {
    for (const std::string_view suffix : suffixes) {
      const fs::path output = output_directory / (stem + std::string(suffix));
      if (input_paths.contains(resolve_path(output))) {
        throw_input_error("{} is an input and would be overwritten; pass another directory to -o",
                          output.string());
      }
    }
  }
  create_output_directory(output_directory);
  job.source = make_file_image_source(std::move(files));
  return job;
}

ImagesByStem list_images_by_stem(const fs::path& path) {
  if (!is_directory_path(path)) {
    if (std::error_code ignored; !fs::exists(path, ignored))
      throw_input_error("{} does not exist", path.string());
    return {{path.stem().string(), path}};
  }
  ImagesByStem images;
  for (const fs::path& relative_path : list_images(path)) {
    images.emplace(strip_extension(relative_path), path / relative_path);
  }
  return images;
}

std::vector<Matrix<Id>> read_ground_truth(const ImagesByStem& truths, const std::string& stem) {
  const auto is_png = [](const fs::path& file) { return get_extension(file) == kResultSuffix; };
  std::vector<Matrix<Id>> label_maps;
  for (auto [entry, end] = truths.equal_range(stem); entry != end; ++entry) {
    if (is_png(entry->second)) label_maps.push_back(read_label_image(entry->second));
  }
  if (!label_maps.empty()) return label_maps;
  for (auto entry = truths.upper_bound(stem + "_");
       entry != truths.end() && entry->first.starts_with(stem + "_"); ++entry) {
    if (entry->first.find_first_not_of("0123456789", stem.size() + 1) == std::string::npos) {
      label_maps.push_back(read_label_image(entry->second));
    }
  }
  if (label_maps.empty())
    throw_input_error("the ground truth has neither {0}.png nor any {0}_N.png", stem);
  return label_maps;
}

void add_describe_options(Command& command, DescribeOptions& options) {
  command.add_parsed_option(
      "--as", "photos|shapes",
      "The kind of images in a directory (default: shapes if they are two-tone)",
      [&](const std::string& text) { options.as = parse_descriptor_type(text); });
  command.add_option(
      "--words", "N", options.words,
      fmt::format("The number of visual words for photos (default: {})", options.words));
}

void report_skipped_images(CommandContext& context, const std::vector<SkippedImage>& skipped) {
  for (const SkippedImage& image : skipped) context.report_skipped_input(image.message);
}

}  // namespace twinwalk::cli
