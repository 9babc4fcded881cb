#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "twinwalk/core/error.hpp"

namespace twinwalk {

/// An item's row index, from 0.
using Id = std::int32_t;

/// Pads a list that is shorter than its row.
inline constexpr Id kNoItem = -1;

namespace detail {

[[noreturn]] void throw_shape_overflow(std::size_t rows, std::size_t cols);
[[noreturn]] void throw_value_count_mismatch(std::size_t rows, std::size_t cols, std::size_t count);
[[noreturn]] void throw_slice_out_of_range(std::size_t first, std::size_t count, std::size_t rows);

/// Throws InputError unless each of `indices` is a row of `name`, which has `row_count` rows.
void check_row_indices(std::span<const Id> indices, std::size_t row_count, std::string_view name);

/// Returns rows × cols. Throws InputError if that many values of T are not addressable.
template <class T>
std::size_t count_values(std::size_t rows, std::size_t cols) {
  constexpr std::size_t kMaxCount = PTRDIFF_MAX / 2 / sizeof(T);
  if (cols != 0 && rows > kMaxCount / cols) throw_shape_overflow(rows, cols);
  return rows * cols;
}

}  // namespace detail

/// A dense row-major matrix that owns its values. Element and row access is unchecked.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  /// Sets every value to `fill`. The values are aligned to a cache line, so that short rows do not
  /// straddle two. Throws InputError if rows × cols overflows.
  Matrix(std::size_t rows, std::size_t cols, T fill = T{})
      : rows_(rows),
        cols_(cols),
        values_(detail::count_values<T>(rows, cols) > 0 ? rows * cols + kAlignmentPadding : 0,
                fill) {
    if (!empty()) offset_ = -reinterpret_cast<std::uintptr_t>(values_.data()) % 64 / sizeof(T);
  }
  /// `values` is row-major. Throws InputError unless it has rows × cols entries.
  Matrix(std::size_t rows, std::size_t cols, std::vector<T> values)
      : rows_(rows), cols_(cols), values_(std::move(values)) {
    if (values_.size() != detail::count_values<T>(rows, cols)) {
      detail::throw_value_count_mismatch(rows, cols, values_.size());
    }
  }

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  bool empty() const { return values_.empty(); }
  T* data() { return values_.data() + offset_; }
  const T* data() const { return values_.data() + offset_; }
  std::span<T> values() { return empty() ? std::span<T>() : std::span(data(), rows_ * cols_); }
  std::span<const T> values() const {
    return empty() ? std::span<const T>() : std::span(data(), rows_ * cols_);
  }
  std::span<T> row(std::size_t i) { return {data() + i * cols_, cols_}; }
  std::span<const T> row(std::size_t i) const { return {data() + i * cols_, cols_}; }
  T& operator()(std::size_t i, std::size_t j) { return data()[i * cols_ + j]; }
  const T& operator()(std::size_t i, std::size_t j) const { return data()[i * cols_ + j]; }
  bool operator==(const Matrix& other) const {
    return rows_ == other.rows_ && cols_ == other.cols_ &&
           std::ranges::equal(values(), other.values());
  }

 private:
  static constexpr std::size_t kAlignmentPadding = 64 / sizeof(T);

  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  std::size_t offset_ = 0;
  std::vector<T> values_;
};

/// A read-only row-major matrix, cheap to copy. It borrows its values, unless it was given an
/// owner or a temporary Matrix, which it keeps alive. Element and row access is unchecked.
template <class T>
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(const T* data, std::size_t rows, std::size_t cols,
             std::shared_ptr<const void> owner = {})
      : data_(data), rows_(rows), cols_(cols), owner_(std::move(owner)) {}
  MatrixView(const Matrix<T>& matrix) : MatrixView(matrix.data(), matrix.rows(), matrix.cols()) {}
  MatrixView(Matrix<T>&& matrix) {
    const auto owned = std::make_shared<const Matrix<T>>(std::move(matrix));
    *this = MatrixView(owned->data(), owned->rows(), owned->cols(), owned);
  }

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  bool empty() const { return rows_ == 0 || cols_ == 0; }
  const T* data() const { return data_; }
  std::span<const T> values() const { return {data_, rows_ * cols_}; }
  std::span<const T> row(std::size_t i) const { return {data_ + i * cols_, cols_}; }
  const T& operator()(std::size_t i, std::size_t j) const { return data_[i * cols_ + j]; }

  /// Returns a view of `count` rows from row `first`. Throws InputError if they are out of range.
  MatrixView slice(std::size_t first, std::size_t count) const {
    if (first > rows_ || count > rows_ - first)
      detail::throw_slice_out_of_range(first, count, rows_);
    return {data_ + first * cols_, count, cols_, owner_};
  }

  /// Returns a copy of `rows`, in that order. Throws InputError if one is out of range.
  Matrix<T> gather(std::span<const Id> rows) const {
    detail::check_row_indices(rows, rows_, "the matrix");
    std::vector<T> gathered;
    gathered.reserve(rows.size() * cols_);
    for (const Id i : rows) gathered.insert(gathered.end(), row(i).begin(), row(i).end());
    return {rows.size(), cols_, std::move(gathered)};
  }

 private:
  const T* data_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  std::shared_ptr<const void> owner_;
};

}  // namespace twinwalk
