// What reading costs, and what it refuses of a file whose checksums are all right.
#include "state/file/heap_reader.hpp"
#include "state/file/run_index.hpp"
#include "state/write/prune.hpp"
#include "support/parallel.hpp"
#include "tests/state/sample_run.hpp"
#include "tests/state/watched_disk.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace replay;
using namespace replay::test;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

/// Appends frames that hold their own number, and a checkpoint at ten times that which points at each.
void append_numbered(RecordWriter& writer, std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t number = first; number < end; ++number) {
        writer.append_frame(pack(bytes_of_value(number)));
        Catalog catalog{.checkpoints = {{.cycle = {10 * number}, .page_table = number * sizeof number}}};
        if (number == 0) catalog.setup.emplace();
        if (number % 100 == 0 && number < 300) catalog.stretches.push_back({.from = {10 * number}});
        writer.append_catalog(catalog);
        if (number % 4 == 3) writer.commit();
    }
    for (int torn = 0; torn < 3; ++torn) writer.append_frame(pack("no catalog lists this"));
}

std::uint64_t number_at(const RunReader& reader, std::uint64_t cycle) {
    std::uint64_t number = UINT64_MAX;
    reader.heap().read(reader.checkpoint_before({cycle}).page_table, std::as_writable_bytes(std::span(&number, 1)));
    return number;
}

/// The records of a file with their contents, to be changed and written again with right checksums.
struct Forgery {
    struct Part {
        RecordKind kind;
        std::string content;
        std::optional<std::uint64_t> claimed_size;
    };

    explicit Forgery(const Sample& sample) : sample(sample) {
        const File file = File::open_to_read(sample.path);
        for (auto record = read_header(file, first_record); record; record = read_header(file, record->end())) {
            parts.push_back({.kind = record->header.kind, .content = read_content(file, *record)});
        }
    }

    Part& first(RecordKind kind) { return *std::ranges::find(parts, kind, &Part::kind); }

    void change_catalog(const std::function<void(Catalog&)>& change) {
        Catalog catalog = decode_catalog(first(RecordKind::catalog).content).value();
        change(catalog);
        first(RecordKind::catalog).content = encode_catalog(catalog);
    }

    /// Writes the file, and reads all of it.
    void read() const {
        std::string bytes = file_start();
        std::uint64_t previous = 0;
        for (const Part& part : parts) {
            const PackedBody packed = pack(part.content);
            RecordHeader header{.kind = part.kind,
                                .body_size = static_cast<std::uint32_t>(packed.body.size()),
                                .content_size = part.claimed_size.value_or(packed.content_size),
                                .body_checksum = packed.checksum,
                                .previous = previous};
            previous = header.checksum = header_checksum(header, bytes.size());
            bytes.append(bytes_of_value(header)).append(packed.body);
        }
        sample.overwrite(bytes);
        const RunReader reader = sample.open();
        reader.stored_model();
        for (const Checkpoint& checkpoint : reader.checkpoints()) {
            reader.images(sample.layout, checkpoint, 0, reader.setup().instances);
            reader.for_each_entry(checkpoint, [](const RingEntry&) {});
            reader.tables(checkpoint);
        }
        reader.check_records();
    }

    const Sample& sample;
    std::vector<Part> parts;
};

} // namespace

TEST_CASE("Opening and seeking read as little of a long run as of a short one, also after a kill") {
    const Sample sample;
    WatchedDisk disk;
    std::uint64_t count = 0;
    for (const std::uint64_t more : {400, 17'000}) { // The second has three levels.
        if (count == 0) {
            RecordWriter writer(File::create(sample.path, false));
            append_numbered(writer, 0, more);
        } else {
            const RunReader reader(File::open_to_read(sample.path));
            RecordWriter writer(File::open_to_write(sample.path), reader.index());
            append_numbered(writer, count, count + more);
        }
        count += more;
        disk.operations.clear();

        disk.reads = disk.bytes_read = 0;
        const RunReader reader = sample.open();
        CHECK(number_at(reader, 10 * (count / 3) + 7) == count / 3);
        CHECK(disk.reads < 400);
        CHECK(disk.bytes_read < 40'000);
        CHECK(reader.last_cycle().value == 10 * (count - 1));
        CHECK(reader.stretches().size() == 3);
        CHECK_THAT(reader.torn_tail(), ContainsSubstring("torn tail"));
        for (std::uint64_t number = 0; number < count; number += number % 128 == 0 ? 127 : 1)
            REQUIRE(number_at(reader, 10 * number) == number);
        for (const std::vector<Link>& links : reader.index().top().levels(IndexList::frames))
            CHECK(links.size() < 256); // All that a writer keeps.
    }
    sample.open().check_records();
}

TEST_CASE("Many images are read at once and by many threads, with each frame read once") {
    const Sample sample(300, 40);
    {
        const WatchedDisk disk;
        const auto writer = sample.create();
        for (std::uint64_t cycle = 0; cycle < 600; cycle += 10) sample.checkpoint(*writer, cycle);
        writer->commit();
    }
    const RunReader reader = sample.open();
    const std::vector<Checkpoint>& checkpoints = reader.checkpoints();
    std::vector<ImageRange> ranges;
    for (const Checkpoint& checkpoint : checkpoints)
        ranges.push_back({.checkpoint = &checkpoint, .first = 3, .count = 30});
    std::ranges::reverse(ranges);

    const WatchedDisk disk;
    std::vector<std::vector<Word>> results(4);
    parallel_for(results.size(), 4, [&](std::size_t thread, unsigned) {
        const Images images = reader.images(sample.layout, ranges);
        results[thread].assign(images.words().begin(), images.words().end());
    });
    CHECK(disk.bytes_read < fs::file_size(sample.path) + 10'000);
    std::vector<Word> expected;
    for (const ImageRange& range : ranges) {
        const Images images = sample.images(range.checkpoint->cycle.value, 3, 30);
        expected.insert(expected.end(), images.words().begin(), images.words().end());
    }
    for (const std::vector<Word>& result : results) CHECK((result == expected));
}

TEST_CASE("Sizes and counts beyond the limits are refused before memory is spent on them") {
    const Sample sample;
    sample.record();
    Forgery forgery(sample);
    forgery.read();
    const auto require_refusal = [&](const std::string& reason) {
        REQUIRE_THROWS_WITH(forgery.read(), ContainsSubstring("is damaged") && ContainsSubstring(reason));
    };
    const auto append_zeros = [&] {
        forgery.parts.insert(forgery.parts.end() - 1, 24,
                             {.kind = RecordKind::data, .content = std::string(1 << 20, 0)});
    };

    SECTION("a frame") {
        forgery.first(RecordKind::data).claimed_size = std::uint64_t{1} << 40;
        require_refusal("over the limit of 1048576");
    }
    SECTION("a catalog that decompresses a thousandfold") {
        forgery.first(RecordKind::catalog).content.resize(32 << 20);
        require_refusal("over the limit");
    }
    SECTION("many catalogs that are each within the limit") {
        std::string padded = encode_catalog({.stretches = {{.from = {20}}}});
        padded.resize(6 << 20);
        forgery.parts.insert(forgery.parts.end() - 1, 4, {.kind = RecordKind::catalog, .content = padded});
        require_refusal("its input log is over the limit");
    }
    SECTION("a list of half a billion empty items") {
        // One segment of 7 words: the root, whose second pointer is a list that has a tag and nothing else.
        const std::array<std::uint64_t, 8> words{7ULL << 32, 5ULL << 48, 0, 7ULL << 32 | 3 << 2 | 1,
                                                 0,          0,          0, 0x7ffffffc};
        forgery.first(RecordKind::catalog).content = bytes_of_value(words);
        require_refusal("the catalog at byte");
    }
    SECTION("instances") {
        forgery.change_catalog([](Catalog& catalog) { catalog.setup->instances = most_instances; });
        require_refusal("too small for the 268435456 instances");
    }
    SECTION("a design") {
        append_zeros();
        forgery.change_catalog([](Catalog& catalog) { catalog.setup->model.size = 24 << 20; });
        require_refusal("its design is over the limit");
    }
    SECTION("trace tables") {
        append_zeros();
        forgery.change_catalog([](Catalog& catalog) { catalog.checkpoints[0].tables.size = 24 << 20; });
        require_refusal("over the limit");
    }
    SECTION("an extent that wraps round") {
        forgery.change_catalog([](Catalog& catalog) { catalog.checkpoints[0].entries = {8, UINT64_MAX}; });
        require_refusal("data that it does not hold");
    }
    SECTION("a stretch after the end") {
        forgery.change_catalog([](Catalog& catalog) { catalog.stretches.push_back({.from = {21}}); });
        require_refusal("stretches are out of order");
    }
    SECTION("more instances running than there are") {
        forgery.change_catalog([](Catalog& catalog) { catalog.checkpoints[0].running = 3; });
        require_refusal("too many instances");
    }
}

TEST_CASE("Any word of a record may be changed, with right checksums, and is then read or refused") {
    const Sample sample;
    sample.record();
    const Forgery original(sample);
    std::size_t refused = 0;
    std::size_t tried = 0;
    for (std::size_t part = 0; part < original.parts.size(); ++part) {
        if (original.parts[part].kind == RecordKind::copy) continue;
        for (std::size_t at = 0; at + sizeof(Word) <= original.parts[part].content.size(); at += sizeof(Word)) {
            for (const Word word : {Word{1}, Word{0x7ffffff8}, ~Word{0}}) {
                Forgery forgery = original;
                forgery.parts[part].content.replace(at, sizeof word, bytes_of_value(word));
                ++tried;
                try {
                    forgery.read();
                } catch (const Damage&) {
                    ++refused;
                }
            }
        }
    }
    CHECK(refused > tried / 4);
    CHECK(refused < tried);
}

TEST_CASE("The most repetitive live input is within the limits") {
    const Sample sample;
    const WatchedDisk disk;
    const auto writer = sample.create();
    writer->add(InputLog{.live = std::vector<LiveEntry>(100'000, {.entry = {.payload = Bits(8)}})});
    sample.checkpoint(*writer, 0);
    writer->commit();
    const RunReader reader = sample.open();
    CHECK(reader.inputs().live.size() == 100'000);
    // So that any amount of it would be.
    const File& file = reader.index().file();
    std::uint64_t content = 0;
    reader.index().for_each(IndexList::events, [&](const Link& link) {
        content += record_at(file, link.offset, RecordKind::catalog).header.content_size;
    });
    CHECK(content < 128 * file.size());
}

TEST_CASE("A design, an input log or tables that compress beyond the allowance are still readable") {
    const Sample sample;
    const WatchedDisk disk;
    constexpr std::size_t size = 24 << 20;
    SECTION("a design") {
        RunWriter writer(File::create(sample.path, false), {.instances = 2}, std::string(size, 'm'), sample.layout);
        writer.add(Stretch{});
        sample.checkpoint(writer, 0);
        writer.commit();
        CHECK(sample.open().stored_model().size() == size);
    }
    SECTION("an input log, over several resumes") {
        sample.record();
        for (const std::uint64_t cycle : {30, 40, 50}) {
            const auto writer = sample.reopen();
            writer->add(InputLog{.injections = {{.element = std::string(size / 3, 'e')}}});
            sample.checkpoint(*writer, cycle);
            writer->commit();
        }
        CHECK(sample.open().inputs().injections.size() == 3);
    }
    SECTION("tables, which pruning joins") {
        constexpr Word rows = size / 2 / 4096;
        std::vector<Word> key(1022);
        Table all(1022);
        auto writer = sample.create();
        sample.checkpoint(*writer, 0);
        for (const std::uint64_t cycle : {10, 20}) {
            Table half(1022);
            for (Word row = 0; row < rows; ++row, ++key[0]) {
                half.append(key, 1);
                all.append(key, 1);
            }
            writer->add(Tables{{0, half}});
            sample.checkpoint(*writer, cycle);
        }
        writer->commit();
        const RunReader run = sample.open();
        const auto make_draft = [&] { return File::create(sample.folder.path() / "thin.ckpt", false); };
        const RunReader thin(prune(run, sample.layout, {.max_size = size, .fill = 0, .make_draft = make_draft}).draft);
        REQUIRE(thin.checkpoints().size() == 2);
        CHECK((thin.tables(thin.last_checkpoint()).at(0) == all));
        thin.check_records();
    }
    sample.open().check_records();
    CHECK(fs::file_size(sample.path) < size / 128);
}
