#include "kernels/activity/trial_lane.hpp"

#include "design/machine/bytecode.hpp"
#include "kernels/device/steps.hpp"
#include "kernels/machine/host_lane.hpp"
#include "kernels/machine/live_host.hpp"
#include "kernels/machine/tables.hpp"
#include "state/image/image.hpp"

#include <algorithm>
#include <utility>

namespace replay::kernels {
namespace {

/// A trial must not call host code, and any reply gives a better profile than none.
class HostOfZeros final : public machine::LiveHost {
    void send(const Word* /*words*/, Word /*count*/) override {}
    const Word* reply(machine::u64 /*position*/, Word count, const machine::Caller& /*caller*/) override {
        zeros_.resize(count);
        return zeros_.data();
    }

    std::vector<Word> zeros_;
};

} // namespace

TrialLane::TrialLane(const Program& program, std::vector<Word>& lane) : program_(program), lane_(lane) {
    const Program::Steps& steps = *program.steps;
    const auto& tables = *reinterpret_cast<const machine::Tables*>(&program.rom[steps.tables]);
    // The pool lies where the kept words belong, so its slots move up.
    lane.resize(std::max<std::size_t>(lane.size(), steps.kept));
    const auto slots = static_cast<Word>((lane.size() - steps.kept) / page_words);
    const auto shift = static_cast<Word>(program.image_words - steps.kept);
    lane.insert(lane.begin() + steps.kept, shift, 0);
    const auto* const pages = reinterpret_cast<const machine::PlacedPages*>(&program.rom[steps.tables + tables.pages]);
    for (std::size_t memory = 0; memory < steps.directory_words.size(); ++memory) {
        for (Word& leaf : std::span(lane).subspan(pages[memory].directory, steps.directory_words[memory])) {
            if (leaf == 0) continue;
            for (Word& slot : std::span(lane).subspan(pages[memory].tables + (leaf += shift), page_words))
                slot += slot != 0 ? shift : 0;
        }
    }
    lane[tables.next_free] = static_cast<Word>(lane.size());
    lane.resize(lane.size() + (4 * std::size_t{slots} + 1024) * page_words);
    lane[tables.next_free + 1] = static_cast<Word>(lane.size());

    const std::uint64_t cycle = cycle_of(lane).value;
    const std::uint64_t now = cycle * steps.cycle_ticks;
    const std::span<Word> words = std::span(lane).subspan(steps.kept);
    words[kept::restarts] = 1;
    write64(words, kept::now, now);
    write64(words, kept::end, now + steps.cycle_ticks);
    for (std::size_t i = 0; i < steps.clock_count; ++i) {
        const std::uint64_t half = read64(program.rom, steps.clocks + 4 * i);
        const std::uint64_t phase = read64(program.rom, steps.clocks + 4 * i + 2);
        write64(words, kept::edges + 2 * i, phase + (now < phase ? 1 : (now - phase) / half + 1) * half);
    }
}

bool TrialLane::attend() {
    const Word signal = std::exchange(lane_[program_.steps->kept + kept::signal], 0);
    return (signal & kept::calls) != 0 ? serve() : (signal & kept::ends_instance) == 0;
}

bool TrialLane::serve() {
    HostOfZeros host;
    const HostLaunch job{.launch = {.rom = program_.rom.data()}, .host = static_cast<machine::LiveHost*>(&host)};
    const EmitEntry drop = [](u32*, const Launch*, u32, u32, u32, u32, const u32*) { return false; };
    const Word* const tables = &program_.rom[program_.steps->tables];
    // A process that would take long is made to seem one that never waits, which ends this lane.
    const auto& places = *reinterpret_cast<const machine::Tables*>(tables);
    const std::span<Word> memory = std::span(lane_).subspan(places.memory);
    memory[machine::word::turns] = machine::most_turns - turns_left_;
    write64(memory, machine::word::counted_at,
            places.has_own_time != 0 ? lane_[image_word::cycle] : read64(memory, machine::word::now));
    write64(memory, machine::word::horizon, 0);
    const bool goes_on = machine::serve_lane(lane_.data(), &job.launch, 0, tables, drop) == 0;
    turns_left_ = machine::most_turns - std::min(memory[machine::word::turns], machine::most_turns);
    constexpr std::size_t most_words = 32 << 20;
    if ((memory[machine::word::request] & machine::needs_room) == 0 || lane_.size() > most_words / 2) return goes_on;
    lane_.resize(lane_.size() + lane_.size() / page_words * page_words);
    lane_[places.next_free + 1] = static_cast<Word>(lane_.size());
    return serve();
}

} // namespace replay::kernels
