#include <unistd.h>

#include <thread>

#include "references.hpp"
#include "samples.hpp"
#include "twinwalk/io/index_file.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;

void remove_item(Index& index, Id item) { index.remove(std::span(&item, 1)); }

class IndexSave : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(directory_);
    save_index(Index(make_vector_dataset(make_blobs(40, 3, 2, 2))), path_);
  }
  void TearDown() override { fs::remove_all(directory_); }

  void remove_in_file(Id item) const {
    update_index(path_, [&](Index& index) { remove_item(index, item); });
  }

  const fs::path directory_ =
      fs::temp_directory_path() / ("twinwalk-save-" + std::to_string(getpid()));
  const fs::path path_ = directory_ / "items.twx";
};

TEST_F(IndexSave, RejectsStaleIndexUnderAnyPathSpelling) {
  const fs::path link = directory_ / "link.twx";
  fs::create_symlink("items.twx", link);
  const Index from_path = open_index(path_);
  const Index from_link = open_index(link);
  remove_in_file(7);
  const std::string expected(InputFile(path_).bytes());
  for (const fs::path& spelling :
       {path_, link, directory_ / "." / "items.twx", fs::relative(path_)}) {
    EXPECT_THROW(save_index(from_path, spelling), WriteConflict) << spelling;
    EXPECT_THROW(save_index(from_link, spelling), WriteConflict) << spelling;
  }
  fs::remove(link);
  EXPECT_THROW(save_index(from_link, path_), WriteConflict);
  EXPECT_EQ(InputFile(path_).bytes(), expected);
}

TEST_F(IndexSave, OverwriteDiscardsOtherChangesOnce) {
  const Index index = open_index(path_);
  remove_in_file(7);
  save_index(index, path_, {.overwrite = true});
  EXPECT_TRUE(open_index(path_).contains(7));
  save_index(index, path_);
  remove_in_file(8);
  EXPECT_THROW(save_index(index, path_), WriteConflict);
}

TEST_F(IndexSave, SingleWriterSavesRepeatedlyFromManyThreads) {
  Index index = open_index(path_);
  for (Id item = 0; item < 5; ++item) {
    remove_item(index, item);
    const std::jthread other([&] { EXPECT_NO_THROW(save_index(index, path_)); });
    EXPECT_NO_THROW(save_index(index, path_));
  }
  EXPECT_EQ(open_index(path_).size(), 35U);
  fs::remove(path_);
  EXPECT_NO_THROW(save_index(index, path_));
}

TEST_F(IndexSave, NewIndexReplacesFileAndThenTracksIt) {
  const Index index(make_vector_dataset(make_blobs(20, 3, 2, 2)));
  save_index(index, path_);
  remove_in_file(7);
  save_index(index, directory_ / "backup.twx");
  EXPECT_THROW(save_index(index, path_), WriteConflict);
  EXPECT_EQ(open_index(path_).size(), 19U);
}

TEST_F(IndexSave, CopiesAreSeparateWriters) {
  Index first = open_index(path_);
  Index second = first;
  remove_item(first, 1);
  remove_item(second, 2);
  save_index(first, path_);
  EXPECT_THROW(save_index(second, path_), WriteConflict);
  second = first;
  EXPECT_NO_THROW(save_index(second, path_));
}

TEST_F(IndexSave, SaveInsideUpdateFailsInsteadOfDeadlocking) {
  EXPECT_THROW(update_index(path_, [&](Index& index) { save_index(index, path_); }), Error);
  EXPECT_NO_THROW(remove_in_file(7));
}

}  // namespace
}  // namespace twinwalk
