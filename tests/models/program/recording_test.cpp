#include "models/program/code_object.hpp"
#include "models/program/writer.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>

namespace replay::program {
namespace {

/// After launch N, regions 1 to N exist. The first is full of the byte N, and each other one of its own key.
void add_launch_and_checkpoint(Writer& writer, std::uint64_t launch) {
    writer.add({Kind::launch, std::string(raw(Launch{.kernel = launch}))});
    std::vector<Chunk> chunks;
    for (std::uint64_t key = 1; key <= launch; ++key)
        chunks.push_back({.place = {key, 0}, .size = 5000, .has_changed = key == 1 || key == launch ? 1U : 0U});
    writer.checkpoint(chunks, [launch](std::span<char> into) {
        std::ranges::fill(into, static_cast<char>(launch));
        return true;
    });
}

TEST_CASE("a program's recording keeps its whole log and goes on when checkpoints are dropped") {
    const TemporaryFolder folder;
    const std::filesystem::path path = folder.path() / "run.ckpt";
    Writer writer(File::create(path, false), std::array{std::string("./solver")}, "cuda\nGPU\nsm_90", 0);
    for (std::uint64_t launch = 1; launch <= 7; ++launch) {
        add_launch_and_checkpoint(writer, launch);
        if (launch == 5) writer.drop(std::array{Cycle{1}, Cycle{3}, Cycle{4}, Cycle{5}});
    }
    writer.commit();

    const Recording recording(File::open_to_read(path));
    std::vector<std::uint64_t> kept;
    for (const Recording::Mark& mark : recording.marks()) {
        if (!mark.has_memory) continue;
        const std::uint64_t launches = kept.emplace_back(mark.directory.launches);
        Recording::Memory memory(recording, mark);
        for (std::uint64_t key = 1; key <= launches; ++key) {
            const auto [place, bytes] = memory.next();
            CHECK(place.region == key);
            CHECK(bytes == std::string(5000, static_cast<char>(key == 1 ? launches : key)));
        }
        CHECK(memory.next().second.empty());
    }
    CHECK(kept == std::vector<std::uint64_t>{2, 5, 6, 7});
    std::vector<std::uint64_t> kernels;
    Recording::Reader reader(recording);
    for (Entry entry; reader.next(entry);) kernels.push_back(entry.head<Launch>().kernel);
    CHECK(kernels == std::vector<std::uint64_t>{1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("PTX tells its variables, and whether one is managed") {
    const std::string plain = ".version 8.0\n.visible .global .align 4 .b8 table[16] = {1};\n.const .f32 gain;\n";
    CHECK(read_code_object(plain, "sm_90").variables == std::vector<std::string>{"table", "gain"});
    CHECK(read_code_object(plain, "sm_90").limit.empty());
    CHECK(read_code_object(plain + ".global .attribute(.managed) .f32 x;\n", "sm_90").limit == "uses managed memory");
}

} // namespace
} // namespace replay::program
