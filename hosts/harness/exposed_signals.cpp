#include "hosts/harness/exposed_signals.hpp"

#include <cstring>
#include <numeric>

namespace replay {
namespace {

constexpr std::size_t page_bytes = GuardedPages::page_bytes;
/// Comparing fewer bytes costs less than guarding them would.
constexpr std::size_t least_guarded = 1024;
// The evaluations for which an array stays warm, after the harness has named it or has faulted on it.
constexpr std::uint32_t named_evaluations = 2;
constexpr std::uint32_t faulted_evaluations = 64;

/// The register that holds all of a signal, if one does. An input's does not count, as it has no memory.
std::optional<Target> holder_of(const PlacedDesign& design, const SignalTable::Source& source) {
    Target target{.reg = source.index};
    if (source.kind == SignalTable::Source::Kind::net) {
        const Cell* cell = &design.netlist.cells[source.index];
        for (; cell->op == Op::slice; cell = &design.netlist.cell(cell->args[0])) target.offset += cell->index;
        if (cell->op != Op::state) return {};
        target.reg = cell->index;
    }
    return design.map.registers[target.reg]->role == ElementRole::state ? std::optional(target) : std::nullopt;
}

} // namespace

struct ExposedSignals::Copy : ReplaySignal {
    HarnessVariable variable;
    std::size_t size = 0;
    std::size_t piece = 0; ///< Whole pages, and whole elements.
    std::optional<std::uint32_t> memory;
    std::byte* last = nullptr; ///< As the bytes were last filled.
    std::vector<std::uint64_t> small;
    std::optional<GuardedPages> pages;
    std::optional<GuardedPages> last_pages;
    std::vector<Range> open;
    bool may_cool = false;
    std::uint32_t evaluations_left = 0;
    bool has_warned = false;

    std::byte* data() const { return static_cast<std::byte*>(bytes); }
    bool is_written(const Range& range) const {
        return std::memcmp(data() + range.start, last + range.start, range.end - range.start) != 0;
    }
};

ExposedSignals::ExposedSignals(const PlacedDesign& design, Observer& observer)
    : design_(design), observer_(observer), table_(design.netlist), nets_(design) {}

ExposedSignals::~ExposedSignals() = default;

ReplaySignal& ExposedSignals::add(std::string_view name, std::size_t bytes, bool may_cool) {
    std::optional<HarnessVariable> variable = find_variable(table_, name);
    if (!variable || variable->bytes() != bytes)
        throw Error("the design has no signal '{}' of {} bytes; compile the harness again", name, bytes);
    std::unique_ptr<Copy>& copy = copies_[std::string(name)];
    if (!copy) {
        copy = std::make_unique<Copy>();
        copy->variable = *std::move(variable);
        copy->size = bytes;
        copy->piece = std::lcm(page_bytes, copy->variable.element_bytes());
        for (const std::uint32_t signal : copy->variable.signals) {
            const auto [kind, index] = table_.sources[signal];
            if (kind == SignalTable::Source::Kind::net) nets_.add(NetId{index});
            if (kind == SignalTable::Source::Kind::memory) copy->memory = index;
        }
        if (copy->memory && bytes >= least_guarded) {
            const auto on_fault = [this, &own = *copy](std::size_t offset) {
                const std::size_t start = offset / own.piece * own.piece;
                warm(own, {start, std::min(start + own.piece, own.size)});
                // The system limits how many pieces a mapping may have.
                constexpr std::size_t most_pieces = 256;
                if (own.open.size() > most_pieces) touch(own);
                own.evaluations_left = faulted_evaluations;
            };
            copy->bytes = copy->pages.emplace(bytes, on_fault).data();
            copy->last = copy->last_pages.emplace(bytes).data();
            copy->may_cool = true;
        } else {
            copy->small.resize(2 * (bytes / sizeof(std::uint64_t) + 1));
            copy->bytes = copy->small.data();
            copy->last = reinterpret_cast<std::byte*>(&copy->small[copy->small.size() / 2]);
        }
        copy->is_cold = 1;
    }
    copy->may_cool &= may_cool;
    touch(*copy);
    return *copy;
}

void ExposedSignals::touch(ReplaySignal& signal) {
    auto& copy = static_cast<Copy&>(signal); // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
    // The pages that are open may have been written already.
    std::vector<Range> open = copy.open;
    std::ranges::sort(open, {}, &Range::start);
    open.push_back({copy.size, copy.size});
    for (std::size_t start = 0; const Range& range : open)
        if (const Range gap{std::exchange(start, range.end), range.start}; gap.start < gap.end) warm(copy, gap);
    copy.open = {{0, copy.size}};
    copy.evaluations_left = named_evaluations;
    copy.is_cold = 0;
}

void ExposedSignals::warm(Copy& copy, const Range& range) {
    if (copy.pages) copy.pages->open(range.start, range.end - range.start);
    if (copy.open.empty()) warm_.push_back(&copy);
    copy.open.push_back(range);
    if (run_ == nullptr) return;
    if (!copy.memory) nets_.look(*run_);
    fill(copy, range);
}

void ExposedSignals::fill_from_memory(Copy& copy, const Range& range) {
    std::array<Word, page_bytes / sizeof(Word)> words; // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t start = range.start; start < range.end; start += page_bytes) {
        const std::size_t size = std::min(page_bytes, range.end - start);
        run_->read(*design_.map.memories[*copy.memory], start / sizeof(Word),
                   std::span(words).first(words_for(8 * size)));
        // A page that stays zeros then takes no memory.
        if (std::memcmp(copy.last + start, words.data(), size) == 0) continue;
        const auto* const bytes = reinterpret_cast<const std::byte*>(words.data());
        // What DPI code has written during the evaluation stays, and is assigned before the next.
        const bool is_written = copy.is_written({start, start + size});
        if (!is_written) std::memcpy(copy.data() + start, bytes, size);
        for (std::size_t i = 0; is_written && i < size; ++i)
            if (copy.data()[start + i] == copy.last[start + i]) copy.data()[start + i] = bytes[i];
        std::memcpy(copy.last + start, bytes, size);
    }
}

void ExposedSignals::fill(Copy& copy, const Range& range) {
    if (copy.memory) return fill_from_memory(copy, range);
    const std::size_t size = copy.variable.element_bytes();
    for (std::size_t at = 0; const std::uint32_t signal : copy.variable.signals) {
        const auto [kind, index] = table_.sources[signal];
        const Word* const value = kind == SignalTable::Source::Kind::net
                                      ? nets_.evaluator().value(NetId{index}).words.data()
                                      : &run_->words()[design_.map.registers[index]->offset];
        if (std::memcmp(copy.last + at, value, size) != 0)
            for (std::byte* const to : {copy.data(), copy.last}) std::memcpy(to + at, value, size);
        at += size;
    }
}

void ExposedSignals::refill(HarnessRun& run) {
    run_ = &run;
    if (warm_.empty()) return;
    nets_.look(run);
    std::erase_if(warm_, [&](Copy* copy) {
        // DPI code may have written it during the evaluation.
        const auto is_written = std::bind_front(&Copy::is_written, copy);
        if (copy->may_cool && copy->evaluations_left == 0 && std::ranges::none_of(copy->open, is_written)) {
            copy->pages->close();
            copy->open.clear();
            copy->is_cold = 1;
            return true;
        }
        for (const Range& range : copy->open) fill(*copy, range);
        if (!copy->may_cool) return false;
        // The next naming then costs a call, which keeps it warm.
        copy->is_cold = 1;
        copy->evaluations_left -= std::min(copy->evaluations_left, 1U);
        return false;
    });
}

/// Of the elements from `first` up to `end`, of which there is only one unless they are a memory's.
void ExposedSignals::add_writes(Copy& copy, std::uint64_t first, std::uint64_t end, std::vector<Assignment>& writes) {
    const HarnessVariable& variable = copy.variable;
    Assignment write{.entries = static_cast<std::uint32_t>(end - first), .width = variable.width};
    if (copy.memory) {
        write.element = variable.name;
        write.entry = first;
    } else if (const std::optional<Target> holder = holder_of(design_, table_.sources[variable.signals[first]])) {
        write.element = design_.netlist.registers[holder->reg].name;
        write.offset = holder->offset;
    } else {
        if (!std::exchange(copy.has_warned, true))
            observer_.warn(std::format("the harness writes '{}' in vain, as logic drives it", variable.name));
        return;
    }
    const std::size_t words = words_for(variable.width);
    write.values.resize(write.words_each());
    for (std::uint64_t i = 0; i < write.entries; ++i) {
        std::memcpy(&write.values[i * words], copy.data() + (first + i) * variable.element_bytes(),
                    variable.element_bytes());
        write.values[(i + 1) * words - 1] &= low_mask(variable.width - (words - 1) * word_bits);
    }
    writes.push_back(std::move(write));
}

std::vector<Assignment> ExposedSignals::take_writes() {
    std::vector<Assignment> writes;
    for (Copy* const copy : warm_) {
        const std::size_t size = copy->variable.element_bytes();
        const std::uint64_t most = copy->memory ? page_bytes : 1;
        for (const Range& range : copy->open) {
            for (std::size_t start = range.start; start < range.end; start += copy->piece) {
                const std::size_t piece_end = std::min(start + copy->piece, range.end);
                if (!copy->is_written({start, piece_end})) continue;
                for (std::size_t first = start, end = 0; first < piece_end; first = std::max(end, first + size)) {
                    for (end = first; end < piece_end && end - first < most && copy->is_written({end, end + size});)
                        end += size;
                    if (end == first) continue;
                    add_writes(*copy, first / size, end / size, writes);
                    std::memcpy(copy->last + first, copy->data() + first, end - first);
                }
            }
        }
    }
    return writes;
}

} // namespace replay
