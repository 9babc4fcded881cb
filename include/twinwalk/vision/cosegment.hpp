#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "twinwalk/core/image.hpp"
#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// User annotations of a photo, one per pixel: positive for foreground, negative for background,
/// and 0 if unmarked. Strokes may be imprecise and partly wrong. Empty if the photo has none.
using Strokes = Matrix<std::int8_t>;

/// Extracts the strokes from `drawing`, which was made on a copy of `photo`, on a uniform canvas or
/// on a transparent layer. Red and blue mark the background, and any other color the foreground.
/// Throws InputError if the two sizes differ, or if `drawing` contains no strokes.
Strokes find_strokes(const Image& drawing, const Image& photo);

/// Returns one grayscale mask per photo, with 255 on the common foreground and 0 elsewhere.
/// `strokes` is empty or has one entry per photo. Throws InputError if there are fewer than two
/// photos, if a photo is invalid, or if `strokes` does not match the photos in count or size.
std::vector<Image> cosegment(std::span<const Image> photos, std::span<const Strokes> strokes = {});

/// Returns the strokes of the photo at `index`. It is called concurrently.
using StrokeSource = std::function<Strokes(std::size_t index, const Image& photo)>;
/// Receives the mask of the photo at `index`. It is called concurrently.
using MaskSink = std::function<void(std::size_t index, const Image& photo, const Image& mask)>;

/// Streaming overload, which holds one full-resolution photo per thread and passes each mask to
/// `sink`. `strokes` may be null. Returns the photos that were skipped because of an InputError.
/// Throws InputError if fewer than two photos are valid.
std::vector<SkippedImage> cosegment(const ImageSource& photos, const StrokeSource& strokes,
                                    const MaskSink& sink);

/// Returns `photo` as RGBA, transparent where `mask` is 0. Throws InputError unless `mask` is a
/// grayscale image of the same size.
Image apply_mask(const Image& photo, const Image& mask);

}  // namespace twinwalk
