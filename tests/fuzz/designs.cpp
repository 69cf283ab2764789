// The design file: its reader, and all that trusts a netlist because the reader let it through.
#include "design/file/design_file.hpp"
#include "design/file/frames.hpp"
#include "design/netlist/placed_design.hpp"
#include "kernels/emit/kernel.hpp"
#include "kernels/jit/native_kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "state/file/records.hpp"
#include "support/compression.hpp"
#include "tests/fuzz/fuzz.hpp"

#include "design/netlist/reserved_names.hpp"
#include <algorithm>
#include <array>

namespace replay::fuzz {
namespace {

constexpr std::size_t version_end = 12;
constexpr std::size_t header_size = 28;

/// A design may well be too large to try hundreds of times a minute.
bool is_small(const Netlist& netlist) {
    std::uint64_t bits = 0;
    for (const Cell& cell : netlist.cells) bits += cell.width + 2 * words_for(cell.width) * words_for(cell.width);
    for (const Memory& memory : netlist.memories)
        bits +=
            memory.width +
            (memory.name == machine_heap ? 0 : memory.depth * memory.width / (memory.name == machine_memory ? 64 : 8));
    for (const Latch& latch : netlist.latches) bits += 20 * netlist.width(latch.data);
    for (const Emit& emit : netlist.emits) bits += emit.format.size();
    std::uint64_t edges = 0;
    for (const Clock& clock : netlist.clocks) edges += 2 * netlist.clocks[0].half_period / clock.half_period;
    return bits < 50'000 && edges < 40;
}

/// Changes that mostly leave a netlist valid, which changes to its bytes seldom do.
class Rewirer {
public:
    Rewirer(Netlist& netlist, Random& random) : n_(netlist), random_(random) {}

    void change() {
        if (n_.processes && random_() % 2 == 0) return with_one(n_.processes->code, [&](auto& step) { alter(step); });
        const std::size_t all = n_.cells.size();
        const std::size_t place = random_() % all;
        Cell& cell = n_.cells[place];
        switch (random_() % 12) {
        case 0: cell.op = static_cast<Op>(random_() % static_cast<unsigned>(Op::wire)); break;
        case 1: cell.index = random_() % 40; break;
        case 2: cell = {.op = Op::slice, .width = cell.width, .args = {static_cast<NetId>(random_() % all)}}; break;
        case 3: return with_one(n_.flops, [&](Flop& flop) { rewire(flop.trigger); });
        case 4:
            return with_one(n_.flops, [&](Flop& flop) {
                flop.loads.push_back({like(flop.trigger.net, all), like(flop.data, all)});
            });
        case 5:
            return with_one(n_.flops, [&](Flop& flop) {
                n_.latches.push_back({flop.target, like(flop.trigger.net, all), flop.data});
                n_.flops.erase(n_.flops.begin() + (&flop - n_.flops.data()));
            });
        case 6:
            return with_one(n_.memories, [&](Memory& memory) {
                with_one(memory.writes, [&](WritePort port) {
                    rewire(port.trigger);
                    port.entry = static_cast<NetId>(random_() % all);
                    memory.writes.resize(random_() % (memory.writes.size() + 2), port);
                });
                memory.depth += random_() % 3;
            });
        case 7:
            return with_one(n_.emits, [&](Emit& emit) {
                rewire(emit.trigger);
                emit.enable = like(emit.enable, all);
                emit.when_settled = random_() % 2 == 0;
            });
        case 8: return with_one(n_.tallies, [&](Tally& tally) { rewire(tally.trigger); });
        case 9: return with_one(n_.inputs, [&](Input& input) { input.value = like(input.value, all); });
        default: with_one(cell.args, [&](NetId& argument) { argument = like(argument, place); });
        }
    }

private:
    template <typename Part, typename Change>
    void with_one(std::vector<Part>& parts, const Change& change) {
        if (!parts.empty()) change(parts[random_() % parts.size()]);
    }

    /// Another net of the same width, among the first `count`.
    NetId like(NetId net, std::size_t count) {
        for (int tries = 0; tries < 50; ++tries) {
            const auto other = static_cast<NetId>(random_() % count);
            if (n_.width(other) == n_.width(net)) return other;
        }
        return net;
    }

    /// It leaves jumps alone, as a loop that never waits is stopped only after minutes under a sanitizer.
    void alter(machine::Instruction& step) {
        using machine::Code;
        const auto is_jump = [](Code code) { return code >= Code::jump && code <= Code::jump_unless; };
        if (is_jump(step.code)) return;
        const std::array fields{&step.width, &step.to, &step.a, &step.b, &step.c};
        if (const std::size_t choice = random_() % 6; choice < fields.size())
            *fields[choice] += random_() % 9 - 4;
        else if (const auto code = static_cast<Code>(random_() % (static_cast<unsigned>(Code::load_element) + 1));
                 !is_jump(code))
            step.code = code;
    }

    void rewire(Trigger& trigger) { trigger = {like(trigger.net, n_.cells.size()), random_() % 2 == 0}; }

    Netlist& n_;
    Random& random_;
};

void generate_code(const Netlist& netlist, std::uint64_t choice) {
    const std::array targets{kernels::cpu_target(1), kernels::cpu_target(8), kernels::cpu_target(kernels::phased_group),
                             kernels::cuda_target()};
    kernels::Target target = targets[choice % 4];
    if (choice / 4 % 4 == 0) target.most_whole = 0;
    const std::vector<std::uint32_t> tracked(choice / 16 % 4 == 0 ? 1 : 0);
    const PlacedDesign design(netlist);
    std::vector<std::vector<Word>> lanes(1);
    const auto glance = [&](const kernels::Program& program) { return take_profile(program, lanes, true); };
    if (target.group == 1 && choice / 64 % 4 != 0)
        kernels::generate_native(kernels::lower_for_one_lane(design, tracked, /*keep_tables=*/true), glance);
    else
        kernels::generate(kernels::lower(design, tracked, /*keep_tables=*/true), target);
}

} // namespace

void test_design(std::string_view bytes) {
    const Netlist netlist = decode_design(bytes);
    const std::shared_ptr<const Model> model = make_design_model(netlist);
    if (!is_small(netlist)) return;
    simulate(*model);

    // Half of the inputs go to the code generator, and half to the commands, unless those would open a port.
    const std::uint64_t choice = Digest::of(bytes).low;
    if (choice % 2 == 0 || !netlist.live_links.empty()) return generate_code(netlist, choice / 2);
    const std::string run = scratch("run.ckpt");
    if (attempt(run_command(), {{"SOURCE", scratch_file("top.design", bytes)},
                                {"--cycles", "6"},
                                {"--every", "4"},
                                {"--instances", "2"},
                                {"-o", run},
                                {"--force", ""}}))
        use_run(run, *model, choice / 2);
}

void test_kernel(std::string_view bytes) {
    const Netlist netlist = decode_design(bytes);
    if (!is_small(netlist)) return;
    const std::shared_ptr<const Model> model = make_design_model(netlist);
    const Images expected = simulate(*model);
    bool agrees = false;
    attempt([&] { agrees = std::ranges::equal(simulate(*model, "cpu").words(), expected.words()); });
    require(agrees, "the design compiles, and then agrees with the interpreter");
}

std::string mutate_design(std::string_view bytes, Random& random) {
    std::string file(bytes);
    std::string frame(bytes.substr(std::min(bytes.size(), header_size)));
    std::optional<std::string> message = decompress(frame, 1 << 20);
    const unsigned kind = random() % 32;
    if (kind == 0 || bytes.size() < header_size) {
        mutate_in_place(std::span(file).first(std::min(file.size(), 2 * header_size)), random);
        return file;
    }
    if (kind == 1 || !message) {
        mutate_in_place(frame, random);
    } else {
        const auto rewire = [&] {
            Netlist netlist = decode_design(bytes);
            if (!netlist.cells.empty()) Rewirer(netlist, random).change();
            message = decompress(write_frames(netlist, UINT32_MAX), SIZE_MAX).value();
        };
        if (kind >= 10 || !attempt(rewire)) mutate_in_place(*message, random);
        frame = compress(*message);
    }
    const Digest digest = Digest::of(frame);
    return file.substr(0, version_end).append(bytes_of_value(digest.low)).append(bytes_of_value(digest.high)) + frame;
}

} // namespace replay::fuzz
