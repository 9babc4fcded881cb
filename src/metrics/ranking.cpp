#include "twinwalk/metrics/ranking.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "core/top_k.hpp"

namespace twinwalk {
namespace {

constexpr std::array<std::string_view, 5> kProtocolNames{"standard", "udlf", "holidays", "oxford",
                                                         "reid"};
constexpr std::array<std::string_view, 3> kDifficultyNames{"easy", "medium", "hard"};
constexpr std::array<std::size_t, 6> kDefaultCutoffs{1, 5, 10, 20, 50, 100};
constexpr std::size_t kMaxCurveLength = 100;
constexpr std::size_t kNsCutoff = 4;
// Lists are scored in parallel chunks. A batch of chunks bounds the memory that their hits use.
constexpr std::size_t kEntriesPerChunk = 10'000;
constexpr std::size_t kChunksPerBatch = 64;

constexpr auto kQueryAndItem = [](const auto& judgment) {
  return std::pair(judgment.query, judgment.item);
};

// Sorts by query and item, and keeps the first judgment of each pair. Entries with kNoItem stand
// for distinct documents, so all of them are kept.
template <class T>
void sort_and_deduplicate(std::vector<T>& judgments) {
  std::ranges::stable_sort(judgments, {}, kQueryAndItem);
  const auto duplicates = std::ranges::unique(judgments, [](const T& a, const T& b) {
    return kQueryAndItem(a) == kQueryAndItem(b) && a.item != kNoItem;
  });
  judgments.erase(duplicates.begin(), duplicates.end());
}

void validate_ground_truth(const GroundTruth& truth, Protocol protocol) {
  if (!truth.qrels.empty() && protocol != Protocol::standard) {
    throw_input_error("`qrels` requires `protocol=standard`, got {}", to_string(protocol));
  }
  if (!truth.qrels.empty() && !(truth.classes.empty() && truth.query_classes.empty())) {
    throw_input_error(
        "`qrels` replaces `labels` and `query_labels`; pass only one kind of ground truth");
  }
  if ((protocol == Protocol::oxford) == truth.judgments.empty()) {
    throw_input_error("`protocol=oxford` and `judgments` require each other");
  }
  if (protocol != Protocol::oxford && truth.classes.empty() && truth.qrels.empty()) {
    throw_input_error("scoring requires `labels` or `qrels`");
  }
  if (protocol != Protocol::reid) {
    if (!truth.cameras.empty()) throw_input_error("`cameras` requires `protocol=reid`");
  } else if (truth.cameras.size() != truth.classes.size() ||
             truth.query_cameras.size() != truth.query_classes.size()) {
    throw_input_error(
        "`protocol=reid` requires a camera for each item and query; `cameras` has {} for {} items, "
        "and `query_cameras` has {} for {} queries",
        truth.cameras.size(), truth.classes.size(), truth.query_cameras.size(),
        truth.query_classes.size());
  }
}

}  // namespace

// The hits of one list, after the items that the protocol ignores are removed from it.
struct RankingEvaluator::Hits {
  std::vector<std::size_t> ranks;  // zero-based and ascending
  std::size_t list_length = 0;
  std::size_t relevant_count = 0;
  bool is_full_ranking = false;  // the list contains every item
  // With qrels: the grades of the hits in rank order, and of all relevant items in descending
  // order.
  std::vector<double> gains;
  std::vector<double> ideal_gains;

  std::size_t count_in_top(std::size_t cutoff) const {
    return std::ranges::lower_bound(ranks, cutoff) - ranks.begin();
  }

  double compute_average_precision(Protocol protocol) const {
    const bool is_trapezoidal = protocol == Protocol::holidays || protocol == Protocol::oxford;
    double sum = 0;
    for (std::size_t j = 0; j < ranks.size(); ++j) {
      const double precision = (j + 1.0) / (ranks[j] + 1.0);
      const double previous_precision = ranks[j] == 0 ? 1 : static_cast<double>(j) / ranks[j];
      sum += is_trapezoidal ? (previous_precision + precision) / 2 : precision;
    }
    return sum / (protocol == Protocol::udlf
                      ? std::clamp<std::size_t>(list_length, 1, relevant_count)
                      : relevant_count);
  }
};

Protocol parse_protocol(std::string_view name) {
  return static_cast<Protocol>(find_choice("`protocol`", name, kProtocolNames));
}

Difficulty parse_difficulty(std::string_view name) {
  return static_cast<Difficulty>(find_choice("`difficulty`", name, kDifficultyNames));
}

std::string_view to_string(Protocol protocol) { return kProtocolNames[static_cast<int>(protocol)]; }

RankingEvaluator::RankingEvaluator(GroundTruth truth, EvaluateOptions options)
    : truth_(std::move(truth)),
      options_(std::move(options)),
      has_separate_queries_(!truth_.query_classes.empty() || !truth_.qrels.empty() ||
                            options_.protocol == Protocol::oxford) {
  validate_ground_truth(truth_, options_.protocol);
  sort_and_deduplicate(truth_.judgments);
  sort_and_deduplicate(truth_.qrels);
  if (!has_separate_queries_) {
    truth_.query_classes = truth_.classes;
    truth_.query_cameras = truth_.cameras;
  }
  for (Id item = 0; item < std::ssize(truth_.classes); ++item) {
    const Id class_id = truth_.classes[item];
    if (class_id >= std::ssize(class_members_)) class_members_.resize(class_id + std::size_t{1});
    if (class_id >= 0) class_members_[class_id].push_back(item);
  }
  for (const std::size_t cutoff : options_.cutoffs.empty()
                                      ? std::span<const std::size_t>(kDefaultCutoffs)
                                      : options_.cutoffs) {
    if (cutoff == 0) throw_input_error("`at` is 0; ranks begin at 1");
    sums_.at_cutoffs.push_back({cutoff});
  }
  sums_.precision_curve.resize(kMaxCurveLength);
  sums_.average_precision.resize(truth_.query_classes.size(), NAN);
  sums_.bullseye = sums_.ns = 0;
}

bool RankingEvaluator::is_hit(Id query, Id item) const {
  if (query < 0 || item < 0) return false;
  if (uses_classes() &&
      (query >= std::ssize(truth_.query_classes) || item >= std::ssize(truth_.classes))) {
    return false;
  }
  return get_relevance(query, item) == Relevance::hit;
}

double RankingEvaluator::get_grade(Id query, Id item) const {
  const auto matches =
      std::ranges::equal_range(truth_.qrels, std::pair(query, item), {}, kQueryAndItem);
  return matches.empty() ? 0 : matches.front().grade;
}

RankingEvaluator::Relevance RankingEvaluator::get_relevance(Id query, Id item) const {
  if (!truth_.qrels.empty()) return get_grade(query, item) > 0 ? Relevance::hit : Relevance::miss;
  if (options_.protocol == Protocol::oxford) {
    const auto matches =
        std::ranges::equal_range(truth_.judgments, std::pair(query, item), {}, kQueryAndItem);
    if (matches.empty()) return Relevance::miss;
    const Grade grade = matches.front().grade;
    const bool is_relevant = (grade == Grade::easy && options_.difficulty != Difficulty::hard) ||
                             (grade == Grade::hard && options_.difficulty != Difficulty::easy);
    return is_relevant ? Relevance::hit : Relevance::ignored;
  }
  const bool is_reid = options_.protocol == Protocol::reid;
  if ((!has_separate_queries_ && item == query) || (is_reid && truth_.classes[item] < 0)) {
    return Relevance::ignored;
  }
  const Id class_id = truth_.query_classes[query];
  if (class_id < 0 || truth_.classes[item] != class_id) return Relevance::miss;
  return is_reid && truth_.cameras[item] == truth_.query_cameras[query] ? Relevance::ignored
                                                                        : Relevance::hit;
}

std::size_t RankingEvaluator::count_relevant_items(Id query) const {
  const auto is_relevant = [&](Id item) { return get_relevance(query, item) == Relevance::hit; };
  if (options_.protocol == Protocol::oxford) {
    return std::ranges::count_if(
        std::ranges::equal_range(truth_.judgments, query, {}, &Judgment::query), is_relevant,
        &Judgment::item);
  }
  const Id class_id = truth_.query_classes[query];
  if (class_id < 0 || class_id >= std::ssize(class_members_)) return 0;
  return options_.protocol == Protocol::reid
             ? std::ranges::count_if(class_members_[class_id], is_relevant)
             : class_members_[class_id].size() - (has_separate_queries_ ? 0 : 1);
}

RankingEvaluator::Hits RankingEvaluator::find_hits(Id query, std::span<const Id> list) const {
  if (query < 0 || (uses_classes() && query >= std::ssize(truth_.query_classes))) {
    throw_input_error("there is a list for query {}, but only {} queries have labels", query,
                      truth_.query_classes.size());
  }
  Hits hits;
  for (const Qrel& qrel : std::ranges::equal_range(truth_.qrels, query, {}, &Qrel::query)) {
    if (qrel.grade > 0) hits.ideal_gains.push_back(qrel.grade);
  }
  std::ranges::sort(hits.ideal_gains, std::greater());
  const bool is_graded = !truth_.qrels.empty();
  hits.relevant_count = is_graded ? hits.ideal_gains.size() : count_relevant_items(query);
  std::vector<Key> item_keys;
  item_keys.reserve(list.size());
  hits.ranks.reserve(std::min(list.size(), hits.relevant_count));
  for (const Id item : list) {
    if (item == kNoItem) continue;
    if (item < 0) throw_input_error("the list of query {} has the negative item {}", query, item);
    if (uses_classes() && item >= std::ssize(truth_.classes)) {
      throw_input_error("the list of query {} has item {}, but only {} items have labels", query,
                        item, truth_.classes.size());
    }
    const Relevance relevance = get_relevance(query, item);
    if (relevance == Relevance::hit) {
      hits.ranks.push_back(hits.list_length);
      if (is_graded) hits.gains.push_back(get_grade(query, item));
    }
    hits.list_length += relevance != Relevance::ignored;
    item_keys.push_back(Key(item) << 32);
  }
  hits.is_full_ranking = hits.list_length + 1 >= truth_.classes.size();
  sort_keys(item_keys);
  if (const auto duplicate = std::ranges::adjacent_find(item_keys); duplicate != item_keys.end()) {
    throw_input_error("the list of query {} has item {} twice", query, *duplicate >> 32);
  }
  return hits;
}

double RankingEvaluator::compute_ndcg(const Hits& hits, std::size_t cutoff) {
  const std::size_t ideal_length = std::min(cutoff, hits.relevant_count);
  while (discounts_.size() < std::max(ideal_length, std::min(cutoff, hits.list_length))) {
    discounts_.push_back(1 / std::log2(discounts_.size() + 2.0));
    discount_sums_.push_back(discount_sums_.back() + discounts_.back());
  }
  const bool is_graded = !hits.ideal_gains.empty();
  double dcg = 0;
  for (std::size_t j = 0; j < hits.ranks.size() && hits.ranks[j] < cutoff; ++j) {
    dcg += (is_graded ? hits.gains[j] : 1) * discounts_[hits.ranks[j]];
  }
  if (!is_graded) return dcg / discount_sums_[ideal_length];
  return dcg / std::inner_product(discounts_.begin(), discounts_.begin() + ideal_length,
                                  hits.ideal_gains.begin(), 0.0);
}

void RankingEvaluator::accumulate_scores(Id query, const Hits& without_query) {
  const bool query_is_hit =
      options_.protocol == Protocol::udlf && !has_separate_queries_ && truth_.classes[query] >= 0;
  Hits with_query{std::vector<std::size_t>(without_query.ranks.size() + 1),
                  without_query.list_length + 1, without_query.relevant_count + 1};
  for (std::size_t j = 0; j < without_query.ranks.size(); ++j) {
    with_query.ranks[j + 1] = without_query.ranks[j] + 1;
  }
  const Hits& hits = query_is_hit ? with_query : without_query;
  max_list_length_ = std::max(max_list_length_, hits.list_length);
  if (query >= std::ssize(sums_.average_precision)) sums_.average_precision.resize(query + 1, NAN);
  if (hits.relevant_count == 0) {
    ++sums_.skipped_count;
    return;
  }
  ++sums_.query_count;
  const double average_precision = hits.compute_average_precision(options_.protocol);
  sums_.map += average_precision;
  sums_.average_precision[query] = static_cast<float>(average_precision);

  // UDLF averages recall by class: the weights of each class sum to 1.
  const double recall_weight = query_is_hit ? 1.0 / hits.relevant_count : 1;
  recall_weight_sum_ += recall_weight;
  // Revisited Oxford truncates at the last hit, so that a perfect list scores 1 at any cutoff.
  const bool is_truncated =
      options_.protocol == Protocol::oxford && hits.ranks.size() == hits.relevant_count;
  for (RankingScores::AtCutoff& sum : sums_.at_cutoffs) {
    const auto hit_count = static_cast<double>(hits.count_in_top(sum.cutoff));
    sum.precision +=
        hit_count / (is_truncated ? std::min(sum.cutoff, hits.ranks.back() + 1) : sum.cutoff);
    sum.recall += recall_weight * hit_count / hits.relevant_count;
    sum.cmc += hit_count > 0;
    sum.ndcg += compute_ndcg(hits, sum.cutoff);
  }
  // The curve holds the hit count at each rank; compute_scores() converts it to precision.
  for (const std::size_t rank : std::span(hits.ranks).first(hits.count_in_top(kMaxCurveLength))) {
    ++sums_.precision_curve[rank];
  }
  const std::size_t bullseye_cutoff = 2 * with_query.relevant_count;
  *sums_.bullseye +=
      static_cast<double>(with_query.count_in_top(bullseye_cutoff)) / with_query.relevant_count;
  *sums_.ns += with_query.count_in_top(kNsCutoff);
  lists_cover_bullseye_ &=
      without_query.is_full_ranking || with_query.list_length >= bullseye_cutoff;
}

void RankingEvaluator::add_lists(std::span<const Id> queries, const MatrixView<Id>& lists) {
  const std::size_t grain = 1 + kEntriesPerChunk / (lists.cols() + 1);
  std::vector<Hits> batch;
  for (std::size_t first = 0; first < queries.size(); first += batch.size()) {
    batch.resize(std::min(queries.size() - first, kChunksPerBatch * grain));
    parallel_for(batch.size(), grain, [&](std::size_t begin, std::size_t end) {
      for (std::size_t r = begin; r < end; ++r) {
        batch[r] = find_hits(queries[first + r], lists.row(first + r));
      }
    });
    for (std::size_t r = 0; r < batch.size(); ++r) accumulate_scores(queries[first + r], batch[r]);
  }
}

RankingScores RankingEvaluator::compute_scores() const {
  RankingScores scores = sums_;
  const auto query_count = static_cast<double>(std::max<std::size_t>(scores.query_count, 1));
  scores.map /= query_count;
  if (options_.cutoffs.empty()) {
    std::erase_if(scores.at_cutoffs, [&](const auto& at) { return at.cutoff > max_list_length_; });
  }
  for (RankingScores::AtCutoff& at : scores.at_cutoffs) {
    at.precision /= query_count;
    at.recall /= scores.query_count > 0 ? recall_weight_sum_ : 1;
    at.cmc /= query_count;
    at.ndcg /= query_count;
  }
  scores.precision_curve.resize(std::min(max_list_length_, kMaxCurveLength));
  double hit_count = 0;
  for (std::size_t cutoff = 0; double& precision : scores.precision_curve) {
    hit_count += precision;
    precision = hit_count / (++cutoff * query_count);
  }
  *scores.bullseye /= query_count;
  *scores.ns /= query_count;
  const bool can_count_query = !has_separate_queries_ && options_.protocol != Protocol::reid;
  const std::size_t length_with_query = max_list_length_ + (options_.protocol != Protocol::udlf);
  if (!can_count_query || !lists_cover_bullseye_) scores.bullseye.reset();
  if (!can_count_query || length_with_query < kNsCutoff) scores.ns.reset();
  return scores;
}

RankingScores evaluate_ranking(const MatrixView<Id>& lists, GroundTruth truth,
                               const EvaluateOptions& options) {
  const std::size_t label_count =
      (truth.query_classes.empty() ? truth.classes : truth.query_classes).size();
  if (truth.judgments.empty() && truth.qrels.empty() && label_count > 0 &&
      label_count != lists.rows()) {
    throw_input_error("there are {} lists, but {} queries have labels", lists.rows(), label_count);
  }
  RankingEvaluator evaluator(std::move(truth), options);
  evaluator.add_lists(make_id_range(0, lists.rows()), lists);
  return evaluator.compute_scores();
}

}  // namespace twinwalk
