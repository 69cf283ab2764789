#pragma once

#include "runtime/model/model.hpp"

namespace replay {

/// Makes a model from its kind and its stored form. Throws Error for an unknown kind or bytes that are not valid.
std::shared_ptr<const Model> load_model(std::string_view kind, std::string_view stored_form);

} // namespace replay
