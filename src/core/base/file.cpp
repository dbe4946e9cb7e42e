#include "core/base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/base/error.h"
#include "core/base/random.h"

namespace histboost {
namespace {

int64_t modified_at(const std::string& path) {
  std::error_code ignored;  // a missing file gives a time that no file has
  return std::filesystem::last_write_time(path, ignored).time_since_epoch().count();
}

std::string scratch_path(const File& neighbour) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  return neighbour.path() + "." + std::to_string(getpid()) + "." + std::to_string(now);
}

}  // namespace

// Each step is a bijection of its lane, so no change to a single word can go unseen.
uint64_t checksum(Span<const uint8_t> bytes) {
  using Lanes = std::array<uint64_t, 4>;
  Lanes lanes{1, 2, 3, 4};
  const auto absorb = [&](const uint8_t* from, size_t count) {
    Lanes words{};
    std::memcpy(words.data(), from, count);
#pragma GCC unroll 4
    for (size_t i = 0; i < lanes.size(); ++i) {
      const uint64_t product = (lanes[i] ^ words[i]) * 0x9e3779b97f4a7c15;
      lanes[i] = product ^ (product >> 29);
    }
  };
  size_t done = 0;
  for (; done + sizeof lanes <= bytes.size(); done += sizeof lanes) absorb(&bytes[done], sizeof lanes);
  if (done < bytes.size()) absorb(&bytes[done], bytes.size() - done);
  uint64_t sum = bytes.size();
  for (const uint64_t lane : lanes) sum = Random(sum).bits(lane);
  return sum;
}

File::File(std::string path, Mode mode)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_CLOEXEC | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT | O_EXCL), 0600)) {
  if (descriptor_ < 0) fail_to(mode == Mode::read ? "open" : "create");
}

File::~File() { close(descriptor_); }

size_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_to("measure");
  return status.st_size;
}

void File::read(size_t offset, Span<uint8_t> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) fail("The cache file ", path_, " is damaged: it is too short.");
    if (count < 0 && errno != EINTR) fail_to("read");
    done += count < 0 ? 0 : count;
  }
}

void File::write(size_t offset, Span<const uint8_t> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail_to("write");
    done += count < 0 ? 0 : count;
  }
}

void File::prefetch() const {
#ifdef POSIX_FADV_WILLNEED
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_WILLNEED);
#endif
}

void File::fail_to(const char* action) const {
  fail("Could not ", action, " the cache file ", path_, ": ", std::generic_category().message(errno), ".");
}

MappedFile::MappedFile(std::string path) : File(std::move(path), Mode::read), modified_(modified_at(path_)) {
  map(size());
}

MappedFile::MappedFile(const File& neighbour, size_t size) : File(scratch_path(neighbour), Mode::create) {
  unlink(path_.c_str());
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_to("write");
  map(size);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
}

void MappedFile::map(size_t size) {
  if (size == 0) return;
  const void* memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) fail_to("map");
  bytes_ = {static_cast<const uint8_t*>(memory), size};
}

void MappedFile::check_unchanged() const {
  if (size() != bytes_.size() || modified_at(path_) != modified_) {
    fail("The cache file ", path_, " was deleted or changed while in use.");
  }
}

void MappedFile::prefetch(Span<const uint8_t> part) const { advise(part, MADV_WILLNEED); }

void MappedFile::release(Span<const uint8_t> part) const { advise(part, MADV_DONTNEED); }

void MappedFile::advise(Span<const uint8_t> part, int advice) const {
  if (part.empty()) return;
  const size_t lead = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(part.data() - lead), part.size() + lead, advice);
}

}  // namespace histboost
