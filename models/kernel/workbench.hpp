#pragma once

#include "models/kernel/arena.hpp"
#include "models/kernel/program.hpp"

namespace replay::kernel_model {

/// A backend's driver. Throws Error if it is unavailable, or runs no C++.
std::shared_ptr<GpuDriver> open_device(const std::string& backend);

/// A model's kernels and one instance's regions, on a device. Calls are queued there, and a kernel that has failed
/// makes a later one throw KernelFault. Whatever touches a region needs a hold, or the regions to have stepped aside.
class Workbench {
public:
    Workbench(Description description, std::shared_ptr<GpuDriver> driver);

    const Outline& outline() const { return description_.outline; }
    const Recipe& recipe() const { return *description_.recipe; }
    const std::shared_ptr<GpuDriver>& driver() const { return driver_; }
    bool is_host() const { return platform_ == Platform::cpu; }
    /// With the flags that decide what is computed.
    const EngineInfo& info() const { return info_; }

    Arena& arena() { return *arena_; }
    /// Gives each region the memory that the swaps before this cycle have left it, or with none, its own.
    void arrange(std::optional<Cycle> cycle);
    /// A swap changes it.
    Word* address(std::uint32_t region) const;
    std::size_t words(std::uint32_t region) const { return outline().regions[region].array.words(); }

    /// What a kernel may be told.
    struct Moment {
        Cycle cycle;
        std::uint64_t seed = 0;
        std::uint64_t instance = 0;

        static Moment of(std::span<const Word> image);
    };
    /// Whether it is due or not.
    void run(std::size_t step, const Moment& moment);
    void run_cycle(const Moment& moment);

    /// With the pattern's two words in turn.
    void fill(std::uint32_t region, std::uint64_t pattern);
    void clear_scratch();
    void poison(std::uint32_t region);
    void poison_scratch();
    /// Each on the device.
    void copy(Word* to, const Word* from, std::size_t words);
    void add_digest(Word* sums, std::uint32_t region, std::uint64_t salt);

    void upload(Word* to, std::span<const Word> from);
    /// It is complete after the next wait().
    void download(std::span<Word> to, const Word* from);
    void wait();

    /// Puts the stable regions of an image in place, and clears the others.
    void load(const Layout& layout, ConstImage image);
    WordBuffer read(std::uint32_t region);

    /// Whether these words have the address of a region, as it is with the arena at this base.
    bool holds_addresses(std::span<const Word> words, std::uintptr_t base) const;
    /// Throws KernelFault if a stable region holds an address that another run may not give to the same memory.
    void refuse_unfixed_addresses();

private:
    template <typename Call>
    void watch(const Call& call);
    [[noreturn]] void fail(std::size_t step, const Moment& moment, const std::string& what) const;
    std::string address_text(const char* address) const;
    void upload_constants();
    std::size_t arena_bytes() const;
    bool points_into(std::uintptr_t first, std::uintptr_t last);
    void fill_slots(Value& value, const Moment& moment) const;
    template <typename... Arguments>
    void launch(Helper helper, std::size_t words, Arguments... arguments);

    Description description_;
    std::shared_ptr<GpuDriver> driver_;
    EngineInfo info_;
    Platform platform_;
    std::vector<GpuDriver::Handle> symbols_;
    std::vector<GpuDriver::Handle> kernels_; ///< By step.
    std::vector<MovableMemory::Piece> places_;
    std::vector<Word*> variables_; ///< By region. Null for one that is in the arena.
    std::unique_ptr<Arena> arena_;
    std::vector<std::uint32_t> owners_;                                 ///< See owners_at().
    std::optional<std::pair<Cycle, std::vector<std::uint32_t>>> known_; ///< The last that it gave.
    std::optional<char*> base_of_constants_;                            ///< They may hold addresses.
    GpuDriver::Handle mark_;                                            ///< On the host, where it outlasts the device.
    GpuDriver::Handle found_;                                           ///< On the host, for points_into().
    Values values_;
    std::vector<void*> arguments_;
};

/// The bits of each entry of a poisoned region. A real number's are a signalling NaN, which any arithmetic changes.
std::uint64_t poison_of(const Element& array);

} // namespace replay::kernel_model
