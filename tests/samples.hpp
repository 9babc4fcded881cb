#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <random>

#include "twinwalk/core/error.hpp"
#include "twinwalk/core/matrix.hpp"

/// Expects InputError with `text` in its message.
#define EXPECT_INPUT_ERROR(statement, text) \
  EXPECT_THAT([&] { statement; },           \
              testing::ThrowsMessage<twinwalk::InputError>(testing::HasSubstr(text)))

namespace twinwalk {

/// Returns `count` unit Gaussian blobs whose centers have the standard deviation `spread`. Row i is
/// in blob i % count.
inline Matrix<float> make_blobs(std::size_t rows, std::size_t cols, std::size_t count, float spread,
                                unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Matrix<float> centers(count, cols);
  for (float& value : centers.values()) value = spread * normal(random);
  Matrix<float> points(rows, cols);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < cols; ++j) points(i, j) = centers(i % count, j) + normal(random);
  }
  return points;
}

}  // namespace twinwalk
