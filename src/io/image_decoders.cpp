#include <libexif/exif-data.h>
#include <spng.h>
#include <stb/stb_image.h>
#include <tiffio.h>
#include <turbojpeg.h>
#include <webp/demux.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "io/file_system.hpp"
#include "io/image_decoders.hpp"
#include "twinwalk/io/images.hpp"

namespace twinwalk {
namespace {

using namespace std::string_view_literals;

const std::uint8_t* as_unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

template <class T, class Deleter>
std::unique_ptr<T, Deleter> make_unique_handle(T* handle, Deleter deleter) {
  return {handle, deleter};
}

[[noreturn]] void throw_decode_error(std::string_view format, std::string_view cause) {
  throw_input_error("the {} image is corrupt or of an unsupported kind ({})", format, cause);
}

/// Applies a TIFF or Exif orientation: 2 to 4 flip the image, and 5 to 8 also swap the axes.
Image apply_orientation(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool swap_axes = orientation >= 5;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::size_t channels = stored.channels;
  Image oriented = swap_axes ? Image::make_blank(stored.height, stored.width, channels)
                             : Image::make_blank(stored.width, stored.height, channels);
  const std::uint8_t* source = stored.pixels.data();
  for (std::size_t row = 0; row < stored.height; ++row) {
    const std::size_t y = flip_y ? stored.height - 1 - row : row;
    for (std::size_t column = 0; column < stored.width; ++column) {
      const std::size_t x = flip_x ? stored.width - 1 - column : column;
      std::uint8_t* destination =
          &oriented
               .pixels[channels * (swap_axes ? x * oriented.width + y : y * oriented.width + x)];
      for (std::size_t c = 0; c < channels; ++c) destination[c] = *source++;
    }
  }
  return oriented;
}

constexpr std::string_view kExifHeader = "Exif\0\0"sv;

/// `bytes` is a complete JPEG file, or an Exif block with its header.
int read_exif_orientation(std::string_view bytes) {
  const auto exif = make_unique_handle(
      exif_data_new_from_data(as_unsigned_bytes(bytes), bytes.size()), exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

int read_chunk_orientation(const void* data, std::size_t size) {
  std::string chunk(static_cast<const char*>(data), size);
  if (!chunk.starts_with(kExifHeader)) chunk.insert(0, kExifHeader);
  return read_exif_orientation(chunk);
}

Image convert_cmyk_to_rgb(const Image& cmyk) {
  Image rgb = Image::make_blank(cmyk.width, cmyk.height, 3);
  for (std::size_t p = 0; p < rgb.width * rgb.height; ++p) {
    const std::uint8_t* inverted = &cmyk.pixels[4 * p];  // JPEG stores CMYK inverted
    for (std::size_t c = 0; c < 3; ++c)
      rgb.pixels[3 * p + c] = (inverted[c] * inverted[3] + 127) / 255;
  }
  return rgb;
}

Image decode_jpeg(std::string_view bytes) {
  const auto jpeg = make_unique_handle(tjInitDecompress(), tjDestroy);
  int width = 0;
  int height = 0;
  int sampling = 0;
  int color_space = 0;
  // This call also fails for a rare subsampling that decodes correctly, so test the size instead.
  tjDecompressHeader3(jpeg.get(), as_unsigned_bytes(bytes), bytes.size(), &width, &height,
                      &sampling, &color_space);
  if (width < 1 || height < 1) throw_decode_error("JPEG", "its header cannot be read");
  const bool is_cmyk = color_space == TJCS_CMYK || color_space == TJCS_YCCK;
  const int format = is_cmyk ? TJPF_CMYK : color_space == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
  Image image = Image::make_blank(width, height, tjPixelSize[format]);
  if (tjDecompress2(jpeg.get(), as_unsigned_bytes(bytes), bytes.size(), image.pixels.data(), width,
                    0, height, format, TJFLAG_LIMITSCANS) != 0) {
    // Cameras often write extraneous bytes or unknown version numbers, which do not affect the
    // pixels.
    const bool is_warning = tjGetErrorCode(jpeg.get()) == TJERR_WARNING;
    const std::string_view cause = tjGetErrorStr2(jpeg.get());
    const auto cause_contains = [&](std::string_view fragment) {
      return cause.find(fragment) != cause.npos;
    };
    const bool is_harmless = cause_contains("extraneous bytes") || cause_contains("nknown") ||
                             cause_contains("Invalid SOS");
    if (!is_warning || !is_harmless) throw_decode_error("JPEG", cause);
  }
  if (is_cmyk) image = convert_cmyk_to_rgb(image);
  return apply_orientation(std::move(image), read_exif_orientation(bytes));
}

class PngFile {
 public:
  explicit PngFile(std::string_view bytes) {
    check_status(spng_set_png_buffer(png_.get(), bytes.data(), bytes.size()));
    constexpr std::size_t kMaxMetadataBytes = 64 << 20;
    check_status(spng_set_chunk_limits(png_.get(), kMaxMetadataBytes, kMaxMetadataBytes));
    check_status(spng_get_ihdr(png_.get(), &header_));
  }

  bool is_gray16() const { return is_gray() && header_.bit_depth == 16; }

  Image decode() {
    spng_trns transparency;
    const bool alpha = header_.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ||
                       header_.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                       spng_get_trns(png_.get(), &transparency) == 0;
    const int format = alpha                       ? SPNG_FMT_RGBA8
                       : is_gray() && !is_gray16() ? SPNG_FMT_G8
                                                   : SPNG_FMT_RGB8;
    Image image = Image::make_blank(header_.width, header_.height,
                                    alpha ? 4 : (format == SPNG_FMT_G8 ? 1 : 3));
    check_status(spng_decode_image(png_.get(), image.pixels.data(), image.pixels.size(), format,
                                   alpha ? SPNG_DECODE_TRNS : 0));
    spng_exif exif;
    if (spng_get_exif(png_.get(), &exif) != 0) return image;
    return apply_orientation(std::move(image), read_chunk_orientation(exif.data, exif.length));
  }

  Matrix<Id> decode_gray16() {
    const std::size_t count = Image::make_blank(header_.width, header_.height, 1).pixels.size();
    std::vector<std::uint16_t> values(count);
    check_status(spng_decode_image(png_.get(), values.data(), 2 * count, SPNG_FMT_PNG, 0));
    return {header_.height, header_.width, std::vector<Id>(values.begin(), values.end())};
  }

 private:
  static void check_status(int status) {
    if (status != 0) throw_decode_error("PNG", spng_strerror(status));
  }
  bool is_gray() const { return header_.color_type == SPNG_COLOR_TYPE_GRAYSCALE; }

  std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> png_{spng_ctx_new(0), spng_ctx_free};
  spng_ihdr header_{};
};

Image decode_webp(std::string_view bytes) {
  const WebPData data{as_unsigned_bytes(bytes), bytes.size()};
  const auto chunks = make_unique_handle(WebPDemux(&data), WebPDemuxDelete);
  if (!chunks) throw_decode_error("WebP", "its chunks cannot be read");
  Image image = Image::make_blank(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH),
                                  WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT), 4);
  const auto frames = make_unique_handle(WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* frame = nullptr;
  int timestamp = 0;
  if (!frames || !WebPAnimDecoderGetNext(frames.get(), &frame, &timestamp)) {
    throw_decode_error("WebP", "its first frame cannot be decoded");
  }
  std::copy_n(frame, image.pixels.size(), image.pixels.data());
  WebPChunkIterator exif;
  if (!WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif)) return image;
  return apply_orientation(std::move(image),
                           read_chunk_orientation(exif.chunk.bytes, exif.chunk.size));
}

/// An in-memory file, for libraries that read through callbacks.
struct MemoryStream {
  std::string_view bytes;
  std::size_t position = 0;
  bool overrun = false;
  std::array<char, 200> error{};

  static MemoryStream& from_handle(void* handle) { return *static_cast<MemoryStream*>(handle); }

  template <class Byte, class Size>
  static Size read(void* handle, Byte* destination, Size size) {
    MemoryStream& stream = from_handle(handle);
    if (stream.position >= stream.bytes.size()) {
      stream.overrun = true;
      return 0;
    }
    const std::size_t count =
        stream.bytes.copy(static_cast<char*>(destination), size, stream.position);
    stream.position += count;
    return count;
  }

  static toff_t seek(void* handle, toff_t offset, int whence) {
    MemoryStream& stream = from_handle(handle);
    const std::size_t origin = whence == SEEK_CUR ? stream.position : stream.bytes.size();
    return stream.position = offset + (whence == SEEK_SET ? 0 : origin);
  }
};

struct LibtiffFunctions {
  void* library = load_shared_library(TWINWALK_SONAME_tiff, "TIFF images");
  TWINWALK_IMPORT_FUNCTION(TIFFClientOpenExt);
  TWINWALK_IMPORT_FUNCTION(TIFFClose);
  TWINWALK_IMPORT_FUNCTION(TIFFGetField);
  TWINWALK_IMPORT_FUNCTION(TIFFOpenOptionsAlloc);
  TWINWALK_IMPORT_FUNCTION(TIFFOpenOptionsFree);
  TWINWALK_IMPORT_FUNCTION(TIFFOpenOptionsSetErrorHandlerExtR);
  TWINWALK_IMPORT_FUNCTION(TIFFOpenOptionsSetMaxSingleMemAlloc);
  TWINWALK_IMPORT_FUNCTION(TIFFOpenOptionsSetWarningHandlerExtR);
  TWINWALK_IMPORT_FUNCTION(TIFFReadRGBAImageOriented);
};

Image decode_tiff(std::string_view bytes) {
  static const LibtiffFunctions libtiff;
  MemoryStream stream{bytes};
  const auto options =
      make_unique_handle(libtiff.TIFFOpenOptionsAlloc(), libtiff.TIFFOpenOptionsFree);
  const auto store_message = [](TIFF*, void* handle, const char*, const char* format,
                                va_list values) {
    auto& error = MemoryStream::from_handle(handle).error;
    std::vsnprintf(error.data(), error.size(), format, values);
    return 1;
  };
  libtiff.TIFFOpenOptionsSetErrorHandlerExtR(options.get(), store_message, &stream);
  libtiff.TIFFOpenOptionsSetWarningHandlerExtR(options.get(), store_message, &stream);
  libtiff.TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 8 * kMaxPixels);
  const auto tiff = make_unique_handle(
      libtiff.TIFFClientOpenExt(
          "TIFF", "rm", &stream, MemoryStream::read<void, tmsize_t>,
          [](void*, void*, tmsize_t) -> tmsize_t { return -1; }, MemoryStream::seek,
          [](void*) { return 0; },
          [](void* handle) -> toff_t { return MemoryStream::from_handle(handle).bytes.size(); },
          nullptr, nullptr, options.get()),
      libtiff.TIFFClose);
  if (!tiff) throw_decode_error("TIFF", stream.error.data());
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  libtiff.TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  libtiff.TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  libtiff.TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  Image image = Image::make_blank(width, height, 4);
  // libtiff can flip but not rotate, so request the rows in their stored order.
  auto* raster = reinterpret_cast<std::uint32_t*>(image.pixels.data());
  if (!libtiff.TIFFReadRGBAImageOriented(tiff.get(), width, height, raster, orientation, 1)) {
    throw_decode_error("TIFF", stream.error.data());
  }
  // libtiff premultiplies by alpha, except for grayscale with unassociated alpha; undo that.
  std::uint16_t samples = 1;
  libtiff.TIFFGetField(tiff.get(), TIFFTAG_SAMPLESPERPIXEL, &samples);
  for (std::size_t p = 0; samples > 2 && p < image.pixels.size(); p += 4) {
    const int alpha = image.pixels[p + 3];
    if (alpha == 0 || alpha == 255) continue;
    for (std::size_t c = p; c < p + 3; ++c) {
      image.pixels[c] = std::min(255, (image.pixels[c] * 255 + alpha / 2) / alpha);
    }
  }
  return apply_orientation(std::move(image), orientation);
}

Image decode_with_stb(std::string_view bytes, std::string_view format) {
  const stbi_io_callbacks callbacks{
      MemoryStream::read<char, int>,
      [](void* handle, int count) { MemoryStream::seek(handle, count, SEEK_CUR); },
      [](void* handle) -> int {
        return MemoryStream::from_handle(handle).position >=
               MemoryStream::from_handle(handle).bytes.size();
      }};
  int width = 0;
  int height = 0;
  int channels = 0;
  MemoryStream header{bytes};
  if (!stbi_info_from_callbacks(&callbacks, &header, &width, &height, &channels)) {
    throw_decode_error(format, "its header is invalid or specifies an unsupported compression");
  }
  // A top-down BMP has a negative height.
  Image image =
      Image::make_blank(width, std::abs(static_cast<long>(height)), channels == 4 ? 4 : 3);
  MemoryStream stream{bytes};
  const auto pixels = make_unique_handle(
      stbi_load_from_callbacks(&callbacks, &stream, &width, &height, &channels, image.channels),
      stbi_image_free);
  if (stream.overrun) throw_decode_error(format, "the file is truncated");
  if (!pixels) throw_decode_error(format, stbi_failure_reason());
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.data());
  return image;
}

constexpr std::string_view kPngSignature = "\x89PNG";

}  // namespace

Image decode_image(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) return decode_jpeg(bytes);
  if (bytes.starts_with(kPngSignature)) return PngFile(bytes).decode();
  if (bytes.starts_with("BM")) return decode_with_stb(bytes, "BMP");
  if (bytes.starts_with("GIF8")) return decode_with_stb(bytes, "GIF");
  if (bytes.starts_with("II") || bytes.starts_with("MM\0"sv)) return decode_tiff(bytes);
  if (bytes.starts_with("RIFF")) return decode_webp(bytes);
  if (bytes.empty()) throw_input_error("the file is empty");
  throw_input_error("not a JPEG, PNG, BMP, GIF, TIFF or WebP image; convert it to one of these");
}

Matrix<Id> decode_labels(std::string_view bytes) {
  if (!bytes.starts_with(kPngSignature))
    throw_input_error("label images and masks must be PNG files");
  PngFile png(bytes);
  if (png.is_gray16()) return png.decode_gray16();
  const Image image = png.decode();
  require_memory(4.0 * image.width * image.height, "the image", "scale it down");
  Matrix<Id> labels(image.height, image.width);
  const std::uint8_t* pixel = image.pixels.data();
  for (Id& label : labels.values()) {
    const bool is_gray = image.channels == 1 || (pixel[0] == pixel[1] && pixel[1] == pixel[2]);
    label = is_gray ? pixel[0] : 1 << 24 | pixel[0] << 16 | pixel[1] << 8 | pixel[2];
    if (image.channels == 4 && pixel[3] == 0) label = 0;
    pixel += image.channels;
  }
  return labels;
}

}  // namespace twinwalk
