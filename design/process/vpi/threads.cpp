// The design's side of VPI is what this would be in SystemVerilog:
//
//     function serve(event);                          initial serve(start);
//       send(event);
//       forever case (receive())
//         done, unwatch: return that;
//         timer:         fork #(receive()) serve(timer); join_none
//         settled:       fork <wait for the observed region> serve(settled); join_none
//         slot 0:        data = receive();
//         slot 1:        fork while (serve(slot 1) != unwatch) @(valid); join_none
//         ...
#include "design/process/vpi/threads.hpp"

#include "design/process/vpi/messages.hpp"
#include "design/process/vpi/variables.hpp"
#include "design/process/writer.hpp"

#include <algorithm>
#include <format>

namespace replay::process {
namespace {

using Writers = VpiVariables::Writers;
using Access = VpiSlot::Access;

ValueId word_constant(Writer& out, std::uint32_t number) { return out.constant(word_bits, number); }

ValueId call_builtin(Writer& out, machine::Builtin builtin, std::uint32_t width, std::vector<ValueId> operands = {}) {
    return out.add(Code::builtin, width, std::move(operands), static_cast<std::uint32_t>(builtin));
}

ValueId receive(Writer& out, std::uint32_t width) { return call_builtin(out, machine::Builtin::host_receive, width); }

void call_or_fork(Writer& out, Code code, std::uint32_t function, std::vector<ValueId> arguments = {}) {
    out.function.calls.push_back({.function = function, .is_detached = code == Code::fork});
    out.add(code, 0, std::move(arguments), static_cast<std::uint32_t>(out.function.calls.size() - 1));
}

/// Runs what `arm` writes for the value, which is from `first` to before `end`.
void select_arm(Writer& out, ValueId value, std::uint32_t first, std::uint32_t end,
                const std::function<void(std::uint32_t)>& arm) {
    if (end - first == 1) return arm(first);
    const std::uint32_t middle = first + (end - first) / 2;
    out.when(
        out.operate(Op::less, value, word_constant(out, middle)), [&] { select_arm(out, value, first, middle, arm); },
        [&] { select_arm(out, value, middle, end, arm); });
}

class VpiThreads {
public:
    explicit VpiThreads(Design& design)
        : design_(design), top_(design.modules[design.top]), variables_(design), reach_(design.boundary.setup.reach) {}

    std::vector<std::string> add() && {
        const std::vector<VpiSlot> usual = variables_.usual_reach();
        if (reach_.empty()) reach_ = usual;
        choose_outputs(usual);
        for (const VpiSlot& slot : reach_) targets_.push_back(target_of(slot));

        serve_ = add_function([](Writer&) {});
        Function server = written([&](Writer& out) { write_server(out); });
        top_.functions[serve_] = std::move(server);
        const std::uint32_t first = add_function([&](Writer& out) { serve(out, vpi_event::start); });
        top_.processes.push_back({.kind = Process::Kind::initial, .function = first});
        // The machine then knows the time at which logic finishes.
        top_.processes.push_back({.kind = Process::Kind::final, .function = add_function([](Writer&) {})});
        return std::move(inputs_);
    }

private:
    struct Target {
        std::uint32_t variable = 0; ///< Of the top module.
        Shape shape;
        Origin origin;
        bool is_driven = false; ///< It has no register to write.
        bool has_handles = false;
    };

    /// They are there only for `bisect`. What a testbench may watch from the start, it may well check too.
    void choose_outputs(const std::vector<VpiSlot>& usual) {
        std::set<std::uint32_t> outputs;
        for (const TopPort& port : design_.ports)
            if (port.direction != Direction::input) outputs.insert(port.variable);
        for (const VpiSlot& slot : usual)
            if (const std::optional<Target> target = slot.access == Access::watch ? target_of(slot) : std::nullopt)
                outputs.insert(target->variable);
        design_.ports.clear();
        for (const std::uint32_t variable : outputs) design_.ports.push_back({variable, Direction::output});
    }

    /// Nothing if the sources have been edited since the slot was made.
    std::optional<Target> target_of(const VpiSlot& slot) {
        const std::optional<VpiVariables::Found> found = variables_.find(slot.name);
        if (!found) return {};
        Variable& declared = design_.modules[found->module].variables[found->index];
        const Writers writers = variables_.writers(found->module, found->index);
        if (slot.access == Access::write && writers == Writers::none) {
            if (found->is_in_root && declared.net == NetKind::wire) declared.net = NetKind::none;
            if (declared.net == NetKind::none && (found->is_in_root || !declared.is_port)) inputs_.push_back(slot.name);
        }
        Target target{found->index, declared.shape, declared.origin,
                      declared.net != NetKind::none || writers == Writers::continuous, declared.has_handles};
        if (found->module != design_.top)
            target.variable = add_variable({.name = declared.name,
                                            .shape = declared.shape,
                                            .has_handles = declared.has_handles,
                                            .elsewhere = found->route,
                                            .target = found->index});
        return target;
    }

    std::uint32_t add_variable(Variable variable) {
        top_.variables.push_back(std::move(variable));
        return static_cast<std::uint32_t>(top_.variables.size() - 1);
    }

    Function written(const std::function<void(Writer&)>& write) {
        Writer out(top_);
        write(out);
        return std::move(out).finish(Exit::Kind::stop);
    }

    std::uint32_t add_function(const std::function<void(Writer&)>& write) {
        Function function = written(write);
        top_.functions.push_back(std::move(function));
        return static_cast<std::uint32_t>(top_.functions.size() - 1);
    }

    void serve(Writer& out, std::uint32_t event) const {
        call_or_fork(out, Code::call, serve_, {word_constant(out, event)});
    }

    void end_instance(Writer& out, Ending ending, std::string reason) {
        top_.messages.push_back({.ending = ending, .halts = ending == Ending::failure, .reason = std::move(reason)});
        out.add(Code::print, 0, {}, static_cast<std::uint32_t>(top_.messages.size() - 1));
    }

    void write_server(Writer& out) {
        call_builtin(out, machine::Builtin::host_send, 0, {out.add(Code::argument, word_bits)});
        const std::uint32_t last = out.local(word_bits);
        out.forever([&](Writer::Label done) {
            const ValueId command = receive(out, word_bits);
            out.store(last, command);
            out.skip_unless(out.operate(Op::less, word_constant(out, vpi_command::unwatch), command), done);
            const auto slots = static_cast<std::uint32_t>(reach_.size());
            select_arm(out, command, vpi_command::finish, vpi_command::first_slot + slots,
                       [&](std::uint32_t each) { write_command(out, each); });
        });
        out.add(Code::give, 0, {out.load(last, word_bits)});
    }

    void write_command(Writer& out, std::uint32_t command) {
        const auto fork_in = [&](machine::Region region, std::uint32_t event) {
            call_or_fork(out, Code::fork, add_function([&](Writer& child) {
                             child.suspend({.kind = Exit::Kind::yield, .number = static_cast<std::uint32_t>(region)});
                             serve(child, event);
                         }));
        };
        switch (command) {
        case vpi_command::finish: return end_instance(out, Ending::finish, "the end of the tests");
        case vpi_command::again:
            return void(call_builtin(out, machine::Builtin::host_send, 0, {word_constant(out, vpi_event::again)}));
        case vpi_command::timer:
            return call_or_fork(out, Code::fork, add_function([&](Writer& child) { write_timer(child); }),
                                {receive(out, 64)});
        case vpi_command::settled: return fork_in(machine::Region::observed, vpi_event::settled);
        case vpi_command::read_only: return fork_in(machine::Region::postponed, vpi_event::read_only);
        default: break;
        }
        const std::uint32_t slot = command - vpi_command::first_slot;
        const bool is_watch = reach_[slot].access == Access::watch && targets_[slot];
        call_or_fork(out, is_watch ? Code::fork : Code::call,
                     add_function([&](Writer& inner) { write_slot(inner, slot); }));
    }

    void write_timer(Writer& out) const {
        const ValueId unit = out.constant(64, power_of_ten(design_.precision) / top_.delay_unit);
        const ValueId delay = out.operate(Op::multiply, out.add(Code::argument, 64), unit);
        out.suspend({.kind = Exit::Kind::delay, .operands = {delay}, .number = 1});
        serve(out, vpi_event::timer);
    }

    void write_slot(Writer& out, std::uint32_t number) {
        VpiSlot slot = reach_[number];
        const std::optional<Target>& target = targets_[number];
        const auto refuse = [&] {
            end_instance(out, Ending::failure, std::format("the testbench's use of '{}', which is gone", slot.name));
        };
        if (!target) return refuse();
        out.origin = target->origin;
        if (slot.access == Access::watch) return write_watch(out, number, *target);

        const ValueId part = receive(out, word_bits);
        ValueId value = slot.access == Access::write_string
                            ? call_builtin(out, machine::Builtin::host_receive_string, word_bits)
                            : receive(out, slot.width);
        // An edit may have changed its size.
        if (slot.access == Access::write && !target->has_handles)
            value = out.resize(value, slot.width = target->shape.element_width);
        const std::uint64_t room = target->shape.width() - std::min(target->shape.width(), slot.offset);
        slot.count = static_cast<std::uint32_t>(std::min<std::uint64_t>(slot.count, room / slot.width));
        if (slot.count == 0) return refuse();

        const ValueId index = out.both(part, word_constant(out, ~vpi_command::releases));
        if (slot.access != Access::force && (!target->is_driven || target->has_handles))
            return out.store(out.place(part_place(slot, *target, index)), value);
        select_arm(out, index, 0, slot.count, [&](std::uint32_t each) {
            write_override(out, slot, *target, each, out.operate(Op::equal, part, index), value);
        });
    }

    void write_watch(Writer& out, std::uint32_t slot, const Target& target) {
        // A wait without events is for all that its function goes on to read.
        const std::uint32_t wait = add_function([&](Writer& inner) {
            inner.origin = target.origin;
            inner.suspend({.kind = Exit::Kind::wait, .first = inner.start_block()});
            const Step first{.count = 1, .stride = target.shape.element_width};
            inner.load(inner.place(Place{.index = target.variable, .steps = {first}}), target.shape.element_width);
        });
        out.forever([&](Writer::Label done) {
            serve(out, vpi_event::first_slot + slot);
            const ValueId last = out.add(Code::result, word_bits);
            out.skip_unless(out.operate(Op::equal, last, word_constant(out, vpi_command::done)), done);
            call_or_fork(out, Code::call, wait);
        });
    }

    /// Without an index, of all the slot's parts.
    static Place part_place(const VpiSlot& slot, const Target& target, std::optional<ValueId> index = {}) {
        Place place{.index = target.variable};
        if (std::uint64_t{slot.width} * slot.count != target.shape.width())
            place.steps.push_back({.bias = static_cast<std::int64_t>(slot.offset),
                                   .count = static_cast<std::uint32_t>(target.shape.width()),
                                   .length = slot.width * slot.count});
        if (index && slot.count > 1) place.steps.push_back({.index = index, .count = slot.count, .stride = slot.width});
        return place;
    }

    void write_override(Writer& out, VpiSlot slot, const Target& target, std::uint32_t part, ValueId holds,
                        ValueId value) {
        slot.offset += std::uint64_t{part} * slot.width;
        slot.count = 1;
        const bool is_deposit = slot.access != Access::force;
        const std::uint32_t place = out.place(part_place(slot, target));
        top_.constants.push_back({.value = Bits(slot.width)});
        const std::uint32_t source =
            add_variable({.name = std::format("${}({}@{})", is_deposit ? "written" : "forced", slot.name, slot.offset),
                          .origin = target.origin,
                          .shape = {.element_width = slot.width},
                          .start = static_cast<std::uint32_t>(top_.constants.size() - 1),
                          .is_scratch = true});
        const auto add = [&](Code code, bool of_deposit) {
            out.function.overrides.push_back({place, source, of_deposit, of_deposit});
            out.add(code, 0, {}, static_cast<std::uint32_t>(out.function.overrides.size() - 1));
        };
        out.when(
            holds,
            [&] {
                out.store(out.variable(source), value);
                add(Code::force, is_deposit);
                if (!is_deposit && target.is_driven) add(Code::release, true);
            },
            [&] { add(Code::release, is_deposit); });
    }

    Design& design_;
    Module& top_;
    VpiVariables variables_;
    std::vector<VpiSlot>& reach_;
    std::vector<std::optional<Target>> targets_; ///< By slot.
    std::vector<std::string> inputs_;
    std::uint32_t serve_ = 0;
};

} // namespace

std::vector<std::string> add_vpi_threads(Design& design) { return VpiThreads(design).add(); }

} // namespace replay::process
