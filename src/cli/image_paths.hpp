#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command_context.hpp"
#include "twinwalk/core/image.hpp"
#include "twinwalk/vision/describe.hpp"

// Shared by the image commands: input discovery and output naming.
namespace twinwalk::cli {

inline constexpr std::string_view kResultSuffix = ".png";
inline constexpr std::string_view kPreviewSuffix = ".preview.png";
inline constexpr std::string_view kCutoutSuffix = ".cutout.png";
inline constexpr std::string_view kSuperpixelsSuffix = ".superpixels.png";
inline constexpr std::string_view kTreeSuffix = ".tree.csv";

bool is_directory_path(const std::filesystem::path& path);

/// Returns the images in the directory `path`, or the single image at `path`.
ImageSource open_images(const std::filesystem::path& path);

/// The images of IMAGE..., each with a unique output name.
struct ImageJob {
  ImageSource source;
  std::filesystem::path output_directory;
  /// One per image: its output path relative to `output_directory`, without a suffix.
  std::vector<std::string> stems;

  /// Returns the output path of image `index` with `suffix`, and creates its parent directories.
  std::filesystem::path create_output_path(std::size_t index, std::string_view suffix) const;
};

/// Lists the images in `inputs` and assigns their output names. Throws InputError if an output
/// would overwrite one of them, or an image in `other_inputs`, which is a file, a directory or
/// empty.
ImageJob plan_image_job(CommandContext& context, const std::vector<std::string>& inputs,
                        const std::filesystem::path& output_directory,
                        std::initializer_list<std::string_view> suffixes,
                        const std::filesystem::path& other_inputs);

/// The images in a directory, keyed by relative path without the extension; or one file, by stem.
using ImagesByStem = std::multimap<std::string, std::filesystem::path>;
ImagesByStem list_images_by_stem(const std::filesystem::path& path);

/// Reads STEM.png, or else every STEM_N.png, one per annotator. Throws InputError if there is none.
std::vector<Matrix<Id>> read_ground_truth(const ImagesByStem& truths, const std::string& stem);

/// Adds --as and --words.
void add_describe_options(Command& command, DescribeOptions& options);

/// Prints an error for each skipped image, which makes the exit status 2.
void report_skipped_images(CommandContext& context, const std::vector<SkippedImage>& skipped);

}  // namespace twinwalk::cli
