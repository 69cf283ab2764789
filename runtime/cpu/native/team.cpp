#include "runtime/cpu/native/team.hpp"

#include <bit>
#include <cstring>
#include <immintrin.h>
#include <thread>
#include <utility>

namespace replay {
namespace {

/// In a call, in place of a number of letters.
constexpr std::uint8_t dismissed = UINT8_MAX;
/// After so many looks, the awaited thread probably has no core.
constexpr std::uint32_t patient_looks = 2000;

template <typename Visit>
void for_each_bit(std::uint64_t bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<std::uint32_t>(std::countr_zero(bits)));
}

template <typename Done>
void spin_until(const Done& done) {
    for (std::uint32_t looks = 0; !done(); ++looks) looks < patient_looks ? _mm_pause() : std::this_thread::yield();
}

} // namespace

/// Has every partition whose number is `first` more than a multiple of the number of threads.
class Team::Thread {
public:
    Thread(Team& team, const char* code, Word* lane, kernels::NativeCaller& caller, std::uint32_t first)
        : team_(team), wiring_(team.wiring_), boxes_(team.mailboxes_), tail_(team.tail_), code_(code), lane_(lane),
          caller_(caller) {
        for (std::uint32_t member = first; member < tail_; member += team.threads_) partitions_ |= 1U << member;
    }

    void follow() {
        for (start(); true; run_partitions()) {
            spin_until([&] { return read_mail(), call().is_of(turn_); });
            if (call().letters[0] == dismissed) return;
        }
    }

    void lead(const std::function<bool(bool)>& is_last) {
        fill_mirrors(tail_);
        start();
        read_reports();
        do {
            write_call();
            run_partitions();
            read_reports();
            run(tail_);
        } while (!is_last(lane_[wiring_.stop] != 0));
        dismiss();
    }

    void dismiss() { call().post(turn_, {}, {dismissed}); }

private:
    using Counts = Letter::Counts;

    /// A turn's letters carry the number of the turn that follows, like its call.
    Letter& call() const { return boxes_.letter(tail_, tail_, turn_); }
    std::uint32_t all_partitions() const { return (1U << tail_) - 1; }

    void wake(std::uint32_t input) {
        for (std::uint32_t i = wiring_.inputs[input].first_wake; i < wiring_.inputs[input + 1].first_wake; ++i)
            lane_[wiring_.wakes[i].offset] |= wiring_.wakes[i].bits;
    }

    void deliver(std::uint32_t input, Word value) {
        const Word offset = wiring_.inputs[input].offset;
        if (offset == 0 || std::exchange(lane_[offset], value) != value) wake(input);
    }

    void fill_mirrors(std::uint32_t member) {
        const std::uint32_t first = wiring_.members[member].first_input;
        wake(first);
        for (std::uint32_t input = first + 1; input < wiring_.members[member + 1].first_input; ++input)
            if (const Word offset = wiring_.inputs[input].offset) lane_[offset] = lane_[team_.originals_[input]];
    }

    /// No partition may set a register before all have reported this.
    void start() {
        for_each_bit(partitions_, [&](std::uint32_t member) {
            fill_mirrors(member);
            boxes_.letter(member, tail_, turn_).post(turn_, {});
        });
    }

    void run(std::uint32_t member) {
        reinterpret_cast<kernels::NativeRun>(const_cast<char*>(code_ + wiring_.members[member].entry))(lane_, 1,
                                                                                                       caller_);
    }

    template <typename Visit>
    void take_notes(std::uint32_t member, const Visit& visit) {
        Word* notes = lane_ + wiring_.members[member].notes;
        const std::uint32_t end = wiring_.members[member + 1].first_output;
        for (std::uint32_t first = wiring_.members[member].first_output; first < end; first += 64, notes += 2) {
            std::uint64_t changed = 0;
            std::memcpy(&changed, notes, sizeof(changed));
            if (changed == 0) continue;
            notes[0] = notes[1] = 0;
            for_each_bit(changed,
                         [&](std::uint32_t bit) { visit(first + bit, lane_[wiring_.outputs[first + bit].offset]); });
        }
    }

    void write_call() {
        Message* const draft = boxes_.draft(tail_, tail_);
        const std::uint32_t first = wiring_.members[tail_].first_output;
        Message* end = draft;
        take_notes(tail_, [&](std::uint32_t output, Word value) { *end++ = {output - first, value}; });
        call().post(turn_, {draft, end}, std::exchange(announced_, {}));
    }

    void run_partitions() {
        const Letter& called = call();
        for_each_bit(partitions_, [&](std::uint32_t member) {
            for (const auto& [output, value] : called.messages())
                if (const std::uint32_t input = team_.called_inputs_[output * tail_ + member]) deliver(input, value);
            spin_until(
                [&] { return std::popcount(senders_[member]) == called.letters[member] || (read_mail(), false); });
        });
        senders_ = {};
        ++turn_;
        for_each_bit(partitions_, [&](std::uint32_t member) {
            run(member);
            write_letters(member);
        });
    }

    void write_letters(std::uint32_t member) {
        std::array<std::uint32_t, Letter::most_partitions + 1> counts{};
        take_notes(member, [&](std::uint32_t output, Word value) {
            for (std::uint32_t i = wiring_.outputs[output].first_route; i < wiring_.outputs[output + 1].first_route;
                 ++i) {
                const auto [to, input] = wiring_.routes[i];
                boxes_.draft(member, to)[counts[to]++] = {input, value};
            }
        });
        Counts letters{};
        for (std::uint32_t to = 0; to < tail_; ++to) letters[to] = counts[to] != 0 ? 1 : 0;
        const auto post = [&](std::uint32_t to) {
            boxes_.letter(member, to, turn_).post(turn_, {boxes_.draft(member, to), counts[to]}, letters);
        };
        post(tail_);
        for (std::uint32_t to = 0; to < tail_; ++to)
            if (counts[to] != 0) post(to);
    }

    /// Reads the letters that have come from these senders, and returns those. They are looked for first, all at once.
    std::uint32_t read_letters(std::uint32_t senders, std::uint32_t to) {
        std::uint32_t come = 0;
        for_each_bit(senders, [&](std::uint32_t from) {
            come |= static_cast<std::uint32_t>(boxes_.letter(from, to, turn_).is_of(turn_)) << from;
        });
        for_each_bit(come, [&](std::uint32_t from) {
            for (const auto& [input, value] : boxes_.letter(from, to, turn_).messages()) deliver(input, value);
        });
        return come;
    }

    void read_mail() {
        for_each_bit(partitions_,
                     [&](std::uint32_t to) { senders_[to] |= read_letters(all_partitions() & ~senders_[to], to); });
    }

    void read_reports() {
        std::uint32_t late = all_partitions();
        spin_until([&] {
            late &= ~read_letters(late, tail_);
            if (late != 0) read_mail();
            return late == 0;
        });
        for (std::uint32_t from = 0; from < tail_; ++from) {
            const Counts letters = boxes_.letter(from, tail_, turn_).letters;
            for (std::size_t to = 0; to < letters.size(); ++to) announced_[to] += letters[to];
        }
    }

    const Team& team_;
    const kernels::TeamWiring& wiring_;
    Mailboxes& boxes_;
    std::uint32_t tail_;
    const char* code_;
    Word* lane_;
    kernels::NativeCaller& caller_;
    std::uint32_t partitions_ = 0;                                 ///< A bit for each, here and in the next.
    std::array<std::uint32_t, Letter::most_partitions> senders_{}; ///< Whose letters each has read since it ran.
    Counts announced_{};
    std::uint32_t turn_ = 1;
};

Team::Team(kernels::TeamWiring wiring, unsigned threads)
    : wiring_(std::move(wiring)), tail_(wiring_.partitions()), threads_(std::min(threads, tail_)), mailboxes_(wiring_),
      originals_(wiring_.inputs.size()) {
    const std::uint32_t first_called = wiring_.members[tail_].first_output;
    called_inputs_.resize((wiring_.outputs.size() - first_called) * tail_);
    for (std::uint32_t output = 0; output + 1 < wiring_.outputs.size(); ++output) {
        for (std::uint32_t i = wiring_.outputs[output].first_route; i < wiring_.outputs[output + 1].first_route; ++i) {
            const auto [member, input] = wiring_.routes[i];
            originals_[input] = wiring_.outputs[output].offset;
            if (output >= first_called) called_inputs_[(output - first_called) * tail_ + member] = input;
        }
    }
}

bool Team::run(const char* code, Word* lane, kernels::NativeCaller& caller, const std::function<bool(bool)>& is_last) {
    mailboxes_.clear();
    Thread leader(*this, code, lane, caller, 0);
    // They last for one batch, so a process that has forked has none to miss.
    std::vector<std::jthread> followers;
    try {
        for (std::uint32_t i = 1; i < threads_; ++i)
            followers.emplace_back([&, i] { Thread(*this, code, lane, caller, i).follow(); });
    } catch (const std::exception&) {
        leader.dismiss();
        return false;
    }
    leader.lead(is_last);
    return true;
}

} // namespace replay
