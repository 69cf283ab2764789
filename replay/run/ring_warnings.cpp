#include "replay/run/ring_warnings.hpp"

#include "support/text/spelling.hpp"

#include <format>

namespace replay {
namespace {

constexpr std::uint64_t most_warnings = 20;

} // namespace

void RingWarnings::check(const RingEntry& entry) {
    const std::string warning = text_.warning(entry);
    if (warning.empty() || ++count_ > most_warnings) return;
    observer_.warn(instances_ == 1 ? warning : std::format("instance {}: {}", entry.instance, warning));
}

void RingWarnings::finish() const {
    if (count_ > most_warnings)
        observer_.warn(std::format("{} not shown; `replay log RUN RING --json` has every entry",
                                   counted(count_ - most_warnings, "more warning")));
}

} // namespace replay
