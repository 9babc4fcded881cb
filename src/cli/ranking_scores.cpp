#include "cli/ranking_scores.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace twinwalk::cli {
namespace {

struct Score {
  std::string key;
  std::string label;
  double value;
  bool is_compared = true;  // printed in the table of scores before and after re-ranking
};

std::vector<Score> flatten_scores(const RankingScores& scores) {
  std::vector<Score> result{{"map", "mAP of these lists", scores.map}};
  const auto add_metric = [&](const char* key, const char* label,
                              double RankingScores::AtCutoff::* value, bool is_compared) {
    for (const RankingScores::AtCutoff& at : scores.at_cutoffs) {
      result.push_back({fmt::format("{}/@{}", key, at.cutoff),
                        fmt::format("{} at {}", label, at.cutoff), at.*value, is_compared});
    }
  };
  add_metric("precision", "precision", &RankingScores::AtCutoff::precision, true);
  add_metric("recall", "recall", &RankingScores::AtCutoff::recall, false);
  add_metric("cmc", "CMC", &RankingScores::AtCutoff::cmc, true);
  add_metric("ndcg", "nDCG", &RankingScores::AtCutoff::ndcg, true);
  if (scores.bullseye) result.push_back({"bullseye", "bull's-eye", *scores.bullseye});
  if (scores.ns) result.push_back({"ns", "N-S", *scores.ns, false});
  return result;
}

}  // namespace

void output_ranking_scores(CommandContext& context, const RankingScores& scores) {
  for (const Score& score : flatten_scores(scores))
    context.output_score(score.key, score.label, score.value, score.key != "ns");
}

void output_score_comparison(CommandContext& context, const RankingScores& before,
                             const RankingScores& after) {
  const std::vector<Score> baseline_scores = flatten_scores(before);
  for (const Score& score : baseline_scores) context.set_json("before/" + score.key, score.value);
  context.print_line(fmt::format("{:<20}{:>8}{:>9}{:>8}", "", "before", "after", "change"));
  for (const Score& score : flatten_scores(after)) {
    context.set_json("after/" + score.key, score.value);
    const auto baseline = std::ranges::find(baseline_scores, score.key, &Score::key);
    if (!score.is_compared || baseline == baseline_scores.end()) continue;
    context.print_line(fmt::format("{:<20}{:7.2f}%{:8.2f}%{:+8.2f}", score.label,
                                   100 * baseline->value, 100 * score.value,
                                   100 * (score.value - baseline->value)));
  }
}

}  // namespace twinwalk::cli
