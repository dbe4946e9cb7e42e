#pragma once

#include <string>
#include <string_view>

namespace histboost::format {

// Base64 in its alphabet for URLs, without padding. A run of 2 to 17 zero digits is shortened to one punctuation mark,
// since small integers and round numbers are mostly zeros. JSON needs to escape none of it.
std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

}  // namespace histboost::format
