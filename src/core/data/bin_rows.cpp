#include "core/data/bin_rows.h"

#include <cstdio>
#include <deque>
#include <random>

#include "core/data/binner.h"
#include "core/data/device_table.h"

namespace histboost {
namespace {

class HostBins final : public BinReader {
 public:
  HostBins(const Batch& batch, const Cuts& cuts, size_t begin, size_t end, Simd simd)
      : BinReader(end - begin), window_(batch, begin, end), cuts_(cuts), simd_(simd) {}

  void read(const Column& column, Bin* out) const override { read_dense(column, out); }
  void read(const Column& column, uint8_t* out) const override { read_dense(column, out); }

  void read(const Column& column, size_t first_row, std::vector<SparseEntry>& out) const override {
    if (!window_.is_sparse() || absent_bin(column) != column.default_bin)
      return BinReader::read(column, first_row, out);
    CellReader cells(window_, column.feature);
    const size_t before = out.size();
    out.resize(before + cells.left());
    SparseEntry* next = out.data() + before;
    for_each_stored(column, cells, [&next, first_row, default_bin = column.default_bin](size_t row, Bin bin) {
      *next = {static_cast<PageRow>(first_row + row), bin};
      next += bin != default_bin;
    });
    out.resize(next - out.data());
  }

 private:
  Bin absent_bin(const Column& column) const { return cuts_[column.feature].bin(window_.absent_value()); }

  // Calls emit(row, bin) for each cell that a sparse table stores.
  template <class Emit>
  void for_each_stored(const Column& column, CellReader& cells, Emit emit) const {
    const Binner binner(cuts_[column.feature], cells.left(), simd_);
    const size_t begin = window_.begin();
    std::array<Bin, CellReader::kPiece> bins;
    while (cells.next()) {
      binner.bin({cells.values, cells.count}, bins.data());
      for (size_t i = 0; i < cells.count; ++i) emit(cells.rows[i] - begin, bins[i]);
    }
  }

  template <class Cell>
  void read_dense(const Column& column, Cell* out) const {
    CellReader cells(window_, column.feature);
    if (window_.is_sparse()) {
      std::fill_n(out, rows(), static_cast<Cell>(absent_bin(column)));
      return for_each_stored(column, cells, [&](size_t row, Bin bin) { out[row] = static_cast<Cell>(bin); });
    }
    const Binner binner(cuts_[column.feature], rows(), simd_);
    for (; cells.next(); out += cells.count) binner.bin({cells.values, cells.count}, out);
  }

  Window window_;
  const Cuts& cuts_;
  Simd simd_;
};

class DeviceBins final : public BinReader {
 public:
  DeviceBins(const Batch& batch, const Binning& binning, size_t begin, size_t end)
      : BinReader(end - begin), layout_(binning.layout), bins_(rows() * binning.cuts.size()) {
    device_table(batch)->bin(batch, binning, begin, end, bins_.data());
  }

  using BinReader::read;
  void read(const Column& column, Bin* out) const override {
    std::copy_n(&bins_[layout_.position_of(column.feature) * rows()], rows(), out);
  }

 private:
  const Layout& layout_;
  Buffer<Bin> bins_;
};

class TakenBins final : public BinReader {
 public:
  TakenBins(const BinnedMatrix& matrix, Span<const int32_t> rows) : BinReader(rows.size()), matrix_(matrix) {
    const size_t page_rows = matrix.layout().page_rows();
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto row = static_cast<size_t>(rows[i]);
      if (row >= matrix.rows()) fail("The matrix has no row ", row + 1, ".");
      moves_.push_back({row / page_rows, static_cast<PageRow>(row % page_rows), static_cast<PageRow>(i)});
    }
    std::sort(moves_.begin(), moves_.end(),
              [](const Move& a, const Move& b) { return a.page != b.page ? a.page < b.page : a.from < b.from; });
  }

  using BinReader::read;

  void read(const Column& column, Bin* out) const override {
    for (const Move& move : moves_) out[move.to] = matrix_.pages[move.page].dense_bin(column, move.from);
  }

  // Looks each entry up among the rows wanted from its page, since entries are the fewer.
  void read(const Column& column, size_t first_row, std::vector<SparseEntry>& out) const override {
    const size_t before = out.size();
    for (auto move = moves_.begin(); move != moves_.end();) {
      const size_t page = move->page;
      const auto end = std::partition_point(move, moves_.end(), [&](const Move& m) { return m.page == page; });
      for (const SparseEntry entry : matrix_.pages[page].entries(column)) {
        move = std::partition_point(move, end, [&](const Move& m) { return m.from < entry.row; });
        for (; move != end && move->from == entry.row; ++move) {
          out.push_back({static_cast<PageRow>(first_row + move->to), entry.bin});
        }
      }
      move = end;
    }
    std::sort(out.data() + before, out.data() + out.size(), [](SparseEntry a, SparseEntry b) { return a.row < b.row; });
  }

 private:
  struct Move {
    size_t page;
    PageRow from;
    PageRow to;
  };

  const BinnedMatrix& matrix_;
  std::vector<Move> moves_;
};

// Some rows of several matrices side by side, from within one page of each. The `hidden` features ascend.
class JoinedBins final : public BinReader {
 public:
  JoinedBins(Span<const BinnedMatrix> parts, Span<const int32_t> hidden, size_t first, size_t rows)
      : BinReader(rows), hidden_(hidden), first_(first) {
    for (const BinnedMatrix& part : parts) {
      const Page& page = *pages_.emplace_back(part, first / part.layout().page_rows());
      for (size_t f = 0; f < part.cuts().size(); ++f) sources_.emplace_back(&page, &part.layout().column_of(f));
    }
  }

  using BinReader::read;
  void read(const Column& column, Bin* out) const override { read_dense(column, out); }
  void read(const Column& column, uint8_t* out) const override { read_dense(column, out); }

 private:
  template <class Cell>
  void read_dense(const Column& column, Cell* out) const {
    const Page& page = *sources_.at(column.feature).first;
    const Column& own = *sources_[column.feature].second;
    const size_t from = first_ - page.first_row();
    if (std::binary_search(hidden_.begin(), hidden_.end(), column.feature)) {
      std::fill_n(out, rows(), Cell{kMissingBin});
    } else if (own.storage == Storage::bytes) {
      std::copy_n(page.cells<uint8_t>(own) + from, rows(), out);
    } else {
      for (size_t row = 0; row < rows(); ++row) out[row] = static_cast<Cell>(page.bin(own, from + row));
    }
  }

  std::deque<PageLease> pages_;
  std::vector<std::pair<const Page*, const Column*>> sources_;  // by feature
  Span<const int32_t> hidden_;
  size_t first_;
};

// Has write(binning, store) make the pages of a matrix that owns them.
BinnedMatrix write_matrix(Context& context, size_t rows, Cuts cuts, const std::string& folder,
                          const std::function<void(const Binning&, PageStore&)>& write) {
  const auto binning = std::make_shared<const Binning>(std::move(cuts));
  if (folder.empty()) {
    const auto store = std::make_shared<HeapStore>();
    write(*binning, *store);
    return {binning, store->pages(), nullptr, store};
  }
  std::random_device device;
  const std::shared_ptr<const std::string> path(
      new std::string(folder + "/pages-" + std::to_string(device()) + std::to_string(device())), [](auto* name) {
        std::remove(name->c_str());
        delete name;
      });
  std::vector<BlockRecord> records;
  {
    DiskStore store(*path);
    write(*binning, store);
    records = store.records();
  }
  BinnedMatrix matrix = open_pages(context, binning, rows, *path, records);
  // The file is unmapped before it is removed, as Windows requires.
  const auto both = std::make_shared<std::pair<decltype(path), decltype(matrix.file)>>(path, matrix.file);
  matrix.file = {both, both->second.get()};
  return matrix;
}

}  // namespace

void bin_batch(const Batch& batch, const Binning& binning, PageWriter& writer) {
  for (size_t begin = 0, end = 0; begin < batch.table.rows; begin = end) {
    end = std::min(batch.table.rows, begin + writer.room());
    if (device_table(batch) != nullptr) {
      writer.add(DeviceBins(batch, binning, begin, end));
    } else {
      writer.add(HostBins(batch, binning.cuts, begin, end, writer.simd()));
    }
  }
}

void bin_source(Context& context, BatchSource& source, size_t rows, const Binning& binning, PageStore& store) {
  PageWriter writer(context, binning.layout, rows, store);
  for (source.reset(); const Batch* batch = source.next();) {
    if (batch->features.size() != binning.cuts.size())
      fail("The matrix is damaged: its cuts do not match its columns.");
    bin_batch(*batch, binning, writer);
  }
  writer.finish();
}

BinnedMatrix bin_matrix(Context& context, BatchSource& source, size_t rows, Cuts cuts, const std::string& folder) {
  return write_matrix(context, rows, std::move(cuts), folder, [&](const Binning& binning, PageStore& store) {
    bin_source(context, source, rows, binning, store);
  });
}

BinnedMatrix join_columns(Context& context, Span<const BinnedMatrix> parts, Cuts cuts, Span<const int32_t> hidden,
                          const std::string& folder) {
  for (const int32_t feature : hidden) cuts[feature] = FeatureCuts(false, {0}, std::nullopt);  // a column needs a bin
  const size_t rows = parts[0].rows();
  return write_matrix(context, rows, std::move(cuts), folder, [&](const Binning& binning, PageStore& store) {
    PageWriter writer(context, binning.layout, rows, store);
    // Pages have powers of two rows, so a step of the shortest stays within one page of each.
    size_t step = binning.layout.page_rows();
    for (const BinnedMatrix& part : parts) {
      if (part.rows() != rows) fail("The matrix is damaged: rows are absent.");
      step = std::min(step, part.layout().page_rows());
    }
    for (size_t first = 0; first < rows; first += step)
      writer.add(JoinedBins(parts, hidden, first, std::min(step, rows - first)));
  });
}

void take_rows(Context& context, const BinnedMatrix& matrix, Span<const int32_t> rows, PageStore& store) {
  PageWriter writer(context, matrix.layout(), rows.size(), store);
  for (size_t done = 0, count = 0; done < rows.size(); done += count) {
    count = writer.room();
    if (matrix.file) matrix.file->check_unchanged();
    writer.add(TakenBins(matrix, rows.subspan(done, count)));
    if (matrix.file) matrix.file->release(matrix.file->bytes());
  }
}

}  // namespace histboost
