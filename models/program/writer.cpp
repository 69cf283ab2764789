#include "models/program/writer.hpp"

#include "support/parallel.hpp"

#include <random>

namespace replay::program {
namespace {

Stretch stretch_on(const std::string& device, std::uint64_t from, std::uint64_t every) {
    const std::size_t name = device.find('\n') + 1;
    const std::size_t architecture = device.rfind('\n') + 1;
    return {.from = {from},
            .interval = every == 0 ? UINT64_MAX : every,
            .backend = device.substr(0, name - 1),
            .device = device.substr(name, architecture - 1 - name),
            .build = device.substr(architecture)};
}

} // namespace

/// One checkpoint. The stand-in sends only the chunks that have changed, so the others' keys are kept here.
class Writer::Pages final : public Snapshot {
public:
    struct Head {
        std::uint64_t cycle = 0;
        Status status{};
        int exit_status = 0;
    };

    Pages(Head head, const Directory& directory, std::vector<Chunk> chunks, Source source, std::shared_ptr<Keys> keys)
        : head_(head), directory_(raw(directory)), chunks_(std::move(chunks)), source_(std::move(source)),
          keys_(std::move(keys)) {
        directory_ += raw(chunks_);
        pages_ = pages_for(directory_.size()) + 1;
        for (const Chunk& chunk : chunks_) pages_ += pages_for(chunk.size);
    }

    std::size_t bytes() const override { return directory_.size(); }
    std::shared_ptr<const Layout> new_layout() const override { return layout_with(pages_); }

    void read(const std::function<void(const PageRun&)>& visit) override {
        std::vector<Word> words(layout_with()->state_offset());
        write64(words, image_word::cycle, head_.cycle);
        write64(words, image_word::seed, pages_);
        words[image_word::status] = static_cast<Word>(head_.status);
        words[image_word::cause] = static_cast<Word>(head_.exit_status);
        visit({.keys = std::array{PageKey::of(words)}, .words = words});

        words.assign(pages_for(directory_.size()) * page_words, 0);
        std::memcpy(words.data(), directory_.data(), directory_.size());
        visit({.keys = keys_of(words), .words = words});

        Keys before = std::exchange(*keys_, {});
        bool is_whole = source_ != nullptr;
        for (std::span<const Chunk> rest = chunks_; !rest.empty();) {
            const std::span<const Chunk> batch = rest.first(std::min<std::size_t>(rest.size(), 64));
            rest = rest.subspan(batch.size());
            words.clear();
            for (const Chunk& chunk : batch) {
                if (chunk.has_changed == 0) continue;
                const std::size_t start = words.size();
                words.resize(start + pages_for(chunk.size) * page_words);
                is_whole = is_whole && source_({reinterpret_cast<char*>(&words[start]), chunk.size});
            }
            add_batch(batch, words, before, visit);
        }
        words.assign(page_words, 0);
        words[0] = is_whole ? 1 : 0;
        visit({.keys = keys_of(words), .words = words});
    }

private:
    static std::vector<PageKey> keys_of(std::span<const Word> words) {
        constexpr std::size_t share = 64;
        std::vector<PageKey> keys(words.size() / page_words);
        parallel_for((keys.size() + share - 1) / share, workers_for(words.size_bytes() / 2),
                     [&](std::size_t item, unsigned) {
                         for (std::size_t page = item * share; page < std::min(keys.size(), (item + 1) * share); ++page)
                             keys[page] = PageKey::of(words.subspan(page * page_words, page_words));
                     });
        return keys;
    }

    void add_batch(std::span<const Chunk> batch, std::span<const Word> words, Keys& before,
                   const std::function<void(const PageRun&)>& visit) {
        const std::vector<PageKey> fresh = keys_of(words);
        auto next = fresh.begin();
        std::vector<PageKey> keys;
        std::vector<std::uint32_t> marks;
        for (const Chunk& chunk : batch) {
            const std::pair place(chunk.place.region, chunk.place.offset);
            std::vector<PageKey>& own = (*keys_)[place];
            if (chunk.has_changed != 0)
                own.assign(next, next + static_cast<std::ptrdiff_t>(pages_for(chunk.size)));
            else
                own = std::move(before.at(place));
            next += chunk.has_changed != 0 ? std::ssize(own) : 0;
            keys.insert(keys.end(), own.begin(), own.end());
            marks.resize(keys.size(), chunk.has_changed != 0 ? 0 : PageRun::left_out);
        }
        visit({.keys = keys, .marks = marks, .words = words});
    }

    Head head_;
    std::string directory_;
    std::vector<Chunk> chunks_;
    Source source_;
    std::shared_ptr<Keys> keys_;
    std::uint64_t pages_ = 0;
};

Writer::Writer(File file, std::span<const std::string> command, const std::string& device, std::uint64_t every)
    : file_(file.duplicate()), stretch_(stretch_on(device, 0, every)) {
    // The seed tells this recording from others, for the trails that are made of it.
    const RunSetup setup{.model_kind = std::string(model_kind), .seed = std::random_device()(), .init = "zero"};
    auto writer = std::make_unique<RunWriter>(std::move(file), setup, stored_form_of(command), layout_with());
    writer->add(stretch_);
    writer->add(std::make_unique<Pages>(Pages::Head{}, directory_, std::vector<Chunk>(), nullptr, keys_));
    writer_ = std::make_unique<BackgroundWriter>(std::move(writer));
    writer_->start_commit();
}

Writer::Writer(File file, const Recording& recording, std::size_t mark, const std::string& device, std::uint64_t every)
    : file_(std::move(file)), continued_(&recording), last_cycle_(recording.file().last_cycle().value) {
    stretch_ = stretch_on(device, last_cycle_, every);
    directory_.launches = recording.marks()[mark].directory.launches;
    directory_.continues = recording.marks()[mark].checkpoint.cycle.value;
}

BackgroundWriter& Writer::writer() {
    if (!writer_) {
        writer_ = std::make_unique<BackgroundWriter>(
            std::make_unique<RunWriter>(file_.duplicate(), continued_->file(), layout_with()));
        writer_->add(stretch_);
    }
    return *writer_;
}

void Writer::flush_entries() {
    if (!entries_.empty()) writer().add(std::exchange(entries_, {}));
    entry_bytes_ = 0;
}

void Writer::add(const Entry& entry) {
    append_entry(entries_, directory_.launches, entry);
    if (entry.kind == Kind::launch && entry.head<Call>().result == 0) ++directory_.launches;
    if (entry.kind == Kind::limit && directory_.limit[0] == '\0')
        entry.bytes.copy(directory_.limit.data(), directory_.limit.size() - 1);
    entry_bytes_ += entry.bytes.size() + sizeof(StoredEntry);
    if (entry_bytes_ > std::size_t{writer_ ? 1U : 256U} << 20) flush_entries();
}

void Writer::add_pages(std::vector<Chunk> chunks, Source source, Status status, int exit_status) {
    flush_entries();
    last_cycle_ = std::max(directory_.launches, last_cycle_ + 1);
    directory_.chunks = chunks.size();
    writer().add(std::make_unique<Pages>(Pages::Head{last_cycle_, status, exit_status}, directory_, std::move(chunks),
                                         std::move(source), keys_));
    directory_.continues = last_cycle_;
}

void Writer::checkpoint(std::vector<Chunk> chunks, Source source) {
    add_pages(std::move(chunks), std::move(source), Status::running, 0);
}

void Writer::end(int exit_status) {
    add_pages({}, nullptr, exit_status == 0 ? Status::finished : Status::failed, exit_status);
}

void Writer::commit() {
    if (writer_) writer_->commit();
}

void Writer::drop(std::span<const Cycle> cycles) {
    commit();
    const Recording old(file_.duplicate());
    File draft = File::create_replacement(file_);
    File next = draft.duplicate();
    auto copy =
        std::make_unique<RunWriter>(std::move(draft), old.file().setup(), old.file().stored_model(), layout_with());
    for (const Stretch& stretch : old.file().stretches()) copy->add(stretch);
    const auto keys = std::make_shared<Keys>();
    std::uint64_t continues = 0;
    for (const Recording::Mark& mark : old.marks()) {
        for (Checkpoint rest = mark.checkpoint; rest.entries.size > 0;) {
            RingEntries entries;
            rest.entries = old.file().for_each_entry(rest, [&](const RingEntry& one) { entries.append(one); }, 1 << 20);
            copy->add(entries);
        }
        const Cycle cycle = mark.checkpoint.cycle;
        if (&mark != &old.marks().back() && std::ranges::count(cycles, cycle) > 0) continue;
        std::vector<Chunk> chunks = old.chunks_of(mark);
        for (Chunk& chunk : chunks) chunk.has_changed = 1;
        Recording::Memory memory(old, mark);
        const Source source = [&](std::span<char> into) {
            return memory.next().second.copy(into.data(), into.size()) > 0;
        };
        Directory directory = mark.directory;
        directory.continues = std::exchange(continues, cycle.value);
        copy->add(std::make_unique<Pages>(Pages::Head{cycle.value, mark.status, mark.exit_status}, directory,
                                          std::move(chunks), mark.has_memory ? source : nullptr, keys));
    }
    copy->commit_twice();
    writer_ = std::make_unique<BackgroundWriter>(std::move(copy));
    file_ = std::move(next);
    keys_ = keys;
}

} // namespace replay::program
