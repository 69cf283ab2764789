#include "support/scratch_file.hpp"

#include "support/error.hpp"
#include "support/files.hpp"

#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace replay {
namespace {

[[noreturn]] void scratch_failure(std::string_view verb, int reason = errno) {
    throw Error("cannot {} a temporary file in {}: {}; TMPDIR names another folder", verb, temporary_root().string(),
                std::strerror(reason));
}

} // namespace

ScratchFile::ScratchFile() {
    std::string name = temporary_root() / "replay.XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) scratch_failure("create");
    unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::write(std::uint64_t offset, std::string_view bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t more = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (more < 0 && errno != EINTR) scratch_failure("write");
        done += std::max<ssize_t>(more, 0);
    }
}

void ScratchFile::read(std::uint64_t offset, std::span<char> into) const {
    for (std::size_t done = 0; done < into.size();) {
        const ssize_t more = pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
        if (more == 0 || (more < 0 && errno != EINTR)) scratch_failure("read", more == 0 ? EIO : errno);
        done += std::max<ssize_t>(more, 0);
    }
}

std::string ScratchFile::read(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    read(offset, bytes);
    return bytes;
}

void* ScratchFile::map(std::size_t bytes) const {
    if (fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes)) != 0) scratch_failure("write");
    void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    if (start == MAP_FAILED) scratch_failure("map");
    madvise(start, bytes, MADV_HUGEPAGE); // Page faults take most of the time otherwise.
    return start;
}

void ScratchFile::map_over(std::span<std::byte> addresses) const {
    if (mmap(addresses.data(), addresses.size(), PROT_READ, MAP_SHARED | MAP_FIXED, descriptor_, 0) == MAP_FAILED)
        scratch_failure("map");
}

} // namespace replay
