#include "state/file/open_file.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <format>
#include <fstream>
#include <pthread.h>
#include <set>
#include <sstream>
#include <sys/file.h>
#include <sys/stat.h>

namespace replay {

namespace fs = std::filesystem;

namespace {

constexpr std::chrono::seconds claim_lasts{60};
constexpr std::chrono::seconds between_renewals{1};

/// A lock lasts while any process has its descriptor, so the workers of a forked pool would keep that of a killed
/// parent.
class LockedDescriptors {
public:
    static LockedDescriptors& all() {
        static auto* const one = new LockedDescriptors; // It must outlast every static object that holds a file.
        return *one;
    }
    void add(int number) {
        const std::scoped_lock lock(mutex_);
        numbers_.insert(number);
    }
    void remove(int number) {
        const std::scoped_lock lock(mutex_);
        numbers_.erase(number);
    }

private:
    LockedDescriptors() {
        pthread_atfork([] { all().mutex_.lock(); }, [] { all().mutex_.unlock(); }, [] { all().let_go_in_child(); });
    }

    /// The numbers stay taken, by something that can be neither read nor written, until their owners close them.
    void let_go_in_child() {
        if (!numbers_.empty()) {
            const Descriptor inert(open("/", O_PATH | O_CLOEXEC));
            for (const int number : numbers_) dup3(inert.number(), number, O_CLOEXEC);
        }
        mutex_.unlock();
    }

    std::mutex mutex_;
    std::set<int> numbers_;
};

std::string first_line(const fs::path& file) {
    std::string line;
    std::getline(std::ifstream(file), line);
    return line;
}

/// Processes that agree on this see each other's numbers.
std::string machine_name() {
    std::error_code unknown;
    return first_line("/proc/sys/kernel/random/boot_id") + fs::read_symlink("/proc/self/ns/pid", unknown).string();
}

/// The text of a claim by a process of this machine: numbers are used again, so it has the time at which the process
/// started. Empty if the process has ended.
std::string claim_by(pid_t process) {
    const std::string status = first_line(std::format("/proc/{}/stat", process));
    std::istringstream after_name(status.substr(status.rfind(')') + 1));
    std::array<std::string, 20> fields; // From the state to the start time.
    for (std::string& field : fields) after_name >> field;
    if (!after_name || fields.front() == "Z") return "";
    return std::format("{} {} {}", machine_name(), process, fields.back());
}

fs::path claim_on(int descriptor, const fs::path& folder) {
    struct stat status{};
    fstat(descriptor, &status);
    return folder / std::format(".replay-lock-{}", status.st_ino);
}

bool is_in_force(const fs::path& claim) {
    const std::string text = first_line(claim); // Opening it also makes NFS fetch its time anew.
    std::string machine;
    if (pid_t process = 0; std::istringstream(text) >> machine >> process && machine == machine_name())
        return text == claim_by(process);
    std::error_code missing;
    const fs::file_time_type renewed = fs::last_write_time(claim, missing);
    return !missing && fs::file_time_type::clock::now() - renewed < claim_lasts;
}

} // namespace

bool is_unsupported(int error) {
    constexpr int kernels_own_enotsupp = 524; // It leaks from Cray's DVS and from NFS.
    return error == EINVAL || error == ENOSYS || error == EOPNOTSUPP || error == EPERM || error == kernels_own_enotsupp;
}

OpenFile::~OpenFile() {
    if (locker_ != 0) LockedDescriptors::all().remove(number());
    if (!is_locked()) return;
    // Closing would not do: a child that was just forked or spawned has the descriptor for an instant.
    if (claim_.empty())
        flock(number(), LOCK_UN);
    else if (first_line(claim_) == claim_by(locker_))
        unlink(claim_.c_str());
}

bool OpenFile::try_lock(const fs::path& folder) {
    if (flock(number(), LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !try_claim(claim_on(number(), folder))))
        return false;
    locker_ = getpid();
    LockedDescriptors::all().add(number());
    return true;
}

bool OpenFile::try_claim(const fs::path& claim) {
    if (access(claim.c_str(), F_OK) == 0 && !is_in_force(claim)) unlink(claim.c_str());
    const std::string text = claim_by(getpid());
    const Descriptor file(open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file && file.write_all(text)) {
        claim_ = claim;
        return true;
    }
    const int failure = errno;
    if (file) unlink(claim.c_str());
    errno = failure == EEXIST ? EWOULDBLOCK : failure;
    return false;
}

bool OpenFile::is_locked_by_another(const fs::path& folder) const {
    if (is_locked()) return false;
    if (flock(number(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK || is_in_force(claim_on(number(), folder));
    flock(number(), LOCK_UN);
    return false;
}

bool OpenFile::renew_lock() {
    if (claim_.empty()) return true;
    const std::scoped_lock lock(renewing_);
    const auto now = std::chrono::system_clock::now(); // Unlike the steady clock, it counts the time of a suspension.
    if (std::chrono::abs(now - renewed_) < between_renewals) return true;
    // If the folder has been moved, the claim went with it, and stays in force on this machine.
    std::error_code moved;
    if (fs::exists(claim_.parent_path(), moved) && first_line(claim_) != claim_by(locker_)) return false;
    utimensat(AT_FDCWD, claim_.c_str(), nullptr, 0);
    renewed_ = now;
    return true;
}

} // namespace replay
