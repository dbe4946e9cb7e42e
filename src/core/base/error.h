#pragma once

#include <sstream>
#include <stdexcept>

namespace histboost {

// A fault that the user can act on. The message reaches them as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

}  // namespace histboost
