#include "models/program/code_object.hpp"
#include "runtime/drivers/cuda/nvrtc.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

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

TEST_CASE("so does PTX, unless it takes a parameter's address") {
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
