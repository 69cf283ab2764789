#include "design/file/message.hpp"
#include "design/netlist/boundary.hpp"
#include "design/netlist/signal_table.hpp"
#include "schemas/design.capnp.h"
#include "support/parallel.hpp"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <ranges>
#include <unordered_map>

namespace replay {

namespace {

namespace schema = design_schema;

capnp::Text::Reader text(const std::string& value) { return {value.c_str(), value.size()}; }
kj::ArrayPtr<const Word> words(std::span<const Word> values) { return {values.data(), values.size()}; }

class Writer {
public:
    Writer(const Netlist& netlist, MessageParts parts, std::uint32_t piece_items)
        : netlist_(netlist), is_all_(parts == MessageParts::all), piece_items_(piece_items) {
        std::size_t longest = std::max({netlist.cells.size(), netlist.constants.size(), netlist.registers.size(),
                                        netlist.flops.size(), std::size_t{1}});
        if (is_all_) {
            types_ = declared_types(netlist);
            for (std::uint32_t i = 0; i < types_.size(); ++i) type_numbers_[types_[i]] = i + 1;
            for (const Line& line : netlist.lines) lines_.push_back(&line);
            longest = std::max({longest, netlist.scopes.size(), netlist.signals.size(), lines_.size()});
        }
        pieces_ = (longest + piece_items - 1) / piece_items;
    }

    std::size_t pieces() const { return pieces_; }

    std::string write(std::size_t piece) const {
        capnp::MallocMessageBuilder message;
        auto out = message.initRoot<schema::Design>();
        put_piece(out, piece);
        if (piece == 0) put_rest(out, netlist_);
        if (piece == 0 && pieces_ > 1) put_split(out.initSplit());
        std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
        kj::ArrayOutputStream stream(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
        capnp::writeMessage(stream, message);
        return bytes;
    }

private:
    using Line = decltype(Netlist::lines)::value_type;

    template <typename List, std::ranges::sized_range Items>
    void put(List list, const Items& items) const {
        for (unsigned i = 0; i < items.size(); ++i) put(list[i], items[i]);
    }

    void put(capnp::List<capnp::Text>::Builder list, const std::vector<std::string>& items) const {
        for (unsigned i = 0; i < items.size(); ++i) list.set(i, text(items[i]));
    }

    void put(schema::Bits::Builder out, const Bits& bits) const {
        out.setWidth(bits.width());
        out.setWords(words(bits.words()));
    }

    void put_origin(auto owner, const Origin& origin) const {
        if (!is_all_) return;
        schema::Origin::Builder out = owner.initOrigin();
        out.setScope(origin.scope);
        out.setFile(origin.file);
        out.setLine(origin.line);
    }

    void put_type(auto owner, const TypeRef& type) const {
        if (is_all_ && type) owner.setType(type_numbers_.at(type.get()));
    }

    void put(schema::SourceLine::Builder out, const Line* line) const {
        out.setFile(line->first.first);
        out.setLine(line->first.second);
        out.setText(text(line->second));
    }

    void put(schema::Numbering::Builder out, const BitNumbering& numbering) const {
        out.setLowest(numbering.lowest);
        out.setAscending(numbering.ascending);
    }

    void put(schema::Scope::Builder out, const Scope& scope) const {
        out.setPath(text(scope.path));
        out.setModule(text(scope.module));
        put_origin(out, scope.origin);
    }

    void put(schema::Cell::Builder out, const Cell& cell) const {
        out.setOp(static_cast<std::uint8_t>(cell.op));
        out.setWidth(cell.width);
        out.setIndex(cell.index);
        auto args = out.initArgs(cell.args.size());
        for (unsigned i = 0; i < cell.args.size(); ++i) args.set(i, index_of(cell.args[i]));
        put_origin(out, cell.origin);
    }

    void put(schema::Dimension::Builder out, const Dimension& dimension) const {
        out.setLeft(dimension.left);
        out.setRight(dimension.right);
        out.setPacked(dimension.packed);
    }

    void put(schema::Member::Builder out, const Member& member) const {
        out.setName(text(member.name));
        out.setOffset(member.offset);
        out.setWidth(member.width);
        out.setIsSigned(member.is_signed);
        put(out.initDimensions(member.dimensions.size()), member.dimensions);
        put_type(out, member.type);
    }

    void put(schema::Enumerator::Builder out, const Enumerator& enumerator) const {
        out.setName(text(enumerator.name));
        put(out.initValue(), enumerator.value);
    }

    void put(schema::DataType::Builder out, const DataType* type) const {
        put(out.initMembers(type->members.size()), type->members);
        put(out.initEnumerators(type->enumerators.size()), type->enumerators);
        out.setKind(static_cast<std::uint8_t>(type->kind));
        if (!type->contents.empty()) put(out.initContents(type->contents.size()), type->contents);
    }

    void put(schema::Signal::Builder out, const Signal& signal) const {
        out.setName(text(signal.name));
        out.setNet(index_of(signal.net));
        put(out.initNumbering(), signal.numbering);
        put_origin(out, signal.origin);
        out.setIsSigned(signal.is_signed);
        put(out.initDimensions(signal.dimensions.size()), signal.dimensions);
        put_type(out, signal.type);
    }

    void put(schema::Register::Builder out, const Register& reg) const {
        out.setName(text(reg.name));
        put(out.initInitial(), reg.initial);
        put(out.initDefined(), reg.defined);
        put(out.initNumbering(), reg.numbering);
        put_origin(out, reg.origin);
    }

    void put(schema::Target::Builder out, const Target& target) const {
        out.setReg(target.reg);
        out.setOffset(target.offset);
    }

    void put(schema::Trigger::Builder out, const Trigger& trigger) const {
        out.setNet(index_of(trigger.net));
        out.setRising(trigger.rising);
    }

    void put(schema::AsyncLoad::Builder out, const AsyncLoad& load) const {
        out.setActive(index_of(load.active));
        out.setValue(index_of(load.value));
    }

    void put(schema::Flop::Builder out, const Flop& flop) const {
        put(out.initTarget(), flop.target);
        put(out.initTrigger(), flop.trigger);
        out.setData(index_of(flop.data));
        put(out.initLoads(flop.loads.size()), flop.loads);
    }

    void put(schema::Latch::Builder out, const Latch& latch) const {
        put(out.initTarget(), latch.target);
        out.setEnable(index_of(latch.enable));
        out.setData(index_of(latch.data));
    }

    void put(schema::WritePort::Builder out, const WritePort& port) const {
        put(out.initTrigger(), port.trigger);
        out.setEntry(index_of(port.entry));
        out.setData(index_of(port.data));
        out.setMask(index_of(port.mask));
    }

    void put(schema::Memory::Builder out, const Memory& memory) const {
        out.setName(text(memory.name));
        out.setWidth(memory.width);
        out.setDepth(memory.depth);
        out.setBase(memory.base);
        put(out.initWrites(memory.writes.size()), memory.writes);
        put_origin(out, memory.origin);
        out.setIsSigned(memory.is_signed);
        put(out.initDimensions(memory.dimensions.size()), memory.dimensions);
        out.setIsSparse(memory.is_sparse);
        out.setIsCleared(memory.is_cleared);
        out.setIsVariable(memory.is_variable);
        put_type(out, memory.type);
        if (!is_all_) return;
        out.setInitial(words(memory.initial));
        out.setDefined(words(memory.defined));
        put(out.initPieces(memory.pieces.size()), memory.pieces);
    }

    void put(schema::MemoryPiece::Builder out, const MemoryPiece& piece) const {
        out.setFirstWord(piece.first_word);
        out.setInitial(words(piece.initial));
        out.setDefined(words(piece.defined));
    }

    void put(schema::Ring::Builder out, const Ring& ring) const {
        out.setName(text(ring.name));
        out.setKind(static_cast<std::uint8_t>(ring.kind));
        out.setPrinted(ring.printed);
    }

    void put(schema::Field::Builder out, const Field& field) const {
        out.setName(text(field.name));
        out.setWidth(field.width);
        out.setIsSigned(field.is_signed);
    }

    void put(schema::Emit::Builder out, const Emit& emit) const {
        out.setRing(emit.ring);
        put(out.initTrigger(), emit.trigger);
        out.setEnable(index_of(emit.enable));
        out.setHasPayload(emit.payload.has_value());
        out.setPayload(index_of(emit.payload.value_or(NetId{})));
        put(out.initFields(emit.fields.size()), emit.fields);
        out.setFormat(text(emit.format));
        out.setEnding(static_cast<std::uint8_t>(emit.ending));
        out.setReason(text(emit.reason));
        put_origin(out, emit.origin);
        out.setWhenSettled(emit.when_settled);
        out.setIsVerbatim(emit.is_verbatim);
    }

    void put(schema::InputRing::Builder out, const InputRing& ring) const {
        out.setName(text(ring.name));
        out.setWidth(ring.width);
        auto cycles = out.initCycles(ring.preset.size());
        auto payloads = out.initPayloads(ring.preset.size() * words_for(ring.width));
        for (unsigned entry = 0, word = 0; entry < ring.preset.size(); ++entry) {
            cycles.set(entry, ring.preset[entry].cycle.value);
            for (const Word value : ring.preset[entry].payload.words()) payloads.set(word++, value);
        }
    }

    void put(schema::Input::Builder out, const Input& input) const {
        out.setReg(input.reg);
        out.setValue(index_of(input.value));
    }

    void put(schema::Clock::Builder out, const Clock& clock) const {
        out.setReg(clock.reg);
        out.setHalfPeriod(clock.half_period);
        out.setPhase(clock.phase);
    }

    void put(schema::Loop::Builder out, const Loop& loop) const {
        out.setRegisters(words(loop.registers));
        out.setSignals(words(loop.signals));
    }

    void put(schema::CoverPoint::Builder out, const CoverPoint& cover) const {
        out.setName(text(cover.name));
        out.setInTable(true);
        put_origin(out, cover.origin);
    }

    void put(schema::TableColumn::Builder out, const TableColumn& column) const {
        out.setName(text(column.name));
        out.setWidth(column.width);
        put(out.initLabels(column.labels.size()), column.labels);
    }

    void put(schema::TableHeading::Builder out, const TableHeading& table) const {
        out.setName(text(table.name));
        put(out.initColumns(table.columns.size()), table.columns);
    }

    void put(schema::Tally::Builder out, const Tally& tally) const {
        out.setTable(tally.table);
        put(out.initTrigger(), tally.trigger);
        out.setEnable(index_of(tally.enable));
        out.setKey(index_of(tally.key));
    }

    void put(schema::LiveLink::Builder out, const LiveLink& link) const {
        out.setKind(static_cast<std::uint8_t>(link.kind));
        out.setName(text(link.name));
        out.setInputRing(link.input_ring);
        out.setHasReplyRing(link.reply_ring.has_value());
        out.setReplyRing(link.reply_ring.value_or(0));
        out.setPort(link.port);
    }

    void put(schema::ScriptWait::Builder out, const ScriptWait& wait) const {
        out.setReg(wait.reg);
        out.setCount(wait.count);
        out.setText(text(wait.text));
    }

    void put(schema::Variable::Builder out, const Processes::Variable& variable) const {
        out.setName(text(variable.name));
        out.setHome(static_cast<std::uint8_t>(variable.home));
        out.setIndex(variable.index);
        out.setWidth(variable.width);
        out.setCount(variable.count);
        out.setWatch(variable.watch);
        out.setIsReversed(variable.is_reversed);
        out.setHasHandles(variable.has_handles);
    }

    void put(schema::Processes::Builder out, const Processes& processes) const {
        out.setCode(words(words_of_rows(processes.code)));
        if (is_all_) out.setOrigins(words(words_of_rows(processes.origins)));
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
        if (processes.time) out.setTime(index_of(*processes.time));
    }

    void put_file(schema::StoredFile::Builder out, const std::string& name, std::string_view contents) const {
        constexpr std::size_t piece_bytes = 1U << 28;
        out.setName(text(name));
        auto pieces = out.initContents((contents.size() + piece_bytes - 1) / piece_bytes);
        for (unsigned i = 0; i < pieces.size(); ++i) {
            const std::string_view piece = contents.substr(i * piece_bytes, piece_bytes);
            pieces.set(i, kj::arrayPtr(piece.data(), piece.size()).asBytes());
        }
    }

    void put(schema::StoredFile::Builder out, const Invocation::Given& file) const {
        put_file(out, file.name, file.contents);
    }

    void put(schema::FileUse::Builder out, const Invocation::Use& use) const {
        out.setTarget(text(use.target));
        out.setGiven(use.given);
    }

    void put(schema::Test::Builder out, const Invocation::Test& test) const {
        out.setName(text(test.name));
        put(out.initPlusargs(test.plusargs.size()), test.plusargs);
        put(out.initLoads(test.loads.size()), test.loads);
        put(out.initFiles(test.files.size()), test.files);
    }

    void put(schema::FileRead::Builder out, const Invocation::Read& read) const {
        out.setPattern(text(read.pattern));
        out.setSource(text(read.source));
    }

    void put(schema::Invocation::Builder out, const Invocation& invocation) const {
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

    void put_piece(schema::Design::Builder out, std::size_t piece) const {
        const auto add = [&](auto init, const auto& whole) {
            const auto rest = std::span(whole).subspan(std::min(piece * piece_items_, whole.size()));
            const auto items = rest.first(std::min<std::size_t>(rest.size(), piece_items_));
            put((out.*init)(items.size()), items);
        };
        using Design = schema::Design::Builder;
        add(&Design::initCells, netlist_.cells);
        add(&Design::initConstants, netlist_.constants);
        add(&Design::initRegisters, netlist_.registers);
        add(&Design::initFlops, netlist_.flops);
        if (!is_all_) return;
        add(&Design::initScopes, netlist_.scopes);
        add(&Design::initSignals, netlist_.signals);
        add(&Design::initLines, lines_);
    }

    void put_split(schema::Split::Builder out) const {
        out.setPieceItems(piece_items_);
        if (!is_all_) return;
        out.setScopes(netlist_.scopes.size());
        out.setCells(netlist_.cells.size());
        out.setConstants(netlist_.constants.size());
        out.setSignals(netlist_.signals.size());
        out.setRegisters(netlist_.registers.size());
        out.setFlops(netlist_.flops.size());
        out.setLines(lines_.size());
    }

    void put(schema::DpiArgument::Builder out, const DpiArgument& argument) const {
        out.setType(words(words_of_rows(argument.type)));
        out.setIsRead(argument.is_read);
        out.setIsWritten(argument.is_written);
    }

    void put(schema::DpiRoutine::Builder out, const DpiRoutine& routine) const {
        out.setName(text(routine.name));
        out.setIsExport(routine.is_export);
        out.setIsTask(routine.is_task);
        out.setIsContext(routine.is_context);
        out.setResultKind(static_cast<std::uint32_t>(routine.result.kind));
        out.setResultSize(routine.result.size);
        put(out.initArguments(routine.arguments.size()), routine.arguments);
    }

    static void put(schema::DpiExport::Builder out, const Boundary::Export& exported) {
        out.setRoutine(exported.routine);
        out.setScope(text(exported.scope));
    }

    static void put(schema::HarnessPin::Builder out, const HarnessPin& pin) {
        out.setName(text(pin.name));
        out.setWidth(pin.width);
        out.setOffset(pin.offset);
    }

    static void put(schema::VpiSlot::Builder out, const VpiSlot& slot) {
        out.setName(text(slot.name));
        out.setAccess(static_cast<std::uint8_t>(slot.access));
        out.setOffset(slot.offset);
        out.setWidth(slot.width);
        out.setCount(slot.count);
    }

    static void put_texts(capnp::List<schema::NamedText>::Builder out,
                          const std::map<std::string, std::string>& texts) {
        for (unsigned i = 0; const auto& [name, value] : texts) {
            out[i].setName(text(name));
            out[i++].setText(text(value));
        }
    }

    void put(schema::HostSetup::Builder out, const HostSetup& setup) const {
        out.setDriver(static_cast<std::uint8_t>(setup.driver));
        put(out.initInputs(setup.inputs.size()), setup.inputs);
        put(out.initReach(setup.reach.size()), setup.reach);
        if (!is_all_) return;
        out.setTimescale(text(setup.timescale));
        out.setTop(text(setup.top));
        put_texts(out.initDefines(setup.defines.size()), setup.defines);
        put_texts(out.initParameters(setup.parameters.size()), setup.parameters);
        auto folders = out.initFolders(setup.folders.size());
        for (unsigned i = 0; const std::string& folder : setup.folders) folders.set(i++, text(folder));
    }

    void put(schema::Boundary::Builder out, const Boundary& boundary) const {
        put(out.initSetup(), boundary.setup);
        put(out.initRoutines(boundary.routines.size()), boundary.routines);
        put(out.initScopes(boundary.scopes.size()), boundary.scopes);
        put(out.initExports(boundary.exports.size()), boundary.exports);
        put(out.initOutputs(boundary.outputs.size()), boundary.outputs);
        out.setPrecision(boundary.precision);
        out.setUnit(boundary.unit);
    }

    void put_rest(schema::Design::Builder out, const Netlist& netlist) const {
        out.setTop(text(netlist.top));
        if (is_all_ && !netlist.stimulus_stamp.empty()) out.setStimulusStamp(text(netlist.stimulus_stamp));
        out.setTickFemtoseconds(netlist.tick_femtoseconds);
        put(out.initLatches(netlist.latches.size()), netlist.latches);
        put(out.initMemories(netlist.memories.size()), netlist.memories);
        put(out.initLoops(netlist.loops.size()), netlist.loops);
        put(out.initCovers(netlist.covers.size()), netlist.covers);
        put(out.initClocks(netlist.clocks.size()), netlist.clocks);
        put(out.initInputs(netlist.inputs.size()), netlist.inputs);
        put(out.initRings(netlist.rings.size()), netlist.rings);
        put(out.initEmits(netlist.emits.size()), netlist.emits);
        put(out.initTables(netlist.tables.size()), netlist.tables);
        put(out.initTallies(netlist.tallies.size()), netlist.tallies);
        put(out.initInputRings(netlist.input_rings.size()), netlist.input_rings);
        put(out.initLiveLinks(netlist.live_links.size()), netlist.live_links);
        put(out.initScriptWaits(netlist.script_waits.size()), netlist.script_waits);
        out.setEndOfDump(netlist.end_of_dump.value);
        if (netlist.processes) put(out.initProcesses(), *netlist.processes);
        // Without the signals, their nets must stand for the outputs.
        auto outputs = out.initOutputs(netlist.outputs.size());
        for (unsigned i = 0; const std::uint32_t signal : netlist.outputs)
            outputs.set(i++, is_all_ ? signal : index_of(netlist.signals[signal].net));
        if (!is_all_) return;
        put(out.initFiles(netlist.files.size()), netlist.files);
        put(out.initWarnings(netlist.warnings.size()), netlist.warnings);
        if (!types_.empty()) put(out.initTypes(types_.size()), types_);
        if (netlist.boundary) put(out.initBoundary(), *netlist.boundary);
        if (!netlist.invocation.empty()) put(out.initInvocation(), netlist.invocation);
    }

    const Netlist& netlist_;
    bool is_all_;
    std::uint32_t piece_items_;
    std::size_t pieces_ = 0;
    std::vector<const DataType*> types_;
    std::unordered_map<const DataType*, std::uint32_t> type_numbers_;
    std::vector<const Line*> lines_;
};

} // namespace

std::vector<std::string> write_messages(const Netlist& netlist, MessageParts parts, std::uint32_t piece_items,
                                        const std::function<std::string(std::string_view)>& pack) {
    const Writer writer(netlist, parts, piece_items);
    std::vector<std::string> packed(writer.pieces());
    parallel_for(packed.size(), usable_cores(), [&](std::size_t i, unsigned) { packed[i] = pack(writer.write(i)); });
    return packed;
}

} // namespace replay
