#pragma once

#include <string>

namespace replay::machine {

/// The whole machine for a GPU, to follow the prelude of generated code.
std::string device_source();

} // namespace replay::machine
