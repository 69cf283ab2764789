#include "models/program/code_object.hpp"
#include "models/program/launch_loads.hpp"
#include "runtime/drivers/cuda/nvrtc.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

namespace replay::program {
namespace {

/// A letter for each byte.
std::string picture_of(const Loads& loads, std::size_t size) {
    if (!loads) return "unknown";
    std::string picture(size, '.');
    for (const auto [offset, count] : *loads) picture.replace(offset, count, count, 'x');
    return picture;
}

TEST_CASE("machine code tells a struct's members from its padding") {
    const std::string source = R"(
        struct Options { bool flag; short count; double factor; int unused; int size; float rate; };
        struct Table { int values[400]; };
        extern "C" __global__ void members(double* to, Options given) {
            if (given.flag && threadIdx.x < given.size) to[given.count] *= given.factor * (given.rate * float(*to));
        }
        extern "C" __global__ void indexes(int* to, const __grid_constant__ Table given) { *to = given.values[*to]; }
        extern "C" __global__ void points(const int** to, const __grid_constant__ Table given) { *to = given.values; }
    )";
    const std::string architecture = GENERATE("sm_75", "sm_86", "sm_90", "sm_100", "sm_120");
    CAPTURE(architecture);
    const auto kernels =
        read_code_object(make_nvrtc(architecture)->compile({.text = source}).code, architecture).kernels;
    CHECK(picture_of(kernels.at("members").loads, 40) == "xxxxxxxxx.xx....xxxxxxxx....xxxxxxxx....");
    CHECK(!kernels.at("indexes").loads);
    CHECK(!kernels.at("points").loads);
}

const std::string counted_arrays = R"(
    struct Strides { int count; unsigned sizes[8]; };
    struct Lists { float* fields[4]; unsigned char field_of[8]; };
    __device__ unsigned offset_of(const Strides& given, unsigned index) {
        unsigned offset = 0;
        #pragma unroll
        for (int i = 0; i < 8; ++i) {
            if (i == given.count) break;
            offset += index % given.sizes[i];
            index /= given.sizes[i];
        }
        return offset;
    }
    extern "C" __global__ void strides(float* to, Strides given) { to[offset_of(given, threadIdx.x)] /= to[0]; }
    extern "C" __global__ void lists(const __grid_constant__ Lists given) { given.fields[given.field_of[blockIdx.x]][threadIdx.x] /= 3; }
    extern "C" __global__ void rows(const __grid_constant__ Lists given) { given.fields[blockIdx.y][blockIdx.x] = 1; }
    extern "C" __global__ void by_thread(const __grid_constant__ Lists given) { given.fields[threadIdx.x][0] = 1; }
    extern "C" __global__ void by_data(float* to, Strides given) {
        if (to[0] > 0) to[1] = given.sizes[7] * to[2];
        if (given.count < -1) to[3] = given.sizes[6] / to[4];
    }
)";

TEST_CASE("a launch loads only as much of an array as its counts and its blocks reach") {
    const std::string architecture = GENERATE("sm_75", "sm_80", "sm_86", "sm_89", "sm_90");
    CAPTURE(architecture);
    const auto kernels =
        read_code_object(make_nvrtc(architecture)->compile({.text = counted_arrays}).code, architecture).kernels;
    const auto picture = [&](const char* name, const std::vector<std::uint32_t>& words, std::uint32_t blocks) {
        const auto loads = loads_of_launch(kernels.at(name).text, kernels.at(name).base, raw(words), {blocks, 2});
        return picture_of(loads ? Loads(loads->pieces) : std::nullopt, raw(words).size());
    };
    // The compiler does the last turn without a branch, and so loads its size with the one before.
    for (const std::uint32_t count : {0, 1, 2, 3, 4, 5, 6, 8})
        CHECK(picture("strides", {0, 0, count, 1, 1, 1, 1, 1, 1, 1, 1}, 1000) ==
              std::string(12 + 4 * count, 'x') + std::string(32 - 4 * count, '.'));
    const std::vector<std::uint32_t> lists{1, 2, 3, 4, 5, 6, 7, 8, 0x00020200, 0x63636303};
    CHECK(picture("lists", lists, 1) == "xxxxxxxx........................x.......");
    CHECK(picture("lists", lists, 3) == "xxxxxxxx........xxxxxxxx........xxx.....");
    CHECK(picture("lists", lists, 5) == "xxxxxxxx........xxxxxxxxxxxxxxxxxxxxx...");
    CHECK(picture("lists", lists, 6) == "unknown"); // Its field would lie outside the parameters.
    CHECK(picture("rows", lists, 9) == "xxxxxxxxxxxxxxxx........................");
    CHECK(picture("by_thread", lists, 1) == "unknown");
    // A negative count is too large to be followed, so its test may go either way.
    CHECK(picture("by_data", {0, 0, 5, 1, 1, 1, 1, 1, 1, 1, 1}, 1).substr(36) == "....xxxx");
    CHECK(picture("by_data", {0, 0, ~0U, 1, 1, 1, 1, 1, 1, 1, 1}, 1).substr(36) == "xxxxxxxx");
}

TEST_CASE("damaged machine code is followed to an end, and within the arguments") {
    const auto kernels = read_code_object(make_nvrtc("sm_90")->compile({.text = counted_arrays}).code, "sm_90").kernels;
    std::mt19937 random(21);
    for (int round = 0; round < 2000; ++round) {
        const CodeObject::Kernel& kernel = kernels.at(round % 2 == 0 ? "strides" : "lists");
        std::string text = kernel.text.substr(0, kernel.text.size() - random() % 20);
        for (int i = 0; i < 1 + round % 16; ++i) text[random() % text.size()] = static_cast<char>(random());
        const std::string arguments(44, static_cast<char>(round % 3));
        if (const auto loads = loads_of_launch(text, kernel.base, arguments, {3, 1}))
            REQUIRE(std::ranges::all_of(loads->pieces, [](Parameter one) { return one.offset < 44 + 32; }));
    }
}

TEST_CASE("PTX tells members from padding too, unless it takes a parameter's address") {
    const auto picture = [](const std::string& body) {
        const std::string head = ".version 8.0\n.visible .entry k(\n.param .u16 a,\n.param .u64 .ptr .align 1 b,\n"
                                 ".param .align 4 .b8 c[16]\n)\n.maxntid 256, 1, 1\n{\n";
        return picture_of(read_code_object(head + body + "\n}\n", "sm_90").kernels.at("k").loads, 32);
    };
    CHECK(picture("ld.param.u64 %rd1, [b]; // c\nld.param.u8 %r1, [c+1];") == "........xxxxxxxx.x..............");
    CHECK(picture("{\n}\nld.param::entry.v2.f32 {%f1, %f2}, [c+8];") == "........................xxxxxxxx");
    CHECK(picture("ld.param.u16 %r1, [a];\nmov.b64 %rd1, c;") == "unknown");
    CHECK(picture("ld.param.u16 %r1, [c+-2];") == "unknown");
}

} // namespace
} // namespace replay::program
