// A *probe* finds what one launch writes. It sets the memory aside, lets the launch run, and compares word by word. So
// it needs no knowledge of the kernel, sees writes through stored pointers too, and is blind to whatever else lies in a
// pool allocator's block. With the copy it can also undo the launch, to run it again.
#pragma once

#include "hosts/program/stand_in/workshop.hpp"

namespace replay::program {

/// A word among a launch's arguments that points into a region.
struct Pointer {
    Address address = 0;
    std::uint32_t argument = 0;
    std::uint32_t real_width = 0; ///< See device::Span.
};

class Probe {
public:
    /// `other_width` is that of the buffers to which nothing points.
    Probe(Workshop& workshop, const Regions& regions, Scratch& spare, std::vector<Pointer> pointers,
          std::uint32_t other_width);

    /// False if the device has no room for the copy.
    bool is_ready() const { return is_ready_; }
    std::span<const ScannedChunk> before() const { return before_; }
    /// What has changed since.
    std::vector<Effect> effects();
    /// Puts back what effects() has found.
    void undo();
    /// Logs an effect with at most so many bytes of its values, and returns how many.
    std::size_t log(Link& link, Effect effect, std::size_t most_bytes);

private:
    struct Buffer {
        Place place;
        Vendor::Extent range;
        std::uint32_t argument = 0;
    };

    Workshop& workshop_;
    std::vector<ScannedChunk> before_;
    bool is_ready_ = false;
    std::vector<Buffer> buffers_;
    std::vector<device::Span> spans_;
    std::vector<std::size_t> buffer_of_; ///< For each span.
    std::vector<device::Span> changed_;
};

bool are_alike(std::span<const Effect> a, std::span<const Effect> b);

} // namespace replay::program
