#include "state/file.hpp"

#include "support/digest.hpp"
#include "support/error.hpp"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace replay {

namespace fs = std::filesystem;

namespace {

/// The file that `path` names, so that replacing it keeps a symbolic link.
fs::path target_of(const fs::path& path) {
    std::error_code unresolved;
    const fs::path target = fs::weakly_canonical(fs::absolute(path), unresolved);
    return unresolved ? fs::absolute(path) : target;
}

/// A file has one name for its drafts, so that they cannot pile up.
fs::path draft_of(const fs::path& path) {
    fs::path target = target_of(path);
    return target.replace_filename(".replay-" + Digest::of(target.filename().string()).hex().substr(0, 16));
}

bool rename_to_new_name(const fs::path& from, const fs::path& to) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    // NFS lacks that flag, but has links.
    return errno == EINVAL && link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

} // namespace

File::File(fs::path path, int descriptor, std::string_view verb) : path_(std::move(path)), descriptor_(descriptor) {
    if (descriptor_ < 0) fail(verb);
}

// O_NONBLOCK keeps a named pipe from hanging the open.
File::File(const fs::path& path, const fs::path& opened, int flags)
    : File(path, open(opened.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666),
           (flags & O_CREAT) != 0 ? "create" : "open") {}

File File::duplicate() const {
    File copy(path_, fcntl(descriptor_, F_DUPFD_CLOEXEC, 0), "open");
    copy.locked_ = locked_;
    return copy;
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), draft_(std::exchange(other.draft_, {})), existing_(other.existing_),
      locked_(other.locked_), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(draft_, other.draft_);
    std::swap(existing_, other.existing_);
    std::swap(locked_, other.locked_);
    std::swap(descriptor_, other.descriptor_);
    return *this;
}

File::~File() {
    if (!draft_.empty()) unlink(draft_.c_str());
    if (descriptor_ >= 0) close(descriptor_);
}

File File::open_to_read(const fs::path& path) { return {path, path, O_RDONLY}; }

File File::open_to_write(const fs::path& path) {
    File file(path, path, O_RDWR);
    file.lock();
    // The writer before may have replaced the file before it let go.
    if (!file.has_name(path)) return open_to_write(path);
    remove_stale_draft(path);
    return file;
}

void File::require_creatable(const fs::path& path, bool replace) {
    if (path.empty()) throw Error("the name of the run file is empty");
    const fs::path target = target_of(path);
    if (access(target.parent_path().c_str(), W_OK) != 0)
        throw Error("cannot create {}: {}", path.string(), std::strerror(errno));
    if (!fs::exists(target)) return;
    if (!fs::is_regular_file(target)) throw Error("cannot create {}: it exists and is not a file", path.string());
    if (!replace) throw Error("{} exists; continue it with `replay resume`, or replace it with --force", path.string());
    open_to_write(path);
}

File File::create(const fs::path& path, bool replace) {
    require_creatable(path, replace);
    File file = draft_for(path);
    file.existing_ = replace ? Existing::replace_if_idle : Existing::refuse;
    return file;
}

File File::create_replacement(const File& original) {
    File file = draft_for(original.path_);
    file.existing_ = Existing::replace;
    struct stat status{};
    if (fstat(original.descriptor_, &status) != 0) original.fail("read");
    // Only root may give a file away, and only a member may give it to a group.
    if (fchown(file.descriptor_, status.st_uid, status.st_gid) != 0)
        std::ignore = fchown(file.descriptor_, static_cast<uid_t>(-1), status.st_gid);
    if (fchmod(file.descriptor_, status.st_mode & 0777) != 0) file.fail("create");
    return file;
}

File File::draft_for(const fs::path& path) {
    const fs::path draft = draft_of(path);
    remove_stale_draft(path);
    const int descriptor = open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST)
        throw Error("{} is in use: another process is writing it, as {}", path.string(), draft.string());
    File file(path, descriptor, "create");
    file.lock();
    if (!file.has_name(draft)) return draft_for(path); // Another took it for stale before it was locked.
    file.draft_ = draft;
    return file;
}

void File::remove_stale_draft(const fs::path& path) {
    const fs::path draft = draft_of(path);
    const int descriptor = open(draft.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return;
    const File file(draft, descriptor, "open");
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && file.has_name(draft)) unlink(draft.c_str());
}

bool File::has_name(const fs::path& name) const {
    struct stat ours{};
    struct stat named{};
    return fstat(descriptor_, &ours) == 0 && stat(name.c_str(), &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

void File::publish() {
    if (draft_.empty()) return;
    const bool replace = existing_ != Existing::refuse;
    if (existing_ != Existing::replace) require_creatable(path_, replace);
    const fs::path target = target_of(path_);
    if (!(replace ? std::rename(draft_.c_str(), target.c_str()) == 0 : rename_to_new_name(draft_, target)))
        fail("create");
    draft_.clear();
    const File folder(path_, target.parent_path(), O_RDONLY | O_DIRECTORY);
    if (fsync(folder.descriptor_) != 0) fail("sync the folder of");
}

void File::lock() {
    // A reader holds the lock for an instant, when it asks whether there is a writer.
    for (int tries = 0; flock(descriptor_, LOCK_EX | LOCK_NB) != 0; ++tries) {
        if (errno != EWOULDBLOCK) fail("lock");
        if (tries == 20) throw Error("{} is in use: another process is writing it", path_.string());
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    locked_ = true;
}

bool File::has_other_writer() const {
    if (locked_) return false;
    if (flock(descriptor_, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    flock(descriptor_, LOCK_UN);
    return false;
}

std::uint64_t File::size() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail("read");
    return static_cast<std::uint64_t>(status.st_size);
}

std::string File::read(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    std::size_t done = 0;
    while (done < count) {
        const ssize_t got = pread(descriptor_, &bytes[done], count - done, static_cast<off_t>(offset + done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) fail("read");
        if (got > 0) done += static_cast<std::size_t>(got);
    }
    bytes.resize(done);
    return bytes;
}

void File::write(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t put = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (put < 0 && errno == EINTR) continue;
        if (put < 0) fail("write");
        bytes.remove_prefix(static_cast<std::size_t>(put));
        offset += static_cast<std::uint64_t>(put);
    }
}

void File::truncate(std::uint64_t size) {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("write");
}

void File::start_sync(std::uint64_t offset, std::uint64_t count) {
    sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(count), SYNC_FILE_RANGE_WRITE);
}

void File::sync() {
    if (fdatasync(descriptor_) != 0) fail("sync");
}

void File::fail(std::string_view verb) const {
    throw Error("cannot {} {}: {}", verb, path_.string(), std::strerror(errno));
}

} // namespace replay
