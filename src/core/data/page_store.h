#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/buffer.h"
#include "core/base/file.h"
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

  Span<uint8_t> allocate(size_t bytes) override;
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

// Writes blocks one after another to a new file, each from a multiple of 64 bytes. Only one page is ever in memory.
class DiskStore final : public PageStore {
 public:
  explicit DiskStore(const std::string& path) : file_(path, File::Mode::create) {}

  Span<uint8_t> allocate(size_t bytes) override;
  void keep(const Page& page) override;

  const std::vector<BlockRecord>& records() const { return records_; }

 private:
  File file_;
  size_t end_ = 0;
  std::vector<BlockRecord> records_;
  std::vector<Buffer<uint8_t>> blocks_;
};

// These open pages that have been out of the core's hands, two blocks to a page, and throw unless they are whole.
BinnedMatrix open_pages(Context& context, std::shared_ptr<const Binning> binning, size_t rows,
                        Span<const Span<const uint8_t>> blocks);
BinnedMatrix open_pages(Context& context, std::shared_ptr<const Binning> binning, size_t rows, const std::string& path,
                        Span<const BlockRecord> records);

}  // namespace histboost
