#pragma once

#include "replay/observer.hpp"

#include <array>
#include <csignal>

namespace replay {

/// From now on SIGINT, SIGTERM and SIGHUP only make interrupted() true, and a closed pipe or a limit on file size is an
/// error of the write, so that a run gets to commit. Only UnboundedWork that goes on for seconds is not waited for.
void catch_interrupts();
bool interrupted();

/// Catches interrupts, and shows progress on the console. It stops the work by throwing, so that an unfinished file is
/// removed.
class Interruptible : public Observer {
public:
    /// `outcome` tells the user where an interrupt leaves things.
    explicit Interruptible(std::string outcome);
    void warn(const std::string& line) override;
    void chose_backend(const std::string& backend) override;
    void progress(std::string_view task, double done, double total) override;

private:
    std::string outcome_;
};

/// While it exists, an interrupt makes it want to stop, so that the programs which the work runs can be ended. The
/// signal then takes its course.
class PostponedInterrupts : public Observer {
public:
    PostponedInterrupts();
    ~PostponedInterrupts() override;
    void warn(const std::string& line) override;
    bool wants_stop() const override { return interrupted(); }

private:
    std::array<struct sigaction, 3> before_{};
};

} // namespace replay
