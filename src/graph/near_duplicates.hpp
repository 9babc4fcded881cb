#pragma once

#include <optional>
#include <span>
#include <vector>

#include "neighbors/neighbor_table.hpp"
#include "twinwalk/core/sparse.hpp"

// A near-duplicate group is small and tight, like the frames of a video. Its members fill each
// other's kNN lists, which hides the rest of the data from them.
namespace twinwalk {

struct NearDuplicateParameters {
  float gap_ratio = 2;  ///< of the distances beyond and within a group; larger finds fewer
  /// Groups are common if merging them removes over one node in this many. Larger acts sooner.
  std::size_t max_nodes_per_member = 3;
  float link_radius_factor = 1.5F;         ///< nodes within this × the median radius merge too
  std::size_t max_linked_size_factor = 8;  ///< times k; a larger such group is a dense region
  double max_closed_fraction = 0.05;       ///< of the nodes, in a group that fills its lists
  double attachment_weight = 0.3;          ///< of all members, over the representative's degree
};
inline constexpr NearDuplicateParameters kNearDuplicateParameters;

/// Returns how many leading neighbors are less than half as distant as all that follow.
std::size_t count_close_neighbors(std::span<const float> distances);

/// Returns, for each node, the lowest member of its group or else its own id. All members of such
/// a group have exactly each other as their close neighbors.
std::vector<Id> find_mutual_groups(const NeighborTableView& knn);

/// The one rule for near-duplicates. Returns the lowest member of each node's group, or nothing if
/// groups are too rare to matter. A group that fills its members' lists may be a class. It counts
/// only if `max_closed_radius` is positive, and either its distances are below that or mutual
/// groups are common among the other nodes. Rows may be padded or empty.
std::optional<std::vector<Id>> find_near_duplicates(const NeighborTableView& knn,
                                                    float max_closed_radius = 0);

/// Returns weights over all nodes: `weights`, whose row r belongs to node representatives[r], plus
/// an edge from each other member i to representative_of[i], and a stored diagonal.
SparseMatrix attach_near_duplicates(const SparseMatrix& weights,
                                    std::span<const Id> representatives,
                                    std::span<const Id> representative_of);

}  // namespace twinwalk
