#include "core/base/os.h"

#ifndef _WIN32

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace histboost::os {
namespace {

template <class Transfer>
std::optional<size_t> despite_signals(const Transfer& transfer) {
  while (true) {
    const ssize_t count = transfer();
    if (count >= 0) return count;
    if (errno != EINTR) return std::nullopt;
  }
}

void advise(Span<const uint8_t> part, int advice) {
  if (part.empty()) return;
  const size_t lead = reinterpret_cast<uintptr_t>(part.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(part.data() - lead), part.size() + lead, advice);
}

}  // namespace

Handle open(const std::string& path, Mode mode) {
  const int file = ::open(path.c_str(), O_CLOEXEC | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT | O_EXCL), 0600);
  if (file != kNoFile && mode == Mode::scratch) unlink(path.c_str());
  return file;
}

void close(Handle file) { ::close(file); }

std::optional<size_t> size(Handle file) {
  struct stat status {};
  if (fstat(file, &status) != 0) return std::nullopt;
  return status.st_size;
}

bool resize(Handle file, size_t size) { return ftruncate(file, static_cast<off_t>(size)) == 0; }

std::optional<size_t> read(Handle file, size_t offset, Span<uint8_t> bytes) {
  return despite_signals([&] { return pread(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

std::optional<size_t> write(Handle file, size_t offset, Span<const uint8_t> bytes) {
  return despite_signals([&] { return pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

const uint8_t* map(Handle file, size_t size) {
  const void* view = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
  return view == MAP_FAILED ? nullptr : static_cast<const uint8_t*>(view);
}

void unmap(Span<const uint8_t> view) { munmap(const_cast<uint8_t*>(view.data()), view.size()); }

void prefetch([[maybe_unused]] Handle file) {
#ifdef POSIX_FADV_WILLNEED
  posix_fadvise(file, 0, 0, POSIX_FADV_WILLNEED);
#endif
}

void prefetch(Span<const uint8_t> part_of_view) { advise(part_of_view, MADV_WILLNEED); }

void release(Span<const uint8_t> part_of_view) { advise(part_of_view, MADV_DONTNEED); }

std::string last_error() { return std::generic_category().message(errno); }

int64_t process_id() { return getpid(); }

}  // namespace histboost::os

#endif
