#pragma once

#include "replay/observer.hpp"

namespace replay {

/// From now on SIGINT, SIGTERM and SIGHUP only make interrupted() true, and a closed pipe or a limit on file size is an
/// error of the write, so that a run always gets to commit.
void catch_interrupts();
bool interrupted();

/// Catches interrupts, and shows progress on the console. It stops the work by throwing, so that an unfinished file is
/// removed.
class Interruptible : public Observer {
public:
    /// `outcome` tells the user where an interrupt leaves things.
    explicit Interruptible(std::string outcome);
    void chose_backend(const std::string& backend) override;
    void progress(std::string_view task, double done, double total) override;

private:
    std::string outcome_;
};

} // namespace replay
