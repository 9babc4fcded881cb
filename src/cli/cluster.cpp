#include "twinwalk/learning/cluster.hpp"

#include <fmt/core.h>

#include "cli/assignment_output.hpp"
#include "cli/commands.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string data;
  std::string output;
  std::string embedding;
  std::string report;
  InputOptions input;
  ClusterOptions options;
};

void run_command(CommandContext& context, const Arguments& arguments) {
  std::optional<OutputFile> output =
      context.open_output(arguments.output, {".txt", ".csv", ".npy"});
  std::optional<OutputFile> embedding =
      context.open_output(arguments.embedding, {".npy", ".npz", ".csv"});
  std::optional<OutputFile> report_file = context.open_output(arguments.report, {".html"});
  const Input input = load_input(context, arguments.data, arguments.input);

  const Clustering result = cluster(input.data, arguments.options);
  Assignment assignment{"cluster", {}, result.confidence};
  std::vector<Id> sizes(result.clusters);
  for (const Id id : result.labels) {
    assignment.groups.push_back(std::to_string(id));
    ++sizes[id];
  }
  if (output && get_extension(output->path()) == ".npy") {
    write_npy(*output, result.labels);
  } else {
    write_assignment(context, output, input.items, assignment);
  }
  if (embedding) write_matrix(*embedding, result.embedding, input.items.names);

  context.log(fmt::format("{} {} clusters of {} items",
                          arguments.options.clusters ? "computed" : "found", result.clusters,
                          input.items.count));
  const std::vector<float> eigenvalues(result.eigenvalues.begin(), result.eigenvalues.end());
  context.set_json("items", input.items.count);
  context.set_json("clusters", result.clusters);
  context.set_json("sizes", sizes);
  context.set_json("eigenvalues", eigenvalues);
  context.set_json(result.diagnostics);
  std::optional<PartitionScores> scores;
  if (const Classes truth = encode_labels(input.items.labels); !truth.names.empty()) {
    scores = score_partition(result.labels, truth.ids);
    output_partition_scores(context, *scores, true, output.has_value());
  }
  if (!report_file) return;

  Report report("Clusters", input.data.name(), spell_flags);
  report.add_statistics(std::vector<Statistic>{{"items", std::to_string(input.items.count)},
                                               {"clusters", std::to_string(result.clusters)}});
  if (scores) report.add_statistics(make_score_statistics(*scores, true));
  add_projection_section(report, input, result.embedding, assignment.groups, {});
  add_groups_section(report, input.items, assignment);
  report.add_heading("Eigenvalues");
  report.add_paragraph("A gap after the K-th eigenvalue suggests K clusters.");
  report.add_line_chart("K", "eigenvalue",
                        std::vector<Series>{{"normalized affinities", result.eigenvalues}});
  report.add_diagnostics(result.diagnostics, input.items.count);
  write_report(*report_file, report);
}

}  // namespace

void add_cluster_command(Command& program) {
  Command& command = program.add_subcommand("cluster", "Cluster the items by the normalized cut");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  command.add_option("--clusters", "K", arguments.options.clusters,
                     "The number of clusters (default: estimated from the data)");
  command.add_option("--max-clusters", "K", arguments.options.max_clusters,
                     fmt::format("The upper bound of that estimate (default: {})",
                                 arguments.options.max_clusters));
  command.add_option("-o,--output", "OUT", arguments.output,
                     ".txt or .npy, one cluster per item; or .csv with confidence");
  command.add_option("--embedding", "FILE", arguments.embedding,
                     "Write the spectral embedding: .npy, .npz or .csv");
  command.add_option("--labels", "FILE", arguments.input.labels,
                     "True labels, to score the result");
  command.add_option("--report", "FILE.html", arguments.report, "Write an HTML report");
  add_input_options(command, arguments.input);
  add_graph_options(command, arguments.options.graph);
  command.add_example("twinwalk cluster vectors.npy --clusters 10 -o clusters.txt");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
