#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace replay::test {

/// While one exists, it stands between the program and the system calls that read and change files. Syncs are only
/// noted, which makes them quick.
struct WatchedDisk {
    enum class Call : std::uint8_t { write, truncate, sync, rename, sync_folder };
    struct Operation {
        Call call{};
        std::uint64_t offset = 0; ///< Or the size after a truncation.
        std::string bytes;
    };
    enum class Fault : std::uint8_t {
        once,    ///< The operation fails, and later ones work.
        torn,    ///< The same, but a write puts half of its bytes first.
        for_good ///< Torn, and all later ones fail too, as after a kill.
    };

    WatchedDisk();
    ~WatchedDisk();
    WatchedDisk(const WatchedDisk&) = delete;
    WatchedDisk& operator=(const WatchedDisk&) = delete;

    std::size_t failing = SIZE_MAX; ///< The number of the operation that fails.
    Fault fault = Fault::once;
    std::function<void()> before_rename; ///< It is called once.
    std::mutex mutex;
    std::vector<Operation> operations;
    std::atomic<std::uint64_t> reads = 0;
    std::atomic<std::uint64_t> bytes_read = 0;
};

} // namespace replay::test
