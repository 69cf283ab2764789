// How `replay` and the stand-in inside a GPU program talk: through memory that both map. So a call costs the program no
// system call, and what it has logged outlives a crash.
//
//   log        to replay     the entries of models/program/entries.hpp, and `checkpoint`, `doubt`, `mismatch`,
//   `failure` pages      to replay     after a `checkpoint`, the bytes of the chunks that have changed questions  to
//   replay     `device`, `compile`, `examine` and `follow` answers    from replay   one entry for each question: of the
//   same kind, or `failure` recorded   from replay   a log to skip through; a checkpoint, as `clear` and `restore`s,
//   and `restored`; a log to
//                            follow; and `end`. Any part may be missing. The first has a `rehearse` at each checkpoint.
//   wishes     to replay     after a `rehearse`, `restore` for that checkpoint's memory, or `end` for none
#pragma once

#include "models/program/launch_loads.hpp"
#include "models/program/signature.hpp"

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

namespace replay::program {

/// Names the file that holds the Channel.
inline constexpr const char* channel_variable = "REPLAY_CHANNEL";

/// Bytes from one writer to one reader. Both poll, and give up once `is_gone` says that the other has. A poll takes
/// cache lines from the other side, so `Pause` is the least microseconds between two.
template <std::size_t Size, int Pause = 20>
class Pipe {
public:
    using Gone = std::function<bool()>;

    std::uint64_t read_so_far() const { return read_; }
    std::uint64_t written_so_far() const { return written_; }

    bool write(std::string_view bytes, const Gone& is_gone) {
        while (!bytes.empty()) {
            const std::uint64_t at = written_.load(std::memory_order_relaxed);
            // The other side's counter is looked at only when it matters, since it lies in another core's cache.
            if (at - seen_read_ == Size && !await([&] { return at - (seen_read_ = read_) < Size; }, is_gone))
                return false;
            const std::size_t count =
                bytes.copy(&bytes_[at % Size], std::min(Size - (at - seen_read_), Size - at % Size));
            written_.store(at + count, std::memory_order_release);
            bytes.remove_prefix(count);
        }
        return true;
    }

    bool read(char* into, std::size_t size, const Gone& is_gone) {
        while (size > 0) {
            const std::uint64_t at = read_.load(std::memory_order_relaxed);
            if (seen_written_ == at && !await([&] { return (seen_written_ = written_) != at; }, is_gone)) return false;
            const std::size_t count = std::min({size, seen_written_ - at, Size - at % Size});
            std::memcpy(into, &bytes_[at % Size], count);
            read_.store(at + count, std::memory_order_release);
            into += count;
            size -= count;
        }
        return true;
    }

    bool send(Kind kind, std::string_view head, std::string_view tail, const Gone& is_gone) {
        const Header header{static_cast<std::uint64_t>(kind), head.size() + tail.size()};
        const std::uint64_t at = written_.load(std::memory_order_relaxed);
        const std::size_t size = sizeof header + header[1];
        if (size > std::min(Size - (at - seen_read_), Size - at % Size))
            return write(raw(header), is_gone) && write(head, is_gone) && write(tail, is_gone);
        char* to = &bytes_[at % Size];
        for (const std::string_view part : {raw(header), head, tail}) to += part.copy(to, part.size());
        written_.store(at + size, std::memory_order_release);
        // The reader's core has had these lines since the last round, and a launch should not wait for them.
        for (const std::size_t ahead : {512, 576}) __builtin_prefetch(&bytes_[(at + ahead) % Size], 1);
        return true;
    }

    bool receive(Entry& entry, const Gone& is_gone) {
        Header header{};
        if (!read(reinterpret_cast<char*>(&header), sizeof header, is_gone)) return false;
        entry.kind = static_cast<Kind>(header[0]);
        entry.bytes.resize(header[1]);
        return read(entry.bytes.data(), entry.bytes.size(), is_gone);
    }

private:
    using Header = std::array<std::uint64_t, 2>;

    static bool await(const auto& is_ready, const Gone& is_gone) {
        for (std::chrono::microseconds pause{Pause}; !is_ready();
             pause = std::min(pause * 5 / 4, decltype(pause){2000})) {
            if (is_gone()) return is_ready();
            std::this_thread::sleep_for(pause);
        }
        return true;
    }

    alignas(64) std::atomic<std::uint64_t> written_;
    std::uint64_t seen_read_;
    alignas(64) std::atomic<std::uint64_t> read_;
    std::uint64_t seen_written_;
    alignas(64) char bytes_[Size];
};

/// What a skipping program does about other bytes than the recorded ones, where a kernel may read them.
enum class Structs : std::uint8_t {
    prove,  ///< It does the GPU's work, and compares the results with the recorded ones.
    sample, ///< It runs some launches with both sets of bytes.
    trust,  ///< Nothing.
};

/// What the stand-in is to do. Launches count from 0.
struct Plan {
    static constexpr std::uint64_t never = UINT64_MAX;

    bool skips = false;   ///< It does no GPU work until it has `restored`, and the program must do what the log says.
    bool follows = false; ///< After that it probes where the log has probes, for as long as the program keeps to it.
    bool samples = false; ///< Where it follows no log, it probes as much as a recording can afford.
    bool checks_code = false; ///< Whether a skipped launch must have the recorded machine code, on the recorded device.
    Structs structs = Structs::prove;
    bool driver_addresses = false; ///< Whether the driver chooses the addresses of allocations.
    std::uint64_t every = 0;       ///< The launches from one checkpoint to the next, beside those asked for.
    std::uint64_t probed = never;  ///< How many of the first launches it samples, in place of a budget of time.

    // Every launch in this window is probed, and the program ends after the last.
    std::uint64_t from = never;
    std::uint64_t to = never;
    bool goes_on = false;       ///< Past the window, instead.
    std::uint32_t attempts = 1; ///< How often each runs, from the same state.
    bool wants_sites = false;
    bool wants_nonfinite = false;
    NumberType type; ///< For that, in place of what signatures say.

    Place shown; ///< If it has a region, the bytes from there are sent as `data` after `to` launches.
    std::uint64_t shown_size = 0;
};

/// It starts as zeros. `replay` holds a lock on its file for as long as it listens.
struct Channel {
    Plan plan;

    std::atomic<int> owner;            ///< The first process that has put the GPU to work.
    std::atomic<int> others;           ///< How many more have.
    std::atomic<int> wants_checkpoint; ///< Set by `replay`, and cleared when the stand-in has taken one or will not.
    std::atomic<int> has_lost_pages;   ///< Whether the rest of a checkpoint's pages will never come.
    std::atomic<int> signal;           ///< One that would have ended the program, and waits for a commit.
    std::atomic<int> may_die;          ///< Whether it need not wait any more.
    std::atomic<std::uint64_t> not_before; ///< The fewest launches that a checkpoint may have.

    Pipe<32 << 20, 1000> log;
    Pipe<32 << 20> pages;
    Pipe<32 << 20> recorded;
    Pipe<4 << 20> questions;
    Pipe<1 << 20> answers;
    Pipe<4 << 10> wishes;
};

/// Starts a `checkpoint`, and its Chunks follow.
struct CheckpointHead {
    std::uint64_t stall_nanoseconds = 0;
    std::uint64_t stalls_on = 0; ///< Whether the program waits for the pages too, for lack of room on the device.
};

/// Starts a `rehearse`, which tells of a checkpoint and of the calls from there to the next. Its Senders follow, and
/// then the checkpoint's RegionDigests.
struct RehearsalHead {
    std::uint64_t until = 0; ///< The GPU's work is to be done at least up to this count of launches.
    std::uint64_t senders = 0;
    std::uint64_t is_last = 0; ///< Whether the program goes on from this checkpoint.
};

/// What may hand stale bytes to the device: a kernel or a graph with structs, or the small uploads of one size.
struct Sender {
    static constexpr std::uint64_t of_host_memory = 0; ///< The key of all launches that can read it in place.

    std::uint64_t key = 0;
    std::uint64_t until = 0; ///< The GPU's work up to this count of launches includes its last call.

    // A graph's name leaves out the template arguments of its kernels, which its code does not.
    static std::uint64_t key_of(const Launch& launch) { return launch.kernel ^ launch.code; }
    static std::uint64_t key_of(const Transfer& upload) { return upload.size; }
};

/// Why other bytes in a call could not be taken for padding.
struct Evidence {
    enum What : std::uint64_t { plain, not_rehearsed, download, memory, text };
    What what = plain;
    std::uint64_t launches = 0; ///< When it showed.
    std::uint64_t calls = 0;    ///< That had other bytes, from this one on.
};

/// What is not as recorded: the call itself, or the host's memory that kernels read in place. Or that is not known.
enum class Cause : std::uint64_t { call, host_memory, unlogged };

/// Starts a `mismatch` or a `doubt`. The recorded call follows, and then the program's.
struct MismatchHead {
    std::uint64_t launches = 0; ///< Before the call.
    Kind recorded{};
    Kind made{};
    std::uint64_t recorded_size = 0;
    Cause cause = Cause::call;
    Evidence evidence;
};

/// In the answer to `examine`, which is a count of these, each with its parameters, its loads and its name; and
/// then the code's limit and the names of its variables, each ending in a zero.
struct ExaminedKernel {
    std::uint64_t code = 0;
    std::uint32_t has_parameters = 0;
    std::uint32_t parameters = 0;
    std::uint32_t has_loads = 0;
    std::uint32_t loads = 0;
    std::uint64_t name_size = 0;
};

/// Starts a `follow`, which asks for the LaunchLoads of an examined kernel. Its name and the arguments come next. The
/// answer is empty, or `uses_blocks` in a word and then the pieces.
struct FollowHead {
    std::uint64_t code = 0;
    Grid blocks{};
    std::uint64_t name_size = 0;
};

} // namespace replay::program
