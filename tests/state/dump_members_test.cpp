#include "state/image/dump_members.hpp"

#include <catch2/catch_test_macros.hpp>
#include <format>
#include <random>

namespace replay {
namespace {

/// A random type of structs, unions and arrays, as a dump lists it, and where its members truly lie.
struct RandomAggregate {
    std::mt19937 random;
    std::vector<DumpedMember> members;
    std::vector<std::uint32_t> offsets;
    bool has_union = false;

    void add(const std::string& path, std::uint32_t offset, std::uint32_t width, int depth) {
        if (depth == 0 || width == 1 || (!path.empty() && random() % 3 == 0)) {
            members.push_back({path, width});
            offsets.push_back(offset);
        } else if (random() % 4 == 0) {
            has_union = true;
            for (const char* name : {".one", ".other"}) add(path + name, offset, width, depth - 1);
        } else if (width % 2 == 0 && random() % 2 == 0) {
            for (const std::uint32_t index : {1U, 0U})
                add(std::format("{}[{}]", path, index), offset + index * width / 2, width / 2, depth - 1);
        } else {
            const auto low = static_cast<std::uint32_t>(1 + random() % (width - 1));
            add(path + ".high", offset + low, width - low, depth - 1);
            add(path + ".low", offset, low, depth - 1);
        }
    }
};

TEST_CASE("dumped members are placed rightly or not at all") {
    int placed_unions = 0;
    for (std::uint32_t seed = 0; seed < 2000; ++seed) {
        CAPTURE(seed);
        RandomAggregate type{std::mt19937(seed)};
        const std::uint32_t width = 2 + seed % 70;
        type.add("", 0, width, 4);
        const std::vector<std::uint32_t> offsets = lay_out_members(type.members, width);
        if (!type.has_union || !offsets.empty()) REQUIRE(offsets == type.offsets);
        placed_unions += type.has_union && !offsets.empty() ? 1 : 0;
    }
    CHECK(placed_unions > 500);
}

TEST_CASE("members that fit in two ways are not placed") {
    const std::vector<DumpedMember> members{{".a.x", 4}, {".a.y", 4}, {".b.x", 4}, {".b.y", 4}};
    CHECK(lay_out_members(members, 16) == std::vector<std::uint32_t>{12, 8, 4, 0});
    CHECK(lay_out_members(members, 12).empty());
    CHECK(lay_out_members(members, 13).empty());
}

} // namespace
} // namespace replay
