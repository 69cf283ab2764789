#pragma once

#include <cstddef>
#include <functional>

namespace replay {

/// The cores that this process may use, by its affinity and its control group's quota.
unsigned usable_cores();

/// Calls `work(item, worker)` for every item below `count`, on up to `workers` threads, of which the caller's is one.
/// After an exception no more items start, and the first is thrown on.
void parallel_for(std::size_t count, unsigned workers, const std::function<void(std::size_t, unsigned)>& work);

} // namespace replay
