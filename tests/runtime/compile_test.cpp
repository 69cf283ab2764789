#include "kernels/emit/kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "runtime/compile_cache.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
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

TEST_CASE("the cache makes an entry once, and again if it is damaged") {
    const TemporaryFolder unique;
    const std::string recipe = unique.path().string();
    int made = 0;
    const auto make = [&] {
        ++made;
        return std::string("object");
    };
    CHECK(!compile_cache::has(recipe));
    const std::filesystem::path entry = compile_cache::get(recipe, make);
    CHECK(compile_cache::read(compile_cache::get(recipe, make)) == "object");
    CHECK(made == 1);

    const std::string whole = read_file(entry);
    for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), "O" + whole.substr(1)}) {
        write_file(entry, damaged);
        CHECK(compile_cache::read(compile_cache::get(recipe, make)) == "object");
    }
    CHECK(made == 4);
    std::filesystem::remove(entry);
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
