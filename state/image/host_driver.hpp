#pragma once

#include <cstdint>

namespace replay {

/// The host code that gives a design its stimulus. Design files store these numbers: only append.
enum class HostDriver : std::uint8_t {
    none,    ///< The design runs by itself, though it may call DPI code.
    harness, ///< C++ that sets the ports and the time. A cycle is one evaluation.
    vpi,     ///< Callbacks, as cocotb has them.
};

} // namespace replay
