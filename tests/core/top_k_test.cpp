#include "core/top_k.hpp"
#include <cmath>
#include "core/exponential.hpp"
#include "core/statistics.hpp"
#include "samples.hpp"
#include "simd_targets.hpp"

namespace twinwalk {
namespace {

TEST(TopKSelector, MatchesStdSortOnEverySimdTarget) {
  run_on_each_simd_target([] {
    std::mt19937 random(4);
    for (const std::size_t size : {0, 1, 7, 33, 64, 144, 145, 700, 3000}) {
      for (const unsigned distinct_count : {1, 41, 1'000'000}) {
        std::vector<float> values(size);
        std::vector<Id> items(size);
        std::vector<Key> expected;
        for (std::size_t i = 0; i < size; ++i) {
          values[i] = i == 5 ? kInfinity : static_cast<float>(random() % distinct_count) - 20;
          items[i] = static_cast<Id>(random() % 9);
          expected.push_back(make_key(values[i], items[i]));
        }
        std::ranges::sort(expected, {},
                          [](Key key) { return std::pair(get_key_value(key), get_key_item(key)); });
        expected.resize(size / 5 + size % 2);
        TopKSelector selector;
        EXPECT_THAT(selector.select(values, items, expected.size()),
                    testing::ElementsAreArray(expected));
        for (const float max_value : {-30.0F, -17.0F, 1e5F}) {
          std::vector<Key> bounded = expected;
          std::erase_if(bounded, [&](Key key) { return get_key_value(key) > max_value; });
          EXPECT_THAT(selector.select(values, items, expected.size(), max_value),
                      testing::ElementsAreArray(bounded));
        }
        EXPECT_THAT(selector.select_unsorted(values, items, expected.size()),
                    testing::IsSupersetOf(std::span(expected).last(expected.size() / 64)));

        selector.reset(expected.size());
        selector.push(std::span(values).first(size / 2), items);
        for (std::size_t i = size / 2; i < size; ++i) selector.push(values[i], items[i]);
        EXPECT_THAT(selector.get_sorted(), testing::ElementsAreArray(expected));
      }
    }
  });
}

TEST(Exponentiate, MatchesStdExpOnEverySimdTarget) {
  run_on_each_simd_target([] {
    std::vector<float> values(1003);
    const auto get_input = [](std::size_t i) { return 5 - 0.085F * static_cast<float>(i); };
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = get_input(i);
    exponentiate(values);
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_FLOAT_EQ(values[i], std::exp(get_input(i)));
  });
}

TEST(Statistics, SelectsTheDocumentedOrderStatistics) {
  const std::vector<double> values{40, 10, 30, 20};
  EXPECT_EQ(compute_mean(values), 25);
  EXPECT_EQ(find_median(values), 30);
  EXPECT_EQ(find_quantile(values, 0), 10);
  EXPECT_EQ(find_quantile(values, 0.5), 20);
  EXPECT_EQ(find_quantile(values, 1), 40);
}

}  // namespace
}  // namespace twinwalk
