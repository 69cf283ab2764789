#pragma once

#include "replay/observer.hpp"
#include "support/text/printable.hpp"
#include "support/text/spelling.hpp"

#include <chrono>
#include <set>

namespace replay {

/// Standard output, which is for results, and standard error, which is for all else. On a terminal, work that lasts
/// shows a progress bar there.
class Console : public Observer {
public:
    Console();

    /// Buffered. This and flush() throw Error if standard output does not take it.
    void print(std::string_view text);
    /// For what a design prints. All else has its control characters escaped, as it may quote a stranger's file.
    void print_exactly(std::string_view bytes);
    void flush();

    void note(const std::string& line) override;
    void warn(const std::string& line) override { note("warning: " + line); }
    void error(const std::string& line) { note("error: " + line); }
    void error_output(std::string_view bytes) override;
    void chose_backend(const std::string& backend) override;
    void progress(std::string_view task, double done, double total) override;

private:
    using Clock = std::chrono::steady_clock;
    void erase_bar();

    std::string pending_;
    bool has_terminal_;
    bool shares_terminal_;  ///< Whether standard output is a terminal too.
    bool mid_line_ = false; ///< Whether output stands in the middle of a line there.
    bool bar_shown_ = false;
    std::set<std::string> chosen_;
    std::string task_;
    double first_done_ = 0;
    Clock::time_point task_start_;
    Clock::time_point last_drawn_;
};

Console& console();

/// "12.3 M ", for a unit to follow.
std::string with_prefix(double value);

} // namespace replay
