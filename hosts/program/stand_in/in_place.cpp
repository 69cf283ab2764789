// What the Agent does about the host's memory that kernels use in place. See host_memory.hpp.
#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {
namespace {

constexpr const char* writes_to_host = "has kernels that write to mapped host memory";

} // namespace

void Agent::pinned(Vendor::Extent range) {
    const Lock held = lock();
    host_.pin(range);
}

void Agent::asked_for_mapping(Address host, Address device) {
    const Lock held = lock();
    host_.map(host, device);
}

void Agent::unpinned(Address address) {
    const Lock held = lock();
    host_.unpin(address);
}

void Agent::added_host_function() {
    const Lock held = lock();
    host_.note_host_function();
}

/// Such a function may fill what a copy is to read, or still be reading what it is to overwrite.
void Agent::await_host_functions(Lock& held, std::span<const Copy> copies, void* stream) {
    const auto is_shared = [&](const Copy& copy) {
        return host_.find(copy.from.address) != nullptr || regions_.find(copy.to.address) == nullptr;
    };
    if (!host_.has_host_functions() || !can_wait() || std::ranges::none_of(copies, is_shared)) return;
    held.unlock();
    vendor_.api().synchronize(stream);
    held = lock();
}

void Agent::name_word(Address word) {
    host_.name_all_in(raw(word));
    Pageable::Search(pageable_).add(raw(word));
}

bool Agent::may_load(Kernel& kernel, const std::string& launch, std::span<const std::uint32_t> offsets) {
    const Shape shape = Cursor(launch).take<Launch>().shape;
    return std::ranges::any_of(offsets, [&](std::uint32_t at) { return kernel.may_load(at); }) &&
           (!kernel.followed || kernel.followed->may_load(link_, std::string_view(launch).substr(sizeof(Launch)),
                                                          {shape[0], shape[1]}, offsets));
}

[[gnu::hot]] void Agent::name_host_memory(Kernel& kernel, const std::string& launch) {
    using Reach = HostMemory::Reach;
    if (!host_.has_blocks() && !pageable_.is_allowed()) return;
    const std::string_view arguments = std::string_view(launch).substr(sizeof(Launch));
    for (std::uint32_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
        const Address word = word_at(arguments, offset);
        const HostMemory::Block* const block = host_.find(word);
        if (block == nullptr && !pageable_.may_hold(word)) continue;
        const std::uint32_t number = kernel.signature.argument_at(offset);
        const Argument argument = number > 0 ? kernel.signature.arguments[number - 1] : Argument();
        const bool may_be_pointer = argument.is_pointer || (argument.is_plain && pageable_.may_be_pointer(word));
        if (block == nullptr && (!may_be_pointer || !is_readable(word))) continue;
        if (!host_.name(word, argument.is_plain)) host_.name_pageable();
        const bool may_write = block != nullptr && (argument.is_plain ? !argument.is_const : block->device != 0);
        if (may_write && is_host_address(word) && !player_->is_skipping()) note_limit(writes_to_host);
        const Reach reach = argument.is_pointer ? Reach::declared : Reach::possible;
        if (player_->is_skipping() && host_.reach() < reach && may_load(kernel, launch, std::array{offset}))
            host_.note_reach(reach);
    }
}

[[gnu::hot]] InPlace Agent::look_in_place() {
    const InPlace now = host_.at_launch();
    if (pageable_.is_allowed() && now.digest != InPlace::unknown && std::exchange(searched_, now) != now) {
        Pageable::Search search(pageable_);
        for (const auto& [number, range] : host_.named()) search.add(bytes_of(range));
    }
    return now;
}

/// The log has a struct's bytes, so a pointer in it that repeats needs no zone.
void Agent::check_pageable(Kernel& kernel, std::string_view recorded, const std::string& made) {
    if (!pageable_.is_allowed() || pageable_.is_reached() || !kernel.signature.has_structs()) return;
    const std::string_view arguments = std::string_view(made).substr(sizeof(Launch));
    std::vector<std::uint32_t> offsets;
    for (std::uint32_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
        const Address word = word_at(arguments, offset);
        if (word != word_at(recorded, offset) || !kernel.may_load(offset + 5) || !pageable_.may_be_pointer(word))
            continue;
        const std::uint32_t number = kernel.signature.argument_at(offset);
        if (number > 0 && !kernel.signature.arguments[number - 1].is_plain) offsets.push_back(offset + 5);
    }
    if (!may_load(kernel, made, offsets)) return;
    std::erase_if(offsets, [&](std::uint32_t at) { return !is_readable(word_at(arguments, at)); });
    if (may_load(kernel, made, offsets)) pageable_.note_reach();
}

void Agent::check_in_place(const InPlace& own, const Entry& recorded, const std::string& made) {
    if (pageable_.is_reached())
        doubt(Sender::of_host_memory, mismatch_of(recorded, Kind::launch, made, launches_, Cause::unlogged));
    const bool are_known = own.digest != InPlace::unknown && in_place_.digest != InPlace::unknown;
    if (host_.reach() == HostMemory::Reach::none || (are_known && own == in_place_)) return;
    const std::string mismatch =
        mismatch_of(recorded, Kind::launch, made, launches_, are_known ? Cause::host_memory : Cause::unlogged);
    if (are_known && host_.reach() == HostMemory::Reach::declared && link_.plan().structs == Structs::sample)
        link_.end(Kind::mismatch, mismatch);
    doubt(Sender::of_host_memory, mismatch);
}

void Agent::log_in_place(const InPlace& now) {
    if (std::exchange(in_place_, now) != now) link_.log(Kind::in_place, raw(now));
    if (!pageable_.has_unlogged()) return;
    if (const std::vector<Address> zones = pageable_.take_unlogged(); !zones.empty())
        link_.log(Kind::pageable, raw(zones));
}

void Agent::check_for_writes() {
    has_waited_ = true;
    if (const std::optional<InPlace> now = host_.after_wait(); now && !player_->is_skipping()) log_in_place(*now);
}

/// A program whose kernels write to the host's memory would have to be rehearsed throughout, so it is named as one that
/// cannot be resumed. A pointer in a struct may be a stale one, so a kernel's first launches are watched.
std::vector<Vendor::Extent> Agent::pinned_to_watch(const Kernel& kernel, std::string_view arguments) const {
    constexpr std::size_t largest_watched = 16 << 20;
    constexpr std::size_t page = 4096;
    std::vector<Vendor::Extent> watched;
    const auto watch = [&](Vendor::Extent range) {
        watched.push_back({range.address, std::min(range.size, largest_watched)});
    };
    for (std::size_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
        const Address address = word_at(arguments, offset);
        if (!is_host_address(address)) continue;
        const std::uint32_t number = kernel.signature.argument_at(offset);
        const Argument argument = number > 0 ? kernel.signature.arguments[number - 1] : Argument();
        if (argument.is_plain && argument.is_const) continue;
        if (const HostMemory::Block* block = host_.find(address))
            watch(block->range);
        else if (argument.is_pointer && is_readable(address)) // Some machines let a kernel use what malloc gave.
            watch({address, page - address % page});
    }
    for (const auto& [address, block] : host_.blocks())
        if (block.device != 0) watch(block.range);
    return watched;
}

int Agent::run_watched(const Kernel& kernel, std::string_view arguments, const std::function<int()>& launch) {
    const std::vector<Vendor::Extent> watched = pinned_to_watch(kernel, arguments);
    const auto digest = [&] {
        std::uint64_t all = 0;
        for (const Vendor::Extent& range : watched) all = digest_of(bytes_of(range), all);
        return all;
    };
    std::optional<std::uint64_t> before;
    if (!watched.empty()) attempt([&] { before = digest(); });
    const int result = launch();
    if (before && attempt([] {}) && digest() != *before) note_limit(writes_to_host);
    return result;
}

} // namespace replay::program
