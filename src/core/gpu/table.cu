// A table that stays on the device.

#include "core/data/batch.h"
#include "core/gpu/predict/predictor.cuh"

namespace histboost::gpu {
namespace {

// One feature's cells, read as CellReader reads them on the host.
struct FeatureView {
  const double* values;
  const int32_t* codes;
  uint32_t levels;
  bool is_factor;
  double missing;

  __device__ double operator()(size_t row) const {
    const double value = values[row];
    if (!is_factor) return value == missing ? kNaN : value;
    const int32_t code = value >= 1 && value <= levels ? codes[static_cast<uint32_t>(value) - 1] : -1;
    return code < 0 ? kNaN : code;
  }
};

// One feature's cuts. FeatureCuts says what they mean.
struct CutsView {
  const double* bounds;
  const Bin* bins_by_code;
  uint32_t count;  // of whichever the feature has
  bool categorical;

  __device__ Bin operator()(double value) const {
    if (categorical)
      return is_category_code(value) && value < count ? bins_by_code[static_cast<uint32_t>(value)] : kMissingBin;
    if (value != value) return kMissingBin;
    uint32_t found = 0;
    for (uint32_t left = count; left > 1; left -= left / 2) found += value >= bounds[found + left / 2] ? left / 2 : 0;
    return static_cast<Bin>(found + 1);
  }
};

// How to bin one column, with its arrays as offsets in a StagedCopy.
struct ColumnBinner {
  size_t codes;
  size_t bounds;
  size_t bins_by_code;
  FeatureView cell;
  CutsView cuts;
};

struct AddCounts {
  using Counts = DeviceTable::Counts;
  HB_HD Counts operator()(Counts a, Counts b) const {
    return {a.nonzero + b.nonzero, a.missing + b.missing, a.fingerprint + b.fingerprint};
  }
};

// All public, since nvcc allows device lambdas only in public functions.
struct CudaTable final : GpuTable {
  CudaTable(Context& context, int ordinal, const Batch& batch)
      : ordinal(ordinal),
        n_rows(batch.table.rows),
        n_features(batch.features.size()),
        stream(ordinal),
        cells(n_rows * batch.features.size()) {
    Uploader uploader(context, ordinal);
    const Buffer<double> buffer(std::min(n_rows, size_t{1} << 20));
    for (size_t f = 0; f < batch.features.size(); ++f) {
      for (size_t first = 0; first < n_rows; first += buffer.size()) {
        const size_t count = std::min(buffer.size(), n_rows - first);
        context.parallel_blocks(count, 32768, [&](size_t begin, size_t end, int) {
          const Window window(batch, first + begin, first + end);
          for (CellReader piece(window, f); piece.next(); begin += piece.count)
            std::copy_n(piece.values, piece.count, &buffer[begin]);
        });
        uploader.copy<double>(cells.data() + f * n_rows + first, {buffer.data(), count});
      }
    }
    uploader.stream().wait();
  }

  // Any thread may call, but one at a time, since they share the stream and its scratch.
  std::unique_lock<std::mutex> lock() const {
    stream.make_current();
    return std::unique_lock(mutex);
  }

  // Valid until `staged` is next used.
  FeatureView feature_view(const Batch& batch, size_t feature) const {
    const FeatureSource& source = batch.features[feature];
    staged.clear();
    staged.add(source.codes);
    staged.send(stream);
    return {cells.data() + source.column * n_rows, staged.at<int32_t>(0), static_cast<uint32_t>(source.codes.size()),
            source.is_factor, batch.missing};
  }

  Counts count(const Batch& batch, size_t feature, size_t first_row) const override {
    const auto guard = lock();
    const FeatureView cell = feature_view(batch, feature);
    const auto counts_of = [=] __device__(size_t row) -> Counts {
      const double value = cell(row);
      return {fabs(value) > 0, value != value, cell_hash(first_row + row, value, cell.missing)};
    };
    return stream.reduce(n_rows, counts_of, Counts(), AddCounts());
  }

  // The nonzero cells of the rows whose hashes are at most `max_hash`. Leaves their rows in `row_list` and their values
  // in `value_list`, and returns their number.
  size_t gather(const Batch& batch, size_t feature, size_t first_row, uint64_t max_hash) const {
    const FeatureView cell = feature_view(batch, feature);
    int32_t* chosen = row_list.reserve(n_rows);
    const size_t count = stream.select(n_rows, chosen, [=] __device__(int32_t row) -> bool {
      return fabs(cell(row)) > 0 && index_hash(first_row + row) <= max_hash;
    });
    double* values = value_list.reserve(count);
    stream.for_each(count, [=] __device__(size_t i) { values[i] = cell(chosen[i]); });
    return count;
  }

  std::vector<double> distinct(const Batch& batch, size_t feature, size_t most) const override {
    const auto guard = lock();
    const size_t count = gather(batch, feature, 0, UINT64_MAX);
    std::vector<double> values(std::min(most, stream.sort_unique(value_list.data(), count)));
    stream.download<double>(values, value_list.data());
    return values;
  }

  Sample sample(const Batch& batch, size_t feature, size_t first_row, int level) const override {
    const auto guard = lock();
    const size_t count = gather(batch, feature, first_row, UINT64_MAX >> level);
    Sample sample{std::vector<int32_t>(count), std::vector<double>(count)};
    stream.download<int32_t>(sample.rows, row_list.data());
    stream.download<double>(sample.values, value_list.data());
    return sample;
  }

  // Leaves the bins of rows [begin, end) in `bin_list`, one column of the layout after another.
  void bin_on_device(const Batch& batch, const Binning& binning, size_t begin, size_t end) const {
    std::vector<ColumnBinner> binners;
    staged.clear();
    for (const Column& column : binning.layout.columns()) {
      const FeatureSource& source = batch.features[column.feature];
      const FeatureCuts& cuts = binning.cuts[column.feature];
      const auto count = static_cast<uint32_t>(cuts.categorical() ? cuts.bins_by_code().size() : cuts.bins());
      binners.push_back({staged.add(source.codes),
                         staged.add<double>(cuts.values()),
                         staged.add<Bin>(cuts.bins_by_code()),
                         {cells.data() + source.column * n_rows, nullptr, static_cast<uint32_t>(source.codes.size()),
                          source.is_factor, batch.missing},
                         {nullptr, nullptr, count, cuts.categorical()}});
    }
    const size_t binners_at = staged.add<ColumnBinner>(binners);
    staged.send(stream);

    const size_t count = end - begin;
    const uint8_t* base = staged.at<uint8_t>(0);
    Bin* bins = bin_list.reserve(count * binners.size());
    stream.for_each(count * binners.size(), [=] __device__(size_t i) {
      ColumnBinner binner = reinterpret_cast<const ColumnBinner*>(base + binners_at)[i / count];
      binner.cell.codes = reinterpret_cast<const int32_t*>(base + binner.codes);
      binner.cuts.bounds = reinterpret_cast<const double*>(base + binner.bounds);
      binner.cuts.bins_by_code = reinterpret_cast<const Bin*>(base + binner.bins_by_code);
      bins[i] = binner.cuts(binner.cell(begin + i % count));
    });
  }

  void bin(const Batch& batch, const Binning& binning, size_t begin, size_t end, Bin* out) const override {
    const auto guard = lock();
    bin_on_device(batch, binning, begin, end);
    stream.download<Bin>({out, (end - begin) * binning.cuts.size()}, bin_list.data());
  }

  size_t rows() const override { return n_rows; }
  size_t columns() const override { return n_features; }

  void download(size_t column, Span<double> out) const override {
    const auto guard = lock();
    stream.download(out, cells.data() + column * n_rows);
  }

  void add_forest(Context& context, const Batch& batch, const CompiledForest& compiled,
                  Span<double> margins) const override {
    const auto guard = lock();
    Device device(context, {ordinal});
    const DeviceArray<double> sums = device.upload<double>(margins);
    Predictor predictor(device, compiled.binning().layout);
    predictor.assign(compiled.forest());

    // The bins of a batch of rows pass for a single page of word columns.
    const auto columns = static_cast<uint32_t>(compiled.binning().cuts.size());
    const size_t batch_rows = divide_up(size_t{1} << 26, larger(columns, 1U));
    for (size_t begin = 0; begin < n_rows; begin += batch_rows) {
      MatrixView view{};
      view.first_row = begin;
      view.rows = view.last_stride = static_cast<uint32_t>(std::min(batch_rows, n_rows - begin));
      view.dense_columns = view.all_columns = columns;
      view.page_shift = 31;
      bin_on_device(batch, compiled.binning(), begin, begin + view.rows);
      view.dense = reinterpret_cast<const uint8_t*>(bin_list.data());
      stream.wait();
      predictor.add_to(view, sums.data(), n_rows);
      device.stream.wait();
    }
    device.stream.download(margins, sums.data());
  }

  int ordinal;
  size_t n_rows;
  size_t n_features;
  Stream stream;
  DeviceArray<double> cells;

  mutable std::mutex mutex;
  mutable StagedCopy staged;
  mutable DeviceArray<int32_t> row_list;
  mutable DeviceArray<double> value_list;
  mutable DeviceArray<Bin> bin_list;
};

}  // namespace

std::unique_ptr<GpuTable> upload_table(Context& context, int ordinal, const Batch& batch) {
  return std::make_unique<CudaTable>(context, ordinal, batch);
}

}  // namespace histboost::gpu
