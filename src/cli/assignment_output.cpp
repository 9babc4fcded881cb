#include "cli/assignment_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/indices.hpp"
#include "twinwalk/learning/plane.hpp"

namespace twinwalk::cli {
namespace {

constexpr std::size_t kMaxDisplayedGroups = 60;
constexpr std::size_t kMaxDisplayedMembers = 12;

std::string format_percentage(double fraction) { return fmt::format("{:.2f}%", 100 * fraction); }

}  // namespace

std::vector<Column> make_item_columns(const Items& items, std::span<const Id> rows) {
  std::vector<Column> columns{{"row", std::vector<Id>(rows.begin(), rows.end())}};
  if (items.names.empty()) return columns;
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Id row : rows) names.push_back(items.names[row]);
  columns.push_back({"name", std::move(names)});
  return columns;
}

void write_assignment(CommandContext& context, std::optional<OutputFile>& file, const Items& items,
                      const Assignment& assignment) {
  if (file && get_extension(file->path()) == ".txt") return write_lines(*file, assignment.groups);
  std::vector<Column> columns = make_item_columns(items, make_id_range(0, items.count));
  columns.push_back({assignment.column_name, assignment.groups});
  columns.push_back({"confidence", assignment.confidence});
  file ? write_csv(*file, columns) : context.output_table(columns);
}

std::vector<Statistic> make_score_statistics(const PartitionScores& scores, bool is_clustering) {
  return {is_clustering ? Statistic{"matched accuracy", format_percentage(scores.matched_accuracy)}
                        : Statistic{"accuracy", format_percentage(scores.accuracy)},
          {"NMI", format_percentage(scores.nmi)},
          {"adjusted Rand", format_percentage(scores.adjusted_rand)}};
}

void output_partition_scores(CommandContext& context, const PartitionScores& scores,
                             bool is_clustering, bool use_stdout) {
  const auto output_score = [&](const std::string& key, std::string_view label, double value) {
    if (use_stdout) return context.output_score(key, label, value);
    context.set_json(key, value);
    context.log(fmt::format("{} {}", label, format_percentage(value)));
  };
  if (!is_clustering) output_score("accuracy", "accuracy", scores.accuracy);
  output_score("matched_accuracy", "matched accuracy", scores.matched_accuracy);
  output_score("nmi", "NMI", scores.nmi);
  output_score("adjusted_rand", "adjusted Rand", scores.adjusted_rand);
}

void add_projection_section(Report& report, const Input& input,
                            const MatrixView<float>& fallback_features,
                            std::span<const std::string> groups, std::span<const Id> highlighted) {
  const MatrixView<float>& rows =
      input.data.kind() == Kind::vectors ? input.data.values() : fallback_features;
  if (rows.empty()) return;
  report.add_heading("Projection");
  if (rows.cols() > 2) {
    report.add_paragraph(
        "The first two principal components. Groups that overlap here may be separated in the "
        "other "
        "dimensions.");
  }
  report.add_scatter_plot(project_onto_principal_plane(rows), groups, input.items, highlighted);
}

void add_groups_section(Report& report, const Items& items, const Assignment& assignment) {
  const Classes classes = encode_labels(assignment.groups);
  std::vector<std::vector<Id>> members(classes.names.size());
  for (Id item = 0; item < std::ssize(classes.ids); ++item) {
    if (classes.ids[item] != kNoItem) members[classes.ids[item]].push_back(item);
  }
  std::ranges::stable_sort(members, std::greater(), &std::vector<Id>::size);
  report.add_heading("Groups");
  if (members.size() > kMaxDisplayedGroups) {
    report.add_paragraph(fmt::format("The {} largest of {}.", kMaxDisplayedGroups, members.size()));
    members.resize(kMaxDisplayedGroups);
  }

  std::vector<TileRow> tile_rows;
  for (std::vector<Id>& group : members) {
    std::ranges::stable_sort(group, std::greater(),
                             [&](Id item) { return assignment.confidence[item]; });
    const auto add_tile_row = [&](std::string heading, std::span<const Id> ids) {
      TileRow& tile_row = tile_rows.emplace_back(std::move(heading));
      for (const Id item : ids) {
        tile_row.tiles.push_back(
            {item, Tile::Mark::none, fmt::format("{:.2f}", assignment.confidence[item])});
      }
    };
    const std::size_t top_count = std::min(kMaxDisplayedMembers, group.size());
    add_tile_row(fmt::format("{} {}, {} items: highest confidence", assignment.column_name,
                             assignment.groups[group[0]], group.size()),
                 std::span(group).first(top_count));
    if (top_count < group.size()) {
      add_tile_row("lowest confidence",
                   std::span(group).last(std::min(kMaxDisplayedMembers, group.size() - top_count)));
    }
  }
  report.add_tile_rows(tile_rows, items);
}

void write_report(OutputFile& file, const Report& report) {
  file.write(report.render_html());
  file.commit();
}

}  // namespace twinwalk::cli
