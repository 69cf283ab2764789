#include "state/file/file.hpp"

#include "state/file/open_file.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace replay {

namespace fs = std::filesystem;

namespace {

/// The file that `path` names, so that replacing it keeps a symbolic link.
fs::path target_of(const fs::path& path) {
    if (path.empty()) throw Error("the name of the run file is empty");
    std::error_code unresolved;
    const fs::path target = fs::weakly_canonical(fs::absolute(path), unresolved);
    return unresolved ? fs::absolute(path) : target;
}

/// A file has one name for its drafts, so that they cannot pile up.
fs::path draft_of(fs::path target) {
    return target.replace_filename(".replay-" + Digest::of(target.filename().string()).hex().substr(0, 16));
}

bool rename_to_new_name(const fs::path& from, const fs::path& to) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    // NFS and Lustre lack that flag. The caller has just looked, and no other writer of ours can have a draft
    // meanwhile.
    return is_unsupported(errno) && std::rename(from.c_str(), to.c_str()) == 0;
}

bool exchange_names(const fs::path& a, const fs::path& b) {
    return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

[[noreturn]] void report_in_use(const fs::path& path) {
    throw Error("{} is in use: another process is writing it", path.string());
}

[[noreturn]] void report_moved(const fs::path& path) {
    throw Moved("{} was moved, removed or replaced while it was open", path.string());
}

} // namespace

File::File(fs::path path, int descriptor, std::string_view verb) : path_(std::move(path)) {
    if (descriptor < 0) fail(verb);
    open_ = std::make_shared<OpenFile>(Descriptor(descriptor));
}

// O_NONBLOCK keeps a named pipe from hanging the open.
File::File(const fs::path& path, const fs::path& opened, int flags)
    : File(path, open(opened.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666),
           (flags & O_CREAT) != 0 ? "create" : "open") {}

File File::duplicate() const {
    File copy;
    copy.path_ = path_;
    copy.target_ = target_;
    copy.open_ = open_;
    return copy;
}

File::File(File&& other) noexcept { *this = std::move(other); }

File& File::operator=(File&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(target_, other.target_);
    std::swap(draft_, other.draft_);
    std::swap(original_, other.original_);
    std::swap(existing_, other.existing_);
    std::swap(open_, other.open_);
    return *this;
}

File::~File() { close(); }

void File::close() {
    if (!draft_.empty() && open_->is_locked()) unlink(draft_.c_str()); // Not in a child of fork().
    draft_.clear();
    open_.reset();
}

int File::descriptor() const { return open_ ? open_->number() : -1; }

File File::open_to_read(const fs::path& path) {
    File file(path, path, O_RDONLY);
    file.target_ = fs::absolute(path);
    return file;
}

File File::open_to_write(const fs::path& path) { return open_to_write(path, target_of(path)); }

File File::open_to_write(const fs::path& path, const fs::path& target) {
    // The writer before may have replaced the file before it let go. One that keeps doing so is still at work.
    for (int tries = 0; tries < 3; ++tries) {
        File file(path, target, O_RDWR);
        file.target_ = target;
        file.lock();
        if (!file.has_name(target)) continue;
        remove_stale_draft(target);
        return file;
    }
    report_in_use(path);
}

void File::require_creatable(const fs::path& path, bool replace) { require_creatable(path, target_of(path), replace); }

void File::require_creatable(const fs::path& path, const fs::path& target, bool replace) {
    if (access(target.parent_path().c_str(), W_OK) != 0)
        throw Error("cannot create {}: {}", path.string(), std::strerror(errno));
    constexpr OutputKind run_file{.name = "a run file",
                                  .matches = is_run_file,
                                  .way_out = "continue it with `replay resume`, or replace it with --force"};
    require_replaceable(target_of(path) == target ? path : target, run_file, replace);
    if (fs::exists(target)) open_to_write(path, target);
}

File File::create(const fs::path& path, bool replace) {
    const fs::path target = target_of(path);
    require_creatable(path, target, replace);
    File file = draft_for(path, target);
    file.existing_ = replace ? Existing::replace_if_idle : Existing::refuse;
    return file;
}

File File::create_replacement(const File& original) {
    original.require_at_target(original.identity());
    File file = draft_for(original.path_, original.target_);
    file.existing_ = Existing::replace;
    file.original_ = original.identity();
    struct stat status{};
    if (fstat(original.descriptor(), &status) != 0) original.fail("read");
    // Only root may give a file away, and only a member may give it to a group.
    if (fchown(file.descriptor(), status.st_uid, status.st_gid) != 0)
        std::ignore = fchown(file.descriptor(), static_cast<uid_t>(-1), status.st_gid);
    if (fchmod(file.descriptor(), status.st_mode & 0777) != 0 && !is_unsupported(errno)) file.fail("create");
    return file;
}

File File::draft_for(const fs::path& path, const fs::path& target) {
    const fs::path draft = draft_of(target);
    remove_stale_draft(target);
    const int descriptor = open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST)
        throw Error("{} is in use: another process is writing it, as {}", path.string(), draft.string());
    File file(path, descriptor, "create");
    file.target_ = target;
    file.lock();
    if (!file.has_name(draft)) return draft_for(path, target); // Another took it for stale before it was locked.
    file.draft_ = draft;
    return file;
}

void File::remove_stale_draft(const fs::path& target) {
    const fs::path draft = draft_of(target);
    const int descriptor = open(draft.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return;
    const File file(draft, descriptor, "open");
    if (file.open_->try_lock(target.parent_path()) && file.has_name(draft)) unlink(draft.c_str());
}

std::optional<File::Identity> File::identity_of(const fs::path& name) {
    struct stat status{};
    if (stat(name.c_str(), &status) != 0) return std::nullopt;
    return Identity(status.st_dev, status.st_ino);
}

File::Identity File::identity() const {
    struct stat status{};
    if (fstat(descriptor(), &status) != 0) fail("read");
    return {status.st_dev, status.st_ino};
}

bool File::has_name(const fs::path& name) const { return identity_of(name) == identity(); }

void File::require_at_target(Identity identity) const {
    if (identity_of(target_) != identity) report_moved(path_);
}

void File::publish() {
    if (draft_.empty()) return;
    if (existing_ != Existing::replace) {
        const bool replace = existing_ == Existing::replace_if_idle;
        require_creatable(path_, target_, replace);
        if (!(replace ? std::rename(draft_.c_str(), target_.c_str()) == 0 : rename_to_new_name(draft_, target_)))
            fail("create");
    } else if (require_at_target(original_); !exchange_names(draft_, target_)) {
        const bool lacks_exchange = is_unsupported(errno);
        require_at_target(original_);
        if (!lacks_exchange || std::rename(draft_.c_str(), target_.c_str()) != 0) fail("create");
    } else if (identity_of(draft_) == original_) {
        unlink(draft_.c_str());
    } else {
        // Another file took the name just after the check, and gets it back.
        const fs::path draft = std::exchange(draft_, {});
        if (!exchange_names(draft, target_))
            throw Error("another file took the name {}, and is now {}", path_.string(), draft.string());
        draft_ = draft;
        report_moved(path_);
    }
    draft_.clear();
    // A folder that cannot be read cannot be synced, and file systems that keep names on a server may not offer it.
    const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder && fsync(folder.number()) != 0 && !is_unsupported(errno) && errno != EBADF) fail("sync the folder of");
}

void File::lock() {
    // A reader holds the lock for an instant, when it asks whether there is a writer.
    for (int tries = 0; !open_->try_lock(target_.parent_path()); ++tries) {
        if (errno != EWOULDBLOCK) fail("lock");
        if (tries == 20) report_in_use(path_);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

void File::renew_lock() {
    if (open_ && !open_->renew_lock())
        throw Error("{} is in use: another process took it over while this one was not writing", path_.string());
}

bool File::has_other_writer() const { return open_ && open_->is_locked_by_another(target_of(target_).parent_path()); }

std::uint64_t File::size() const {
    struct stat status{};
    if (fstat(descriptor(), &status) != 0) fail("read");
    return static_cast<std::uint64_t>(status.st_size);
}

std::string File::read(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    std::size_t done = 0;
    while (done < count) {
        const ssize_t got = pread(descriptor(), &bytes[done], count - done, static_cast<off_t>(offset + done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) fail("read");
        if (got > 0) done += static_cast<std::size_t>(got);
    }
    bytes.resize(done);
    return bytes;
}

void File::write(std::uint64_t offset, std::string_view bytes) {
    renew_lock();
    while (!bytes.empty()) {
        const ssize_t put = pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (put < 0 && errno == EINTR) continue;
        if (put < 0) fail("write");
        bytes.remove_prefix(static_cast<std::size_t>(put));
        offset += static_cast<std::uint64_t>(put);
    }
}

void File::truncate(std::uint64_t size) {
    renew_lock();
    if (ftruncate(descriptor(), static_cast<off_t>(size)) != 0) fail("write");
}

void File::start_sync(std::uint64_t offset, std::uint64_t count) {
    sync_file_range(descriptor(), static_cast<off_t>(offset), static_cast<off_t>(count), SYNC_FILE_RANGE_WRITE);
}

void File::sync() {
    if (fdatasync(descriptor()) != 0) fail("sync");
}

void File::fail(std::string_view verb) const {
    throw Error("cannot {} {}: {}", verb, path_.string(), std::strerror(errno));
}

} // namespace replay
