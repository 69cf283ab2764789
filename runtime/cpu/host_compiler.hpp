#pragma once

#include "kernels/emit/kernel.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace replay {

/// An instruction set for generated C++.
struct HostIsa {
    std::string flag;        ///< For the compiler; empty for its default.
    std::uint32_t group = 4; ///< The lanes in one vector register.
    bool phased = false;     ///< Whether it also runs kernels::phased_group.
};

/// Those that this processor runs, the best first. The last runs anywhere.
std::vector<HostIsa> host_isas();

std::string processor_name();

/// The compiler's description, or why there is none.
std::string host_compiler_status();
bool has_host_compiler();

/// The C++ compiler: $REPLAY_CXX, or else the first of c++, g++ and clang++ on PATH. $REPLAY_CXXFLAGS adds flags.
class HostCompiler {
public:
    /// Throws Error if there is none, or it is too old for the generated code.
    explicit HostCompiler(const HostIsa& isa);

    std::string description() const;
    bool is_gcc() const { return is_gcc_; }
    /// The program and its flags, for other source than a design's.
    std::vector<std::string> command() const {
        std::vector words{program_};
        words.insert(words.end(), flags_.begin(), flags_.end());
        return words;
    }
    bool has_built(const kernels::Kernel& kernel) const;
    /// The bytes of this kernel's shared library, through the compile cache.
    std::string build(const kernels::Kernel& kernel) const;

private:
    std::string compile(const kernels::Kernel& kernel) const;
    std::string recipe(const kernels::Kernel& kernel) const;
    void run(std::vector<std::string> arguments, const std::filesystem::path& folder) const;

    std::string program_;
    std::string version_;
    bool is_gcc_ = false;
    std::vector<std::string> flags_;
};

} // namespace replay
