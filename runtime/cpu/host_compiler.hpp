#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace replay {

/// An instruction set for generated C++.
struct HostIsa {
    std::string flag;        ///< For the compiler; empty for its default.
    std::uint32_t group = 4; ///< The lanes in one vector register.
};

/// Those that this processor runs, the best first. The last runs anywhere.
std::vector<HostIsa> host_isas();

std::string processor_name();

/// The C++ compiler: $REPLAY_CXX, or else the first of c++, g++ and clang++ on PATH. $REPLAY_CXXFLAGS adds flags.
class HostCompiler {
public:
    /// Throws Error if there is none.
    explicit HostCompiler(const HostIsa& isa);

    std::string description() const;
    bool has_built(std::span<const std::string> units) const;
    /// The shared library of these units, in the compile cache.
    std::filesystem::path build(std::span<const std::string> units) const;

private:
    std::string recipe(std::span<const std::string> units) const;
    std::string compile(std::span<const std::string> units) const;
    void run(std::vector<std::string> arguments, const std::filesystem::path& folder) const;

    std::string program_;
    std::string version_;
    std::vector<std::string> flags_;
};

} // namespace replay
