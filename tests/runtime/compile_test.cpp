#include "kernels/emit/kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "support/error.hpp"
#include "tests/runtime/random_netlist.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace replay::test {
namespace {

Nvrtc nvrtc() {
    try {
        return Nvrtc("sm_90");
    } catch (const Error& error) {
        SKIP(error.what());
        throw;
    }
}

} // namespace

TEST_CASE("no text of a design reaches generated code") {
    Netlist marked = random_netlist(1, {.derived_clocks = true, .several_clocks = true, .loops = true});
    const std::string mark = "\"*/\n#include <planted>\n";
    const auto mark_names = [&](auto&... lists) {
        const auto mark_list = [&](auto& list) {
            for (auto& part : list) part.name.insert(0, mark);
        };
        (mark_list(lists), ...);
    };
    mark_names(marked.signals, marked.registers, marked.memories, marked.rings, marked.input_rings, marked.tables);
    for (TableHeading& table : marked.tables) mark_names(table.columns);
    for (Emit& emit : marked.emits) {
        mark_names(emit.fields);
        emit.format += mark;
        emit.reason = mark;
    }
    marked.top = marked.files[0] = marked.scopes[0].path = marked.scopes[0].module = marked.lines[{0, 0}] = mark;

    const PlacedDesign design(marked);
    const kernels::Program program = kernels::lower(design, std::array{0U});
    for (const kernels::Target& target : {kernels::cpu_target(1), kernels::cpu_target(8), kernels::cuda_target()}) {
        const std::vector<std::string> units = kernels::generate(program, target).units;
        REQUIRE(!units.empty());
        for (const std::string& unit : units) CHECK(unit.find("planted") == std::string::npos);
    }
}

TEST_CASE("generated CUDA compiles with no GPU, whole and in parts") {
    const Nvrtc compiler = nvrtc();
    const PlacedDesign design(random_netlist(1, {.derived_clocks = true, .several_clocks = true, .loops = true}));
    kernels::Target target = kernels::cuda_target();
    std::vector<std::string> cubins = compiler.build(std::vector{kernels::fixed_kernels(target)});
    for (const std::uint32_t most_whole : {UINT32_MAX, 0U}) {
        target.most_whole = most_whole;
        for (const std::string& cubin : compiler.build(kernels::generate(kernels::lower(design), target).units))
            cubins.push_back(cubin);
    }
    CHECK(cubins.size() >= 4);
    for (const std::string& cubin : cubins) CHECK(cubin.starts_with("\177ELF"));
}

TEST_CASE("an unknown GPU architecture is refused, with those that are known") {
    nvrtc();
    CHECK_THROWS_WITH(Nvrtc("sm_1"), Catch::Matchers::StartsWith("this NVRTC cannot compile for 'sm_1'; it knows sm_"));
}

} // namespace replay::test
