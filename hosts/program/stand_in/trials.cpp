// Running a launch again from one state with other arguments, to see whether they change what it writes.
#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {

std::optional<std::vector<Effect>> Agent::run_again(Probe& probe, const Pending& pending, std::string arguments,
                                                    const std::function<void()>& prepare) {
    if (!attempt([&] {
            probe.undo();
            if (prepare) prepare();
        }))
        return std::nullopt;
    std::vector<void*> places;
    for (const Parameter& one : pending.kernel.parameters) places.push_back(&arguments[one.offset]);
    void** const parameters = std::exchange(*pending.parameters, places.data());
    void** const extra = std::exchange(*pending.extra, nullptr);
    const int result = pending.real();
    *pending.parameters = parameters;
    *pending.extra = extra;
    std::optional<std::vector<Effect>> effects;
    if (result == 0) attempt([&] { effects = probe.effects(); });
    return effects;
}

/// A kernel that races proves nothing, unless each set of bytes gives its own result again and again. The last try is
/// with `own`.
Agent::Results Agent::try_both(Probe& probe, const Pending& pending, const std::string& other, const std::string& own,
                               const std::function<void()>& prepare) {
    constexpr int confirmations = 4;
    std::optional<std::array<std::vector<Effect>, 2>> first;
    for (int i = 0; i <= confirmations; ++i) {
        const auto theirs = run_again(probe, pending, other, prepare);
        const auto ours = run_again(probe, pending, own, prepare);
        if (!theirs || !ours) return Results::apart;
        if (are_alike(*theirs, *ours)) return Results::alike;
        if (!first) first = {*theirs, *ours};
        if (!are_alike(*theirs, (*first)[0]) || !are_alike(*ours, (*first)[1])) return Results::racing;
    }
    return Results::apart;
}

std::optional<std::string> Agent::find_changed_member(Probe& probe, const Pending& pending, const Entry& recorded,
                                                      const std::string& made) {
    const std::string own = made.substr(sizeof(Launch));
    const std::string_view theirs = recorded.tail<Launch>();
    std::vector<std::uint64_t> offsets;
    for (std::size_t at = 0; at < std::min(theirs.size(), own.size()); at += 4) {
        // The recorded pointers need not be good in this program.
        const bool is_pointer = regions_.find(word_at(own, at)) != nullptr ||
                                (is_host_address(word_at(theirs, at)) && is_host_address(word_at(own, at)));
        if (theirs.substr(at, 4) != own.substr(at, 4) && !is_pointer) offsets.push_back(at);
    }
    const auto with_recorded = [&](std::span<const std::uint64_t> words) {
        std::string mixed = own;
        for (const std::uint64_t at : words) theirs.copy(&mixed[at], std::min<std::size_t>(4, mixed.size() - at), at);
        return mixed;
    };
    const auto matter = [&](std::span<const std::uint64_t> words) {
        return try_both(probe, pending, with_recorded(words), own) == Results::apart;
    };
    if (offsets.empty() || !matter(offsets)) return std::nullopt;
    const std::uint64_t at =
        *std::find_if(offsets.begin(), offsets.end() - 1, [&](std::uint64_t one) { return matter({&one, 1}); });
    link_.log(Kind::member, raw(ChangedMember{at, {word_at(theirs, at), word_at(own, at)}}));
    return with_recorded(offsets);
}

/// A buffer is taken to reach to the next pointer, or else to the end of its allocation.
std::vector<Agent::Buffer> Agent::buffers_in(std::string_view arguments) const {
    std::vector<Buffer> buffers;
    for (std::size_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
        const Address address = word_at(arguments, offset);
        if (const Region* region = regions_.find(address))
            buffers.push_back({offset, {address, region->address + region->size - address}});
    }
    std::ranges::sort(buffers, {}, [](const Buffer& one) { return one.range.address; });
    for (auto one = buffers.begin(), next = one; one != buffers.end(); ++one) {
        while (next != buffers.end() && next->range.address <= one->range.address) ++next;
        if (next != buffers.end())
            one->range.size = std::min(one->range.size, next->range.address - one->range.address);
    }
    return buffers;
}

void Agent::take_samples(const Pending& pending, const std::string& made) {
    constexpr std::size_t sample_bytes = 4096;
    Padding& padding = pending.kernel.padding;
    attempt([&] {
        padding.samples.emplace();
        padding.sampled = situation_of(pending, made);
        for (const auto& [offset, range] : buffers_in(std::string_view(made).substr(sizeof(Launch))))
            (*padding.samples)[offset] = workshop_->download({range.address, std::min(range.size, sample_bytes)});
    });
}

/// Memory is as the last rehearsal left it, and a pool may since have given an index the place of other data. Zero is
/// the one index that fits any array, so the sampled ones are used only where they were sampled.
void Agent::lay_samples(const Pending& pending, const std::string& made) {
    const Padding& padding = pending.kernel.padding;
    const auto is_index = [&](std::string_view sample) {
        constexpr std::uint32_t largest = 1 << 24;
        const std::size_t first = sample.find_first_not_of('\0');
        const std::uint64_t word = word_at(sample, first);
        const auto is_small = [](std::uint64_t half) {
            return static_cast<std::uint32_t>(half + largest) < 2 * largest;
        };
        return first != sample.npos && is_small(word) && is_small(word >> 32) && !Arena::holds(word) &&
               regions_.find(word) == nullptr;
    };
    const bool is_as_sampled = situation_of(pending, made) == padding.sampled;
    const std::vector<Buffer> buffers = buffers_in(std::string_view(made).substr(sizeof(Launch)));
    for (const bool of_indices : {false, true}) {
        for (const auto& [offset, range] : buffers) {
            const auto sample = padding.samples->find(offset);
            if (sample == padding.samples->end() || is_index(sample->second) != of_indices) continue;
            if (of_indices) require(workshop_->try_zero(range), "clear a buffer");
            if (!of_indices || is_as_sampled)
                workshop_->upload(range.address, std::string_view(sample->second).substr(0, range.size));
        }
    }
}

/// It leaves memory as it was. `has_state` says whether that is as the launch would find it.
Agent::Results Agent::try_aside(const Pending& pending, const std::string& made, const std::string& other,
                                const std::string& own, bool has_state) {
    std::optional<Probe> probe;
    Scratch on_host(vendor_.api(), true);
    if (!attempt([&] {
            probe.emplace(*workshop_, regions_, *probe_spare_, pending.pointers(), 0);
            if (!probe->is_ready()) probe.emplace(*workshop_, regions_, on_host, pending.pointers(), 0);
        }))
        return Results::apart;
    log_printed();
    const auto prepare = [&] {
        if (!has_state) lay_samples(pending, made);
    };
    // The order of additions does not show in sums of zeros and one or two numbers.
    const auto thin_out = [&] {
        constexpr std::size_t kept = 8;
        prepare();
        for (const auto& [offset, range] : buffers_in(own))
            if (range.size > kept)
                require(workshop_->try_zero({range.address + kept, range.size - kept}), "clear a buffer");
    };
    Results results = try_both(*probe, pending, other, own, prepare);
    if (results == Results::racing) results = try_both(*probe, pending, other, own, thin_out);
    attempt([&] { probe->undo(); });
    on_host.release();
    device_output::take();
    return results;
}

} // namespace replay::program
