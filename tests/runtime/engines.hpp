// One test body runs on every engine there is.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/intra/spread.hpp"
#include "models/rtl/design_model.hpp"

#include <ostream>

namespace replay::test {

/// A backend, and for the compiled ones a shape of code that it would not always choose by itself.
struct EngineKind {
    std::string backend;                         ///< Or "emulated", for the GPU engine with no GPU.
    std::uint32_t group = 1;                     ///< On the CPU: 1, or the lanes in a vector.
    bool split = false;                          ///< Into tiny parts, with a guard wherever one can go.
    bool post_reset = false;                     ///< With a post-reset program, however little that saves.
    std::optional<kernels::SpreadChoice> spread; ///< On a GPU: for Schedule::intra.
    /// For one lane or a GPU, split: in place of a trial run, a profile that this seeds. Code must be right for any.
    std::optional<std::uint64_t> invented_profile;
    bool resumable = false;   ///< In WGSL, however few turns its loops take.
    bool from_source = false; ///< For one lane on the CPU: through a compiler, as a tiny design goes.
    /// For one lane on the CPU: a team of so many takes turns with the code for one thread.
    std::uint32_t partitions = 0;
    unsigned threads = 1; ///< Of that team. More are slow where cores are shared.

    /// Skips the test if this machine cannot run it.
    std::unique_ptr<Engine> make(const Netlist& netlist, EngineOptions options) const;
    std::unique_ptr<Engine> make(const std::shared_ptr<const PlacedDesign>& design, EngineOptions options) const;
};
std::ostream& operator<<(std::ostream& out, const EngineKind& kind);

/// Declares a function of `kind`, and a test of it on each backend, so that each passes or is skipped on its own.
#define ENGINE_TEST(name, function)                                                                                    \
    static void function(const EngineKind& kind);                                                                      \
    TEST_CASE(name ", on interp") { function({"interp"}); }                                                            \
    TEST_CASE(name ", on cpu") { function({"cpu"}); }                                                                  \
    TEST_CASE(name ", on cpu, following activity") {                                                                   \
        function({.backend = "cpu", .split = true, .invented_profile = 0});                                            \
    }                                                                                                                  \
    TEST_CASE(name ", on cpu in partitions") { function({.backend = "cpu", .invented_profile = 1, .partitions = 3}); } \
    TEST_CASE(name ", on cpu in vectors") { function({"cpu", 4}); }                                                    \
    TEST_CASE(name ", on webgpu") { function({"webgpu", 32}); }                                                        \
    TEST_CASE(name ", on an emulated GPU") { function({"emulated", 32}); }                                             \
    TEST_CASE(name ", hot and cold on an emulated GPU") {                                                              \
        function({.backend = "emulated", .group = 32, .split = true, .invented_profile = 7});                          \
    }                                                                                                                  \
    TEST_CASE(name ", on cuda") { function({"cuda", 32}); }                                                            \
    TEST_CASE(name ", on hip") { function({"hip", 32}); }                                                              \
    TEST_CASE(name ", spread over an emulated GPU") { function(spread_kind("emulated")); }                             \
    TEST_CASE(name ", spread over cuda") { function(spread_kind("cuda")); }                                            \
    TEST_CASE(name ", spread over hip") { function(spread_kind("hip")); }                                              \
    static void function(const EngineKind& kind)

inline EngineKind spread_kind(const std::string& backend) {
    return {.backend = backend,
            .spread = kernels::SpreadChoice{kernels::SpreadChoice::Way::layers, backend == "emulated" ? 1U : 2U}};
}

inline Images start(const Netlist& netlist, std::size_t count) {
    return make_design_model(netlist)->images().initial(0, Init::zero, 0, count);
}

inline std::uint64_t read(const Images& images, std::size_t lane, std::string_view name, std::uint64_t entry = 0) {
    return value_of(images[lane], *images.layout().find(name), entry).low64();
}

struct Outcome {
    Images images;
    RingEntries entries;
    Tables tables;
};

/// Loads the images and takes each lane to its stop.
Outcome run(Engine& engine, const Images& images, std::span<const Cycle> stops, std::uint32_t batch = 0);
Outcome run(Engine& engine, const Images& images, Cycle stop, std::uint32_t batch = 0);

/// Fails with the first element that differs.
void require_same(const Outcome& actual, const Outcome& expected);
void require_same(const Tables& actual, const Tables& expected);

} // namespace replay::test
