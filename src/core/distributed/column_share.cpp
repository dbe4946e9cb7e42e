#include "core/distributed/column_share.h"

#include <algorithm>

#include "core/base/buffer.h"
#include "core/collective/message.h"

namespace histboost::distributed {
namespace {

Bin bin_at(const Page& page, const Column& column, size_t row) {
  if (column.storage != Storage::sparse) return page.dense_bin(column, row);
  const Span<const SparseEntry> entries = page.entries(column);
  const auto* found =
      std::partition_point(entries.begin(), entries.end(), [row](SparseEntry entry) { return entry.row < row; });
  return found != entries.end() && found->row == row ? found->bin : column.default_bin;
}

}  // namespace

ColumnShare::ColumnShare(Context& context, Communicator ranks, const BinnedMatrix& matrix)
    : context_(context), ranks_(ranks), matrix_(matrix) {
  Message own;
  for (const FeatureCuts& cuts : matrix.cuts()) own.put(cuts.categorical(), cuts.values());
  for (const Bytes part : ranks.gather("sharing cuts", own.bytes())) {
    firsts_.push_back(all_cuts_.size());
    for (MessageReader theirs(part); !theirs.is_done();) {
      bool categorical = false;
      std::vector<double> values;
      theirs.take(categorical, values);
      all_cuts_.emplace_back(categorical, std::move(values), std::nullopt);
    }
  }
}

size_t ColumnShare::owner_of(int32_t feature) const {
  return std::upper_bound(firsts_.begin(), firsts_.end(), static_cast<size_t>(feature)) - firsts_.begin() - 1;
}

void ColumnShare::partition_rows(Span<const RowPartition> partitions, Span<const uint32_t> sets, Span<int32_t> nodes,
                                 Span<uint8_t> sides) const {
  struct NodeSplit {
    const RowPartition* partition = nullptr;
    size_t owner = SIZE_MAX;
  };
  std::vector<NodeSplit> splits(
      partitions[partitions.size() - 1].left);  // by node: children are numbered after all others
  for (const RowPartition& partition : partitions)
    splits[partition.node] = {&partition, owner_of(partition.rule.feature)};
  const auto split_of = [&](size_t row) {
    return static_cast<size_t>(nodes[row]) < splits.size() ? splits[nodes[row]] : NodeSplit();
  };

  context_.parallel_for(matrix_.pages.size(), [&](size_t p, int) {
    const PageLease page(matrix_, p);
    for (size_t i = 0, row = page->first_row(); i < page->rows(); ++i, ++row) {
      const NodeSplit split = split_of(row);
      if (split.partition == nullptr || split.owner != ranks_.rank()) continue;
      const Rule& rule = split.partition->rule;
      const Column& column = matrix_.layout().column_of(rule.feature - first_feature());
      sides[row] = rule.goes_right(bin_at(*page, column, i), sets.data());
    }
  });

  // Every rank knows which rank owns each row's split, so each sends bits for its own rows alone.
  std::vector<uint32_t> bits(bit_words(rows()));
  uint32_t count = 0;
  for (size_t row = 0; row < rows(); ++row) {
    if (split_of(row).owner != ranks_.rank()) continue;
    bits[count / 32] |= uint32_t{sides[row]} << (count % 32);
    ++count;
  }
  const std::vector<Bytes> parts = ranks_.gather("dividing rows", as_bytes<uint32_t>({bits.data(), bit_words(count)}));
  std::vector<uint32_t> read(ranks_.size());
  for (size_t row = 0; row < rows(); ++row) {
    const NodeSplit split = split_of(row);
    if (split.partition == nullptr) continue;
    sides[row] = has_bit(from_bytes<uint32_t>(parts[split.owner]).data(), read[split.owner]++);
    nodes[row] = split.partition->left + sides[row];
  }
}

void ColumnShare::find_leaves(const BinnedForest& forest, int32_t root, Span<int32_t> leaves) const {
  std::fill(leaves.begin(), leaves.end(), 0);
  const Buffer<uint8_t> sides(rows());
  std::vector<int32_t> reached{root};  // the rows hold indices into this list
  for (size_t next = 0;;) {
    std::vector<RowPartition> level;
    for (const size_t end = reached.size(); next < end; ++next) {
      const BinnedNode& node = forest.nodes[reached[next]];
      if (node.is_leaf()) continue;
      level.push_back({static_cast<int32_t>(next), static_cast<int32_t>(reached.size()), node.rule});
      reached.insert(reached.end(), {node.left, node.right});
    }
    if (level.empty()) break;
    partition_rows(level, forest.sets, leaves, sides);
  }
  for (int32_t& leaf : leaves) leaf = reached[leaf];
}

}  // namespace histboost::distributed
