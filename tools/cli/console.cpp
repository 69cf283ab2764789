#include "tools/cli/console.hpp"

#include "support/error.hpp"
#include "support/text/printable.hpp"
#include "tools/cli/interrupts.hpp"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <indicators/progress_bar.hpp>
#include <poll.h>
#include <sstream>
#include <unistd.h>
#include <utility>

namespace replay {
namespace {

/// Returns false, with errno set, if the stream fails, or is stuck when the user wants to stop.
bool write_all(int stream, std::string_view bytes) {
    while (!bytes.empty()) {
        pollfd ready{.fd = stream, .events = POLLOUT};
        if (poll(&ready, 1, 1000) == 0) {
            errno = EAGAIN;
            if (interrupted()) return false;
            continue;
        }
        const ssize_t put = write(stream, bytes.data(), bytes.size());
        if (put < 0 && errno != EINTR && errno != EAGAIN) return false;
        if (put > 0) bytes.remove_prefix(static_cast<std::size_t>(put));
    }
    return true;
}

std::string duration_text(double seconds) {
    if (seconds < 100) return std::format("{:.0f} s", seconds);
    if (seconds < 100 * 60) return std::format("{:.0f} min", seconds / 60);
    return seconds < 48 * 3600 ? std::format("{:.1f} h", seconds / 3600) : std::format("{:.3g} days", seconds / 86400);
}

std::string bar_text(const std::string& task, double fraction, double rate, double seconds_left) {
    namespace option = indicators::option;
    constexpr std::size_t steps = 1000;
    std::ostringstream text;
    indicators::ProgressBar bar(option::BarWidth{14}, option::PrefixText{task + " "}, option::ShowPercentage{true},
                                option::MaxProgress{steps},
                                option::PostfixText{std::format("{}instance-cycles/s, {} left", with_prefix(rate),
                                                                duration_text(seconds_left))},
                                option::Stream{text});
    bar.set_progress(std::min(static_cast<std::size_t>(fraction * steps), steps - 1));
    // The library pads to the width of standard output, which need not be this terminal.
    std::string line = std::move(text).str();
    line.erase(line.find_last_not_of(" \r") + 1);
    return line + "\x1b[K";
}

/// For work whose end is not known.
std::string count_text(const std::string& task, double done, double rate) {
    return std::format("\r{}: {}instance-cycles so far, {}instance-cycles/s\x1b[K", task, with_prefix(done),
                       with_prefix(rate));
}

} // namespace

Console::Console()
    : has_terminal_(isatty(STDERR_FILENO) != 0), shares_terminal_(has_terminal_ && isatty(STDOUT_FILENO) != 0) {}

void Console::print(std::string_view text) { print_exactly(printable(text)); }

void Console::print_exactly(std::string_view bytes) {
    pending_ += bytes;
    if (pending_.size() >= std::size_t{64} << 10) flush();
}

void Console::flush() {
    erase_bar();
    if (pending_.empty()) return;
    const std::string bytes = std::exchange(pending_, {});
    mid_line_ = shares_terminal_ && !bytes.ends_with('\n');
    if (!write_all(STDOUT_FILENO, bytes)) throw Error("cannot write to standard output: {}", std::strerror(errno));
}

void Console::note(const std::string& line) {
    erase_bar();
    write_all(STDERR_FILENO, (std::exchange(mid_line_, false) ? "\n" : "") + printable(line) + "\n");
}

void Console::error_output(std::string_view bytes) {
    erase_bar();
    write_all(STDERR_FILENO, bytes);
}

void Console::chose_backend(const std::string& backend) {
    if (chosen_.insert(backend).second) note("backend: auto chose " + backend);
}

void Console::progress(std::string_view task, double done, double total) {
    using namespace std::chrono_literals;
    if (!has_terminal_) return;
    const Clock::time_point now = Clock::now();
    if (task != task_ || done < first_done_) {
        task_ = task;
        first_done_ = done;
        task_start_ = now;
    }
    if (mid_line_ || now - task_start_ < 500ms || now - last_drawn_ < 100ms || done <= first_done_) return;
    const double rate = (done - first_done_) / std::chrono::duration<double>(now - task_start_).count();
    write_all(STDERR_FILENO, std::isinf(total) ? count_text(printable(task_), done, rate)
                                               : bar_text(printable(task_), done / total, rate, (total - done) / rate));
    bar_shown_ = true;
    last_drawn_ = now;
}

void Console::erase_bar() {
    if (std::exchange(bar_shown_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

Console& console() {
    static Console instance;
    return instance;
}

std::string with_prefix(double value) {
    for (const char* prefix : {"", "k ", "M ", "G "}) {
        if (value < 999.5) return std::format("{:.3g} {}", value, prefix);
        value /= 1000;
    }
    return std::format("{:.3g} T ", value);
}

} // namespace replay
