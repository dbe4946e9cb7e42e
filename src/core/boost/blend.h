#pragma once

// A weighted sum of forests is a forest, so a blend of many models is one ordinary model.

#include "core/model/model.h"

namespace histboost {

// The first `rounds` of a model's trees, with their values times `weight`, for the outputs from `first_output` on.
struct BlendPart {
  Model model;
  size_t rounds;
  double weight;
  size_t first_output;
};

struct Blend {
  Forest forest;
  size_t rounds = 0;
  std::vector<DerivedFeature> derived;  // those that its trees use, once each
};

// The parts have the same `width` of plain features, and one tree for each output in a round. Or else they all have
// vector leaves, and a round is one tree for all the outputs.
//
// They all advance at the same pace, so the blend's first rounds have the same share of each part's trees, and are a
// smaller model. An output with fewer trees than another is made up with empty ones, spread among them.
//
// Statistics of the same inputs are taken to be the same feature, though each part has a table of its own rows. The
// caller is to fit them again to all the rows.
Blend blend_forests(Span<const BlendPart> parts, size_t width, size_t outputs);

}  // namespace histboost
