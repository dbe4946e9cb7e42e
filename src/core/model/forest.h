#pragma once

#include <functional>
#include <vector>

#include "core/base/span.h"
#include "core/tree/tree.h"

namespace histboost {

// An array that borrows its values until it is changed, and only then copies them.
template <class T>
class CowArray {
 public:
  CowArray() = default;
  CowArray(Span<const T> borrowed) : borrowed_(borrowed) {}

  Span<const T> view() const { return borrowed_.empty() ? Span<const T>(owned_) : borrowed_; }
  size_t size() const { return view().size(); }
  const T& operator[](size_t i) const { return view()[i]; }

  std::vector<T>& edit() {
    if (!borrowed_.empty()) owned_.assign(borrowed_.begin(), borrowed_.end());
    borrowed_ = {};
    return owned_;
  }

 private:
  Span<const T> borrowed_;
  std::vector<T> owned_;
};

// Whether any of some nodes splits by a set of categories, given their `category_count`.
bool has_sets(Span<const int32_t> category_counts);

// A model's trees as flat arrays, laid out as R keeps them (docs/formats.md), so that it can read R's in place.
// Trees go in and come out as Tree objects. The arrays may have been saved or edited, so each is checked on its way
// out.
class Forest {
 public:
  struct Arrays {
    CowArray<int32_t> size, output;  // these three by tree
    CowArray<double> weight;
    CowArray<int32_t> left, right, feature, missing_left;  // the rest by node, a tree after another
    CowArray<double> threshold, value, gain, cover;
    CowArray<int32_t> category_count, categories;
  };

  Forest() = default;
  // Throws unless the arrays' lengths agree.
  Forest(Arrays arrays, size_t features, size_t outputs);
  Forest(size_t features, size_t outputs) : features_(features), outputs_(outputs) {}

  size_t size() const { return arrays_.size.size(); }
  const Arrays& arrays() const { return arrays_; }
  size_t first_node(size_t tree) const { return starts_.at(tree).node; }  // in the arrays; size() gives their end
  size_t leaf_size() const { return size() == 0 ? 1 : arrays_.value.size() / arrays_.left.size(); }
  Span<const double> weights() const { return arrays_.weight.view(); }

  Tree operator[](size_t index) const;
  // Visits the trees from `first` up to `end`, through one Tree that lasts only for each call.
  void for_each(size_t first, size_t end, const std::function<void(Tree&)>& visit) const;
  Forest slice(Span<const int32_t> trees) const;  // borrows from this forest, if the trees follow each other
  // Throws unless a tree is sound. The three functions above do this themselves.
  void check(size_t index) const;

  void reserve(size_t nodes);
  void append(const Tree& tree);
  void set_weight(size_t index, double weight) { arrays_.weight.edit()[index] = weight; }

 private:
  struct Start {
    size_t node;
    size_t category;
  };

  void read(size_t index, Tree& tree) const;

  Arrays arrays_;
  size_t features_ = 0;
  size_t outputs_ = 0;
  std::vector<Start> starts_{{0, 0}};  // of each tree, and one more for the end
};

}  // namespace histboost
