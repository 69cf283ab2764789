#pragma once

#include "design/netlist/netlist.hpp"
#include "hosts/dpi/dpi_code.hpp"

#include <filesystem>

namespace replay::dpi {

/// By its name: a C or C++ source, an object, or a library.
bool is_dpi_file(const std::filesystem::path& path);

struct DpiFiles {
    std::vector<std::filesystem::path> files;
    std::vector<std::filesystem::path> include_dirs;
    std::vector<std::string> flags; ///< For the compiler and the linker.
};

/// Compiles, links and loads the files for a design, through the compile cache. They stay loaded. A design that is not
/// trusted may be a stranger's, so it can call only what those files define, and the maths of the C library.
std::unique_ptr<DpiCode> load_dpi_code(const Netlist& netlist, const DpiFiles& given, bool is_trusted);

} // namespace replay::dpi
