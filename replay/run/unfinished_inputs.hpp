#pragma once

#include "runtime/engine.hpp"
#include "runtime/model/inputs.hpp"

namespace replay {

/// A line for each step at which a peripheral's script, file or schedule stands in some instances. It leaves out
/// instances that have failed.
std::vector<std::string> unfinished_inputs(const ModelInputs& inputs, Engine& engine);

} // namespace replay
