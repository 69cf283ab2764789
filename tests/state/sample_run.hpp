#pragma once

#include "state/write/run_writer.hpp"
#include "support/files.hpp"

#include <fstream>
#include <random>

namespace replay::test {

/// Made-up images and entries, which are a function of the cycle and the instance.
struct Sample {
    explicit Sample(std::uint64_t depth = 4, std::uint32_t instances = 2)
        : layout(std::make_shared<Layout>(
              std::vector<Element>{{.name = "count", .width = 32}, {.name = "mem", .width = 32, .depth = depth}},
              std::vector<std::string>{"display"})),
          instances(instances) {}

    Images images(std::uint64_t cycle, std::uint32_t first, std::uint32_t count) const {
        Images images(layout, count);
        for (std::uint32_t i = 0; i < count; ++i) {
            const Image image = images[i];
            std::mt19937 random(first + i);
            std::ranges::generate(image.subspan(layout->find("mem")->offset), random);
            write64(image, image_word::cycle, cycle);
            write64(image, image_word::instance, first + i);
            image[layout->find("count")->offset] = static_cast<Word>(cycle * 7);
        }
        return images;
    }

    static RingEntries entries(std::uint64_t cycle) {
        RingEntries entries;
        const std::vector<Word> payload{static_cast<Word>(cycle), 5};
        if (cycle > 0) entries.append({.cycle = {cycle - 1}, .instance = 1, .site = 3, .payload = payload});
        return entries;
    }

    std::unique_ptr<RunWriter> create(bool replace = false) const {
        auto writer =
            std::make_unique<RunWriter>(File::create(path, replace), RunSetup{.instances = instances}, "model", layout);
        writer->add(Stretch{.interval = 10, .backend = "test"});
        return writer;
    }

    std::unique_ptr<RunWriter> reopen() const {
        File file = File::open_to_write(path);
        const RunReader reader(file.duplicate());
        return std::make_unique<RunWriter>(std::move(file), reader, layout);
    }

    void checkpoint(RunWriter& writer, std::uint64_t cycle) const {
        writer.add(entries(cycle));
        writer.add(images(cycle, 0, instances));
    }

    /// Commits cycles 0, 10 and 20, and returns the file's size after each.
    std::vector<std::size_t> record() const {
        const auto writer = create();
        std::vector<std::size_t> sizes;
        for (const std::uint64_t cycle : {0, 10, 20}) {
            checkpoint(*writer, cycle);
            writer->commit();
            sizes.push_back(std::filesystem::file_size(path));
        }
        return sizes;
    }

    void overwrite(std::string_view bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

    /// Flips one bit of a byte. Which one depends on its place.
    void flip(std::uint64_t at) const {
        std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
        const int byte = file.seekg(static_cast<std::streamoff>(at)).get();
        file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte ^ 1 << at % 8));
    }

    /// Whether all that the reader gives is what was written.
    bool holds_truth(const RunReader& reader) const {
        return reader.stored_model() == "model" &&
               std::ranges::all_of(reader.checkpoints(), [&](const Checkpoint& one) {
                   RingEntries stored;
                   reader.for_each_entry(one, [&](const RingEntry& entry) { stored.append(entry); });
                   return stored == entries(one.cycle.value) &&
                          std::ranges::equal(reader.images(layout, one, 0, instances).words(),
                                             images(one.cycle.value, 0, instances).words());
               });
    }

    RunReader open() const { return RunReader(File::open_to_read(path)); }

    TemporaryFolder folder;
    std::filesystem::path path = folder.path() / "run.ckpt";
    std::shared_ptr<const Layout> layout;
    std::uint32_t instances;
};

} // namespace replay::test
