#include "models/kernel/host_gpu.hpp"

#include "models/kernel/device/interface.hpp"
#include "models/kernel/host_builds.hpp"
#include "models/kernel/host_memory.hpp"
#include "runtime/backend_traits.hpp"
#include "runtime/paging/room.hpp"
#include "runtime/shared_library.hpp"

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>

namespace replay::kernel_model {
namespace {

using replay_rt::HostLaunch;
using Entry = void (*)(HostLaunch*);

/// Turns a signal that a kernel raises into a result. Any other goes to whoever had it before.
class Faults {
public:
    struct Fault {
        int signal = 0;
        const char* address = nullptr;
    };

    static Fault run(void (*entry)(HostLaunch*), HostLaunch& launch) {
        static std::once_flag installed;
        std::call_once(installed, install);
        thread_local const SignalStack stack;
        sigjmp_buf here;
        fault_ = {};
        if (sigsetjmp(here, 0) == 0) {
            way_out_ = &here;
            entry(&launch);
        }
        way_out_ = nullptr;
        return fault_;
    }

private:
    /// The kernel's own may be what has overflowed.
    struct SignalStack {
        std::vector<char> memory = std::vector<char>(1 << 17);
        stack_t before{};
        SignalStack() {
            const stack_t ours{.ss_sp = memory.data(), .ss_size = memory.size()};
            sigaltstack(&ours, &before);
        }
        ~SignalStack() { sigaltstack(&before, nullptr); }
    };

    static void install() {
        struct sigaction action{};
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
        action.sa_sigaction = [](int signal, siginfo_t* info, void*) {
            const bool was_sent = info->si_code <= 0;
            if (way_out_ != nullptr && !was_sent) {
                fault_ = {.signal = signal, .address = static_cast<const char*>(info->si_addr)};
                siglongjmp(*way_out_, 1);
            }
            sigaction(signal, &before_.at(signal), nullptr); // The instruction then faults again.
            if (was_sent) raise(signal);
        };
        for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigaction(signal, &action, &before_.at(signal));
    }

    static inline std::array<struct sigaction, NSIG> before_;
    static inline thread_local sigjmp_buf* way_out_ = nullptr;
    static thread_local Fault fault_;
};
thread_local Faults::Fault Faults::fault_;

[[noreturn]] void report_fault(const Faults::Fault& fault, const HostLaunch& launch) {
    const std::string where = std::format("in block ({}, {}, {}),", launch.block[0], launch.block[1], launch.block[2]);
    if (launch.failure != nullptr) throw Error("{} {}", where, launch.failure);
    if (fault.signal == SIGFPE) throw Error("{} it divided an integer by zero, or overflowed in doing so", where);
    if (fault.signal == SIGILL)
        throw Error("{} it trapped, or did something that C++ leaves undefined, such as to return no value", where);
    if (reinterpret_cast<std::uintptr_t>(launch.stacks) - reinterpret_cast<std::uintptr_t>(fault.address) <
        replay_rt::stack_bytes)
        throw Error("{} a thread's stack overflowed", where);
    throw StrayAccess(where + " it read or wrote", fault.address);
}

/// One build of a source, loaded.
class Library {
public:
    Library(const GpuSource& source, HostBuild build)
        : library_(SharedLibrary::from_bytes(compile_for_host(source, build))),
          symbols_(array<void*>("replay_symbols"), source.kernels.size() + source.variables.size()),
          sizes_(array<std::size_t>("replay_sizes"), source.variables.size()) {}

    /// A build with hooks, which uses the variables of the plain one.
    Library(const GpuSource& source, HostBuild build, const Library& plain) : Library(source, build) {
        const std::array bounds = *array<std::array<char*, 3>>("replay_bounds");
        std::map<char*, std::size_t> own; // The number of each variable, by its address.
        for (std::size_t i = 0; i < sizes_.size(); ++i) own[static_cast<char*>(variables()[i])] = i;
        for (char*& address : std::span(reinterpret_cast<char**>(bounds[0]), (bounds[1] - bounds[0]) / sizeof(char*))) {
            if (const auto found = own.find(address); found != own.end())
                address = static_cast<char*>(plain.variables()[found->second]);
        }
        char* start = bounds[1];
        for (const auto& [address, number] : own) {
            if (address < start) continue;
            statics_.emplace_back(start, std::vector(start, address));
            start = address + sizes_[number];
        }
        statics_.emplace_back(start, std::vector(start, bounds[2]));
    }

    template <typename T>
    const T* array(const char* name) const {
        return static_cast<const T*>(library_[name].address);
    }
    Entry function(const char* name) const { return library_[name]; }
    Entry kernel(std::size_t number) const { return reinterpret_cast<Entry>(symbols_[number]); }
    std::span<void* const> variables() const { return symbols_.last(sizes_.size()); }

    /// What an earlier launch left there would make a race's result depend on where the run was resumed.
    void clear_shared_memory() const {
        for (const auto& [start, as_loaded] : statics_) std::ranges::copy(as_loaded, start);
    }

private:
    SharedLibrary library_;
    std::span<void* const> symbols_;
    std::span<const std::size_t> sizes_;
    std::vector<std::pair<char*, std::vector<char>>> statics_; ///< All but the variables.
};

/// A source, with the builds that its launches have needed so far.
class HostProgram {
public:
    explicit HostProgram(GpuSource source) : source_(std::move(source)), plain_(source_, HostBuild::plain) {
        for (std::size_t number = 0; number < source_.kernels.size(); ++number) {
            kernels_.push_back({this, number, plain_.array<unsigned>("replay_habits")[number]});
            if ((kernels_.back().habits & replay_rt::shares_memory) != 0 && !watched_)
                watched_.emplace(source_, HostBuild::watched, plain_);
        }
    }

    struct Kernel {
        HostProgram* program;
        std::size_t number;
        unsigned habits;
    };

    std::span<Kernel> kernels() { return kernels_; }
    std::span<void* const> variables() const { return plain_.variables(); }

    /// Blocks run in the watched build until one has a hazard, and from that one on in lockstep.
    Faults::Fault run(const Kernel& kernel, HostLaunch& launch) {
        if ((kernel.habits & replay_rt::shares_memory) == 0) return Faults::run(plain_.kernel(kernel.number), launch);
        Faults::Fault fault = run_watched(kernel, launch);
        if (fault.signal != 0 && launch.saw_narrow_access) {
            launch.watches_bytes = true; // The lanes may have had different bytes of one word.
            fault = run_watched(kernel, launch);
        }
        if (fault.signal == 0) return fault;

        // A fault may come of a hazard too, as when a lane reads an index that a later lane should have written.
        const HostLaunch watched = launch;
        if (!lockstep_) lockstep_.emplace(source_, HostBuild::lockstep, plain_);
        enter(*lockstep_, launch);
        const Faults::Fault again = Faults::run(lockstep_->kernel(kernel.number), launch);
        if (again.signal == 0 || watched.has_hazard || watched.block_number != launch.block_number) return again;
        launch = watched;
        return fault;
    }

private:
    static void enter(const Library& library, HostLaunch& launch) {
        launch.failure = nullptr;
        launch.has_hazard = false;
        library.clear_shared_memory();
    }

    /// A block that does not end is undone.
    Faults::Fault run_watched(const Kernel& kernel, HostLaunch& launch) {
        enter(*watched_, launch);
        const Faults::Fault fault = Faults::run(watched_->kernel(kernel.number), launch);
        if (fault.signal != 0) Faults::run(watched_->function("replay_undo"), launch);
        if (launch.cannot_undo && launch.has_hazard)
            throw Error("a warp counts on running in lockstep, after more writes than cpu can undo in one block; put "
                        "__syncwarp() between the steps in which its lanes exchange values");
        if (launch.cannot_undo) report_fault(fault, launch);
        return fault;
    }

    GpuSource source_;
    Library plain_;
    std::vector<Kernel> kernels_;
    std::optional<Library> watched_;
    std::optional<Library> lockstep_;
};

class HostGpu final : public GpuDriver, public std::enable_shared_from_this<HostGpu> {
public:
    explicit HostGpu(std::string backend) : backend_(std::move(backend)) {}

    EngineInfo info() const override {
        return {.backend = backend_,
                .device = processor_name(),
                .schedule = "batch",
                .build = host_compiler().description()};
    }
    kernels::Target target() const override { return kernels::cpu_target(1); }
    std::size_t free_memory() override { return free_host_memory(); }
    std::shared_ptr<GpuDriver> another_queue() const override { return open_host_gpu(backend_); }

    Handle load_kernel(std::span<const std::string> /*units*/, const char* name) override {
        throw Error("the host cannot run the GPU's kernel {}", name);
    }

    std::vector<Handle> load_source(const GpuSource& source) override {
        const auto program = std::make_shared<HostProgram>(source);
        std::vector<Handle> handles;
        for (HostProgram::Kernel& kernel : program->kernels()) handles.emplace_back(program, &kernel);
        for (void* variable : program->variables()) handles.emplace_back(program, variable);
        return handles;
    }

    Handle allocate(std::size_t bytes) override {
        const auto block = std::make_shared<GuardedMemory>(bytes);
        return {block, block->extent().data()};
    }
    Handle allocate_pinned(std::size_t bytes) override { return allocate(bytes); }

    /// It is for the regions, and must outlive every launch.
    std::unique_ptr<MovableMemory> allocate_movable(std::span<const MovableMemory::Piece> pieces) override {
        auto memory = std::make_unique<GuardedMemory>(pieces);
        regions_ = memory.get();
        return memory;
    }

    void upload(void* device, const void* host, std::size_t bytes) override { std::memcpy(device, host, bytes); }
    void download(void* host, const void* device, std::size_t bytes) override { std::memcpy(host, device, bytes); }
    void synchronize() override {}

    void launch_shaped(const Handle& handle, const LaunchShape& shape, std::span<void*> arguments) override {
        const auto& kernel = *static_cast<const HostProgram::Kernel*>(handle.get());
        // A thread that waits in a loop may count on earlier ones having run.
        HostLaunch launch{.shared_bytes = shape.shared_bytes,
                          .arguments = arguments.data(),
                          .stacks = stacks_for(shape),
                          .habits = kernel.habits,
                          .is_reversed = is_reversed_ && (kernel.habits & replay_rt::may_spin) == 0};
        std::ranges::copy(shape.blocks, launch.blocks);
        std::ranges::copy(shape.threads, launch.threads);
        const Faults::Fault fault = kernel.program->run(kernel, launch);
        if (fault.signal != 0) report_fault(fault, launch);
        if (const char* address = regions_ != nullptr ? regions_->overwritten() : nullptr)
            throw StrayAccess("it wrote to", address);
    }

private:
    char* stacks_for(const LaunchShape& shape) {
        const std::size_t threads = std::size_t{shape.threads[0]} * shape.threads[1] * shape.threads[2];
        const std::size_t bytes = (threads + 1) * replay_rt::stack_bytes;
        if (stacks_ && stacks_->extent().size() >= bytes) return stacks_->extent().data();
        char* const start = stacks_.emplace(bytes, MAP_NORESERVE | MAP_STACK).extent().data();
        // Little of each is ever touched, unless pages are huge.
        madvise(start - reinterpret_cast<std::uintptr_t>(start) % 4096, bytes, MADV_NOHUGEPAGE);
        return start;
    }

    std::string backend_;
    bool is_reversed_ = backend_ == reversed_backend;
    const GuardedMemory* regions_ = nullptr;
    std::optional<GuardedMemory> stacks_;
};

} // namespace

std::shared_ptr<GpuDriver> open_host_gpu(const std::string& backend) { return std::make_shared<HostGpu>(backend); }

} // namespace replay::kernel_model
