// What `--load` puts into memories once time zero is over.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "state/image/image.hpp"

#include <mutex>

namespace replay {

/// Gives each load the name of its memory as the netlist has it, and makes that memory state if it is read-only. Throws
/// Error if there is no such memory.
void bind_loads(Netlist& netlist);

/// It parses each file once. Its calls are safe from many threads, and throw Error for a file that does not fit.
class MemoryLoads {
public:
    explicit MemoryLoads(const PlacedDesign& design) : design_(design) {}

    /// Of all the loads of the design's Invocation.
    std::vector<std::string> warnings() const;
    /// Those of the image's instance. Returns the elements that it has written.
    std::vector<const Element*> apply(Image image) const;

    struct Parsed {
        struct Stretch {
            const Element* element = nullptr;
            std::uint64_t first_bit = 0;
            std::uint64_t bits = 0;
            std::vector<Word> words;
        };
        std::vector<Stretch> stretches;
        std::vector<std::string> warnings;
    };

private:
    const Parsed& parsed(const Invocation::Use& load) const;

    const PlacedDesign& design_;
    mutable std::mutex mutex_;
    mutable std::map<std::pair<std::string, std::uint32_t>, Parsed> parsed_;
};

} // namespace replay
