#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/base/context.h"
#include "core/data/cuts.h"
#include "core/data/layout.h"
#include "core/data/page.h"

namespace histboost {

// Cuts with the layout that follows from them.
struct Binning {
  explicit Binning(Cuts from) : cuts(std::move(from)), layout(cuts) {}

  Cuts cuts;
  Layout layout;
};

// Rows in the only form that the back ends read. The pages are borrowed, and all but the last are full.
struct BinnedMatrix {
  std::shared_ptr<const Binning> binning;
  std::vector<Page> pages;

  const Cuts& cuts() const { return binning->cuts; }
  const Layout& layout() const { return binning->layout; }
  size_t rows() const { return pages.empty() ? 0 : pages.back().first_row() + pages.back().rows(); }
};

// For each feature, whether any row lacks it.
std::vector<uint8_t> find_missing(Context& context, const BinnedMatrix& matrix);

}  // namespace histboost
