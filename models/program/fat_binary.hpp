// The headers of nvcc's fat binaries. NVIDIA does not document them; `cuobjdump` shows the same fields.
#pragma once

#include <cstdint>
#include <string_view>

namespace replay::program {

/// What a program registers with either vendor's runtime.
struct FatWrapper {
    static constexpr std::uint32_t cuda_magic = 0x466243b1;
    static constexpr std::uint32_t hip_magic = 0x48495046;

    std::uint32_t magic;
    std::uint32_t version;
    const char* image;
};

/// Entries follow it.
struct FatHeader {
    static constexpr std::uint32_t expected_magic = 0xba55ed50;

    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_size;
    std::uint64_t size;
};

struct FatEntry {
    static constexpr std::uint16_t ptx = 1;
    static constexpr std::uint16_t elf = 2;
    static constexpr std::uint64_t lz4 = 0x2000;
    static constexpr std::uint64_t zstd = 0x8000;

    std::uint16_t kind;
    std::uint16_t version;
    std::uint32_t header_size;
    std::uint64_t size;
    std::uint32_t compressed_size;
    std::uint32_t unused[2];
    std::uint32_t architecture;
    std::uint64_t name;
    std::uint64_t flags;
    std::uint64_t reserved;
    std::uint64_t plain_size;
};
static_assert(sizeof(FatEntry) == 64);

// Clang's, for HIP.
inline constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view compressed_bundle_magic = "CCOB";

} // namespace replay::program
