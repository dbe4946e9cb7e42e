#include "core/base/os.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace histboost::os {
namespace {

HANDLE native(Handle file) { return reinterpret_cast<HANDLE>(file); }

// `move` is ReadFile or WriteFile, which count in 32 bits.
template <class Move, class Byte>
std::optional<size_t> transfer(Move move, Handle file, size_t offset, Span<Byte> bytes) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(uint64_t{offset} >> 32);
  const auto wanted = static_cast<DWORD>(std::min(bytes.size(), size_t{1} << 30));
  DWORD count = 0;
  if (move(native(file), bytes.data(), wanted, &count, &place) || GetLastError() == ERROR_HANDLE_EOF) return count;
  return std::nullopt;
}

}  // namespace

// Others may change or delete the file, as on POSIX. R's names for files are UTF-8 from 4.2 on.
Handle open(const std::string& path, Mode mode) {
  const bool is_new = mode != Mode::read;
  return reinterpret_cast<Handle>(
      CreateFileW(std::filesystem::u8path(path).c_str(), GENERIC_READ | (is_new ? GENERIC_WRITE : 0),
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, is_new ? CREATE_NEW : OPEN_EXISTING,
                  mode == Mode::scratch ? FILE_FLAG_DELETE_ON_CLOSE : FILE_ATTRIBUTE_NORMAL, nullptr));
}

void close(Handle file) { CloseHandle(native(file)); }

std::optional<size_t> size(Handle file) {
  LARGE_INTEGER bytes;
  if (!GetFileSizeEx(native(file), &bytes)) return std::nullopt;
  return bytes.QuadPart;
}

bool resize(Handle file, size_t size) {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  return SetFileInformationByHandle(native(file), FileEndOfFileInfo, &end, sizeof end);
}

std::optional<size_t> read(Handle file, size_t offset, Span<uint8_t> bytes) {
  return transfer(ReadFile, file, offset, bytes);
}

std::optional<size_t> write(Handle file, size_t offset, Span<const uint8_t> bytes) {
  return transfer(WriteFile, file, offset, bytes);
}

// Windows keeps a view in step with writes only for a file on a local disk.
const uint8_t* map(Handle file, size_t size) {
  const HANDLE mapping = CreateFileMappingW(native(file), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) return nullptr;
  const void* view = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size);
  CloseHandle(mapping);  // the view keeps it alive
  return static_cast<const uint8_t*>(view);
}

void unmap(Span<const uint8_t> view) { UnmapViewOfFile(view.data()); }

void prefetch(Handle /*file*/) {}

void prefetch(Span<const uint8_t> part_of_view) {
  WIN32_MEMORY_RANGE_ENTRY range{const_cast<uint8_t*>(part_of_view.data()), part_of_view.size()};
  PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
}

// Unlocking pages that are not locked takes them out of the working set.
void release(Span<const uint8_t> part_of_view) {
  VirtualUnlock(const_cast<uint8_t*>(part_of_view.data()), part_of_view.size());
}

std::string last_error() { return std::system_category().message(static_cast<int>(GetLastError())); }

int64_t process_id() { return GetCurrentProcessId(); }

}  // namespace histboost::os

#endif
