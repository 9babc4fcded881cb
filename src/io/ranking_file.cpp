#include "twinwalk/io/ranking_file.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <system_error>
#include <utility>

#include "core/errors.hpp"
#include "io/file_system.hpp"
#include "io/npz_writer.hpp"
#include "io/text_writer.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kBytesPerEntry = sizeof(Id) + sizeof(float);
constexpr std::size_t kEntriesPerBlock = 250'000;

// Formats an item as its escaped name or, if the items have no names, as its row number.
class KeyFormatter {
 public:
  KeyFormatter(const Items& items, std::string (*escape)(std::string_view)) {
    names_.reserve(items.names.size());
    for (const std::string& name : items.names) names_.push_back(escape(name));
  }
  void append(std::string& text, Id item) const {
    if (names_.empty()) return append_number(text, item);
    text += names_[item];
  }

 private:
  std::vector<std::string> names_;
};

void write_ranking_csv(OutputFile& file, const RankingStore& lists, const Items& queries,
                       const Items& items) {
  const KeyFormatter query_formatter(queries, escape_csv_field);
  const KeyFormatter item_formatter(items, escape_csv_field);
  file.write("query,rank,item,score\n");
  lists.for_each_block([&](std::span<const Id> rows, const Ranking& block) {
    write_rows(file, rows.size(), lists.length(), [&](std::size_t r, std::string& text) {
      std::string query;
      query_formatter.append(query, rows[r]);
      query += ',';
      for (std::size_t j = 0; j < lists.length() && block.ids(r, j) != kNoItem; ++j) {
        append_number(text += query, static_cast<Id>(j + 1));
        item_formatter.append(text += ',', block.ids(r, j));
        append_number(text += ',', block.scores(r, j));
        text += '\n';
      }
    });
  });
}

void write_ranking_udlf(OutputFile& file, const RankingStore& lists, const Items* queries,
                        const Items& items) {
  const KeyFormatter item_formatter(items, remove_line_breaks);
  const bool use_tabs = std::ranges::any_of(items.names, [](const std::string& name) {
    return name.find_first_of(" \t\r\n,;") != std::string::npos;
  });
  lists.for_each_block([&](std::span<const Id> rows, const Ranking& block) {
    write_rows(file, rows.size(), lists.length(), [&](std::size_t r, std::string& text) {
      const std::size_t start = text.size();
      if (queries != nullptr) text += remove_line_breaks(queries->get_name(rows[r]));
      for (const Id item : block.ids.row(r)) {
        if (item == kNoItem) break;
        if (text.size() > start) text += use_tabs ? '\t' : ' ';
        item_formatter.append(text, item);
      }
      // Readers skip blank lines, which would shift every later list by one query.
      if (text.size() == start) text += "-1";
      text += '\n';
    });
  });
}

void write_ranking_npz(OutputFile& file, const RankingStore& lists) {
  NpzWriter archive(file);
  archive.begin_array("ids", "<i4", {lists.rows(), lists.length()});
  lists.for_each_block(
      [&](auto, const Ranking& block) { archive.write(as_byte_view(block.ids.values())); });
  archive.begin_array("scores", "<f4", {lists.rows(), lists.length()});
  lists.for_each_block(
      [&](auto, const Ranking& block) { archive.write(as_byte_view(block.scores.values())); });
  archive.commit();
}

}  // namespace

RankingStore::RankingStore(std::size_t row_count, std::filesystem::path spill_directory,
                           std::size_t memory_limit)
    : row_count_(row_count),
      spill_directory_(std::move(spill_directory)),
      memory_limit_(memory_limit) {}

RankingStore::~RankingStore() = default;

void RankingStore::insert_block(std::span<const Id> rows, const Ranking& block) try {
  const std::size_t row_bytes = kBytesPerEntry * block.ids.cols();
  if (std::exchange(length_, block.ids.cols()) == 0) {
    if (row_count_ * row_bytes <= memory_limit_) {
      buffer_.resize(row_count_ * row_bytes);
    } else {
      spill_file_ = std::make_unique<SpillFile>(spill_directory_, row_count_ * row_bytes);
    }
  }
  std::string row;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    (row = as_byte_view(block.ids.row(r))) += as_byte_view(block.scores.row(r));
    if (spill_file_) {
      spill_file_->write_at(rows[r] * row_bytes, row);
    } else {
      row.copy(buffer_.data() + rows[r] * row_bytes, row_bytes);
    }
  }
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot store {} MB of lists in {}: {}",
                          kBytesPerEntry * row_count_ * length_ / 1000000,
                          spill_directory_.string(), error.code().message()));
}

Ranking RankingStore::gather_rows(std::span<const Id> rows) const try {
  Ranking block{{rows.size(), length_}, {rows.size(), length_}};
  const std::size_t row_bytes = kBytesPerEntry * length_;
  const std::size_t id_bytes = sizeof(Id) * length_;
  std::string spilled_row(spill_file_ ? row_bytes : 0, '\0');
  for (std::size_t r = 0; r < rows.size() && row_bytes > 0; ++r) {
    if (spill_file_) spill_file_->read_at(rows[r] * row_bytes, spilled_row);
    const char* row = spill_file_ ? spilled_row.data() : &buffer_[rows[r] * row_bytes];
    std::memcpy(block.ids.row(r).data(), row, id_bytes);
    std::memcpy(block.scores.row(r).data(), row + id_bytes, row_bytes - id_bytes);
  }
  return block;
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot read the lists stored in {}: {}", spill_directory_.string(),
                          error.code().message()));
}

void RankingStore::for_each_block(const RankingSink& sink) const {
  std::vector<Id> rows;
  for (std::size_t first = 0; first < row_count_; first += rows.size()) {
    rows.resize(std::min(row_count_ - first, 1 + kEntriesPerBlock / (length_ + 1)));
    std::iota(rows.begin(), rows.end(), static_cast<Id>(first));
    sink(rows, gather_rows(rows));
  }
}

void write_ranking(OutputFile& file, const RankingStore& lists, const Items& queries,
                   const Items& items, bool queries_are_items) {
  const std::string extension = get_extension(file.path());
  if (extension == ".npz") return write_ranking_npz(file, lists);
  if (extension == ".npy") {
    file.write(make_npy_header("<i4", {lists.rows(), lists.length()}));
    lists.for_each_block(
        [&](auto, const Ranking& block) { file.write(as_byte_view(block.ids.values())); });
  } else if (extension == ".csv") {
    write_ranking_csv(file, lists, queries, items);
  } else if (extension == ".txt") {
    write_ranking_udlf(file, lists, queries_are_items ? &queries : nullptr, items);
  } else {
    throw_input_error("{}: unsupported extension for ranked lists; use .npy, .npz, .csv or .txt",
                      file.path().string());
  }
  file.commit();
}

}  // namespace twinwalk
