#pragma once

#include <span>
#include <string>
#include <vector>

namespace replay {

/// Compiles CUDA to machine code for one architecture, such as "sm_90". It needs no GPU.
class Nvrtc {
public:
    /// Throws Error if the library is missing or does not know the architecture.
    explicit Nvrtc(std::string architecture);

    std::string description() const;
    bool has_built(std::span<const std::string> units) const;
    /// A cubin for each unit, through the compile cache. If there are several, they still need linking.
    std::vector<std::string> build(std::span<const std::string> units) const;

private:
    std::vector<std::string> options(bool relocatable) const;
    std::string recipe(const std::string& unit, bool relocatable) const;
    std::string compile(const std::string& unit, bool relocatable) const;

    std::string architecture_;
};

} // namespace replay
