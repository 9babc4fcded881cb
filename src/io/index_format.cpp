#include "io/index_format.hpp"

#include <xxhash.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/validation.hpp"
#include "neighbors/precomputed_search.hpp"
#include "retrieval/index_state.hpp"
#include "twinwalk/io/output_file.hpp"

namespace twinwalk {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8);

using ByteSink = std::function<void(std::string_view)>;

constexpr std::string_view kMagic{"\x89TWX\r\n\x1a\n", 8};
constexpr std::uint64_t kVersion = 4;
constexpr std::size_t kAlignment = 64;

enum Flag : std::uint64_t {
  kCosine = 1,
  kExact = 2,
  kSimilarities = 4,
  kLogarithmic = 8,
  kNamed = 16,
  kOrigin = 32  // implied in version 2
};

// docs/index.md describes the fields, and how the versions differ.
struct Header {
  std::array<char, 8> magic;
  std::uint64_t version, flags, node_count, dimensions, neighbor_count, edge_count, list_count,
      member_count, nprobe, name_bytes, searched_node_count, changed_node_count;
  double damping, sharpness, max_similarity, recall;
  std::uint64_t item_count;   // padding before version 3
  std::uint64_t metric_size;  // padding before version 4

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

class Writer {
 public:
  explicit Writer(const ByteSink& sink) : sink_(sink) { XXH3_64bits_reset(hash_.get()); }

  void write(std::string_view bytes) {
    constexpr std::size_t kChunkSize = 1 << 22;  // hashed and written while it is in the cache
    for (std::size_t offset = 0; offset < bytes.size(); offset += kChunkSize) {
      check_cancelled();
      const std::string_view chunk = bytes.substr(offset, kChunkSize);
      XXH3_64bits_update(hash_.get(), chunk.data(), chunk.size());
      sink_(chunk);
    }
    size_ += bytes.size();
  }

  void end_section() { write(std::string(-size_ % kAlignment, '\0')); }

  template <class... Arrays>
  void write_sections(const Arrays&... arrays) {
    ((write(as_byte_view(std::span(arrays))), end_section()), ...);
  }

  std::uint64_t write_checksum() {
    const std::uint64_t checksum = XXH3_64bits_digest(hash_.get());
    sink_(as_byte_view(std::span(&checksum, 1)));
    return checksum;
  }

 private:
  const ByteSink& sink_;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash_{XXH3_createState(),
                                                                 XXH3_freeState};
  std::size_t size_ = 0;
};

class Reader {
 public:
  explicit Reader(const InputFile& file) : file_(file) {}

  template <class T>
  MatrixView<T> read_section(std::size_t rows, std::size_t cols = 1) {
    const std::size_t size = file_.bytes().size();
    if (offset_ > size || (cols > 0 && rows > (size - offset_) / sizeof(T) / cols)) {
      throw_input_error("it has {} bytes, but a section of {} × {} values starts at byte {}", size,
                        rows, cols, offset_);
    }
    const auto* data = reinterpret_cast<const T*>(file_.bytes().data() + offset_);
    offset_ += rows * cols * sizeof(T);
    offset_ += -offset_ % kAlignment;
    return {data, cols == 0 ? 0 : rows, cols, file_.owner()};
  }

  void verify_checksum() const {
    const std::string_view bytes = file_.bytes();
    std::uint64_t checksum = 0;
    if (bytes.size() != offset_ + sizeof checksum) {
      throw_input_error("it has {} bytes, expected {}", bytes.size(), offset_ + sizeof checksum);
    }
    std::memcpy(&checksum, bytes.data() + offset_, sizeof checksum);
    if (checksum != XXH3_64bits(bytes.data(), offset_)) {
      throw_input_error("its checksum does not match");
    }
  }

 private:
  const InputFile& file_;
  std::size_t offset_ = 0;
};

template <class T>
std::vector<T> copy_values(const MatrixView<T>& view) {
  std::vector<T> values;
  reserve_large(values, view.values().size());
  values.assign(view.values().begin(), view.values().end());
  return values;
}

std::vector<std::string> split_names(std::span<const std::size_t> offsets, std::string_view text) {
  if (!std::ranges::is_sorted(offsets) || offsets.empty() || offsets.back() != text.size()) {
    throw_input_error("the name offsets do not ascend to {}", text.size());
  }
  std::vector<std::string> names;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    names.emplace_back(text.substr(offsets[i - 1], offsets[i] - offsets[i - 1]));
  }
  return names;
}

NodeMap make_node_map(const Header& header, std::span<const std::uint8_t> removed,
                      std::vector<Id> node_of_item) {
  if (header.version < 3) {  // each item is the node of the same number
    node_of_item = make_id_range(0, header.node_count);
    for (Id& node : node_of_item) node = removed[node] != 0 ? kNoItem : node;
  }
  for (const Id node : node_of_item) {
    if (node < kNoItem || std::cmp_greater_equal(node, header.node_count)) {
      throw_input_error("an item has node {}, expected -1 to {}", node, header.node_count - 1);
    }
  }
  return {std::move(node_of_item), header.node_count};
}

// Version 3 stores a vector for each node, and nodes in its IVF lists.
void convert_to_item_rows(const NodeMap& nodes, VectorStore& vectors, IvfIndex& ivf) {
  std::vector<Id> rows = nodes.node_of_item;
  std::ranges::replace(rows, kNoItem, 0);
  require_memory(4.0 * rows.size() * vectors.dimensions(), "the vectors", "use a larger machine");
  vectors.first = vectors.first.gather(rows);
  if (!vectors.factors.empty()) vectors.factors = vectors.factors.gather(rows);
  for (Id& member : ivf.lists.members) {
    const bool is_live =
        static_cast<std::size_t>(member) < nodes.node_count() && !nodes.is_removed(member);
    member = is_live ? nodes.get_representative(member) : kNoItem;
  }
}

std::shared_ptr<const NeighborSearch> make_search(const Header& header, const NodeMap& nodes,
                                                  VectorSpace vectors, IvfIndex ivf) {
  if (header.dimensions > 0) {
    if (header.version == 3) convert_to_item_rows(nodes, vectors.original, ivf);
    return std::make_shared<const VectorSearch>(
        std::move(vectors), make_item_set(nodes),
        header.has(kCosine) ? Metric::cosine : Metric::euclidean,
        header.has(kExact) ? Search::exact : Search::automatic,
        header.list_count > 0 ? std::optional(std::move(ivf)) : std::nullopt);
  }
  std::optional<SimilarityScale> similarity;
  if (header.has(kSimilarities)) {
    similarity = {static_cast<float>(header.max_similarity), header.has(kLogarithmic)};
    if (!std::isfinite(similarity->ceiling) ||
        (similarity->logarithmic && similarity->ceiling <= 0)) {
      throw_input_error("the largest similarity is {}, which is out of range", similarity->ceiling);
    }
  }
  return std::make_shared<const PrecomputedSearch>(similarity, make_item_set(nodes));
}

}  // namespace

std::uint64_t write_index(const IndexState& state, const ByteSink& sink) {
  const GraphModel& model = state.model();
  const VectorSearch* search = state.get_vector_search();
  const VectorSpace space = search != nullptr ? search->vectors() : VectorSpace();
  const VectorStore& vectors = space.original;
  const IvfIndex ivf = search != nullptr ? search->ivf().value_or(IvfIndex()) : IvfIndex();
  std::optional<SimilarityScale> similarity;
  if (search == nullptr) {
    similarity = dynamic_cast<const PrecomputedSearch&>(*model.search).similarity();
  }
  std::vector<std::size_t> name_offsets{0};
  std::string names;
  for (std::size_t i = 0; state.names && i < state.names->size(); ++i) {
    name_offsets.push_back((names += (*state.names)[i]).size());
  }
  const auto get_flag = [](bool is_set, Flag flag) { return is_set ? flag : std::uint64_t{0}; };
  const SparseMatrix& edges = model.graph.transition;
  const std::vector<Id>& node_of_item = model.nodes.node_of_item;
  Header header{.version = kVersion,
                .flags = get_flag(state.metric == Metric::cosine, kCosine) |
                         get_flag(search != nullptr && search->mode() == Search::exact, kExact) |
                         get_flag(similarity.has_value(), kSimilarities) |
                         get_flag(similarity && similarity->logarithmic, kLogarithmic) |
                         get_flag(state.names != nullptr, kNamed) |
                         get_flag(!vectors.origin.empty(), kOrigin),
                .node_count = model.nodes.node_count(),
                .dimensions = vectors.dimensions(),
                .neighbor_count = model.neighbor_count,
                .edge_count = edges.values.size(),
                .list_count = ivf.lists.size(),
                .member_count = ivf.lists.members.size(),
                .nprobe = ivf.nprobe,
                .name_bytes = names.size(),
                .searched_node_count = state.searched_node_count,
                .changed_node_count = state.changed_node_count,
                .damping = model.graph.damping,
                .sharpness = model.kernel.sharpness,
                .max_similarity = similarity.value_or(SimilarityScale()).ceiling,
                .recall = model.graph.diagnostics.recall.value_or(-1),
                .item_count = node_of_item.size(),
                .metric_size = space.metric.parameters.size()};
  kMagic.copy(header.magic.data(), kMagic.size());
  Writer writer(sink);
  writer.write_sections(std::span(&header, 1));

  const std::vector<float> zeros(header.dimensions);  // a removed item's vector is erased
  for (const VectorStore* store : {&vectors, &space.transformed}) {
    for (std::size_t i = 0; i < store->size(); ++i) {
      writer.write(as_byte_view(
          std::span(node_of_item[i] == kNoItem ? zeros.data() : store->row(i), zeros.size())));
    }
    writer.end_section();
  }
  writer.write_sections(vectors.factors.values(), model.knn.ids.values(),
                        model.knn.distances.values(), edges.offsets, edges.columns, edges.values,
                        model.graph.degrees, ivf.centroids.values(), ivf.lists.offsets,
                        ivf.lists.members, name_offsets, names, vectors.origin, node_of_item,
                        space.metric.parameters);
  return writer.write_checksum();
}

IndexState read_index_state(const InputFile& file) {
  Reader reader(file);
  const Header header = reader.read_section<Header>(1)(0, 0);
  const std::size_t n = header.node_count;
  const std::size_t d = header.dimensions;
  const std::size_t k = header.neighbor_count;
  const std::size_t item_count = header.version < 3 ? n : header.item_count;
  const std::size_t vector_count = header.version < 4 ? n : item_count;
  check_size(n, k, "its kNN table");
  check_size(item_count, 1, "it");
  const std::size_t metric_size = header.version < 4 ? 0 : header.metric_size;
  VectorSpace space;
  VectorStore& vectors = space.original;
  vectors.first = reader.read_section<float>(vector_count, d);
  space.transformed.first = reader.read_section<float>(vector_count, metric_size > 0 ? d : 0);
  vectors.factors = reader.read_section<float>(vector_count, header.has(kCosine) && d > 0 ? 1 : 0);
  const auto removed = reader.read_section<std::uint8_t>(header.version < 4 ? n : 0);
  const NeighborTableView knn{reader.read_section<Id>(n, k), reader.read_section<float>(n, k)};
  const auto offsets = reader.read_section<std::size_t>(n + 1);
  const auto columns = reader.read_section<Id>(header.edge_count);
  const auto values = reader.read_section<double>(header.edge_count);
  const auto degrees = reader.read_section<double>(n);
  const auto centroids = reader.read_section<float>(header.list_count, d);
  const auto list_offsets = reader.read_section<std::size_t>(header.list_count + 1);
  const auto members = reader.read_section<Id>(header.member_count);
  const auto name_offsets =
      reader.read_section<std::size_t>(header.has(kNamed) ? item_count + 1 : 1);
  const auto names = reader.read_section<char>(header.name_bytes);
  const auto origin =
      reader.read_section<double>(header.version == 2 || header.has(kOrigin) ? d : 0);
  const auto node_of_item = reader.read_section<Id>(header.version < 3 ? 0 : item_count);
  const auto metric = reader.read_section<float>(metric_size);
  reader.verify_checksum();

  space.metric.parameters = copy_values(metric);
  vectors.origin = copy_values(origin);
  const auto recall = header.recall >= 0 ? std::optional(header.recall) : std::nullopt;
  GraphModel model{
      .nodes = make_node_map(header, removed.values(), copy_values(node_of_item)),
      .knn = knn,
      .neighbor_count = k,
      .kernel = {header.sharpness, k - 1, k - 1},
      .graph = {.transition = {n, copy_values(offsets), copy_values(columns), copy_values(values)},
                .degrees = copy_values(degrees),
                .damping = header.damping,
                .symmetric = true}};
  model.kernel.compute_scales(knn.distances);
  model.search = make_search(
      header, model.nodes, std::move(space),
      {centroids, {copy_values(list_offsets), copy_values(members)}, header.nprobe, recall, k});
  model.graph.diagnostics = {.recall = recall, .search = model.search->name()};
  IndexState state{.retriever = Retriever(std::move(model)),
                   .metric = header.has(kCosine) ? Metric::cosine : Metric::euclidean,
                   .searched_node_count = header.searched_node_count,
                   .changed_node_count = header.changed_node_count};
  if (header.has(kNamed)) {
    state.names = std::make_shared<const std::vector<std::string>>(
        split_names(name_offsets.values(), {names.data(), names.rows()}));
  }
  return state;
}

void check_index_signature(const InputFile& file) {
  const std::string_view bytes = file.bytes();
  if (bytes.empty() || !kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    throw_input_error("{} is not a twinwalk index; make one with 'twinwalk index build'",
                      file.name());
  }
  std::uint64_t version = kVersion;
  if (bytes.size() >= 16) std::memcpy(&version, bytes.data() + kMagic.size(), sizeof version);
  if (version > kVersion) {
    throw_input_error(
        "{} has format version {}, from a newer twinwalk; this one reads up to version {}",
        file.name(), version, kVersion);
  }
}

std::uint64_t read_stored_checksum(const InputFile& file) {
  std::uint64_t checksum = 0;
  const std::string_view bytes = file.bytes();
  if (bytes.size() >= sizeof checksum) {
    std::memcpy(&checksum, bytes.data() + bytes.size() - sizeof checksum, sizeof checksum);
  }
  return checksum;
}

}  // namespace twinwalk
