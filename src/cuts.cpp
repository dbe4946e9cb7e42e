// Cuts as flat R vectors. See docs/formats.md.

#include "core/base/error.h"
#include "glue.h"

using namespace histboost;

Rcpp::List glue::write_cuts(const Cuts& cuts) {
  std::vector<double> values;
  std::vector<int> bins;
  std::vector<bool> categorical;
  std::vector<bool> sparse;
  std::vector<double> usual;
  for (const FeatureCuts& feature : cuts) {
    values.insert(values.end(), feature.values().begin(), feature.values().end());
    bins.push_back(static_cast<int>(feature.bins()));
    categorical.push_back(feature.categorical());
    sparse.push_back(feature.usual().has_value());
    usual.push_back(feature.usual().value_or(kNaN));
  }
  return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("bins") = bins,
                            Rcpp::Named("categorical") = categorical, Rcpp::Named("sparse") = sparse,
                            Rcpp::Named("usual") = usual);
}

std::shared_ptr<const Binning> glue::read_binning(const Rcpp::List& from) {
  const Span<const double> values = doubles(from["values"]);
  const Span<const int32_t> bins = integers(from["bins"]);
  const Span<const int32_t> categorical = integers(from["categorical"]);
  const Span<const int32_t> sparse = integers(from["sparse"]);
  const Span<const double> usual = doubles(from["usual"]);
  const auto require = [](bool condition) {
    if (!condition) fail("The matrix is damaged: its cuts are invalid.");
  };
  const size_t features = bins.size();
  require(features > 0 && categorical.size() == features && sparse.size() == features && usual.size() == features);
  Cuts cuts;
  const double* next = values.begin();
  for (size_t f = 0; f < features; next += bins[f++]) {
    require(static_cast<size_t>(bins[f]) <= kMostBins && bins[f] <= values.end() - next);
    cuts.emplace_back(categorical[f] != 0, std::vector<double>(next, next + bins[f]),
                      sparse[f] != 0 ? std::optional(usual[f]) : std::nullopt);
  }
  return std::make_shared<const Binning>(std::move(cuts));
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_nominal(std::vector<double> bounds) {
  for (double& bound : bounds) bound = nominal_value(bound);
  return bounds;
}
