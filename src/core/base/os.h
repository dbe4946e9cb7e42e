#pragma once

// What cache files ask of the operating system, for POSIX and for Windows. Nothing here throws: last_error() gives the
// cause of a failure.

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/span.h"

namespace histboost::os {

#ifdef _WIN32
using Handle = intptr_t;
#else
using Handle = int;
#endif
constexpr Handle kNoFile = -1;

enum class Mode {
  read,
  create,  // a new file, private to its owner where the system has permissions of the POSIX kind
  scratch  // the same, but it is gone once it is closed, however the process ends
};

Handle open(const std::string& path, Mode mode);
void close(Handle file);

std::optional<size_t> size(Handle file);
bool resize(Handle file, size_t size);

// These move some of the bytes and return how many, which is none at the end of a file. Threads may share a handle.
std::optional<size_t> read(Handle file, size_t offset, Span<uint8_t> bytes);
std::optional<size_t> write(Handle file, size_t offset, Span<const uint8_t> bytes);

// A view for reading, which sees later writes to the file. Null on failure.
const uint8_t* map(Handle file, size_t size);
void unmap(Span<const uint8_t> view);

// Hints, which the system may ignore.
void prefetch(Handle file);
void prefetch(Span<const uint8_t> part_of_view);
void release(Span<const uint8_t> part_of_view);

std::string last_error();
int64_t process_id();

}  // namespace histboost::os
