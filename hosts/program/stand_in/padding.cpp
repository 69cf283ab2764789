// A struct that is passed by value holds parameters, and padding with whatever the stack did. So a skipped launch may
// have other bytes than the recorded one:
//
//   1. A byte that the kernel's code cannot load is padding. That settles most kernels, whatever their data.
//      So is one that the code cannot come to in this launch, as those past a count: see launch_loads.hpp.
//   2. Another number in bytes that it does load is a changed member, unless the kernel is handed stale bytes there.
//      PyTorch's are, in arrays of which a launch uses the first few elements.
//   3. Any other byte leaves the launch in doubt, which rehearsal.cpp settles.
//
// A rehearsal cannot tell which of its launches was at fault, so some are also *tried*: run with both sets of bytes
// from one state, they must write the same. Bytes that may be a member are tried with every new set of arguments, and
// stale ones in each shape of launch as they appear.
//
// With Structs::sample the trials are all. Outside a rehearsal they start from what the last one has left in memory,
// and from samples of the kernel's buffers. A member may come into use only later, so the next launch on those buffers
// after the checkpoint is tried too.
#include "hosts/program/stand_in/agent.hpp"

#include <bit>
#include <cmath>

namespace replay::program {
namespace {

std::string_view arguments_of(const std::string& launch) { return std::string_view(launch).substr(sizeof(Launch)); }

std::string with_bytes(std::string_view arguments, std::string_view source, std::span<const std::uint32_t> offsets) {
    std::string mixed(arguments);
    for (const std::uint32_t at : offsets) mixed[at] = source[at];
    return mixed;
}

/// Whether the four bytes around this one read as a count or an everyday real, or lie in a double that does.
bool is_number(const Kernel& kernel, std::string_view arguments, std::size_t at) {
    std::uint64_t word = word_at(arguments, at);
    for (std::size_t i = 0; i < 8; ++i)
        if (!kernel.may_load(at / 8 * 8 + i)) word &= ~(std::uint64_t{0xff} << 8 * i);
    const auto half = static_cast<std::uint32_t>(word >> at / 4 % 2 * 32);
    const auto is_everyday = [](double value) { return std::abs(value) > 1e-15 && std::abs(value) < 1e15; };
    return !is_host_address(word) &&
           (std::abs(std::int64_t{std::bit_cast<std::int32_t>(half)}) < 1 << 24 ||
            is_everyday(std::bit_cast<float>(half)) || is_everyday(std::bit_cast<double>(word)));
}

} // namespace

/// The driver places pinned memory and variables, and a pointer to them differs as their place does.
bool Agent::is_moved_pointer(Address recorded, Address own) {
    constexpr Address page = 4096;
    if (!is_host_address(recorded) || !is_host_address(own) || recorded % page != own % page) return false;
    if (host_.find(own) != nullptr) return true;
    const Region* region = regions_.find(own);
    if (region == nullptr) return !vendor_.is_host(own);
    const Region* variable = player_->variable(region->key);
    return recorded == own || (variable != nullptr && recorded - variable->address == own - region->address);
}

std::vector<std::uint32_t> Agent::differing_bytes(const Kernel& kernel, std::string_view recorded,
                                                  std::string_view own) {
    std::vector<std::uint32_t> offsets;
    for (std::uint32_t start = 0; start < own.size(); start += 8) {
        const Address theirs = word_at(recorded, start);
        const Address ours = word_at(own, start);
        if (theirs == ours || is_moved_pointer(theirs, ours)) continue;
        // The launch's identity has compared a pointer, unless it is one to the host or a variable on both sides.
        const std::uint32_t argument = kernel.signature.argument_at(start);
        if (argument > 0 && kernel.signature.arguments[argument - 1].is_pointer && regions_.find(ours) == nullptr)
            continue;
        for (std::uint32_t at = start; at < std::min<std::size_t>(start + 8, own.size()); ++at)
            if (recorded[at] != own[at] && kernel.may_load(at)) offsets.push_back(at);
    }
    return offsets;
}

std::string Agent::check_arguments(const Pending& pending, const Entry& recorded, const std::string& made,
                                   bool has_state) {
    Kernel& kernel = pending.kernel;
    Padding& padding = kernel.padding;
    const std::string_view theirs = recorded.tail<Launch>();
    const std::string_view own = arguments_of(made);
    if (theirs.size() != own.size()) player_->refuse(recorded, Kind::launch, made, launches_);
    if (has_state && kernel.signature.has_structs() && is_sparse_count(++padding.rehearsed) && can_wait())
        take_samples(pending, made);
    check_pageable(kernel, theirs, made);
    if (theirs == own) return {};
    const std::vector<std::uint32_t> offsets = differing_bytes(kernel, theirs, own);
    if (!may_load(kernel, made, offsets)) return {};
    // The message is to name an argument that matters, so the known padding is evened out.
    std::string mismatch = mismatch_of(recorded, Kind::launch,
                                       made.substr(0, sizeof(Launch)) + with_bytes(theirs, own, offsets), launches_);
    const auto refuse = [&] { link_.end(Kind::mismatch, mismatch); };

    // It is the upper bytes that tell an address, and a kernel has no use for one of the host's.
    for (std::size_t at = 0; at + 8 <= own.size() && !padding.is_stale; at += 8) {
        const Address word = word_at(own, at);
        padding.is_stale = kernel.may_load(at + 5) && is_host_address(word) && !is_moved_pointer(word, word) &&
                           (word >> 40 == 0x7f || is_readable(word));
    }
    const bool has_numbers = std::ranges::any_of(
        offsets, [&](std::uint32_t at) { return is_number(kernel, theirs, at) && is_number(kernel, own, at); });
    const bool is_used = kernel.is_loaded && !padding.is_stale;
    if (has_numbers && is_used) refuse();

    // The unused part of a large array has numbers in every launch, and trying them all would take longer than the run.
    constexpr std::size_t large = 256;
    const bool may_be_member = (has_numbers || is_used) && !(padding.is_stale && own.size() >= large);
    const std::uint64_t shape = digest_of(raw(Cursor(made).take<Launch>().shape));
    Padding::OfShape& known = padding.by_shape[shape];
    known.is_harmless.resize(own.size());
    const bool is_new = may_be_member
                            ? padding.tried.insert(digest_of(theirs, digest_of(own, shape))).second
                            : std::ranges::any_of(offsets, [&](std::uint32_t at) { return !known.is_harmless[at]; });
    const bool is_due = is_sparse_count(++known.launches) && (has_state || has_numbers) && can_wait();
    if (is_new || is_due) {
        std::optional<Results> results;
        if (can_wait() && padding.samples)
            results = try_aside(pending, made, with_bytes(own, theirs, offsets), std::string(own), has_state);
        if (proves() ? results == Results::apart : results != Results::alike) refuse();
        for (const std::uint32_t at : offsets) known.is_harmless[at] = true;
    }
    if (proves()) return mismatch;
    constexpr std::size_t most_doubts = 1 << 16;
    if (const std::uint64_t situation = situation_of(pending, made);
        doubts_.size() < most_doubts && !doubts_.contains(situation))
        doubts_[situation] = {launches_, recorded, made, offsets};
    return mismatch;
}

/// Launches of one kernel, in one shape and over the same buffers, use the same bytes of their structs.
std::uint64_t Agent::situation_of(const Pending& pending, const std::string& made) const {
    std::uint64_t situation = digest_of(raw(Cursor(made).take<Launch>().shape), pending.kernel.id);
    for (const Pointer& pointer : pending.pointers()) situation = digest_of(raw(pointer.address), situation);
    return situation;
}

void Agent::settle(const Pending& pending, const std::string& made) {
    auto node = doubts_.extract(situation_of(pending, made));
    if (!node || !settled_.insert(digest_of(raw(node.mapped().offsets), pending.kernel.id)).second) return;
    const Doubt& doubt = node.mapped();
    if (attempt([] {}) &&
        try_aside(pending, made, with_bytes(arguments_of(made), doubt.recorded.tail<Launch>(), doubt.offsets),
                  with_bytes(arguments_of(made), arguments_of(doubt.made), doubt.offsets), true) == Results::apart)
        player_->refuse(doubt.recorded, Kind::launch, doubt.made, doubt.launch);
}

} // namespace replay::program
