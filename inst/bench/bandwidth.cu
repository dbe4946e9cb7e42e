// Prints the speed of copies from pinned host memory to the GPU, in GB/s.

#include <chrono>
#include <iostream>

int main() {
  constexpr size_t kBytes = size_t{256} << 20;
  constexpr int kCopies = 20;
  void* host = nullptr;
  void* device = nullptr;
  if (cudaMallocHost(&host, kBytes) != cudaSuccess || cudaMalloc(&device, kBytes) != cudaSuccess) return 1;
  cudaMemcpy(device, host, kBytes, cudaMemcpyHostToDevice);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCopies; ++i) cudaMemcpy(device, host, kBytes, cudaMemcpyHostToDevice);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << kCopies * kBytes / seconds.count() / 1e9 << '\n';
}
