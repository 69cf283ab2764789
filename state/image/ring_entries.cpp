#include "state/image/ring_entries.hpp"

#include <algorithm>
#include <utility>

namespace replay {

void RingEntries::append(const RingEntry& entry) {
    headers_.push_back({.cycle = entry.cycle,
                        .instance = entry.instance,
                        .site = entry.site,
                        .words = static_cast<std::uint32_t>(entry.payload.size()),
                        .offset = payloads_.size()});
    payloads_.insert(payloads_.end(), entry.payload.begin(), entry.payload.end());
}

void RingEntries::clear() {
    headers_.clear();
    payloads_.clear();
}

RingEntry RingEntries::operator[](std::size_t index) const {
    const Header& header = headers_[index];
    return {.cycle = header.cycle,
            .instance = header.instance,
            .site = header.site,
            .payload = std::span(payloads_).subspan(header.offset, header.words)};
}

RingEntries RingEntries::take_before(Cycle limit) {
    const auto order = [](const Header& header) { return std::pair(header.cycle, header.instance); };
    if (!std::ranges::is_sorted(headers_, {}, order)) {
        std::ranges::stable_sort(headers_, {}, order);
    } else if (empty() || headers_.back().cycle < limit) {
        // The next batch is likely to be as large, and growing copies it again and again.
        RingEntries next;
        next.headers_.reserve(headers_.size() + headers_.size() / 8);
        next.payloads_.reserve(payloads_.size() + payloads_.size() / 8);
        return std::exchange(*this, std::move(next));
    }
    RingEntries taken;
    RingEntries kept;
    for (std::size_t i = 0; i < size(); ++i) (headers_[i].cycle < limit ? taken : kept).append((*this)[i]);
    *this = std::move(kept);
    return taken;
}

} // namespace replay
