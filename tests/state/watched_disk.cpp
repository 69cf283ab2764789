#include "tests/state/watched_disk.hpp"

#include <cerrno>
#include <sys/types.h>
#include <utility>

using replay::test::WatchedDisk;
using Call = WatchedDisk::Call;

namespace {

std::atomic<WatchedDisk*> active = nullptr;

bool fails(WatchedDisk::Operation operation) {
    WatchedDisk* disk = active;
    if (disk == nullptr) return false;
    const std::scoped_lock lock(disk->mutex);
    const std::size_t number = disk->operations.size();
    disk->operations.push_back(std::move(operation));
    return number == disk->failing || (number > disk->failing && disk->fault == WatchedDisk::Fault::for_good);
}

int no_space() {
    errno = ENOSPC;
    return -1;
}

} // namespace

WatchedDisk::WatchedDisk() { active = this; }
WatchedDisk::~WatchedDisk() { active = nullptr; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap gives these names.
extern "C" {

ssize_t __real_pread(int file, void* bytes, std::size_t count, off_t offset);
ssize_t __real_pwrite(int file, const void* bytes, std::size_t count, off_t offset);
int __real_ftruncate(int file, off_t size);
int __real_fdatasync(int file);
int __real_fsync(int file);
int __real_rename(const char* from, const char* to);
int __real_renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags);

ssize_t __wrap_pread(int file, void* bytes, std::size_t count, off_t offset) {
    if (WatchedDisk* disk = active) {
        ++disk->reads;
        disk->bytes_read += count;
    }
    return __real_pread(file, bytes, count, offset);
}

ssize_t __wrap_pwrite(int file, const void* bytes, std::size_t count, off_t offset) {
    const WatchedDisk* disk = active;
    if (disk == nullptr || !fails({.call = Call::write,
                                   .offset = static_cast<std::uint64_t>(offset),
                                   .bytes = {static_cast<const char*>(bytes), count}}))
        return __real_pwrite(file, bytes, count, offset);
    if (disk->fault != WatchedDisk::Fault::once) __real_pwrite(file, bytes, count / 2, offset);
    return no_space();
}

int __wrap_ftruncate(int file, off_t size) {
    return fails({.call = Call::truncate, .offset = static_cast<std::uint64_t>(size)}) ? no_space()
                                                                                       : __real_ftruncate(file, size);
}

int __wrap_fdatasync(int file) {
    if (active == nullptr) return __real_fdatasync(file);
    return fails({.call = Call::sync}) ? no_space() : 0;
}

int __wrap_fsync(int file) {
    if (active == nullptr) return __real_fsync(file);
    return fails({.call = Call::sync_folder}) ? no_space() : 0;
}

int __wrap_rename(const char* from, const char* to) {
    return fails({.call = Call::rename}) ? no_space() : __real_rename(from, to);
}

int __wrap_renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
    if (WatchedDisk* disk = active; disk != nullptr && disk->before_rename) std::exchange(disk->before_rename, {})();
    return fails({.call = Call::rename}) ? no_space() : __real_renameat2(from_folder, from, to_folder, to, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
