#include "core/cpu/gradients.h"

#include <cstdlib>
#include <numeric>

namespace histboost::cpu {
namespace {

// Marks with a 1 each of `count` rows, from the `first`, that is not in the sample. `exact` has the tree's outputs,
// `stride` apart.
void mark_left_out(Simd simd, RowSample sample, size_t first, size_t count, Span<const Gradient> exact, size_t stride,
                   uint8_t* marks) {
  std::fill_n(marks, count, sample.skips_idle() ? 1 : 0);
  for (size_t cell = first; sample.skips_idle() && cell < exact.size(); cell += stride) {
    for_each_lane(simd, count, [=, own = &exact[cell]](size_t i) {
      marks[i] &= static_cast<uint8_t>(MaxGradient::of(own[i].g, own[i].h).is_zero());
    });
  }
  if (sample.draws_all()) return;
  for_each_wide_lane(simd, count, [=](size_t i) { marks[i] |= static_cast<uint8_t>(!sample.draws(first + i)); });
}

// The kernels below go through all of a stripe's rows, which is quicker than picking out the sampled ones. The others
// count as having no gradient.
template <class GradientOf>
MaxGradient measure_rows(size_t count, GradientOf gradient_of) {
  uint32_t g = 0;
  uint32_t h = 0;
#pragma omp simd reduction(max : g, h)
  for (size_t i = 0; i < count; ++i) {
    g = larger(g, MaxGradient::of(gradient_of.g(i), 0).g);
    h = larger(h, MaxGradient::of(0, gradient_of.h(i)).h);
  }
  return {g, h};
}

// Writes one plane. The statistics are spelt out in scalars, which is how the compiler can keep them in vector lanes.
template <class GradientOf>
RoundingStats round_rows(size_t count, GradientOf gradient_of, FixedPoint format, int plane, PackedPair* out) {
  int64_t g = 0, h = 0, magnitude = 0, votes_g = 0, votes_h = 0, lost = 0;
#pragma omp simd reduction(+ : g, h, magnitude, votes_g, votes_h, lost)
  for (size_t i = 0; i < count; ++i) {
    const float exact_g = gradient_of.g(i);
    const float exact_h = gradient_of.h(i);
    const int64_t row_g = format.round_g(exact_g);
    const int64_t row_h = format.round_h(exact_h);
    out[i] = format.digits(row_g, row_h, plane);
    g += row_g;
    h += row_h;
    magnitude += RoundingStats::magnitude_of(row_g);
    votes_g += RoundingStats::vote(exact_g, row_g);
    votes_h += RoundingStats::vote(exact_h, row_h);
    lost += format.loses<double>(exact_g, exact_h);
  }
  return {{g, h}, {votes_g, votes_h}, magnitude, 0, lost};
}

// The same as round_rows(), in lanes of half the width.
template <class GradientOf>
RoundingStats round_narrow(size_t count, GradientOf gradient_of, FixedPoint format, PackedPair* out) {
  const FixedPoint::Narrow narrow = format.narrow();
  constexpr size_t kBlock = (kPackedRows + 1) / 2;
  RoundingStats stats;
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t end = std::min(count, first + kBlock);
    int32_t g = 0, h = 0, magnitude = 0, votes_g = 0, votes_h = 0, lost = 0;
#pragma omp simd reduction(+ : g, h, magnitude, votes_g, votes_h, lost)
    for (size_t i = first; i < end; ++i) {
      const float exact_g = gradient_of.g(i);
      const float exact_h = gradient_of.h(i);
      const int32_t row_g = narrow.round_g(exact_g);
      const int32_t row_h = narrow.round_h(exact_h);
      out[i] = FixedPoint::Narrow::pack(row_g, row_h);
      g += row_g;
      h += row_h;
      magnitude += std::abs(row_g);
      votes_g += int32_t{exact_g != 0} * (std::abs(row_g) < RoundingStats::kFewUnits ? 1 : -1);
      votes_h += int32_t{exact_h != 0} * (row_h < RoundingStats::kFewUnits ? 1 : -1);
      lost += format.loses(exact_g, exact_h);
    }
    stats = stats + RoundingStats{{g, h}, {votes_g, votes_h}, magnitude, 0, lost};
  }
  return stats;
}

// Some rows' gradients. With kIsMasked, those of a row with a mark are zero.
template <bool kIsMasked>
struct SampledGradients {
  const Gradient* exact;
  const uint8_t* marks;

  float masked(float value, size_t i) const {
    return kIsMasked ? bit_cast<float>(bit_cast<uint32_t>(value) & (marks[i] - 1U)) : value;
  }
  float g(size_t i) const { return masked(exact[i].g, i); }
  float h(size_t i) const { return masked(exact[i].h, i); }
};

}  // namespace

MaxGradient measure_gradients(Simd simd, Span<const Gradient> gradients) {
  return vectorised_widely(simd, [&] {
    return measure_rows(gradients.size(), SampledGradients<false>{gradients.data(), nullptr});
  });
}

RowGradients::RowGradients(Context& context, const TrainingTask& task)
    : context_(context), task_(task), own_(task.cells()) {}

void RowGradients::compute_due() {
  if (!due_) return;
  auto& [objective, model] = *due_;
  compute_gradients(context_, objective, task_.infos[model], task_.margins_of(model), Random(), own_.data());
  borrow(own_);
}

void RowGradients::set(size_t first_output, Span<const Gradient> gradients) {
  compute_due();
  std::copy(gradients.begin(), gradients.end(), &own_[first_output * task_.rows()]);
  borrow(own_);
}

void RowGradients::borrow(Span<const Gradient> gradients) {
  exact_ = gradients.data();
  due_.reset();
}

void RowGradients::sample_by_gradient(size_t output, double fraction, Random tree) {
  compute_due();
  const Span<Gradient> own(&own_[output * task_.rows()], task_.leaf_size * task_.rows());
  histboost::sample_by_gradient(context_, own, task_.infos.front(), fraction, tree, own);
}

Span<const Gradient> RowGradients::exact() {
  compute_due();
  return {exact_, task_.cells()};
}

// Returns kernel(gradients), with a stripe's gradients for one output.
template <class Kernel>
auto RowGradients::with_sample(const Stripe& stripe, size_t output, const Kernel& kernel) const {
  const Gradient* exact = &exact_[output * task_.rows() + stripe.first_row()];
  return vectorised_widely(context_.simd(), [&] {
    if (draws_all_) return kernel(SampledGradients<false>{exact, nullptr});
    return kernel(SampledGradients<true>{exact, &left_out_[stripe.first_row()]});
  });
}

MaxGradient RowGradients::sample_root(size_t output, const RowSample& sample, NodeRows& rows,
                                      PerThread<RowPartitioner>& partitioners) {
  const size_t stride = task_.rows();
  draws_all_ = sample.draws_all();
  if (!sample.takes_all() && left_out_.size() == 0) left_out_ = Buffer<uint8_t>(stride);
  std::vector<MaxGradient> maxima(rows.stripes().size());
  if (due_) exact_ = own_.data();
  rows.for_each_stripe(context_, [&](size_t s, int thread) {
    const Stripe& stripe = rows.stripes()[s];
    if (due_) {
      const auto& [objective, model] = *due_;
      compute_gradients(context_.simd(), objective, task_.infos[model], task_.margins_of(model), stripe.first_row(),
                        stripe.first_row() + stripe.rows, own_.data());
    }
    const Span<PageRow> list = rows.list(s);
    for_each_lane(context_.simd(), list.size(), [=](size_t i) { list[i] = static_cast<PageRow>(stripe.first + i); });
    if (!sample.takes_all()) {
      mark_left_out(context_.simd(), sample, stripe.first_row(), stripe.rows,
                    {&exact_[output * stride], stride * task_.leaf_size}, stride, &left_out_[stripe.first_row()]);
    }
    rows.set_root(
        s, sample.takes_all() ? list.size() : partitioners[thread].partition(&left_out_[stripe.page_start], list));
    for (size_t k = 0; k < task_.leaf_size; ++k) {
      maxima[s] = maxima[s] + with_sample(stripe, output + k, [&](auto own) { return measure_rows(stripe.rows, own); });
    }
  });
  due_.reset();
  return std::accumulate(maxima.begin(), maxima.end(), MaxGradient());
}

std::vector<RoundingStats> RowGradients::round(size_t output, NodeRows& rows, const FixedPoint& format) {
  const size_t stride = task_.rows();
  std::vector<RoundingStats> output_stats(task_.leaf_size);
  std::vector<RoundingStats> stripe_stats(rows.stripes().size());
  planes_.count = format.planes();
  for (int plane = 0; plane < planes_.count; ++plane) {
    if (words_[plane].size() == 0) words_[plane] = Buffer<PackedPair>(stride * task_.leaf_size);
    planes_.words[plane] = words_[plane].data();
    for (size_t k = 0; k < task_.leaf_size; ++k) {
      rows.for_each_stripe(context_, [&](size_t s, int) {
        const Stripe& stripe = rows.stripes()[s];
        PackedPair* out = &words_[plane][k * stride + stripe.first_row()];
        stripe_stats[s] = with_sample(stripe, output + k, [&](auto own) {
          if (format.is_narrow()) return round_narrow(stripe.rows, own, format, out);
          return round_rows(stripe.rows, own, format, plane, out);
        });
      });
      output_stats[k] = std::accumulate(stripe_stats.begin(), stripe_stats.end(), RoundingStats());
      output_stats[k].rows = static_cast<int64_t>(rows.count(0));
    }
  }
  return output_stats;
}

}  // namespace histboost::cpu
