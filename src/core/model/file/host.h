#pragma once

// Reads the data that R keeps beside a model. Each of its values is an object of its `type`, its `values`, and the
// attributes that go `with` it. See docs/formats.md.

#include "core/model/file/model_file.h"

namespace histboost::model_file {

// An entry of a named list. It does not exist if the list has none, or is no list.
format::Field host_entry(const format::Field& list, std::string_view name);

}  // namespace histboost::model_file
