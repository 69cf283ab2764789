#pragma once

#include "support/bits.hpp"

#include <vector>

namespace replay::kernels {

/// How changes pass between the programs of kernels/partition. Offsets are those of words in the lane. An item that has
/// a `first_` index owns the entries of that list up to the next item's, so those lists end with one more.
struct TeamWiring {
    struct Member {
        std::uint32_t entry = 0; ///< In the code.
        /// Its code sets bit n of the words here when its output `first_output` + n has changed.
        Word notes = 0;
        std::uint32_t first_output = 0;
        std::uint32_t first_input = 0; ///< That one wakes all its blocks.
    };
    /// A register or an export. A memory has offset 0, here and in Input.
    struct Output {
        Word offset = 0;
        std::uint32_t first_route = 0;
    };
    struct Route {
        std::uint32_t member = 0;
        std::uint32_t input = 0;
    };
    struct Input {
        Word offset = 0; ///< Of its mirror.
        std::uint32_t first_wake = 0;
    };
    struct Wake {
        Word offset = 0;
        Word bits = 0;
    };

    std::vector<Member> members; ///< The partitions, and then the tail. Empty if there is no team.
    std::vector<Output> outputs;
    std::vector<Route> routes;
    std::vector<Input> inputs;
    std::vector<Wake> wakes;
    Word stop = 0; ///< Where the tail leaves the flag that ends the turn.

    std::uint32_t partitions() const { return members.empty() ? 0 : static_cast<std::uint32_t>(members.size() - 2); }
};

} // namespace replay::kernels
