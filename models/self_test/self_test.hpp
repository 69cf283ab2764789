// Built-in designs, run on a device and on the interpreter. It needs no files and no Verilog front end.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace replay {

struct SelfTestCheck {
    enum class Result : std::uint8_t { passed, differs, failed };

    std::string name;
    Result result = Result::passed;
    std::string detail; ///< The first difference, or the error that kept it from running.
};

inline std::string_view name_of(SelfTestCheck::Result result) {
    return std::array{"passed", "differs", "failed"}.at(static_cast<std::size_t>(result));
}

struct DeviceTest {
    std::string backend;
    std::optional<unsigned> device; ///< Its number, for a GPU.
    std::string detail;
    std::vector<SelfTestCheck> checks;
};

/// Of the backend's device in use. Throws Error if the backend is unavailable.
std::vector<SelfTestCheck> self_test(const std::string& backend);

} // namespace replay
