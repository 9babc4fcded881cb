#pragma once

#include <span>

namespace twinwalk {

/// Replaces each x by eˣ, to within 2 ULP. Requires x <= 88.
void exponentiate(std::span<float> values);

/// Replaces each x by ln x, to within 4 ULP. Requires a finite x > 0.
void compute_logarithms(std::span<float> values);

}  // namespace twinwalk
