#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "twinwalk/core/results.hpp"
#include "twinwalk/io/items.hpp"
#include "twinwalk/io/output_file.hpp"

namespace twinwalk {

class SpillFile;

/// Collects `row_count` ranked lists that arrive in any order, and returns them by row. If they
/// need more than `memory_limit` bytes, they are stored in an anonymous file in `spill_directory`.
class RankingStore {
 public:
  RankingStore(std::size_t row_count, std::filesystem::path spill_directory,
               std::size_t memory_limit = 32'000'000);
  RankingStore(const RankingStore&) = delete;
  RankingStore& operator=(const RankingStore&) = delete;
  ~RankingStore();

  /// Stores list i of `block` as row `rows[i]`. All blocks must have the same list length. Throws
  /// Error if the spill file cannot be written.
  void insert_block(std::span<const Id> rows, const Ranking& block);

  std::size_t rows() const { return row_count_; }
  std::size_t length() const { return length_; }
  /// Returns the lists of `rows`. Throws Error if the spill file cannot be read.
  Ranking gather_rows(std::span<const Id> rows) const;
  /// Passes all lists to `sink`, in blocks of ascending rows.
  void for_each_block(const RankingSink& sink) const;

 private:
  std::size_t row_count_;
  std::filesystem::path spill_directory_;
  std::size_t memory_limit_;
  std::size_t length_ = 0;
  std::string buffer_;                     // each row's ids, then its scores
  std::unique_ptr<SpillFile> spill_file_;  // replaces buffer_ above the memory limit
};

/// Writes `lists` in the format of the file's extension (.npy, .npz, .csv or .txt), and commits the
/// file. Text formats use the names of `queries` and `items`. If `queries_are_items`, each list of
/// a .txt file begins with its query, as in UDLF. Throws InputError for another extension.
void write_ranking(OutputFile& file, const RankingStore& lists, const Items& queries,
                   const Items& items, bool queries_are_items);

}  // namespace twinwalk
