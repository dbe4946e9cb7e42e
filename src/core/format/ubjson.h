#pragma once

#include <string_view>

#include "core/format/document.h"

namespace histboost::format {

// Writes the only dialect of Universal Binary JSON that XGBoost reads: every length has 64 bits, arrays state their
// length, and objects do not.
std::string write_ubjson(const Document& document);

// Reads any dialect, but for high-precision numbers and typed containers of anything other than numbers.
// No length is believed beyond the bytes that are left, so memory stays in proportion to them.
Document read_ubjson(std::string_view bytes);

}  // namespace histboost::format
