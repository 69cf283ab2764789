// Round native code runs the same fixed code as round generated source. Here its constants are read as it runs.
#include "runtime/cpu/native/native_lane.hpp"

#include "design/machine/bytecode.hpp"
#include "design/netlist/history.hpp"
#include "kernels/device/steps.hpp"
#include "kernels/jit/native_code.hpp"
#include "kernels/page_tables.hpp"
#include "state/image/image.hpp"
#include "support/error.hpp"

#include <cerrno>
#include <chrono>
#include <cstring>
#include <sys/mman.h>

namespace native_lane {

struct Job {
    replay::kernels::HostLaunch host;
    const replay::kernels::Native::Shape* shape;
    const char* code;
    replay::Team* team;
    replay::Pace* pace;
};

#define JOB (*reinterpret_cast<const Job*>(lane.launch))
#define GROUP 1
#define CYCLE_WORD replay::image_word::cycle
#define STATUS_WORD replay::image_word::status
#define PAUSED_STATUS PageTables::paused
#define HISTORY_STAMP_LOW replay::history::stamp_low
#define HISTORY_STAMP_HIGH replay::history::stamp_high
#define HISTORY_INDEX_STEP replay::history::index_step
#define HISTORY_COUNT_STEP replay::history::count_step
#define HISTORY_FIRST replay::history::first
#define HISTORY_SECOND replay::history::second
#define HISTORY_THIRD replay::history::third
#define MACHINE_MEMORY JOB.shape->steps->memory
#define MACHINE_TABLES JOB.shape->steps->tables
#define NEXT_FREE_WORD JOB.shape->steps->next_free
#define KEPT_WORDS JOB.shape->steps->kept
#define KEPT_COUNT JOB.shape->steps->kept_words
#define CLOCK_TABLE JOB.shape->steps->clocks
#define CLOCK_COUNT JOB.shape->steps->clock_count
#define CYCLE_TICKS JOB.shape->steps->cycle_ticks
#define SKIPS_IDLE_CYCLES JOB.shape->steps->skips_idle_cycles
#define QUIET_PROGRAMS (JOB.shape->programs - 1)

// clang-format off
#include "kernels/device/host.inc"
#include "kernels/device/one_lane.inc"
#include "kernels/device/scalar.inc"
#include "kernels/device/lane.inc"
#include "kernels/device/steps.inc"
// clang-format on

#undef ENTRY
#define ENTRY static void run_batch(const Launch* launch, u32 first)

struct Caller : NativeCaller {
    Lane& lane;
    u32 cycles;
    u32 done = 0;
};

static Lane& lane_of(NativeCaller& caller) { return static_cast<Caller&>(caller).lane; }

static Caller caller_of(Lane& lane, u32 cycles) {
    const NativeCaller calls{
        .rom = lane.launch->rom,
        .inputs = lane.launch->inputs,
        .emit =
            [](NativeCaller& caller, const u32* words, u32 site, u32 count_offset, u32 key, u32 payload_words) {
                Lane& own = lane_of(caller);
                return own.full |=
                       emit(own.state, own.launch, own.first, 1, site, count_offset, key, words, payload_words);
            },
        .count = [](NativeCaller& caller, const u32* words,
                    u32 table) { return add_to_counter(lane_of(caller), 1, table, words[0], words[1]), false; },
        .record =
            [](NativeCaller& caller, const u32* words, u32 table, u32 key_words) {
                return lane_of(caller).full |= append_records(lane_of(caller), 1, table, words, key_words);
            },
        .attend =
            [](NativeCaller& caller) {
                auto& own = static_cast<Caller&>(caller);
                return attend(own.lane, own.done, own.cycles);
            }};
    return {calls, lane, cycles};
}

/// The team and the code for one thread have the same scratch.
static void let_scratch(Lane& lane, bool to_team) {
    const replay::kernels::Native::Shape& shape = *JOB.shape;
    if (WORD(shape.tenant()) == u32{to_team}) return;
    std::fill(lane.state + shape.owner, lane.state + shape.scratch_end, 0);
    WORD(shape.tenant()) = u32{to_team};
}

static u32 run_program(Lane& lane, u32 cycles, u32 program) {
    let_scratch(lane, false);
    Caller caller = caller_of(lane, cycles);
    const char* const entry = JOB.code + JOB.shape->entries[program];
    const u32 left = reinterpret_cast<NativeRun>(const_cast<char*>(entry))(lane.state, cycles, caller);
    return caller.done + (cycles - left);
}

using Clock = std::chrono::steady_clock;
static double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

static std::optional<u32> run_team(Lane& lane, u32 cycles, Clock::time_point start) {
    let_scratch(lane, true);
    Caller caller = caller_of(lane, cycles);
    u32& done = caller.done;
    const bool has_run = JOB.team->run(JOB.code, lane.state, caller, [&](bool flag) {
        if (JOB.shape->steps && !flag && !lane.full) return false;
        if (JOB.pace->is_losing(done, seconds_since(start))) cycles = done + 1;
        return JOB.shape->steps ? attend(lane, done, cycles) : ++done == cycles || flag || lane.full;
    });
    return has_run ? std::optional(done) : std::nullopt;
}

/// The first program, on one thread or on many.
static u32 run_first(Lane& lane, u32 cycles) {
    if (JOB.team == nullptr) return run_program(lane, cycles, 0);
    const Clock::time_point start = Clock::now();
    std::optional<u32> done = JOB.pace->wants_team() ? run_team(lane, cycles, start) : std::nullopt;
    if (!done) done = run_program(lane, JOB.pace->limit(cycles), 0);
    JOB.pace->count(*done, seconds_since(start));
    return *done;
}

namespace whole {
static u32 run_any(Lane& lane, u32 cycles) { return run_first(lane, cycles); }
#include "kernels/device/entry.inc"
} // namespace whole

namespace stepwise {
static u32 run_steps(Lane& lane, u32 cycles) { return run_first(lane, cycles); }
static u32 run_quiet(Lane& lane, u32 cycles) { return run_program(lane, cycles, 1); }
static u32 run_check(Lane& lane, u32 cycles) { return run_program(lane, cycles, 2); }
#include "kernels/device/steps_entry.inc"
} // namespace stepwise

/// It keeps what a batch would set up for each cycle.
template <bool has_steps>
class Direct final : public replay::DirectLane {
public:
    explicit Direct(const Job& job) : job_(job), lane{job.host.launch.state, nullptr, &job_.host.launch, 0, 1, false} {
        let_scratch(lane, false);
    }

    Outcome step() override {
        Summary& summary = *lane.launch->summary;
        if constexpr (has_steps) {
            if (!run_quiet()) take_steps(summary);
        } else {
            code_(lane.state, 1, caller_);
            ++summary.cycles;
        }
        if ((summary.ring_used | summary.paused | summary.tables_full | WORD(STATUS_WORD)) == 0) return quiet;
        return (summary.paused | summary.tables_full | WORD(STATUS_WORD)) == 0 ? has_entries : needs_batch;
    }

private:
    NativeRun entry_of(u32 program) const {
        return reinterpret_cast<NativeRun>(const_cast<char*>(job_.code + job_.shape->entries[program]));
    }

    /// A change of programs wakes all blocks, so a design that often calls the machine stays with its steps.
    bool run_quiet() {
        constexpr u32 long_stretch = 64;
        constexpr u32 most_patience = 4096;
        if (steps_left_ != 0 || quiet_ == nullptr) return false;
        const u32 cycle = WORD(CYCLE_WORD);
        quiet_(lane.state, 1, caller_);
        if (WORD(CYCLE_WORD) != cycle) {
            ++lane.launch->summary->cycles;
            ++quiet_cycles_;
            return true;
        }
        steps_left_ = patience_ = quiet_cycles_ > long_stretch ? 1 : std::min(2 * patience_, most_patience);
        return false;
    }

    void take_steps(Summary& summary) {
        steps_left_ -= steps_left_ != 0 ? 1 : 0;
        // Where the kept words are as the cycle before has left them, no step need find them again.
        if (std::exchange(quiet_cycles_, 0) != 0) stepwise::enter_cycle(lane);
        MACHINE_WORD(mid_cycle) = 1;
        lane.full = false;
        caller_.done = 0;
        code_(lane.state, 1, caller_);
        summary.cycles += caller_.done;
        summary.paused |= MACHINE_WORD(mid_cycle);
        if (WORD(STATUS_WORD) == 0 && needs_pages(lane)) WORD(STATUS_WORD) = PAUSED_STATUS;
    }

    Job job_;
    Lane lane; // NOLINT(readability-identifier-naming): the macros name it.
    Caller caller_ = caller_of(lane, 1);
    NativeRun code_ = entry_of(0);
    NativeRun quiet_ = QUIET_PROGRAMS == 1 ? entry_of(1) : nullptr;
    u32 quiet_cycles_ = 1; ///< Since the last that went step by step.
    u32 steps_left_ = WORD(CYCLE_WORD) < 2 ? 1 : 0;
    u32 patience_ = 1;
};

} // namespace native_lane

namespace replay {

/// The code of a large design would not fit the processor's table of small pages.
static std::size_t mapped_bytes(std::size_t bytes) {
    constexpr std::size_t huge_page = 2 << 20;
    return bytes < huge_page / 4 ? bytes : (bytes + huge_page - 1) / huge_page * huge_page;
}

NativeLane::NativeLane(const kernels::Native& native, unsigned threads, std::unique_ptr<Pace> pace)
    : shape_(native.shape), bytes_(mapped_bytes(native.bytes.size())), pace_(std::move(pace)) {
    if (pace_ && native.team.partitions() != 0) team_ = std::make_unique<Team>(native.team, threads);
    void* const pages = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw Error("there is no memory for {} bytes of code", bytes_);
    code_ = static_cast<char*>(pages);
    madvise(code_, bytes_, MADV_HUGEPAGE);
    native.bytes.copy(code_, bytes_);
    if (mprotect(code_, bytes_, PROT_READ | PROT_EXEC) == 0) return;
    const int cause = errno;
    munmap(code_, bytes_);
    throw Error("this system does not let generated code run: {}; use --backend interp", std::strerror(cause));
}

NativeLane::~NativeLane() { munmap(code_, bytes_); }

std::unique_ptr<DirectLane> NativeLane::direct_lane(const kernels::HostLaunch& job) const {
    native_lane::Job whole{job, &shape_, code_, nullptr, nullptr};
    if (!shape_.steps) return std::make_unique<native_lane::Direct<false>>(whole);
    whole.host.bundles = reinterpret_cast<kernels::RunBundles>(code_ + shape_.bundles);
    return std::make_unique<native_lane::Direct<true>>(whole);
}

void NativeLane::run(const kernels::HostLaunch& job, std::uint32_t lane) const {
    native_lane::Job whole{job, &shape_, code_, team_.get(), pace_.get()};
    if (shape_.steps) whole.host.bundles = reinterpret_cast<kernels::RunBundles>(code_ + shape_.bundles);
    (shape_.steps ? native_lane::stepwise::run_batch : native_lane::whole::run_batch)(&whole.host.launch, lane);
}

} // namespace replay
