#pragma once

#include "design/netlist/builder.hpp"

#include <string_view>

namespace replay {

enum class Redraw : std::uint8_t { never, every_cycle };

/// Logic for random values that depend only on the seed, the instance, a name and perhaps the cycle. It is all in
/// 32-bit operations, and costs four multiplications a word beyond what the values share.
class RandomSource {
public:
    explicit RandomSource(Builder& builder) : builder_(builder) {}
    NetId draw(std::string_view name, std::uint32_t width, Redraw redraw);

private:
    struct Key {
        NetId low;
        NetId high;
    };

    NetId mix(NetId word);
    Key absorb(Key key, Op source);
    Key key_for(Redraw redraw);

    Builder& builder_;
    std::optional<Key> of_instance_;
    std::optional<Key> of_cycle_;
};

} // namespace replay
