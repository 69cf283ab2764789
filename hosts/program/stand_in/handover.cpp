#include "hosts/program/stand_in/handover.hpp"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <set>
#include <thread>
#include <unistd.h>

namespace replay::program {
namespace {

/// Those that run or wait for a core, this one included.
std::set<std::string> busy_threads() {
    std::set<std::string> busy;
    std::error_code gone;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", gone)) {
        std::string line(64, '\0');
        const int file = open((task.path() / "stat").c_str(), O_RDONLY | O_CLOEXEC);
        if (file < 0) continue;
        if (read(file, line.data(), line.size()) > 0 && line.find(") R ") != std::string::npos)
            busy.insert(task.path());
        close(file);
    }
    return busy;
}

} // namespace

/// A thread that has outlasted the wait has work of its own, and is not waited for again until it has been seen asleep.
void Handover::await_other_threads() {
    using namespace std::chrono_literals;
    thread_local std::set<std::string> working;
    const auto deadline = std::chrono::steady_clock::now() + 50ms;
    // One thread may wake another and fall asleep between the looks at the two, so it takes two quiet rounds.
    for (int quiet = 0; quiet < 2;) {
        std::set<std::string> busy = busy_threads();
        busy.erase("/proc/self/task/" + std::to_string(gettid()));
        const bool is_quiet = std::ranges::includes(working, busy);
        const bool is_late = std::chrono::steady_clock::now() > deadline;
        if (is_quiet || is_late) working = std::move(busy);
        if (is_late) return;
        quiet = is_quiet ? quiet + 1 : 0;
        if (!is_quiet) std::this_thread::sleep_for(100us);
    }
}

} // namespace replay::program
