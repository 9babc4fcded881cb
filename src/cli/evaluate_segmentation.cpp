#include <algorithm>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/image_paths.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "twinwalk/io/images.hpp"
#include "twinwalk/metrics/segmentation.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string results;
  std::vector<std::string> truths;
  std::optional<std::size_t> foreground;
  bool per_image = false;
};

struct ResultFile {
  std::string stem;
  std::filesystem::path file;
};

std::vector<ResultFile> list_results(const std::string& path) {
  std::vector<ResultFile> results;
  for (const auto& [stem, file] : list_images_by_stem(path)) {
    const std::string name = file.string();
    const bool is_auxiliary = name.ends_with(kPreviewSuffix) || name.ends_with(kCutoutSuffix) ||
                              name.ends_with(kSuperpixelsSuffix) ||
                              get_extension(file) != kResultSuffix;
    if (!is_auxiliary || file == path) results.push_back({stem, file});
  }
  if (results.empty()) throw_input_error("{} contains no PNG results", path);
  return results;
}

// Calls score(index, labels, truths) for each result. Missing ground truth is an error, because a
// mean over a subset of the images would be misleading.
template <class Callback>
void for_each_result(const std::vector<ResultFile>& results, const Arguments& arguments,
                     Callback score) {
  ImagesByStem truths;
  for (const std::string& path : arguments.truths) {
    // With a single result, every file passed to --truth is its ground truth, whatever its name.
    if (results.size() == 1 && std::filesystem::is_regular_file(path)) {
      truths.emplace(results[0].stem + "_0", path);
    } else {
      truths.merge(list_images_by_stem(path));
    }
  }
  const auto score_result = [&](std::size_t index, std::size_t) {
    Matrix<Id> labels = read_label_image(results[index].file);
    try {
      score(index, labels, read_ground_truth(truths, results[index].stem));
    } catch (const InputError& error) {
      throw_input_error("{}: {}", results[index].file.string(), error.what());
    }
  };
  parallel_for("scoring", results.size(), 1, score_result);
}

void output_per_image_scores(CommandContext& context, const std::vector<ResultFile>& results,
                             std::vector<Column> columns) {
  std::vector<std::string> stems;
  stems.reserve(results.size());
  for (const ResultFile& result : results) stems.push_back(result.stem);
  columns.insert(columns.begin(), {"image", stems});
  context.output_table(columns);
}

void score_segments(CommandContext& context, const Arguments& arguments) {
  const std::vector<ResultFile> results = list_results(arguments.results);
  std::vector<SegmentationScores> scores(results.size());
  for_each_result(results, arguments,
                  [&](std::size_t index, const auto& labels, const auto& truths) {
                    scores[index] = score_segmentation(labels, truths);
                  });
  const auto make_column = [&](double SegmentationScores::* score) {
    std::vector<float> values(scores.size());
    std::ranges::transform(scores, values.begin(), score);
    return values;
  };
  if (arguments.per_image) {
    output_per_image_scores(context, results,
                            {{"pri", make_column(&SegmentationScores::pri)},
                             {"voi", make_column(&SegmentationScores::voi)},
                             {"covering", make_column(&SegmentationScores::covering)}});
  }
  const SegmentationScores pooled = pool_scores(scores);
  context.set_json("images", results.size());
  context.output_score("pri", "PRI", pooled.pri, false);
  context.output_score("voi", "VOI (bits)", pooled.voi, false);
  context.output_score("covering", "covering", pooled.covering, false);
}

void score_masks(CommandContext& context, const Arguments& arguments) {
  const std::vector<ResultFile> results = list_results(arguments.results);
  std::vector<float> scores(results.size());
  for_each_result(results, arguments, [&](std::size_t index, const auto& mask, auto truths) {
    for (Matrix<Id>& truth : truths) {
      if (arguments.foreground) {
        for (Id& value : truth.values()) value = std::cmp_equal(value, *arguments.foreground);
      }
      scores[index] += compute_mask_iou(mask, truth) / truths.size();
    }
  });
  if (arguments.per_image) output_per_image_scores(context, results, {{"iou", scores}});
  context.set_json("images", results.size());
  context.output_score("iou", "mean IoU",
                       std::accumulate(scores.begin(), scores.end(), 0.0) / scores.size());
}

Arguments& add_arguments(Command& command) {
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("RESULT", arguments.results, "A PNG image, or a directory of them")
      .set_required();
  command
      .add_option("--truth", "PATH", arguments.truths,
                  "A directory with STEM.png, or STEM_N.png for each annotator; or the files for a "
                  "single result")
      .set_required();
  command.add_flag("--each", arguments.per_image, "Also list each image's scores");
  return arguments;
}

}  // namespace

void add_evaluate_segmentation_commands(Command& evaluate) {
  Command& segments =
      evaluate.add_subcommand("segments", "Score segmentations: PRI, VOI and covering");
  const Arguments& segment_arguments = add_arguments(segments);
  segments.add_example("twinwalk evaluate segments segments/ --truth truth/");
  segments.action = [&](CommandContext& context) { score_segments(context, segment_arguments); };

  Command& masks = evaluate.add_subcommand("masks", "Score masks by intersection over union");
  Arguments& mask_arguments = add_arguments(masks);
  masks.add_option("--foreground", "N", mask_arguments.foreground,
                   "The foreground's gray value in the ground truth (default: any nonzero value)");
  masks.add_example("twinwalk evaluate masks masks/ --truth truth/");
  masks.action = [&](CommandContext& context) { score_masks(context, mask_arguments); };
}

}  // namespace twinwalk::cli
