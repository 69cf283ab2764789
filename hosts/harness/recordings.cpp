#include "hosts/harness/recordings.hpp"

#include "support/signal_handlers.hpp"

#include <map>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <thread>
#include <unistd.h>

namespace replay::recordings {
namespace {

constexpr std::array interrupts{SIGINT, SIGTERM, SIGHUP};
constexpr std::array crashes{SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPIPE};

std::recursive_mutex mutex; ///< A handler of the harness's own may call exit() at any point.
std::map<HarnessRun*, std::filesystem::path> runs;
sem_t wakings;
std::atomic<bool> has_thread = false;
std::atomic<int> own_recordings = 0;
std::atomic<int> caught = 0;
std::atomic<bool> are_complete = false;

bool is_crash(int signal) { return std::ranges::count(crashes, signal) != 0; }

void complete(HarnessRun& run, const std::filesystem::path& file, bool freezes) {
    const std::string failure = run.finish(freezes);
    if (failure.empty()) return;
    // The harness may hold the lock of stderr.
    const std::string line = std::format("%Warning: the recording {}: {}\n", file.string(), failure);
    std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

void watch() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (caught == 0) {
        timespec end{};
        clock_gettime(CLOCK_REALTIME, &end);
        const std::lldiv_t next =
            std::lldiv(end.tv_nsec + std::chrono::nanoseconds(BatchSizer::usual_time).count(), std::nano::den);
        end = {end.tv_sec + next.quot, next.rem};
        if (sem_timedwait(&wakings, &end) == 0) continue;
        const std::scoped_lock lock(mutex);
        for (const auto& [run, file] : runs) run->attend();
    }
    mutex.lock(); // For good, so that the harness does not exit meanwhile.
    for (const auto& [run, file] : runs) complete(*run, file, true);
    are_complete = true;
    if (!is_crash(caught)) give_in();
}

void on_signal(int signal) {
    const bool is_first = caught.exchange(signal) == 0;
    if (is_first && has_thread) sem_post(&wakings);
    if (is_first && !is_crash(signal) && (has_thread || own_recordings != 0)) return;
    // The thread that has crashed may hold a lock that the other needs.
    constexpr timespec pause{0, 1'000'000};
    for (int pauses = 0; is_first && has_thread && !are_complete && pauses < 5000; ++pauses) nanosleep(&pause, nullptr);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void before_fork() {
    mutex.lock();
    for (const auto& [run, file] : runs) run->before_fork();
}

void after_fork_in_parent() {
    for (const auto& [run, file] : runs) run->after_fork(false);
    mutex.unlock();
}

void after_fork_in_child() {
    for (const auto& [run, file] : std::exchange(runs, {})) run->after_fork(true);
    has_thread = false;
    std::construct_at(&mutex); // Its owner is known by a number that the child does not have.
}

} // namespace

void catch_signals() {
    swap_handlers(interrupts, SIG_DFL, on_signal);
    swap_handlers(crashes, SIG_DFL, on_signal);
}

int caught_signal() { return caught; }

void give_in() {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, caught);
    std::signal(caught, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
    std::raise(caught);
    std::abort();
}

OwnRecording::OwnRecording() { ++own_recordings; }
OwnRecording::~OwnRecording() { --own_recordings; }

std::filesystem::path next_file() {
    static std::atomic<int> count = 0;
    const char* const name = std::getenv("REPLAY_RECORD");
    if (name == nullptr || *name == '\0') return {};
    std::filesystem::path file = name;
    if (const int number = ++count; number > 1)
        file.replace_filename(std::format("{}-{}{}", file.stem().string(), number, file.extension().string()));
    return file;
}

void add(HarnessRun& run, const std::filesystem::path& file) {
    [[maybe_unused]] static const int once = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    const std::scoped_lock lock(mutex);
    runs.emplace(&run, file);
    if (has_thread) return;
    sem_init(&wakings, 0, 0);
    std::thread(watch).detach();
    has_thread = true;
}

void finish(HarnessRun& run) {
    const std::scoped_lock lock(mutex);
    if (const auto found = runs.extract(&run)) complete(run, found.mapped(), false);
}

void finish_all() {
    const std::scoped_lock lock(mutex);
    while (!runs.empty()) finish(*runs.begin()->first);
}

} // namespace replay::recordings
