#include <algorithm>

#include "core/errors.hpp"
#include "python/call.hpp"
#include "twinwalk/io/images.hpp"
#include "twinwalk/vision/cosegment.hpp"
#include "twinwalk/vision/describe.hpp"
#include "twinwalk/vision/segment.hpp"

namespace twinwalk::python {
namespace {

using Pixels = Array<std::uint8_t, 3>;

/// An image argument, either a pixel array or a path, which can be loaded without the GIL.
class ImageArgument {
 public:
  explicit ImageArgument(nb::handle argument) {
    if (!nb::try_cast(argument, pixels_, false)) path_ = to_path(argument);
  }

  Image load() const {
    if (!pixels_.is_valid()) return read_image(path_);
    Image image = Image::make_blank(pixels_.shape(1), pixels_.shape(0), pixels_.shape(2));
    std::copy_n(pixels_.data(), pixels_.size(), image.pixels.data());
    return image;
  }

 private:
  Pixels pixels_;
  std::filesystem::path path_;
};

/// `argument` is a directory or a list of (name, image) pairs.
ImageSource make_image_source(nb::handle argument) {
  if (!nb::isinstance<nb::list>(argument)) return make_directory_image_source(to_path(argument));
  ImageSource source;
  std::vector<ImageArgument> images;
  for (const nb::handle pair : argument) {
    source.names.push_back(from_python_string(pair[0]));
    images.emplace_back(pair[1]);
  }
  source.load = [images = std::move(images)](std::size_t i) { return images[i].load(); };
  return source;
}

SegmentOptions consume_segment_options(Call& call) {
  SegmentOptions options;
  call.consume("preset", options.preset, parse_preset);
  call.consume("segments", options.segments);
  call.consume("detail", options.detail);
  call.consume("hierarchy", options.hierarchy);
  call.consume("diffusion", options.diffusion);
  return options;
}

nb::tuple to_tuple(Segmentation result) {
  return nb::make_tuple(to_numpy(std::move(result.labels)), result.count);
}

nb::tuple to_tuple(const Description& description) {
  nb::list skipped;
  for (const SkippedImage& image : description.skipped)
    skipped.append(to_python_string(image.message));
  const Kind kind = description.as == DescriptorType::shapes ? Kind::distances : Kind::vectors;
  return nb::make_tuple(to_numpy(copy_matrix(description.values)),
                        to_python_string(to_string(kind)), to_python_strings(description.names),
                        to_python_strings(get_subdirectory_labels(description.names)), skipped);
}

/// Each entry of `strokes` is None, an int8 stroke matrix, or a drawing.
nb::list run_cosegment(const nb::list& photos, const nb::list& strokes, const nb::dict& keywords) {
  const ImageSource source = make_image_source(photos);
  if (strokes.size() != source.size()) {
    throw_input_error(
        "strokes has {} entries for {} images; pass None for an image without strokes",
        strokes.size(), source.size());
  }
  std::vector<Strokes> stroke_matrices(source.size());
  std::vector<std::optional<ImageArgument>> drawings(source.size());
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (strokes[i].is_none()) continue;
    if (Array<std::int8_t, 2> array; nb::try_cast(strokes[i], array, false)) {
      stroke_matrices[i] = copy_matrix(as_matrix_view(array));
    } else {
      drawings[i].emplace(strokes[i]);
    }
  }
  const auto get_strokes = [&](std::size_t i, const Image& photo) {
    return drawings[i] ? find_strokes(drawings[i]->load(), photo) : stroke_matrices[i];
  };
  std::vector<Matrix<std::uint8_t>> masks(source.size());
  const auto store_mask = [&](std::size_t i, const Image& /*photo*/, const Image& mask) {
    masks[i] = {mask.height, mask.width, mask.pixels};
  };
  const auto skipped =
      Call(keywords).run([&] { return cosegment(source, get_strokes, store_mask); });
  if (!skipped.empty()) throw InputError(skipped.front().message);
  nb::list results;
  for (Matrix<std::uint8_t>& mask : masks) results.append(to_numpy(std::move(mask)));
  return results;
}

/// `sources` is [items] or [items, queries]. Returns one description per entry.
nb::list run_describe(const nb::list& sources, const nb::dict& keywords) {
  Call call(keywords);
  DescribeOptions options;
  call.consume("as_", options.as, parse_descriptor_type);
  call.consume("words", options.words);
  const ImageSource items = make_image_source(sources[0]);
  nb::list results;
  if (sources.size() == 1) {
    results.append(to_tuple(call.run([&] { return describe(items, options); })));
  } else {
    const ImageSource queries = make_image_source(sources[1]);
    const auto descriptions = call.run([&] { return describe(items, queries, options); });
    results.append(to_tuple(descriptions.items));
    results.append(to_tuple(descriptions.queries));
  }
  return results;
}

void bind_segmentation(nb::module_& module) {
  module.def("segment", [](nb::handle argument, const nb::dict& keywords) {
    Call call(keywords);
    const SegmentOptions options = consume_segment_options(call);
    const ImageArgument image(argument);
    return to_tuple(call.run([&] { return segment(image.load(), options); }));
  });
  module.def("segment_tree", [](nb::handle argument, const nb::dict& keywords) {
    Call call(keywords);
    const SegmentOptions options = consume_segment_options(call);
    const ImageArgument image(argument);
    return call.run([&] { return segment_tree(image.load(), options); });
  });
  nb::class_<SegmentTree>(module, "SegmentTree")
      .def("superpixels", [](const SegmentTree& tree) { return to_numpy(tree.superpixels); })
      .def("merges",
           [](const SegmentTree& tree) {
             nb::list merges;
             for (const auto& [first, second, cost] : tree.merges) {
               merges.append(nb::make_tuple(first, second, cost));
             }
             return merges;
           })
      .def("cut", [](const SegmentTree& tree, const nb::dict& keywords) {
        Call call(keywords);
        const SegmentOptions options = consume_segment_options(call);
        options.check();
        return to_tuple(call.run([&] {
          return tree.cut(options.segments.value_or(tree.estimate_segment_count(options.detail)));
        }));
      });
}

}  // namespace

void bind_vision(nb::module_& module) {
  bind_segmentation(module);
  module.def("cosegment", run_cosegment);
  module.def("describe", run_describe);
  module.def("list_images", [](nb::handle directory) {
    return to_python_strings(make_image_source(directory).names);
  });
  module.def("read_label_image", [](nb::handle path) {
    return to_numpy(Call().run([file = to_path(path)] { return read_label_image(file); }));
  });
}

}  // namespace twinwalk::python
