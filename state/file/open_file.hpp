// A run file has one writer at a time. That is flock() where the file system has it. Where it has not, as on Lustre
// without the flock option, the writer makes a claim: a small file beside the run, named after its inode, that says
// which process it is. A claim lapses when its process has ended, or, seen from another machine, when it has not been
// renewed for a minute. The writer renews it as it writes, and so also finds out if it slept for so long that another
// took over.
#pragma once

#include "support/descriptor.hpp"

#include <chrono>
#include <filesystem>
#include <mutex>

namespace replay {

/// Whether this errno says that a file system does not offer a call, or one of its flags.
bool is_unsupported(int error);

/// A descriptor, and the writer's lock once it is taken. A child of fork() inherits neither from a writer.
class OpenFile {
public:
    explicit OpenFile(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile();

    int number() const { return descriptor_.number(); }
    /// Whether this process holds the lock through this object.
    bool is_locked() const { return locker_ == getpid(); }

    /// `folder` is the one that holds the file. On failure errno is set, to EWOULDBLOCK if another has the lock.
    bool try_lock(const std::filesystem::path& folder);
    bool is_locked_by_another(const std::filesystem::path& folder) const;
    /// To be called before each change to the file. False if the lock has passed to another.
    bool renew_lock();

private:
    bool try_claim(const std::filesystem::path& claim);

    Descriptor descriptor_;
    pid_t locker_ = 0;
    std::filesystem::path claim_; ///< Empty with flock().
    std::mutex renewing_;
    std::chrono::system_clock::time_point renewed_;
};

} // namespace replay
