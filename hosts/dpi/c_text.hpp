// The C that a design's DPI code is compiled and linked with. The names in it have been checked: see is_valid().
#pragma once

#include "design/netlist/boundary.hpp"

namespace replay::dpi {

/// Declares the imports and the exports, as Verilator's V<top>__Dpi.h does.
std::string declarations(const Boundary& boundary);

/// Defines the exports. It is both C and C++.
std::string export_stubs(const Boundary& boundary);

} // namespace replay::dpi
