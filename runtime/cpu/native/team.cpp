#include "runtime/cpu/native/team.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace replay {
namespace {

/// In a call, in place of the senders.
constexpr std::uint32_t dismissed = UINT32_MAX;

template <typename Visit>
void for_each_bit(std::uint64_t bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<std::uint32_t>(std::countr_zero(bits)));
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
            spin_until([&] { return call().is_of(turn_) || (read_mail(all_partitions()), false); });
            if (call().senders == dismissed) return;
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
        call().post(turn_, {}, dismissed);
    }

private:
    /// A turn's letters carry the number of the turn that follows, like its call.
    Letter& call() const { return boxes_.letter(tail_, turn_); }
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
            boxes_.letter(member, turn_).post(turn_, {}, 0);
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
        call().post(turn_, {draft, end}, std::exchange(senders_, 0));
    }

    void run_partitions() {
        const Letter& called = call();
        for_each_bit(partitions_, [&](std::uint32_t member) {
            for (const auto& [output, value] : called.messages())
                if (const std::uint32_t input = team_.called_inputs_[output * tail_ + member]) deliver(input, value);
        });
        spin_until([&] { return (called.senders & ~read_) == 0 || (read_mail(called.senders), false); });
        read_ = 0;
        ++turn_;
        for_each_bit(partitions_, [&](std::uint32_t member) {
            boxes_.mail(member, turn_).claim(usual_mail_);
            run(member);
            write_letters(member);
        });
    }

    void write_letters(std::uint32_t member) {
        std::array<std::uint32_t, most_partitions + 1> counts{};
        take_notes(member, [&](std::uint32_t output, Word value) {
            for (std::uint32_t i = wiring_.outputs[output].first_route; i < wiring_.outputs[output + 1].first_route;
                 ++i) {
                const auto [to, input] = wiring_.routes[i];
                boxes_.draft(member, to)[counts[to]++] = {input, value};
            }
        });
        Mail::Drafts drafts;
        std::size_t total = 0;
        for (std::uint32_t to = 0; to < tail_; ++to) {
            drafts[to] = {boxes_.draft(member, to), counts[to]};
            total += counts[to];
        }
        boxes_.letter(member, turn_)
            .post(turn_, {boxes_.draft(member, tail_), counts[tail_]}, total != 0 ? 1U << member : 0);
        if (total == 0) return;
        boxes_.mail(member, turn_).post(turn_, member, drafts);
        usual_mail_ = std::max(total, usual_mail_ - usual_mail_ / 8);
    }

    void deliver(std::span<const Message> messages) {
        for (const auto& [input, value] : messages) deliver(input, value);
    }

    /// What has come from these. All its lines are asked for first, so that they travel side by side.
    void read_mail(std::uint32_t senders) {
        std::uint32_t come = 0;
        for_each_bit(senders & ~read_, [&](std::uint32_t from) {
            come |= static_cast<std::uint32_t>(boxes_.mail(from, turn_).is_of(turn_)) << from;
        });
        const auto for_each_part = [&](const auto& visit) {
            for_each_bit(come, [&](std::uint32_t from) {
                for_each_bit(partitions_ & ~(1U << from),
                             [&](std::uint32_t to) { visit(boxes_.mail(from, turn_).messages(from, to)); });
            });
        };
        for_each_part([](std::span<const Message> messages) {
            if (messages.empty()) return;
            __builtin_prefetch(&messages.front());
            __builtin_prefetch(&messages.back());
        });
        for_each_part([&](std::span<const Message> messages) { deliver(messages); });
        read_ |= come;
    }

    void read_reports() {
        std::uint32_t late = all_partitions();
        spin_until([&] {
            std::uint32_t come = 0;
            for_each_bit(late, [&](std::uint32_t from) {
                come |= static_cast<std::uint32_t>(boxes_.letter(from, turn_).is_of(turn_)) << from;
            });
            for_each_bit(come, [&](std::uint32_t from) {
                deliver(boxes_.letter(from, turn_).messages());
                senders_ |= boxes_.letter(from, turn_).senders;
            });
            late &= ~come;
            if (late != 0) read_mail(senders_);
            return late == 0;
        });
    }

    const Team& team_;
    const kernels::TeamWiring& wiring_;
    Mailboxes& boxes_;
    std::uint32_t tail_;
    const char* code_;
    Word* lane_;
    kernels::NativeCaller& caller_;
    // A bit for each partition:
    std::uint32_t partitions_ = 0;
    std::uint32_t read_ = 0;    ///< Whose mail it has read since it ran.
    std::uint32_t senders_ = 0; ///< For the next call.
    std::uint32_t turn_ = 1;
    std::size_t usual_mail_ = 0; ///< About the most messages that it has lately had for other partitions.
};

Team::Team(kernels::TeamWiring wiring, unsigned threads)
    : wiring_(std::move(wiring)), tail_(wiring_.partitions()), threads_(std::min(threads, tail_)), mailboxes_(wiring_),
      originals_(wiring_.inputs.size()), crew_(threads_) {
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
    return crew_.run([&](std::uint32_t number) {
        Thread thread(*this, code, lane, caller, number);
        number == 0 ? thread.lead(is_last) : thread.follow();
    });
}

} // namespace replay
