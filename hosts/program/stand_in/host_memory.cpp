#include "hosts/program/stand_in/host_memory.hpp"

namespace replay::program {

void HostMemory::pin(Vendor::Extent range) {
    blocks_[range.address] = {.range = range};
    widen(range);
}

void HostMemory::map(Address host, Address device) {
    Block* const block = find_to_change(host);
    if (block == nullptr) return;
    block->device = device - (host - block->range.address);
    if (device == host) return;
    hosts_[block->device] = block->range.address;
    widen({block->device, block->range.size});
}

void HostMemory::widen(Vendor::Extent range) {
    lowest_ = std::min(lowest_, range.address);
    highest_ = std::max(highest_, range.address + range.size);
}

void HostMemory::unpin(Address host) {
    const auto node = blocks_.extract(host);
    if (!node) return;
    hosts_.erase(node.mapped().device);
    if (named_.erase(node.mapped().number) == 0) return;
    launched_ = InPlace::unknown;
    if (!named_.empty() || has_pageable_) return;
    namings_ = places_ = 0;
    reach_ = Reach::none;
    is_unknown_ = false;
}

const HostMemory::Block* HostMemory::find(Address address) const {
    if (address < lowest_ || address >= highest_) return nullptr;
    if (const auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
        const Block& block = std::prev(after)->second;
        if (address - block.range.address < block.range.size) return &block;
    }
    const auto after = hosts_.upper_bound(address);
    const auto found = after != hosts_.begin() ? blocks_.find(std::prev(after)->second) : blocks_.end();
    return found != blocks_.end() && address - found->second.device < found->second.range.size ? &found->second
                                                                                               : nullptr;
}

bool HostMemory::name(Address word, bool is_sure) {
    Block* const block = find_to_change(word);
    if (block == nullptr) return false;
    if (block->number == 0 || (is_sure && !block->is_sure)) ++namings_;
    if (block->number == 0) {
        named_[block->number = namings_] = block->range;
        launched_ = InPlace::unknown;
    }
    block->is_sure = block->is_sure || is_sure;
    const Address start = word - block->range.address < block->range.size ? block->range.address : block->device;
    places_ = digest_of(raw(std::array{block->number, word - start}), places_);
    return true;
}

void HostMemory::visit_pointers(std::string_view bytes, const auto& visit) const {
    if (!has_blocks()) return;
    const Address lowest = lowest_;
    const Address span = highest_ - lowest_;
#pragma GCC unroll 4
    for (std::size_t at = 0; at + sizeof(Address) <= bytes.size(); at += sizeof(Address)) {
        Address word = 0;
        std::memcpy(&word, &bytes[at], sizeof word);
        if (word - lowest < span) [[unlikely]]
            visit(word);
    }
}

bool HostMemory::is_named_in(std::string_view uploaded) const {
    bool is_named = false;
    visit_pointers(uploaded, [&](Address word) { is_named = is_named || find(word) != nullptr; });
    return is_named;
}

void HostMemory::name_all_in(std::string_view uploaded) {
    visit_pointers(uploaded, [&](Address word) {
        if (name(word, true)) note_reach(Reach::possible);
    });
}

std::uint64_t HostMemory::digest(bool follows_pointers) {
    std::uint64_t digest = 0;
    // A block that is named on the way has a higher number, and so is visited too.
    for (const auto& [number, range] : named_) {
        is_unknown_ = is_unknown_ || range.size > allowance_;
        if (is_unknown_) break;
        allowance_ -= range.size;
        digest = digest_of(bytes_of(range), digest);
        visit_pointers(follows_pointers ? bytes_of(range) : "", [&](Address word) {
            if (const Block* block = find(word); block != nullptr && block->number == 0) name(word, false);
        });
    }
    return digest;
}

InPlace HostMemory::look() {
    allowance_ += allowance_per_launch;
    is_unknown_ = is_unknown_ || has_pageable_ || has_host_functions_;
    launched_ = digest(true);
    return {namings_ + (has_pageable_ ? 1 : 0), is_unknown_ ? InPlace::unknown : digest_of(raw(launched_), places_)};
}

std::optional<InPlace> HostMemory::after_wait() {
    if (is_unknown_ || launched_ == InPlace::unknown || (digest(false) == launched_ && !is_unknown_))
        return std::nullopt;
    is_unknown_ = true;
    return InPlace{namings_, InPlace::unknown};
}

} // namespace replay::program
