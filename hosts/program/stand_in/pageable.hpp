// On some machines a kernel can use any of the host's memory, pinned or not. Whether it does cannot be seen, and such
// memory has no known end, so it has no digest. A pointer to it cannot be told from a stale one in padding either.
//
// A pointer that differs from the recorded one leaves its call in doubt, as any other bytes do. That is nearly always
// so, since Linux moves a process's memory about. What is left is a pointer that repeats: one to static data, to a
// fixed mapping, or to anything where addresses are not randomised. Any later kernel may have been left it, so from
// there on every launch is in doubt.
//
// Data may look like a pointer too, as pairs of 32-bit indices do. So each process logs the *zones* of its memory that
// uploaded words point into, and only a zone that the recording has too is *reached*.
#pragma once

#include "hosts/program/stand_in/host_memory.hpp"
#include "hosts/program/stand_in/workshop.hpp"

#include <unordered_set>

namespace replay::program {

bool is_readable(Address address);

class Pageable {
public:
    Pageable(const HostMemory& pinned, const Regions& regions) : pinned_(pinned), regions_(regions) {}

    /// For a machine that allows it. Until then no word counts.
    void allow();
    bool is_allowed() const { return is_allowed_; }
    /// Whether it is neither the device's nor pinned. It need not be readable.
    bool may_hold(Address pointer) const;
    /// The same for a word of unknown type, which is taken for a number unless it lies where Linux maps memory.
    bool may_be_pointer(Address word) const { return is_in_range(word, image()) && may_hold(word); }

    /// Goes through bytes that cross to the device in one call.
    class Search {
    public:
        explicit Search(Pageable& memory) : memory_(memory) {}
        void add(std::string_view bytes);

    private:
        void look_at(Address word);

        Pageable& memory_;
        std::unordered_set<Address> unreadable_; ///< Numbers of pages.
        std::vector<bool> is_mapped_;            ///< For each 4 GiB, once that is cheaper than asking for each page.
    };

    void take_recorded(std::span<const Address> zones);
    /// This process's zones that the log lacks.
    std::vector<Address> take_unlogged();
    bool has_unlogged() const { return !unlogged_.empty(); }
    void note_reach() { is_reached_ = true; }
    bool is_reached() const { return is_reached_; }

private:
    static constexpr Address lowest = Address{1} << 40;
    static constexpr Address highest = Address{1} << 47;
    static constexpr int zone_bits = 24;

    static bool is_in_range(Address word, Vendor::Extent image) {
        return word - lowest < highest - lowest || word - image.address < image.size;
    }
    /// The program's static data, and the heap if it follows. They are low unless the program is position-independent.
    Vendor::Extent image() const;

    const HostMemory& pinned_;
    const Regions& regions_;
    Vendor::Extent statics_;
    std::unordered_set<Address> own_;
    std::unordered_set<Address> recorded_;
    std::vector<Address> unlogged_;
    bool is_allowed_ = false;
    bool does_heap_follow_ = false;
    bool is_reached_ = false;
};

} // namespace replay::program
