#include "replay/rerun/timeline.hpp"
#include "state/image/arrays.hpp"
#include "state/image/npy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/csv.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/source.hpp"
#include "tools/reports/json_reports.hpp"
#include "tools/reports/sweep_text.hpp"

#include <format>

namespace replay {
namespace {

constexpr std::uint64_t deepest_memory = 4096;

/// A selection, or a part of what it holds behind a handle.
struct Wanted {
    Selection selected;
    std::string path; ///< As in Probe::Part.

    std::string name() const { return selected.name + path; }
};

/// Nothing unless the name leads into a string or a container, as in "queue[3].address".
std::optional<Wanted> part_named(const Probe& probe, const std::string& name) {
    for (std::size_t end = name.find_first_of(".["); end != name.npos; end = name.find_first_of(".[", end + 1)) {
        const std::optional<Selection> owner = try_signal(probe.signals(), name.substr(0, end));
        if (owner && owner->kind() >= DataType::Kind::list) return Wanted{*owner, name.substr(end)};
    }
    return std::nullopt;
}

std::vector<Wanted> wanted_of(Arguments arguments, const Probe& probe) {
    std::vector<Wanted> parts;
    std::vector<std::string> names;
    for (const std::string& name : arguments.all("NAME")) {
        if (std::optional<Wanted> part = part_named(probe, name))
            parts.push_back(std::move(*part));
        else
            names.push_back(name);
    }
    if (names.empty() && !parts.empty()) return parts;
    if (!parts.empty()) arguments.set("NAME", std::move(names));
    std::vector<Wanted> all;
    for (Selection& selected : selection_of(arguments, probe, deepest_memory)) all.push_back({std::move(selected)});
    all.insert(all.end(), parts.begin(), parts.end());
    return all;
}

std::vector<SignalRef> refs_of(std::span<const Wanted> all) {
    std::vector<SignalRef> refs;
    for (const Wanted& wanted : all) refs.push_back(wanted.selected.ref);
    return refs;
}

/// Empty for plain bits, and "none" for a part that the container lacks.
std::string text_of(const Probe& probe, ConstImage image, const Wanted& wanted, const Bits& value) {
    if (wanted.path.empty()) return probe.text(image, wanted.selected, value);
    std::string found = "none";
    probe.text(image, wanted.selected, value, [&](const std::string& path, const std::string& text, bool) {
        if (path == wanted.path || path == wanted.path + "()") found = text;
    });
    return found;
}

/// A signal that has the name of a fixed column is written with the top module's name before it.
std::string csv_heading(const Probe& probe, std::span<const Wanted> names) {
    std::string line = "instance,status,cycle";
    for (const Wanted& wanted : names) {
        const std::string name = wanted.name();
        const bool is_taken = name == "instance" || name == "status" || name == "cycle";
        line += "," + csv_field(is_taken ? probe.top() + "." + name : name);
    }
    return line + "\n";
}

/// As Bits::hex(), for bits of `words`, without an allocation.
void append_hex(std::string& text, std::span<const Word> words, std::uint32_t offset, std::uint32_t width) {
    text += "0x";
    for (std::uint32_t digit = (width + 3) / 4; digit-- > 0;) {
        const std::uint32_t bit = offset + 4 * digit;
        const std::uint32_t count = std::min(4U, width - 4 * digit);
        const std::uint64_t above = words[(bit + count - 1) / word_bits];
        const std::uint64_t both = above << word_bits | words[bit / word_bits];
        text += "0123456789abcdef"[both >> bit % word_bits & low_mask(count)];
    }
}

void print_csv(const Run& run, Cycle cycle, std::span<const Wanted> names, const Arguments& arguments) {
    const Probe& probe = run.probe();
    const std::vector<SignalRef> refs = refs_of(names);
    std::string text = csv_heading(probe, names); // It waits for the first row, as the cycle may be refused.
    const Probe::Row print_row = [&](ConstImage image, std::span<const Word> values) {
        text.append(std::to_string(instance_of(image))).append(",").append(name_of(status_of(image)));
        text.append(",").append(std::to_string(cycle_of(image).value));
        const std::vector<Element>& signals = probe.signals();
        for (const Wanted& wanted : names) {
            const Selection& signal = wanted.selected;
            if (is_plain(signal.type))
                append_hex(text += ',', values, signal.offset, signal.width);
            else
                text += ',' + csv_field(text_of(probe, image, wanted, Bits(signal.width, values, signal.offset)));
            values = values.subspan(words_for(signals[signal.ref.signal].width));
        }
        console().print(text += '\n');
        text.clear();
    };
    const std::optional<std::uint64_t> alone = arguments.number("--instance");
    seek_in_chunks(run, cycle, alone.value_or(run.first_instance()), alone ? 1 : run.instances(), backend_of(arguments),
                   console(),
                   [&](const Images& images) { probe.read_each(images, run.live_input(), refs, print_row); });
}

void export_region(const Run& run, Cycle cycle, std::uint64_t instance, const Arguments& arguments) {
    kernels_for(run.model(), "-o");
    if (arguments.has("--csv") || arguments.has("--json"))
        throw Error("-o writes a .npy file, and neither CSV nor JSON");
    const std::string output = arguments.text("-o");
    if (run.model().was_made_from(output)) refuse_to_replace(output, a_source);
    require_replaceable(output, npy_file, arguments.has("--force"));
    const std::vector<Element>& regions = run.layout().elements();
    const Element* region =
        regions.size() == 1 && !arguments.has("NAME") ? regions.data() : run.layout().find(arguments.text("NAME"));
    if (region == nullptr || arguments.all("NAME").size() > 1) {
        std::string names;
        for (const Element& one : regions) names += (names.empty() ? "" : ", ") + one.name;
        throw Error("-o takes the name of one region that is not scratch; {} has {}", run.name(), names);
    }
    const Images images = seek(run, cycle, instance, 1, backend_of(arguments), console());
    write_file(output, npy_bytes(*region, images[0].subspan(region->offset)));
    console().note(std::format("wrote {}: {} {} at cycle {}", output, region->name, array_text(*region), cycle.value));
}

/// A struct's members, with the names of enums, in the manner of an assignment pattern.
std::string members_text(const Selection& selected, const Bits& value) {
    std::string text;
    for (const Selection& member : members_of(selected)) {
        const Bits bits = value.slice(member.offset - selected.offset, member.width);
        const std::string name = member.name_of(bits);
        const std::size_t start = selected.name.size() + (selected.dimensions.empty() ? 1 : 0);
        text += std::format("{}{}: {}", text.empty() ? "'{" : ", ", member.name.substr(start),
                            name.empty() ? bits.hex() : name);
    }
    return text.empty() ? selected.name_of(value) : text + "}";
}

/// With what the bits mean, if their type says.
std::string value_text(const Element& signal, const Selection& selected, const Bits& value) {
    if (const std::string meaning = members_text(selected, value); !meaning.empty())
        return std::format("{}  {}", value.hex(), meaning);
    if (signal.numeric == Numeric::bits || value.width() != signal.width) return value.hex();
    return std::format("{}  {}", value.hex(), number_text(signal.numeric, signal.width, value.low64()));
}

Exit show(const Arguments& arguments) {
    if (arguments.has("--csv") && arguments.has("--json")) throw Error("give either --csv or --json");
    Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    GivenModels(arguments).attach_to(run, GivenModels::Need::perhaps);
    const Cycle cycle = given_cycle(arguments, "--at", run.model(), Round::down).value_or(run.file().last_cycle());
    const std::uint64_t instance = arguments.number("--instance").value_or(run.first_instance());
    if (arguments.has("-o")) {
        export_region(run, cycle, instance, arguments);
        return Exit::success;
    }
    const std::vector<Wanted> names = wanted_of(arguments, run.probe());
    if (arguments.has("--csv")) {
        print_csv(run, cycle, names, arguments);
        return Exit::success;
    }

    const Images images = seek(run, cycle, instance, 1, backend_of(arguments), console());
    if (cycle_of(images[0]) < cycle)
        console().note(
            std::format("instance {} has not changed since it ended, at {}", instance, cycle_of(images[0]).value));
    const std::vector<Bits> values = run.probe().read(images[0], run.live_input(), refs_of(names));
    std::vector<Shown> all;
    std::size_t width = 0;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const Bits value = names[i].selected.of(values[i]);
        Shown& shown =
            all.emplace_back(Shown{names[i].selected, value, text_of(run.probe(), images[0], names[i], value)});
        shown.selected.name = names[i].name();
        if (has_handles(shown.selected.type)) shown.value.reset();
        width = std::max(width, shown.selected.name.size());
    }

    if (arguments.has("--json")) {
        console().print(show_json(cycle, instance, all));
    } else {
        for (const auto& [selected, value, text] : all)
            console().print(std::format(
                "{:{}} = {}\n", selected.name, width,
                text.empty() ? value_text(run.probe().signals()[selected.ref.signal], selected, *value) : text));
    }
    return Exit::success;
}

} // namespace

Command show_command() {
    return {
        .name = "show",
        .summary = "Print the values of any signals at any cycle of a run",
        .examples = "  replay show run.ckpt --at 123456 cpu.pc 'ram.mem[12]' 'cpu.decode.*'\n"
                    "  replay show sweep.ckpt --csv result rounds > results.csv\n"
                    "  replay show heat.ckpt --at 4096 u -o u.npy",
        .options = {run_file_option(),
                    names_option(),
                    {.name = "--at", .value = "N", .help = "The cycle, or a time such as 1250ns; by default the last"},
                    instance_option(),
                    backend_option(),
                    model_option(),
                    {.name = "-o,--output", .value = "FILE", .help = "Write one region of a model as a .npy file"},
                    {.name = "--force", .help = "Replace that .npy file even if another program wrote it"},
                    json_option(),
                    {.name = "--csv", .help = "Print a row for each instance, or for the one that --instance picks"}},
        .run = show};
}

} // namespace replay
