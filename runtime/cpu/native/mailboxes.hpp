#pragma once

#include "kernels/emit/team_wiring.hpp"

#include <array>
#include <atomic>
#include <span>

namespace replay {

inline constexpr std::uint32_t most_partitions = 16;

struct Message {
    std::uint32_t address; ///< An input of TeamWiring, or in a call, one of the tail's outputs.
    Word value;
};

/// A call or a report. The messages follow it, the first few in its cache line.
struct Letter {
    std::atomic<std::uint32_t> turn; ///< Is written last.
    std::uint32_t count;
    std::uint32_t senders; ///< A bit for each partition that has mail: in a report, only its own.

    bool is_of(std::uint32_t wanted) const { return turn.load(std::memory_order_acquire) == wanted; }
    std::span<const Message> messages() const { return {reinterpret_cast<const Message*>(this + 1), count}; }
    void post(std::uint32_t of_turn, std::span<const Message> draft, std::uint32_t with_mail);
};

/// What one partition tells all the others in one turn. They watch only this cache line, so those of the messages,
/// which follow it, stay with the sender while it writes them.
struct Mail {
    using Drafts = std::array<std::span<const Message>, most_partitions>;

    std::atomic<std::uint32_t> turn;                     ///< Is written last.
    std::array<std::uint32_t, most_partitions - 1> ends; ///< Of the messages for each other partition.

    bool is_of(std::uint32_t wanted) const { return turn.load(std::memory_order_acquire) == wanted; }
    std::span<const Message> messages(std::uint32_t from, std::uint32_t to) const {
        const std::uint32_t other = to - (to > from ? 1 : 0);
        const auto* const first = reinterpret_cast<const Message*>(this + 1);
        return {first + (other == 0 ? 0 : ends[other - 1]), first + ends[other]};
    }
    /// Starts to take the lines for so many messages back from their last readers.
    void claim(std::size_t messages) const;
    void post(std::uint32_t of_turn, std::uint32_t from, const Drafts& drafts);
};
static_assert(sizeof(Mail) == 64);

/// Room for the most that each member may send. There is one box for odd turns and one for even ones, as a reader may
/// still be at that of the turn before.
class Mailboxes {
public:
    explicit Mailboxes(const kernels::TeamWiring& wiring);

    /// That of the tail is the call.
    Letter& letter(std::uint32_t from, std::uint32_t turn) { return at<Letter>(boxes_[from].letters[turn % 2]); }
    Mail& mail(std::uint32_t from, std::uint32_t turn) { return at<Mail>(boxes_[from].mails[turn % 2]); }
    /// Where the sender gathers messages, so that a reader who is watching takes a line from it only once. Those of a
    /// call go from the tail to itself.
    Message* draft(std::uint32_t from, std::uint32_t to) { return &at<Message>(boxes_[from].drafts[to]); }
    void clear();

private:
    struct alignas(128) LinePair {
        std::array<std::byte, 128> bytes;
    };
    /// Indices of pairs.
    struct Boxes {
        std::array<std::uint32_t, 2> letters;
        std::array<std::uint32_t, 2> mails;
        std::array<std::uint32_t, most_partitions + 1> drafts;
    };

    template <typename Item>
    Item& at(std::uint32_t pair) {
        return *reinterpret_cast<Item*>(&pairs_[pair]);
    }

    std::vector<Boxes> boxes_;
    std::vector<LinePair> pairs_;
};

} // namespace replay
