// libFuzzer targets for the readers that need no R. A reader may refuse its input with an Error, and in no other way.
// What it accepts must keep the promises in its header.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <sstream>

#include "core/base/error.h"
#include "core/data/batch.h"
#include "core/data/libsvm.h"
#include "core/data/page_store.h"
#include "core/data/sparse_rows.h"
#include "core/format/json.h"
#include "core/format/ubjson.h"
#include "core/model/file/parts.h"

namespace histboost {
namespace {

void expect(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "A promise is broken: %s.\n", promise);
  std::abort();
}

template <class Read>
auto unless_refused(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool same_document(const format::Document& a, const format::Document& b) {
  const auto same_as_b = [&](const auto& own) {
    using Kind = std::decay_t<decltype(own)>;
    const Kind& other = std::get<Kind>(b.value);
    if constexpr (std::is_same_v<Kind, format::Object>) {
      if (own.keys != other.keys) return false;
    }
    if constexpr (std::is_same_v<Kind, format::Object> || std::is_same_v<Kind, format::Array>) {
      return std::equal(own.items.begin(), own.items.end(), other.items.begin(), other.items.end(), same_document);
    } else if constexpr (std::is_same_v<Kind, format::Numbers>) {
      return own.form() == other.form() && own.type() == other.type() && own.bytes() == other.bytes();
    } else {
      return own == other;
    }
  };
  return a.value.index() == b.value.index() && std::visit(same_as_b, a.value);
}

void fuzz_ubjson(std::string_view input) {
  const auto document = unless_refused([&] { return format::read_ubjson(input); });
  if (!document) return;
  expect(same_document(format::read_ubjson(format::write_ubjson(*document)), *document),
         "what is written is read back");
}

void fuzz_json(std::string_view input) {
  const auto document = unless_refused([&] { return format::read_json(input); });
  if (!document) return;
  const std::string bytes = format::write_ubjson(*document);
  expect(unless_refused([&] { return format::read_ubjson(bytes); }).has_value(), "a document is within the limits");
}

// The input is tried both as a model's file, and as the text of an exact state.
void fuzz_model_file(std::string_view input) {
  using namespace model_file;
  auto model = unless_refused([&] { return load_model(input); });
  if (!model) model = unless_refused([&] { return read_native(input).model; });
  const auto saved = !model ? std::nullopt : unless_refused([&] { return model->check_whole(), save_model(*model); });
  if (saved) expect(save_model(load_model(*saved)) == *saved, "a model that is saved comes back the same");
}

std::string write_libsvm(const LibsvmRows& rows) {
  std::ostringstream text;
  text.precision(17);
  for (size_t row = 0; row < rows.labels.size(); ++row) {
    text << rows.labels[row];
    if (!rows.weights.empty()) text << ':' << rows.weights[row];
    if (!rows.query_ids.empty()) text << " qid:" << rows.query_ids[row];
    for (int32_t i = rows.starts[row]; i < rows.starts[row + 1]; ++i)
      text << ' ' << rows.columns[i] << ':' << rows.values[i];
    text << '\n';
  }
  return text.str();
}

void fuzz_libsvm(std::string_view input) {
  const auto base = static_cast<IndexBase>(input.size() % 3);
  const auto rows = unless_refused([&] { return parse_libsvm({input.data(), input.size()}, base); });
  if (!rows) return;
  const size_t count = rows->labels.size();
  check_table(
      {count, static_cast<size_t>(rows->n_features), SparseLines{true, rows->starts, rows->columns, rows->values}});
  expect(rows->weights.empty() || rows->weights.size() == count, "every row has a weight, or none");
  expect(rows->query_ids.empty() || rows->query_ids.size() == count, "every row has a qid, or none");

  const std::string text = write_libsvm(*rows);
  const LibsvmRows again = parse_libsvm(text, IndexBase::zero);
  expect(again.n_features == rows->n_features && write_libsvm(again) == text, "rows that are written are read back");
}

Cuts take_cuts(FuzzedDataProvider& input) {
  Cuts cuts;
  for (int left = input.ConsumeIntegralInRange(1, 6); left > 0; --left) {
    std::vector<double> values(input.PickValueInArray({1, 2, 7, 254, 255, 256, 300}));
    for (size_t bin = 0; bin < values.size(); ++bin) values[bin] = static_cast<double>(bin);
    const bool categorical = input.ConsumeBool();
    cuts.emplace_back(categorical, std::move(values), input.PickValueInArray<std::optional<double>>({{}, 0, 3, kNaN}));
  }
  return cuts;
}

// Bytes from the input, and then zeros, which are valid. So the search starts from whole pages, and works outwards.
std::vector<uint8_t> take_block(FuzzedDataProvider& input, size_t valid_size) {
  const size_t size = input.ConsumeBool() ? input.ConsumeIntegralInRange<size_t>(0, valid_size + 64) : valid_size;
  std::vector<uint8_t> block(size);
  if (size > 0) input.ConsumeData(block.data(), input.ConsumeIntegralInRange<size_t>(0, size));
  return block;
}

void read_every_bin(Context& context, const BinnedMatrix& matrix) {
  find_missing(context, matrix);
  for (const Page& page : matrix.pages) {
    for (const Column& column : matrix.layout().columns()) {
      if (column.storage == Storage::sparse) continue;
      Bin highest = 0;
      for (size_t row = 0; row < page.rows(); ++row) highest = std::max(highest, page.dense_bin(column, row));
      expect(highest <= column.bins, "a dense bin is in range");
    }
  }
  if (matrix.layout().columns(Storage::sparse).empty()) return;
  const SparseRows rows(context, matrix);
  const auto is_slot = [&](uint32_t slot) { return slot < matrix.layout().slots(); };
  expect(std::all_of(rows.slots(), rows.slots() + rows.entries(), is_slot), "a sparse bin is in range");
}

std::vector<uint8_t> bytes_of(const BinnedMatrix& matrix) {
  std::vector<uint8_t> bytes;
  for (const Page& page : matrix.pages) {
    for (const auto block : {page.dense_block(), page.sparse_block()})
      bytes.insert(bytes.end(), block.begin(), block.end());
  }
  return bytes;
}

// The same blocks go through memory, where the sanitizer sees their ends, and through a file with true checksums.
void fuzz_pages(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  Context context;
  const auto binning = std::make_shared<const Binning>(take_cuts(input));
  const Layout& layout = binning->layout;
  const size_t full_pages = input.ConsumeIntegral<uint8_t>() == 0x77 ? 1 : 0;  // seldom, since they are slow
  const size_t rows = full_pages * layout.page_rows() + input.ConsumeIntegral<uint8_t>();

  const std::string path = "pages";
  std::remove(path.c_str());
  DiskStore store(path);
  std::vector<std::vector<uint8_t>> blocks;
  for (size_t first = 0; first < rows; first += layout.page_rows()) {
    const size_t page_rows = std::min(layout.page_rows(), rows - first);
    blocks.push_back(take_block(input, Page::dense_bytes(layout, page_rows)));
    blocks.push_back(take_block(input, (layout.columns(Storage::sparse).size() + 1) * sizeof(uint32_t)));
    store.keep(Page(layout, first, page_rows, blocks.end()[-2], blocks.back()));
  }
  const std::vector<Span<const uint8_t>> views(blocks.begin(), blocks.end());
  std::vector<BlockRecord> records = store.records();
  size_t stated_rows = rows;
  const auto open_both = [&] {
    const auto in_memory = unless_refused([&] { return open_pages(context, binning, stated_rows, views); });
    const auto on_disk = unless_refused([&] { return open_pages(context, binning, stated_rows, path, records); });
    if (in_memory) read_every_bin(context, *in_memory);
    if (on_disk) read_every_bin(context, *on_disk);
    if (in_memory && on_disk) expect(bytes_of(*in_memory) == bytes_of(*on_disk), "pages come back from disk the same");
    return in_memory.has_value() == on_disk.has_value();
  };
  expect(open_both(), "memory and disk accept the same pages");

  if (input.ConsumeBool()) stated_rows = input.ConsumeIntegral<size_t>();
  for (BlockRecord& record : records) record.bytes += input.ConsumeBool() ? input.ConsumeIntegral<size_t>() : 0;
  if (input.remaining_bytes() > 0) open_both();
}

}  // namespace
}  // namespace histboost

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace histboost;
  static const std::map<std::string, void (*)(std::string_view)> targets{{"ubjson", fuzz_ubjson},
                                                                         {"json", fuzz_json},
                                                                         {"model_file", fuzz_model_file},
                                                                         {"libsvm", fuzz_libsvm},
                                                                         {"pages", fuzz_pages}};
  static const auto target = targets.at(std::getenv("FUZZ_TARGET"));
  target({bytes, size});
  return 0;
}
