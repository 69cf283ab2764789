#include "kernels/emit/kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "runtime/backends.hpp"
#include "runtime/drivers/cuda/nvrtc.hpp"
#include "support/error.hpp"
#include "tests/runtime/random_netlist.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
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

std::unique_ptr<GpuCompiler> compiler_for(const std::string& target) {
    try {
        return gpu_compiler(target);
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

TEST_CASE("generated HIP compiles and links with no GPU, in parts too") {
    const std::unique_ptr<GpuCompiler> compiler = compiler_for(GENERATE("hip:gfx942", "hip:gfx1100"));
    const PlacedDesign design(random_netlist(1, {.widest = 33, .derived_clocks = true, .loops = true}));
    kernels::Target target = compiler->target();
    target.most_whole = 0;
    target.part_size = 300;
    const kernels::Kernel kernel = kernels::generate(kernels::lower(design, {}, true), target);
    REQUIRE(kernel.is_large);
    const std::vector<std::string> objects = compiler->build(kernel.units);
    REQUIRE(objects.size() == 1);
    CHECK_THAT(objects[0], Catch::Matchers::ContainsSubstring("replay_batch.kd"));
    CHECK_THAT(compiler->build(std::vector{kernels::fixed_kernels(target)}).at(0),
               Catch::Matchers::ContainsSubstring("replay_hash_pages.kd"));
}

TEST_CASE("hand-written source compiles for either vendor") {
    const std::unique_ptr<GpuCompiler> compiler = compiler_for(GENERATE("cuda:sm_90", "hip:gfx942"));
    GpuSource source{.text = "#include \"scale.h\"\n"
                             "template <int N> __global__ void step(float* x) { x[0] = x[1] * x[2] + x[N + SHIFT]; }",
                     .kernels = {"step<4>"},
                     .name = "my \"models\"/heat.cu",
                     .headers = {{"scale.h", ""}},
                     .flags = {"-DSHIFT=1"}};
    const GpuObject exact = compiler->compile(source);
    CHECK(exact.symbols == std::vector<std::string>{"_Z4stepILi4EEvPf"});
    CHECK(exact.code.starts_with("\177ELF"));
    CHECK(compiler->compile(source).symbols == exact.symbols); // From the cache.

    source.text += "\nint broken = ;";
    CHECK_THROWS_WITH(compiler->compile(source), Catch::Matchers::ContainsSubstring("heat.cu:3:") ||
                                                     Catch::Matchers::ContainsSubstring("heat.cu(3)"));
}

TEST_CASE("an unknown GPU architecture is refused, with those that are known") {
    nvrtc();
    CHECK_THROWS_WITH(Nvrtc("sm_1"), Catch::Matchers::StartsWith("this NVRTC cannot compile for 'sm_1'; it knows sm_"));
}

} // namespace replay::test
