#include "support/process.hpp"

#include "support/error.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace replay {

namespace fs = std::filesystem;

ProcessResult run_process(const std::vector<std::string>& arguments, const fs::path& folder) {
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
    pid_t child = 0;
    const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    ProcessResult result;
    std::array<char, 4096> block{};
    while (const ssize_t count = read(ends[0], block.data(), block.size())) {
        if (count < 0 && errno != EINTR) break;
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
