#include "core/cpu/levels.h"

#include <algorithm>

namespace histboost::cpu {

void Levels::reserve(size_t nodes) {
  constexpr size_t kUsualLevels = 8;
  const size_t splits = std::min(nodes / 2, kMostPlaces);
  outlines_.reserve(kUsualLevels);
  tables_.reserve((kUsualLevels * kSliceEntries + splits) * Level::table_count + kMostEntries);
  tables_.resize(kMostEntries);
  lines_.reserve(splits);
}

void Levels::add(size_t first_place, Span<const Step> steps, Span<uint8_t> picks, Simd simd) {
  Outline outline{static_cast<uint8_t>(first_place), static_cast<uint8_t>(steps.size()), false, 0};
  const size_t entries = round_up(steps.size(), kSliceEntries);
  const size_t start = tables_.size() - kMostEntries;
  tables_.resize(tables_.size() + entries * Level::table_count);
  uint8_t* tables = &tables_[start];
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto [test, left, is_split] = steps[i];
    tables[Level::masks * entries + i] = test.mask;
    tables[Level::last_lefts * entries + i] = static_cast<uint8_t>(test.last_left);
    tables[Level::lefts * entries + i] = left;
    if (!is_split) continue;
    uint8_t& pick = picks[test.line];  // counted from one
    if (pick == 0) {
      lines_.push_back(static_cast<uint32_t>(test.line * kLineBytes));
      pick = ++outline.lines;
    }
    tables[Level::picks * entries + i] = static_cast<uint8_t>(pick - 1 + 128 * test.missing_right);
    outline.has_masks |= test.mask != UINT8_MAX;
  }
  for (size_t i = lines_.size() - outline.lines; i < lines_.size(); ++i) picks[lines_[i] / kLineBytes] = 0;
  for (size_t t = 0; t < Level::table_count; ++t) prepare_table(simd, tables + t * entries, entries);
  outlines_.push_back(outline);
}

void Levels::find_places(const int8_t* lines, size_t rows, uint8_t* places, Simd simd) const {
  std::fill_n(places, round_up(rows, kStripRows), 0);
  const uint8_t* tables = tables_.data();
  const uint32_t* starts = lines_.data();
  for (const Outline outline : outlines_) {
    const Level level{outline.first_place, outline.nodes, outline.has_masks, tables, {starts, outline.lines}};
    descend(level, lines, rows, places, simd);
    tables += level.entries() * Level::table_count;
    starts += outline.lines;
  }
}

}  // namespace histboost::cpu
