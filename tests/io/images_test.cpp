#include "twinwalk/io/images.hpp"

#include "samples.hpp"

namespace twinwalk {
namespace {

Image make_gradient(std::size_t channels) {
  Image image = Image::make_blank(17, 9, channels);
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    image.pixels[i] = i / channels % 17 * 4 + i % channels * 50;
  }
  return image;
}

TEST(Images, PngIsLosslessAndJpegIsApproximate) {
  for (const int channels : {1, 3, 4}) {
    EXPECT_EQ(decode_image(encode_png(make_gradient(channels))), make_gradient(channels));
  }
  for (const int channels : {1, 3}) {
    const Image original = make_gradient(channels);
    const Image decoded = decode_image(encode_jpeg(original, 98));
    ASSERT_EQ(decoded.pixels.size(), original.pixels.size());
    for (std::size_t i = 0; i < decoded.pixels.size(); ++i) {
      EXPECT_NEAR(decoded.pixels[i], original.pixels[i], 3);
    }
  }
}

TEST(Images, RejectsTruncatedPixelData) {
  constexpr std::size_t kTrailerBytes = 24;
  for (const std::string& bytes : {encode_png(make_gradient(3)), encode_jpeg(make_gradient(3))}) {
    for (std::size_t size = 0; size + kTrailerBytes < bytes.size(); ++size) {
      EXPECT_THROW(decode_image(bytes.substr(0, size)), InputError) << size;
    }
  }
  for (const char* signature : {"BM", "GIF89a", "II*", "RIFF1234WEBP"}) {
    EXPECT_THROW(decode_image(signature), InputError) << signature;
  }
}

TEST(Images, SubdirectoriesAreLabels) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(get_subdirectory_labels(Names{"a/1.png", "2.png", "b/c/3.png"}),
            (Names{"a", "", "b/c"}));
  EXPECT_EQ(get_subdirectory_labels(Names{"1.png", "2.png"}), Names());
}

}  // namespace
}  // namespace twinwalk
