// libFuzzer targets for the parsers. The first argument is the corpus directory, whose name selects
// the target. A reader may reject its input with an Error; any other failure is a bug.
#include <xxhash.h>
#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "io/formats.hpp"
#include "io/npz_writer.hpp"
#include "twinwalk/core/error.hpp"
#include "twinwalk/core/run.hpp"
#include "twinwalk/io/index_file.hpp"
#include "twinwalk/io/qrels.hpp"
#include "twinwalk/io/write.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

template <class Read>
void run_ignoring_errors(Read read) {
  try {
    read();
  } catch (const Error&) {
    return;
  }
}

// Reads every value, so that the sanitizer detects a wrong size.
void check_contents(const Contents& contents) {
  XXH3_64bits(std::string(as_byte_view(contents.values.values())).data(), 0);
  XXH3_64bits(std::string(as_byte_view(contents.ids.values())).data(), 0);
  for (const auto* strings : {&contents.items.names, &contents.items.labels}) {
    if (!strings->empty() &&
        strings->size() != std::max(contents.values.rows(), contents.ids.rows()))
      std::abort();
  }
}

void fuzz_table(const std::string& bytes) {
  LoadOptions options;
  if (bytes.size() % 4 == 1) options.table = {.header = true, .decimal = ',', .name_column = "0"};
  if (bytes.size() % 4 == 2) options = {.kind = Kind::distances, .table = {.label_column = "-1"}};
  check_contents(read_table({"file", bytes}, options));
}

void fuzz_ranked_lists(const std::string& bytes) {
  run_ignoring_errors([&] {
    check_contents(read_ranked_lists({"file", bytes}, {.known_names = {"a", "b", "7"}}));
  });
  check_contents(read_ranked_lists({"file", bytes}, {}));
}

void fuzz_labels(const std::string& bytes) {
  const OpenedFile file{{"file", bytes}};
  const Items choices[] = {{}, {.count = 3}, {.count = 3, .names = {"a", "b", "7"}}};
  const Items& items = choices[bytes.size() % 3];
  const auto check_count = [&](const std::vector<std::string>& strings) {
    if (items.count > 0 && strings.size() != items.count) std::abort();
  };
  run_ignoring_errors([&] { check_count(read_names(file, items.count)); });
  run_ignoring_errors([&] { check_count(read_labels(file, items, false)); });
  run_ignoring_errors([&] { check_count(read_labels(file, items, true)); });
  read_item_list(file, items);
}

void fuzz_qrels(const std::string& bytes) {
  const Items choices[] = {{.count = 3}, {.count = 3, .names = {"a", "b", "7"}}};
  const Items& items = choices[bytes.size() % 2];
  for (const Qrel& qrel : read_qrels(InputFile("file", bytes), items, items)) {
    if (qrel.query < 0 || qrel.query >= 3 || qrel.item < kNoItem || qrel.item >= 3) std::abort();
  }
}

void fuzz_arrays(const std::string& bytes) {
  if (bytes.starts_with("MATLAB")) return;  // matio parses these
  const InputFile file(bytes.size() % 8 == 0 && !bytes.empty() && bytes[0] == 3 ? "x.fvecs" : "x",
                       bytes);
  const OpenedFile opened = open_and_detect_format(file);
  if (opened.format == Format::text || opened.format == Format::matlab) return;
  run_ignoring_errors([&] { check_contents(load(file)); });
  run_ignoring_errors([&] { check_contents(load(file, {.kind = Kind::neighbors})); });
  read_names(opened, 0);
}

void fuzz_matrix_market(const std::string& bytes) {
  check_contents(read_matrix_market({"file", bytes}));
}

void fuzz_index(const std::string& input) {
  std::string bytes = input;
  if (bytes.size() > 8) {  // a valid checksum, so that the later checks are reached
    const std::uint64_t hash = XXH3_64bits(bytes.data(), bytes.size() - 8);
    std::memcpy(&bytes[bytes.size() - 8], &hash, 8);
  }
  Index opened = open_index(InputFile("file", bytes));
  const Dataset query(Matrix<float>(1, 2, 0.5F));
  const Id first[] = {0};
  opened.info();
  run_ignoring_errors([&] { opened.search(first, {.top = 3}); });
  run_ignoring_errors([&] { opened.search(query, {.top = kAll}); });
  run_ignoring_errors([&] { opened.add(query); });
  opened.remove(first);
}

std::vector<std::string> make_index_seeds() {
  const Matrix<float> points(5, 2, {1, 0, 1, 1, 0, 2, 3, 3, 4, 1});
  const Matrix<Id> ids(3, 2, {1, 2, 0, 2, 1, kNoItem});
  const std::string names[] = {"a", "b", "c", "d", "e"};
  return {serialize_index(Index(Dataset(points))),
          serialize_index(Index(Dataset(points, {.metric = Metric::cosine}), {}, names)),
          serialize_index(Index(Dataset(ids, {}))),
          serialize_index(Index(Dataset(points).subset(std::vector<Id>{0, 1, 1, 2, 0})))};
}

std::vector<std::string> make_array_seeds(const fs::path& corpus) {
  const std::string names[] = {"é", "b"};
  const SparseEntry entries[] = {{0, 1, 2}, {1, 0, 3}};
  OutputFile dense(corpus / "dense.npz");
  write_matrix(dense, Matrix<float>(2, 2, 1), names);
  OutputFile sparse(corpus / "sparse.npz");
  write_sparse(sparse, SparseMatrix::from_entries(2, 2, entries));
  const std::string idx = "\0\0\x08\3\0\0\0\1\0\0\0\2\0\0\0\2abcd"s;
  gzFile compressed = gzopen((corpus / "idx.gz").c_str(), "w");
  gzwrite(compressed, idx.data(), idx.size());
  gzclose(compressed);
  return {idx, "\3\0\0\0aaaabbbbcccc"s, make_npy_header(">f2", {2, 1, 2}) + "abcdefgh",
          make_npy_header("<U1", {2}) + "a\0\0\0b\0\0\0"s};
}

struct Target {
  void (*read)(const std::string&);
  std::vector<std::string> seeds;
} target;

void select_target(const fs::path& corpus) {
  fs::create_directories(corpus);
  const std::string name = corpus.filename();
  const std::map<std::string, Target> targets{
      {"table",
       {fuzz_table,
        {"Title\n\n,name,x,y,label\n0,\"a,\"\"b\",1.5,2e3,cat\r\n1,c,-1,.5,dog\n",
         "# a b\n1 2.5\n3\t4\n", "id;x;y\n7;1,5;1.234,5\n8;true;2\n"}}},
      {"lists",
       {fuzz_ranked_lists,
        {"0 1 2\n1 0 -1\n", "a\tb\nb\ta\n", "query,rank,item,score\na,1,b,0.5\na,2,7,0.1\n"}}},
      {"labels",
       {fuzz_labels,
        {"label\nx\n\ny\nz\n", "a:1\nb:2\n7:1\n", ",name,class\n0,a,1\n1,b,2\n2,7,1\n",
         "0 1 2\n"}}},
      {"qrels",
       {fuzz_qrels, {"0 0 1 2\n1\tQ0 9 -1\n", "query-id\tcorpus-id\tscore\na\tb\t1\nb\t7\t2\n"}}},
      {"arrays", {fuzz_arrays}},
      {"market",
       {fuzz_matrix_market,
        {"%%MatrixMarket matrix coordinate real symmetric\n%\n2 2 2\n1 1 1\n2 1 .5\n",
         "%%MatrixMarket matrix array integer skew-symmetric\n2 2\n1\n",
         "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n"}}},
      {"index", {fuzz_index}}};
  target = targets.at(name);
  if (name == "arrays") target.seeds = make_array_seeds(corpus);
  if (name == "index") target.seeds = make_index_seeds();
  for (std::size_t i = 0; i < target.seeds.size(); ++i) {
    std::ofstream(corpus / ("seed" + std::to_string(i))) << target.seeds[i];
  }
}

}  // namespace
}  // namespace twinwalk

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int*, char*** arguments) {
  twinwalk::select_target((*arguments)[1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const twinwalk::RunScope scope({.threads = 1});
  twinwalk::run_ignoring_errors([&] { twinwalk::target.read({data, data + size}); });
  return 0;
}
