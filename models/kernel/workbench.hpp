#pragma once

#include "models/kernel/program.hpp"

namespace replay::kernel_model {

/// A backend's driver. Throws Error if it is unavailable, or runs no C++.
std::shared_ptr<GpuDriver> open_device(const std::string& backend);

/// A model's kernels and one instance's regions, on a device. Calls are queued there, and a kernel that has failed
/// makes a later one throw KernelFault.
class Workbench {
public:
    Workbench(Description description, std::shared_ptr<GpuDriver> driver);

    const Outline& outline() const { return description_.outline; }
    const Recipe& recipe() const { return *description_.recipe; }
    const std::shared_ptr<GpuDriver>& driver() const { return driver_; }
    bool is_host() const { return platform_ == Platform::cpu; }
    /// With the flags that decide what is computed.
    const EngineInfo& info() const { return info_; }

    /// A swap changes it.
    Word* address(std::uint32_t region) const { return addresses_[region]; }
    std::size_t words(std::uint32_t region) const { return outline().regions[region].array.words(); }

    /// What a kernel may be told.
    struct Moment {
        Cycle cycle;
        std::uint64_t seed = 0;
        std::uint64_t instance = 0;

        static Moment of(ConstImage image);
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
    std::vector<Word> read(std::uint32_t region);

private:
    template <typename Call>
    void watch(const Call& call);
    [[noreturn]] void fail(std::size_t step, const Moment& moment, const std::string& what) const;
    std::string address_text(const char* address) const;
    void fill_slots(Value& value, const Moment& moment) const;
    template <typename... Arguments>
    void launch(Helper helper, std::size_t words, Arguments... arguments);

    Description description_;
    std::shared_ptr<GpuDriver> driver_;
    EngineInfo info_;
    Platform platform_;
    std::vector<GpuDriver::Handle> symbols_;
    std::vector<GpuDriver::Handle> kernels_; ///< By step.
    std::vector<GpuDriver::Handle> memory_;
    std::vector<Word*> addresses_;
    GpuDriver::Handle mark_; ///< On the host, where it outlasts the device.
    Values values_;
    std::vector<void*> arguments_;
};

/// The bits of each entry of a poisoned region. A real number's are a signalling NaN, which any arithmetic changes.
std::uint64_t poison_of(const Element& array);

} // namespace replay::kernel_model
