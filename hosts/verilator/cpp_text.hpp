// How a design's names and values read in C++.
#pragma once

#include "hosts/harness/variables.hpp"

namespace replay::verilator {

/// One identifier, as Verilator encodes it.
std::string cpp_name(std::string_view name);
/// A hierarchical name: "a__DOT__g__BRA__0__KET____DOT__x" for "a.g[0].x".
std::string cpp_path(std::string_view path);
std::string cpp_type(const HarnessVariable& variable);
/// With its quotes. A long one takes several lines.
std::string cpp_string(std::string_view bytes);

} // namespace replay::verilator
