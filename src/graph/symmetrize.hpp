#pragma once

#include <cstdint>

#include "twinwalk/core/sparse.hpp"

namespace twinwalk {

/// Entry (i, r) is the rank of i in the list of its r-th neighbor, or lists.cols() if it is absent.
Matrix<std::uint16_t> compute_reverse_ranks(const MatrixView<Id>& lists);

/// Returns the mean of the weighted `lists` and their transpose, plus self-loops of
/// `self_loop_weight` times the median degree.
SparseMatrix symmetrize_lists(const MatrixView<Id>& lists,
                              const Matrix<std::uint16_t>& reverse_ranks,
                              const Matrix<float>& weights, double self_loop_weight);

}  // namespace twinwalk
