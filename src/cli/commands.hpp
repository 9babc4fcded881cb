#pragma once

#include "cli/command.hpp"

// Each function adds its commands to their parent, and is defined in the file named after them.
namespace twinwalk::cli {

void add_rerank_command(Command& program);
void add_affinity_command(Command& program);
void add_index_command(Command& program);
void add_search_command(Command& program);
void add_info_command(Command& program);

void add_segment_command(Command& program);
void add_cosegment_command(Command& program);
void add_describe_command(Command& program);
void add_evaluate_segmentation_commands(Command& evaluate);

void add_label_command(Command& program);
void add_cluster_command(Command& program);
void add_locate_command(Command& program);
void add_evaluate_partition_commands(Command& evaluate);

void add_evaluate_ranking_command(Command& evaluate);

}  // namespace twinwalk::cli
