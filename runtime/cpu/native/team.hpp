// Runs the partitions of kernels/partition on several threads.
//
// In each turn the caller's thread, which has the tail, posts what the tail has changed. On that, every thread runs its
// partitions and posts what they have changed. Each then takes in the others' posts, while the first goes on to the
// tail. A post is one cache line that says who has mail, so a turn in which nothing happens costs two transfers of a
// line. Threads wait by spinning, as a turn takes microseconds.
#pragma once

#include "kernels/emit/team_wiring.hpp"
#include "kernels/jit/native_code.hpp"

#include <array>
#include <atomic>
#include <functional>

namespace replay {

class Team {
public:
    Team(kernels::TeamWiring wiring, unsigned threads);

    /// Runs turns until `is_last`, which is given the flag that ends a turn. Returns false, having run none, if there
    /// are no threads to be had. The lane may have been changed in any way, but not the team's scratch, unless to
    /// zeros.
    bool run(const char* code, Word* lane, kernels::NativeCaller& caller, const std::function<bool(bool)>& is_last);

private:
    struct Message {
        std::uint32_t input; ///< In the first of a channel, how many follow.
        Word value;
    };
    struct alignas(128) Line {
        std::array<Message, 16> messages;
    };
    /// The turn, and in the low half a bit for each member that has mail.
    struct alignas(128) Post {
        std::atomic<std::uint64_t> stamp;
    };
    class Thread;

    /// Turns use two of each by turns, as a member may still be reading those of the turn before.
    Post& post(std::uint32_t member, std::uint32_t turn) { return posts_[2 * member + turn % 2]; }
    Message* channel(std::uint32_t from, std::uint32_t to, std::uint32_t turn) {
        return reinterpret_cast<Message*>(&lines_[channels_[2 * (from * (tail_ + 1) + to) + turn % 2]]);
    }

    kernels::TeamWiring wiring_;
    const char* code_ = nullptr;
    std::uint32_t tail_;
    std::uint32_t threads_;
    std::vector<Post> posts_;
    std::vector<Line> lines_;
    std::vector<std::size_t> channels_; ///< The first line of each.
    std::vector<Word> originals_;       ///< By input: the offset of what it mirrors.
};

} // namespace replay
