// What --json prints. It is gathered here since the JSON library is slow to compile. Keys are kept for ever.
#pragma once

#include "models/self_test/self_test.hpp"
#include "replay/rerun/verify.hpp"
#include "replay/run/endings.hpp"
#include "runtime/backends.hpp"
#include "state/image/signals.hpp"

namespace replay {

std::string backends_json(const std::vector<BackendStatus>& backends, std::span<const DeviceTest> tests = {});
std::string info_json(const Run& run, std::span<const EndGroup> endings);
/// A value as `show` has read it.
struct Shown {
    Selection selected;
    std::optional<Bits> value; ///< Nothing if its bits mean nothing.
    std::string text;          ///< See Probe::text().
};
std::string show_json(Cycle cycle, std::uint64_t instance, std::span<const Shown> all);
std::string verify_json(const Verification& result);

} // namespace replay
