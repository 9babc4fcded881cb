#pragma once

#include "graph/graph_parameters.hpp"
#include "graph/kernel.hpp"

// The directed graph of the tensor product graph paper, section 4.
namespace twinwalk {

/// Returns the width of a kNN table whose weights approximate the row sums of the dense kernel.
std::size_t get_paper_table_width(std::size_t item_count, std::size_t k);

/// Keeps each normalized row's k nearest or, with `dominant`, their dominant set. Sets `kernel`.
Graph build_paper_graph(const NeighborTableView& table, std::size_t k, bool dominant,
                        double damping, Kernel& kernel);

}  // namespace twinwalk
