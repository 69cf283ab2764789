#include "runtime/cpu/native/mailboxes.hpp"

#include <algorithm>
#include <cassert>

namespace replay {

void Letter::post(std::uint32_t of_turn, std::span<const Message> draft, const Counts& announced) {
    // The later lines first, for the reader watches this one.
    std::ranges::copy_backward(draft, reinterpret_cast<Message*>(this + 1) + draft.size());
    letters = announced;
    count = static_cast<std::uint32_t>(draft.size());
    turn.store(of_turn, std::memory_order_release);
}

Mailboxes::Mailboxes(const kernels::TeamWiring& wiring) : members_(wiring.partitions() + 1) {
    assert(wiring.partitions() <= Letter::most_partitions);
    std::size_t pairs = 0;
    for (std::uint32_t from = 0; from < members_; ++from) {
        const std::uint32_t first = wiring.members[from].first_output;
        const std::uint32_t end = wiring.members[from + 1].first_output;
        std::vector<std::size_t> counts(members_);
        if (from == wiring.partitions())
            counts[from] = end - first;
        else
            for (std::uint32_t i = wiring.outputs[first].first_route; i < wiring.outputs[end].first_route; ++i)
                ++counts[wiring.routes[i].member];
        for (const std::size_t count : counts) {
            for (std::uint32_t copy = 0; copy < copies; ++copy) {
                starts_.push_back(static_cast<std::uint32_t>(pairs));
                pairs += (sizeof(Letter) + count * sizeof(Message)) / sizeof(LinePair) + 1;
            }
        }
    }
    pairs_.resize(pairs);
}

void Mailboxes::clear() {
    for (const std::uint32_t start : starts_) pairs_[start] = {};
}

} // namespace replay
