#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "twinwalk/io/input_file.hpp"
#include "twinwalk/io/items.hpp"
#include "twinwalk/metrics/ranking.hpp"

// Relevance judgments in the TREC and BEIR formats.
namespace twinwalk {

/// A judgment whose query and document are still keys: names or row numbers.
struct QrelRecord {
  std::string query;
  std::string document;
  double grade = 0;
  std::size_t line = 0;  ///< for error messages; 0 if the record is not from a file
};

/// Maps the keys of `records` to `queries` and `items`, each under Items::resolve_key_kind.
///
/// As in trec_eval, judgments of other queries are dropped, and a document that is not among
/// `items` is kept, with the item kNoItem. Both cases are logged. A count of 0 allows any row
/// number. `source` identifies the records in messages.
///
/// Throws InputError if a key is of the wrong kind or ambiguous, a grade is not finite, a pair has
/// two different grades, or no query or no document matches.
std::vector<Qrel> resolve_qrels(std::span<const QrelRecord> records, const std::string& source,
                                const Items& queries, const Items& items);

/// Reads a text file, which may be gzipped, and returns its judgments as resolve_qrels does.
///
/// Each line is `query iteration document grade` (TREC) or `query document grade` (BEIR), separated
/// by whitespace, tabs, commas or semicolons. A header such as `query-id corpus-id score` selects
/// the columns by name. Throws InputError, with the line number, for any other line.
std::vector<Qrel> read_qrels(const std::filesystem::path& path, const Items& queries,
                             const Items& items);
std::vector<Qrel> read_qrels(const InputFile& file, const Items& queries, const Items& items);

}  // namespace twinwalk
