#include "core/cpu/split/score_bound.h"

#include "core/base/vectors.h"

namespace histboost::cpu {

ScoreBound::ScoreBound(Simd simd, const LeafLoss& loss, GradientSum total)
    : total_(total),
      is_quick_(simd >= Simd::vectors && loss.lambda() < 1e15),  // which keeps the products within a float's range
      has_splits_(total.h >= 2 * loss.min_hessian()),
      shrinks_(loss.form() == LeafLoss::Form::lasso) {
  if (!is_quick_ || !has_splits_) return;
  const double least_product = (loss.min_hessian() + loss.lambda()) * (total.h - loss.min_hessian() + loss.lambda());
  const double weight = total.h + 2 * loss.lambda();
  // Let r be the top d / sqrt(a b), raised by one part in 2^11 for the rough inverse and for 32 roundings of a float,
  // which is more than any result has. The subtraction in d may also lose all that is below a few roundings of G, which
  // adds s to r. To spare a square root, (r + s)^2 is taken as (1 + e) r^2 + (1 + 1 / e) s^2, which is never less.
  const double s_squared = 0x1p-42 * total.g * total.g / least_product;
  constexpr double kE = 0x1p-11;
  base_ = shrinks_ ? 0 : total.g * total.g / weight * (1 + 0x1p-30) + weight * (1 + 1 / kE) * s_squared;
  scale_ = shrinks_ ? 1 + 0x1p-19 : weight * (1 + kE) * (1 + 0x1p-11) * (1 + 0x1p-11);
  lambda_ = static_cast<float>(loss.lambda());
  // Rounding |g| must not lose what little of it is over the threshold.
  alpha_ = static_cast<float>(smaller(loss.alpha(), 0x1p52) * (1 - 0x1p-20));
  slope_ = static_cast<float>(total.g / weight);
  too_small_ = static_cast<float>(least_product * (1 - 0x1p-20));
}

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
  const HistogramView& sums;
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

HB_VECTORS Floats shrunk_square(Floats g, float alpha) {
  const Floats size = vec::max(vec::max(g, -g) - alpha, Floats{});
  return size * size;
}

}  // namespace

// Calls visit(slot, terms) with what is worked out for each vector of splits. If there are missing values, it goes
// through the slots again with those on the right.
template <class Visit>
HB_VECTORS void ScoreBound::for_each_vector(const HistogramView& sums, size_t count, const Visit& visit) const {
  const auto go_through = [&](auto shrinks, auto sides_at) HB_VECTORS {
    for (size_t slot = 0; slot < count; slot += vec::kLanes<float>) {
      const Sides sides = sides_at(slot);
      const Floats a = sides.left_h + lambda_;
      const Floats b = sides.right_h + lambda_;
      const Floats d = sides.left_g - slope_ * a;
      const Floats terms = shrinks ? shrunk_square(sides.left_g, alpha_) / a + shrunk_square(sides.right_g, alpha_) / b
                                   : d * d * vec::rough_inverse(a * b);
      visit(slot, vec::as<Int32s>(terms) & (a * b > too_small_));  // floats order as their bits do
    }
  };
  const auto with_sides = [&](auto sides_at) HB_VECTORS {
    shrinks_ ? go_through(std::true_type(), sides_at) : go_through(std::false_type(), sides_at);
  };
  if (sums.is_packed) {
    const PackedPair all = sums.words()[count - 1];
    with_sides(PackedSides<false>{sums.words(), all});
    if (sums.words()[0] != 0) with_sides(PackedSides<true>{sums.words(), all});
  } else {
    with_sides(WideSides<false>{sums, total_});
    if (sums.g[0] != 0 || sums.h[0] != 0) with_sides(WideSides<true>{sums, total_});
  }
}

HB_VECTORS __attribute__((flatten)) double ScoreBound::find_bound(const HistogramView& sums, size_t count) const {
  Int32s tops{};
  for_each_vector(sums, count, [&](size_t, Int32s terms) HB_VECTORS { tops = vec::max(tops, terms); });
  return base_ + scale_ * vec::top_lane(vec::as<Floats>(tops));
}

HB_VECTORS __attribute__((flatten)) SlotRange ScoreBound::find_range(float least, const HistogramView& sums,
                                                                     size_t count) const {
  // Each lane keeps how far its slots that reach `least` extend from either end.
  Int32s ends{}, rests{};
  for_each_vector(sums, count, [&](size_t slot, Int32s terms) HB_VECTORS {
    const Int32s reaches = vec::as<Floats>(terms) >= least;
    ends = vec::max(ends, reaches & static_cast<int32_t>(slot + vec::kLanes<float>));
    rests = vec::max(rests, reaches & static_cast<int32_t>(count - slot));
  });
  const auto top_of = [](Int32s lanes) HB_VECTORS {
    return static_cast<size_t>(static_cast<int32_t>(vec::top_lane(__builtin_convertvector(lanes, Floats))));
  };
  const size_t end = top_of(ends);
  const size_t first = std::min(end, count - top_of(rests));
  return {first, end - first};
}

double ScoreBound::of(const HistogramView& sums, size_t count) const {
  if (!is_quick_) return kInfinity;
  return has_splits_ ? find_bound(sums, count) : 0;
}

SlotRange ScoreBound::reaching(double least, const HistogramView& sums, size_t count) const {
  if (!has_splits_) return {0, count};
  // The margins are for the roundings here and in find_bound().
  return find_range(static_cast<float>((least * (1 - 0x1p-50) - base_) / scale_ * (1 - 0x1p-20)), sums, count);
}

#else

double ScoreBound::of(const HistogramView& /*sums*/, size_t /*count*/) const { return kInfinity; }

SlotRange ScoreBound::reaching(double /*least*/, const HistogramView& /*sums*/, size_t count) const {
  return {0, count};
}

#endif

}  // namespace histboost::cpu
