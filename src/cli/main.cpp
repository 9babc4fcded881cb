#include <utility>

#include "cli/command_context.hpp"
#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace twinwalk::cli;

  Command program{"twinwalk", "Learn better similarities from the data's own neighborhoods"};
  program.add_example("twinwalk rerank vectors.npy --top 100 -o lists.npy");
  program.add_example("twinwalk rerank --help");
  add_rerank_command(program);
  add_affinity_command(program);
  add_index_command(program);
  add_search_command(program);
  add_info_command(program);

  // Semi-supervised and unsupervised learning.
  add_label_command(program);
  add_cluster_command(program);
  add_locate_command(program);

  // Images.
  add_segment_command(program);
  add_cosegment_command(program);
  add_describe_command(program);

  Command& evaluate = program.add_subcommand("evaluate", "Score a result against ground truth");
  evaluate.default_subcommand = "ranking";
  evaluate.add_example("twinwalk evaluate lists.npy --labels labels.txt");
  add_evaluate_ranking_command(evaluate);
  add_evaluate_segmentation_commands(evaluate);

  add_evaluate_partition_commands(evaluate);

  return CommandContext().run(std::move(program), {argv + 1, argv + argc});
}
