#include <unistd.h>

#include <filesystem>
#include <random>

#include "core/indices.hpp"
#include "samples.hpp"
#include "twinwalk/io/load.hpp"
#include "twinwalk/io/ranking_file.hpp"
#include "twinwalk/io/write.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;

std::string write_to_string(const std::string& extension, const MatrixView<float>& values,
                            std::span<const std::string> names) {
  const fs::path path =
      fs::temp_directory_path() / ("twinwalk" + std::to_string(getpid()) + extension);
  OutputFile file(path);
  write_matrix(file, values, names);
  std::string bytes(InputFile(path).bytes());
  fs::remove(path);
  return bytes;
}

TEST(Files, RoundTripValuesAndNames) {
  const std::string fragments[] = {"=",  "'", "\"", ",", ";",  "\n", " ",
                                   "\t", "-", "#",  "é", "名", "😀", "1"};
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 10; ++trial) {
    const Matrix<float> values = make_blobs(12, 1 + trial, 2, 1000, trial);
    std::vector<std::string> names(values.rows());
    for (std::string& name : names) {
      for (int k = 0; k < 4; ++k) name += fragments[random() % std::size(fragments)];
      name.insert(0, name[0] <= ' ' && name[0] > 0 ? "x" : "").append("x");
    }
    for (const std::string extension : {".npy", ".npz", ".mtx", ".csv", ".txt"}) {
      const Contents contents = load(InputFile("file", write_to_string(extension, values, names)));
      EXPECT_THAT(contents.values.values(), testing::ElementsAreArray(values.values()))
          << extension;
      if (extension == ".npz" || extension == ".csv") {
        EXPECT_EQ(contents.items.names, names);
      }
    }
  }
}

TEST(Files, CorruptInputIsConsistentOrRejected) {
  const std::string names[] = {"a", "b", "c", "d"};
  std::mt19937 random(2);
  for (const char* extension : {".npy", ".npz", ".mtx", ".csv", ".txt"}) {
    const std::string original = write_to_string(extension, make_blobs(4, 3, 2, 1), names);
    int rejected_count = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = original;
      bytes.replace(random() % bytes.size(), random() % 3, random() % 3,
                    "09,\n\"( \xFF"[random() % 9]);
      try {
        const Contents contents = load(InputFile("file", bytes));
        EXPECT_EQ(contents.items.count, contents.values.rows());
        EXPECT_THAT(contents.items.names.size(), testing::AnyOf(0, contents.items.count));
      } catch (const InputError&) {
        ++rejected_count;
      }
    }
    EXPECT_GT(rejected_count, 0) << extension;
  }
}

TEST(RankingStore, OrdersListsInMemoryAndOnDisk) {
  const Ranking block{{3, 2, {1, 2, 3, 4, 5, 6}}, {3, 2, {6, 5, 4, 3, 2, 1}}};
  const Id rows[] = {2, 0, 1};
  for (const std::size_t memory_limit : {0, 1000}) {
    RankingStore store(3, fs::temp_directory_path(), memory_limit);
    store.insert_block(rows, block);
    const Ranking ordered = store.gather_rows(make_id_range(0, 3));
    EXPECT_THAT(ordered.ids.values(), testing::ElementsAre(3, 4, 5, 6, 1, 2));
    EXPECT_THAT(ordered.scores.values(), testing::ElementsAre(4, 3, 2, 1, 6, 5));
  }
}

}  // namespace
}  // namespace twinwalk
