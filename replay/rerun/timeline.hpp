#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"

namespace replay {

/// The images of `count` instances, from global number `first`, at any cycle of the run. It costs one restore and at
/// most one checkpoint interval of simulation.
Images seek(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count, const std::string& backend,
            Observer& observer);

/// Takes images on from the cycle at which seek() gave them, as the run did.
Images seek_on(const Run& run, const Images& images, Cycle from, Cycle to, const std::string& backend,
               Observer& observer);

/// As seek() for any number of instances, in bounded memory: `visit` gets them in order, a few at a time.
void seek_in_chunks(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count, const std::string& backend,
                    Observer& observer, const std::function<void(Images)>& visit);

} // namespace replay
