#pragma once

#include <memory>

#include "core/backend/backend.h"

namespace histboost::cpu {

std::unique_ptr<Backend> make_backend(Context& context);

}  // namespace histboost::cpu
