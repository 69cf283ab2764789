// Values on their way between a design's messages and the memory of C code.
#pragma once

#include "design/netlist/boundary.hpp"
#include "runtime/host/host_code.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

namespace replay::dpi {

/// As the C compiler lays a type out.
struct Extent {
    std::size_t size = 0;
    std::size_t alignment = 1;
    std::size_t rows = 1; ///< That describe it.
};
Extent extent_of(DpiTypes type);

/// Whether C takes an input of this type itself, and not its address.
inline bool is_passed_by_value(const DpiArgument& argument) {
    return !argument.is_written && argument.type[0].kind < DpiType::Kind::bit_vector;
}

/// The design has a number in place of each pointer, so that no address enters a digest.
class Handles {
public:
    void* pointer(std::uint64_t number) const;
    void give(void* pointer, Exchange& exchange);
    /// Its address then gets a new number, whether or not the allocator uses it again.
    void forget(void* pointer);

private:
    boost::unordered_flat_map<void*, std::uint64_t> numbers_;
    boost::unordered_flat_map<std::uint64_t, void*> pointers_;
    std::uint64_t last_ = 0;
};

struct Transfer {
    Exchange& exchange;
    Handles& handles;
    std::deque<std::string>& strings; ///< Keeps those that C is given.

    void take(DpiTypes type, std::byte* to) const;
    void give(DpiTypes type, const std::byte* from) const;
};

/// What an svOpenArrayHandle points to.
struct OpenArray {
    struct Range {
        int left = 0;
        int right = 0;
        std::int64_t size = 0; ///< An empty queue has the range [0:-1], and no element.

        int low() const { return size == 0 ? left : std::min(left, right); }
        int high() const { return size == 0 ? right : std::max(left, right); }
    };

    /// Takes the bounds, and the elements if the argument is read.
    OpenArray(const DpiArgument& argument, const Transfer& transfer);
    void give(const Transfer& transfer) const;

    std::vector<Range> ranges; ///< The packed part, and then the unpacked dimensions.
    std::vector<DpiType> element;
    std::size_t element_size = 0;
    std::vector<std::byte> bytes; ///< The lowest index first.
};

} // namespace replay::dpi
