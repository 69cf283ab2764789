#include "kernels/lower/lower.hpp"

#include "kernels/ir/in_context.hpp"
#include "kernels/lower/clocks.hpp"
#include "kernels/lower/operations.hpp"
#include "support/error.hpp"

#include <map>

namespace replay::kernels {
namespace {

constexpr std::uint32_t long_bits = 2 * word_bits;

class BatchWriter {
public:
    /// With `derive`, a latch that is always transparent between cycles, as a clock gate's is, is not kept up to date
    /// during a batch. Its logic would otherwise run twice a cycle: once for it, and once for the flops.
    BatchWriter(Program& program, const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool derive)
        : design_(design), netlist_(design.netlist), as_(program), machine_(as_, design),
          effects_(machine_, design, tracked), settler_(machine_, effects_, design), clocks_(machine_, netlist_),
          derive_(derive) {
        for (std::size_t offset = 0; offset < image_word::ring_count(0); ++offset) add_variable(offset, word_bits);
        for (const Element* reg : design.map.registers) {
            for (std::size_t i = 0; i < reg->words(); ++i)
                add_variable(reg->offset + i, reg->width - i * word_bits, reg->width == 1);
        }
    }

    /// Returns whether the program has a loop that might not settle.
    bool write() {
        clocks_.begin_batch(get(image_word::cycle, long_bits));
        as_.open(Code::cycles);
        write_cycle();
        const bool may_stick = as_.possible(effects_.stuck()) != 0;
        as_.close(Code::next_cycle, as_.test(effects_.status()));
        for (const std::uint32_t reg : read_image()) put_register(reg);
        as_.program().ring_words_per_cycle = machine_.ring_words();
        return may_stick;
    }

private:
    void add_variable(std::size_t offset, std::uint64_t bits, bool flag = false) {
        variables_[offset] = as_.add_variable({.kind = Variable::Kind::image,
                                               .flag = flag,
                                               .possible = low_mask(bits),
                                               .offset = static_cast<Word>(offset)});
    }

    Value get(std::size_t offset, std::uint32_t width) {
        std::vector<Ref> parts;
        for (std::uint32_t bit = 0; bit < width; bit += word_bits) parts.push_back(as_.get(variables_.at(offset++)));
        return {parts, width};
    }

    void put(std::size_t offset, const Value& value) {
        for (const Ref part : to_natural(as_, value)) as_.set(variables_.at(offset++), part);
    }

    void put_register(std::uint32_t reg) { put(design_.map.registers[reg]->offset, machine_[static_cast<Slot>(reg)]); }

    /// Puts the machine between two cycles, and returns the registers that were derived rather than read.
    std::vector<std::uint32_t> read_image() {
        machine_.forget();
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) {
            const Element& element = *design_.map.registers[reg];
            machine_.set(static_cast<Slot>(reg), get(element.offset, element.width));
        }
        settler_.assign({.reg = netlist_.clocks[0].reg}, {as_.flag(false), 1});
        const Value completed = get(image_word::cycle, long_bits);
        const Value started = resize(as_, {lower_any(as_, completed), 1}, long_bits);
        machine_.set(machine_.cycle, lower_binary(as_, Op::subtract, completed, started));
        machine_.set(machine_.seed, get(image_word::seed, long_bits));
        machine_.set(machine_.instance, get(image_word::instance, long_bits));
        clocks_.begin_cycle(completed);
        return derive_ ? derive_latches() : std::vector<std::uint32_t>();
    }

    std::vector<std::uint32_t> derive_latches() {
        std::vector<std::uint32_t> derived;
        std::map<std::uint32_t, std::uint32_t> bits;
        for (const Latch& latch : netlist_.latches) {
            if (as_.constant_of(machine_.flag(latch.enable)) != 1) continue;
            settler_.assign(latch.target, machine_.value(latch.data));
            const Element& element = *design_.map.registers[latch.target.reg];
            bits[latch.target.reg] += netlist_.width(latch.data);
            if (bits[latch.target.reg] < element.width) continue;
            derived.push_back(latch.target.reg);
            for (std::size_t i = 0; i < element.words(); ++i)
                as_.program().variables[variables_.at(element.offset + i)].kind = Variable::Kind::derived;
        }
        return derived;
    }

    void take_inputs(const Value& cycle) {
        machine_.set(machine_.cycle, cycle);
        std::vector<Value> inputs;
        inputs.reserve(netlist_.inputs.size());
        for (const Input& input : netlist_.inputs) inputs.push_back(machine_.value(input.value));
        for (std::size_t i = 0; i < inputs.size(); ++i) settler_.assign({.reg = netlist_.inputs[i].reg}, inputs[i]);
    }

    void write_cycle() {
        read_image();
        const std::vector<Value> at_start = machine_.snapshot().state.slots;
        effects_.begin_cycle(get(image_word::outputs_digest, long_bits));
        settler_.assume_settled();

        const Value cycle = get(image_word::cycle, long_bits);
        settler_.apply(false, [&] { take_inputs(cycle); });
        if (!design_.tracks_outputs) effects_.add_outputs();
        clocks_.run_edges(settler_);
        if (design_.tracks_outputs) effects_.add_outputs();

        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) {
            const auto slot = static_cast<Slot>(reg);
            machine_.set(slot, lower_mux(as_, effects_.stuck(), at_start[reg], machine_[slot]));
        }
        effects_.add_tracked_registers();
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) put_register(reg);
        put(image_word::outputs_digest, effects_.digest());
        put(image_word::status, {effects_.status(), word_bits});
        put(image_word::cause, {effects_.cause(), word_bits});
        put(image_word::cycle, lower_binary(as_, Op::add, cycle, constant_value(as_, Bits(long_bits, 1))));
    }

    const PlacedDesign& design_;
    const Netlist& netlist_;
    Assembler as_;
    Machine machine_;
    Effects effects_;
    Settler settler_;
    Clocks clocks_;
    bool derive_;
    std::map<std::size_t, std::uint32_t> variables_; ///< By offset in the image.
};

} // namespace

Program lower(const PlacedDesign& design, std::span<const std::uint32_t> tracked) {
    const std::size_t words = design.map.layout->words();
    if (words > INT32_MAX)
        throw Error("one instance of this design has over 8 GiB of state, which only interp can run");
    Program program;
    // Tracking reads every latch in every cycle, and a cycle that does not settle needs them as they were.
    const bool derive = tracked.empty() && !design.netlist.latches.empty();
    if (BatchWriter(program, design, tracked, derive).write() && derive) {
        program = {};
        BatchWriter(program, design, tracked, false).write();
    }
    program.image_words = static_cast<std::uint32_t>(words);
    prune(program);
    for (int pass = 0; pass < 3; ++pass) program = simplify_in_context(program);
    return program;
}

} // namespace replay::kernels
