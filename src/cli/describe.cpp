#include "twinwalk/vision/describe.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/image_paths.hpp"
#include "twinwalk/io/images.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string input;
  std::string output;
  std::string against;
  DescribeOptions options;
};

Description compute_descriptors(CommandContext& context, const ImageSource& source,
                                const Arguments& arguments) {
  if (arguments.against.empty()) return describe(source, arguments.options);
  DescriptionWithQueries descriptions =
      describe(make_directory_image_source(arguments.against), source, arguments.options);
  report_skipped_images(context, descriptions.items.skipped);
  return std::move(descriptions.queries);
}

void run_command(CommandContext& context, const Arguments& arguments) {
  const ImageSource source = open_images(arguments.input);
  auto output = context.open_output(arguments.output, {".npy", ".npz", ".csv", ".txt", ".mtx"});
  const auto open_sidecar = [&](const char* suffix) {
    return context.open_output(std::filesystem::path(arguments.output).replace_extension(suffix),
                               {".txt"});
  };
  auto names_file = open_sidecar(".names.txt");
  auto labels_file =
      get_subdirectory_labels(source.names).empty() ? std::nullopt : open_sidecar(".labels.txt");

  const Description description = compute_descriptors(context, source, arguments);
  report_skipped_images(context, description.skipped);
  write_matrix(*output, description.values, description.names);
  write_lines(*names_file, description.names);
  if (labels_file) write_lines(*labels_file, get_subdirectory_labels(description.names));

  const bool are_shapes = description.as == DescriptorType::shapes;
  context.set_json("as", std::string(to_string(description.as)));
  context.set_json("kind", std::string(are_shapes ? "distances" : "vectors"));
  context.set_json("items", description.names.size());
  context.set_json("columns", description.values.cols());
  context.log(
      fmt::format("wrote {} x {} {} to {}, and the names to {}", description.values.rows(),
                  description.values.cols(),
                  are_shapes ? "shape distances (read them with --kind distances)" : "vectors",
                  arguments.output, names_file->path().string()));
}

}  // namespace

void add_describe_command(Command& program) {
  Command& command = program.add_subcommand(
      "describe", "Convert a directory of photos to vectors, or of silhouettes to distances");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("DIR", arguments.input, "The images; subdirectories are their labels")
      .set_required();
  command
      .add_option(
          "-o,--output", "OUT", arguments.output,
          ".npy, .npz, .csv, .txt or .mtx; OUT.names.txt and OUT.labels.txt are written beside it")
      .set_required();
  command.add_option("--against", "GALLERY", arguments.against,
                     "Describe the images as queries against those in the directory GALLERY, so "
                     "that the descriptors are comparable");
  add_describe_options(command, arguments.options);
  command.add_example("twinwalk describe photos/ -o vectors.npy");
  command.add_example("twinwalk describe silhouettes/ --as shapes -o distances.npy");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
