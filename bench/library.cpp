// Times library calls that have no command of their own, for the Python suites.
// usage: twinwalk_bench neighbors|index|kernels VECTORS THREADS [OUT]; prints a name and a figure a
// line.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include "core/indices.hpp"
#include "diffusion/ssor_cg.hpp"
#include "twinwalk/core/run.hpp"
#include "twinwalk/graph/graph.hpp"
#include "twinwalk/io/load.hpp"
#include "twinwalk/io/output_file.hpp"
#include "twinwalk/neighbors/neighbors.hpp"
#include "twinwalk/retrieval/index.hpp"

namespace twinwalk {
namespace {

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Dataset slice_rows(const Dataset& data, std::size_t first, std::size_t count) {
  return Dataset(data.values().slice(first, count), {.kind = Kind::vectors});
}

// Writes the lists to `out` as bare 32-bit integers.
void time_neighbors(const Dataset& data, const char* out) {
  NeighborTable table;
  fmt::print("neighbors {}\n", seconds([&] { table = find_neighbors(data, 24); }));
  fmt::print("weights {}\n", seconds([&] { build_graph(Dataset(table.ids, table.distances)); }));
  OutputFile file(out);
  file.write(as_byte_view(table.ids.values()));
  file.commit();
}

void time_index(const Dataset& data) {
  constexpr std::size_t kQueries = 1000;
  const std::size_t stored = data.size() - kQueries;
  const std::size_t added = stored / 100;
  std::optional<Index> index;
  fmt::print("build {}\n", seconds([&] { index.emplace(slice_rows(data, 0, stored - added)); }));
  fmt::print("add {}\n", seconds([&] { index->add(slice_rows(data, stored - added, added)); }));
  // The two kinds take turns, so that both meet the same machine, and never on the same query.
  std::array<std::vector<double>, 2> times;
  for (std::size_t turn = 0; turn < 2 * kQueries; ++turn) {
    const bool plain = turn % 2 == 1;
    const std::size_t row = stored + (turn / 2 + (plain ? kQueries / 2 : 0)) % kQueries;
    times[turn % 2].push_back(
        seconds([&] { index->search(slice_rows(data, row, 1), {.plain = plain}); }));
  }
  for (const bool plain : {true, false}) {
    std::vector<double>& sorted = times[plain ? 1 : 0];
    std::ranges::sort(sorted);
    fmt::print("{0}_median {1}\n{0}_p99 {2}\n", plain ? "plain" : "diffused", sorted[kQueries / 2],
               sorted[kQueries * 99 / 100]);
  }
}

// Operations per second of the entire exact search, and of the sparse products of a local solve.
void time_kernels(const Dataset& data) {
  const auto n = static_cast<double>(data.size());
  const double search = seconds([&] { find_neighbors(data, 24, Search::exact); });
  fmt::print("search {}\n", n * n * static_cast<double>(data.values().cols()) / search);

  constexpr std::size_t kSupport = 1200;
  constexpr std::size_t kWidth = 32;
  const SparseMatrix a = build_graph(slice_rows(data, 0, kSupport)).transition;
  LocalIndexMap all;
  all.reset(kSupport);
  for (const Id node : make_id_range(0, kSupport)) all.insert(node);
  SplitMatrix matrix;
  matrix.assign(a, all);
  SsorCgSolver solver;
  Buffer<float> blocks(2 * kSupport * kWidth);
  double steps = 0;
  const double solves = seconds([&] {
    for (int repeat = 0; repeat < 500; ++repeat) {
      std::fill_n(blocks.data(), 2 * kSupport * kWidth, 0);
      for (std::size_t s = 0; s < kWidth; ++s) blocks[s * kWidth + s] = 1;
      steps += solver.add_solution(matrix, blocks.data(), kWidth, 0.02F, 1000,
                                   &blocks[kSupport * kWidth]);
    }
  });
  fmt::print("product {}\n", 2 * steps * kWidth * static_cast<double>(a.values.size()) / solves);
}

}  // namespace
}  // namespace twinwalk

int main(int argc, char** argv) try {
  using namespace twinwalk;
  if (argc < 4) return 2;
  const std::string_view job = argv[1];
  const RunScope scope({.threads = std::stoul(argv[3])});
  const Dataset data = to_dataset(load(argv[2]));
  if (job == "neighbors" && argc > 4) time_neighbors(data, argv[4]);
  if (job == "index") time_index(data);
  if (job == "kernels") time_kernels(data);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
