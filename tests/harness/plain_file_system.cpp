// Preloaded, it makes every file system as poor as a cluster's may be. $UNSUPPORTED is the errno of what it lacks.
#include <cerrno>
#include <cstdlib>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

int unsupported() {
    const char* number = std::getenv("UNSUPPORTED");
    errno = number != nullptr ? static_cast<int>(std::strtol(number, nullptr, 10)) : ENOSYS;
    return -1;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int flock(int /*file*/, int /*operation*/) { return unsupported(); }
int renameat2(int, const char*, int, const char*, unsigned) { return unsupported(); }
int link(const char* /*from*/, const char* /*to*/) { return unsupported(); }

int fsync(int file) {
    struct stat status{};
    if (fstat(file, &status) == 0 && S_ISDIR(status.st_mode)) return unsupported();
    return static_cast<int>(syscall(SYS_fsync, file));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
