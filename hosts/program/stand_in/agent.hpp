// The stand-in is a library that is preloaded into a GPU program, and takes the driver's place for the calls that
// touch the device's memory. The hooks in cuda/ and hip/ turn those into calls of the Agent, which knows neither
// vendor.
//
// Each call goes through the same steps, under one lock. It is described as an entry of the log. If there is a
// recorded log, the Player finds its turn there. It is then done, unless it is skipped, and it is logged.
#pragma once

#include "hosts/program/stand_in/arena.hpp"
#include "hosts/program/stand_in/device_output.hpp"
#include "hosts/program/stand_in/modules.hpp"
#include "hosts/program/stand_in/pageable.hpp"
#include "hosts/program/stand_in/player.hpp"
#include "hosts/program/stand_in/probe.hpp"

#include "hosts/program/stand_in/handover.hpp"
#include <bit>
#include <unordered_set>

namespace replay::program {

/// Makes the program's own call of the real driver, with its arguments as they are then.
class RealCall {
public:
    template <typename Function>
    RealCall(const Function& function, bool is_per_thread = false)
        : is_per_thread(is_per_thread), function_(&function),
          call_([](const void* one) { return static_cast<int>((*static_cast<const Function*>(one))()); }) {}
    int operator()() const { return call_(function_); }

    bool is_per_thread; ///< Whether the null stream is this thread's own.

private:
    const void* function_;
    int (*call_)(const void*);
};

/// One side of a copy or a fill.
struct Rows {
    Address address = 0;
    std::size_t pitch = 0;
    std::size_t slice_pitch = 0;
};

struct Copy {
    Rows to;
    Rows from;
    std::size_t width = 0;
    std::size_t height = 1;
    std::size_t depth = 1;
    /// An array is not a region. What the host puts into one is compared, and copied again on a resume.
    bool is_to_array = false;
};

inline Copy to_array(Copy copy) {
    copy.to = {};
    copy.is_to_array = true;
    return copy;
}

using Shape = std::array<std::uint32_t, 7>;

/// What one launch of a graph does.
struct Graph {
    struct Node {
        void* kernel = nullptr;
        Shape shape{};
        void** parameters = nullptr;
        void** extra = nullptr;
        std::function<int(void** parameters)> launch; ///< By itself. It outlives the graph.
    };
    std::vector<Node> kernels;
    std::vector<Copy> copies;
    std::uint64_t fills = 0; ///< The sum of their digests.
    std::vector<Address> filled;

    void add_fill(Address to, const auto& given) {
        filled.push_back(to);
        fills += digest_of(raw(std::array<std::uint64_t, 5>{is_host_address(to) ? 0 : to, given.value,
                                                            given.elementSize, given.width, given.height}));
    }
};

class Agent {
public:
    using Lock = Player::Lock;

    Agent(Vendor& vendor, Link& link) : vendor_(vendor), link_(link), modules_(vendor), arena_(vendor) {}

    // memory.cpp
    int allocate(RealCall real, Address* address, std::size_t size, void* stream = nullptr);
    int allocate_managed(RealCall real, Address* address, std::size_t size);
    int release(RealCall real, Address address, std::optional<void*> stream = {});
    int reserve(RealCall real, Address* address, std::size_t size, std::size_t alignment, Address wanted);
    int unreserve(RealCall real, Vendor::Extent range);
    void mapped(Vendor::Extent range, std::uint64_t memory);
    void made_accessible(Vendor::Extent range);
    void created(std::uint64_t memory);
    int unmap(RealCall real, Vendor::Extent range);
    int get_range(RealCall real, Address* base, std::size_t* size, Address address);
    /// This thread's device has been given access to its peers.
    void add_reader();

    // in_place.cpp
    void pinned(Vendor::Extent range);
    void asked_for_mapping(Address host, Address device);
    void unpinned(Address address);
    /// Before a stream is given a function of the host's to call.
    void added_host_function();

    // transfers.cpp
    int copy(RealCall real, std::span<const Copy> copies, void* stream);
    int copy(RealCall real, const Copy& one, void* stream) { return copy(real, {&one, 1}, stream); }
    int fill(RealCall real, const Copy& target, std::uint64_t value, void* stream);
    /// For a timer or the free memory. `values` are read after the call, or written in its place.
    int answer(RealCall real, Kind kind, std::span<const std::span<std::byte>> values);
    int poll(RealCall real, RealCall wait);
    /// Makes the call under the lock, when it is this thread's turn.
    int in_turn(RealCall real);
    /// `memory` is what it reads, or 0 for an array. `settings` say how.
    int make_texture(RealCall real, Address memory, const std::vector<std::uint64_t>& settings);

    // launches.cpp
    int launch(RealCall real, void* kernel, const Shape& shape, void* stream, void**& parameters, void**& extra);

    // graphs.cpp
    void instantiated(void* executable, const Graph& graph);
    void edited_graph(void* executable, const Graph& change);
    int launch_graph(RealCall real, void* executable, void* stream);

    // device_output.cpp
    /// For a call that waits for the device.
    int wait(RealCall real);

    // agent.cpp
    /// For bookkeeping that needs no device, and does not make this the recorded process.
    template <typename Use>
    void with_modules(const Use& use) {
        const std::scoped_lock lock(mutex_);
        use(modules_);
    }
    void found_variable(void* module, const std::string& name, Vendor::Extent range);
    int unload(RealCall real, void* module);
    int begin_capture(RealCall real);
    int end_capture(RealCall real);
    /// `is_gone` says whether the call has destroyed the context.
    int end_context(RealCall real, const std::function<bool(void* context)>& is_gone);
    /// `reason` follows "the program".
    void limit(const std::string& reason);

private:
    using Clock = std::chrono::steady_clock;
    enum class Role : std::uint8_t { undecided, recorded, other };

    struct Node {
        Kernel* kernel = nullptr;
        std::string entry; ///< As if it were a launch.
        std::function<int(void** parameters)> launch;

        std::uint64_t identity() const { return Cursor(entry).take<Call>().identity; }
    };
    struct Executable {
        std::unique_ptr<Kernel> kernel; ///< It stands for all the nodes.
        std::uint64_t identity = 0;
        std::vector<Pointer> pointers;
        std::vector<Copy> copies;
        std::vector<Node> unlogged; ///< Those with structs that have been set since its last launch.
    };
    /// What has to be compared with the recording at the next checkpoint.
    struct Proof {
        std::uint64_t calls = 0; ///< Those in doubt.
        std::string first;       ///< Its `mismatch`.
        std::string recorded_text;
        std::string own_text;
    };
    /// Bytes of a struct in which a skipped launch was not as recorded. See settle().
    struct Doubt {
        std::uint64_t launch = 0;
        Entry recorded;
        std::string made;
        std::vector<std::uint32_t> offsets;
    };
    struct Pending {
        Kernel& kernel;
        const RealCall& real;
        std::function<std::vector<Pointer>()> pointers;
        void*** parameters = nullptr;
        void*** extra = nullptr;
        std::span<const Node> nodes{}; ///< Of a graph.
    };
    struct Buffer {
        std::size_t offset = 0; ///< Of its pointer among the arguments.
        Vendor::Extent range;
    };
    enum class Results : std::uint8_t { alike, apart, racing };

    // agent.cpp
    /// The lock, unless the call is to be passed on unseen.
    std::optional<Lock> enter(std::optional<void*> stream = {});
    Lock lock();
    void start();
    void note_limit(const std::string& reason);
    bool is_ours();
    /// Whether the device may be waited for.
    bool can_wait() const { return captures_ == 0 && !is_delayed_; }
    Player::Turn take_turn(Lock& lock, Kind kind, std::string_view made);
    void obey(const Entry& entry);
    /// Runs work of our own on the device. If the program has faulted it, there is no more such work.
    bool attempt(const std::function<void()>& work);

    // restoring.cpp
    Modules::Found finder();
    /// Null unless the program has it now.
    const Region* region_of(std::uint64_t key) const;
    void check_variable(std::uint64_t key);
    void clear_memory();
    void restore(Place place, std::string_view bytes);

    // rehearsal.cpp
    bool is_rehearsing() const { return launches_ < rehearsed_until_ || proof_.calls > 0; }
    bool proves() const { return link_.plan().structs == Structs::prove; }
    /// For a skipped call with other bytes than the recorded ones, which the GPU may read.
    void doubt(std::uint64_t sender, const std::string& mismatch);
    [[noreturn]] void fail_proof(Evidence::What what);
    void check_upload(const Entry& recorded, const Transfer& made, std::string_view bytes);
    void reword(const Reworded& word);
    void check_text();
    void check_memory(std::span<const RegionDigest> recorded);
    void reach_checkpoint(const Entry& rehearse);

    // checkpoints.cpp
    void serve();
    void take_checkpoint(Lock& lock);
    void await_checkpoint(Lock& lock);
    void await_pages(Lock& lock);

    // memory.cpp
    int add_region(Lock& lock, Address* address, std::size_t size, const std::function<int()>& get);
    void remove_region(Lock& lock, Region region);
    void release_later(Vendor::Extent allocation, bool now);

    // transfers.cpp
    Transfer describe(const Copy& copy, Kind& kind, bool& names_host);
    int transfer(Lock& lock, RealCall real, std::span<const Copy> copies, void* stream);

    // launches.cpp
    void describe_launch(const Kernel& kernel, const Shape& shape, void** parameters, void** extra, std::string& entry);
    void log_kernel(Kernel& kernel);
    std::vector<Pointer> pointers_in(const Kernel& kernel, std::string_view arguments) const;
    int run(Lock& lock, const Pending& pending, std::string& entry);
    void after_launch(Lock& lock);

    // in_place.cpp
    void await_host_functions(Lock& held, std::span<const Copy> copies, void* stream);
    /// For a word that crosses to the device by itself.
    void name_word(Address word);
    /// False only if it is certain that the launch loads none of these bytes of its arguments.
    bool may_load(Kernel& kernel, const std::string& launch, std::span<const std::uint32_t> offsets);
    void name_host_memory(Kernel& kernel, const std::string& launch);
    InPlace look_in_place();
    void check_pageable(Kernel& kernel, std::string_view recorded, const std::string& made);
    void check_in_place(const InPlace& own, const Entry& recorded, const std::string& made);
    void log_in_place(const InPlace& now);
    /// For when the program may read what its kernels have written.
    void check_for_writes();
    std::vector<Vendor::Extent> pinned_to_watch(const Kernel& kernel, std::string_view arguments) const;
    int run_watched(const Kernel& kernel, std::string_view arguments, const std::function<int()>& launch);

    // probing.cpp
    bool is_in_window() const { return launches_ >= link_.plan().from && launches_ < link_.plan().to; }
    bool wants_sample(const Kernel& kernel) const;
    int run_probed(const Pending& pending, std::string& entry, const Entry* recorded);

    // graphs.cpp
    std::optional<Node> node_of(const Graph::Node& given);
    /// Returns what check_arguments() does, for any node that the graph has had.
    std::string check_nodes(const Pending& graph, const Entry& launched);

    // trials.cpp
    /// Undoes the launch, calls `prepare`, and runs it with these arguments. Nothing if that fails.
    std::optional<std::vector<Effect>> run_again(Probe& probe, const Pending& pending, std::string arguments,
                                                 const std::function<void()>& prepare = {});
    Results try_both(Probe& probe, const Pending& pending, const std::string& other, const std::string& own,
                     const std::function<void()>& prepare = {});
    /// If the recorded bytes give another result, it logs a `member`, and returns the arguments with those bytes.
    std::optional<std::string> find_changed_member(Probe& probe, const Pending& pending, const Entry& recorded,
                                                   const std::string& made);
    std::vector<Buffer> buffers_in(std::string_view arguments) const;
    void take_samples(const Pending& pending, const std::string& made);
    void lay_samples(const Pending& pending, const std::string& made);
    Results try_aside(const Pending& pending, const std::string& made, const std::string& other, const std::string& own,
                      bool has_state);

    // padding.cpp
    bool is_moved_pointer(Address recorded, Address own);
    std::vector<std::uint32_t> differing_bytes(const Kernel& kernel, std::string_view recorded, std::string_view own);
    /// Ends the program at a changed member. Returns a `mismatch` if bytes differ that the kernel may load.
    std::string check_arguments(const Pending& pending, const Entry& recorded, const std::string& made, bool has_state);
    void settle(const Pending& pending, const std::string& made);
    std::uint64_t situation_of(const Pending& pending, const std::string& made) const;

    // device_output.cpp
    void log_printed();
    void print();
    void note_wait();

    Vendor& vendor_;
    Link& link_;
    std::mutex mutex_;
    std::condition_variable changed_;
    Role role_ = Role::undecided;
    void* context_ = nullptr;
    std::string architecture_;
    std::string device_text_;
    Modules modules_;
    std::optional<Player> player_;
    std::unique_ptr<Workshop> workshop_;
    std::uint64_t launches_ = 0;
    Handover handover_;
    int captures_ = 0;
    bool is_delayed_ = false; ///< From a kernel that `is_delay` to the next reading of a timer.
    bool is_faulted_ = false;
    bool is_limited_ = false;
    std::string early_limit_;        ///< One that was met while there was no context.
    std::uint64_t failed_polls_ = 0; ///< Since any other call.

    Arena arena_;
    bool has_arena_ = false;
    bool has_run_out_ = false; ///< Of memory, in this allocation.
    Regions regions_;
    std::uint64_t allocations_ = 0;
    std::unordered_map<std::uint64_t, Address> by_key_;
    std::unordered_map<std::uint64_t, std::string> variable_names_;
    std::vector<Vendor::Extent> released_; ///< By the program, while the device may still use them.
    std::size_t released_bytes_ = 0;
    std::map<Address, std::pair<std::size_t, bool>> awaiting_access_; ///< With whether the memory is new.
    std::unordered_set<std::uint64_t> new_memory_;
    HostMemory host_;
    InPlace in_place_; ///< The last that the log has.
    Pageable pageable_{host_, regions_};
    InPlace searched_;        ///< The last in whose blocks pointers to pageable memory were looked for.
    bool has_waited_ = false; ///< Since the last launch.
    std::unordered_map<void*, Executable> executables_;

    std::optional<Scratch> probe_spare_;
    Clock::time_point started_;
    Clock::duration probing_{};
    std::uint64_t value_bytes_ = 0;
    std::uint64_t rehearsed_until_ = 0;
    Proof proof_;
    std::unordered_set<std::uint64_t> unsteady_;      ///< The Senders that have been in doubt.
    std::map<Place, Reworded> own_words_;             ///< Uploaded words that are not the recorded ones.
    std::unordered_map<std::uint64_t, Doubt> doubts_; ///< By situation_of().
    std::unordered_set<std::uint64_t> settled_;       ///< Digests of a kernel and its bytes in doubt.

    std::string unprinted_;
    std::uint64_t waits_ = 0; ///< Since the last call.

    std::unique_ptr<Workshop> courier_; ///< Brings pages to the host beside the program.
    std::optional<Scratch> checkpoint_spare_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::array<std::uint64_t, 2>> saved_; ///< Digests of chunks.
    std::atomic<bool> is_pausing_ = false;
    bool is_due_ = false;
    bool is_sending_ = false;
    bool is_exiting_ = false;
    std::atomic<bool> has_finished_ = false; ///< Then a timed checkpoint that is on its way is of no use.
};

/// Whether it is 1, 2, 3, 4, 6, 8, 12 and so on.
constexpr bool is_sparse_count(std::uint64_t count) { return count >> std::countr_zero(count) <= 3; }

// transfers.cpp
/// The words of a small upload, with only a flag or a count left of each address of the host.
std::vector<Address> without_addresses(std::string_view bytes);

// interpose.cpp
/// This thread's, for Call::thread.
std::uint32_t thread_name();
/// Spares this call the time of clearing the stack.
void keep_stack();
/// From now on this thread's calls go straight to the driver.
void become_stand_in_thread();

// sites.cpp
/// A line for the Python frame, which may be empty, and then one of "file offset" for each native frame.
std::string call_stack();

} // namespace replay::program
