#pragma once

#include <atomic>
#include <span>

#include "core/indices.hpp"
#include "neighbors/int16_kernel.hpp"
#include "neighbors/neighbor_table.hpp"

// The stages that flat and IVF search share: collect candidates by quantized distance, then refine.
namespace twinwalk {

/// For each row, the `width` smallest values pushed so far, sorted. Any thread may push to any row,
/// and the result does not depend on the order of the pushes.
class CandidateLists {
 public:
  CandidateLists(std::size_t rows, std::size_t width);

  /// Values above this no longer enter the row.
  float get_threshold(Id row) const {
    return states_[row].threshold.load(std::memory_order_relaxed);
  }

  /// Prefetches a row for writing.
  [[gnu::always_inline]] void prefetch(Id row) const {
    __builtin_prefetch(&states_[row], 1);
    for (std::size_t offset = 0; offset < std::min<std::size_t>(stride_, 32); offset += 8) {
      __builtin_prefetch(&keys_[row * stride_ + offset], 1);
    }
  }

  /// Fills an empty row, which no other thread is using, with at most `width` sorted keys.
  void initialize(Id row, std::span<const Key> keys);

  /// A value pushed twice for an item counts once.
  void push(Id row, float value, Id item) {
    if (value <= get_threshold(row)) insert(row, make_key(value, item));
  }

  std::span<const Key> operator[](Id row) const;

 private:
  struct RowState {
    std::atomic<float> threshold{kInfinity};
    std::atomic<bool> is_locked{false};
  };

  void insert(Id row, Key key);

  std::size_t width_;
  std::size_t stride_;  // a row is a key of 0, its list, and padding to full SIMD vectors
  Buffer<Key> keys_;
  std::vector<RowState> states_;
  void (*insert_)(Key* row, std::size_t stride, Key key);
};

/// Throws InputError if the codes, the candidate lists and the table do not fit in memory.
void require_search_memory(std::size_t rows, std::size_t dimensions, std::size_t k);

/// Pushes the exact distances from one query to `items` into `nearest`.
void push_exact_distances(const VectorStore& queries, Id query, const VectorStore& vectors,
                          std::span<const Id> items, TopKSelector& nearest);

/// The codes of some vectors, and each one's nearest candidates so far by quantized distance. Row r
/// is vector items[r]. The arguments must outlive the object.
class CandidateSearch {
 public:
  CandidateSearch(const ScalarQuantizer& quantizer, const VectorStore& vectors,
                  std::span<const Id> items, std::size_t k);

  const Codes& codes() const { return codes_; }
  CandidateLists& lists() { return lists_; }

  /// Initializes the empty lists of `rows` from the pairs among them.
  void initialize_block(std::span<const Id> rows, Tile& tile);
  /// Initializes all lists from `items`, which are the columns of `tile`.
  void initialize_from_tile(std::span<const Id> items, const Tile& tile);
  /// Filters the pairs of `rows` and `columns`, and pushes each match to both of its lists.
  void join(std::span<const Id> rows, std::span<const Id> columns, Tile& tile);

  /// Returns each row's k nearest candidates, which are items of `vectors`, by exact distance.
  /// `uncertain_rows` receives the rows in which quantization error may have hidden a nearer item.
  NeighborTable refine(const VectorStore& vectors, std::vector<Id>* uncertain_rows = nullptr) const;

 private:
  const ScalarQuantizer& quantizer_;
  const VectorStore& vectors_;
  std::span<const Id> items_;
  std::size_t k_;
  std::size_t width_;  // of the candidate lists
  Codes codes_;
  CandidateLists lists_;
};

/// Reusable buffers for encoding vectors as the columns of a tile.
struct TileEncoder {
  Tile tile;
  Codes codes;

  Tile& encode(const ScalarQuantizer& quantizer, const VectorStore& vectors,
               std::span<const Id> items) {
    quantizer.encode(vectors, items, codes);
    tile.pack(codes, make_id_range(0, items.size()));
    return tile;
  }
};

}  // namespace twinwalk
