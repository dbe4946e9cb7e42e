#include "core/cpu/gradients.h"

#include <cstdlib>
#include <numeric>

namespace histboost::cpu {
namespace {

// Puts the sampled rows first, in order, and returns their number. `exact` has the tree's outputs, `stride` apart.
size_t draw_rows(Simd simd, RowSample sample, Stripe stripe, Span<PageRow> list, Span<const Gradient> exact,
                 size_t stride) {
  if (sample.takes_all()) {
    for_each_lane(simd, list.size(), [=](size_t i) { list[i] = static_cast<PageRow>(stripe.first + i); });
    return list.size();
  }
  size_t taken = 0;
  std::array<uint32_t, 1024> flags;
  for (size_t done = 0; done < list.size(); done += flags.size()) {
    const size_t count = smaller(flags.size(), list.size() - done);
    const size_t first = stripe.page_start + stripe.first + done;
    uint32_t* is_taken = flags.data();
    flags.fill(sample.skips_idle() ? 0 : 1);
    for (size_t cell = first; sample.skips_idle() && cell < exact.size(); cell += stride) {
      for_each_lane(simd, count, [=, own = &exact[cell]](size_t i) {
        is_taken[i] |= static_cast<uint32_t>(!MaxGradient::of(own[i].g, own[i].h).is_zero());
      });
    }
    if (!sample.draws_all()) {
      for_each_wide_lane(simd, count, [=](size_t i) { is_taken[i] &= static_cast<uint32_t>(sample.draws(first + i)); });
    }
    for (size_t i = done; i < done + count; ++i) {
      // Written at both ends of the gap between the two lists, and kept at one.
      list[taken] = list[list.size() - 1 - (i - taken)] = static_cast<PageRow>(stripe.first + i);
      taken += is_taken[i - done];
    }
  }
  return taken;
}

template <class RowAt>
MaxGradient measure_rows(const Gradient* exact, size_t count, RowAt row_at) {
  uint32_t g = 0;
  uint32_t h = 0;
#pragma omp simd reduction(max : g, h)
  for (size_t i = 0; i < count; ++i) {
    const MaxGradient max_gradient = MaxGradient::of(exact[row_at(i)].g, exact[row_at(i)].h);
    g = larger(g, max_gradient.g);
    h = larger(h, max_gradient.h);
  }
  return {g, h};
}

// Writes one plane. The statistics are spelt out in scalars, which is how the compiler can keep them in vector lanes.
template <class RowAt>
RoundingStats round_rows(const Gradient* exact, size_t count, RowAt row_at, FixedPoint format, int plane,
                         PackedPair* out) {
  int64_t g = 0, h = 0, magnitude = 0, votes_g = 0, votes_h = 0, lost = 0;
#pragma omp simd reduction(+ : g, h, magnitude, votes_g, votes_h, lost)
  for (size_t i = 0; i < count; ++i) {
    const size_t row = row_at(i);
    const int64_t row_g = format.round_g(exact[row].g);
    const int64_t row_h = format.round_h(exact[row].h);
    out[row] = format.digits(row_g, row_h, plane);
    g += row_g;
    h += row_h;
    magnitude += RoundingStats::magnitude_of(row_g);
    votes_g += RoundingStats::vote(exact[row].g, row_g);
    votes_h += RoundingStats::vote(exact[row].h, row_h);
    lost += format.loses<double>(exact[row].g, exact[row].h);
  }
  return {{g, h}, {votes_g, votes_h}, magnitude, static_cast<int64_t>(count), lost};
}

// The same as round_rows(), in lanes of half the width.
template <class RowAt>
RoundingStats round_narrow(const Gradient* exact, size_t count, RowAt row_at, FixedPoint format, PackedPair* out) {
  const FixedPoint::Narrow narrow = format.narrow();
  constexpr size_t kBlock = (kPackedRows + 1) / 2;
  RoundingStats stats;
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t end = std::min(count, first + kBlock);
    int32_t g = 0, h = 0, magnitude = 0, votes_g = 0, votes_h = 0, lost = 0;
#pragma omp simd reduction(+ : g, h, magnitude, votes_g, votes_h, lost)
    for (size_t i = first; i < end; ++i) {
      const size_t row = row_at(i);
      const float exact_g = exact[row].g;
      const float exact_h = exact[row].h;
      const int32_t row_g = narrow.round_g(exact_g);
      const int32_t row_h = narrow.round_h(exact_h);
      out[row] = FixedPoint::Narrow::pack(row_g, row_h);
      g += row_g;
      h += row_h;
      magnitude += std::abs(row_g);
      votes_g += int32_t{exact_g != 0} * (std::abs(row_g) < RoundingStats::kFewUnits ? 1 : -1);
      votes_h += int32_t{exact_h != 0} * (row_h < RoundingStats::kFewUnits ? 1 : -1);
      lost += format.loses(exact_g, exact_h);
    }
    stats = stats + RoundingStats{{g, h}, {votes_g, votes_h}, magnitude, static_cast<int64_t>(end - first), lost};
  }
  return stats;
}

}  // namespace

RowGradients::RowGradients(Context& context, const TrainingTask& task)
    : context_(context), task_(task), own_(task.cells()) {}

void RowGradients::compute(Objective objective, size_t model) {
  compute_gradients(context_, objective, task_.infos[model], task_.margins_of(model), Random(), own_.data());
  exact_ = own_.data();
}

void RowGradients::set(size_t first_output, Span<const Gradient> gradients) {
  std::copy(gradients.begin(), gradients.end(), &own_[first_output * task_.rows()]);
  exact_ = own_.data();
}

void RowGradients::sample_by_gradient(size_t output, double fraction, Random tree) {
  const Span<Gradient> own(&own_[output * task_.rows()], task_.leaf_size * task_.rows());
  histboost::sample_by_gradient(context_, own, task_.infos.front(), fraction, tree, own);
}

// Adds up kernel(first_row, count, row_at) over the stripes, where first_row + row_at(i) is one's ith sampled row.
template <class Result, class Kernel>
Result RowGradients::sum_over_root(const NodeRows& rows, const Kernel& kernel) {
  std::vector<Result> results(rows.stripes().size());
  context_.parallel_for(results.size(), [&](size_t s, int) {
    const Stripe& stripe = rows.stripes()[s];
    const Span<PageRow> root = rows.of(0, s);
    results[s] = vectorised_widely(context_.simd(), [&] {
      if (root.size() == stripe.rows)
        return kernel(stripe.page_start + stripe.first, root.size(), [](size_t i) { return i; });
      return kernel(stripe.page_start, root.size(), [root](size_t i) { return size_t{root[i]}; });
    });
  });
  return std::accumulate(results.begin(), results.end(), Result());
}

MaxGradient RowGradients::sample_root(size_t output, const RowSample& sample, NodeRows& rows) {
  const size_t stride = task_.rows();
  const Gradient* exact = &exact_[output * stride];
  context_.parallel_for(rows.stripes().size(), [&](size_t s, int) {
    rows.set_root(s, draw_rows(context_.simd(), sample, rows.stripes()[s], rows.list(s),
                               {exact, stride * task_.leaf_size}, stride));
  });
  MaxGradient max_gradient;
  for (size_t k = 0; k < task_.leaf_size; ++k) {
    max_gradient = max_gradient + sum_over_root<MaxGradient>(rows, [&](size_t first_row, size_t count, auto row_at) {
                     return measure_rows(exact + k * stride + first_row, count, row_at);
                   });
  }
  return max_gradient;
}

std::vector<RoundingStats> RowGradients::round(size_t output, const NodeRows& rows, const FixedPoint& format) {
  const size_t stride = task_.rows();
  std::vector<RoundingStats> output_stats(task_.leaf_size);
  planes_.count = format.planes();
  for (int plane = 0; plane < planes_.count; ++plane) {
    if (words_[plane].size() == 0) words_[plane] = Buffer<PackedPair>(stride * task_.leaf_size);
    planes_.words[plane] = words_[plane].data();
    for (size_t k = 0; k < task_.leaf_size; ++k) {
      output_stats[k] = sum_over_root<RoundingStats>(rows, [&](size_t first_row, size_t count, auto row_at) {
        const Gradient* exact = &exact_[(output + k) * stride + first_row];
        PackedPair* out = &words_[plane][k * stride + first_row];
        if (format.is_narrow()) return round_narrow(exact, count, row_at, format, out);
        return round_rows(exact, count, row_at, format, plane, out);
      });
    }
  }
  return output_stats;
}

}  // namespace histboost::cpu
