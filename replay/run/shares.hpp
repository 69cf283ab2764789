// How work is split between shards.
#pragma once

#include "replay/shard.hpp"
#include "support/error.hpp"

namespace replay {

/// The items from `first` up to `end`, which is not among them.
struct Share {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
};

/// The shards of one count take consecutive items, in their order. Throws Error if there is no such shard.
inline Share share_of(std::uint64_t items, Shard shard) {
    if (shard.index >= shard.count)
        throw Error("there is no shard {} among {}, which are numbered from 0", shard.index, shard.count);
    const auto start = [&](std::uint64_t index) {
        return items / shard.count * index + items % shard.count * index / shard.count;
    };
    return {.first = start(shard.index), .end = start(shard.index + 1)};
}

} // namespace replay
