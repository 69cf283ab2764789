#include "runtime/cpu/native/mailboxes.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <utility>

namespace replay {

void Letter::post(std::uint32_t of_turn, std::span<const Message> draft, std::uint32_t with_mail) {
    // The later lines first, for the reader watches this one.
    for (std::size_t i = draft.size(); i-- > 0;) reinterpret_cast<Message*>(this + 1)[i] = draft[i];
    senders = with_mail;
    count = static_cast<std::uint32_t>(draft.size());
    turn.store(of_turn, std::memory_order_release);
}

// A processor that lacks the instruction skips it.
[[gnu::target("prfchw")]] void Mail::claim(std::size_t messages) const {
    constexpr std::size_t most_lines = 32;
    const std::size_t lines = std::min((messages * sizeof(Message) + sizeof(Mail) - 1) / sizeof(Mail), most_lines);
    for (std::size_t line = 1; line <= lines; ++line) __builtin_prefetch(this + line, 1);
}

void Mail::post(std::uint32_t of_turn, std::uint32_t from, const Drafts& drafts) {
    decltype(ends) found{};
    for (std::uint32_t other = 0, end = 0; other < found.size(); ++other) {
        for (const Message& message : drafts[other + (other >= from ? 1 : 0)])
            reinterpret_cast<Message*>(this + 1)[end++] = message;
        found[other] = end;
    }
    ends = found;
    turn.store(of_turn, std::memory_order_release);
}

Mailboxes::Mailboxes(const kernels::TeamWiring& wiring) : boxes_(wiring.partitions() + 1) {
    const std::uint32_t tail = wiring.partitions();
    assert(tail <= most_partitions);
    std::size_t pairs = 0;
    const auto room_for = [&](std::size_t messages) {
        const std::size_t more = (sizeof(Mail) + messages * sizeof(Message)) / sizeof(LinePair) + 1;
        return static_cast<std::uint32_t>(std::exchange(pairs, pairs + more));
    };
    for (std::uint32_t from = 0; from <= tail; ++from) {
        const std::uint32_t first = wiring.members[from].first_output;
        const std::uint32_t end = wiring.members[from + 1].first_output;
        std::vector<std::size_t> counts(tail + 1);
        if (from == tail)
            counts[tail] = end - first;
        else
            for (std::uint32_t i = wiring.outputs[first].first_route; i < wiring.outputs[end].first_route; ++i)
                ++counts[wiring.routes[i].member];
        for (std::uint32_t& letter : boxes_[from].letters) letter = room_for(counts[tail]);
        for (std::uint32_t& mail : boxes_[from].mails) mail = room_for(std::reduce(counts.begin(), counts.end() - 1));
        std::ranges::transform(counts, boxes_[from].drafts.begin(), room_for);
    }
    pairs_.resize(pairs);
}

void Mailboxes::clear() {
    for (std::uint32_t from = 0; from < boxes_.size(); ++from) {
        for (const std::uint32_t turn : {0, 1}) {
            letter(from, turn).turn.store(0, std::memory_order_relaxed);
            mail(from, turn).turn.store(0, std::memory_order_relaxed);
        }
    }
}

} // namespace replay
