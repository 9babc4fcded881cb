#include "twinwalk/retrieval/index.hpp"

#include <unordered_set>

#include "core/errors.hpp"
#include "core/validation.hpp"
#include "retrieval/index_state.hpp"

namespace twinwalk {
namespace {

using Names = std::shared_ptr<const std::vector<std::string>>;

// Returns the names of `old`, which is null for a new index, followed by those of `data`.
Names append_names(const IndexState* old, const Dataset& data, std::span<const std::string> names) {
  const bool is_named = old != nullptr ? old->names != nullptr : !names.empty();
  if (!is_named && names.empty()) return nullptr;
  if (!is_named) {
    throw_input_error("the index's items have no names, but those of {} do", data.name());
  }
  if (names.size() != data.size()) {
    throw_input_error("{} has {} items and {} names; the index needs a name for each", data.name(),
                      data.size(), names.size());
  }
  std::unordered_set<std::string_view> new_names;
  for (const std::string& name : names) {
    if (!new_names.insert(name).second) {
      throw_input_error("{} has two items named '{}'", data.name(), name);
    }
  }
  std::vector<std::string> all = old != nullptr ? *old->names : std::vector<std::string>();
  for (std::size_t item = 0; old != nullptr && item < all.size(); ++item) {
    if (old->model().nodes.node_of_item[item] != kNoItem && new_names.contains(all[item])) {
      throw_input_error("the index already has an item named '{}'", all[item]);
    }
  }
  all.insert(all.end(), names.begin(), names.end());
  return std::make_shared<const std::vector<std::string>>(std::move(all));
}

std::shared_ptr<const IndexState> share_state(IndexState state, Names names) {
  state.names = std::move(names);
  return std::make_shared<const IndexState>(std::move(state));
}

}  // namespace

void IndexState::check_item(Id item) const {
  const std::vector<Id>& node_of_item = model().nodes.node_of_item;
  if (static_cast<std::size_t>(item) >= node_of_item.size()) {
    throw_input_error("the index has no item {}; its row numbers run from 0 to {}", item,
                      node_of_item.size() - 1);
  }
  if (node_of_item[item] == kNoItem) {
    throw_input_error("item {} has been removed from the index", item);
  }
}

Index::Index(const Dataset& data, const IndexOptions& options, std::span<const std::string> names) {
  Names all_names = append_names(nullptr, data, names);
  state_ = share_state(build_index_state(data, options), std::move(all_names));
}

Index::Index(IndexState state) : state_(std::make_shared<const IndexState>(std::move(state))) {
  check_index_state(*state_);
}

Id Index::add(const Dataset& data, std::span<const std::string> names) {
  const auto first = static_cast<Id>(slots());
  check_size(slots() + data.size(), 1, "the index");
  Names all_names = append_names(state_.get(), data, names);
  state_ = share_state(add_items(*state_, data), std::move(all_names));
  return first;
}

void Index::remove(std::span<const Id> items) {
  state_ = share_state(remove_items(*state_, items), state_->names);
}

Ranking Index::search(const Dataset& queries, const SearchOptions& options) const {
  const Queries prepared = state_->model().search->prepare_queries({&queries, 1});
  return collect_ranking(
      queries.size(), get_list_length(options, size(), {&queries, 1}),
      [&](const RankingSink& sink) { state_->retriever.rank_queries(prepared, options, sink); });
}

Ranking Index::search(std::span<const Id> items, const SearchOptions& options) const {
  for (const Id item : items) state_->check_item(item);
  return collect_ranking(
      items.size(), get_list_length(options, size()),
      [&](const RankingSink& sink) { state_->retriever.rank_items(items, options, sink); });
}

std::size_t Index::size() const { return state_->model().nodes.item_count(); }
std::size_t Index::slots() const { return state_->model().nodes.node_of_item.size(); }
Metric Index::metric() const { return state_->metric; }

std::size_t Index::dimensions() const { return state_->model().search->dimensions(); }

bool Index::contains(Id item) const {
  return static_cast<std::size_t>(item) < slots() &&
         state_->model().nodes.node_of_item[item] != kNoItem;
}

std::vector<std::string> Index::names() const {
  return state_->names ? *state_->names : std::vector<std::string>();
}

IndexInfo Index::info() const {
  const GraphModel& model = state_->model();
  return {.items = size(),
          .removed = slots() - size(),
          .dimensions = dimensions(),
          .neighbors = model.neighbor_count,
          .metric = metric(),
          .damping = model.graph.damping,
          .named = state_->names != nullptr,
          .diagnostics = compute_diagnostics(model)};
}

}  // namespace twinwalk
