#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

/// The convention under which ranked lists are scored; docs/cli.md defines each.
enum class Protocol {
  standard,  ///< the query is excluded; AP is the mean precision at the hits
  udlf,      ///< the query counts as a hit; recall is averaged by class
  holidays,  ///< the query is excluded; trapezoidal AP
  oxford,    ///< graded items, of which junk is ignored; trapezoidal AP
  reid       ///< items with the query's identity and camera, or with no identity, are ignored
};

/// Which grades are hits under Protocol::oxford; items with the other grades are ignored.
enum class Difficulty { easy, medium, hard };

/// Returns the enumerator called `name`. Throws InputError, with the valid names, if there is none.
Protocol parse_protocol(std::string_view name);
Difficulty parse_difficulty(std::string_view name);
std::string_view to_string(Protocol protocol);

enum class Grade { easy, hard, junk };

/// A relevance judgment of Protocol::oxford.
struct Judgment {
  Id query = 0;
  Id item = 0;
  Grade grade = Grade::easy;
};

/// A graded relevance judgment, as in a TREC qrels file.
struct Qrel {
  Id query = 0;
  /// kNoItem for a document that is not in the collection; if relevant, it counts as missed.
  Id item = 0;
  /// The gain in nDCG. The item is relevant if this is positive.
  double grade = 1;
};

/// Defines the relevant items of each query. Class and camera ids start at 0; kNoItem means none.
struct GroundTruth {
  std::vector<Id> classes;  ///< one per item
  /// One per out-of-sample query. If empty, query i is item i, whether or not its list includes it.
  std::vector<Id> query_classes;
  std::vector<Id> cameras;        ///< one per item, for Protocol::reid
  std::vector<Id> query_cameras;  ///< one per out-of-sample query, for Protocol::reid
  /// Replaces `classes` under Protocol::oxford.
  std::vector<Judgment> judgments;
  /// Replaces `classes` under Protocol::standard. As in trec_eval, unjudged items are not relevant
  /// and no item is ignored. The first grade of a repeated pair applies.
  std::vector<Qrel> qrels;
};

struct EvaluateOptions {
  Protocol protocol = Protocol::standard;
  Difficulty difficulty = Difficulty::medium;
  /// The cutoffs k of precision, recall, CMC and nDCG. If empty, those of 1, 5, 10, 20, 50 and 100
  /// that do not exceed the longest list.
  std::vector<std::size_t> cutoffs;
};

/// Means over the queries that have a relevant item, as fractions from 0 to 1.
struct RankingScores {
  struct AtCutoff {
    std::size_t cutoff = 0;
    double precision = 0;
    double recall = 0;
    double cmc = 0;  ///< the fraction of queries with a hit in the top `cutoff`
    /// As trec_eval's ndcg_cut: the sum of gain / log2(1 + rank), over that of the ideal list. The
    /// gain is the grade of a Qrel, and 1 for any other hit.
    double ndcg = 0;
  };

  std::size_t query_count = 0;    ///< the queries that were scored
  std::size_t skipped_count = 0;  ///< the queries that have no relevant item
  /// Mean average precision. Relevant items that a list omits count as missed, except under
  /// Protocol::udlf.
  double map = 0;
  std::vector<AtCutoff> at_cutoffs;
  /// The recall at 2 × the class size, with the query counted as a hit. Set when the items are the
  /// queries and the lists are long enough.
  std::optional<double> bullseye;
  /// The N-S score: the hits in the top 4, from 0 to 4, with the query counted. Set likewise.
  std::optional<double> ns;
  /// Precision at ranks 1, 2, 3..., up to the length of the longest list or 100.
  std::vector<double> precision_curve;
  /// Indexed by query; NaN for a query that was skipped or had no list.
  std::vector<float> average_precision;
};

/// Scores ranked lists block by block, so that they need not all be in memory.
class RankingEvaluator {
 public:
  /// Throws InputError if `truth` does not match `options.protocol`, or a cutoff is 0.
  explicit RankingEvaluator(GroundTruth truth, EvaluateOptions options = {});

  /// Scores row r of `lists` as the result of `queries[r]`. Entries of kNoItem are ignored. Throws
  /// InputError if a query or an item is out of range, or a list repeats an item.
  void add_lists(std::span<const Id> queries, const MatrixView<Id>& lists);

  /// Returns the scores of the lists added so far.
  RankingScores compute_scores() const;

  /// Returns whether `item` is relevant to `query`; false if either is out of range.
  bool is_hit(Id query, Id item) const;

 private:
  enum class Relevance { miss, hit, ignored };
  struct Hits;

  bool uses_classes() const { return !truth_.classes.empty() && truth_.judgments.empty(); }
  double get_grade(Id query, Id item) const;
  Relevance get_relevance(Id query, Id item) const;
  std::size_t count_relevant_items(Id query) const;
  Hits find_hits(Id query, std::span<const Id> list) const;
  double compute_ndcg(const Hits& hits, std::size_t cutoff);
  void accumulate_scores(Id query, const Hits& without_query);

  GroundTruth truth_;
  EvaluateOptions options_;
  std::vector<std::vector<Id>> class_members_;
  std::vector<double> discounts_;         // 1 / log2(2 + rank), extended on demand
  std::vector<double> discount_sums_{0};  // entry k is the sum of the first k discounts
  bool has_separate_queries_ = false;
  std::size_t max_list_length_ = 0;
  bool lists_cover_bullseye_ = true;
  double recall_weight_sum_ = 0;
  RankingScores sums_;
};

/// Returns the scores of `lists`, whose row i is the result of query i. Throws InputError as
/// RankingEvaluator does, and if the number of lists differs from the number of query classes.
RankingScores evaluate_ranking(const MatrixView<Id>& lists, GroundTruth truth,
                               const EvaluateOptions& options = {});

}  // namespace twinwalk
