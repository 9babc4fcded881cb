#include "neighbors/candidate_search.hpp"

#include <thread>

#include "core/memory.hpp"
#include "core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/candidate_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Sorted insertion without a search: entry i becomes the median of `key` and entries i and i − 1.
void Insert(Key* row, std::size_t stride, Key key) {
  const hn::CappedTag<Key, 8> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto keys = hn::Set(d, key);
  auto is_present = hn::Eq(hn::Load(d, row), keys);
  for (std::size_t offset = lanes; offset < stride; offset += lanes) {
    is_present = hn::Or(is_present, hn::Eq(hn::Load(d, row + offset), keys));
  }
  if (!hn::AllFalse(d, is_present)) return;
  const auto load_shifted = [&](std::size_t offset) HWY_ATTR {
    return hn::Max(hn::Min(hn::LoadU(d, row + offset), keys), hn::LoadU(d, row + offset - 1));
  };
  const auto first = load_shifted(1);
  for (std::size_t offset = stride - lanes; offset > 0; offset -= lanes)
    hn::Store(load_shifted(offset), d, row + offset);
  hn::StoreU(first, d, row + 1);
}

auto GetInsertFunction() { return &Insert; }

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {
namespace {

constexpr Key kEmptyKey = 0xFF800000FFFFFFFF;  // make_key(kInfinity, kNoItem)

HWY_EXPORT(GetInsertFunction);

// The extra candidates nearly always prove that quantization error excluded no neighbor.
std::size_t get_list_width(std::size_t k) { return k + 2 + k / 8; }

}  // namespace

CandidateLists::CandidateLists(std::size_t rows, std::size_t width)
    : width_(width),
      stride_(std::max<std::size_t>(16, width / 8 * 8 + 8)),
      keys_(rows * stride_),
      states_(rows),
      insert_(HWY_DYNAMIC_DISPATCH(GetInsertFunction)()) {
  parallel_for(rows, 8192, [&](std::size_t row, std::size_t end) {
    for (; row < end; ++row) {
      keys_[row * stride_] = 0;
      std::fill_n(&keys_[row * stride_ + 1], stride_ - 1, kEmptyKey);
    }
  });
}

void CandidateLists::initialize(Id row, std::span<const Key> keys) {
  Key* list = &keys_[row * stride_];
  std::ranges::copy(keys, list + 1);
  states_[row].threshold.store(get_key_value(list[width_]), std::memory_order_relaxed);
}

void CandidateLists::insert(Id row, Key key) {
  RowState& state = states_[row];
  while (state.is_locked.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  Key* list = &keys_[row * stride_];
  insert_(list, stride_, key);
  state.threshold.store(get_key_value(list[width_]), std::memory_order_relaxed);
  state.is_locked.store(false, std::memory_order_release);
}

std::span<const Key> CandidateLists::operator[](Id row) const {
  const Key* keys = &keys_[row * stride_ + 1];
  return {keys, std::lower_bound(keys, keys + width_, kEmptyKey)};
}

void require_search_memory(std::size_t rows, std::size_t dimensions, std::size_t k) {
  require_memory(rows * (2.0 * dimensions + 8.0 * (k + get_list_width(k)) + 32),
                 "the neighbor search", "use fewer items, dimensions or `neighbors`");
}

void push_exact_distances(const VectorStore& queries, Id query, const VectorStore& vectors,
                          std::span<const Id> items, TopKSelector& nearest) {
  std::array<float, 256> distances;
  for (std::size_t first = 0; first < items.size(); first += distances.size()) {
    const auto chunk = items.subspan(first, std::min(distances.size(), items.size() - first));
    compute_distances(queries, query, vectors, chunk, distances.data());
    nearest.push(std::span(distances).first(chunk.size()), chunk);
  }
}

CandidateSearch::CandidateSearch(const ScalarQuantizer& quantizer, const VectorStore& vectors,
                                 std::span<const Id> items, std::size_t k)
    : quantizer_(quantizer),
      vectors_(vectors),
      items_(items),
      k_(k),
      width_(get_list_width(k)),
      lists_(items.size(), width_) {
  quantizer.encode(vectors, items, codes_);
}

void CandidateSearch::initialize_block(std::span<const Id> rows, Tile& tile) {
  tile.pack(codes_, rows);
  const std::vector<Id> items = gather_ids(items_, rows);
  TopKSelector nearest;
  std::size_t diagonal = 0;
  for_each_distance_row(codes_, rows, tile, [&](Id row, std::span<float> values) {
    values[diagonal++] = kInfinity;
    lists_.initialize(row, nearest.select(values, items, std::min(width_, rows.size() - 1)));
  });
}

void CandidateSearch::initialize_from_tile(std::span<const Id> items, const Tile& tile) {
  parallel_for(items_.size(), 128, [&](std::size_t begin, std::size_t end) {
    TopKSelector nearest;
    const std::vector<Id> rows = make_id_range(begin, end);
    for_each_distance_row(codes_, rows, tile, [&](Id row, std::span<float> values) {
      lists_.initialize(row, nearest.select(values, items, width_));
    });
  });
}

void CandidateSearch::join(std::span<const Id> rows, std::span<const Id> columns, Tile& tile) {
  const auto get_threshold = [&](Id row) { return lists_.get_threshold(row); };
  tile.pack(codes_, columns);
  std::ranges::transform(columns, tile.thresholds.begin(), get_threshold);
  const auto on_match = [&](Id row, std::size_t c, float squared_distance) {
    lists_.push(row, squared_distance, items_[columns[c]]);
    lists_.push(columns[c], squared_distance, items_[row]);
    tile.thresholds[c] = get_threshold(columns[c]);
  };
  const bool is_scattered = !rows.empty() && rows.back() - rows.front() >= std::ssize(rows);
  const auto prefetch_row = [&](Id row) __attribute__((always_inline)) {
    if (!is_scattered) return;
    lists_.prefetch(row);
    __builtin_prefetch(&items_[row]);
    __builtin_prefetch(&codes_.scales[row]);
    __builtin_prefetch(&codes_.squared_norms[row]);
  };
  filter_pairs(codes_, rows, tile, get_threshold, on_match, prefetch_row);
}

NeighborTable CandidateSearch::refine(const VectorStore& vectors,
                                      std::vector<Id>* uncertain_rows) const {
  NeighborTable table = make_empty_table(items_.size(), k_);
  std::vector<char> is_certain(items_.size());
  parallel_for(items_.size(), 16, [&](std::size_t begin, std::size_t end) {
    TopKSelector nearest;
    std::vector<Id> ids;
    for (std::size_t row = begin; row < end; ++row) {
      const std::span<const Key> list = lists_[static_cast<Id>(row)];
      std::size_t next = 0;
      const auto refine_while = [&](const auto& condition) {
        ids.clear();
        while (next < list.size() && condition()) ids.push_back(get_key_item(list[next++]));
        push_exact_distances(vectors_, items_[row], vectors, ids, nearest);
        return nearest.get_sorted();
      };
      nearest.reset(k_);
      std::span<const Key> best = refine_while([&] { return next < k_; });
      const float bound = quantizer_.get_distance_bound(nearest.limit(), codes_.squared_norms[row]);
      if (!quantizer_.is_exact() && next < list.size() && get_key_value(list[next]) <= bound) {
        best = refine_while([&] { return get_key_value(list[next]) <= bound; });
      }
      write_table_row(table, row, best);
      is_certain[row] = next < width_ || nearest.limit() == 0;
    }
  });
  for (Id row = 0; uncertain_rows != nullptr && row < std::ssize(is_certain); ++row) {
    if (is_certain[row] == 0) uncertain_rows->push_back(row);
  }
  return table;
}

}  // namespace twinwalk
#endif
