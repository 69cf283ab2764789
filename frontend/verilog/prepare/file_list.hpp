#pragma once

#include "frontend/verilog/frontend.hpp"

namespace replay {

/// Sources with their file lists read.
struct Inputs {
    Sources sources;
    std::vector<std::filesystem::path> library_files;
    std::vector<std::string> lists_read; ///< And the C sources that were left out.
    std::vector<std::string> library_extensions{".v", ".sv"};
    std::vector<std::string> warnings;
};

/// Files from lists come before the others. What `sources` defines wins over the lists.
Inputs read_file_lists(const Sources& sources);

} // namespace replay
