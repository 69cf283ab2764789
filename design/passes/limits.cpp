#include "design/passes/limits.hpp"

#include <algorithm>

namespace replay {
namespace {

class Limits {
public:
    explicit Limits(const Netlist& netlist) : n_(netlist) {}

    void check() {
        check_counts();
        check_names();
        check_memories();
        for (const Register& reg : n_.registers) add_width(reg.initial.width(), reg.name, reg.origin);
        for (const InputRing& ring : n_.input_rings) add_width(ring.width, ring.name, {});
        for (const Cell& cell : n_.cells) {
            add_width(cell.width, "a value", cell.origin);
            if (cell.op >= Op::multiply && cell.op <= Op::signed_remainder)
                limit(cell.width, max_product_width, "bits", "a product or quotient", cell.origin);
        }
        if (n_.processes) check_processes(*n_.processes);
        add_uses();
        limit(total_width_, max_total_width, "bits of nets", "the design");
    }

private:
    void limit(std::uint64_t count, std::uint64_t most, std::string_view unit, std::string_view what,
               const Origin& origin = {}) const {
        if (count <= most) return;
        const bool has_place = origin.line != 0 && origin.file < n_.files.size();
        throw TooLarge("{}{:.200} has {} {}, and the limit is {}", has_place ? n_.source(origin).text() + ": " : "",
                       what, count, unit, most);
    }

    void check_counts() const {
        limit(n_.clocks.size(), max_streams, "clocks", "the design");
        limit(n_.rings.size(), max_streams, "rings", "the design");
        limit(n_.input_rings.size(), max_streams, "input rings", "the design");
        limit(n_.tables.size(), max_streams, "tables", "the design");
        limit(n_.live_links.size(), max_streams, "live links", "the design");
        limit(n_.invocation.reads.size(), max_streams, "names of files to read", "the design");
        limit(n_.invocation.folders.size(), max_folders, "folders of files to read", "the design");
    }

    /// Each is copied for every part or row that refers to it.
    void check_names() const {
        for (const std::string& file : n_.files) limit(file.size(), max_path_bytes, "bytes", "the path of a source");
        const auto check = [&](const std::string& name) { limit(name.size(), max_name_bytes, "bytes", "a name"); };
        const auto check_all = [&](const auto&... lists) {
            const auto check_list = [&](const auto& list) {
                for (const auto& part : list) check(part.name);
            };
            (check_list(lists), ...);
        };
        for (const Invocation::Read& read : n_.invocation.reads)
            limit(std::max(read.pattern.size(), read.source.size()), max_path_bytes, "bytes", "the name of a file");
        check(n_.top);
        check_all(n_.signals, n_.registers, n_.memories, n_.covers, n_.rings, n_.input_rings, n_.tables, n_.live_links,
                  n_.invocation.tests, n_.invocation.given);
        for (const Scope& scope : n_.scopes) {
            check(scope.path);
            check(scope.module);
        }
        for (const Emit& emit : n_.emits) check_all(emit.fields);
        for (const TableHeading& table : n_.tables) check_all(table.columns);
    }

    void check_memories() {
        std::uint64_t total = 0;
        std::uint64_t dense = 0;
        for (const Memory& memory : n_.memories) {
            add_width(memory.width, memory.name, memory.origin);
            limit(memory.depth, max_memory_depth, "entries", memory.name, memory.origin);
            const std::uint64_t bits =
                std::min(memory.depth, UINT64_MAX / entry_stride(memory.width)) * entry_stride(memory.width);
            limit(bits, max_memory_bits, "bits", memory.name, memory.origin);
            limit(total += bits, max_total_memory_bits, "bits of memories", "the design");
            limit(dense += memory.is_sparse ? 0 : bits, max_dense_memory_bits, "bits of dense memories", "the design");
        }
    }

    void check_processes(const Processes& processes) {
        using machine::Code;
        limit(processes.code.size(), machine::most_instructions, "instructions", "the design");
        std::uint64_t references = 0;
        for (std::size_t i = 0; i < processes.code.size(); ++i) {
            const machine::Instruction& step = processes.code[i];
            const Origin origin = i < processes.origins.size() ? processes.origins[i] : Origin{};
            limit(step.width, max_net_width, "bits", "a value", origin);
            if (step.code >= Code::multiply && step.code <= Code::signed_remainder)
                limit(step.width, max_product_width, "bits", "a product or quotient", origin);
            if ((step.code >= Code::call && step.code <= Code::builtin) || step.code == Code::disable ||
                step.code == Code::format)
                references += step.c;
        }
        for (const Processes::Variable& variable : processes.variables) {
            limit(variable.name.size(), max_name_bytes, "bytes", "a name");
            limit(variable.width, max_net_width, "bits", variable.name);
            if (variable.home == Processes::Variable::Home::registers) references += variable.count;
        }
        limit(references, max_machine_references, "operands in its processes", "the design");
    }

    void add_width(std::uint32_t width, std::string_view what, const Origin& origin) {
        limit(width, max_net_width, "bits", what, origin);
        total_width_ += width;
    }

    void add_uses() {
        const auto use = [&](auto... nets) {
            ((total_width_ += index_of(nets) < n_.cells.size() ? n_.width(nets) : 0), ...);
        };
        for (const Signal& signal : n_.signals) use(signal.net);
        for (const Flop& flop : n_.flops) {
            for (const AsyncLoad& load : flop.loads) use(load.active, load.value);
        }
        for (const Latch& latch : n_.latches) use(latch.data);
        for (const Memory& memory : n_.memories) {
            for (const WritePort& port : memory.writes) use(port.entry, port.data, port.mask);
        }
        for (const Emit& emit : n_.emits) use(emit.payload.value_or(emit.enable));
        for (const Tally& tally : n_.tallies) use(tally.key);
        if (!n_.processes) return;
        for (const Processes::Input& input : n_.processes->inputs) use(input.net);
        for (const Processes::Sense& sense : n_.processes->senses) use(sense.net);
        for (const Processes::Sample& sample : n_.processes->samples) use(sample.net);
    }

    const Netlist& n_;
    std::uint64_t total_width_ = 0;
};

} // namespace

void check_limits(const Netlist& netlist) { Limits(netlist).check(); }

} // namespace replay
