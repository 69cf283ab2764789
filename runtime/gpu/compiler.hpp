#pragma once

#include "kernels/emit/target.hpp"

#include <map>
#include <span>
#include <string>

namespace replay {

/// C++ for CUDA or HIP that is not a design's generated program. `__HIP__` tells the two apart.
struct GpuSource {
    std::string text;
    std::vector<std::string> kernels;             ///< As the source names them: "step", "fluid::step<4>".
    std::string name = "kernel.cu";               ///< What the compiler's messages call the text.
    std::map<std::string, std::string> headers{}; ///< What it may include, by name.
    std::vector<std::string> flags{};             ///< As the vendor spells them. Both take -DNAME=VALUE.
    bool fuses_floats = false;                    ///< Whether a product and a sum may be rounded as one.
    std::vector<std::string> variables{};         ///< In device memory, whose addresses follow the kernels' handles.
};

struct GpuObject {
    std::string code;
    std::vector<std::string> symbols; ///< Of GpuSource::kernels and then its variables, in the code.
};

/// Compiles for one kind of GPU, through the compile cache. It needs no device, and any thread may use it.
class GpuCompiler {
public:
    virtual ~GpuCompiler() = default;

    struct Extensions {
        std::string_view source;
        std::string_view object;
    };

    virtual kernels::Target target() const = 0;
    virtual Extensions extensions() const = 0;
    /// The objects of a generated program. If there are several, the driver links them.
    virtual std::vector<std::string> build(std::span<const std::string> units) const = 0;
    /// Throws Error, with the compiler's messages, if the source has a mistake or this backend takes no C++.
    virtual GpuObject compile(const GpuSource& source) const;
};

} // namespace replay
