#pragma once

#include "state/image/cycle.hpp"
#include "support/bits.hpp"

#include <span>
#include <vector>

namespace replay {

/// Something that left an instance through an output ring. The model knows the ring and the meaning of each site.
struct RingEntry {
    Cycle cycle;
    std::uint64_t instance = 0;
    std::uint32_t site = 0;
    std::span<const Word> payload;
};

/// A list of entries that owns their payloads. An entry read from it is valid until the list changes.
class RingEntries {
public:
    void append(const RingEntry& entry);
    void clear();
    std::size_t size() const { return headers_.size(); }
    bool empty() const { return headers_.empty(); }
    RingEntry operator[](std::size_t index) const;

    /// Removes the entries of cycles before `limit`, and returns them in the order of (cycle, instance). Those of one
    /// cycle and instance keep their order.
    RingEntries take_before(Cycle limit);

    bool operator==(const RingEntries&) const = default;

private:
    struct Header {
        Cycle cycle;
        std::uint64_t instance;
        std::uint32_t site;
        std::uint32_t words;
        std::size_t offset;
        bool operator==(const Header&) const = default;
    };
    std::vector<Header> headers_;
    std::vector<Word> payloads_;
};

/// Something that enters through an input ring. Every instance can receive it from `cycle` on, in the order given.
struct InputEntry {
    Cycle cycle;
    Bits payload;
    bool operator==(const InputEntry&) const = default;
};

} // namespace replay
