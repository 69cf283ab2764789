// The run file. Its seeds are written without compression (uncompressed.cpp), so a record's content can change where it
// lies, and the offsets in the index still hold.
#include "replay/edit/repair.hpp"
#include "replay/run/run.hpp"
#include "state/file/records.hpp"
#include "tests/fuzz/fuzz.hpp"

#include <xxhash.h>

namespace replay::fuzz {
namespace {

/// A file may well ask for years of re-execution.
class Impatient : public Observer {
public:
    void progress(std::string_view /*task*/, double done, double /*total*/) override {
        if (done > 200) throw Error("that takes too long");
    }
};

/// As far as their sizes lead, whatever their checksums say.
std::vector<Record> records_of(std::string_view file) {
    std::vector<Record> records;
    for (std::uint64_t offset = first_record; offset < file.size(); offset = records.back().end()) {
        std::string_view rest = file.substr(offset);
        const std::optional<RecordHeader> header = take_value<RecordHeader>(rest);
        if (!header || header->body_size > rest.size()) break;
        records.push_back({.offset = offset, .header = *header});
    }
    return records;
}

void seal(std::string& file) {
    std::uint64_t previous = 0;
    for (auto& [offset, header] : records_of(file)) {
        header.body_checksum = XXH64(&file[offset + sizeof header], header.body_size, 0);
        header.previous = previous;
        previous = header.checksum = header_checksum(header, offset);
        file.replace(offset, sizeof header, bytes_of_value(header));
    }
}

} // namespace

void test_run(std::string_view bytes) {
    const std::string path = scratch_file("run.ckpt", bytes);
    const std::uint64_t choice = Digest::of(bytes).low;
    const bool is_whole = attempt([&] {
        const Run run(path);
        const Cycle last = run.file().last_cycle();
        run.file().check_records();
        if (run.file().checkpoints().back().cycle - run.file().first_cycle() > 100 || run.instances() > 16) {
            attempt(info_command(), {{"RUN", path}});
            attempt(log_command(), {{"RUN", path}});
        } else if (choice % 8 == 0) {
            attempt(resume_command(), {{"RUN", path}, {"--cycles", std::to_string(last.value + 3)}});
        } else {
            use_run(path, run.model(), choice / 8);
        }
    });
    if (choice / 1024 % (is_whole ? 16 : 2) != 0) return;
    Impatient observer;
    repair({.from = path, .to = scratch("repaired.ckpt"), .replace = true, .backend = "interp"}, observer);
}

std::string mutate_run(std::string_view bytes, Random& random) {
    std::string file(bytes);
    const std::vector<Record> records = records_of(file);
    const unsigned kind = random() % 32;
    if (kind == 0 || records.empty()) {
        mutate_in_place(file, random);
        return file;
    }
    const Record& record = records[random() % records.size()];
    const std::span<char> whole = std::span(file).subspan(record.offset, record.end() - record.offset);
    if (kind == 1) return file.substr(0, record.offset + random() % whole.size());
    if (kind == 2) {
        std::ranges::fill(whole.first(1 + random() % whole.size()), 0);
        return file;
    }
    mutate_in_place(kind < 6 ? whole.first(sizeof record.header) : whole.subspan(sizeof record.header), random);
    if (kind != 3) seal(file);
    return file;
}

} // namespace replay::fuzz
