#include "twinwalk/vision/segment.hpp"

#include "cli/commands.hpp"
#include "cli/image_paths.hpp"
#include "core/errors.hpp"
#include "twinwalk/io/images.hpp"
#include "vision/batch.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::vector<std::string> images;
  std::string output;
  std::string oracle;
  std::optional<double> detail;
  SegmentOptions options;
  bool tree = false;
  bool no_preview = false;
  bool no_hierarchy = false;
  bool no_diffusion = false;
};

SegmentOptions make_segment_options(const Arguments& arguments) {
  SegmentOptions options = arguments.options;
  if (options.segments.has_value() + arguments.detail.has_value() + !arguments.oracle.empty() > 1) {
    throw_input_error(
        "--segments, --detail and --oracle each set the number of segments; pass only one of them");
  }
  if (arguments.tree && options.preset == Preset::paper) {
    throw_input_error(
        "--preset paper has no merge tree, because its segmentations are not nested; omit --tree");
  }
  options.detail = arguments.detail.value_or(options.detail);
  options.hierarchy = !arguments.no_hierarchy;
  options.diffusion = !arguments.no_diffusion;
  options.check();
  return options;
}

void write_tree(const ImageJob& job, std::size_t index, const SegmentTree& tree) {
  write_label_image(job.create_output_path(index, kSuperpixelsSuffix), tree.superpixels);
  std::vector<Id> first_ids;
  std::vector<Id> second_ids;
  std::vector<float> costs;
  for (const Merge& merge : tree.merges) {
    first_ids.push_back(merge.first);
    second_ids.push_back(merge.second);
    costs.push_back(merge.cost);
  }
  OutputFile file(job.create_output_path(index, kTreeSuffix));
  write_csv(file,
            std::vector<Column>{{"first", first_ids}, {"second", second_ids}, {"cost", costs}});
}

void run_command(CommandContext& context, const Arguments& arguments) {
  const SegmentOptions options = make_segment_options(arguments);
  const ImageJob job = plan_image_job(
      context, arguments.images, arguments.output,
      {kResultSuffix, kPreviewSuffix, kSuperpixelsSuffix, kTreeSuffix}, arguments.oracle);
  const ImagesByStem truths =
      arguments.oracle.empty() ? ImagesByStem() : list_images_by_stem(arguments.oracle);
  const auto segment_image = [&](std::size_t index, const Image& image) {
    if (!arguments.tree && truths.empty()) return segment(image, options);
    const SegmentTree tree = segment_tree(image, options);
    if (arguments.tree) write_tree(job, index, tree);
    return tree.cut(
        truths.empty()
            ? options.segments.value_or(tree.estimate_segment_count(options.detail))
            : find_best_segment_count(tree, read_ground_truth(truths, job.stems[index])));
  };

  std::vector<std::size_t> segment_counts(job.source.size());
  ImageBatch batch(job.source);
  batch.run("segmenting", [&](std::size_t index, const Image& image) {
    const Segmentation result = segment_image(index, image);
    segment_counts[index] = result.count;
    write_label_image(job.create_output_path(index, kResultSuffix), result.labels);
    if (!arguments.no_preview)
      write_png(job.create_output_path(index, kPreviewSuffix),
                render_segment_preview(image, result));
  });

  std::vector<std::string> names;
  std::vector<std::string> outputs;
  std::vector<Id> counts;
  for (const Id index : batch.get_valid_indices()) {
    names.push_back(job.source.names[index]);
    outputs.push_back(job.create_output_path(index, kResultSuffix));
    counts.push_back(segment_counts[index]);
    if (segment_counts[index] < options.segments.value_or(0)) {
      context.log(fmt::format("{}: {} segments were requested, but it has only {} superpixels",
                              names.back(), *options.segments, segment_counts[index]));
    }
  }
  report_skipped_images(context, batch.skipped());
  if (names.empty()) return;
  context.output_table(
      std::vector<Column>{{"image", names}, {"segments", counts}, {"output", outputs}});
}

}  // namespace

void add_segment_command(Command& program) {
  Command& command = program.add_subcommand("segment", "Segment images into regions");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("IMAGE", arguments.images, "Images, or directories of them")
      .set_required();
  command
      .add_option(
          "-o,--output", "DIR", arguments.output,
          "The directory for STEM.png, a grayscale image of segment ids, and STEM.preview.png")
      .set_required();
  command.add_option("--segments", "K", arguments.options.segments,
                     "The number of segments (default: estimated per image)");
  command.add_option("--detail", "D", arguments.detail,
                     "Above 1 for more and smaller segments, below 1 for fewer (default: 1)");
  command.add_parsed_option(
      "--preset", "auto|paper", "The edge weights and the partitioning method (default: auto)",
      [&](const std::string& text) { arguments.options.preset = parse_preset(text); });
  command.add_flag("--tree", arguments.tree,
                   "Also write the full merge tree, as STEM.superpixels.png and STEM.tree.csv");
  command.add_flag("--no-preview", arguments.no_preview, "Write no previews");
  command.group = "Benchmarks";
  command.add_option("--oracle", "DIR", arguments.oracle,
                     "Choose each K from 2 to 40 by the ground truth in DIR, as the paper does");
  command.add_flag("--no-hierarchy", arguments.no_hierarchy,
                   "Omit the coarser regions from the graph");
  command.add_flag("--no-diffusion", arguments.no_diffusion,
                   "Partition the graph without diffusing its weights");
  command.add_example("twinwalk segment photo.jpg -o segments");
  command.add_example("twinwalk segment holiday/ --segments 8 -o segments");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
