#include "runtime/cpu/native/team.hpp"

#include <bit>
#include <cstring>
#include <immintrin.h>
#include <span>
#include <thread>
#include <utility>

namespace replay {
namespace {

using Wiring = kernels::TeamWiring;

/// In the tail's post, in place of mail.
constexpr std::uint32_t dismissed = 1U << 31;
/// After so many looks, the awaited thread probably has no core.
constexpr std::uint32_t patient_looks = 4000;

} // namespace

/// Has every partition whose number is `first` more than a multiple of the number of threads.
class Team::Thread {
public:
    Thread(Team& team, Word* lane, kernels::NativeCaller& caller, std::uint32_t first)
        : team_(team), wiring_(team.wiring_), lane_(lane), caller_(caller) {
        for (std::uint32_t member = first; member < team.tail_; member += team.threads_) partitions_ |= 1U << member;
        members_ = partitions_ | (first == 0 ? 1U << team.tail_ : 0);
    }

    void follow() {
        start();
        for (; (await(team_.tail_) & dismissed) == 0; ++turn_) run_partitions();
    }

    void lead(const std::function<bool(bool)>& is_last) {
        start();
        for (bool goes_on = true; goes_on; ++turn_) {
            send(team_.tail_);
            await(team_.tail_);
            run_partitions();
            run(team_.tail_);
            goes_on = !is_last(lane_[wiring_.stop] != 0);
        }
        dismiss();
    }

    void dismiss() { publish(team_.tail_, dismissed); }

private:
    template <typename Visit>
    static void for_each_bit(std::uint64_t bits, const Visit& visit) {
        for (; bits != 0; bits &= bits - 1) visit(static_cast<std::uint32_t>(std::countr_zero(bits)));
    }

    /// Fills the mirrors and wakes all blocks. No partition may set a register before all have done that.
    void start() {
        for_each_bit(members_, [&](std::uint32_t member) {
            const std::uint32_t first = wiring_.members[member].first_input;
            wake(first);
            for (std::uint32_t input = first + 1; input < wiring_.members[member + 1].first_input; ++input)
                if (const Word offset = wiring_.inputs[input].offset) lane_[offset] = lane_[team_.originals_[input]];
        });
        turn_ = 1;
        for_each_bit(partitions_, [&](std::uint32_t member) { publish(member, 0); });
        for (std::uint32_t member = 0; member < team_.tail_ && members_ != partitions_; ++member) await(member);
        turn_ = 2;
    }

    void run(std::uint32_t member) {
        const char* const entry = team_.code_ + wiring_.members[member].entry;
        reinterpret_cast<kernels::NativeRun>(const_cast<char*>(entry))(lane_, 1, caller_);
    }

    void run_partitions() {
        for_each_bit(partitions_, [&](std::uint32_t member) {
            run(member);
            send(member);
        });
        // In the order in which they come, so that the slowest finds this thread ready.
        for (std::uint32_t late = (1U << team_.tail_) - 1, looks = 0; late != 0; pause(++looks)) {
            std::uint32_t ready = 0;
            for_each_bit(late, [&](std::uint32_t member) { ready |= has_posted(member) ? 1U << member : 0; });
            for_each_bit(ready, [&](std::uint32_t member) {
                for_each_bit(mail_of(member) & members_,
                             [&](std::uint32_t to) { __builtin_prefetch(team_.channel(member, to, turn_)); });
            });
            for_each_bit(ready, [&](std::uint32_t member) { receive(member); });
            if ((late &= ~ready) == 0) break;
        }
    }

    static void pause(std::uint32_t looks) { looks < patient_looks ? _mm_pause() : std::this_thread::yield(); }

    std::uint64_t stamp_of(std::uint32_t member) const {
        return team_.post(member, turn_).stamp.load(std::memory_order_acquire);
    }
    bool has_posted(std::uint32_t member) const { return stamp_of(member) >> 32 == turn_; }
    std::uint32_t mail_of(std::uint32_t member) const { return static_cast<std::uint32_t>(stamp_of(member)); }
    void publish(std::uint32_t member, std::uint32_t mail) {
        team_.post(member, turn_).stamp.store(std::uint64_t{turn_} << 32 | mail, std::memory_order_release);
    }

    /// Takes in the member's post, and returns its mail.
    std::uint32_t await(std::uint32_t member) {
        for (std::uint32_t looks = 0; !has_posted(member);) pause(++looks);
        receive(member);
        return mail_of(member);
    }

    void send(std::uint32_t member) {
        const Wiring::Member& own = wiring_.members[member];
        std::array<std::uint32_t, 32> counts{};
        std::uint32_t mail = 0;
        Word* notes = lane_ + own.notes;
        for (std::uint32_t first = own.first_output; first < (&own + 1)->first_output; first += 64, notes += 2) {
            std::uint64_t changed = 0;
            std::memcpy(&changed, notes, sizeof(changed));
            if (changed == 0) continue;
            notes[0] = notes[1] = 0;
            for_each_bit(changed, [&](std::uint32_t bit) {
                const Wiring::Output& output = wiring_.outputs[first + bit];
                for (std::uint32_t i = output.first_route; i < (&output + 1)->first_route; ++i) {
                    const auto [to, input] = wiring_.routes[i];
                    team_.channel(member, to, turn_)[++counts[to]] = {input, lane_[output.offset]};
                    mail |= 1U << to;
                }
            });
        }
        for_each_bit(mail, [&](std::uint32_t to) { team_.channel(member, to, turn_)->input = counts[to]; });
        publish(member, mail);
    }

    void receive(std::uint32_t from) {
        for_each_bit(mail_of(from) & members_, [&](std::uint32_t to) {
            const Message* const head = team_.channel(from, to, turn_);
            for (const auto& [input, value] : std::span(head + 1, head->input)) {
                const Word offset = wiring_.inputs[input].offset;
                if (offset == 0 || std::exchange(lane_[offset], value) != value) wake(input);
            }
        });
    }

    void wake(std::uint32_t input) {
        for (std::uint32_t i = wiring_.inputs[input].first_wake; i < wiring_.inputs[input + 1].first_wake; ++i)
            lane_[wiring_.wakes[i].offset] |= wiring_.wakes[i].bits;
    }

    Team& team_;
    const Wiring& wiring_;
    Word* lane_;
    kernels::NativeCaller& caller_;
    std::uint32_t partitions_ = 0;
    std::uint32_t members_ = 0; ///< Those, and the tail if it has that.
    std::uint32_t turn_ = 2;
};

Team::Team(kernels::TeamWiring wiring, unsigned threads)
    : wiring_(std::move(wiring)), tail_(wiring_.partitions()), threads_(std::min(threads, tail_)),
      posts_(std::size_t{2} * (tail_ + 1)), originals_(wiring_.inputs.size()) {
    std::size_t lines = 0;
    for (std::uint32_t from = 0; from <= tail_; ++from) {
        std::vector<std::size_t> counts(tail_ + 1);
        for (std::uint32_t i = wiring_.members[from].first_output; i < wiring_.members[from + 1].first_output; ++i) {
            for (std::uint32_t k = wiring_.outputs[i].first_route; k < wiring_.outputs[i + 1].first_route; ++k) {
                ++counts[wiring_.routes[k].member];
                originals_[wiring_.routes[k].input] = wiring_.outputs[i].offset;
            }
        }
        for (const std::size_t count : counts)
            for (int copy = 0; copy < 2; ++copy)
                channels_.push_back(std::exchange(lines, lines + count / Line().messages.size() + 1));
    }
    lines_.resize(lines);
}

bool Team::run(const char* code, Word* lane, kernels::NativeCaller& caller, const std::function<bool(bool)>& is_last) {
    code_ = code;
    for (Post& each : posts_) each.stamp = 0;
    Thread leader(*this, lane, caller, 0);
    // They last for one batch, so a process that has forked has none to miss.
    std::vector<std::jthread> followers;
    try {
        for (std::uint32_t i = 1; i < threads_; ++i)
            followers.emplace_back([thread = Thread(*this, lane, caller, i)]() mutable { thread.follow(); });
    } catch (const std::exception&) {
        leader.dismiss();
        return false;
    }
    leader.lead(is_last);
    return true;
}

} // namespace replay
