#include "core/data/column_sketch.h"

#include "core/data/device_table.h"

namespace histboost {
namespace {

// Each value counts for at most a `cap`, and then all add up to a `total`.
struct CappedWeights {
  double cap;
  double total;
};

// The cap is the weight of an ordinary bin, once the values that are heavier than that have taken one bin each. So the
// total is `bins` bins' worth.
CappedWeights cap_weights(Span<const WeightedValue> values, size_t bins) {
  for (double cap = kInfinity;;) {
    double light = 0;
    double heaviest = 0;
    size_t heavy = 0;
#pragma omp simd reduction(+ : light, heavy) reduction(max : heaviest)  // weights add up exactly, in any order
    for (size_t i = 0; i < values.size(); ++i) {
      heavy += values[i].weight > cap;
      light += values[i].weight > cap ? 0 : values[i].weight;
      heaviest = larger(heaviest, values[i].weight);
    }
    const double next = light / static_cast<double>(bins - std::min(heavy, bins - 1));
    if (heavy == 0 && heaviest <= next) return {next, light};
    if (next < cap) {
      cap = next;
      continue;
    }
    double total = 0;
    for (const WeightedValue& entry : values) total += std::min(entry.weight, cap);
    return {cap, total};
  }
}

// The index of the first value of each bin.
std::vector<size_t> first_values(Span<const WeightedValue> values, size_t bins) {
  auto [cap, unbinned] = cap_weights(values, bins);
  std::vector<size_t> firsts{0};
  for (size_t unopened = bins - 1; unopened > 0; --unopened) {
    // A bin ends when it is full, at a heavy value, or when each value that is left can have a bin.
    const auto bins_left = static_cast<double>(unopened + 1);
    size_t end = firsts.back() + 1;
    const size_t latest = values[end - 1].weight > cap ? end : values.size() - std::min(values.size(), unopened);
    double filled = std::min(values[end - 1].weight, cap);
    for (; end < latest; filled += values[end++].weight) {
      if (values[end].weight > cap || (filled + values[end].weight / 2) * bins_left > unbinned) break;
    }
    if (end == values.size()) break;
    firsts.push_back(end);
    unbinned -= filled;
  }
  return firsts;
}

// The lower bounds of at most `bins` bins of about equal weight, for distinct values in ascending order.
// Every value gets a bin if there are enough; otherwise a value with a bin's worth of weight gets one to itself.
std::vector<double> choose_bounds(const WeightedValues& values, size_t bins) {
  if (values.empty()) return {0};
  std::vector<double> bounds;
  double previous = 0;
  for (const size_t first : first_values(values, bins)) {
    // A bound that float32 can express, unless that would swallow the bin before.
    const double value = values[first].value;
    const double boundary = float32_boundary(value);
    bounds.push_back(!bounds.empty() && boundary > previous ? boundary : value);
    previous = value;
  }
  return bounds;
}

// Lists the distinct values among some sorted items from `out` on, each with its items' weights. Returns their end.
template <class Item, class Weigh>
WeightedValue* merge_runs(const Item* first, const Item* end, const Weigh& weigh, WeightedValue* out) {
  // Ties come at random, so there is no branch on them. The weights are whole numbers, which add up sooner as integers.
  int64_t last = bit_cast<int64_t>(kNaN);
  for (int64_t weight = 0; first != end; ++first) {
    const WeightedValue own = weigh(*first);
    const int64_t is_new = std::exchange(last, bit_cast<int64_t>(own.value)) != bit_cast<int64_t>(own.value);
    weight = static_cast<int64_t>(own.weight) + (weight & (is_new - 1));
    out += is_new;
    out[-1] = {own.value, static_cast<double>(weight)};
  }
  return out;
}

// The same for items in any order and none of them zero, with the weight of any `zeros` in its place among them.
template <class Item, class Weigh>
WeightedValues count_values(std::vector<Item>& items, const Weigh& weigh, std::optional<double> zeros) {
  radix_sort(items);
  const Item* first = items.data();
  const Item* end = first + items.size();
  const Item* positive = std::partition_point(first, end, [&](const Item& item) { return weigh(item).value < 0; });
  WeightedValues values(items.size() + 1);
  WeightedValue* out = merge_runs(first, positive, weigh, values.data());
  if (zeros) *out++ = {0, *zeros};
  values.resize(merge_runs(positive, end, weigh, out) - values.data());
  return values;
}

// A bit for each of up to 64 cells, from the `first`, whose row has at least this level.
uint64_t sampled_bits(const Cells& cells, size_t first, size_t count, const uint8_t* levels, uint8_t least) {
  if (least == 0) return UINT64_MAX >> (64 - count);
  uint64_t bits = 0;
  size_t done = 0;
  // Eight levels at a time: the addition sets the top bit of each byte that is high enough, and the product gathers
  // those bits.
  for (constexpr uint64_t kEach = 0x0101010101010101; cells.rows == nullptr && done + 8 <= count; done += 8) {
    const uint8_t* own = &levels[cells.first_row + first + done];
    uint64_t eight = 0;
    HB_UNROLL for (size_t i = 0; i < 8; ++i) eight |= uint64_t{own[i]} << 8 * i;
    bits |= (((eight + (128 - least) * kEach) >> 7 & kEach) * 0x0102040810204080 >> 56) << done;
  }
  for (; done < count; ++done) bits |= uint64_t{levels[cells.row(first + done)] >= least} << done;
  return bits;
}

}  // namespace

void ColumnSketch::add(const Window& window, size_t feature, bool categorical, BatchRows rows) {
  categorical_ = categorical;
  rows_ += window.rows();
  if (device_table(window.batch()) != nullptr) return add_from_device(window.batch(), feature, rows);
  size_t absent = window.rows();
  for (CellReader cells(window, feature); cells.next(); absent -= cells.count)
    count({cells.values, cells.count}, rows.simd);
  if (std::isnan(window.absent_value())) missing_ += absent;
  // The count settles which rows to sample, so reading the cells twice saves taking many that would be dropped again.
  narrow(nonzero_);
  if (categorical_ || (rows.are_last && has_a_bin_for_each())) return;
  if (sample_.empty()) sample_.reserve((nonzero_ >> min_level_) * 17 / 16);
  for (CellReader cells(window, feature); cells.next();) add_to_sample(cells, rows);
  if (rows.weights != nullptr) weigh_zeros(window, feature, rows);
}

void ColumnSketch::count(Span<const double> values, Simd simd) {
  vectorised(simd, [&, values] {
    size_t nonzero = 0;
    size_t missing = 0;
#pragma omp simd reduction(+ : nonzero, missing)
    for (size_t i = 0; i < values.size(); ++i) {
      nonzero += std::fabs(values[i]) > 0;
      missing += std::isnan(values[i]);
    }
    nonzero_ += nonzero;
    missing_ += missing;
  });
  note_distinct(values);
}

ColumnSketch::Summary ColumnSketch::summarise(Span<const double> values, size_t most_bins, Simd simd) {
  ColumnSketch sketch(most_bins, values.size());
  sketch.rows_ = values.size();
  sketch.count(values, simd);
  if (!sketch.has_a_bin_for_each()) {
    std::vector<double>& sample = sketch.sample_;
    sample.assign(values.begin(), values.end());
    for (size_t i = 0, kept = 0; kept < sketch.nonzero_ && sketch.nonzero_ < values.size(); ++i) {
      sample[kept] = values[i];
      kept += std::fabs(values[i]) > 0;
    }
    sample.resize(sketch.nonzero_);
  }
  return sketch.finish({{FeatureKind::number}}, 0);
}

void ColumnSketch::add_from_device(const Batch& batch, size_t feature, BatchRows rows) {
  const DeviceTable& table = *device_table(batch);
  const DeviceTable::Counts counts = table.count(batch, feature, rows.first_row);
  nonzero_ += counts.nonzero;
  missing_ += counts.missing;
  if (distinct_) {
    const std::vector<double> values = table.distinct(batch, feature, most_distinct() + 1);
    note_distinct(values);
  }
  narrow(nonzero_);
  if (categorical_) return;
  const DeviceTable::Sample sample = table.sample(batch, feature, rows.first_row, min_level_);
  for (size_t i = 0; i < sample.rows.size(); i += CellReader::kPiece) {
    add_to_sample({&sample.values[i], std::min(CellReader::kPiece, sample.rows.size() - i), &sample.rows[i]}, rows);
  }
}

void ColumnSketch::weigh_zeros(const Window& window, size_t feature, BatchRows rows) {
  double zeros = 0;
  if (window.absent_value() == 0) {
    zeros = rows.total_weight;
    for (CellReader cells(window, feature); cells.next();) {
      for (size_t i = 0; i < cells.count; ++i) zeros -= cells.values[i] == 0 ? 0 : rows.weights[cells.row(i)];
    }
  }
  zeros_weight_ = zeros_weight_.value_or(0) + zeros;
}

void ColumnSketch::note_distinct(Span<const double> values) {
  if (!distinct_) return;
  const size_t most = most_distinct();
  for (const double value : values) {
    distinct_->insert(value);
    if (distinct_->size() > most) return distinct_.reset();
  }
}

void ColumnSketch::add_to_sample(const Cells& cells, BatchRows rows) {
  std::array<uint16_t, CellReader::kPiece> kept;
  size_t count = 0;
  for (size_t first = 0; first < cells.count; first += 64) {
    const size_t size = std::min<size_t>(64, cells.count - first);
    for (uint64_t bits = sampled_bits(cells, first, size, rows.levels, min_level_); bits != 0; bits &= bits - 1) {
      const size_t i = first + __builtin_ctzll(bits);
      if (std::fabs(cells.values[i]) > 0) kept[count++] = static_cast<uint16_t>(i);
    }
  }
  const auto append = [&](auto& list, const auto& get) {
    list.resize(list.size() + count);
    std::transform(kept.data(), kept.data() + count, list.data() + list.size() - count, get);
  };
  append(sample_, [&](size_t i) { return cells.values[i]; });
  append(sample_levels_, [&](size_t i) { return rows.levels[cells.row(i)]; });
  if (rows.weights != nullptr) append(sample_weights_, [&](size_t i) { return rows.weights[cells.row(i)]; });
}

void ColumnSketch::narrow(size_t nonzero) {
  if ((nonzero >> min_level_) <= sample_limit_) return;
  while ((nonzero >> min_level_) > sample_limit_) ++min_level_;
  const auto thin = [&](auto& list) {
    size_t count = 0;
    for (size_t i = 0; i < list.size(); ++i) {
      const bool stays = sample_levels_[i] >= min_level_;
      list[count] = list[i];
      count += stays;
    }
    list.resize(count);
  };
  thin(sample_);
  thin(sample_weights_);
  thin(sample_levels_);
}

void ColumnSketch::send(Message& message) {
  message.put(rows_, nonzero_, missing_, categorical_, zeros_weight_, distinct_.has_value(),
              distinct_ ? distinct_->values() : std::vector<double>(), sample_, sample_weights_);
  *this = ColumnSketch(most_bins_, sample_limit_);
}

void ColumnSketch::merge(MessageReader& message) {
  size_t rows = 0, nonzero = 0, missing = 0;
  std::optional<double> zeros_weight;
  bool categorical = false, has_distinct = false;
  std::vector<double> distinct, sample, weights;
  message.take(rows, nonzero, missing, categorical, zeros_weight, has_distinct, distinct, sample, weights);
  rows_ += rows;
  nonzero_ += nonzero;
  missing_ += missing;
  // A sketch learns these two from its first rows, and may have had none.
  categorical_ |= categorical;
  if (zeros_weight) zeros_weight_ = zeros_weight_.value_or(0) + *zeros_weight;
  if (!has_distinct) distinct_.reset();
  note_distinct(distinct);
  sample_.insert(sample_.end(), sample.begin(), sample.end());
  sample_weights_.insert(sample_weights_.end(), weights.begin(), weights.end());
}

ColumnSketch::Summary ColumnSketch::finish(const Schema& schema, size_t feature) {
  const size_t zeros = count_zeros();
  Summary summary{schema.is_categorical(feature) ? codes_by_label(schema, feature, zeros)
                                                 : choose_bounds(weighted_values(zeros), most_bins_),
                  zeros, missing_};
  *this = ColumnSketch(most_bins_, sample_limit_);
  return summary;
}

WeightedValues ColumnSketch::weighted_values(size_t zeros) {
  if (has_a_bin_for_each()) {
    sample_ = distinct_->values();
    sample_weights_.clear();
  }
  std::optional<double> zeros_weight;
  if (zeros > 0) zeros_weight = std::ldexp(zeros_weight_.value_or(zeros), -min_level_);
  const auto once = [](double value) { return WeightedValue{value, 1}; };
  if (sample_weights_.empty()) return count_values(sample_, once, zeros_weight);
  std::vector<WeightedValue> weighted(sample_.size());
  for (size_t i = 0; i < weighted.size(); ++i) weighted[i] = {sample_[i], sample_weights_[i]};
  const auto as_it_is = [](WeightedValue entry) { return entry; };
  return count_values(weighted, as_it_is, zeros_weight);
}

// Bins follow the labels, not the codes, which depend on the order in which the levels were listed or arrived.
std::vector<double> ColumnSketch::codes_by_label(const Schema& schema, size_t feature, size_t zeros) const {
  if (!distinct_) fail("Column `", schema.name(feature), "` has more than ", kMostBins, " categories.");
  std::vector<double> codes = distinct_->values();
  if (zeros > 0) codes.push_back(0);
  if (const auto bad = std::find_if_not(codes.begin(), codes.end(), is_category_code); bad != codes.end()) {
    fail("Categorical column `", schema.name(feature), "` must hold whole numbers from 0 to ", kMostBins - 1, ", not ",
         *bad, ".");
  }
  std::sort(codes.begin(), codes.end());
  if (schema.count_levels(feature) == 0) return codes;
  const auto label = [&](double code) -> const Label& { return schema.levels[feature].at(static_cast<size_t>(code)); };
  // By their bytes, which is the same in every locale, and with NA last.
  std::stable_sort(codes.begin(), codes.end(),
                   [&](double a, double b) { return label(a) && (!label(b) || label(a) < label(b)); });
  return codes;
}

}  // namespace histboost
