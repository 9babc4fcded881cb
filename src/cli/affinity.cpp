#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "core/errors.hpp"
#include "twinwalk/retrieval/rerank.hpp"

namespace twinwalk::cli {
namespace {

struct Arguments {
  std::string data;
  std::string output;
  std::size_t top = kAll;
  InputOptions input;
  GraphOptions graph;
};

void print_dense_matrix(CommandContext& context, const Matrix<float>& matrix, const Items& items) {
  for (Id i = 0; i < static_cast<Id>(matrix.rows()); ++i) {
    std::string line = items.names.empty() ? "" : items.names[i] + "\t";
    for (const float value : matrix.row(i)) line += fmt::format("{:<11.5g} ", value);
    context.print_line(line.substr(0, line.find_last_not_of(' ') + 1));
    context.set_json(fmt::format("affinity/{}", i),
                     std::vector<float>(matrix.row(i).begin(), matrix.row(i).end()));
  }
}

std::vector<Column> make_entry_columns(const SparseMatrix& matrix, const Items& items) {
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  for (Id i = 0; i < static_cast<Id>(matrix.rows()); ++i) {
    for (const Id j : matrix.row_columns(i)) {
      row_names.push_back(items.get_name(i));
      column_names.push_back(items.get_name(j));
    }
  }
  return {{"item", std::move(row_names)},
          {"other", std::move(column_names)},
          {"affinity", std::vector<float>(matrix.values.begin(), matrix.values.end())}};
}

void run_command(CommandContext& context, const Arguments& arguments) {
  const bool is_dense = arguments.top == kAll;
  std::optional<OutputFile> output =
      is_dense ? context.open_output(arguments.output, {".npy", ".npz", ".mtx", ".csv", ".txt"})
               : context.open_output(arguments.output, {".mtx", ".npz", ".csv"});
  const Input input = load_input(context, arguments.data, arguments.input);
  context.set_json("items", input.items.count);
  if (is_dense) {
    const Matrix<float> matrix = affinity(input.data, arguments.graph);
    if (!output) return print_dense_matrix(context, matrix, input.items);
    write_matrix(*output, matrix, input.items.names);
  } else {
    const SparseMatrix matrix = sparse_affinity(input.data, arguments.top, arguments.graph);
    if (!output) return context.output_table(make_entry_columns(matrix, input.items));
    if (get_extension(output->path()) == ".csv") {
      write_csv(*output, make_entry_columns(matrix, input.items));
    } else {
      write_sparse(*output, matrix);
    }
  }
  context.log(fmt::format("wrote {0}: {1} × {1}, in {2:.2f} s", arguments.output, input.items.count,
                          context.get_elapsed_seconds()));
}

}  // namespace

void add_affinity_command(Command& program) {
  Command& command =
      program.add_subcommand("affinity", "Compute the matrix Q of learned affinities");
  auto& arguments = command.allocate_arguments<Arguments>();
  command.add_positional("DATA", arguments.data, kDataHelp).set_required();
  command.add_option("-o,--output", "FILE", arguments.output,
                     ".npy, .npz, .mtx, .csv or .txt; with --top N, a sparse .mtx, .npz or .csv "
                     "(default: print it)");
  add_top_option(command, arguments.top,
                 "Keep only the largest entries of each row (default: all)");
  add_input_options(command, arguments.input);
  add_graph_options(command, arguments.graph);
  command.add_example("twinwalk affinity vectors.npy -o affinity.npy");
  command.add_example("twinwalk affinity vectors.npy --damping 0.9 --top 20 -o affinity.mtx");
  command.action = [&](CommandContext& context) { run_command(context, arguments); };
}

}  // namespace twinwalk::cli
