#include "runtime/interp/host_machine.hpp"

#include "design/netlist/reserved_names.hpp"
#include "kernels/machine/host.hpp"
#include "kernels/machine/placed.hpp"
#include "runtime/host/host_link.hpp"
#include "state/image/pages.hpp"

namespace replay::interp {
namespace {

class ImagePlatform final : public machine::Platform, machine::Files {
public:
    ImagePlatform(HostMachine& host, Image image, std::uint32_t heap, const HostMachine::Emit& emit)
        : host_(host), image_(image), heap_(heap), emit_(emit) {
        files = this;
        Platform::host = host.host;
        notes_writes = bool(host.on_deed);
    }

private:
    Word* heap_page(Word number) override { return image_.memories()[heap_].edit(number).data(); }
    Word read_sparse(Word memory, machine::u64 word) override { return image_.memories()[memory].word(word); }
    void write_sparse(Word memory, machine::u64 word, Word data, Word mask) override {
        image_.memories()[memory].set_word(word, (read_sparse(memory, word) & ~mask) | data);
    }
    bool clear_sparse(Word memory) override {
        SparseMemory& cleared = image_.memories()[memory];
        cleared = {cleared.paging(), {}};
        return true;
    }
    machine::u64 free_pages() override { return UINT64_MAX; }
    bool emit(Word site, const Word* entry) override {
        emit_(site, {entry, machine::text_word::letters + (entry[machine::text_word::count] + 3) / 4});
        return false;
    }
    const Word* logged(machine::u64 position, Word count) override { return host_.logged_calls(position, count); }
    void note_text(Word pc, Word site, std::string_view text) override {
        if (!text.empty()) host_.on_deed({.pc = pc, .site = site, .text = text});
    }
    void note_write(Word pc, Word variable, machine::i64 bit, Word /*word*/) override {
        host_.on_deed({pc, variable, bit});
    }
    std::optional<std::string_view> contents(const std::string& name, Word pc) override {
        return host_.files.contents(name, pc);
    }

    HostMachine& host_;
    Image image_;
    std::uint32_t heap_;
    const HostMachine::Emit& emit_;
};

} // namespace

HostMachine::HostMachine(const PlacedDesign& design)
    : files(design.netlist), design_(design), memory_(*design.map.memories[design.netlist.processes->memory]),
      tables_(machine::place_processes(design)) {}

const Word* HostMachine::logged_calls(std::uint64_t position, Word count) {
    const std::vector<InputRing>& rings = design_.netlist.input_rings;
    const auto ring =
        static_cast<std::size_t>(std::ranges::find(rings, calls_stream, &InputRing::name) - rings.begin());
    if (ring >= std::min(rings.size(), files.live.size())) return nullptr;
    // A string's length comes from the log, so its last word is looked for before room is made.
    Word last = 0;
    if (count > page_words && calls_.read(files.live[ring], position + count - 1, {&last, 1}) == 0) return nullptr;
    logged_.resize(std::max(count, 1U));
    return calls_.read(files.live[ring], position, std::span(logged_).first(count)) == count ? logged_.data() : nullptr;
}

template <typename Work>
void HostMachine::with_machine(Image image, const Emit& emit, const Work& work) {
    ImagePlatform platform(*this, image, design_.map.memories[design_.netlist.processes->heap]->sparse_index, emit);
    machine::Machine m(platform, image.words().data(), tables_.data());
    work(m);
}

void HostMachine::start(Image image, std::span<const std::string> plusargs) {
    const Processes& processes = *design_.netlist.processes;
    with_machine(image, {}, [&](machine::Machine& m) {
        m.own(machine::word::top) = processes.arena;
        m.own(machine::word::wants) = static_cast<Word>(machine::Phase::active);
        note_first_timer(m);
        for (const std::string& plusarg : plusargs)
            for (const char letter : std::string_view(plusarg.c_str(), plusarg.size() + 1)) put(m, letter);
        start_library(m);
        for (const Processes::Start& start : processes.starts) {
            const machine::Function& function = processes.functions[start.function];
            const Word frame = new_frame(m, function);
            m[frame + 1] = machine::no_caller;
            start_thread(m, frame, function.first, start.flags);
        }
    });
}

void HostMachine::serve(Image image, const Emit& emit) {
    with_machine(image, emit, [](machine::Machine& m) { machine::serve(m); });
}

void HostMachine::fire(Image image, std::span<const std::uint32_t> watches) {
    with_machine(image, {}, [&](machine::Machine& m) {
        for (const std::uint32_t watch : watches) machine::fire(m, watch);
        const machine::Phase next = next_phase(m);
        if (next == machine::Phase::idle) return;
        m.own(machine::word::wants) = static_cast<Word>(next);
        // Engines look only at the timer to know whether a cycle needs the machine, which sets it right again.
        m.set_own64(machine::word::timer, cycle_of(image).value * 2 * design_.netlist.clocks[0].half_period);
    });
}

/// The block holds its count of entries, and for each its site, its count of words, and those.
void HostMachine::keep(Image image, const RingEntries& entries) {
    if (entries.empty()) return;
    std::vector<Word> words{static_cast<Word>(entries.size())};
    for (std::size_t i = 0; i < entries.size(); ++i) {
        words.insert(words.end(), {entries[i].site, static_cast<Word>(entries[i].payload.size())});
        words.insert(words.end(), entries[i].payload.begin(), entries[i].payload.end());
    }
    with_machine(image, {}, [&](machine::Machine& m) {
        const Word block = allocate(m, words.size(), machine::BlockKind::plain);
        if (block == machine::no_block) return void(next_phase(m));
        for (Word i = 0; i < words.size(); ++i) m[block + i] = words[i];
        m.own(machine::word::backlog) = block;
    });
}

void add_kept_entries(const PlacedDesign& design, ConstImage image, RingEntries& entries) {
    const Element& memory = *design.map.memories[design.netlist.processes->memory];
    const Element& heap = *design.map.memories[design.netlist.processes->heap];
    const auto word = [&](Word address) { return word_of(image, address < memory.depth ? memory : heap, address); };
    Word at = word(machine::word::backlog);
    if (at == 0 || at >= machine::heap_limit) return;
    const Word end = at + std::min(word(at - 1) >> machine::block_size_shift, machine::heap_limit);
    for (Word count = word(at++); count > 0 && at + 2 <= end; --count) {
        const Word site = word(at++);
        std::vector<Word> payload(std::min(word(at), end - at - 1));
        ++at;
        for (Word& each : payload) each = word(at++);
        entries.append({.instance = instance_of(image), .site = site, .payload = payload});
    }
}

} // namespace replay::interp
