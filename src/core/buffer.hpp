#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// std::vector::reserve on huge pages, which all threads fault in.
template <class T>
void reserve_large(std::vector<T>& values, std::size_t size) {
  values.reserve(size);
  request_huge_pages(values.data(), size * sizeof(T), /*prefault=*/true);
}

template <class T>
void resize_large(std::vector<T>& values, std::size_t size, T fill = T{}) {
  reserve_large(values, size);
  values.resize(size, fill);
}

template <class T>
Matrix<T> make_large_matrix(std::size_t rows, std::size_t cols, T fill = T{}) {
  std::vector<T> values;
  resize_large(values, rows * cols, fill);
  return {rows, cols, std::move(values)};
}

/// MatrixView::gather on all threads, without bounds checks.
template <class T>
Matrix<T> gather_large(const MatrixView<T>& matrix, std::span<const Id> rows) {
  Matrix<T> result = make_large_matrix<T>(rows.size(), matrix.cols());
  parallel_for(rows.size(), 4096, [&](std::size_t r, std::size_t end) {
    for (; r < end; ++r) std::ranges::copy(matrix.row(rows[r]), result.row(r).begin());
  });
  return result;
}

/// Uninitialized working memory, aligned for SIMD.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { reserve(size); }

  /// Ensures a capacity of `size` values; growing discards the contents.
  void reserve(std::size_t size) {
    if (size <= capacity_) return;
    const std::size_t bytes = size * sizeof(T);
    capacity_ = 0;
    storage_.reset();
    // Aligned manually: glibc does not reuse a freed aligned block, so its heap would grow.
    std::size_t padded_bytes = bytes + kAlignment;
    storage_ = std::make_unique_for_overwrite<std::byte[]>(padded_bytes);
    void* start = storage_.get();
    values_ = static_cast<T*>(std::align(kAlignment, bytes, start, padded_bytes));
    request_huge_pages(values_, bytes, /*prefault=*/false);
    capacity_ = size;
  }

  T* data() { return values_; }
  const T* data() const { return values_; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }

 private:
  static constexpr std::size_t kAlignment = 64;

  std::unique_ptr<std::byte[]> storage_;
  T* values_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace twinwalk
