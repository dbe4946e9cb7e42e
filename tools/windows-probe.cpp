// Uses what src/core/base asks of the system, and prints results that must be the same on every one.

#include <cstdio>
#include <filesystem>
#include <iostream>

#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/random.h"

using namespace histboost;

namespace {

// Up to the system's own words for the cause.
template <class Work>
void show_refusal(const Work& work) {
  try {
    work();
    std::cout << "accepted\n";
  } catch (const Error& error) {
    const std::string message = error.what();
    std::cout << message.substr(0, message.find(':')) << "\n";
  }
}

}  // namespace

int main() {
  Context context({4, Simd::portable});
  const Buffer<double> values(1 << 20);
  context.parallel_for(values.size(), [&](size_t i, int) {
    const double x = static_cast<double>(Random(1).bits(i) >> 11) * 0x1p-47;
    values[i] = math::exp(x - 32) + math::log(x);
  });
  const Span<uint8_t> bytes(reinterpret_cast<uint8_t*>(values.data()), values.size() * sizeof(double));
  std::cout << "computed " << checksum(bytes) << "\n";
  show_refusal([&] { context.parallel_for(100, [](size_t i, int) { i == 77 ? fail("A task failed") : void(); }); });

  const auto write_all = [&](const File& file, size_t offset) {
    context.parallel_blocks(bytes.size(), 70001, [&](size_t begin, size_t end, int) {
      file.write(offset + begin, bytes.subspan(begin, end - begin));
    });
  };
  std::filesystem::remove_all("cache");
  std::filesystem::create_directory("cache");
  write_all(File("cache/pages", File::Mode::create), 0);
  show_refusal([] { File("cache/pages", File::Mode::create); });
  show_refusal([] { File("cache/absent", File::Mode::read); });
  {
    const MappedFile pages("cache/pages");
    pages.prefetch(pages.bytes().subspan(5, 100000));
    pages.release(pages.bytes());
    std::cout << "mapped   " << checksum(pages.bytes()) << "\n";
    pages.read(0, bytes);
    std::cout << "read     " << checksum(bytes) << "\n";
    show_refusal([&] { pages.read(1, bytes); });

    constexpr size_t kFar = size_t{5} << 30;  // beyond 32 bits
    const MappedFile scratch(pages, kFar + bytes.size());
    write_all(scratch, kFar);
    std::cout << "scratch  " << checksum(scratch.bytes().subspan(kFar, bytes.size())) << "\n";

    show_refusal([&] { pages.check_unchanged(); });
    std::remove("cache/pages");  // which Windows may put off until the file is closed
  }
  std::cout << (std::filesystem::is_empty("cache") ? "nothing is left\n" : "files are left\n");
}
