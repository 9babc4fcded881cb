#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/input.hpp"
#include "twinwalk/io/ranking_file.hpp"

// Shared by rerank and search: loading queries, and writing, scoring and reporting ranked lists.
namespace twinwalk::cli {

struct RankingOutputOptions {
  std::size_t top = 100;
  std::string output;
  std::string report;
  std::string query_labels;
  std::string query_names;
  std::string qrels;
  bool expand = false;
};

/// Adds --top, -o, --report, --pictures, --labels, --query-labels, --query-names and --qrels.
void add_ranking_output_options(Command& command, RankingOutputOptions& options,
                                InputOptions& input);

/// Loads the queries at `path` with `input`, the options that loaded `items`.
Input load_queries(CommandContext& context, const std::string& path, InputOptions input,
                   const RankingOutputOptions& options, const Items& items);

struct RankingJob {
  std::string report_title;
  std::string source_name;
  const Items& items;
  /// The out-of-sample queries, or null if the queries are the items `query_ids`.
  const Items* queries = nullptr;
  std::vector<Id> query_ids;
  /// Passes every list to the sink, in blocks of equal width. A list may be padded with kNoItem.
  std::function<void(const RankingSink&)> rank_queries;
  /// Returns the `top` results of plain search for those query rows.
  std::function<Matrix<Id>(std::span<const Id> rows, std::size_t top)> search_plain;
  /// Called after `rank_queries`, and only for --json and --report.
  std::function<Diagnostics()> get_diagnostics;
};

class RankingOutput {
 public:
  /// Opens the output files, so that an invalid path is rejected before any computation.
  RankingOutput(CommandContext& context, const RankingOutputOptions& options);
  /// Runs `job`, and outputs its lists, their scores and the report.
  void run_job(const RankingJob& job);

 private:
  void print_lists(const RankingStore& lists, const Items& queries, const Items& items);
  std::optional<GroundTruth> load_ground_truth(const RankingJob& job) const;
  void compare_with_plain_search(const RankingJob& job, const std::optional<GroundTruth>& truth,
                                 const RankingStore& lists);

  CommandContext& context_;
  std::string qrels_path_;
  std::optional<OutputFile> output_;
  std::optional<OutputFile> report_file_;
};

}  // namespace twinwalk::cli
