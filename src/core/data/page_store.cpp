#include "core/data/page_store.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace histboost {
namespace {

constexpr size_t kBlockAlignment = 64;

void add_pages(BinnedMatrix& matrix, size_t rows, Span<const Span<const uint8_t>> blocks) {
  const Layout& layout = matrix.layout();
  if (blocks.size() != 2 * divide_up(rows, layout.page_rows())) fail("The matrix is damaged: pages are absent.");
  for (size_t i = 0; i < blocks.size(); i += 2) {
    matrix.pages.emplace_back(layout, matrix.rows(), std::min(layout.page_rows(), rows - matrix.rows()), blocks[i],
                              blocks[i + 1]);
  }
}

}  // namespace

Span<uint8_t> PassingStore::allocate(size_t bytes) {
  Buffer<uint8_t>& block = blocks_[allocated_++ % 2];
  if (block.size() < bytes) block = Buffer<uint8_t>(bytes);
  return {block.data(), bytes};
}

Span<uint8_t> DiskStore::allocate(size_t bytes) { return blocks_.emplace_back(bytes); }

void DiskStore::keep(const Page& page) {
  for (const Span<const uint8_t> block : {page.dense_block(), page.sparse_block()}) {
    end_ = round_up(end_, kBlockAlignment);
    file_.write(end_, block);
    end_ += block.size();
    records_.push_back({block.size(), checksum(block)});
  }
  blocks_.clear();
}

BinnedMatrix open_pages(Context& context, std::shared_ptr<const Binning> binning, size_t rows,
                        Span<const Span<const uint8_t>> blocks) {
  BinnedMatrix matrix{std::move(binning), {}, nullptr};
  add_pages(matrix, rows, blocks);
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    if (!matrix.pages[p].is_valid(matrix.layout())) fail("The matrix is damaged: page ", p + 1, " is invalid.");
  });
  return matrix;
}

BinnedMatrix open_pages(Context& context, std::shared_ptr<const Binning> binning, size_t rows, const std::string& path,
                        Span<const BlockRecord> records) {
  BinnedMatrix matrix{std::move(binning), {}, std::make_shared<const MappedFile>(path)};
  const Span<const uint8_t> bytes = matrix.file->bytes();
  std::vector<Span<const uint8_t>> blocks;
  size_t end = 0;
  for (const BlockRecord& record : records) {
    end = round_up(end, kBlockAlignment);
    if (end > bytes.size() || record.bytes > bytes.size() - end) {
      fail("The cache file ", path, " is damaged: it is too short.");
    }
    blocks.push_back(bytes.subspan(end, record.bytes));
    end += record.bytes;
  }
  add_pages(matrix, rows, blocks);
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    const PageLease page(matrix, p);
    const auto is_whole = [&](size_t i) { return checksum(blocks[i]) == records[i].checksum; };
    if (!is_whole(2 * p) || !is_whole(2 * p + 1) || !page->is_valid(matrix.layout())) {
      fail("The cache file ", path, " is damaged: page ", p + 1, " fails its checksum.");
    }
  });
  return matrix;
}

}  // namespace histboost
