#include "core/data/take_rows.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/data/page_writer.h"

namespace histboost {
namespace {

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

}  // namespace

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
