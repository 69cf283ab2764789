#include "support/files.hpp"

#include "support/descriptor.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <sstream>
#include <strings.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace replay {

namespace fs = std::filesystem;

namespace {

// A scratch folder holds `files` and `lock`. Its maker locks that, and only then gives it a size.
constexpr std::string_view scratch_prefix = "replay-scratch-";

fs::path make_folder(const fs::path& parent, std::string_view prefix) {
    std::string name = (parent / prefix).string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot write in {}: {}", parent.string(), std::strerror(errno));
    return name;
}

/// The lock goes last, so that what a kill or a straggling compiler leaves is found again.
void remove_scratch(const fs::path& folder) {
    std::error_code failure;
    fs::remove_all(folder / "files", failure);
    if (!failure) fs::remove_all(folder, failure);
}

void remove_abandoned_scratch(const fs::path& parent) {
    std::error_code failure;
    for (fs::directory_iterator next(parent, failure); next != end(next); next.increment(failure)) {
        const fs::path& folder = next->path();
        struct stat status{};
        if (!folder.filename().native().starts_with(scratch_prefix) || lstat(folder.c_str(), &status) != 0 ||
            !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
            continue;
        const Descriptor lock(open((folder / "lock").c_str(), O_RDWR | O_CLOEXEC));
        if (lock && lseek(lock.number(), 0, SEEK_END) > 0 && flock(lock.number(), LOCK_EX | LOCK_NB) == 0)
            remove_scratch(folder);
    }
}

/// Fewer bytes than asked for only at the end of the file.
std::string read_part(const fs::path& path, std::uint64_t offset, std::size_t count) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw Error("cannot open {}: {}", path.string(), std::strerror(errno));
    std::string bytes(count, '\0');
    file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    bytes.resize(static_cast<std::size_t>(file.gcount()));
    return bytes;
}

} // namespace

std::string start_of_file(const fs::path& path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing) ? read_part(path, 0, 256) : "";
}

std::string stamp_of(const fs::path& path) {
    constexpr std::uint64_t tail = 1 << 16;
    std::error_code not_a_file;
    const std::uint64_t size = fs::file_size(path, not_a_file);
    if (not_a_file) return "";
    return Digest::of(std::to_string(size) + read_part(path, size - std::min(size, tail), tail)).hex();
}

std::string read_file(const fs::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
    if (fs::is_directory(path)) throw Error("cannot read {}: it is a folder", path.string());
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
    const TemporaryFolder folder(fs::absolute(path).parent_path());
    const fs::path draft = folder.path() / "draft";
    std::ofstream file(draft, std::ios::binary);
    file << bytes;
    file.close();
    if (!file) throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
    std::error_code failure;
    fs::rename(draft, path, failure);
    if (failure) throw Error("cannot write {}: {}", path.string(), failure.message());
}

void allow_more_open_files(std::size_t count) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || count < limit.rlim_cur / 4) return;
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur + count, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool has_extension(const std::filesystem::path& path, const char* extension) {
    return strcasecmp(path.extension().c_str(), extension) == 0;
}

fs::path temporary_root() {
    const char* named = std::getenv("TMPDIR");
    return named != nullptr && *named != '\0' ? fs::absolute(named) : "/tmp";
}

TemporaryFolder::TemporaryFolder() {
    const fs::path parent = temporary_root();
    if (std::error_code missing; !fs::is_directory(parent, missing))
        throw Error("cannot use the folder for temporary files, which TMPDIR names: {} is no folder", parent.string());
    remove_abandoned_scratch(parent);
    const fs::path folder = make_folder(parent, scratch_prefix);
    path_ = folder / "files";
    Descriptor lock(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!lock || (flock(lock.number(), LOCK_EX) == 0 && ftruncate(lock.number(), 1) != 0) ||
        mkdir(path_.c_str(), S_IRWXU) != 0) {
        const int failure = errno;
        remove_scratch(folder);
        throw Error("cannot write in {}: {}", parent.string(), std::strerror(failure));
    }
    lock_ = lock.release();
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) : path_(make_folder(parent, "replay-")) {}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    if (lock_ < 0) return;
    close(lock_); // First, since NFS would keep an open file, and so its folder.
    remove_scratch(path_.parent_path());
}

} // namespace replay
