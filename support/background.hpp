#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace replay {

/// Work on a thread of its own, which its owner may give up on at any moment. That ends the programs which the work
/// runs, but not its own computing: the thread is left to finish, so it must share the ownership of all that it uses.
class Background {
public:
    explicit Background(std::function<void()> work);
    /// Gives up, and waits only for each Cleanup.
    ~Background();
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;

    /// Returns whether the work is done, and throws what it threw.
    bool wait_for(std::chrono::duration<double> time) const;

    /// Whether any work still runs. A normal exit would wait for it.
    static bool any_left();

    struct State;
    /// Of the work that this thread does, if any. A thread that helps with it must be given the same.
    static State*& current();

    /// Marks what would leave files or processes behind if the program ended now. It must end soon after is_given_up().
    /// Outside background work it does nothing.
    class Cleanup {
    public:
        /// Throws Error if the work has been given up.
        Cleanup();
        ~Cleanup();
        Cleanup(const Cleanup&) = delete;
        Cleanup& operator=(const Cleanup&) = delete;

        bool is_given_up() const;

    private:
        State* state_ = current();
    };

private:
    std::shared_ptr<State> state_;
};

} // namespace replay
