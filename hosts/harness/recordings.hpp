// A harness's process is not ours, and may end in any way. One thread keeps all its recordings close behind, and
// completes them when it exits, crashes, or gets a signal that it does not catch.
#pragma once

#include "hosts/harness/harness_run.hpp"

#include <csignal>

namespace replay::recordings {

/// Catches the signals that would end the process. It must come before another handler of faults is installed.
void catch_signals();
/// One of those that has come, and that waits for a recording to be completed. Otherwise 0.
int caught_signal();
/// Ends the process as that signal would have.
[[noreturn]] void give_in();
/// While one exists, a caught signal waits for its owner to call give_in().
class OwnRecording {
public:
    OwnRecording();
    ~OwnRecording();
    OwnRecording(const OwnRecording&) = delete;
    OwnRecording& operator=(const OwnRecording&) = delete;
};

/// The file for the process's next recording: $REPLAY_RECORD, and later that with a number. Empty if it is not set.
std::filesystem::path next_file();

void add(HarnessRun& run, const std::filesystem::path& file);
/// Completes its recording, if it has one.
void finish(HarnessRun& run);
void finish_all();

} // namespace replay::recordings
