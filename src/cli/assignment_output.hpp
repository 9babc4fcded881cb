#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/input.hpp"
#include "twinwalk/metrics/partition.hpp"
#include "twinwalk/report/report.hpp"

// Shared by label, cluster and locate: the output of an assignment of items to groups.
namespace twinwalk::cli {

/// The group of each item, or "" if it has none, and the confidence of that assignment.
struct Assignment {
  std::string column_name;
  std::vector<std::string> groups;
  std::vector<float> confidence;
};

/// Returns the column "row", and "name" if the items have names.
std::vector<Column> make_item_columns(const Items& items, std::span<const Id> rows);

/// Writes .txt or .csv, or prints a table if there is no file.
void write_assignment(CommandContext& context, std::optional<OutputFile>& file, const Items& items,
                      const Assignment& assignment);

/// Outputs the scores. Without `use_stdout` they are logged, as the result is on standard output.
void output_partition_scores(CommandContext& context, const PartitionScores& scores,
                             bool is_clustering, bool use_stdout);
std::vector<Statistic> make_score_statistics(const PartitionScores& scores, bool is_clustering);

/// Adds a 2-D projection of the input vectors or, for other kinds of input, of `fallback_features`.
/// Adds nothing if those are empty.
void add_projection_section(Report& report, const Input& input,
                            const MatrixView<float>& fallback_features,
                            std::span<const std::string> groups, std::span<const Id> highlighted);

/// Adds each group's size, and its members with the highest and lowest confidence.
void add_groups_section(Report& report, const Items& items, const Assignment& assignment);

void write_report(OutputFile& file, const Report& report);

}  // namespace twinwalk::cli
