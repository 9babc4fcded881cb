#include "core/exponential.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/exponential.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twinwalk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <bool kInverse>
HWY_INLINE void apply_exponential(std::span<float> values) {
  const hn::ScalableTag<float> d;
  const auto apply = [&](auto x) HWY_ATTR { return kInverse ? hn::Log(d, x) : hn::Exp(d, x); };
  for (; values.size() >= hn::Lanes(d); values = values.subspan(hn::Lanes(d))) {
    hn::StoreU(apply(hn::LoadU(d, values.data())), d, values.data());
  }
  HWY_ALIGN float tail[hn::MaxLanes(d)];
  hn::Store(hn::Set(d, 1), d, tail);
  std::ranges::copy(values, tail);
  hn::Store(apply(hn::Load(d, tail)), d, tail);
  std::copy_n(tail, values.size(), values.begin());
}

void Exponentiate(std::span<float> values) { apply_exponential<false>(values); }
void Logarithms(std::span<float> values) { apply_exponential<true>(values); }

}  // namespace twinwalk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twinwalk {

HWY_EXPORT(Exponentiate);
void exponentiate(std::span<float> values) { HWY_DYNAMIC_DISPATCH(Exponentiate)(values); }

HWY_EXPORT(Logarithms);
void compute_logarithms(std::span<float> values) { HWY_DYNAMIC_DISPATCH(Logarithms)(values); }

}  // namespace twinwalk
#endif
