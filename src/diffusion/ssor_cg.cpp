#include "diffusion/ssor_cg.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "core/prefetch.hpp"
#include "diffusion/multilevel_cg.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "diffusion/ssor_cg.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TWINWALK_SSOR_CG_TYPES
#define TWINWALK_SSOR_CG_TYPES
namespace twinwalk {
namespace {

constexpr float kOverRelaxation = 1.3F;  // ω

// With K = D/ω − L, the iterations are those of conjugate gradients on K⁻¹MK⁻ᵀ, whose product with
// p is t + u for t = K⁻ᵀp and u = K⁻¹(p − (2/ω − 1)Dt). The blocks' row stride is `width`.
struct Problem {
  const SplitMatrix& m;
  const float* inverse_pivots;  // ω/D
  std::size_t width;
  float tolerance;
  std::size_t max_iterations;
  float *x, *r, *p, *t, *u;
};

}  // namespace
}  // namespace twinwalk
#endif

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Solves for kVectors SIMD vectors of columns. kSingleColumn is set if the block has width 1.
template <class D, std::size_t kVectors, bool kSingleColumn>
class ColumnKernel {
 public:
  ColumnKernel(const Problem& problem, std::size_t first) : problem_(problem) {
    for (float** block : {&problem_.x, &problem_.r, &problem_.p, &problem_.t, &problem_.u})
      *block += first;
  }

  std::size_t solve() {
    Row alpha = make_zeros();
    Row beta = make_zeros();
    Row norms = initialize_residual();
    Row target_norms;
    for_each_vector([&](std::size_t v) HWY_ATTR {
      target_norms[v] =
          hn::Max(hn::Mul(norms[v], hn::Set(d_, problem_.tolerance * problem_.tolerance)),
                  hn::Set(d_, std::numeric_limits<float>::min() * 1e4F));
    });
    for (std::size_t iterations = 0; iterations <= problem_.max_iterations; ++iterations) {
      norms = iterations == 0 ? run_backward_pass<true>(alpha, beta)
                              : run_backward_pass<false>(alpha, beta);
      Row product_norms;
      const Row curvatures = run_forward_pass(product_norms);
      bool done = true;
      for_each_vector([&](std::size_t v) HWY_ATTR {
        const auto active =
            hn::And(hn::Gt(norms[v], target_norms[v]), hn::Gt(curvatures[v], hn::Zero(d_)));
        alpha[v] = hn::IfThenElseZero(active, hn::Div(norms[v], curvatures[v]));
        // The next residual norm follows from this iteration's sums, which saves a pass.
        const auto next = hn::MulSub(hn::Mul(alpha[v], alpha[v]), product_norms[v], norms[v]);
        const auto continues = hn::And(active, hn::Gt(next, target_norms[v]));
        beta[v] = hn::IfThenElseZero(continues, hn::Div(next, norms[v]));
        target_norms[v] = hn::IfThenElse(continues, target_norms[v], hn::Inf(d_));
        done = done && hn::AllFalse(d_, continues);
      });
      if (done) {
        for (std::size_t i = 0; i < problem_.m.size(); ++i) {
          for_each_vector([&](std::size_t v) HWY_ATTR {
            store(hn::MulAdd(alpha[v], load(problem_.t, i, v), load(problem_.x, i, v)), problem_.x,
                  i, v);
          });
        }
        return iterations + 1;
      }
    }
    return problem_.max_iterations + 1;
  }

 private:
  using Vector = hn::Vec<D>;
  struct Row {
    Vector vectors[kVectors];
    HWY_INLINE Vector& operator[](std::size_t v) { return vectors[v]; }
    HWY_INLINE const Vector& operator[](std::size_t v) const { return vectors[v]; }
  };

  template <class Body>
  static HWY_INLINE void for_each_vector(const Body& body) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectors; ++v) body(v);
  }
  HWY_INLINE Row make_zeros() const {
    Row row;
    for_each_vector([&](std::size_t v) HWY_ATTR { row[v] = hn::Zero(d_); });
    return row;
  }
  HWY_INLINE std::size_t width() const { return kSingleColumn ? 1 : problem_.width; }
  HWY_INLINE std::size_t get_offset(std::size_t i, std::size_t v) const {
    return i * width() + v * hn::MaxLanes(d_);
  }
  HWY_INLINE Vector load(const float* block, std::size_t i, std::size_t v) const {
    return hn::LoadU(d_, block + get_offset(i, v));
  }
  HWY_INLINE void store(Vector value, float* block, std::size_t i, std::size_t v) const {
    hn::StoreU(value, d_, block + get_offset(i, v));
  }

  // Row i of a substitution: block_i = (sum + Σⱼ mᵢⱼ blockⱼ) ω/Dᵢ. Even and odd entries have
  // separate accumulators, which halves the dependency chain.
  HWY_INLINE Row substitute(const SplitMatrix::Triangle& triangle, std::size_t i, Row sum,
                            float* block) const {
    Row odd = make_zeros();
    const SplitMatrix::Entry* end = triangle.entries.data() + triangle.offsets[i + 1];
    for (const auto* e = triangle.entries.data() + triangle.offsets[i]; e != end; e += 2) {
      const float* first = block + e[0].column * width();
      const float* second = block + e[1].column * width();
      for_each_vector([&](std::size_t v) HWY_ATTR {
        sum[v] = hn::MulAdd(hn::Set(d_, e[0].value), load(first, 0, v), sum[v]);
        odd[v] = hn::MulAdd(hn::Set(d_, e[1].value), load(second, 0, v), odd[v]);
      });
    }
    for_each_vector([&](std::size_t v) HWY_ATTR {
      sum[v] = hn::Mul(hn::Add(sum[v], odd[v]), hn::Set(d_, problem_.inverse_pivots[i]));
      store(sum[v], block, i, v);
    });
    return sum;
  }

  // Sets r = K⁻¹b, and returns r·Dr.
  HWY_INLINE Row initialize_residual() const {
    Row norms = make_zeros();
    for (std::size_t i = 0; i < problem_.m.size(); ++i) {
      Row r;
      for_each_vector([&](std::size_t v) HWY_ATTR { r[v] = load(problem_.r, i, v); });
      r = substitute(problem_.m.lower, i, r, problem_.r);
      for_each_vector([&](std::size_t v) HWY_ATTR {
        norms[v] = hn::MulAdd(hn::Mul(r[v], hn::Set(d_, problem_.m.diagonal[i])), r[v], norms[v]);
      });
    }
    return norms;
  }

  // Applies the previous iteration to x and r, updates p, computes t, and returns r·Dr.
  template <bool kFirst>
  HWY_INLINE Row run_backward_pass(const Row& alpha, const Row& beta) const {
    Row norms = make_zeros();
    for (std::size_t i = problem_.m.size(); i-- > 0;) {
      Row p;
      for_each_vector([&](std::size_t v) HWY_ATTR {
        auto r = load(problem_.r, i, v);
        if constexpr (!kFirst) {
          const auto t = load(problem_.t, i, v);
          store(hn::MulAdd(alpha[v], t, load(problem_.x, i, v)), problem_.x, i, v);
          store(r = hn::NegMulAdd(alpha[v], hn::Add(t, load(problem_.u, i, v)), r), problem_.r, i,
                v);
        }
        p[v] = hn::Mul(r, hn::Set(d_, problem_.m.diagonal[i]));
        norms[v] = hn::MulAdd(p[v], r, norms[v]);
        if constexpr (!kFirst) p[v] = hn::MulAdd(beta[v], load(problem_.p, i, v), p[v]);
        store(p[v], problem_.p, i, v);
      });
      substitute(problem_.m.upper, i, p, problem_.t);
    }
    return norms;
  }

  // Computes u. With q = t + u, it returns p·q and sets `product_norms` to q·Dq.
  HWY_INLINE Row run_forward_pass(Row& product_norms) const {
    Row curvatures = product_norms = make_zeros();
    for (std::size_t i = 0; i < problem_.m.size(); ++i) {
      const auto diagonal = hn::Set(d_, problem_.m.diagonal[i]);
      const auto scaled_diagonal = hn::Mul(diagonal, hn::Set(d_, 2 / kOverRelaxation - 1));
      Row u;
      for_each_vector([&](std::size_t v) HWY_ATTR {
        u[v] = hn::NegMulAdd(scaled_diagonal, load(problem_.t, i, v), load(problem_.p, i, v));
      });
      u = substitute(problem_.m.lower, i, u, problem_.u);
      for_each_vector([&](std::size_t v) HWY_ATTR {
        const auto q = hn::Add(load(problem_.t, i, v), u[v]);
        curvatures[v] = hn::MulAdd(load(problem_.p, i, v), q, curvatures[v]);
        product_norms[v] = hn::MulAdd(hn::Mul(q, diagonal), q, product_norms[v]);
      });
    }
    return curvatures;
  }

  Problem problem_;
  static constexpr D d_{};
};

template <std::size_t kVectors, bool kSingleColumn = false, class D>
[[gnu::flatten]] HWY_NOINLINE std::size_t solve_columns(D /*tag*/, const Problem& problem,
                                                        std::size_t first) {
  return ColumnKernel<D, kVectors, kSingleColumn>(problem, first).solve();
}

// Solves for kVectors vectors of columns from `first` on, or for all that remain.
template <std::size_t kVectors, class D>
std::size_t solve_up_to(D d, const Problem& problem, std::size_t first) {
  if constexpr (kVectors > 1) {
    if (first + kVectors * hn::Lanes(d) > problem.width) {
      return solve_up_to<kVectors - 1>(d, problem, first);
    }
  }
  return solve_columns<kVectors>(d, problem, first);
}

std::size_t get_lane_count() { return hn::Lanes(hn::CappedTag<float, 16>()); }

std::size_t solve_problem(const Problem& problem) {
  if (problem.width == 1) return solve_columns<1, true>(hn::CappedTag<float, 1>(), problem, 0);
  const hn::CappedTag<float, 16> d;
  constexpr std::size_t kMaxVectors = hn::MaxLanes(d) == 16 ? 2 : 4;
  std::size_t iterations = 0;
  for (std::size_t first = 0; first < problem.width; first += kMaxVectors * hn::Lanes(d)) {
    iterations = std::max(iterations, solve_up_to<kMaxVectors>(d, problem, first));
  }
  return iterations;
}

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(get_lane_count);
HWY_EXPORT(solve_problem);

std::size_t SsorCgSolver::get_padded_width(std::size_t column_count) {
  const std::size_t lanes = HWY_DYNAMIC_DISPATCH(get_lane_count)();
  return column_count == 1 ? 1 : (column_count + lanes - 1) / lanes * lanes;
}

void SplitMatrix::assign(const SparseMatrix& a, const LocalIndexMap& support) {
  std::size_t capacity = 2;
  for (const Id node : support.items()) capacity += a.row_columns(node).size() + 1;
  for (Triangle* triangle : {&lower, &upper}) {
    triangle->entries.reserve(capacity);
    triangle->offsets.assign(support.items().size() + 1, 0);
  }
  diagonal.resize(support.items().size());
  Entry* const lower_entries = lower.entries.data();
  Entry* const upper_entries = upper.entries.data();
  const Id* const local_indices = support.table();
  std::size_t lower_count = 0;
  std::size_t upper_count = 0;
  for (std::uint32_t i = 0; const Id node : support.items()) {
    prefetch_row(a, support.items()[std::min<std::size_t>(i + 3, diagonal.size() - 1)]);
    const auto columns = a.row_columns(node);
    const double* values = a.row_values(node).data();
    std::size_t diagonal_index = 0;
    // Sign bits replace unpredictable branches. A node outside the support has the index −1.
    for (std::size_t e = 0; e < columns.size(); ++e) {
      const auto index = static_cast<std::uint32_t>(local_indices[columns[e]]);
      const auto entry = std::bit_cast<std::uint64_t>(Entry{index, static_cast<float>(values[e])});
      std::memcpy(lower_entries + lower_count, &entry, sizeof entry);
      std::memcpy(upper_entries + upper_count, &entry, sizeof entry);
      lower_count += (std::uint64_t{index} - i) >> 63;
      upper_count += (i - index) >> 31;
      diagonal_index += static_cast<std::uint32_t>(columns[e] - node) >> 31;
    }
    const double self_loop = diagonal_index < columns.size() && columns[diagonal_index] == node
                                 ? values[diagonal_index]
                                 : 0;
    diagonal[i++] = std::max<float>(1 - self_loop, std::numeric_limits<float>::epsilon());
    lower_entries[lower_count] = upper_entries[upper_count] = {0, 0};
    lower.offsets[i] = lower_count += lower_count % 2;
    upper.offsets[i] = upper_count += upper_count % 2;
  }
}

std::size_t SsorCgSolver::add_solution(const SplitMatrix& m, float* b, std::size_t width,
                                       float tolerance, std::size_t max_iterations, float* sum) {
  const std::size_t block_size = m.size() * width;
  blocks_.reserve(3 * block_size);
  float* p = blocks_.data();
  for (float* block :
       {p + block_size, p + 2 * block_size}) {  // a padding entry points at the first row
    std::fill_n(block, width, 0);
  }
  inverse_pivots_.resize(m.size());
  for (std::size_t i = 0; i < m.size(); ++i) inverse_pivots_[i] = kOverRelaxation / m.diagonal[i];
  const std::size_t iterations = HWY_DYNAMIC_DISPATCH(solve_problem)(
      {m, inverse_pivots_.data(), width, tolerance, max_iterations, sum, b, p, p + block_size,
       p + 2 * block_size});
  check_convergence(iterations, max_iterations, tolerance);
  return iterations;
}

}  // namespace twinwalk
#endif
