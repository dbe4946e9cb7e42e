#pragma once

#include <array>

#include "core/data/binned_matrix.h"

namespace histboost {

// Where pages go as they are written.
class PageStore {
 public:
  virtual ~PageStore() = default;

  // An uninitialised block, aligned for any cell. Each page asks for its dense block and then its sparse one.
  virtual Span<uint8_t> allocate(size_t bytes) = 0;

  // The page in the last two blocks is complete.
  virtual void keep(const Page& page) = 0;
};

class HeapStore final : public PageStore {
 public:
  Span<uint8_t> allocate(size_t bytes) override { return blocks_.emplace_back(bytes); }
  void keep(const Page& page) override { pages_.push_back(page); }

  const std::vector<Page>& pages() const { return pages_; }

 private:
  std::vector<Buffer<uint8_t>> blocks_;
  std::vector<Page> pages_;
};

// Hands each page to `use`, and then writes the next in the same memory.
class PassingStore final : public PageStore {
 public:
  explicit PassingStore(std::function<void(const Page&)> use) : use_(std::move(use)) {}

  Span<uint8_t> allocate(size_t bytes) override {
    Buffer<uint8_t>& block = blocks_[allocated_++ % 2];
    if (block.size() < bytes) block = Buffer<uint8_t>(bytes);
    return {block.data(), bytes};
  }

  void keep(const Page& page) override { use_(page); }

 private:
  std::function<void(const Page&)> use_;
  std::array<Buffer<uint8_t>, 2> blocks_;
  size_t allocated_ = 0;
};

struct BlockRecord {
  size_t bytes;
  uint64_t checksum;
};

constexpr size_t kBlockAlignment = 64;

// Writes blocks one after another to a new file, each from an aligned offset. Only one page is ever in memory.
class DiskStore final : public PageStore {
 public:
  explicit DiskStore(const std::string& path) : file_(path, File::Mode::create) {}

  Span<uint8_t> allocate(size_t bytes) override { return blocks_.emplace_back(bytes); }

  void keep(const Page& page) override {
    for (const Span<const uint8_t> block : {page.dense_block(), page.sparse_block()}) {
      end_ = round_up(end_, kBlockAlignment);
      file_.write(end_, block);
      end_ += block.size();
      records_.push_back({block.size(), checksum(block)});
    }
    blocks_.clear();
  }

  const std::vector<BlockRecord>& records() const { return records_; }

 private:
  File file_;
  size_t end_ = 0;
  std::vector<BlockRecord> records_;
  std::vector<Buffer<uint8_t>> blocks_;
};

// Gives the matrix a page for each two blocks.
inline void add_pages(BinnedMatrix& matrix, size_t rows, Span<const Span<const uint8_t>> blocks) {
  const Layout& layout = matrix.layout();
  if (blocks.size() != 2 * divide_up(rows, layout.page_rows())) fail("The matrix is damaged: pages are absent.");
  for (size_t i = 0; i < blocks.size(); i += 2) {
    matrix.pages.emplace_back(layout, matrix.rows(), std::min(layout.page_rows(), rows - matrix.rows()), blocks[i],
                              blocks[i + 1]);
  }
}

// These open pages that have been held by R or in a file, and throw if they are damaged.
inline BinnedMatrix open_pages(Context& context, std::shared_ptr<const Binning> binning, size_t rows,
                               Span<const Span<const uint8_t>> blocks) {
  BinnedMatrix matrix{std::move(binning), {}, nullptr};
  add_pages(matrix, rows, blocks);
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    if (!matrix.pages[p].is_valid(matrix.layout())) fail("The matrix is damaged: page ", p + 1, " is invalid.");
  });
  return matrix;
}

inline BinnedMatrix open_pages(Context& context, std::shared_ptr<const Binning> binning, size_t rows,
                               const std::string& path, Span<const BlockRecord> records) {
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
