#include "tools/reports/html/report.hpp"

#include "replay/edit/fork.hpp"
#include "replay/rerun/timeline.hpp"
#include "replay/waveform/wave_writer.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/source.hpp"
#include "tools/reports/html/page.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <strings.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

constexpr std::array endings{".a.vcd", ".b.vcd", ".a.ckpt", ".b.ckpt"};
constexpr std::uint64_t cycles_before = 16;
constexpr std::uint64_t cycles_after = 8;
constexpr std::uint64_t deepest_memory = 32;

fs::path beside(fs::path page, std::string_view ending) { return page.replace_extension().concat(ending); }

bool is_our_page(std::string_view start) { return start.find(page_signature) != start.npos; }

bool is_page(std::string_view start) {
    start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n\xef\xbb\xbf"), start.size()));
    const std::string text(start);
    return strncasecmp(text.c_str(), "<!doctype html", 14) == 0 || strncasecmp(text.c_str(), "<html", 5) == 0;
}

constexpr OutputKind page_file{.name = "an HTML page", .matches = is_page, .can_be_written_again = is_our_page};

/// Empty unless a report wrote it.
std::string head_of_page(const fs::path& page) {
    const std::string head = is_regular_file(page) ? File::open_to_read(page).read(0, 1024) : "";
    return is_our_page(head) ? head : "";
}

bool is_listed(const fs::path& file, const std::string& head) {
    return is_regular_file(file) && head.find(stamp_of(file)) != std::string::npos;
}

/// Adds the first few names of a chain of causes, and then of what it made differ.
void add_names(std::vector<std::string>& names, const std::optional<Cause>& cause,
               std::span<const Difference> effects) {
    constexpr std::size_t most_of_each = 8;
    for (const std::span<const Difference> list : {cause ? cause->chain : std::span<const Difference>(), effects}) {
        for (const Difference& one : list.first(std::min(list.size(), most_of_each)))
            if (std::ranges::count(names, one.name) == 0) names.push_back(one.name);
    }
}

std::vector<std::string> leading_names(const Divergence* divergence, const Observable* observable) {
    std::vector<std::string> names;
    if (divergence != nullptr) add_names(names, divergence->cause, divergence->state.listed);
    if (observable != nullptr) add_names(names, observable->cause, observable->outputs);
    return names;
}

/// One side of a comparison, as something to re-execute.
struct Traced {
    const Run& run;
    ConstImage image; ///< At the divergence, if it is known.
};

/// All signals but deep memories, and any of their entries that the report names.
std::vector<Selection> signals_of(const Probe& probe, const std::vector<std::string>& leading) {
    std::vector<Selection> signals =
        select_signals(probe.signals(), std::array{std::string("*")}, deepest_memory).selections;
    std::set<std::string> names;
    for (const Selection& signal : signals) names.insert(signal.name);
    for (const std::string& name : leading) {
        try {
            if (const auto found = find_signal(probe.signals(), name); found && names.insert(name).second)
                signals.push_back(*found);
        } catch (const Error&) {
            continue; // The other side's memory is deeper.
        }
    }
    return signals;
}

/// Nothing if the run does not hold that cycle.
std::optional<WaveformRequest> window_round(const Findings& findings, const Traced& side, Cycle cycle,
                                            std::uint64_t instance) {
    const RunReader& file = side.run.file();
    if (side.run.model().sampling() == nullptr || cycle < file.first_cycle() || cycle > file.last_cycle()) return {};
    const bool has_image = !side.image.empty() && cycle_of(side.image) == cycle && instance_of(side.image) == instance;
    // Re-execution here does not show how a side from elsewhere came to its image.
    const std::uint64_t lead = findings.report.guarantee == Guarantee::interval && has_image ? 0 : cycles_before;
    return WaveformRequest{
        .from = cycle - std::min(lead, cycle - file.first_cycle()),
        .to = std::min(cycle + cycles_after, file.last_cycle()),
        .instance = instance,
        .signals = signals_of(side.run.probe(),
                              leading_names(findings.report.divergence ? &*findings.report.divergence : nullptr,
                                            findings.report.observable ? &*findings.report.observable : nullptr)),
        .backend = findings.backend,
        .image = has_image ? side.image : ConstImage()};
}

class Writer {
public:
    Writer(const Findings& findings, fs::path page, Observer& observer)
        : findings_(findings), page_(std::move(page)), observer_(observer), drafts_(fs::absolute(page_).parent_path()) {
    }

    std::vector<std::string> write() {
        if (const std::optional<Divergence>& divergence = findings_.report.divergence;
            divergence && !findings_.report.program) {
            const bool is_told = findings_.b == nullptr && findings_.dump == nullptr && divergence->image_a.empty();
            const OwnedImage image_a = is_told ? rebuild(*divergence, &Difference::a) : divergence->image_a;
            const OwnedImage image_b = is_told ? rebuild(*divergence, &Difference::b) : divergence->image_b;
            if (!is_told || !image_a.empty())
                add_waves(*divergence, {findings_.a, image_a},
                          {findings_.b != nullptr ? *findings_.b : findings_.a, image_b});
            add_checkpoint(*divergence, findings_.a, 'a');
            if (findings_.b != nullptr) add_checkpoint(*divergence, *findings_.b, 'b');
        }
        const std::string html = report_page(findings_, panels_, companions_);
        const std::string old_head = head_of_page(page_);
        std::vector<std::string> written{page_.string()};
        for (const char* ending : endings) {
            const fs::path file = beside(page_, ending);
            if (exists(draft(ending))) {
                fs::rename(draft(ending), file);
                written.push_back(file.string());
            } else if (is_listed(file, old_head)) {
                fs::remove(file);
            }
        }
        write_file(page_, html);
        return written;
    }

private:
    fs::path draft(const std::string& ending) const { return drafts_.path() / ("draft" + ending); }
    std::string name_of(const std::string& ending) const { return beside(page_, ending).filename().string(); }
    void add(const std::string& ending, std::string purpose, std::string command = {}) {
        companions_.push_back({name_of(ending), std::move(purpose), std::move(command), stamp_of(draft(ending))});
    }

    /// A trail has no images, but lists where they differ from each other. Empty if it does not list all.
    OwnedImage rebuild(const Divergence& divergence, Bits Difference::* side) const {
        const Run& run = findings_.a;
        if (divergence.state.listed.size() != divergence.state.count) return {};
        Images images = seek(run, divergence.cycle, divergence.instance, 1, findings_.backend, observer_);
        for (const Difference& one : divergence.state.listed) {
            const std::optional<Selection> found = find_signal(run.layout().elements(), one.name);
            if (!found || found->width != (one.*side).width()) return {};
            const Element& element = run.layout().elements()[found->ref.signal];
            write_bits(images[0], element, element.entry_bit(found->ref.entry) + found->offset, (one.*side).words(), 0,
                       found->width);
        }
        return OwnedImage(images[0]);
    }

    SampledWaveform add_wave(const Traced& side, const Divergence& divergence, char letter) {
        const auto request = window_round(findings_, side, divergence.cycle, divergence.instance);
        if (!request) return {};
        const std::string ending = std::format(".{}.vcd", letter);
        write_waveform(side.run, *request, draft(ending), observer_);
        add(ending, std::format("Waveform of {}, cycles {} to {}", letter, request->from.value, request->to.value));
        return findings_.dump != nullptr ? SampledWaveform() : sample_waveform(side.run, *request, observer_);
    }

    void add_waves(const Divergence& divergence, const Traced& a, const Traced& b) {
        WavePanel first{.title = "Around the divergence", .mark = divergence.cycle, .a = add_wave(a, divergence, 'a')};
        if (findings_.dump != nullptr && findings_.dump->divergence) {
            first.a = findings_.dump->divergence->a;
            first.b = findings_.dump->divergence->b;
            write_waveform(findings_.a, first.b, draft(".b.vcd"));
            add(".b.vcd", "The dump's samples, one a cycle, in the names and times of a");
        } else {
            first.b = add_wave(b, divergence, 'b');
        }
        const std::optional<Observable>& observable = findings_.report.observable;
        const bool shows_both = observable && observable->instance == divergence.instance &&
                                observable->cycle + cycles_before >= divergence.cycle &&
                                observable->cycle < divergence.cycle + cycles_after;
        first.leading = leading_names(&divergence, shows_both ? &*observable : nullptr);
        if (!first.a.cycles.empty()) panels_.push_back(std::move(first));
        if (!observable || shows_both) return;

        WavePanel second{.title = "Around the first observable difference",
                         .mark = observable->cycle,
                         .leading = leading_names(nullptr, &*observable)};
        if (findings_.dump != nullptr && findings_.dump->observable) {
            second.a = findings_.dump->observable->a;
            second.b = findings_.dump->observable->b;
        } else if (findings_.b != nullptr) {
            for (const auto& [side, wave] : {std::pair(&a, &second.a), std::pair(&b, &second.b)}) {
                if (const auto request = window_round(findings_, *side, observable->cycle, observable->instance))
                    *wave = sample_waveform(side->run, *request, observer_);
            }
        }
        if (!second.a.cycles.empty()) panels_.push_back(std::move(second));
    }

    void add_checkpoint(const Divergence& divergence, const Run& run, char letter) {
        Cycle at = divergence.last_equal.value_or(divergence.cycle);
        if (findings_.report.guarantee == Guarantee::interval) at = divergence.interval_from;
        at = std::clamp(at, run.file().first_cycle(), run.file().last_cycle());
        const std::string ending = std::format(".{}.ckpt", letter);
        fork_run(run, {.file = draft(ending), .at = at, .instance = divergence.instance, .backend = findings_.backend},
                 observer_);
        add(ending, std::format("Checkpoint of {} at cycle {}", letter, at.value),
            std::format("replay resume {}{} --cycles {}", shell_word(name_of(ending)), model_words(run.model()),
                        (divergence.cycle + cycles_after).value));
    }

    const Findings& findings_;
    fs::path page_;
    Observer& observer_;
    TemporaryFolder drafts_;
    std::vector<WavePanel> panels_;
    std::vector<Companion> companions_;
};

} // namespace

std::vector<fs::path> files_of_report(const fs::path& page) {
    std::vector<fs::path> files{page};
    for (const char* ending : endings) files.push_back(beside(page, ending));
    return files;
}

void require_room_for_report(const fs::path& page, std::span<const std::string> inputs, bool force) {
    if (strcasecmp(page.extension().c_str(), ".html") != 0 && strcasecmp(page.extension().c_str(), ".htm") != 0)
        throw Error("the name of a report must end in .html, unlike {}", page.string());
    const TemporaryFolder writable(fs::absolute(page).parent_path());
    for (const fs::path& file : files_of_report(page)) {
        for (const std::string& input : inputs) require_spared(input, file, "being compared");
    }
    require_replaceable(page, page_file, force);
    const std::string head = head_of_page(page);
    for (const char* ending : endings) {
        const fs::path file = beside(page, ending);
        const bool may_go = force || is_listed(file, head);
        // A waveform that `replay wave` wrote under such a name is not the report's to make again.
        if (has_extension(file, ".vcd"))
            require_replaceable(file, {.name = waveform_file.name, .matches = waveform_file.matches}, may_go);
        else
            File::require_creatable(file, may_go);
    }
}

std::vector<std::string> write_report(const Findings& findings, const fs::path& page, Observer& observer) {
    for (const fs::path& file : files_of_report(page)) {
        for (const Run* run : {&findings.a, findings.b})
            if (run != nullptr && run->model().was_made_from(file)) refuse_to_replace(file, a_source);
    }
    return Writer(findings, page, observer).write();
}

} // namespace replay
