#include "replay/run/ring_warnings.hpp"

#include "support/text/spelling.hpp"

#include <format>
#include <utility>

namespace replay {
namespace {

constexpr std::uint64_t most_warnings = 20;

} // namespace

void RingWarnings::check(const RingEntry& entry) {
    if (entry.site != start_.site || entry.instance != start_.instance || entry.cycle != start_.cycle) show();
    if (held_.empty()) {
        held_ = text_.warning(entry);
        start_ = entry;
    } else {
        held_ += text_.text(entry);
        if (held_.ends_with('\n')) held_.pop_back();
    }
    if (!held_.empty() && !text_.is_continued(entry)) show();
}

void RingWarnings::show() {
    const std::string warning = std::exchange(held_, {});
    if (warning.empty() || ++count_ > most_warnings) return;
    observer_.warn(instances_ == 1 ? warning : std::format("instance {}: {}", start_.instance, warning));
}

void RingWarnings::finish() {
    show();
    if (count_ > most_warnings)
        observer_.warn(std::format("{} not shown; `replay log RUN RING --json` has every entry",
                                   counted(count_ - most_warnings, "more warning")));
}

} // namespace replay
