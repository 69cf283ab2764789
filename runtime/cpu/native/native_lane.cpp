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
#include <cstring>
#include <sys/mman.h>

namespace native_lane {

struct Job {
    replay::kernels::HostLaunch host;
    const replay::kernels::Native::Shape* shape;
    const char* code;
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

static u32 run_program(Lane& lane, u32 cycles, u32 program) {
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
    Caller caller{calls, lane, cycles};
    const char* const entry = JOB.code + JOB.shape->entries[program];
    const u32 left = reinterpret_cast<NativeRun>(const_cast<char*>(entry))(lane.state, cycles, caller);
    return caller.done + (cycles - left);
}

namespace whole {
static u32 run_any(Lane& lane, u32 cycles) { return run_program(lane, cycles, 0); }
#include "kernels/device/entry.inc"
} // namespace whole

namespace stepwise {
static u32 run_steps(Lane& lane, u32 cycles) { return run_program(lane, cycles, 0); }
static u32 run_quiet(Lane& lane, u32 cycles) { return run_program(lane, cycles, 1); }
static u32 run_check(Lane& lane, u32 cycles) { return run_program(lane, cycles, 2); }
#include "kernels/device/steps_entry.inc"
} // namespace stepwise

} // namespace native_lane

namespace replay {

/// The code of a large design would not fit the processor's table of small pages.
static std::size_t mapped_bytes(std::size_t bytes) {
    constexpr std::size_t huge_page = 2 << 20;
    return bytes < huge_page / 4 ? bytes : (bytes + huge_page - 1) / huge_page * huge_page;
}

NativeLane::NativeLane(const kernels::Native& native)
    : shape_(native.shape), bytes_(mapped_bytes(native.bytes.size())) {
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

void NativeLane::run(const kernels::HostLaunch& job, std::uint32_t lane) const {
    const native_lane::Job whole{job, &shape_, code_};
    (shape_.steps ? native_lane::stepwise::run_batch : native_lane::whole::run_batch)(&whole.host.launch, lane);
}

} // namespace replay
