#include <fmt/core.h>

#include "cli/assignment_output.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string result;
  std::string truth;
  std::string names;
  std::string known;
  std::optional<KeyKind> by;
};

void run_command(CommandContext& context, const Arguments& arguments, bool is_clustering) {
  Items items{.by = arguments.by};
  if (!arguments.names.empty()) items.names = read_names(arguments.names);
  items.count = items.names.size();
  Classes truth = encode_labels(read_labels(arguments.truth, items));
  items.count = truth.ids.size();
  const Classes result = encode_labels(read_labels(arguments.result, items), truth.names);
  if (!arguments.known.empty()) {
    const std::vector<std::string> known = read_known_labels(arguments.known, items);
    for (std::size_t i = 0; i < known.size(); ++i) {
      if (!known[i].empty()) truth.ids[i] = kNoItem;
    }
  }

  const PartitionScores scores = score_partition(result.ids, truth.ids);
  context.set_json("items", scores.item_count);
  context.set_json("unlabelled", scores.unlabeled_count);
  context.print_line(fmt::format("{} items, {} of them without a label", scores.item_count,
                                 scores.unlabeled_count));
  output_partition_scores(context, scores, is_clustering, true);
}

void add_partition_command(Command& evaluate, const std::string& name, std::string summary,
                           bool is_clustering) {
  Command& command = evaluate.add_subcommand(name, std::move(summary));
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("RESULT", arguments.result, "The output of label or cluster")
      .set_required();
  command.add_option("--labels", "FILE", arguments.truth, "The true labels").set_required();
  command.add_option("--names", "FILE", arguments.names, "The items' names, if the files use them");
  add_key_kind_option(command, arguments.by);
  if (!is_clustering) {
    command.add_option("--known", "FILE", arguments.known,
                       "Exclude the items whose labels were known");
  }
  command.add_example(fmt::format("twinwalk evaluate {} result.txt --labels truth.txt", name));
  command.action = [&, is_clustering](CommandContext& context) {
    run_command(context, arguments, is_clustering);
  };
}

}  // namespace

void add_evaluate_partition_commands(Command& evaluate) {
  add_partition_command(evaluate, "labels", "Score labels by accuracy, NMI and adjusted Rand",
                        false);
  add_partition_command(evaluate, "clusters",
                        "Score clusters by matched accuracy, NMI and adjusted Rand", true);
}

}  // namespace twinwalk::cli
