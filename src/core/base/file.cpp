#include "core/base/file.h"

#include <array>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <system_error>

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
  return neighbour.path() + "." + std::to_string(os::process_id()) + "." + std::to_string(now);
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

File::File(std::string path, Mode mode) : path_(std::move(path)), handle_(os::open(path_, mode)) {
  if (handle_ == os::kNoFile) fail_to(mode == Mode::read ? "open" : "create");
}

File::~File() { os::close(handle_); }

size_t File::size() const {
  const std::optional<size_t> bytes = os::size(handle_);
  if (!bytes) fail_to("measure");
  return *bytes;
}

void File::read(size_t offset, Span<uint8_t> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const std::optional<size_t> count = os::read(handle_, offset + done, bytes.subspan(done, bytes.size() - done));
    if (!count) fail_to("read");
    if (*count == 0) fail("The cache file ", path_, " is damaged: it is too short.");
    done += *count;
  }
}

void File::write(size_t offset, Span<const uint8_t> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const std::optional<size_t> count = os::write(handle_, offset + done, bytes.subspan(done, bytes.size() - done));
    if (!count) fail_to("write");
    done += *count;
  }
}

void File::fail_to(const char* action) const {
  fail("Could not ", action, " the cache file ", path_, ": ", os::last_error(), ".");
}

MappedFile::MappedFile(std::string path) : File(std::move(path), Mode::read), modified_(modified_at(path_)) {
  map(size());
}

MappedFile::MappedFile(const File& neighbour, size_t size) : File(scratch_path(neighbour), Mode::scratch) {
  if (!os::resize(handle_, size)) fail_to("write");
  map(size);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) os::unmap(bytes_);
}

void MappedFile::map(size_t size) {
  if (size == 0) return;
  const uint8_t* view = os::map(handle_, size);
  if (view == nullptr) fail_to("map");
  bytes_ = {view, size};
}

void MappedFile::check_unchanged() const {
  if (size() != bytes_.size() || modified_at(path_) != modified_) {
    fail("The cache file ", path_, " was deleted or changed while in use.");
  }
}

}  // namespace histboost
