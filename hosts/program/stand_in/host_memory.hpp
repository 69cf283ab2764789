// Kernels can use the host's memory in place, with no copy that could be logged. They can reach a pinned block only
// once its address has crossed to the device: in a launch's arguments, in an upload, in a texture, or inside another
// such block. That *names* the block. A buffer that serves only for copies is never named, and costs nothing here.
//
// Any later kernel may have been left the address, so every launch takes a digest of all named blocks. Where a digest
// would cost too much or would not hold, it is `unknown`. On a resume, a launch is in doubt unless its digest is known
// and is the recorded one, and rehearsal.cpp settles that.
#pragma once

#include "hosts/program/stand_in/link.hpp"
#include "hosts/program/stand_in/vendor.hpp"

#include <map>

namespace replay::program {

inline std::string_view bytes_of(Vendor::Extent range) {
    return {static_cast<const char*>(pointer_to(range.address)), range.size};
}

class HostMemory {
public:
    struct Block {
        Vendor::Extent range;
        Address device = 0;       ///< Where kernels see it, if the program has asked.
        std::uint64_t number = 0; ///< It rises in the order of naming, and is 0 until then.
        bool is_sure = false;     ///< Whether more than a struct has named it.
    };
    /// A struct's padding may hold a stale address, so naming a block does not prove that a kernel can read it.
    enum class Reach : std::uint8_t { none, possible, declared };

    void pin(Vendor::Extent range);
    void map(Address host, Address device);
    void unpin(Address host);
    bool has_blocks() const { return !blocks_.empty(); }
    const std::map<Address, Block>& blocks() const { return blocks_; }
    const std::map<std::uint64_t, Vendor::Extent>& named() const { return named_; }
    /// By the host's address or the device's. Null if it is not pinned.
    const Block* find(Address address) const;

    /// False if the word does not point into a block.
    bool name(Address word, bool is_sure);
    bool is_named_in(std::string_view uploaded) const;
    void name_all_in(std::string_view uploaded);
    /// For an argument that points to memory that is not pinned. From here on there is no digest: see pageable.hpp.
    void name_pageable() { has_pageable_ = true; }
    void note_reach(Reach reach) { reach_ = std::max(reach_, reach); }
    Reach reach() const { return reach_; }
    /// A function that a stream calls may write to a block after a launch has been made, and before it runs.
    void note_host_function() { has_host_functions_ = true; }
    bool has_host_functions() const { return has_host_functions_; }

    InPlace at_launch() { return named_.empty() && !has_pageable_ ? InPlace() : look(); }
    /// If a block has changed since the last launch, a kernel may have written to it. Then it gives the new state.
    std::optional<InPlace> after_wait();

private:
    InPlace look();
    std::uint64_t digest(bool follows_pointers);
    Block* find_to_change(Address address) { return const_cast<Block*>(find(address)); }
    void visit_pointers(std::string_view bytes, const auto& visit) const;
    void widen(Vendor::Extent range);

    std::map<Address, Block> blocks_;
    std::map<Address, Address> hosts_; ///< By the device's address, where that is another.
    Address lowest_ = UINT64_MAX;      ///< All blocks lie between these two, under both addresses.
    Address highest_ = 0;
    std::map<std::uint64_t, Vendor::Extent> named_; ///< By their numbers.
    std::uint64_t namings_ = 0;                     ///< How often a block has been named anew, or more surely.
    std::uint64_t places_ = 0;                      ///< A digest of where all the words have pointed.
    /// The bytes that digests may still read. Each launch adds about as many as take a twentieth of the shortest.
    std::uint64_t allowance_ = 1 << 30;
    static constexpr std::uint64_t allowance_per_launch = 2 << 10;
    std::uint64_t launched_ = InPlace::unknown; ///< The blocks' digest at the last launch, if none was named since.
    Reach reach_ = Reach::none;
    bool is_unknown_ = false;
    bool has_pageable_ = false;
    bool has_host_functions_ = false;
};

} // namespace replay::program
