#include "models/program/recording.hpp"

#include "state/file/heap_reader.hpp"
#include "support/files.hpp"

#include <algorithm>

namespace replay::program {
namespace {

constexpr std::uint32_t padding_shift = 16;

template <typename T>
T read_value(const HeapReader& heap, std::uint64_t address) {
    T value{};
    heap.require({.start = address, .size = sizeof value});
    heap.read(address, std::as_writable_bytes(std::span(&value, 1)));
    return value;
}

std::uint64_t directory_pages(const Directory& directory) {
    return pages_for(sizeof directory + directory.chunks * sizeof(Chunk));
}

class ProgramModel final : public Model {
public:
    explicit ProgramModel(std::string stored_form) : stored_form_(std::move(stored_form)) {}

    std::string kind() const override { return std::string(model_kind); }
    std::string stored_form() const override { return stored_form_; }
    const std::shared_ptr<const Layout>& layout() const override { return layout_; }
    Digest logic_digest() const override { return Digest::of(stored_form_); }
    const ModelTraits& traits() const override { return traits_; }
    const ModelInputs& inputs() const override { return inputs_; }
    const ModelOutputs& outputs() const override { refuse(); }
    const ImageMaker& images() const override { refuse(); }
    const Executor& executor() const override { refuse(); }

private:
    [[noreturn]] static void refuse() { throw Error("only a GPU program itself can run its recording"); }

    std::string stored_form_;
    std::shared_ptr<const Layout> layout_ = layout_with();
    ModelTraits traits_{.backends_may_differ = true, .is_interpretable = false, .is_stored_whole = false};
    ModelInputs inputs_;
};

} // namespace

std::shared_ptr<const Layout> layout_with(std::uint64_t pages) {
    return std::make_shared<Layout>(std::vector<Element>{{.name = "memory", .width = 32, .depth = pages * page_words}},
                                    std::vector<std::string>{"calls"});
}

std::shared_ptr<const Model> make_model(std::string stored_form) {
    return std::make_shared<ProgramModel>(std::move(stored_form));
}

std::string stored_form_of(std::span<const std::string> command) {
    std::string stored = std::string(model_kind) + '\0';
    for (const std::string& word : command) stored += word + '\0';
    return stored;
}

bool is_recording(const std::filesystem::path& path) try {
    if (!is_run_file(start_of_file(path))) return false;
    const File file = File::open_to_read(path);
    const std::optional<Record> record = read_header(file, first_record);
    return record && try_content(file, *record).value_or("").starts_with(stored_form_of({}));
} catch (const Error&) {
    return false;
}

Recording::Recording(File file) : file_(std::move(file)) {
    if (file_.setup().model_kind != model_kind)
        throw Error("{} is not a recording of a program; `replay record` makes one", name());
    marks_.push_back(read_mark(file_.last_checkpoint()));
    while (marks_.back().checkpoint.cycle != file_.first_cycle()) {
        const Cycle before{marks_.back().directory.continues};
        if (before >= marks_.back().checkpoint.cycle || before < file_.first_cycle())
            file_.report_damage("its checkpoints are out of order");
        marks_.push_back(read_mark(file_.checkpoint_before(before)));
    }
    std::ranges::reverse(marks_);
}

std::uint64_t Recording::address_of(const Checkpoint& checkpoint, std::uint64_t page) const {
    return read_value<std::uint64_t>(file_.heap(), checkpoint.page_table + page * sizeof(std::uint64_t));
}

std::vector<Chunk> Recording::chunks_of(const Mark& mark) const {
    const Directory& directory = mark.directory;
    require_allowed(file_.heap().file(), "a checkpoint's directory",
                    std::min<std::uint64_t>(directory.chunks, UINT32_MAX) * sizeof(Chunk));
    std::string bytes;
    for (std::uint64_t page = 0; page < directory_pages(directory); ++page)
        bytes += raw(read_value<std::array<char, page_bytes>>(file_.heap(), address_of(mark.checkpoint, 1 + page)));
    Cursor cursor(bytes);
    cursor.take<Directory>();
    std::vector<Chunk> chunks = cursor.take<Chunk>(directory.chunks);
    if (std::ranges::any_of(chunks, [](const Chunk& chunk) { return chunk.size == 0 || chunk.size > chunk_bytes; }))
        file_.report_damage("a checkpoint's directory is not valid");
    return chunks;
}

Recording::Mark Recording::read_mark(const Checkpoint& checkpoint) const {
    const auto head = read_value<std::array<Word, image_word::outputs_digest>>(file_.heap(), address_of(checkpoint, 0));
    Mark mark{.checkpoint = checkpoint,
              .directory = read_value<Directory>(file_.heap(), address_of(checkpoint, 1)),
              .status = std::min(status_of(head), Status::failed),
              .exit_status = static_cast<int>(head[image_word::cause] % 256)};
    if (mark.directory.version != Directory().version)
        throw Error("{} was recorded by a newer version of replay", name());
    mark.directory.limit.back() = '\0';
    // The first page holds the count of the others where a design has its seed.
    mark.has_memory = read_value<Word>(file_.heap(), address_of(checkpoint, read64(head, image_word::seed))) == 1;
    return mark;
}

std::vector<std::string> Recording::command() const {
    std::vector<std::string> words;
    const std::string stored = file_.stored_model();
    for (std::size_t start = stored_form_of({}).size(); start < stored.size(); start += words.back().size() + 1)
        words.emplace_back(stored.c_str() + start);
    return words;
}

std::string Recording::limit() const { return marks_.back().directory.limit.data(); }

std::size_t Recording::mark_before(std::uint64_t launches) const {
    std::size_t mark = marks_.size() - 1;
    while (mark > 0 && !(marks_[mark].has_memory && marks_[mark].directory.launches <= launches)) --mark;
    return mark;
}

Recording::Memory::Memory(const Recording& recording, const Mark& mark, std::uint64_t region)
    : heap_(recording.file().heap()) {
    std::uint64_t page = 1 + directory_pages(mark.directory);
    for (const Chunk& chunk : recording.chunks_of(mark)) {
        if (region == 0 || chunk.place.region == region)
            chunks_.emplace_back(chunk, mark.checkpoint.page_table + page * sizeof page);
        page += pages_for(chunk.size);
    }
}

std::pair<Place, std::string_view> Recording::Memory::next() {
    constexpr std::size_t batch = 256;
    if (taken_ == chunks_.size()) return {};
    if (taken_ % batch == 0) {
        const std::size_t count = std::min(batch, chunks_.size() - taken_);
        bytes_.resize(count * chunk_bytes);
        HeapReader::Gather gather(heap_);
        for (std::size_t i = 0; i < count; ++i) {
            const auto& [chunk, table] = chunks_[taken_ + i];
            std::vector<std::uint64_t> addresses(pages_for(chunk.size));
            heap_.require({table, addresses.size() * sizeof table});
            heap_.read(table, std::as_writable_bytes(std::span(addresses)));
            const auto into = std::as_writable_bytes(std::span(bytes_)).subspan(i * chunk_bytes);
            for (std::size_t page = 0; page < addresses.size(); ++page)
                gather.add(addresses[page], into.subspan(page * page_bytes, page_bytes));
        }
        gather.read();
    }
    const Chunk& chunk = chunks_[taken_].first;
    return {chunk.place, std::string_view(bytes_).substr(taken_++ % batch * chunk_bytes, chunk.size)};
}

bool Recording::Reader::next(Entry& entry) {
    constexpr std::uint64_t batch_bytes = 1 << 20;
    while (taken_ == batch_.size()) {
        if (rest_.entries.size == 0) {
            if (mark_ > last_) return false;
            rest_ = recording_.marks()[mark_++].checkpoint;
        }
        batch_.clear();
        taken_ = 0;
        rest_.entries =
            recording_.file().for_each_entry(rest_, [&](const RingEntry& one) { batch_.append(one); }, batch_bytes);
    }
    const RingEntry stored = batch_[taken_++];
    const std::size_t size = stored.payload.size_bytes();
    entry.kind = static_cast<Kind>(stored.site & low_mask(padding_shift));
    // The later kinds would steer the stand-in, or name files of this machine.
    if (entry.kind > Kind::pageable || (is_call(entry.kind) && entry.kind > Kind::poll))
        recording_.file().report_damage("its log has an entry of an unknown kind");
    entry.bytes.assign(reinterpret_cast<const char*>(stored.payload.data()),
                       size - std::min<std::size_t>(size, stored.site >> padding_shift));
    return true;
}

void append_entry(RingEntries& ring, std::uint64_t launches, const Entry& entry) {
    thread_local std::vector<Word> words;
    words.assign(words_for(entry.bytes.size() * 8), 0);
    entry.bytes.copy(reinterpret_cast<char*>(words.data()), entry.bytes.size());
    const auto padding = static_cast<std::uint32_t>(words.size() * sizeof(Word) - entry.bytes.size());
    ring.append({.cycle = {launches},
                 .site = static_cast<std::uint32_t>(entry.kind) | padding << padding_shift,
                 .payload = words});
}

} // namespace replay::program
