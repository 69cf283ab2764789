#pragma once

#include "kernels/emit/team_wiring.hpp"

#include <array>
#include <atomic>
#include <span>

namespace replay {

struct Message {
    std::uint32_t address; ///< An input of TeamWiring, or in a call, one of the tail's outputs.
    Word value;
};

/// What one member of a team tells another in one turn. The messages follow it, the first few in its cache line.
struct Letter {
    static constexpr std::size_t most_partitions = 16;
    using Counts = std::array<std::uint8_t, most_partitions>;

    std::atomic<std::uint32_t> turn; ///< Is written last.
    std::uint32_t count;
    /// For each partition: in a report, 1 if it will get a letter, and in a call, how many it gets.
    Counts letters;

    bool is_of(std::uint32_t wanted) const { return turn.load(std::memory_order_acquire) == wanted; }
    std::span<const Message> messages() const { return {reinterpret_cast<const Message*>(this + 1), count}; }
    void post(std::uint32_t of_turn, std::span<const Message> draft, const Counts& announced = {});
};

/// Room for the longest letter from each member to each. Calls go from the tail to itself.
class Mailboxes {
public:
    explicit Mailboxes(const kernels::TeamWiring& wiring);

    /// Each box has two, as its reader may still be at that of the turn before.
    Letter& letter(std::uint32_t from, std::uint32_t to, std::uint32_t turn) {
        return *reinterpret_cast<Letter*>(room(from, to, turn % 2));
    }
    /// Where the sender gathers messages, so that a reader who is watching takes the line from it only once.
    Message* draft(std::uint32_t from, std::uint32_t to) { return reinterpret_cast<Message*>(room(from, to, 2)); }
    void clear();

private:
    struct alignas(128) LinePair {
        std::array<std::byte, 128> bytes;
    };
    static constexpr std::uint32_t copies = 3;

    LinePair* room(std::uint32_t from, std::uint32_t to, std::uint32_t copy) {
        return &pairs_[starts_[(from * members_ + to) * copies + copy]];
    }

    std::uint32_t members_;
    std::vector<std::uint32_t> starts_;
    std::vector<LinePair> pairs_;
};

} // namespace replay
