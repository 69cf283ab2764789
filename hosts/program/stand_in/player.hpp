#pragma once

#include "hosts/program/stand_in/workshop.hpp"

#include <condition_variable>
#include <mutex>
#include <unordered_map>

namespace replay::program {

/// Keeps a program to a recorded log. Its threads take their turns in the recorded order.
class Player {
public:
    using Lock = std::unique_lock<std::mutex>;
    /// It is given each entry that is no call.
    using Obey = std::function<void(const Entry& entry)>;

    Player(Link& link, Obey obey);

    bool is_skipping() const { return mode_ == Mode::skipping; }
    bool is_playing() const { return mode_ != Mode::off; }

    struct Turn {
        const Entry* recorded = nullptr; ///< Valid until the next turn. Null if the call is not in the log.
        bool is_skipped = false;         ///< Whether the GPU is to be left out of it.
        State state;                     ///< All zeros, unless the recording has a state just before the call.
    };
    /// `made` starts with a Call. If the log has no such call next, a skipping player ends the program, and a following
    /// one stops following. Other threads may add to `launches` while it waits.
    Turn take(Lock& lock, Kind kind, std::string_view made, const std::uint64_t& launches);
    /// Goes as far as the next call.
    void find_call();
    /// Goes as far as the text that was shown by so many waits after the last call.
    void find_printed(std::uint64_t waits);
    /// The next `data` of a skipped download.
    std::string_view data();
    [[noreturn]] void refuse(const Entry& recorded, Kind kind, std::string_view made, std::uint64_t launches);

    /// Whether the recording was made on this device.
    bool was_on(std::string_view device) const { return device == device_; }
    /// As the recorded program had it when it was loaded. Null if the log has not come to it.
    const Region* variable(std::uint64_t key) const;

private:
    enum class Mode : std::uint8_t { off, skipping, following };
    void peek();
    void pass();
    bool await_turn(Lock& lock, Kind kind, const Call& call);

    Link& link_;
    Obey obey_;
    Mode mode_;
    bool is_exhausted_ = false;
    bool has_head_ = false; ///< Whether `head_` has been received, and not passed or taken.
    Entry head_;
    Entry taken_;
    Entry data_;
    State state_;
    std::string device_;
    std::unordered_map<std::uint64_t, Region> variables_;

    std::condition_variable advanced_;
    std::uint64_t turns_ = 0;
    bool threads_repeat_ = true; ///< Until a pool of threads shares out its work in another way than it did.
};

/// The bytes of a `mismatch` or a `doubt`.
std::string mismatch_of(const Entry& recorded, Kind kind, std::string_view made, std::uint64_t launches,
                        Cause cause = Cause::call);

} // namespace replay::program
