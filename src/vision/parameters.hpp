#pragma once

#include <array>
#include <cstddef>

// The tuned constants of segment, cosegment and describe. Colors are in the (L, 2a, 2b) space of
// rgb_to_lab unless stated otherwise.
namespace twinwalk {

/// Tuned on the training images of BSDS300. Lengths and areas are in pixels at `working_area`.
struct SegmentParameters {
  /// One over-segmentation of the image.
  struct Layer {
    /// Side length relative to the working image. Larger resolves finer boundaries.
    double scale;
    /// Larger gives smaller superpixels and a larger graph.
    std::size_t superpixel_count;
  };

  /// Images are downscaled to at most this many pixels. Larger retains more detail and is slower.
  double working_area = 155'000;
  /// Finest first.
  std::array<Layer, 2> layers{{{1, 400}, {0.5, 150}}};
  /// Gaussian blur before the texture gradient. Larger ignores finer texture.
  double texture_blur_sigma = 0.7;

  // The dissimilarity of two superpixels is
  //   color_weight * color_distance^color_exponent
  //   + texture_weight * sqrt(texture_distance^2 - texture_noise * (1/area_i + 1/area_j))
  //   + gradient_weight * (mean gradient along their border).

  /// Larger separates smaller color differences.
  double color_weight = 0.136;
  /// Larger emphasizes large color differences.
  double color_exponent = 1.1;
  /// Larger separates smaller texture differences.
  double texture_weight = 11;
  /// Sampling noise of a texture histogram. Larger discounts the texture of small superpixels more.
  double texture_noise = 6;
  /// Larger separates regions across weaker edges.
  double gradient_weight = 0.27;

  // Dissimilarities are scaled by (reference_contrast / max(contrast, min_contrast))^
  // contrast_exponent, where contrast is the image's mean dissimilarity across borders.

  /// Larger scales all dissimilarities up.
  double reference_contrast = 6;
  /// Larger limits the amplification in low-contrast images more.
  double min_contrast = 2;
  /// Larger normalizes contrast more fully; 1 is full normalization.
  double contrast_exponent = 0.17;

  /// The border length with a weight factor of 1. Larger weakens edges within a layer.
  double reference_border_length = 20;
  /// Larger favors long borders over short ones.
  double border_length_exponent = 1.5;
  /// The overlap with a weight factor of 1. Larger weakens edges between layers.
  double reference_overlap_area = 350;
  /// Coarser levels above each layer. Larger adds longer-range connections.
  std::size_t ancestor_level_count = 2;
  /// The ratio of the region counts of consecutive levels. Larger gives larger parents.
  std::size_t ancestor_branching_factor = 4;
  /// The weight of a child-parent edge. Larger couples the levels more strongly.
  double parent_weight = 1e-4;
  /// The self-loop weight per pixel. Larger isolates regions that have only weak edges.
  double self_loop_weight = 1e-9;
  /// Added to every edge, so that the graph is connected. Larger blurs strong boundaries.
  double min_edge_weight = 1e-12;
  /// Replaces min_edge_weight if SegmentOptions::hierarchy is false. Without parent edges, every
  /// small isolated region would otherwise occupy an eigenvector.
  double min_edge_weight_without_hierarchy = parent_weight / 4;

  /// Larger diffuses affinities further.
  double damping = 0.99975;
  /// A node's weight in the normalized cut is proportional to area^area_exponent. Larger balances
  /// segments by pixel count instead of by superpixel count.
  double area_exponent = 0.85;
  /// The dimension of the spectral embedding. Larger resolves more segments and is slower.
  std::size_t eigenvector_count = 24;
  /// The eigensolver's tolerance with diffusion. Larger is faster and less accurate.
  double cut_tolerance = 1e-2;
  /// The same without diffusion.
  double transition_tolerance = 1e-5;
  /// Merging stops at the first cost above max_merge_cost / detail. Larger gives fewer segments.
  /// This value maximizes PRI on the training images.
  double max_merge_cost = 0.061;
  /// The largest count that the ground-truth protocol evaluates, and the minimum eigenvector count
  /// of Preset::paper. Larger is slower.
  std::size_t max_oracle_segment_count = 40;

  /// Preset::paper: an edge weighs exp(-paper_color_weight * color_distance). Larger separates
  /// smaller color differences.
  double paper_color_weight = 0.5;
  /// Preset::paper: replaces `damping`.
  double paper_damping = 0.99;
  /// Preset::paper: the number of segments at detail 1.
  std::size_t paper_segment_count = 11;
  /// Preset::paper: larger makes k-means depend less on its initialization.
  std::size_t paper_kmeans_restarts = 3;
};

/// Fitted to MSRC photos that the benchmark does not score. Fields named `..._bias`, `..._odds` or
/// `..._margin` are in log-odds of foreground, so a larger bias gives more foreground.
struct CosegmentParameters {
  /// Superpixels and their descriptors.
  struct Features {
    /// Photos are downscaled to at most this many pixels. Larger retains more detail and is slower.
    double working_area = 80'000;
    /// Per photo. Larger resolves smaller objects; geodesic distances take cubic time in it.
    std::size_t superpixel_count = 200;
    /// The codebook sizes. Larger distinguishes finer differences.
    std::size_t color_word_count = 32;
    std::size_t texture_word_count = 24;
    /// The photos and pixels that the codebooks are trained on, and the k-means iterations. Larger
    /// gives more representative codebooks and is slower.
    std::size_t training_photo_count = 16;
    std::size_t training_pixel_count = 4000;
    std::size_t kmeans_iterations = 10;
    /// The scale of the mean color in a descriptor. Larger makes it count more.
    float mean_color_weight = 0.02F;
    /// The scale of both word histograms in a descriptor. Larger makes them count more.
    float histogram_weight = 0.6F;
    /// The h of the descriptor similarity exp(-d²/h). Larger makes more descriptors similar.
    double similarity_bandwidth = 0.33;
  } features;

  /// Single-image saliency.
  struct Saliency {
    /// A geodesic step costs descriptor distance + gradient_weight * mean gradient - step_discount,
    /// and at least min_step_cost. Larger makes image edges stronger barriers.
    double gradient_weight = 0.007;
    /// Larger makes greater appearance changes free.
    double step_discount = 0.4;
    /// Larger makes paths through uniform regions longer.
    double min_step_cost = 0.02;
    /// The h of the soft region membership exp(-geodesic²/h). Larger gives larger regions.
    double geodesic_bandwidth = 0.2;
    /// A superpixel's own weight in the spatial spread of its appearance. Larger makes the spread
    /// depend more on its own position.
    double self_weight = 0.3;
    /// The cap on boundary connectivity. Larger penalizes regions along the image boundary more.
    double max_connectivity = 1.5;
    double bias = 10.6;
    /// Larger favors superpixels at a large geodesic distance from the image boundary.
    double boundary_distance_weight = 1.1;
    /// Larger penalizes regions that are connected to the image boundary more.
    double connectivity_weight = 1.6;
    /// Larger penalizes superpixels far from the image center more.
    double center_distance_weight = 0.65;
    /// Larger penalizes an appearance that also occurs far from the center more.
    double spread_weight = 14;
    /// The cap on the result. Larger makes saliency harder for other cues to override.
    double max_odds = 4;
  } saliency;

  /// Comparison with other photos.
  struct CoSaliency {
    /// The number of photos that each photo is compared with. Larger is more robust and slower.
    std::size_t max_partner_count = 9;
    /// Up to this many partners are selected for having strokes. Larger propagates more strokes.
    std::size_t max_stroked_partner_count = 4;
    /// The weight of a partner with strokes, relative to 1. Larger gives strokes more influence.
    double stroked_partner_weight = 4;
    /// Added to a similarity before its logarithm. Larger penalizes a rare appearance less.
    double smoothing = 0.002;
    /// A log-similarity this far below the mean of the photo's foreground is penalized. Larger
    /// tolerates a rarer appearance.
    double outlier_margin = 1.8;
    double bias = 2.1;
    /// Larger favors superpixels that are salient and similar to the partners' foreground more.
    double foreground_weight = 0.9;
    /// Larger penalizes similarity to the partners' background more.
    double background_weight = 0.3;
  } cosaliency;

  /// Suppression of salient objects that do not match the target.
  struct Distractors {
    /// Adjacent superpixels above this value form an object. Larger splits objects more.
    double min_object_odds = -1;
    /// An object is a distractor if its similarity to the target is below this fraction of the
    /// photo's maximum. Larger suppresses more objects.
    double min_similarity_ratio = 0.05;
    /// The cap for a distractor. Larger suppresses it less.
    double max_odds = -4;
  } distractors;

  /// User strokes.
  struct UserStrokes {
    /// A superpixel counts as marked above this absolute stroke score. Larger requires more ink.
    double marked_threshold = 0.4;
    /// The number of marked superpixels sampled for a mean similarity. Larger is slower.
    std::size_t max_sample_count = 500;

    /// Saliency agrees with a foreground stroke above this value. Larger lowers the agreement.
    double min_agreement_odds = -1;
    /// The reliability of saliency is reliability_slope * agreeing fraction - reliability_offset,
    /// clamped to [min_reliability, 1]. Larger slope or minimum: saliency counts more. Larger
    /// offset: it counts less.
    double reliability_slope = 2.5;
    double reliability_offset = 0.25;
    double min_reliability = 0.1;

    /// Larger attenuates a stroke more if it resembles the strokes of the opposite class.
    double consistency_weight = 1.5;
    /// Added to both similarities of that ratio. Larger moves the ratio toward 1.
    double consistency_smoothing = 0.02;
    /// Larger attenuates a stroke more if it contradicts saliency.
    double saliency_weight = 0.5;
    /// The opposing evidence that halves a stroke. Larger retains more strokes.
    double attenuation_margin = 2;

    /// Larger gives a stroke more influence on its own superpixel.
    double direct_weight = 5;
    /// The evidence of a similarity s to the strokes is
    /// log((s + evidence_smoothing) / neutral_similarity). Larger smoothing bounds negative
    /// evidence more tightly, and a larger neutral similarity lowers all evidence.
    double evidence_smoothing = 0.004;
    double neutral_similarity = 0.05;
    /// The minimum weight of foreground evidence, in a photo with and without strokes. Larger
    /// propagates foreground strokes more strongly.
    double foreground_weight_stroked = 0.4;
    double foreground_weight_unstroked = 0.15;
    /// Larger propagates background strokes more strongly.
    double background_weight = 0.4;
  } strokes;

  /// Seed selection and diffusion over the joint graph of all photos.
  struct Diffusion {
    /// Superpixels beyond ±min_seed_odds are seeds. Larger gives fewer seeds.
    double min_seed_odds = 1.1;
    /// The number of superpixels per call of locate. Larger gives it more context and is slower.
    std::size_t purification_batch_size = 600;
    /// With fewer seeds in a batch, outliers cannot be identified. Larger gives fewer batches.
    std::size_t min_seeds_per_batch = 12;
    /// The weight of a rejected seed, relative to 1. It is positive because the seed may be a rare
    /// part of the object, such as a cow's white face. Larger makes purification matter less.
    double rejected_seed_weight = 0.5;
    /// The seed weight that a stroke adds. Larger gives strokes more influence.
    double stroke_seed_weight = 1.5;

    /// The h of the edge weight exp(-d²/h). Larger diffuses across greater differences.
    double bandwidth = 0.35;
    /// Added to every edge, so that the graph is connected. Larger blurs strong boundaries.
    double min_edge_weight = 1e-6;
    /// The border length with a weight factor of 1. Larger weakens edges within a photo.
    double reference_border_length = 20;
    /// Larger weakens edges across a strong color gradient more.
    double gradient_weight = 0.05;
    /// The sum of the weight factors of a superpixel's matches. Larger couples photos more.
    double match_weight = 0.06;
    /// Larger diffuses further from the seeds.
    double damping = 0.92;
    /// The solver's tolerance. Larger is faster and less accurate.
    double tolerance = 1e-4;

    /// Added to both diffused scores before their ratio. Larger moves the ratio toward 1.
    double smoothing = 0.05;
    double bias = 0.25;
    /// The weights of co-saliency and of the diffused log-ratio in the final log-odds.
    double cosaliency_weight = 0.3;
    double diffusion_weight = 0.5;
  } diffusion;

  /// The pixel-level graph cut.
  struct GraphCut {
    /// Color histogram bins per channel. Larger distinguishes finer colors and overfits more.
    int bins_per_channel = 24;
    /// A chroma value c is compressed to c / (|c| + chroma_scale). Larger allocates fewer bins near
    /// gray.
    float chroma_scale = 40;
    /// Added to both color densities before their ratio. Larger makes rare colors more neutral.
    float density_smoothing = 2e-5F;
    /// The weight of the color model relative to the prior. Larger follows colors more.
    double color_weight = 0.8;
    /// The weight of the pairwise term. Larger gives shorter, smoother boundaries.
    float smoothness = 7;
  } graph_cut;
};

/// Gray levels are in [0, 255].
struct DescribeParameters {
  /// Selection of the descriptor type if DescribeOptions::as is unset.
  struct Detection {
    /// The number of images that are inspected. Larger is more reliable and slower.
    std::size_t sample_count = 20;
    /// The fraction of two-tone images that selects shapes. Larger selects photos more often.
    double min_two_tone_fraction = 0.75;
    /// Gray levels within this distance of a histogram mode belong to its tone. Larger tolerates
    /// more antialiasing and JPEG ringing.
    int tone_tolerance = 16;
    /// The fraction of the pixels outside the first tone that the second must cover. Larger is
    /// stricter.
    double min_second_tone_fraction = 0.7;
    /// The fraction of pixels that may belong to neither tone. Larger is more tolerant.
    double max_residual_fraction = 0.1;
  } detection;

  /// Dense SIFT with locality-constrained linear coding (LLC).
  struct Photos {
    /// Photos are downscaled to at most this side length. Larger gives more patches and is slower.
    int max_side = 300;
    /// Gaussian blur before the gradient. Larger ignores finer texture.
    double blur_sigma = 0.8;
    /// The lower bound of a patch's L1 normalizer. Larger suppresses low-contrast patches more.
    double min_patch_norm = 2;
    /// The photos and the patches per word that the vocabulary is trained on, and the k-means
    /// iterations. Larger gives a more representative vocabulary and is slower.
    std::size_t training_photo_count = 200;
    std::size_t training_patches_per_word = 24;
    std::size_t kmeans_iterations = 6;
    /// Limits the vocabulary size if there are few patches. Larger gives fewer words.
    std::size_t min_patches_per_word = 8;
    /// The number of words that encode a patch. Larger gives denser, smoother codes.
    int nearest_word_count = 5;
    /// The LLC ridge is relative_ridge * trace + absolute_ridge. Larger equalizes the coefficients.
    double relative_ridge = 1e-2;
    double absolute_ridge = 1e-5;
  } photos;

  /// Inner-distance shape contexts. shape_context.hpp defines the array dimensions.
  struct Shapes {
    /// Images are downscaled to at most this side length. Larger traces finer contours.
    double max_side = 1200;
    /// The weights, summing to 1, of the corners and the sides in deciding which tone is the
    /// background. A larger corner weight tolerates tighter cropping.
    double corner_weight = 0.6;
    double side_weight = 0.4;
    /// The contour length divided by the smoothing radius. Larger smooths less.
    double smoothing_divisor = 500;
    /// The first distance bin edge, relative to the mean inner distance. Larger resolves less local
    /// detail.
    double first_bin_edge = 0.2;
    /// The ratio of the last distance bin edge to the first. Larger gives wider bins.
    double bin_edge_ratio = 9;
    /// The cost of skipping a point, as a χ² distance in percent. Larger matches less similar
    /// points.
    int skip_cost_percent = 60;
    /// The number of cyclic shifts at which alignment starts. Larger is more accurate and slower.
    int start_count = 12;
    /// The maximum drift of an alignment from its shift, in points. Larger tolerates more
    /// deformation and is slower.
    int band_radius = 7;
  } shapes;
};

}  // namespace twinwalk
