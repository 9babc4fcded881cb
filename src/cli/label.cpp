#include "twinwalk/learning/label.hpp"

#include <algorithm>

#include "cli/assignment_output.hpp"
#include "cli/commands.hpp"
#include "core/errors.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string data;
  std::string known;
  std::string output;
  std::string report;
  InputOptions input;
  LabelOptions options;
};

// Returns the scores of the items that have a true label but no known one; nullopt if there are
// none.
std::optional<PartitionScores> score_unknown_items(const Labeling& result, const Classes& known,
                                                   const Items& items) {
  std::vector<Id> truth = encode_labels(items.labels, known.names).ids;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (known.ids[i] != kNoItem) truth[i] = kNoItem;
  }
  if (std::ranges::count(truth, kNoItem) == std::ssize(truth)) return std::nullopt;
  return score_partition(result.labels, truth);
}

void run_command(CommandContext& context, const Arguments& arguments) {
  std::optional<OutputFile> output = context.open_output(arguments.output, {".txt", ".csv"});
  std::optional<OutputFile> report_file = context.open_output(arguments.report, {".html"});
  const Input input = load_input(context, arguments.data, arguments.input);
  if (arguments.known.empty() && (input.items.labels.empty() || !arguments.input.labels.empty())) {
    throw_input_error("--known is required, unless {} has a label column with missing values",
                      input.data.name());
  }
  const Classes classes =
      encode_labels(arguments.known.empty() ? input.items.labels
                                            : read_known_labels(arguments.known, input.items));
  std::vector<KnownLabel> known;
  std::vector<Id> known_items;
  for (Id item = 0; item < std::ssize(classes.ids); ++item) {
    if (classes.ids[item] == kNoItem) continue;
    known.push_back({item, classes.ids[item]});
    known_items.push_back(item);
  }

  const Labeling result = label(input.data, known, arguments.options);
  Assignment assignment{"label", {}, result.confidence};
  for (const Id id : result.labels)
    assignment.groups.push_back(id == kNoItem ? "" : classes.names[id]);
  write_assignment(context, output, input.items, assignment);

  const auto unreached_count = std::ranges::count(result.labels, kNoItem);
  context.log(fmt::format("propagated {} labels of {} classes over {} items", known.size(),
                          classes.names.size(), input.items.count));
  if (unreached_count > 0) {
    context.log(
        fmt::format("{} items are not reached by any label, and are left empty; label one in each "
                    "connected component",
                    unreached_count));
  }
  context.set_json("items", input.items.count);
  context.set_json("known", known.size());
  context.set_json("classes", classes.names);
  context.set_json("unreached", unreached_count);
  context.set_json(result.diagnostics);
  const std::optional<PartitionScores> scores = score_unknown_items(result, classes, input.items);
  if (scores) output_partition_scores(context, *scores, false, output.has_value());
  if (!report_file) return;

  Report report("Labels", input.data.name(), spell_flags);
  report.add_statistics(std::vector<Statistic>{{"items", std::to_string(input.items.count)},
                                               {"known", std::to_string(known.size())},
                                               {"classes", std::to_string(classes.names.size())},
                                               {"not reached", std::to_string(unreached_count)}});
  if (scores) report.add_statistics(make_score_statistics(*scores, false));
  add_projection_section(report, input, result.shares, assignment.groups, known_items);
  add_groups_section(report, input.items, assignment);
  report.add_diagnostics(result.diagnostics, input.items.count);
  write_report(*report_file, report);
}

}  // namespace

void add_label_command(Command& program) {
  Command& command =
      program.add_subcommand("label", "Propagate a few known labels to the other items");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  command.add_option(
      "--known", "FILE", arguments.known,
      "Lines of row,label or name,label (default: DATA's label column, with missing values)");
  command.add_option(
      "-o,--output", "OUT", arguments.output,
      ".txt, one label per line and empty for unreached items; or .csv with confidence");
  command.add_option("--labels", "FILE", arguments.input.labels,
                     "True labels, to score the result");
  command.add_option("--report", "FILE.html", arguments.report, "Write an HTML report");
  add_input_options(command, arguments.input);
  add_graph_options(command, arguments.options.graph);
  command.add_example("twinwalk label vectors.npy --known examples.csv -o labels.csv");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
