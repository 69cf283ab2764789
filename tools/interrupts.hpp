#pragma once

namespace replay {

/// From now on SIGINT, SIGTERM and SIGHUP only make interrupted() true, and a closed pipe or a limit on file size is an
/// error of the write, so that a run always gets to commit.
void catch_interrupts();
bool interrupted();

} // namespace replay
