// A struct that is passed by value holds parameters, and padding with whatever the stack did. Only the kernel knows
// which bytes are which. So where they differ from the recorded ones, the launch is tried with both, from the same
// state.
#include "hosts/program/stand_in/agent.hpp"
#include <bit>
#include <cmath>

namespace replay::program {
namespace {

std::string_view arguments_of(const std::string& launch) { return std::string_view(launch).substr(sizeof(Launch)); }

/// The offsets of the 4-byte words in which two launches' arguments differ, but for addresses of the host on both
/// sides.
std::vector<std::uint64_t> differing_words(std::string_view a, std::string_view b) {
    std::vector<std::uint64_t> offsets;
    for (std::size_t at = 0; at < std::min(a.size(), b.size()); at += 4) {
        if (a.substr(at, 4) != b.substr(at, 4) && !(is_host_address(word_at(a, at)) && is_host_address(word_at(b, at))))
            offsets.push_back(at);
    }
    return offsets;
}

std::string with_words(std::string_view arguments, std::string_view source, std::span<const std::uint64_t> offsets) {
    std::string mixed(arguments);
    for (const std::uint64_t at : offsets) source.copy(&mixed[at], std::min<std::size_t>(4, mixed.size() - at), at);
    return mixed;
}

/// Stale bytes are mostly addresses, counts and text, and seldom read as an everyday real number on both sides.
bool is_changed_real(std::uint64_t a, std::uint64_t b, std::size_t offset) {
    const auto is_likely = [](double value) { return std::abs(value) > 1e-9 && std::abs(value) < 1e9; };
    const auto half = [&](std::uint64_t word) {
        return std::bit_cast<float>(static_cast<std::uint32_t>(word >> offset % 8 * 8));
    };
    const bool fits = (is_likely(std::bit_cast<double>(a)) && is_likely(std::bit_cast<double>(b))) ||
                      (is_likely(half(a)) && is_likely(half(b)));
    return fits && !is_host_address(a) && !is_host_address(b) && !is_readable(b);
}

} // namespace

std::optional<std::vector<Effect>> Agent::run_again(Probe& probe, const Pending& pending, std::string arguments) {
    if (!attempt([&] { probe.undo(); })) return std::nullopt;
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
bool Agent::tells_apart(Probe& probe, const Pending& pending, const std::string& other, const std::string& own) {
    constexpr int confirmations = 4;
    std::optional<std::array<std::vector<Effect>, 2>> first;
    for (int i = 0; i <= confirmations; ++i) {
        const auto theirs = run_again(probe, pending, other);
        const auto ours = run_again(probe, pending, own);
        if (!theirs || !ours) return true;
        if (!first) first = {*theirs, *ours};
        if (are_alike(*theirs, *ours) || !are_alike(*theirs, (*first)[0]) || !are_alike(*ours, (*first)[1]))
            return false;
    }
    return true;
}

std::optional<std::string> Agent::find_changed_member(Probe& probe, const Pending& pending, const Entry& recorded,
                                                      const std::string& made) {
    const std::string own(arguments_of(made));
    const std::string_view theirs = recorded.tail<Launch>();
    std::vector<std::uint64_t> offsets = differing_words(theirs, own);
    // The recorded pointers need not be good in this program.
    std::erase_if(offsets, [&](std::uint64_t at) { return regions_.find(word_at(own, at)) != nullptr; });
    const std::string other = with_words(own, theirs, offsets);
    if (offsets.empty() || !tells_apart(probe, pending, other, own)) return std::nullopt;
    const std::uint64_t at = *std::find_if(offsets.begin(), offsets.end() - 1, [&](std::uint64_t one) {
        return tells_apart(probe, pending, with_words(own, theirs, {&one, 1}), own);
    });
    link_.log(Kind::member, raw(ChangedMember{at, {word_at(theirs, at), word_at(own, at)}}));
    return other;
}

/// Launches of one kernel, in one shape and over the same buffers, use the same bytes of their structs.
std::uint64_t Agent::situation_of(const Pending& pending, const std::string& made) const {
    std::uint64_t situation = digest_of(raw(Cursor(made).take<Launch>().shape), pending.kernel.id);
    for (const Pointer& pointer : pending.pointers()) situation = digest_of(raw(pointer.address), situation);
    return situation;
}

void Agent::doubt(const Pending& pending, const Entry& recorded, const std::string& made) {
    constexpr std::size_t most_doubts = 1 << 16;
    if (const auto last = last_skipped_.find(pending.kernel.id); last != last_skipped_.end()) last->second = launches_;
    if (recorded.tail<Launch>() == arguments_of(made)) return;
    const std::vector<std::uint64_t> offsets = differing_words(recorded.tail<Launch>(), arguments_of(made));
    if (offsets.empty()) return;
    const auto is_number = [&](std::uint64_t at) {
        return !is_host_address(word_at(recorded.tail<Launch>(), at)) &&
               !is_host_address(word_at(arguments_of(made), at));
    };
    if (link_.plan().has_other_command && std::ranges::all_of(offsets, is_number))
        player_->refuse(recorded, Kind::launch, made, launches_);
    const std::uint64_t situation = situation_of(pending, made);
    if (doubts_.size() == most_doubts || doubts_.contains(situation)) return;
    const bool is_of_reals = std::ranges::all_of(offsets, [&](std::uint64_t at) {
        return is_changed_real(word_at(recorded.tail<Launch>(), at), word_at(arguments_of(made), at), at);
    });
    doubts_[situation] = {launches_, recorded, made, digest_of(raw(offsets), pending.kernel.id), is_of_reals};
    last_skipped_[pending.kernel.id] = launches_;
}

/// A kernel that has set the problem up will not run again to be tested, so there the look of the bytes decides.
void Agent::refuse_untestable() {
    const auto last = std::exchange(last_skipped_, {});
    for (const auto& [situation, doubt] : doubts_) {
        if (doubt.is_of_reals && last.at(Cursor(doubt.made).take<Launch>().kernel) < launches_ / 2)
            player_->refuse(doubt.recorded, Kind::launch, doubt.made, doubt.launch);
    }
}

/// The next launch of that kind that really runs decides.
void Agent::settle(const Pending& pending, const std::string& made) {
    auto node = doubts_.extract(situation_of(pending, made));
    if (!node || !harmless_.insert(node.mapped().pattern).second) return;
    const Doubt& doubt = node.mapped();
    std::optional<Probe> probe;
    if (!attempt([&] { probe.emplace(*workshop_, regions_, *probe_spare_, pending.pointers(), 0); })) return;
    if (!probe->is_ready()) throw Error("the GPU has no room to test whether a launch's arguments are as recorded");
    const std::string_view recorded = doubt.recorded.tail<Launch>();
    const std::vector<std::uint64_t> offsets = differing_words(recorded, arguments_of(doubt.made));
    if (tells_apart(*probe, pending, with_words(arguments_of(made), recorded, offsets),
                    with_words(arguments_of(made), arguments_of(doubt.made), offsets)))
        player_->refuse(doubt.recorded, Kind::launch, doubt.made, doubt.launch);
    probe->undo();
}

} // namespace replay::program
