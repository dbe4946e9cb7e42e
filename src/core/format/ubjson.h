#pragma once

#include <functional>
#include <string_view>

#include "core/format/document.h"

namespace histboost::format {

// Writes the only dialect of Universal Binary JSON that XGBoost reads: every length has 64 bits, arrays state their
// length, and objects do not.
std::string write_ubjson(const Document& document);
// The same, into memory of ubjson_size(), or a piece at a time.
size_t ubjson_size(const Document& document);
void write_ubjson(const Document& document, char* to);
void write_ubjson(const Document& document, const std::function<void(std::string_view)>& add);

// Whether some bytes start as an object does. A marker of a length then follows the brace, as it cannot in JSON.
bool is_ubjson_object(std::string_view bytes);

// Reads any dialect, but for high-precision numbers and typed containers of anything other than numbers.
// No length is believed beyond the bytes that are left, so memory stays in proportion to them.
// The document borrows its numbers from the bytes.
Document read_ubjson(std::string_view bytes);

// The text under a key of some nested objects, each of which is the first member of the one before. It reads no
// further than that. The result is empty if there is no such text.
std::string_view find_early_text(std::string_view bytes, std::initializer_list<std::string_view> objects,
                                 std::string_view key);

}  // namespace histboost::format
