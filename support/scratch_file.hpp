#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace replay {

/// A file with no name in temporary_root(), for what would take too much memory. It goes with the process, however that
/// ends. Several threads may read it while one writes elsewhere. Every failure throws Error.
class ScratchFile {
public:
    ScratchFile();
    ~ScratchFile();
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;

    void write(std::uint64_t offset, std::string_view bytes) const;
    void read(std::uint64_t offset, std::span<char> into) const;
    std::string read(std::uint64_t offset, std::size_t count) const;
    /// Makes it this long, with the room taken, and maps it to read and write. That lasts until munmap().
    void* map(std::size_t bytes) const;
    /// Maps its start to be read, in place of whole pages that the caller has mapped.
    void map_over(std::span<std::byte> addresses) const;

private:
    int descriptor_ = -1;
};

} // namespace replay
