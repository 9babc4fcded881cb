#include "twinwalk/diffusion/eigenvectors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "samples.hpp"
#include "twinwalk/diffusion/diffusion.hpp"

namespace twinwalk {
namespace {

using testing::DoubleNear;
using testing::Pointwise;
using Vector = std::vector<double>;

constexpr double kDamping = 0.99;

struct Edges {
  std::size_t nodes;
  std::vector<SparseEntry> entries;

  void add_edge(Id a, Id b, double weight = 1) {
    entries.push_back({a, b, weight});
    entries.push_back({b, a, weight});
  }
  Graph to_graph() const {
    return normalize_graph(SparseMatrix::from_entries(nodes, nodes, entries), kDamping, 0.3);
  }
};

// Each node has edges to the next `radius` nodes.
Graph make_ring(Id nodes, Id radius = 1) {
  Edges edges(nodes);
  for (Id i = 0; i < nodes; ++i) {
    for (Id offset = 1; offset <= radius; ++offset) edges.add_edge(i, (i + offset) % nodes);
  }
  return edges.to_graph();
}

Graph make_cliques(Id count, Id size, double bridge_weight) {
  Edges edges(count * size);
  for (Id i = 0; i < count * size; ++i) {
    for (Id j = i - i % size; j < i; ++j) edges.add_edge(i, j);
    if (bridge_weight > 0 && i > 0 && i % size == 0) edges.add_edge(i, i - 1, bridge_weight);
  }
  return edges.to_graph();
}

// Map an eigenvalue of D^−½ W D^−½ to that of A, and to that of the cut weighted by √degree.
double to_transition_eigenvalue(double value) { return kDamping * (0.3 + 0.7 * value); }
double to_cut_eigenvalue(double value) {
  return (1 - kDamping * kDamping) /
         (1 - to_transition_eigenvalue(value) * to_transition_eigenvalue(value));
}

void expect_orthonormal(const Matrix<double>& vectors) {
  for (std::size_t a = 0; a < vectors.cols(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      double product = 0;
      for (std::size_t i = 0; i < vectors.rows(); ++i) product += vectors(i, a) * vectors(i, b);
      EXPECT_NEAR(product, a == b, 1e-6);
    }
  }
}

// Checks both functions against the known leading eigenvalues of D^−½ W D^−½.
void expect_spectrum(const Graph& graph, const Vector& known) {
  Vector expected(known.size());
  std::ranges::transform(known, expected.begin(), to_transition_eigenvalue);
  const Eigenpairs transition = compute_transition_eigenpairs(graph, known.size());
  EXPECT_THAT(transition.values, Pointwise(DoubleNear(1e-7), expected));
  expect_orthonormal(transition.vectors);

  Vector weights = graph.degrees;
  for (double& weight : weights) weight = std::sqrt(weight);
  std::ranges::transform(known, expected.begin(), to_cut_eigenvalue);
  const Eigenpairs cut = compute_cut_eigenpairs(graph, known.size(), weights, 1e-6);
  EXPECT_THAT(cut.values, Pointwise(DoubleNear(1e-6), expected));
  expect_orthonormal(cut.vectors);
}

Vector compute_ring_spectrum(int nodes, int radius, int count) {
  Vector values(count);
  for (int k = 0; k < count; ++k) {
    const int frequency = (k + 1) / 2;
    for (int offset = 1; offset <= radius; ++offset) {
      values[k] += std::cos(2 * std::numbers::pi * frequency * offset / nodes) / radius;
    }
  }
  return values;
}

TEST(Spectral, FindsRepeatedEigenvaluesOfRing) {
  expect_spectrum(make_ring(20), compute_ring_spectrum(20, 1, 7));
  expect_spectrum(make_ring(300), compute_ring_spectrum(300, 1, 7));
  expect_spectrum(make_ring(600, 20),
                  compute_ring_spectrum(600, 20, 7));  // above max_cholesky_entries
  expect_spectrum(make_ring(3000, 4),
                  compute_ring_spectrum(3000, 4, 7));  // uses the coarse initial guess
}

TEST(Spectral, FindsDisconnectedAndWeaklyConnectedCliques) {
  expect_spectrum(make_cliques(4, 30, 0), {1, 1, 1, 1, -1.0 / 29});
  expect_spectrum(make_cliques(2, 30, 1e-12), {1, 1, -1.0 / 29});
  expect_spectrum(make_cliques(12, 45, 1e-12), Vector(12, 1));
}

TEST(Spectral, ConvergesWhenMultiplicityExceedsBlockWidth) {
  expect_spectrum(make_cliques(40, 5, 1e-12), {1, 1, 1});
}

TEST(Spectral, MeetsLooseToleranceInSinglePrecision) {
  const Graph graph = make_ring(3000, 20);
  const Eigenpairs cut = compute_cut_eigenpairs(graph, 31, Vector(3000, 1), 2e-3);
  Vector expected = compute_ring_spectrum(3000, 20, 31);
  std::ranges::transform(expected, expected.begin(), to_cut_eigenvalue);
  EXPECT_THAT(cut.values, Pointwise(DoubleNear(1e-5), expected));
  expect_orthonormal(cut.vectors);
}

TEST(Spectral, ResolvesSpectrumOfLongPath) {
  Edges path(2000);
  for (Id i = 1; i < 2000; ++i) path.add_edge(i - 1, i);
  Vector known;
  for (int k = 0; k < 4; ++k) known.push_back(std::cos(std::numbers::pi * k / 1999));
  expect_spectrum(path.to_graph(), known);
}

// Checks the pairs against eq. 16, built from the dense Q.
void expect_solves_cut(const Graph& graph, const Vector& weights) {
  const Matrix<float> affinity = compute_dense_affinity(graph);
  const std::size_t size = graph.size();
  Vector scale(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double sum = std::inner_product(weights.begin(), weights.end(), &affinity(i, 0), 0.0);
    scale[i] = std::sqrt(weights[i] / sum);
  }
  const Eigenpairs pairs = compute_cut_eigenpairs(graph, 5, weights);
  expect_orthonormal(pairs.vectors);
  EXPECT_EQ(pairs.values[0], 1);
  for (std::size_t k = 0; k < 5; ++k) {
    for (std::size_t i = 0; i < size; i += 7) {
      double product = 0;
      for (std::size_t j = 0; j < size; ++j) {
        product += scale[i] * affinity(i, j) * scale[j] * pairs.vectors(j, k);
      }
      EXPECT_NEAR(product, pairs.values[k] * pairs.vectors(i, k), 1e-4);
    }
  }
}

TEST(Spectral, SolvesNormalizedCutOfDenseAffinity) {
  for (const std::size_t size : {120, 500}) {
    const Dataset data(make_blobs(size, 5, 3, 2));
    const Graph graph = build_graph(data, {.neighbors = 40, .damping = 0.95});
    for (const double base : {1.2, 10.0}) {
      Vector weights(size);
      for (std::size_t i = 0; i < size; ++i) weights[i] = std::pow(base, i % 7);
      expect_solves_cut(graph, weights);
    }
  }
  const Dataset data(make_blobs(120, 5, 3, 2));
  expect_solves_cut(build_graph(data, {.preset = Preset::paper, .damping = 0.9}), Vector(120, 1));
}

TEST(Spectral, RejectsInvalidWeightsAndClampsCount) {
  EXPECT_INPUT_ERROR(compute_cut_eigenpairs(make_ring(5), 2, Vector(5, 0.0)), "positive weight");
  EXPECT_EQ(compute_cut_eigenpairs(make_ring(5), 50).values.size(), 5);
  EXPECT_EQ(compute_transition_eigenpairs(make_ring(5), 50).values.size(), 5);
}

}  // namespace
}  // namespace twinwalk
