#include "cli/image_input.hpp"

#include <algorithm>

#include "cli/image_paths.hpp"
#include "core/errors.hpp"
#include "twinwalk/io/images.hpp"

namespace twinwalk::cli {
namespace {

constexpr std::size_t kThumbnailSize = 112;  // pixels
constexpr int kThumbnailQuality = 75;

ImageSource open_image_directory(const std::string& directory, const InputOptions& options) {
  if (!options.allows_directory) {
    throw_input_error(
        "{} is a directory of images, whose descriptors are comparable only if computed together; "
        "pass two directories to rerank, or use twinwalk describe with --against",
        directory);
  }
  if (options.data.kind || options.data.squared) {
    throw_input_error("{} is a directory of images, so --kind and --squared do not apply; use --as",
                      directory);
  }
  return make_directory_image_source(directory);
}

Input make_input(CommandContext& context, const std::string& path, const ImageSource& source,
                 const Description& description, const InputOptions& options) {
  report_skipped_images(context, description.skipped);
  context.log(fmt::format("{}: {} images, described as {}", path, description.names.size(),
                          to_string(description.as)));
  Items items{description.names.size(), description.names,
              get_subdirectory_labels(description.names)};
  items.thumbnail = [source, names = description.names](Id item) {
    const auto index = std::ranges::find(source.names, names[item]) - source.names.begin();
    return encode_thumbnail(source.load(index));
  };
  items.by = options.by;
  if (!options.names.empty()) items.names = read_names(options.names, items.count);
  if (!options.labels.empty()) items.labels = read_labels(options.labels, items);
  return {description.dataset(path), std::move(items), {}};
}

}  // namespace

std::string encode_thumbnail(const Image& image) {
  return encode_jpeg(make_thumbnail(image, kThumbnailSize), kThumbnailQuality);
}

Input load_image_input(CommandContext& context, const std::string& directory,
                       const InputOptions& options) {
  const ImageSource source = open_image_directory(directory, options);
  return make_input(context, directory, source, describe(source, options.describe_options),
                    options);
}

std::pair<Input, Input> load_image_input(CommandContext& context, const std::string& directory,
                                         const InputOptions& options, const std::string& query_path,
                                         const InputOptions& query_options) {
  const ImageSource items = open_image_directory(directory, options);
  const ImageSource query_images = open_images(query_path);
  const DescriptionWithQueries descriptions =
      describe(items, query_images, options.describe_options);
  return {make_input(context, directory, items, descriptions.items, options),
          make_input(context, query_path, query_images, descriptions.queries, query_options)};
}

}  // namespace twinwalk::cli
