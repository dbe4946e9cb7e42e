#pragma once

// A weighted sum of forests is a forest, so a blend of many models is one ordinary model.

#include "core/base/context.h"
#include "core/model/model.h"

namespace histboost {

// The first `rounds` of a model's trees, with their values times `weight`, for the outputs from `first_output` on.
struct BlendPart {
  Model model;
  size_t rounds;
  double weight;
  size_t first_output;
};

// The parts have the same `width` of plain features, and one tree for each output in a round. Or else they all have
// vector leaves, and a round is one tree for all the outputs.
//
// They all advance at the same pace, so the blend's first rounds have the same share of each part's trees, and are a
// smaller model. An output with fewer trees than another is made up with empty ones, spread among them.
//
// Statistics of the same inputs are taken to be the same feature, though each part has a table of its own rows. The
// caller is to fit them again to all the rows.
//
// A blend can take many megabytes, so its trees are written once, into arrays that the caller provides.
class Blend {
 public:
  // As those of a Forest.
  struct Arrays {
    int32_t *size, *output;
    double* weight;
    int32_t *left, *right, *feature, *missing_left;
    double *threshold, *value, *gain, *cover;
    int32_t *category_count, *categories;
  };

  Blend(Context& context, std::vector<BlendPart> parts, size_t width, size_t outputs);

  size_t rounds() const { return rounds_; }
  const std::vector<DerivedFeature>& derived() const { return derived_; }  // those that its trees use, once each

  // The lengths of its arrays.
  size_t trees() const { return trees_.size(); }
  size_t nodes() const { return end_.node; }
  size_t values() const { return end_.node * leaf_size_; }
  size_t categories() const { return end_.category; }

  void write(Context& context, const Arrays& to) const;

 private:
  struct Start {
    size_t node = 0;
    size_t category = 0;
  };

  struct Source {
    BlendPart part;
    std::vector<Start> starts{};     // of each tree that is taken, and one more for their end
    std::vector<size_t> used{};      // its derived features, in the order in which those trees first use them
    std::vector<int32_t> numbers{};  // for each of its features, the number in the blend
  };

  struct TakenTree {
    size_t source;
    size_t tree;
    Start to{};
  };

  static void survey(Source& source, size_t width);
  void take_in_turn(size_t in_round);
  void write_tree(size_t index, const Arrays& to) const;

  size_t leaf_size_;
  size_t rounds_ = 0;
  std::vector<Source> sources_;  // the parts, and then one that has an empty tree for each output
  std::vector<TakenTree> trees_;
  Start end_;
  std::vector<DerivedFeature> derived_;
};

}  // namespace histboost
