#include "support/process.hpp"

#include "support/background.hpp"
#include "support/error.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace replay {

namespace fs = std::filesystem;

namespace {

/// Waits for output, or its end. Meanwhile, if the work is given up, it ends the group of processes that `child` leads.
void await_output(int pipe, pid_t child, const Background::Cleanup& cleanup) {
    constexpr int milliseconds = 5;
    constexpr int polite_turns = 40;
    pollfd output{.fd = pipe, .events = POLLIN, .revents = 0};
    for (int turns = 0; poll(&output, 1, milliseconds) <= 0;) {
        if (cleanup.is_given_up()) kill(-child, turns++ < polite_turns ? SIGTERM : SIGKILL);
    }
}

} // namespace

ProcessResult run_process(const std::vector<std::string>& arguments, const fs::path& folder) {
    const Background::Cleanup cleanup;
    const bool in_background = Background::current() != nullptr;
    std::vector<std::string> copies = arguments;
    std::vector<char*> argv;
    argv.reserve(copies.size() + 1);
    for (std::string& argument : copies) argv.push_back(argument.data());
    argv.push_back(nullptr);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot run {}: {}", arguments[0], std::strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (in_background) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    ProcessResult result;
    std::array<char, 4096> block{};
    while (failure == 0) {
        if (in_background) await_output(ends[0], child, cleanup);
        const ssize_t count = read(ends[0], block.data(), block.size());
        if (count == 0 || (count < 0 && errno != EINTR)) break;
        if (count > 0) result.output.append(block.data(), static_cast<std::size_t>(count));
    }
    close(ends[0]);
    if (failure != 0) throw Error("cannot run {}: {}", arguments[0], std::strerror(failure));

    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) throw Error("cannot wait for {}: {}", arguments[0], std::strerror(errno));
    }
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return result;
}

std::optional<fs::path> find_program(const std::string& name) {
    const auto runs = [](const fs::path& path) { return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path); };
    if (name.find('/') != std::string::npos) return runs(name) ? std::optional(fs::absolute(name)) : std::nullopt;
    const char* search = std::getenv("PATH");
    std::istringstream folders(search != nullptr ? search : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (runs(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
    }
    return std::nullopt;
}

} // namespace replay
