#include "twinwalk/io/index_file.hpp"

#include <xxhash.h>

#include <cstring>

#include "core/indices.hpp"
#include "references.hpp"
#include "samples.hpp"
#include "twinwalk/io/output_file.hpp"

namespace twinwalk {
namespace {

const std::filesystem::path kVersion1 = TWINWALK_TESTS_DIR "/io/version1.twx";
const std::filesystem::path kVersion3 = TWINWALK_TESTS_DIR "/io/version3.twx";
const std::filesystem::path kVersion4 = TWINWALK_TESTS_DIR "/io/version4.twx";

Index open_from_bytes(std::string bytes) {
  return open_index(InputFile("test.twx", std::move(bytes)));
}

TEST(IndexFile, RoundTripPreservesSearchResults) {
  const MatrixView<float> points = make_blobs(320, 5, 3, 2);
  const Dataset queries = make_vector_dataset(make_blobs(9, 5, 3, 2, 2));
  Index index(make_vector_dataset(points.slice(0, 310), Metric::cosine));
  index.add(make_vector_dataset(points.slice(310, 10)));
  index.remove(make_id_range(4, 6));
  const std::string bytes = serialize_index(index);
  const Index reloaded = open_from_bytes(bytes);
  EXPECT_EQ(reloaded.search(queries).ids, index.search(queries).ids);
  EXPECT_EQ(reloaded.search(queries).scores, index.search(queries).scores);
  EXPECT_EQ(serialize_index(reloaded), bytes);
  EXPECT_EQ(bytes.find(as_byte_view(points.row(4))), std::string::npos)
      << "a removed vector is erased";
  EXPECT_NE(bytes.find(as_byte_view(points.row(315))), std::string::npos);
}

// The file holds "p0" to "p399", item i at (i, 0), with 4 neighbors each and an IVF index. Item 7
// was removed. Never regenerate the three fixtures: they represent the files that users have.
TEST(IndexFile, Version1SupportsSearchAndAdd) {
  Index index = open_index(kVersion1);
  EXPECT_EQ(index.size(), 399U);
  EXPECT_EQ(index.names().at(399), "p399");
  EXPECT_FALSE(index.contains(7));
  const Dataset query = make_vector_dataset(Matrix<float>(1, 2, {200.4F, 0}));
  EXPECT_THAT(index.search(query, {.top = 4}).ids.values(),
              testing::UnorderedElementsAre(199, 200, 201, 202));
  EXPECT_EQ(index.add(query, std::vector<std::string>{"new"}), 400);
  EXPECT_EQ(open_from_bytes(serialize_index(index)).search(query).ids(0, 0), 400);
}

// The file holds 40 items, item i at (10¹² + i, −10¹²).
TEST(IndexFile, Version2PreservesOrigin) {
  const Index index =
      open_from_bytes(serialize_index(open_index(TWINWALK_TESTS_DIR "/io/version2.twx")));
  const Dataset query(Matrix<double>(1, 2, {1e12 + 20.25, -1e12}));
  const Ranking lists = index.search(query, {.top = 2, .plain = true});
  EXPECT_THAT(lists.ids.values(), testing::ElementsAre(20, 21));
  EXPECT_THAT(lists.scores.values(), testing::ElementsAre(-0.25, -0.75));
}

// The file holds "p0" to "p119", item i at (10¹² + i % 40, −10¹²), without items 7, 47, 87 and 20.
TEST(IndexFile, Version3PreservesDuplicates) {
  const Index index = open_from_bytes(serialize_index(open_index(kVersion3)));
  EXPECT_EQ(index.size(), 116U);
  EXPECT_EQ(index.names().at(119), "p119");
  EXPECT_FALSE(index.contains(47));
  const Dataset query(Matrix<double>(1, 2, {1e12 + 20.25, -1e12}));
  const Ranking lists = index.search(query, {.top = 3, .plain = true});
  EXPECT_THAT(lists.ids.values(), testing::ElementsAre(60, 100, 21));
  EXPECT_THAT(lists.scores.values(), testing::ElementsAre(-0.25, -0.25, -0.75));
}

// The file holds "p0" to "p59" and a learned metric; with j = i % 50, item i is at
// (j, 10 (j % 3), 0). Item 7 was removed. It must never be regenerated either.
TEST(IndexFile, Version4PreservesBothMetrics) {
  const Index index = open_index(kVersion4);
  EXPECT_EQ(serialize_index(index), InputFile(kVersion4).bytes());
  EXPECT_EQ(index.size(), 59U);
  const Dataset query = make_vector_dataset(Matrix<float>(1, 3, {20.25, 20, 0}));
  EXPECT_THAT(index.search(query, {.top = 3, .plain = true}).scores.values(),
              testing::ElementsAre(-0.25, -2.75, -3.25));
  EXPECT_THAT(index.search(query, {.top = 3}).ids.values(), testing::ElementsAre(20, 23, 17));
}

TEST(IndexFile, EveryVersionGrowsAndShrinks) {
  for (const char version : {'1', '2', '3', '4'}) {
    Index index = open_index(std::string(TWINWALK_TESTS_DIR "/io/version") + version + ".twx");
    for (const std::size_t count : {1, 30, 1000}) {  // incremental, reweighted and rebuilt
      const auto first = static_cast<Id>(index.slots());
      const MatrixView<float> points = make_blobs(count, index.dimensions(), 1, 0, first);
      std::vector<std::string> names;
      for (std::size_t i = 0; i < count && version != '2'; ++i) {
        names.push_back("new" + std::to_string(first + i));
      }
      Matrix<double> shifted(count, points.cols(),
                             {points.values().begin(), points.values().end()});
      for (std::size_t i = 0; i < count && (version == '2' || version == '3'); ++i) {
        shifted(i, 0) += 1e12;
        shifted(i, 1) -= 1e12;
      }
      const Dataset added(shifted, {.is_query = true});
      EXPECT_EQ(index.add(added, names), first);
      index.remove(std::vector<Id>{static_cast<Id>(count % 7)});
      index = open_from_bytes(serialize_index(index));
      EXPECT_EQ(index.search(added, {.top = 1}).ids(0, 0), first) << version << ' ' << count;
    }
  }
}

TEST(IndexFile, RejectsTruncatedCorruptOrNewerFile) {
  const std::string original(InputFile(kVersion1).bytes());
  for (std::size_t offset = 0; offset < original.size(); offset += offset < 200 ? 1 : 97) {
    EXPECT_INPUT_ERROR(open_from_bytes(original.substr(0, offset)), "test.twx");
    std::string corrupt = original;
    corrupt[offset] ^= 0x40;
    EXPECT_INPUT_ERROR(open_from_bytes(corrupt), "test.twx");
  }
  std::string newer = original;
  newer[8] = 5;
  EXPECT_INPUT_ERROR(open_from_bytes(newer), "format version 5, from a newer twinwalk");
}

TEST(IndexFile, InvalidArraysWithValidChecksumNeverCrash) {
  const Dataset query = make_vector_dataset(Matrix<float>(1, 2, {3, 1}));
  std::mt19937 random(1);
  int rejected_count = 0;
  for (std::size_t trial = 0; trial < 1200; ++trial) {
    std::string bytes(InputFile(std::array{kVersion1, kVersion3, kVersion4}[trial % 3]).bytes());
    bytes[trial < 456 ? trial / 3 : random() % (bytes.size() - 8)] = static_cast<char>(random());
    const XXH64_hash_t hash = XXH3_64bits(bytes.data(), bytes.size() - 8);
    std::memcpy(&bytes[bytes.size() - 8], &hash, 8);
    try {
      const Index index = open_from_bytes(bytes);
      const Ranking lists = index.search(query, {.top = 30});
      for (const Id item : lists.ids.values()) EXPECT_TRUE(index.contains(item));
    } catch (const Error&) {
      ++rejected_count;
    }
  }
  EXPECT_GT(rejected_count, 200);
}

}  // namespace
}  // namespace twinwalk
