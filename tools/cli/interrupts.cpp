#include "tools/cli/interrupts.hpp"

#include "support/error.hpp"
#include "support/unbounded_work.hpp"
#include "tools/cli/console.hpp"

#include <algorithm>
#include <atomic>
#include <unistd.h>

namespace replay {
namespace {

constexpr std::array interrupting_signals{SIGINT, SIGTERM, SIGHUP};
std::atomic<int> caught_signal = 0;

constexpr unsigned patience_seconds = 2;
std::atomic<std::uint64_t> watched_work = 0;

/// Lets the caught signal take its course if a testbench has kept the program from answering since the last alarm.
void on_alarm(int) {
    if (caught_signal == 0) return;
    const std::uint64_t work = UnboundedWork::state();
    if (watched_work.exchange(work) != work || work == 0) return void(alarm(patience_seconds));
    constexpr std::string_view text =
        "\ninterrupted while the testbench was busy, so no checkpoint was taken; `resume` "
        "goes on from the last one, if there is any\n";
    std::ignore = write(STDERR_FILENO, text.data(), text.size());
    std::signal(caught_signal, SIG_DFL);
    std::raise(caught_signal);
}

void on_interrupt(int signal) {
    if (caught_signal.exchange(signal) != 0) return;
    watched_work = UnboundedWork::state();
    std::signal(SIGALRM, on_alarm);
    alarm(patience_seconds);
}

/// Returns the action that it had.
struct sigaction catch_signal(int signal) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (signal == SIGHUP && before.sa_handler == SIG_IGN) return before; // Under nohup.
    struct sigaction action{};
    action.sa_flags = SA_RESTART;
    action.sa_handler = on_interrupt;
    sigaction(signal, &action, nullptr);
    return before;
}

} // namespace

void catch_interrupts() {
    for (const int signal : interrupting_signals) catch_signal(signal);
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
}

bool interrupted() { return caught_signal != 0; }

Interruptible::Interruptible(std::string outcome) : outcome_(std::move(outcome)) { catch_interrupts(); }

void Interruptible::warn(const std::string& line) { console().warn(line); }

void Interruptible::chose_backend(const std::string& backend) { console().chose_backend(backend); }

void Interruptible::progress(std::string_view task, double done, double total) {
    if (interrupted()) throw Error("interrupted; {}", outcome_);
    console().progress(task, done, total);
}

PostponedInterrupts::PostponedInterrupts() {
    std::ranges::transform(interrupting_signals, before_.begin(), catch_signal);
}

PostponedInterrupts::~PostponedInterrupts() {
    for (std::size_t i = 0; i < before_.size(); ++i) sigaction(interrupting_signals.at(i), &before_.at(i), nullptr);
    if (interrupted()) std::raise(caught_signal.exchange(0));
}

void PostponedInterrupts::warn(const std::string& line) { console().warn(line); }

} // namespace replay
