#include "twinwalk/vision/cosegment.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/image_paths.hpp"
#include "core/errors.hpp"
#include "twinwalk/io/images.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::vector<std::string> images;
  std::string output;
  std::string strokes_path;
  bool no_preview = false;
};

// Returns the stroke file of each photo, or an empty path. A file that matches no photo is an
// error.
std::vector<std::filesystem::path> match_stroke_files(const ImageJob& job,
                                                      const std::string& strokes_path) {
  std::vector<std::filesystem::path> stroke_files(job.stems.size());
  if (strokes_path.empty()) return stroke_files;
  for (const auto& [stem, file] : list_images_by_stem(strokes_path)) {
    const std::size_t index = std::ranges::find(job.stems, stem) - job.stems.begin();
    if (index == stroke_files.size()) {
      throw_input_error("{}: no photo is named {}; a stroke file must have the name of its photo",
                        file.string(), stem);
    }
    if (!stroke_files[index].empty()) {
      throw_input_error("{} and {} are strokes for the same photo; keep one",
                        stroke_files[index].string(), file.string());
    }
    stroke_files[index] = file;
  }
  return stroke_files;
}

void run_command(CommandContext& context, const Arguments& arguments) {
  const ImageJob job = plan_image_job(context, arguments.images, arguments.output,
                                      {kResultSuffix, kCutoutSuffix}, arguments.strokes_path);
  const std::vector<std::filesystem::path> stroke_files =
      match_stroke_files(job, arguments.strokes_path);
  const auto load_strokes = [&](std::size_t index, const Image& photo) {
    return stroke_files[index].empty() ? Strokes()
                                       : find_strokes(read_image(stroke_files[index]), photo);
  };
  std::vector<std::optional<float>> foreground_fractions(job.source.size());
  const auto write_mask = [&](std::size_t index, const Image& photo, const Image& mask) {
    write_png(job.create_output_path(index, kResultSuffix), mask);
    if (!arguments.no_preview)
      write_png(job.create_output_path(index, kCutoutSuffix), apply_mask(photo, mask));
    foreground_fractions[index] = 1.0 * std::ranges::count(mask.pixels, 255) / mask.pixels.size();
  };
  report_skipped_images(context, cosegment(job.source, load_strokes, write_mask));

  std::vector<std::string> names;
  std::vector<std::string> outputs;
  std::vector<float> fractions;
  for (std::size_t index = 0; index < foreground_fractions.size(); ++index) {
    if (!foreground_fractions[index]) continue;
    names.push_back(job.source.names[index]);
    outputs.push_back(job.create_output_path(index, kResultSuffix));
    fractions.push_back(*foreground_fractions[index]);
  }
  context.output_table(
      std::vector<Column>{{"image", names}, {"foreground", fractions}, {"output", outputs}});
}

}  // namespace

void add_cosegment_command(Command& program) {
  Command& command = program.add_subcommand(
      "cosegment", "Segment the foreground that several photos have in common");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("IMAGE", arguments.images, "Two or more photos, or directories of them")
      .set_required();
  command
      .add_option("-o,--output", "DIR", arguments.output,
                  "The directory for STEM.png, a mask of 0 and 255, and STEM.cutout.png")
      .set_required();
  command.add_option("--strokes", "DIR", arguments.strokes_path,
                     "Scribbles for some photos, each under its photo's name: green or white on "
                     "the foreground, red or blue on the background");
  command.add_flag("--no-preview", arguments.no_preview, "Write no cutouts");
  command.add_example("twinwalk cosegment cows/ -o masks");
  command.add_example("twinwalk cosegment a.jpg b.jpg c.jpg --strokes strokes/ -o masks");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
