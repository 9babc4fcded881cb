#include "vision/region_graph.hpp"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "vision/parameters.hpp"
#include "vision/pixels.hpp"

namespace twinwalk {
namespace {

constexpr SegmentParameters kParams;
constexpr int kTextureBinCount = 7 * 4;

/// Returns the area of one pixel of `layer`, in pixels of an image of working_area.
double get_pixel_area(const Layer& layer) {
  return kParams.working_area / layer.superpixels.labels.total();
}

/// Quantizes each pixel's lightness gradient into 7 logarithmic magnitudes × 4 orientations.
cv::Mat1b compute_texture_codes(const cv::Mat3f& lab) {
  cv::Mat1f lightness;
  cv::Mat1f dx;
  cv::Mat1f dy;
  cv::extractChannel(lab, lightness, 0);
  cv::GaussianBlur(lightness, lightness, {5, 5}, kParams.texture_blur_sigma);
  cv::Sobel(lightness, dx, CV_32F, 1, 0, 3, 1.0 / 8);
  cv::Sobel(lightness, dy, CV_32F, 0, 1, 3, 1.0 / 8);
  cv::Mat1b codes(lab.size());
  std::transform(dx[0], dx[0] + dx.total(), dy[0], codes[0], [](float x, float y) {
    const float squared_magnitude = x * x + y * y;
    int magnitude_bin = 0;
    for (const float threshold : {0.25F, 0.5F, 1.0F, 2.0F, 4.0F, 8.0F}) {
      magnitude_bin += squared_magnitude > threshold * threshold;
    }
    const float u = x * x - y * y;  // (u, v) has twice the gradient's angle
    const float v = 2 * x * y;
    return 4 * magnitude_bin + (magnitude_bin > 0) * (2 * (u + v > 0) + (u - v > 0));
  });
  return codes;
}

/// Returns the color and texture dissimilarity of superpixel i of `a` and superpixel j of `b`.
double compute_dissimilarity(const Layer& a, Id i, const Layer& b, Id j) {
  const Regions& regions_a = a.superpixels.regions;
  const Regions& regions_b = b.superpixels.regions;
  const double color = compute_l2_distance(regions_a.means.row(i), regions_b.means.row(j));
  const double texture = compute_l2_distance(a.textures.row(i), b.textures.row(j));
  // The expected squared texture distance that is due to sampling noise alone.
  const double noise =
      kParams.texture_noise / regions_a.areas[i] + kParams.texture_noise / regions_b.areas[j];
  return kParams.color_weight * std::pow(color, kParams.color_exponent) +
         kParams.texture_weight * std::sqrt(std::max(0.0, texture * texture - noise));
}

/// Returns the scale of all dissimilarities: above 1 in a low-contrast image, below 1 in a
/// high-contrast one.
double compute_contrast_gain(const Layer& layer) {
  double sum = 0;
  double total_length = 0;
  for (const auto& [i, j, length, mean_gradient] : layer.superpixels.borders) {
    sum += length *
           (compute_dissimilarity(layer, i, layer, j) + kParams.gradient_weight * mean_gradient);
    total_length += length;
  }
  return std::pow(kParams.reference_contrast / std::max(sum / total_length, kParams.min_contrast),
                  kParams.contrast_exponent);
}

class RegionGraphBuilder {
 public:
  RegionGraphBuilder(const std::vector<Layer>& layers, const SegmentOptions& options)
      : layers_(layers),
        use_paper_weights_(options.preset == Preset::paper),
        min_edge_weight_(options.hierarchy ? kParams.min_edge_weight
                                           : kParams.min_edge_weight_without_hierarchy),
        contrast_gain_(compute_contrast_gain(layers.front())) {
    for (const Layer& layer : layers) {
      layer_offsets_.push_back(static_cast<Id>(areas_.size()));
      for (const double area : layer.superpixels.regions.areas)
        areas_.push_back(area * get_pixel_area(layer));
    }
  }

  void add_adjacency_edges(std::size_t l) {
    const Layer& layer = layers_[l];
    // Without a self-loop, normalization would make a region's only edge strong, however low its
    // weight.
    for (Id i = 0; i < std::ssize(layer.superpixels); ++i) {
      entries_.push_back({layer_offsets_[l] + i, layer_offsets_[l] + i,
                          kParams.self_loop_weight * areas_[layer_offsets_[l] + i]});
    }
    for (const auto& [i, j, length, mean_gradient] : layer.superpixels.borders) {
      const double factor =
          std::pow(length * std::sqrt(get_pixel_area(layer)) / kParams.reference_border_length,
                   kParams.border_length_exponent);
      add_similarity_edge(
          l, i, l, j, factor * std::exp(-contrast_gain_ * kParams.gradient_weight * mean_gradient));
    }
  }

  /// Connects the overlapping superpixels of layer `l` and the coarser layer `m`.
  void add_overlap_edges(std::size_t l, std::size_t m) {
    const Superpixels& a = layers_[l].superpixels;
    const Superpixels& b = layers_[m].superpixels;
    Matrix<int> overlaps(a.size(), b.size());
    const cv::Mat1i fine_labels = resize_nearest(a.labels, b.labels.size());
    const Id* coarse_label = b.labels[0];
    for (const Id label : flatten(fine_labels)) ++overlaps(label, *coarse_label++);
    for (Id i = 0; i < std::ssize(a); ++i) {
      for (Id j = 0; j < std::ssize(b); ++j) {
        if (overlaps(i, j) > 0)
          add_similarity_edge(
              l, i, m, j,
              overlaps(i, j) * get_pixel_area(layers_[m]) / kParams.reference_overlap_area);
      }
    }
  }

  /// Adds up to ancestor_level_count coarser levels above layer `l`, with child-parent edges.
  void add_ancestors(std::size_t l) {
    const Superpixels& leaves = layers_[l].superpixels;
    const std::vector<Merge> merges = compute_ward_linkage(leaves.regions);
    std::vector<Id> nodes = make_id_range(layer_offsets_[l], layer_offsets_[l] + leaves.size());
    for (std::size_t count = leaves.size() / kParams.ancestor_branching_factor, level = 0;
         count > 1 && level < kParams.ancestor_level_count;
         count /= kParams.ancestor_branching_factor, ++level) {
      const std::vector<Id> groups = cut_linkage(leaves.size(), merges, count);
      const Id level_offset = static_cast<Id>(areas_.size());
      areas_.resize(level_offset + count);
      std::vector<bool> has_parent(level_offset);
      for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
        const Id parent = level_offset + groups[leaf];
        areas_[parent] += areas_[layer_offsets_[l] + leaf];
        const Id child = std::exchange(nodes[leaf], parent);
        if (!has_parent[child]) add_edge(child, parent, kParams.parent_weight);
        has_parent[child] = true;
      }
    }
  }

  RegionGraph build_graph() {
    return {SparseMatrix::from_entries(areas_.size(), areas_.size(), entries_), areas_};
  }

 private:
  /// Connects superpixel i of layer `l` to superpixel j of layer `m`. Preset::paper weights by
  /// color only, and ignores `factor`.
  void add_similarity_edge(std::size_t l, Id i, std::size_t m, Id j, double factor) {
    const auto get_color = [&](std::size_t layer, Id region) {
      return layers_[layer].superpixels.regions.means.row(region);
    };
    add_edge(layer_offsets_[l] + i, layer_offsets_[m] + j,
             use_paper_weights_
                 ? std::exp(-kParams.paper_color_weight *
                            compute_l2_distance(get_color(l, i), get_color(m, j)))
                 : factor * std::exp(-contrast_gain_ *
                                     compute_dissimilarity(layers_[l], i, layers_[m], j)));
  }

  void add_edge(Id i, Id j, double weight) {
    entries_.push_back({i, j, weight + min_edge_weight_});
    entries_.push_back({j, i, weight + min_edge_weight_});
  }

  const std::vector<Layer>& layers_;
  bool use_paper_weights_;
  double min_edge_weight_;
  double contrast_gain_;
  /// The first node of each layer.
  std::vector<Id> layer_offsets_;
  std::vector<double> areas_;
  std::vector<SparseEntry> entries_;
};

}  // namespace

std::vector<Layer> over_segment(const cv::Mat3f& lab) {
  const cv::Mat1b codes = compute_texture_codes(lab);
  std::vector<Layer> layers(kParams.layers.size());
  parallel_for(layers.size(), 1, [&](std::size_t l, std::size_t) {
    const auto [scale, superpixel_count] = kParams.layers[l];
    layers[l].superpixels = find_superpixels(downscale(lab, scale), superpixel_count);
    layers[l].textures = compute_sqrt_histograms(layers[l].superpixels, codes, kTextureBinCount);
  });
  // A layer with a single superpixel would be adjacent to every node of the finer layer.
  if (layers.back().superpixels.size() == 1) layers.pop_back();
  return layers;
}

RegionGraph build_region_graph(const std::vector<Layer>& layers, const SegmentOptions& options) {
  RegionGraphBuilder builder(layers, options);
  for (std::size_t l = 0; l < layers.size(); ++l) {
    builder.add_adjacency_edges(l);
    if (l > 0) builder.add_overlap_edges(l - 1, l);
    if (options.hierarchy) builder.add_ancestors(l);
  }
  return builder.build_graph();
}

}  // namespace twinwalk
