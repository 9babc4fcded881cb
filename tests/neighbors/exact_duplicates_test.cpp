#include "neighbors/exact_duplicates.hpp"

#include "core/indices.hpp"
#include "references.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

using testing::ElementsAre;

TEST(ExactDuplicates, AreRowsOfEqualValues) {
  Matrix<float> points(5, 100);  // the rows differ only outside the hashed middle values
  points(1, 0) = points(3, 0) = 1;
  points(2, 50) = -0.0F;
  points(4, 99) = 1;
  EXPECT_THAT(find_exact_duplicates(std::vector{make_vector_dataset(points)}),
              ElementsAre(0, 1, 0, 1, 4));
  EXPECT_THAT(find_exact_duplicates({.first = points}, std::vector{1, 2, 3}),
              ElementsAre(kNoItem, 1, 2, 1, kNoItem));
  const std::vector<std::uint64_t> hashes = hash_rows(make_vector_dataset(points));
  EXPECT_EQ(hashes[0], hashes[2]);
  EXPECT_NE(hashes[0], hashes[4]);
  EXPECT_EQ(find_exact_duplicates(std::vector{make_vector_dataset(make_blobs(500, 2, 1, 0))}),
            make_id_range(0, 500));
}

TEST(ExactDuplicates, CompareDoublesIfTheOffsetIsLarge) {
  const Matrix<double> values(3, 1, {1e12, 1e12 + 1, 1e12 + 2});
  EXPECT_THAT(find_exact_duplicates(std::vector{Dataset(MatrixView<double>(values))}),
              ElementsAre(0, 1, 2));
}

TEST(ExactDuplicates, MustBeEqualInAllViews) {
  const Dataset first = make_vector_dataset(Matrix<float>(5, 1, {1, 1, 1, 1, 2}));
  const Dataset second = make_vector_dataset(Matrix<float>(5, 1, {1, 2, 2, 1, 1}));
  EXPECT_THAT(find_exact_duplicates(std::vector{first, second}), ElementsAre(0, 1, 1, 0, 4));
  const Dataset lists(Matrix<Id>(5, 1, {4, 4, 4, 4, 0}), {});
  EXPECT_EQ(find_exact_duplicates(std::vector{first, lists}), make_id_range(0, 5));
}

}  // namespace
}  // namespace twinwalk
