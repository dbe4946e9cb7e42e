#include <set>

#include "core/data/bin_rows.h"
#include "core/data/binner.h"
#include "core/data/find_cuts.h"
#include "support.h"

namespace histboost {
namespace {

FeatureCuts cuts_of(const Numbers& column, size_t max_bin, const Numbers& weights = {}) {
  Context context;
  Rows rows({column}, {{FeatureKind::number}});
  return find_cuts(context, rows.source, max_bin, weights).at(0);
}

Bin naive_bin(const FeatureCuts& cuts, double value) {
  const Numbers& values = cuts.values();
  if (cuts.categorical()) {
    const auto found = std::find(values.begin(), values.end(), value);
    return found == values.end() ? kMissingBin : found - values.begin() + 1;
  }
  if (std::isnan(value)) return kMissingBin;
  return 1 + std::count_if(values.begin() + 1, values.end(), [&](double bound) { return value >= bound; });
}

TEST(Cuts, GiveEachOfFewValuesItsOwnBin) {
  const FeatureCuts cuts = cuts_of({7, -3, kNaN, 0, 7, 0.5, -3, 7}, 256);
  EXPECT_EQ(cuts.bins(), 4U);
  const std::vector<Bin> bins{cuts.bin(kNaN), cuts.bin(-3), cuts.bin(0), cuts.bin(0.5), cuts.bin(7)};
  EXPECT_EQ(bins, (std::vector<Bin>{kMissingBin, 1, 2, 3, 4}));
}

TEST(Cuts, ShareTheRowsOrTheirWeightEvenly) {
  Numbers column = uniform_numbers(8000, 1);
  Numbers uneven;
  for (double& value : column) {
    uneven.push_back(1 + std::floor(9 * value));
    value = std::exp(20 * value);
  }
  for (const Numbers& weights : {Numbers(), uneven}) {
    const FeatureCuts cuts = cuts_of(column, 16, weights);
    ASSERT_EQ(cuts.bins(), 16U);
    Numbers sums(16);
    for (size_t i = 0; i < column.size(); ++i) sums.at(cuts.bin(column[i]) - 1) += weights.empty() ? 1 : weights[i];
    const double share = std::accumulate(sums.begin(), sums.end(), 0.0) / 16;
    for (const double sum : sums) EXPECT_NEAR(sum, share, 0.02 * share);
  }
}

TEST(Cuts, DoNotDependOnTheOrderOfTheRows) {
  Numbers column = uniform_numbers(3000, 2, -1, 1);
  const Numbers expected = cuts_of(column, 64).values();
  std::sort(column.begin(), column.end());
  EXPECT_EQ(cuts_of(column, 64).values(), expected);
}

TEST(Cuts, MustAscend) {
  EXPECT_THAT([] { FeatureCuts(false, {0, 2, 1}, {}); }, refuses("cuts are invalid"));
  EXPECT_THAT([] { FeatureCuts(false, {0, 1, kNaN}, {}); }, refuses("cuts are invalid"));
}

TEST(Cuts, AFloatsBoundaryIsTheLeastDoubleThatRoundsToIt) {
  for (const double exponent : uniform_numbers(500, 3, -80, 80)) {
    for (const double value : {std::exp(exponent), -std::exp(exponent)}) {
      const double bound = float32_boundary(value);
      EXPECT_EQ(static_cast<float>(bound), static_cast<float>(value));
      EXPECT_LT(static_cast<float>(std::nextafter(bound, -kInfinity)), static_cast<float>(value));
    }
  }
}

TEST(Binning, EveryKernelAgreesWithALinearSearch) {
  for (const size_t max_bin : {2, 5, 32, 33, 100, 256, 700}) {
    Numbers values = uniform_numbers(1000, max_bin, -5, 5);
    const FeatureCuts cuts = cuts_of(values, max_bin);
    values.insert(values.begin(), {kNaN, kInfinity, -kInfinity, 1e300, -0.0});
    for (const double bound : cuts.values()) values.insert(values.begin(), {bound, std::nextafter(bound, -kInfinity)});
    std::vector<Bin> expected;
    for (const double value : values) expected.push_back(naive_bin(cuts, value));

    for (const Simd simd : {Simd::portable, std::min(Simd::vectors, best_simd()), best_simd()}) {
      std::vector<Bin> bins(values.size());
      Binner(cuts, values.size(), simd).bin(values, bins.data());
      EXPECT_EQ(bins, expected) << max_bin << " bins, with instruction set " << static_cast<int>(simd);
    }
  }
}

TEST(Binning, PagesHoldEachRowsBinInEveryKindOfStorage) {
  Context context({2});
  Rows rows = mixed_rows(0, kMostPageRows + 77, FeatureKind::code);
  Numbers fine(300);
  std::iota(fine.begin(), fine.end(), -150);
  for (double& bound : fine) bound /= 100;
  const Cuts cuts{{false, fine, {}}, {false, {0, 0.3, 0.6}, kNaN}, {true, {4, 0, 2}, {}}};
  const BinnedMatrix matrix = bin_matrix(context, rows.source, rows.size(), cuts, "");
  ASSERT_EQ(matrix.pages.size(), 2U);

  std::set<Storage> storages;
  for (const Column& column : matrix.layout().columns()) {
    storages.insert(column.storage);
    std::vector<Bin> bins(rows.size(), column.default_bin);
    for (const Page& page : matrix.pages) {
      Bin* own = &bins[page.first_row()];
      if (column.storage == Storage::sparse) {
        for (const SparseEntry entry : page.entries(column)) own[entry.row] = entry.bin;
      } else {
        for (size_t row = 0; row < page.rows(); ++row) own[row] = page.dense_bin(column, row);
      }
    }
    for (size_t row = 0; row < rows.size(); row += row < kMostPageRows ? 13 : 1) {
      ASSERT_EQ(bins[row], naive_bin(cuts[column.feature], rows.columns[column.feature][row])) << "row " << row;
    }
  }
  EXPECT_EQ(storages.size(), 3U);
}

}  // namespace
}  // namespace histboost
