#include "state/file.hpp"

#include "support/error.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <random>
#include <sys/file.h>
#include <sys/stat.h>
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
    : path_(std::move(other.path_)), draft_(std::exchange(other.draft_, {})), replace_(other.replace_),
      locked_(other.locked_), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
    if (!draft_.empty()) unlink(draft_.c_str());
    if (descriptor_ >= 0) close(descriptor_);
}

File File::open_to_read(const fs::path& path) { return {path, path, O_RDONLY}; }

File File::open_to_write(const fs::path& path) {
    File file(path, path, O_RDWR);
    file.lock();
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
    const fs::path draft = target_of(path).replace_filename(std::format(".replay-{:08x}", std::random_device()()));
    File file(path, draft, O_RDWR | O_CREAT | O_EXCL);
    file.draft_ = draft;
    file.replace_ = replace;
    file.lock();
    return file;
}

void File::publish() {
    if (draft_.empty()) return;
    require_creatable(path_, replace_);
    const fs::path target = target_of(path_);
    if (!(replace_ ? std::rename(draft_.c_str(), target.c_str()) == 0 : rename_to_new_name(draft_, target)))
        fail("create");
    draft_.clear();
    const File folder(path_, target.parent_path(), O_RDONLY | O_DIRECTORY);
    if (fsync(folder.descriptor_) != 0) fail("sync the folder of");
}

void File::lock() {
    locked_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
    if (locked_) return;
    if (errno == EWOULDBLOCK) throw Error("{} is in use: another process is writing it", path_.string());
    fail("lock");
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

void File::sync() {
    if (fdatasync(descriptor_) != 0) fail("sync");
}

void File::fail(std::string_view verb) const {
    throw Error("cannot {} {}: {}", verb, path_.string(), std::strerror(errno));
}

} // namespace replay
