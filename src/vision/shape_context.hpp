#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "twinwalk/core/image.hpp"
#include "twinwalk/core/matrix.hpp"

// Ling and Jacobs, "Shape classification using the inner-distance", 2007.
namespace twinwalk {

inline constexpr int kContourPoints = 100;
inline constexpr int kDistanceBins = 8;
inline constexpr int kAngleBins = 12;
inline constexpr int kContextBins = kDistanceBins * kAngleBins;

/// For each contour point, the histogram of the other points over inner distance and inner angle.
using ShapeContext = std::array<std::array<std::uint8_t, kContextBins>, kContourPoints>;

/// Describes the largest silhouette in `image`. The foreground is the opaque region or, without
/// one, the tone that differs from the image boundary. Throws InputError if there is no silhouette.
ShapeContext compute_shape_context(const Image& image);

/// Returns the cost, in [0, 1], of the best order-preserving match of each query with each item or
/// its mirror image.
Matrix<float> compute_shape_distances(std::span<const ShapeContext> queries,
                                      std::span<const ShapeContext> items);
/// Returns the same between all pairs of `items`. Only the upper triangle is computed.
Matrix<float> compute_shape_distances(std::span<const ShapeContext> items);

}  // namespace twinwalk
