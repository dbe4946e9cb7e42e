// Uses what the core asks of the system, and each set of its kernels, and prints results that must be the same
// everywhere.

#include <cstdio>
#include <filesystem>
#include <iostream>

#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/random.h"
#include "core/boost/predictor.h"
#include "core/group/group.h"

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

// Columns of smooth, few-valued and missing numbers, and a factor.
std::vector<std::vector<double>> make_columns(size_t rows) {
  std::vector<std::vector<double>> columns(8, std::vector<double>(rows));
  for (size_t j = 0; j < columns.size(); ++j) {
    for (size_t row = 0; row < rows; ++row) {
      const double u = Random(j).uniform(row);
      columns[j][row] = j < 2 ? std::floor(u * 40) : (j == 2 && u < 0.1 ? kNaN : u);
    }
  }
  return columns;
}

// Trains, predicts and explains. GCC aligns a thread's stack only to 16 bytes, so there are several threads.
void show_model(Simd simd, const Params& params) {
  constexpr size_t kRows = 20000;
  const std::vector<std::vector<double>> columns = make_columns(kRows);
  std::vector<DenseColumn> cells;
  for (const std::vector<double>& column : columns) cells.emplace_back(column.data());
  std::vector<double> labels(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    labels[row] = (static_cast<int>(columns[0][row]) % 3 == 0) != (columns[3][row] > columns[4][row]);
  }
  Schema schema{std::vector(columns.size(), FeatureKind::number)};
  schema.kinds[0] = FeatureKind::code;
  TableSource table({kRows, columns.size(), cells}, schema);

  Context context({4, simd});
  Group group({4, simd}, {Model{params, schema}, {{"the probe", {kRows, labels}, &table}}, {0}});
  std::vector<double> results = group.update(10);
  Predictor predictor(group.model());
  for (const auto kind : {PredictRequest::Kind::responses, PredictRequest::Kind::contributions}) {
    std::vector<double> values(kRows * predictor.columns({kind}));
    table.reset();
    predictor.predict(context, {kind}, *table.next(), values);
    results.insert(results.end(), values.begin(), values.end());
  }
  std::cout << "simd " << static_cast<int>(simd) << "   " << checksum(as_bytes(Span<const double>(results))) << "\n";
}

}  // namespace

int main() {
  for (const Params& params : {Params{{"objective", "binary:logistic"}, {"eval_metric", "auc"}, {"max_depth", 8}},
                               Params{{"objective", "multi:softprob"}, {"num_class", 2}, {"alpha", 1}},
                               Params{{"objective", "count:poisson"}, {"subsample", 0.5}, {"eval_metric", "rmse"}}}) {
    for (int simd = 0; simd <= static_cast<int>(best_simd()); ++simd) show_model(static_cast<Simd>(simd), params);
  }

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
