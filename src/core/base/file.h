#pragma once

#include "core/base/os.h"

namespace histboost {

// A 64-bit checksum that runs at the speed of memory. Saved files depend on it, so it must never change.
uint64_t checksum(Span<const uint8_t> bytes);

// An open cache file. Every fault is an Error that names the file and the cause.
class File {
 public:
  using Mode = os::Mode;

  File(std::string path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }
  size_t size() const;

  // Any thread may call these.
  void read(size_t offset, Span<uint8_t> bytes) const;
  void write(size_t offset, Span<const uint8_t> bytes) const;

  // Starts reading the whole file in the background.
  void prefetch() const { os::prefetch(handle_); }

 protected:
  [[noreturn]] void fail_to(const char* action) const;

  std::string path_;
  os::Handle handle_;
};

// A file that is read in place. Only the parts in use count as this process's memory, and where the system has the
// file cached, reading it copies nothing.
class MappedFile : public File {
 public:
  explicit MappedFile(std::string path);

  // A new file of this size with no name, beside `neighbour`, which is gone once this is.
  MappedFile(const File& neighbour, size_t size);

  ~MappedFile();

  Span<const uint8_t> bytes() const { return bytes_; }

  // Throws if the file has been deleted or changed since it was opened. Reading a shortened file would be a crash.
  void check_unchanged() const;

  // Hints that a part will be read soon, or not for a while. Neither changes what it holds.
  void prefetch(Span<const uint8_t> part) const { os::prefetch(part); }
  void release(Span<const uint8_t> part) const { os::release(part); }

 private:
  void map(size_t size);

  Span<const uint8_t> bytes_;
  int64_t modified_ = 0;
};

}  // namespace histboost
