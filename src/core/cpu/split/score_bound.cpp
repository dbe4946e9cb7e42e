#include "core/cpu/split/score_bound.h"

#include "core/base/vectors.h"

namespace histboost::cpu {

#ifdef HISTBOOST_VECTORS
namespace {

using vec::Floats;
using vec::Int32s;
using vec::Int64s;

// The sums on both sides of a vector of splits. Each is exact until it is rounded to a float.
struct Sides {
  Floats left_g, left_h, right_g, right_h;
};

// These two read the sides of the splits from some slot on. With kMissingRight, slot 0 is taken off the left side.
template <bool kMissingRight>
struct PackedSides {
  const HistogramView::Word* sums;
  PackedPair total;

  HB_VECTORS static Floats rounded(Int32s units) { return __builtin_convertvector(units, Floats); }

  HB_VECTORS Sides operator()(size_t slot) const {
    const PackedPair less = kMissingRight ? sums[0] : 0;
    const Int64s first = vec::load<Int64s>(sums + slot) - less;
    const Int64s second = vec::load<Int64s>(sums + slot + vec::kLanes<PackedPair>) - less;
    const Int32s g = vec::high_halves(first, second);
    const Int32s h = vec::low_halves(first, second);
    return {rounded(g), rounded(h), rounded(static_cast<int32_t>(gradient_digits(total)) - g),
            rounded(static_cast<int32_t>(hessian_digits(total)) - h)};
  }
};

template <bool kMissingRight>
struct WideSides {
  HistogramView sums;
  GradientSum total;

  HB_VECTORS static void read(const double* slots, size_t slot, double total, Floats& left, Floats& right) {
    const double less = kMissingRight ? slots[0] : 0;
    const vec::Doubles first = vec::load<vec::Doubles>(slots + slot) - less;
    const vec::Doubles second = vec::load<vec::Doubles>(slots + slot + vec::kLanes<double>) - less;
    left = vec::to_floats(first, second);
    right = vec::to_floats(total - first, total - second);
  }

  HB_VECTORS Sides operator()(size_t slot) const {
    Sides sides;
    read(sums.g, slot, total.g, sides.left_g, sides.right_g);
    read(sums.h, slot, total.h, sides.left_h, sides.right_h);
    return sides;
  }
};

// Let a and b be the two sides' hessians, each plus lambda, T their sum, and G the node's gradient. Then
//
//   left_g^2 / a + right_g^2 / b  =  G^2 / T + T d^2 / (a b),     where d = left_g - a G / T.
//
// Only d^2 / (a b) differs between splits, so only that is worked out for each. A limit on the leaves' weights can only
// lower a score, so this bounds the clipped form too. The lasso's scores are worked out whole, which is tighter.
class ScoreBound {
 public:
  ScoreBound(const LeafLoss& loss, GradientSum total)
      : loss_(loss),
        g_(total.g),
        weight_(total.h + 2 * loss.lambda()),
        least_product_((loss.min_hessian() + loss.lambda()) * (total.h - loss.min_hessian() + loss.lambda())) {}

  template <class SidesAt>
  HB_VECTORS double of(SidesAt sides_at, size_t count) const {
    // The margins are for 32 roundings of a float, which is more than any result has, and for the rough inverse.
    if (loss_.form() == LeafLoss::Form::lasso) return top<true>(sides_at, count) * (1 + 0x1p-19);
    // The subtraction in d may also lose all that is below a few roundings of G.
    const double root = sqrt(top<false>(sides_at, count)) * (1 + 0x1p-11) + 0x1p-21 * fabs(g_) / sqrt(least_product_);
    return g_ * g_ / weight_ * (1 + 0x1p-30) + weight_ * root * root;
  }

 private:
  // A split with a side under min_child_weight is known by its small product a b.
  template <bool kShrinks, class SidesAt>
  HB_VECTORS double top(SidesAt sides_at, size_t count) const {
    const auto lambda = static_cast<float>(loss_.lambda());
    const auto slope = static_cast<float>(g_ / weight_);
    const auto too_small = static_cast<float>(least_product_ * (1 - 0x1p-20));
    // Rounding |g| must not lose what little of it is over the threshold.
    const auto alpha = static_cast<float>(smaller(loss_.alpha(), 0x1p52) * (1 - 0x1p-20));
    Int32s tops{};  // scores order as their bits do
    for (size_t slot = 0; slot < count; slot += vec::kLanes<float>) {
      const Sides sides = sides_at(slot);
      const Floats a = sides.left_h + lambda;
      const Floats b = sides.right_h + lambda;
      const Floats d = sides.left_g - slope * a;
      const Floats scores = kShrinks ? shrunk_square(sides.left_g, alpha) / a + shrunk_square(sides.right_g, alpha) / b
                                     : d * d * vec::rough_inverse(a * b);
      tops = vec::max(tops, vec::as<Int32s>(scores) & (a * b > too_small));
    }
    return vec::top_lane(vec::as<Floats>(tops));
  }

  HB_VECTORS static Floats shrunk_square(Floats g, float alpha) {
    const Floats size = vec::max(vec::max(g, -g) - alpha, Floats{});
    return size * size;
  }

  const LeafLoss& loss_;
  double g_;
  double weight_;
  double least_product_;
};

HB_VECTORS __attribute__((flatten)) double float_bound(const LeafLoss& loss, HistogramView sums, size_t count) {
  const GradientSum total = sums.unpack(count - 1);
  if (total.h < 2 * loss.min_hessian()) return 0;
  const ScoreBound bound(loss, total);
  if (sums.is_packed) {
    const PackedPair all = sums.words()[count - 1];
    const double top = bound.of(PackedSides<false>{sums.words(), all}, count);
    return sums.words()[0] == 0 ? top : larger(top, bound.of(PackedSides<true>{sums.words(), all}, count));
  }
  const double top = bound.of(WideSides<false>{sums, total}, count);
  return sums.g[0] == 0 && sums.h[0] == 0 ? top : larger(top, bound.of(WideSides<true>{sums, total}, count));
}

}  // namespace
#endif

double bound_on_scores([[maybe_unused]] Simd simd, [[maybe_unused]] const LeafLoss& loss,
                       [[maybe_unused]] HistogramView sums, [[maybe_unused]] size_t count) {
#ifdef HISTBOOST_VECTORS
  constexpr double kMaxLambda = 1e15;  // which keeps the products within a float's range
  if (simd >= Simd::vectors && loss.lambda() < kMaxLambda) return float_bound(loss, sums, count);
#endif
  return kInfinity;
}

}  // namespace histboost::cpu
