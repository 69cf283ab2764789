#include "models/kernel/host_gpu.hpp"

#include "models/kernel/device/interface.hpp"
#include "runtime/cache/compile_cache.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/paging/room.hpp"
#include "runtime/shared_library.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <list>
#include <mutex>
#include <sstream>
#include <sys/mman.h>

namespace replay::kernel_model {
namespace {

using replay_rt::HostLaunch;

const HostCompiler& host_compiler() {
    static const HostCompiler compiler(host_isas().front());
    return compiler;
}

/// Zeroed memory that ends within 16 bytes of a wide guard. What lies between it and the guards is watched.
class Guarded {
public:
    explicit Guarded(std::size_t bytes, int more_flags = 0) : bytes_(bytes) {
        const std::size_t aligned = (bytes + 15) / 16 * 16;
        const std::size_t open = (aligned + margin + page - 1) / page * page;
        void* const mapped =
            mmap(nullptr, mapped_bytes_ = open + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | more_flags, -1, 0);
        mapped_ = static_cast<char*>(mapped);
        if (mapped == MAP_FAILED || mprotect(mapped_ + guard, open, PROT_READ | PROT_WRITE) != 0) {
            if (mapped != MAP_FAILED) munmap(mapped, mapped_bytes_);
            throw Error("the host has no room for {} more", size_text(bytes));
        }
        start_ = mapped_ + guard + open - aligned;
        for (const std::span<char> edge : edges()) std::ranges::fill(edge, filler);
    }
    ~Guarded() { munmap(mapped_, mapped_bytes_); }
    Guarded(const Guarded&) = delete;
    Guarded& operator=(const Guarded&) = delete;

    char* start() const { return start_; }

    const char* overwritten() const {
        for (const std::span<char> edge : edges()) {
            const auto changed = std::ranges::find_if(edge, [](char byte) { return byte != filler; });
            if (changed != edge.end()) return &*changed;
        }
        return nullptr;
    }

private:
    static constexpr std::size_t page = 4096;
    static constexpr std::size_t guard = std::size_t{16} << 20;
    static constexpr std::size_t margin = 64;
    static constexpr char filler = '\xa7';

    std::array<std::span<char>, 2> edges() const {
        return {std::span(start_ - margin, margin), std::span(start_ + bytes_, (16 - bytes_ % 16) % 16)};
    }

    std::size_t bytes_;
    std::size_t mapped_bytes_ = 0;
    char* mapped_ = nullptr;
    char* start_ = nullptr;
};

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

class HostGpu final : public GpuDriver, public std::enable_shared_from_this<HostGpu> {
public:
    EngineInfo info() const override {
        return {
            .backend = "cpu", .device = processor_name(), .schedule = "batch", .build = host_compiler().description()};
    }
    kernels::Target target() const override { return kernels::cpu_target(1); }
    std::size_t free_memory() override { return free_host_memory(); }
    std::shared_ptr<GpuDriver> another_queue() const override { return open_host_gpu(); }

    Handle load_kernel(std::span<const std::string> /*units*/, const char* name) override {
        throw Error("the host cannot run the GPU's kernel {}", name);
    }

    std::vector<Handle> load_source(const GpuSource& source) override {
        const auto library = std::make_shared<SharedLibrary>(SharedLibrary::from_bytes(compile_for_host(source)));
        const std::span symbols(static_cast<void* const*>((*library)["replay_symbols"].address),
                                source.kernels.size() + source.variables.size());
        std::vector<Handle> handles;
        for (void* symbol : symbols) handles.emplace_back(library, symbol);
        return handles;
    }

    Handle allocate(std::size_t bytes) override {
        const auto block = blocks_.emplace(blocks_.end(), bytes);
        return {block->start(), [self = shared_from_this(), block](void*) { self->blocks_.erase(block); }};
    }
    Handle allocate_pinned(std::size_t bytes) override {
        const auto block = std::make_shared<Guarded>(bytes);
        return {block, block->start()};
    }
    void upload(void* device, const void* host, std::size_t bytes) override { std::memcpy(device, host, bytes); }
    void download(void* host, const void* device, std::size_t bytes) override { std::memcpy(host, device, bytes); }
    void synchronize() override {}

    void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) override {
        const std::size_t stacks = 1 + std::size_t{shape.threads[0]} * shape.threads[1] * shape.threads[2];
        if (stacks > stack_count_) {
            // Little of each is ever touched, unless pages are huge.
            stacks_.emplace(stacks * replay_rt::stack_bytes, MAP_NORESERVE | MAP_STACK);
            madvise(stacks_->start() - reinterpret_cast<std::uintptr_t>(stacks_->start()) % 4096,
                    stacks * replay_rt::stack_bytes, MADV_NOHUGEPAGE);
            stack_count_ = stacks;
        }
        HostLaunch launch{
            .shared_bytes = shape.shared_bytes, .arguments = arguments.data(), .stacks = stacks_->start()};
        std::ranges::copy(shape.blocks, launch.blocks);
        std::ranges::copy(shape.threads, launch.threads);
        const Faults::Fault fault = Faults::run(reinterpret_cast<void (*)(HostLaunch*)>(kernel.get()), launch);
        if (fault.signal != 0) report(fault, launch);
        for (const Guarded& block : blocks_) {
            if (const char* address = block.overwritten()) throw StrayAccess("it wrote to", address);
        }
    }

private:
    [[noreturn]] static void report(const Faults::Fault& fault, const HostLaunch& launch) {
        const std::string where =
            std::format("in block ({}, {}, {}),", launch.block[0], launch.block[1], launch.block[2]);
        if (launch.failure != nullptr) throw Error("{} {}", where, launch.failure);
        if (fault.signal == SIGFPE) throw Error("{} it divided an integer by zero, or overflowed in doing so", where);
        if (fault.signal == SIGILL)
            throw Error("{} it trapped, or did something that C++ leaves undefined, such as to return no value", where);
        if (reinterpret_cast<std::uintptr_t>(launch.stacks) - reinterpret_cast<std::uintptr_t>(fault.address) <
            replay_rt::stack_bytes)
            throw Error("{} a thread's stack overflowed", where);
        throw StrayAccess(where + " it read or wrote", fault.address);
    }

    std::list<Guarded> blocks_;
    std::optional<Guarded> stacks_;
    std::size_t stack_count_ = 0;
};

/// The warnings of functions with no return at all, as GCC and Clang word them. -Werror=return-type would also refuse
/// a switch that returns in each of its cases.
std::string missing_returns(const std::string& log) {
    std::string found;
    std::istringstream lines(log);
    for (std::string line; std::getline(lines, line);) {
        const std::size_t place_end = line.find(": warning: ");
        if (place_end != line.npos && (line.find("no return statement in function returning") != line.npos ||
                                       line.find("does not return a value [") != line.npos))
            found += line.substr(0, place_end) + ": error: this function is not void, and has no return\n";
    }
    return found;
}

} // namespace

std::shared_ptr<GpuDriver> open_host_gpu() { return std::make_shared<HostGpu>(); }

std::string compile_for_host(const GpuSource& source) {
    std::string text =
        source.text + "extern \"C\" __attribute__((__visibility__(\"default\"))) void* const replay_symbols[] = {";
    for (const std::string& kernel : source.kernels)
        text += std::format("(void*)&replay_rt::replay_entry<{}>, ", kernel);
    for (const std::string& variable : source.variables) text += std::format("(void*)&{}, ", variable);
    text += "};\n";

    std::vector<std::string> command = host_compiler().command();
    command.insert(command.begin() + 1, "-O2");
    // Sanitizers cannot follow the threads from stack to stack. CUDA code puns types freely.
    command.insert(command.end(),
                   {"-pipe", "-shared", "-Wl,-z,defs", "-fvisibility=hidden", "-fno-sanitize=all",
                    "-fno-strict-aliasing", "-fno-math-errno", "-fno-threadsafe-statics", "-fno-stack-protector",
                    "-fcf-protection=none", source.fuses_floats ? "-ffp-contract=fast" : "-ffp-contract=off"});
    // A function that ends with no value would run on into other code, where a GPU's returns.
    std::erase(command, "-w");
    command.insert(command.end(),
                   {"-Wreturn-type", "-Wno-narrowing", "-fsanitize=return", "-fsanitize-undefined-trap-on-error"});
    command.insert(command.end(), source.flags.begin(), source.flags.end());
    std::string recipe = host_compiler().description();
    for (const std::string& word : std::span(command).subspan(1)) recipe += ' ' + word;
    return compile_cache::get(recipe + '\0' + text, [&] {
        const TemporaryFolder folder;
        write_file(folder.path() / "model.cpp", text);
        command.insert(command.end(), {folder.path() / "model.cpp", "-o", folder.path() / "model.so"});
        ProcessResult result = run_process(command);
        std::string errors = missing_returns(result.output);
        if (result.status != 0 && result.output.find("warning: ") != std::string::npos) {
            command.emplace_back("-w"); // Warnings would crowd the errors out.
            result = run_process(command);
        }
        constexpr std::size_t most_shown = 4000;
        if (result.status != 0 || !errors.empty()) {
            const std::string log = errors.append(result.status != 0 ? result.output : "").substr(0, most_shown);
            throw Error("{} could not compile {} for cpu:\n{}", std::filesystem::path(command[0]).filename().string(),
                        source.name, log.substr(0, log.rfind('\n')));
        }
        return read_file(folder.path() / "model.so");
    });
}

} // namespace replay::kernel_model
