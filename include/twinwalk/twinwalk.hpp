#pragma once

// All tasks of the target twinwalk::twinwalk. The io and vision targets have their own headers.
#include "twinwalk/core/error.hpp"
#include "twinwalk/core/run.hpp"
#include "twinwalk/diffusion/diffusion.hpp"
#include "twinwalk/learning/cluster.hpp"
#include "twinwalk/learning/label.hpp"
#include "twinwalk/learning/locate.hpp"
#include "twinwalk/metrics/partition.hpp"
#include "twinwalk/metrics/ranking.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "twinwalk/retrieval/distances.hpp"
#include "twinwalk/retrieval/index.hpp"
#include "twinwalk/retrieval/rerank.hpp"
