#include "tools/cli/ring_warnings.hpp"

#include "tools/cli/console.hpp"

#include <format>

namespace replay {
namespace {

constexpr std::uint64_t most_shown = 20;

} // namespace

void RingWarnings::check(const RingEntry& entry) {
    const std::string warning = text_.warning(entry);
    if (warning.empty() || ++count_ > most_shown) return;
    console().warn(instances_ == 1 ? warning : std::format("instance {}: {}", entry.instance, warning));
}

void RingWarnings::finish() const {
    if (count_ > most_shown)
        console().warn(std::format("{} not shown; `replay log RUN RING --json` has every entry",
                                   counted(count_ - most_shown, "more warning")));
}

} // namespace replay
