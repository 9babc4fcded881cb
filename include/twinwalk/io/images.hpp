#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/image.hpp"
#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Decodes a JPEG, PNG, BMP, GIF, TIFF or WebP image, whose format is detected from `bytes`.
/// Returns the first frame or page, with its orientation applied and 8 bits per channel. Throws
/// InputError if the image is invalid or, before decoding, if it has more than kMaxPixels pixels.
Image decode_image(std::string_view bytes);
/// Reads and decodes the file at `path`, as decode_image does.
Image read_image(const std::filesystem::path& path);

/// Returns the contents of a PNG file. Throws InputError if `image` is invalid.
std::string encode_png(const Image& image);
/// Returns the contents of a JPEG file with a `quality` from 1 to 100. Throws InputError unless
/// `image` is grayscale or RGB.
std::string encode_jpeg(const Image& image, int quality = 90);
/// Replaces the file at `path` atomically with `image` as a PNG.
void write_png(const std::filesystem::path& path, const Image& image);

/// Reads a PNG of segment labels. A label is a gray value of up to 16 bits, or a distinct number
/// for each color; black is always 0. Throws InputError for another format.
Matrix<Id> read_label_image(const std::filesystem::path& path);
/// Writes an 8-bit grayscale PNG, or a 16-bit one if a label exceeds 255. Throws InputError if a
/// label is not in [0, 65535].
void write_label_image(const std::filesystem::path& path, const Matrix<Id>& labels);

/// Returns the sorted relative paths of the files with an image extension in `directory` and its
/// subdirectories, except hidden ones. Throws InputError if there are none.
std::vector<std::filesystem::path> list_images(const std::filesystem::path& directory);

/// Returns the images that list_images finds, named by their relative paths.
ImageSource make_directory_image_source(const std::filesystem::path& directory);
/// Returns the images in `files`, named by their paths.
ImageSource make_file_image_source(std::vector<std::filesystem::path> files);

/// Returns the directory of each relative path in `names` as a class label, or "" for a path
/// without one. Returns an empty vector if no path has a directory.
std::vector<std::string> get_subdirectory_labels(std::span<const std::string> names);

}  // namespace twinwalk
