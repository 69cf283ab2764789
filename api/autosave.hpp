// Keeps a Simulator's recording safe while its testbench has the floor, as the command does between batches.
//
// A testbench may think or sleep for hours between steps, so a thread takes the checkpoints that fall due meanwhile.
// And SIGTERM, SIGHUP and SIGINT would end the process at once. While any recording is open, each of those that the
// program has left at its default is caught: every recording is committed, and then the signal takes its course.
#pragma once

#include "replay/record/ongoing_run.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace replay {

class Autosave {
public:
    explicit Autosave(OngoingRun& run) : run_(run) {}
    ~Autosave() { stop(); }
    Autosave(const Autosave&) = delete;
    Autosave& operator=(const Autosave&) = delete;

    void start();
    /// Call it once the recording has ended. If the process is terminating and waits only for this one, it ends here.
    void stop();

    /// Whether a signal has been caught, so that a step should stop as soon as it can.
    static bool is_terminating();

    /// The simulator's use of the run, which excludes the thread. In a process that is terminating a turn neither
    /// begins nor ends, so that the testbench never sees a step that was cut short.
    class Turn {
    public:
        explicit Turn(Autosave& autosave);
        ~Turn();
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;

    private:
        Autosave& autosave_;
    };

    /// Throws what a checkpoint of the thread has thrown, once. It needs a turn.
    void rethrow_failure();

private:
    void watch();
    bool wait_for_stop();

    OngoingRun& run_;
    std::mutex turn_;
    unsigned turns_ = 0; ///< An observer may call the simulator from within a step.
    std::exception_ptr failure_;

    std::mutex stopping_;
    std::condition_variable stopped_;
    bool stops_ = false;
    std::thread thread_;
};

} // namespace replay
