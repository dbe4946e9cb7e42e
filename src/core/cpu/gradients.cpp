#include "core/cpu/gradients.h"

#include <cstdlib>
#include <numeric>

namespace histboost::cpu {
namespace {

// Puts the sampled rows first, in order, and returns their number.
template <class IsIdle>
size_t draw_rows(Simd simd, RowSample sample, Stripe stripe, Span<PageRow> list, const IsIdle& is_idle) {
  if (sample.takes_all()) {
    for_each_lane(simd, list.size(), [=](size_t i) { list[i] = static_cast<PageRow>(stripe.first + i); });
    return list.size();
  }
  size_t taken = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    const size_t row = stripe.page_start + stripe.first + i;
    // Written at both ends of the gap between the two lists, and kept at one.
    list[taken] = list[list.size() - 1 - (i - taken)] = static_cast<PageRow>(stripe.first + i);
    taken += int{sample.draws(row)} & int{!(sample.skips_idle() && is_idle(row))};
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

// Whether round_narrow() can take the format: it has one digit, and a float holds its scales.
bool is_narrow(const FixedPoint& format) {
  return format.planes() == 1 && smaller(format.g_unit(), format.h_unit()) >= 0x1p-100;
}

// The same as round_rows(), in lanes of half the width. Scaling by a power of two is as exact in floats.
template <class RowAt>
RoundingStats round_narrow(const Gradient* exact, size_t count, RowAt row_at, FixedPoint format, PackedPair* out) {
  const auto to_whole = [](float x) { return bit_cast<int32_t>(x + 0x1.8p23F) - bit_cast<int32_t>(0x1.8p23F); };
  const auto g_scale = static_cast<float>(1 / format.g_unit());
  const auto h_scale = static_cast<float>(1 / format.h_unit());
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
      const int32_t row_g = to_whole(exact_g * g_scale);
      const int32_t row_h = larger(to_whole(exact_h * h_scale), int32_t{exact_h > 0});
      out[row] = static_cast<PackedPair>(uint64_t{static_cast<uint32_t>(row_g)} << 32 | static_cast<uint32_t>(row_h));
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
    : context_(context), task_(task), exact_(task.cells()) {}

void RowGradients::compute(Objective objective, size_t model) {
  compute_gradients(context_, objective, task_.infos[model], task_.margins_of(model), Random(), exact_.data());
}

void RowGradients::set(size_t first_output, Span<const Gradient> gradients) {
  std::copy(gradients.begin(), gradients.end(), &exact_[first_output * task_.rows()]);
}

void RowGradients::sample_by_gradient(size_t output, double fraction, Random tree) {
  const Span<Gradient> own(&exact_[output * task_.rows()], task_.leaf_size * task_.rows());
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
  const auto is_idle = [=, leaf_size = task_.leaf_size](size_t row) {
    return MaxGradient::of(exact + row, stride, leaf_size).is_zero();
  };
  context_.parallel_for(rows.stripes().size(), [&](size_t s, int) {
    rows.set_root(s, draw_rows(context_.simd(), sample, rows.stripes()[s], rows.list(s), is_idle));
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
        if (is_narrow(format)) return round_narrow(exact, count, row_at, format, out);
        return round_rows(exact, count, row_at, format, plane, out);
      });
    }
  }
  return output_stats;
}

}  // namespace histboost::cpu
