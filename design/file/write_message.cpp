#include "design/file/design_file.hpp"
#include "design/file/message.hpp"
#include "design/netlist/signal_table.hpp"
#include "schemas/design.capnp.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <unordered_map>

namespace replay {

namespace {

namespace schema = design_schema;

enum class MessageParts : std::uint8_t {
    all,
    code, ///< Without what only shapes the first images: the Invocation, and the contents of memories that are state.
};

capnp::Text::Reader text(const std::string& value) { return {value.c_str(), value.size()}; }
kj::ArrayPtr<const Word> words(std::span<const Word> values) { return {values.data(), values.size()}; }

/// A struct with static members, so that they find each other whatever their order.
struct Writer {
    template <typename List, typename Item>
    static void put(List list, const std::vector<Item>& items) {
        for (unsigned i = 0; i < items.size(); ++i) put(list[i], items[i]);
    }

    static void put(capnp::List<capnp::Text>::Builder list, const std::vector<std::string>& items) {
        for (unsigned i = 0; i < items.size(); ++i) list.set(i, text(items[i]));
    }

    static void put(schema::Bits::Builder out, const Bits& bits) {
        out.setWidth(bits.width());
        out.setWords(words(bits.words()));
    }

    static void put(schema::Origin::Builder out, const Origin& origin) {
        out.setScope(origin.scope);
        out.setFile(origin.file);
        out.setLine(origin.line);
    }

    static void put(schema::Numbering::Builder out, const BitNumbering& numbering) {
        out.setLowest(numbering.lowest);
        out.setAscending(numbering.ascending);
    }

    static void put(schema::Scope::Builder out, const Scope& scope) {
        out.setPath(text(scope.path));
        out.setModule(text(scope.module));
        put(out.initOrigin(), scope.origin);
    }

    static void put(schema::Cell::Builder out, const Cell& cell) {
        out.setOp(static_cast<std::uint8_t>(cell.op));
        out.setWidth(cell.width);
        out.setIndex(cell.index);
        auto args = out.initArgs(cell.args.size());
        for (unsigned i = 0; i < cell.args.size(); ++i) args.set(i, index_of(cell.args[i]));
        put(out.initOrigin(), cell.origin);
    }

    static void put(schema::Dimension::Builder out, const Dimension& dimension) {
        out.setLeft(dimension.left);
        out.setRight(dimension.right);
        out.setPacked(dimension.packed);
    }

    static void put(schema::Member::Builder out, const Member& member) {
        out.setName(text(member.name));
        out.setOffset(member.offset);
        out.setWidth(member.width);
        out.setIsSigned(member.is_signed);
        put(out.initDimensions(member.dimensions.size()), member.dimensions);
    }

    static void put(schema::Enumerator::Builder out, const Enumerator& enumerator) {
        out.setName(text(enumerator.name));
        put(out.initValue(), enumerator.value);
    }

    static void put(schema::DataType::Builder out, const DataType& type) {
        put(out.initMembers(type.members.size()), type.members);
        put(out.initEnumerators(type.enumerators.size()), type.enumerators);
        out.setKind(static_cast<std::uint8_t>(type.kind));
        if (!type.contents.empty()) put(out.initContents(type.contents.size()), type.contents);
    }

    static void put(schema::Signal::Builder out, const Signal& signal) {
        out.setName(text(signal.name));
        out.setNet(index_of(signal.net));
        put(out.initNumbering(), signal.numbering);
        put(out.initOrigin(), signal.origin);
        out.setIsSigned(signal.is_signed);
        put(out.initDimensions(signal.dimensions.size()), signal.dimensions);
    }

    static void put(schema::Register::Builder out, const Register& reg) {
        out.setName(text(reg.name));
        put(out.initInitial(), reg.initial);
        put(out.initDefined(), reg.defined);
        put(out.initNumbering(), reg.numbering);
        put(out.initOrigin(), reg.origin);
    }

    static void put(schema::Target::Builder out, const Target& target) {
        out.setReg(target.reg);
        out.setOffset(target.offset);
    }

    static void put(schema::Trigger::Builder out, const Trigger& trigger) {
        out.setNet(index_of(trigger.net));
        out.setRising(trigger.rising);
    }

    static void put(schema::AsyncLoad::Builder out, const AsyncLoad& load) {
        out.setActive(index_of(load.active));
        out.setValue(index_of(load.value));
    }

    static void put(schema::Flop::Builder out, const Flop& flop) {
        put(out.initTarget(), flop.target);
        put(out.initTrigger(), flop.trigger);
        out.setData(index_of(flop.data));
        put(out.initLoads(flop.loads.size()), flop.loads);
    }

    static void put(schema::Latch::Builder out, const Latch& latch) {
        put(out.initTarget(), latch.target);
        out.setEnable(index_of(latch.enable));
        out.setData(index_of(latch.data));
    }

    static void put(schema::WritePort::Builder out, const WritePort& port) {
        put(out.initTrigger(), port.trigger);
        out.setEntry(index_of(port.entry));
        out.setData(index_of(port.data));
        out.setMask(index_of(port.mask));
    }

    static void put(schema::Memory::Builder out, const Memory& memory) {
        out.setName(text(memory.name));
        out.setWidth(memory.width);
        out.setDepth(memory.depth);
        out.setBase(memory.base);
        put(out.initWrites(memory.writes.size()), memory.writes);
        put(out.initOrigin(), memory.origin);
        out.setIsSigned(memory.is_signed);
        put(out.initDimensions(memory.dimensions.size()), memory.dimensions);
        out.setIsSparse(memory.is_sparse);
        out.setIsCleared(memory.is_cleared);
        out.setIsVariable(memory.is_variable);
    }

    static void put_contents(schema::Memory::Builder out, const Memory& memory) {
        out.setInitial(words(memory.initial));
        out.setDefined(words(memory.defined));
        put(out.initPieces(memory.pieces.size()), memory.pieces);
    }

    static void put(schema::MemoryPiece::Builder out, const MemoryPiece& piece) {
        out.setFirstWord(piece.first_word);
        out.setInitial(words(piece.initial));
        out.setDefined(words(piece.defined));
    }

    static void put(schema::Ring::Builder out, const Ring& ring) {
        out.setName(text(ring.name));
        out.setKind(static_cast<std::uint8_t>(ring.kind));
        out.setPrinted(ring.printed);
    }

    static void put(schema::Field::Builder out, const Field& field) {
        out.setName(text(field.name));
        out.setWidth(field.width);
        out.setIsSigned(field.is_signed);
    }

    static void put(schema::Emit::Builder out, const Emit& emit) {
        out.setRing(emit.ring);
        put(out.initTrigger(), emit.trigger);
        out.setEnable(index_of(emit.enable));
        out.setHasPayload(emit.payload.has_value());
        out.setPayload(index_of(emit.payload.value_or(NetId{})));
        put(out.initFields(emit.fields.size()), emit.fields);
        out.setFormat(text(emit.format));
        out.setEnding(static_cast<std::uint8_t>(emit.ending));
        out.setReason(text(emit.reason));
        put(out.initOrigin(), emit.origin);
        out.setWhenSettled(emit.when_settled);
        out.setIsVerbatim(emit.is_verbatim);
    }

    static void put(schema::InputRing::Builder out, const InputRing& ring) {
        out.setName(text(ring.name));
        out.setWidth(ring.width);
        auto cycles = out.initCycles(ring.preset.size());
        auto payloads = out.initPayloads(ring.preset.size() * words_for(ring.width));
        for (unsigned entry = 0, word = 0; entry < ring.preset.size(); ++entry) {
            cycles.set(entry, ring.preset[entry].cycle.value);
            for (const Word value : ring.preset[entry].payload.words()) payloads.set(word++, value);
        }
    }

    static void put(schema::Input::Builder out, const Input& input) {
        out.setReg(input.reg);
        out.setValue(index_of(input.value));
    }

    static void put(schema::Clock::Builder out, const Clock& clock) {
        out.setReg(clock.reg);
        out.setHalfPeriod(clock.half_period);
        out.setPhase(clock.phase);
    }

    static void put(schema::Loop::Builder out, const Loop& loop) {
        out.setRegisters(words(loop.registers));
        out.setSignals(words(loop.signals));
    }

    static void put(schema::CoverPoint::Builder out, const CoverPoint& cover) {
        out.setName(text(cover.name));
        out.setInTable(true);
        put(out.initOrigin(), cover.origin);
    }

    static void put(schema::TableColumn::Builder out, const TableColumn& column) {
        out.setName(text(column.name));
        out.setWidth(column.width);
        put(out.initLabels(column.labels.size()), column.labels);
    }

    static void put(schema::TableHeading::Builder out, const TableHeading& table) {
        out.setName(text(table.name));
        put(out.initColumns(table.columns.size()), table.columns);
    }

    static void put(schema::Tally::Builder out, const Tally& tally) {
        out.setTable(tally.table);
        put(out.initTrigger(), tally.trigger);
        out.setEnable(index_of(tally.enable));
        out.setKey(index_of(tally.key));
    }

    static void put(schema::LiveLink::Builder out, const LiveLink& link) {
        out.setKind(static_cast<std::uint8_t>(link.kind));
        out.setName(text(link.name));
        out.setInputRing(link.input_ring);
        out.setHasReplyRing(link.reply_ring.has_value());
        out.setReplyRing(link.reply_ring.value_or(0));
        out.setPort(link.port);
    }

    static void put(schema::ScriptWait::Builder out, const ScriptWait& wait) {
        out.setReg(wait.reg);
        out.setCount(wait.count);
        out.setText(text(wait.text));
    }

    static void put(schema::Variable::Builder out, const Processes::Variable& variable) {
        out.setName(text(variable.name));
        out.setHome(static_cast<std::uint8_t>(variable.home));
        out.setIndex(variable.index);
        out.setWidth(variable.width);
        out.setCount(variable.count);
        out.setWatch(variable.watch);
        out.setIsReversed(variable.is_reversed);
        out.setHasHandles(variable.has_handles);
    }

    static void put(schema::Processes::Builder out, const Processes& processes) {
        out.setCode(words(words_of_rows(processes.code)));
        out.setOrigins(words(words_of_rows(processes.origins)));
        auto reasons = out.initReasons(processes.reasons.size());
        for (unsigned i = 0; const auto& [instruction, reason] : processes.reasons) {
            reasons[i].setInstruction(instruction);
            reasons[i++].setText(text(reason));
        }
        out.setFunctions(words(words_of_rows(processes.functions)));
        out.setOperands(words(words_of_rows(processes.operands)));
        out.setConstants(words(processes.constants));
        out.setScopes(words(words_of_rows(processes.scopes)));
        put(out.initVariables(processes.variables.size()), processes.variables);
        out.setStarts(words(words_of_rows(processes.starts)));
        out.setInputs(words(words_of_rows(processes.inputs)));
        out.setSenses(words(words_of_rows(processes.senses)));
        out.setSamples(words(words_of_rows(processes.samples)));
        out.setMemory(processes.memory);
        out.setHeap(processes.heap);
        out.setWatches(processes.watches);
        out.setWatchCount(processes.watch_count);
        out.setArena(processes.arena);
        out.setDisplaySite(processes.display_site);
        out.setWarningSite(processes.warning_site);
        out.setFileSite(processes.file_site);
        out.setPrecision(processes.precision);
        out.setRunsDry(processes.runs_dry);
        out.setWatchesBoxes(processes.watches_boxes);
        out.setLasts(processes.lasts);
        out.setIsBusy(processes.is_busy);
        out.setClocksAreLate(processes.clocks_are_late);
    }

    static void put_file(schema::StoredFile::Builder out, const std::string& name, std::string_view contents) {
        constexpr std::size_t piece_bytes = 1U << 28;
        out.setName(text(name));
        auto pieces = out.initContents((contents.size() + piece_bytes - 1) / piece_bytes);
        for (unsigned i = 0; i < pieces.size(); ++i) {
            const std::string_view piece = contents.substr(i * piece_bytes, piece_bytes);
            pieces.set(i, kj::arrayPtr(piece.data(), piece.size()).asBytes());
        }
    }

    static void put(schema::StoredFile::Builder out, const Invocation::Given& file) {
        put_file(out, file.name, file.contents);
    }

    static void put(schema::FileUse::Builder out, const Invocation::Use& use) {
        out.setTarget(text(use.target));
        out.setGiven(use.given);
    }

    static void put(schema::Test::Builder out, const Invocation::Test& test) {
        out.setName(text(test.name));
        put(out.initPlusargs(test.plusargs.size()), test.plusargs);
        put(out.initLoads(test.loads.size()), test.loads);
        put(out.initFiles(test.files.size()), test.files);
    }

    static void put(schema::FileRead::Builder out, const Invocation::Read& read) {
        out.setPattern(text(read.pattern));
        out.setSource(text(read.source));
    }

    static void put(schema::Invocation::Builder out, const Invocation& invocation) {
        put(out.initPlusargs(invocation.plusargs.size()), invocation.plusargs);
        auto files = out.initFiles(invocation.files.size());
        for (unsigned i = 0; const auto& [name, contents] : invocation.files) {
            files[i].setIsMissing(!contents);
            put_file(files[i++], name, contents ? std::string_view(*contents) : "");
        }
        put(out.initGiven(invocation.given.size()), invocation.given);
        put(out.initLoads(invocation.loads.size()), invocation.loads);
        put(out.initTests(invocation.tests.size()), invocation.tests);
        put(out.initReads(invocation.reads.size()), invocation.reads);
        put(out.initFolders(invocation.folders.size()), invocation.folders);
    }

    static void put_types(schema::Design::Builder out, const Netlist& netlist) {
        const std::vector<const DataType*> types = declared_types(netlist);
        if (types.empty()) return;
        std::unordered_map<const DataType*, std::uint32_t> numbers{{nullptr, 0}};
        const auto set_types = [&](auto stored, const auto& items) {
            for (unsigned i = 0; i < items.size(); ++i) stored[i].setType(numbers.at(items[i].type.get()));
        };
        auto stored = out.initTypes(types.size());
        for (unsigned i = 0; i < types.size(); ++i) {
            put(stored[i], *types[i]);
            set_types(stored[i].getMembers(), types[i]->members);
            set_types(stored[i].getContents(), types[i]->contents);
            numbers[types[i]] = i + 1;
        }
        set_types(out.getSignals(), netlist.signals);
        set_types(out.getMemories(), netlist.memories);
    }

    static void put(schema::Design::Builder out, const Netlist& netlist, MessageParts parts) {
        out.setTop(text(netlist.top));
        if (!netlist.stimulus_stamp.empty()) out.setStimulusStamp(text(netlist.stimulus_stamp));
        out.setTickFemtoseconds(netlist.tick_femtoseconds);
        put(out.initFiles(netlist.files.size()), netlist.files);
        auto lines = out.initLines(netlist.lines.size());
        for (unsigned i = 0; const auto& [place, code] : netlist.lines) {
            lines[i].setFile(place.first);
            lines[i].setLine(place.second);
            lines[i++].setText(text(code));
        }
        put(out.initScopes(netlist.scopes.size()), netlist.scopes);
        put(out.initCells(netlist.cells.size()), netlist.cells);
        put(out.initConstants(netlist.constants.size()), netlist.constants);
        put(out.initSignals(netlist.signals.size()), netlist.signals);
        put(out.initRegisters(netlist.registers.size()), netlist.registers);
        put(out.initFlops(netlist.flops.size()), netlist.flops);
        put(out.initLatches(netlist.latches.size()), netlist.latches);
        put(out.initMemories(netlist.memories.size()), netlist.memories);
        for (unsigned i = 0; i < netlist.memories.size(); ++i)
            if (parts == MessageParts::all || !netlist.memories[i].is_state())
                put_contents(out.getMemories()[i], netlist.memories[i]);
        put(out.initLoops(netlist.loops.size()), netlist.loops);
        put(out.initCovers(netlist.covers.size()), netlist.covers);
        put(out.initClocks(netlist.clocks.size()), netlist.clocks);
        put(out.initInputs(netlist.inputs.size()), netlist.inputs);
        out.setOutputs(words(netlist.outputs));
        put(out.initRings(netlist.rings.size()), netlist.rings);
        put(out.initEmits(netlist.emits.size()), netlist.emits);
        put(out.initTables(netlist.tables.size()), netlist.tables);
        put(out.initTallies(netlist.tallies.size()), netlist.tallies);
        put(out.initInputRings(netlist.input_rings.size()), netlist.input_rings);
        put(out.initLiveLinks(netlist.live_links.size()), netlist.live_links);
        put(out.initWarnings(netlist.warnings.size()), netlist.warnings);
        put(out.initScriptWaits(netlist.script_waits.size()), netlist.script_waits);
        out.setEndOfDump(netlist.end_of_dump.value);
        put_types(out, netlist);
        if (netlist.processes) put(out.initProcesses(), *netlist.processes);
        if (parts == MessageParts::all && !netlist.invocation.empty()) put(out.initInvocation(), netlist.invocation);
    }
};

} // namespace

Digest code_digest(const Netlist& netlist) {
    capnp::MallocMessageBuilder message;
    Writer::put(message.initRoot<schema::Design>(), netlist, MessageParts::code);
    std::string digests;
    for (const auto segment : message.getSegmentsForOutput())
        digests += Digest::of(std::as_bytes(std::span(segment.begin(), segment.size()))).hex();
    return Digest::of(digests);
}

std::string write_message(const Netlist& netlist) {
    capnp::MallocMessageBuilder message;
    Writer::put(message.initRoot<schema::Design>(), netlist, MessageParts::all);
    std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
    kj::ArrayOutputStream stream(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
    capnp::writeMessage(stream, message);
    return bytes;
}

} // namespace replay
