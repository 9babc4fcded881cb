#include "diffusion/multilevel_cg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/buffer.hpp"
#include "core/indices.hpp"
#include "core/parallel.hpp"
#include "linalg/spmm.hpp"
#include "twinwalk/core/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "diffusion/multilevel_cg.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TWINWALK_MULTILEVEL_CG_TYPES
#define TWINWALK_MULTILEVEL_CG_TYPES
namespace twinwalk {
namespace {

constexpr std::size_t kBlockColumns = 16;  // columns that are solved together

// The passes of one iteration, with M = I − sign A, and c the inverse of its diagonal.
enum class Pass {
  curvature,        // sums p·q, where q = −sign M p
  residual,         // r += sign α q; sums r·(c∘r)
  direction,        // x += α p; p = c∘r + β p
  coarse_direction  // the same with the preconditioned residual, held in q, instead of c∘r
};

struct State {
  std::size_t width;
  double sign;
  const double* c;
  const double* alpha;  // for each column
  const double* beta;
  double *x, *r, *p, *q;
};

}  // namespace
}  // namespace twinwalk
#endif

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <Pass kPass, class D>
HWY_INLINE void run_pass_for(D d, const State state, std::size_t begin, std::size_t end,
                             double* sums) {
  for (std::size_t column = 0; column < state.width; column += hn::Lanes(d)) {
    const auto alpha = hn::LoadU(d, state.alpha + column);
    const auto beta = hn::LoadU(d, state.beta + column);
    const auto signed_alpha = hn::Mul(alpha, hn::Set(d, state.sign));
    auto dot = hn::Zero(d);
    for (std::size_t i = begin, e = begin * state.width + column; i < end; ++i, e += state.width) {
      const auto load = [&](const double* block) HWY_ATTR { return hn::LoadU(d, block + e); };
      if constexpr (kPass == Pass::curvature) {
        dot = hn::Add(dot, hn::Mul(load(state.p), load(state.q)));
      } else if constexpr (kPass == Pass::residual) {
        const auto r = hn::MulAdd(signed_alpha, load(state.q), load(state.r));
        hn::StoreU(r, d, state.r + e);
        dot = hn::Add(dot, hn::Mul(r, hn::Mul(r, hn::Set(d, state.c[i]))));
      } else {
        const auto p = load(state.p);
        const auto z = kPass == Pass::direction ? hn::Mul(load(state.r), hn::Set(d, state.c[i]))
                                                : load(state.q);
        hn::StoreU(hn::MulAdd(alpha, p, load(state.x)), d, state.x + e);
        hn::StoreU(hn::MulAdd(beta, p, z), d, state.p + e);
      }
    }
    hn::StoreU(dot, d, sums + column);
  }
}

// Runs a pass on rows [begin, end), and writes each column's partial sum to `sums`.
void run_pass(Pass pass, const State& state, std::size_t begin, std::size_t end, double* sums) {
  const auto run = [&](auto d) HWY_ATTR {
    if (pass == Pass::curvature) run_pass_for<Pass::curvature>(d, state, begin, end, sums);
    if (pass == Pass::residual) run_pass_for<Pass::residual>(d, state, begin, end, sums);
    if (pass == Pass::direction) run_pass_for<Pass::direction>(d, state, begin, end, sums);
    if (pass == Pass::coarse_direction) {
      run_pass_for<Pass::coarse_direction>(d, state, begin, end, sums);
    }
  };
  if (state.width % 8 == 0) return run(hn::CappedTag<double, 8>());
  if (state.width % 4 == 0) return run(hn::CappedTag<double, 4>());
  state.width == 2 ? run(hn::CappedTag<double, 2>()) : run(hn::CappedTag<double, 1>());
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {
namespace {

HWY_EXPORT(run_pass);

constexpr std::size_t kMaxCoarsestNodes = 8;
constexpr double kLevelWeight = 0.8;  // the levels overlap, so an unweighted sum would overshoot

std::vector<double> invert_diagonal(const SparseMatrix& a, double sign, double min_pivot) {
  std::vector<double> inverses = a.diagonal();
  for (double& value : inverses) value = 1 / std::max(1 - sign * value, min_pivot);
  return inverses;
}

}  // namespace

MultilevelCgSolver::MultilevelCgSolver(const Graph& graph, double sign, bool use_coarse_levels)
    : graph_(graph),
      sign_(sign),
      inverse_diagonal_(
          invert_diagonal(graph.transition, sign, std::numeric_limits<double>::epsilon())) {
  if (!use_coarse_levels) return;
  double weight = 1;
  for (const Graph* finer = &graph; finer->size() > kMaxCoarsestNodes;
       finer = &levels_.back().coarse.graph) {
    std::optional<Coarsening> coarse = coarsen_graph(*finer);
    if (!coarse) break;
    std::vector<double> inverses = invert_diagonal(coarse->graph.transition, 1, 1e-6);
    weight *= kLevelWeight;
    for (double& inverse : inverses) inverse *= weight;
    levels_.push_back({std::move(*coarse), std::move(inverses)});
  }
}

void MultilevelCgSolver::compute_correction(const double* r, std::span<LevelBlocks> blocks,
                                            std::span<double> sums) const {
  const std::size_t width = sums.size();
  for (std::size_t l = 0; l < levels_.size(); r = blocks[l++].residual.data()) {
    spmm(levels_[l].coarse.restriction, {}, r, r, blocks[l].residual);
  }
  for (std::size_t l = levels_.size(); l-- > 0;) {
    auto& [residual, correction] = blocks[l];
    if (l + 1 < levels_.size()) {
      spmm(levels_[l + 1].coarse.prolongation, levels_[l].inverse_diagonal, residual.data(),
           blocks[l + 1].correction.data(), correction);
      continue;
    }
    for (std::size_t e = 0; e < residual.values().size(); ++e) {
      correction.data()[e] = residual.data()[e] * levels_[l].inverse_diagonal[e / width];
    }
  }
  const auto& [residual, correction] = blocks[0];
  for (std::size_t c = 0; c < width; ++c) {
    double sum = 0;
    for (std::size_t i = 0; i < residual.rows(); ++i) sum += residual(i, c) * correction(i, c);
    sums[c] += sum;
  }
}

void MultilevelCgSolver::solve_block(double tolerance, std::size_t width, double* r,
                                     double* x) const {
  const std::size_t n = graph_.size();
  const std::size_t grain = width <= 4 ? 1024 : 256;  // a task's rows fit in the cache
  const std::vector<Id> rows = make_id_range(0, n);
  const std::vector<double> shift(n, -sign_);
  const std::span<const double> c = inverse_diagonal_;
  std::vector<LevelBlocks> coarse(levels_.size());
  for (std::size_t l = 0; l < coarse.size(); ++l) {
    coarse[l].residual = coarse[l].correction = {levels_[l].inverse_diagonal.size(), width};
  }
  Buffer<double> blocks(2 * n * width);
  std::fill_n(blocks.data(), 2 * n * width, 0);
  std::vector<double> alpha(width);
  std::vector<double> beta(width);
  const State state{width, sign_, c.data(),   alpha.data(),      beta.data(),
                    x,     r,     &blocks[0], &blocks[n * width]};
  Matrix<double> partial_sums((n + grain - 1) / grain + 1, width);
  const auto run = [&](Pass pass) {
    parallel_for(n, grain, [&](std::size_t begin, std::size_t end) {
      const auto chunk_rows = std::span(rows).subspan(begin, end - begin);
      if (pass == Pass::curvature) {
        spmm_rows(graph_.transition, chunk_rows, shift, state.p, state.p, state.q, width);
      } else if (pass == Pass::coarse_direction) {
        spmm_rows(levels_[0].coarse.prolongation, chunk_rows, c, r, coarse[0].correction.data(),
                  state.q, width);
      }
      HWY_DYNAMIC_DISPATCH(run_pass)(pass, state, begin, end, &partial_sums(1 + begin / grain, 0));
    });
    const std::span<double> total = partial_sums.row(0);
    std::ranges::fill(total, 0);
    for (std::size_t chunk = 1; chunk < partial_sums.rows(); ++chunk) {
      std::ranges::transform(total, partial_sums.row(chunk), total.begin(), std::plus());
    }
    return total;
  };

  const std::span<double> initial_norms = run(Pass::residual);
  std::vector<double> norms(initial_norms.begin(), initial_norms.end());
  std::vector<double> target_norms(width, std::numeric_limits<double>::min() * 1e4);
  run(Pass::direction);
  for (std::size_t iteration = 1; !std::ranges::equal(norms, target_norms, std::less_equal());
       ++iteration) {
    check_convergence(iteration, get_max_iterations(graph_.damping, tolerance), tolerance);
    const std::span<double> products = run(Pass::curvature);
    for (std::size_t j = 0; j < width; ++j) {
      const double curvature = -sign_ * products[j];
      alpha[j] = norms[j] > target_norms[j] && curvature > 0 ? norms[j] / curvature : 0;
    }
    const std::span<double> next_norms = run(Pass::residual);
    for (std::size_t j = 0; j < width && iteration == 1; ++j) {
      target_norms[j] =
          std::max(target_norms[j], tolerance * tolerance * std::min(norms[j], next_norms[j]));
    }
    if (!coarse.empty()) compute_correction(r, coarse, next_norms);
    const bool restart = iteration == 1 && !coarse.empty();  // the preconditioner has changed
    for (std::size_t j = 0; j < width; ++j) {
      beta[j] = alpha[j] == 0 || restart ? 0 : next_norms[j] / norms[j];
      norms[j] = next_norms[j];
    }
    run(coarse.empty() ? Pass::direction : Pass::coarse_direction);
  }
}

std::size_t get_max_iterations(double radius, double tolerance) {
  const double condition = 2 / std::max(1 - radius, 1e-8);
  return 50 + static_cast<std::size_t>(std::sqrt(condition) * std::log(2 * condition / tolerance));
}

void check_convergence(std::size_t iteration, std::size_t max_iterations, double tolerance) {
  if (iteration <= max_iterations) return;
  throw Error(
      fmt::format("the diffusion did not converge to {:g} in {} iterations; reduce `damping`",
                  tolerance, max_iterations));
}

Matrix<double> MultilevelCgSolver::solve(const Matrix<double>& b, double tolerance) const {
  const std::size_t n = graph_.size();
  Matrix<double> result(n, b.cols());
  parallel_for(b.cols(), kBlockColumns, [&](std::size_t begin, std::size_t end) {
    const std::size_t count = end - begin;
    const std::size_t width = count <= 2 ? count : (count + 3) / 4 * 4;
    Buffer<double> blocks(2 * n * width);
    double* r = blocks.data();
    double* x = r + n * width;
    std::fill_n(r, 2 * n * width, 0);
    for (std::size_t i = 0; i < n; ++i) std::copy_n(&b(i, begin), count, r + i * width);
    solve_block(tolerance, width, r, x);
    for (std::size_t i = 0; i < n; ++i) std::copy_n(x + i * width, count, &result(i, begin));
  });
  return result;
}

}  // namespace twinwalk
#endif
