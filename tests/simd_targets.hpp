#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace twinwalk {

/// Runs `body` once on each instruction set that this CPU supports, starting with the scalar one.
template <class Body>
void run_on_each_simd_target(const Body& body) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_GE(targets.size(), 2U);
  for (auto target = targets.rbegin(); target != targets.rend(); ++target) {
    SCOPED_TRACE(hwy::TargetName(*target));
    hwy::SetSupportedTargetsForTest(*target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace twinwalk
