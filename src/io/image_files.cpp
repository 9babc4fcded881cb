#include <spng.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/errors.hpp"
#include "io/image_decoders.hpp"
#include "twinwalk/io/images.hpp"
#include "twinwalk/io/input_file.hpp"
#include "twinwalk/io/output_file.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;

// HEIC and AVIF are listed so that such files are reported as unreadable instead of being ignored.
constexpr std::array<std::string_view, 13> kExtensions{".jpg",  ".jpeg", ".jpe", ".jfif", ".png",
                                                       ".bmp",  ".gif",  ".tif", ".tiff", ".webp",
                                                       ".heic", ".heif", ".avif"};

template <class Decode>
auto decode_file(const fs::path& path, Decode decode) {
  const InputFile file(path);
  try {
    return decode(file.bytes());
  } catch (const InputError& error) {
    throw_input_error("{}: {}", file.name(), error.what());
  }
}

std::string encode_png_pixels(std::string_view pixels, std::size_t width, std::size_t height,
                              std::uint8_t depth, std::uint8_t color_type) {
  const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> png(spng_ctx_new(SPNG_CTX_ENCODER),
                                                                spng_ctx_free);
  std::string bytes;
  const auto append = [](spng_ctx*, void* destination, void* source, std::size_t size) {
    static_cast<std::string*>(destination)->append(static_cast<const char*>(source), size);
    return 0;
  };
  spng_ihdr header{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height), depth,
                   color_type};
  spng_set_png_stream(png.get(), append, &bytes);
  spng_set_ihdr(png.get(), &header);
  // Label images, masks and previews consist of long runs, which the fastest settings compress
  // well.
  spng_set_option(png.get(), SPNG_IMG_COMPRESSION_LEVEL, 1);
  spng_set_option(png.get(), SPNG_FILTER_CHOICE,
                  color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ? SPNG_FILTER_CHOICE_UP
                                                                : SPNG_DISABLE_FILTERING);
  const int status = spng_encode_image(png.get(), pixels.data(), pixels.size(), SPNG_FMT_PNG,
                                       SPNG_ENCODE_FINALIZE);
  if (status != 0) throw Error(fmt::format("cannot encode a PNG: {}", spng_strerror(status)));
  return bytes;
}

template <class T>
std::string encode_gray_png(const Matrix<Id>& labels) {
  const std::vector<T> values(labels.values().begin(), labels.values().end());
  return encode_png_pixels(as_byte_view(std::span(values)), labels.cols(), labels.rows(),
                           8 * sizeof(T), SPNG_COLOR_TYPE_GRAYSCALE);
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace

Image read_image(const fs::path& path) { return decode_file(path, decode_image); }

Matrix<Id> read_label_image(const fs::path& path) { return decode_file(path, decode_labels); }

std::string encode_png(const Image& image) {
  image.check();
  const auto color_type = image.channels == 1   ? SPNG_COLOR_TYPE_GRAYSCALE
                          : image.channels == 3 ? SPNG_COLOR_TYPE_TRUECOLOR
                                                : SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
  return encode_png_pixels(as_byte_view(std::span(image.pixels)), image.width, image.height, 8,
                           color_type);
}

std::string encode_jpeg(const Image& image, int quality) {
  image.check();
  if (image.channels == 4) throw_input_error("a JPEG image cannot have an alpha channel");
  const std::unique_ptr<void, decltype(&tjDestroy)> jpeg(tjInitCompress(), tjDestroy);
  const bool gray = image.channels == 1;
  const int sampling = gray ? TJSAMP_GRAY : TJSAMP_420;
  unsigned long size = tjBufSize(image.width, image.height, sampling);
  std::string bytes(size, '\0');
  auto* start = reinterpret_cast<unsigned char*>(bytes.data());
  if (tjCompress2(jpeg.get(), image.pixels.data(), image.width, 0, image.height,
                  gray ? TJPF_GRAY : TJPF_RGB, &start, &size, sampling, quality,
                  TJFLAG_NOREALLOC) != 0) {
    throw Error(fmt::format("cannot encode a JPEG: {}", tjGetErrorStr2(jpeg.get())));
  }
  return bytes.substr(0, size);
}

void write_png(const fs::path& path, const Image& image) {
  write_file_atomically(path, encode_png(image));
}

void write_label_image(const fs::path& path, const Matrix<Id>& labels) {
  if (labels.empty()) throw_input_error("{}: the label image is empty", path.string());
  const auto [min_label, max_label] = std::ranges::minmax(labels.values());
  if (min_label < 0 || max_label > 65535)
    throw_input_error("{}: a PNG holds labels from 0 to 65535, got {} to {}", path.string(),
                      min_label, max_label);
  write_file_atomically(path, max_label < 256 ? encode_gray_png<std::uint8_t>(labels)
                                              : encode_gray_png<std::uint16_t>(labels));
}

std::vector<fs::path> list_images(const fs::path& directory) {
  std::vector<fs::path> files;
  try {
    // Symbolic links are followed, since class directories are often links. The depth limit ends
    // any cycle.
    constexpr int kMaxDepth = 20;
    for (fs::recursive_directory_iterator
             entry(directory, fs::directory_options::follow_directory_symlink),
         end;
         entry != end; ++entry) {
      if (entry.depth() > kMaxDepth)
        throw_input_error("{}: its symbolic links form a cycle", directory.string());
      const std::string name = entry->path().filename().string();
      if (name.starts_with('.') || name == "__MACOSX") {
        entry.disable_recursion_pending();
      } else if (std::ranges::count(kExtensions, get_extension(name)) > 0 &&
                 !entry->is_directory()) {
        files.push_back(entry->path().lexically_relative(directory));
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw_input_error("cannot list the images in {}: {}", directory.string(),
                      error.code().message());
  }
  if (files.empty()) {
    throw_input_error("{} holds no JPEG, PNG, BMP, GIF, TIFF or WebP images", directory.string());
  }
  std::ranges::sort(files);
  return files;
}

ImageSource make_directory_image_source(const fs::path& directory) {
  std::vector<fs::path> files = list_images(directory);
  std::vector<std::string> names(files.begin(), files.end());
  for (fs::path& file : files) file = directory / file;
  return {std::move(names), make_file_image_source(std::move(files)).load};
}

ImageSource make_file_image_source(std::vector<fs::path> files) {
  std::vector<std::string> names(files.begin(), files.end());
  return {std::move(names),
          [files = std::move(files)](std::size_t i) { return read_image(files[i]); }};
}

std::vector<std::string> get_subdirectory_labels(std::span<const std::string> names) {
  std::vector<std::string> labels;
  labels.reserve(names.size());
  for (const std::string& name : names) {
    const std::size_t slash = name.rfind('/');
    labels.push_back(slash == std::string::npos ? "" : name.substr(0, slash));
  }
  if (std::ranges::all_of(labels, &std::string::empty)) labels.clear();
  return labels;
}

}  // namespace twinwalk
