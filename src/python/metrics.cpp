#include <array>

#include "core/errors.hpp"
#include "python/call.hpp"
#include "twinwalk/io/qrels.hpp"
#include "twinwalk/metrics/partition.hpp"
#include "twinwalk/metrics/ranking.hpp"
#include "twinwalk/metrics/segmentation.hpp"

namespace twinwalk::python {
namespace {

/// (query, item, grade)
using JudgmentTuple = std::tuple<Id, Id, std::string>;

GroundTruth make_ground_truth(const std::vector<Array<Id, 1>>& id_arrays,
                              const std::vector<JudgmentTuple>& judgments) {
  const auto copy_array = [&](std::size_t index) {
    const std::span<const Id> values = as_span(id_arrays.at(index));
    return std::vector(values.begin(), values.end());
  };
  GroundTruth truth{copy_array(0), copy_array(1), copy_array(2), copy_array(3)};
  constexpr std::array<std::string_view, 3> kGradeNames{"easy", "hard", "junk"};
  for (const auto& [query, item, grade] : judgments) {
    truth.judgments.push_back(
        {query, item, static_cast<Grade>(find_choice("a grade", grade, kGradeNames))});
  }
  return truth;
}

/// The `qrels` argument: a path, or a list of (query key, document key, grade).
struct QrelsArgument {
  std::filesystem::path path;
  std::vector<QrelRecord> records;

  explicit QrelsArgument(nb::handle qrels) {
    if (!nb::isinstance<nb::list>(qrels)) {
      path = to_path(qrels);
      return;
    }
    records.reserve(nb::len(qrels));
    for (const nb::handle record : qrels) {
      records.push_back({from_python_string(record[0]), from_python_string(record[1]),
                         nb::cast<double>(record[2])});
    }
  }

  std::vector<Qrel> resolve(const Items& queries, const Items& items) const {
    return path.empty() ? resolve_qrels(records, "qrels", queries, items)
                        : read_qrels(path, queries, items);
  }
};

/// Returns items whose keys are `names`, or row numbers below `count` if there are no names.
Items make_keyed_items(std::vector<std::string> names, std::size_t count) {
  if (names.empty()) return {.count = count};
  return {.count = names.size(), .names = std::move(names), .by = KeyKind::name};
}

/// `id_arrays` holds the item classes, query classes, item cameras and query cameras, in that
/// order. `qrels` is None, or as QrelsArgument accepts it.
nb::dict score_lists(const Array<Id, 2>& lists, const std::vector<Array<Id, 1>>& id_arrays,
                     const std::vector<JudgmentTuple>& judgments, nb::handle qrels,
                     nb::handle names, nb::handle query_names, std::vector<std::size_t> cutoffs,
                     const nb::dict& keywords) {
  Call call(keywords);
  EvaluateOptions options{.cutoffs = std::move(cutoffs)};
  call.consume("protocol", options.protocol, parse_protocol);
  call.consume("difficulty", options.difficulty, parse_difficulty);
  std::optional<QrelsArgument> qrels_argument;
  if (!qrels.is_none()) qrels_argument.emplace(qrels);
  const Items items = make_keyed_items(from_python_strings(names), 0);
  const Items queries = make_keyed_items(from_python_strings(query_names), lists.shape(0));
  RankingScores scores = call.run([&] {
    GroundTruth truth = make_ground_truth(id_arrays, judgments);
    if (qrels_argument) truth.qrels = qrels_argument->resolve(queries, items);
    return evaluate_ranking(as_matrix_view(lists), std::move(truth), options);
  });
  nb::dict result;
  result["queries"] = scores.query_count;
  result["skipped"] = scores.skipped_count;
  result["map"] = scores.map;
  for (const auto& [cutoff, precision, recall, cmc, ndcg] : scores.at_cutoffs) {
    result[to_python_string(fmt::format("precision@{}", cutoff))] = precision;
    result[to_python_string(fmt::format("recall@{}", cutoff))] = recall;
    result[to_python_string(fmt::format("cmc@{}", cutoff))] = cmc;
    result[to_python_string(fmt::format("ndcg@{}", cutoff))] = ndcg;
  }
  if (scores.bullseye) result["bullseye"] = *scores.bullseye;
  if (scores.ns) result["ns"] = *scores.ns;
  result["average_precision"] = to_numpy(std::move(scores.average_precision));
  return result;
}

nb::dict score_labels(const Array<Id, 1>& labels, const Array<Id, 1>& classes) {
  const PartitionScores scores =
      Call().run([&] { return score_partition(as_span(labels), as_span(classes)); });
  nb::dict result;
  result["items"] = scores.item_count;
  result["unlabelled"] = scores.unlabeled_count;
  result["accuracy"] = scores.accuracy;
  result["matched_accuracy"] = scores.matched_accuracy;
  result["nmi"] = scores.nmi;
  result["adjusted_rand"] = scores.adjusted_rand;
  return result;
}

nb::dict score_segments(const Array<Id, 2>& labels, const std::vector<Array<Id, 2>>& truth_arrays) {
  const SegmentationScores scores = Call().run([&] {
    std::vector<Matrix<Id>> truths;
    truths.reserve(truth_arrays.size());
    for (const Array<Id, 2>& truth : truth_arrays)
      truths.push_back(copy_matrix(as_matrix_view(truth)));
    return score_segmentation(as_matrix_view(labels), truths);
  });
  nb::dict result;
  result["pri"] = scores.pri;
  result["voi"] = scores.voi;
  result["covering"] = scores.covering;
  return result;
}

}  // namespace

void bind_metrics(nb::module_& module) {
  module.def("score_lists", score_lists, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("score_labels", score_labels);
  module.def("score_segments", score_segments);
  module.def("mask_iou", [](const Array<Id, 2>& mask, const Array<Id, 2>& truth) {
    return Call().run(
        [&] { return compute_mask_iou(as_matrix_view(mask), as_matrix_view(truth)); });
  });
}

}  // namespace twinwalk::python
