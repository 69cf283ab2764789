// Reads the device code that a program loads. No driver lists a module's variables, and HIP's does not describe a
// kernel's parameters.
#pragma once

#include "models/program/parameter_loads.hpp"

#include <map>

namespace replay::program {

struct CodeObject {
    struct Kernel {
        std::uint64_t code = 0; ///< A digest of its instructions.
        bool has_parameters = false;
        std::vector<Parameter> parameters;
        Loads loads;
        // For NVIDIA's machine code, what loads_of_launch() takes.
        std::string text;
        std::uint32_t base = 0;
    };
    std::map<std::string, Kernel> kernels;
    std::vector<std::string> variables;
    std::string limit; ///< See Kind::limit. It may be empty.
};

/// Takes an ELF file, PTX, one entry of a CUDA fat binary, or an offload bundle, of which it reads the code for
/// `architecture`. Throws Error if it is none of those.
CodeObject read_code_object(std::string_view image, std::string_view architecture);

} // namespace replay::program
