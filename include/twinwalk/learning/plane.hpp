#pragma once

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// Returns two plot coordinates for each row: its first two principal components, which are fitted
/// to a sample. Rows of one or two values are returned unchanged, padded with 0.
Matrix<float> project_onto_principal_plane(const MatrixView<float>& rows);

}  // namespace twinwalk
