#pragma once

#include "cli/command_context.hpp"
#include "twinwalk/metrics/ranking.hpp"

namespace twinwalk::cli {

/// The help text of --qrels.
inline constexpr const char* kQrelsHelp =
    "Relevance judgments to score against instead of labels: TREC qrels (query iteration document "
    "grade) or BEIR's TSV";

/// Outputs every score, as text or as JSON.
void output_ranking_scores(CommandContext& context, const RankingScores& scores);

/// Prints the main scores side by side, or outputs all as JSON under "before" and "after".
void output_score_comparison(CommandContext& context, const RankingScores& before,
                             const RankingScores& after);

}  // namespace twinwalk::cli
