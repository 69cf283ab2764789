#include "design/file/message.hpp"
#include "schemas/design.capnp.h"
#include "support/error.hpp"

#include <capnp/any.h>
#include <capnp/serialize.h>
#include <cstring>

namespace replay {

namespace {

namespace schema = design_schema;

/// Cap'n Proto would read a list of bytes, or of nothing, as one of structs, which then take many times its memory.
void require_room(capnp::AnyStruct::Reader item, std::size_t size_in_memory) {
    constexpr std::size_t most_growth = 8;
    const std::size_t stored = item.getDataSection().size() + item.getPointerSection().size() * sizeof(capnp::word);
    if (size_in_memory > most_growth * stored) throw Error("its message is malformed");
}

/// A struct with static members, so that they find each other whatever their order.
struct Reader {
    template <typename List>
    static auto all(List list) {
        std::vector<decltype(get(list[0]))> items;
        if constexpr (requires { typename decltype(list[0])::Reads::_capnpPrivate; }) {
            if (list.size() > 0) require_room(list[0], sizeof items[0]);
        }
        items.reserve(list.size());
        for (const auto item : list) items.push_back(get(item));
        return items;
    }

    static std::uint32_t get(std::uint32_t value) { return value; }
    static std::int32_t get(std::int32_t value) { return value; }
    static std::string get(capnp::Text::Reader in) { return {in.begin(), in.size()}; }
    static Origin get(schema::Origin::Reader in) { return {in.getScope(), in.getFile(), in.getLine()}; }
    static BitNumbering get(schema::Numbering::Reader in) { return {in.getLowest(), in.getAscending()}; }
    static Scope get(schema::Scope::Reader in) { return {get(in.getPath()), get(in.getModule()), get(in.getOrigin())}; }
    static Target get(schema::Target::Reader in) { return {in.getReg(), in.getOffset()}; }
    static Trigger get(schema::Trigger::Reader in) { return {NetId{in.getNet()}, in.getRising()}; }
    static AsyncLoad get(schema::AsyncLoad::Reader in) { return {NetId{in.getActive()}, NetId{in.getValue()}}; }
    static Field get(schema::Field::Reader in) { return {get(in.getName()), in.getWidth(), in.getIsSigned()}; }
    static Ring get(schema::Ring::Reader in) { return {get(in.getName()), RingKind{in.getKind()}, in.getPrinted()}; }
    static Input get(schema::Input::Reader in) { return {in.getReg(), NetId{in.getValue()}}; }
    static Clock get(schema::Clock::Reader in) { return {in.getReg(), in.getHalfPeriod(), in.getPhase()}; }
    static Loop get(schema::Loop::Reader in) { return {all(in.getRegisters()), all(in.getSignals())}; }

    static Bits get(schema::Bits::Reader in) {
        const std::vector<Word> words = all(in.getWords());
        if (words.size() != words_for(in.getWidth())) throw Error("a value does not have its width");
        return {in.getWidth(), words};
    }

    static Cell get(schema::Cell::Reader in) {
        Cell cell{Op{in.getOp()}, in.getWidth(), in.getIndex(), {}, get(in.getOrigin())};
        for (const std::uint32_t arg : in.getArgs()) cell.args.push_back(NetId{arg});
        return cell;
    }

    static Dimension get(schema::Dimension::Reader in) { return {in.getLeft(), in.getRight(), in.getPacked()}; }

    static Member get(schema::Member::Reader in) {
        return {get(in.getName()), in.getOffset(), in.getWidth(), in.getIsSigned(), all(in.getDimensions())};
    }

    static Enumerator get(schema::Enumerator::Reader in) { return {get(in.getName()), get(in.getValue())}; }

    static DataType get(schema::DataType::Reader in) {
        using enum DataType::Kind;
        DataType type{all(in.getMembers()), all(in.getEnumerators()), DataType::Kind{in.getKind()},
                      all(in.getContents())};
        const std::size_t parts = type.kind == entries ? 2 : type.kind == list ? 1 : 0;
        if (type.kind > entries || type.contents.size() != parts ||
            std::ranges::count(type.contents, 0U, &Member::width) != 0)
            throw Error("its message is malformed");
        return type;
    }

    /// Turns the numbers of types into references.
    static void add_types(schema::Design::Reader in, Netlist& netlist) {
        std::vector<std::pair<TypeRef, std::uint32_t>> known(1); // Each with its depth.
        const auto set_types = [&](auto& items, auto stored) {
            std::uint32_t depth = 0;
            for (unsigned i = 0; i < items.size(); ++i) {
                const std::uint32_t number = stored[i].getType();
                if (number >= known.size()) throw Error("its message is malformed");
                items[i].type = known[number].first;
                depth = std::max(depth, known[number].second);
            }
            return depth;
        };
        const auto stored = in.getTypes();
        for (unsigned i = 0; DataType& type : all(stored)) {
            const std::uint32_t depth = std::max(set_types(type.members, stored[i].getMembers()),
                                                 set_types(type.contents, stored[i].getContents())) +
                                        1;
            ++i;
            if (depth > DataType::deepest) throw Error("its types lie too deep within each other");
            known.emplace_back(share(std::move(type)), depth);
        }
        set_types(netlist.signals, in.getSignals());
        set_types(netlist.memories, in.getMemories());
    }

    static Signal get(schema::Signal::Reader in) {
        return {get(in.getName()),   NetId{in.getNet()}, get(in.getNumbering()),
                get(in.getOrigin()), in.getIsSigned(),   all(in.getDimensions())};
    }

    static Register get(schema::Register::Reader in) {
        return {get(in.getName()), get(in.getInitial()), get(in.getDefined()), get(in.getNumbering()),
                get(in.getOrigin())};
    }

    static Flop get(schema::Flop::Reader in) {
        return {get(in.getTarget()), get(in.getTrigger()), NetId{in.getData()}, all(in.getLoads())};
    }

    static Latch get(schema::Latch::Reader in) {
        return {get(in.getTarget()), NetId{in.getEnable()}, NetId{in.getData()}};
    }

    static WritePort get(schema::WritePort::Reader in) {
        return {get(in.getTrigger()), NetId{in.getEntry()}, NetId{in.getData()}, NetId{in.getMask()}};
    }

    static Memory get(schema::Memory::Reader in) {
        return {get(in.getName()),
                in.getWidth(),
                in.getDepth(),
                in.getBase(),
                all(in.getInitial()),
                all(in.getDefined()),
                all(in.getWrites()),
                get(in.getOrigin()),
                in.getIsSigned(),
                all(in.getDimensions()),
                nullptr,
                in.getIsSparse(),
                in.getIsCleared(),
                all(in.getPieces()),
                in.getIsVariable()};
    }

    static MemoryPiece get(schema::MemoryPiece::Reader in) {
        return {in.getFirstWord(), all(in.getInitial()), all(in.getDefined())};
    }

    static Emit get(schema::Emit::Reader in) {
        return {.ring = in.getRing(),
                .trigger = get(in.getTrigger()),
                .enable = NetId{in.getEnable()},
                .payload = in.getHasPayload() ? std::optional(NetId{in.getPayload()}) : std::nullopt,
                .fields = all(in.getFields()),
                .format = get(in.getFormat()),
                .ending = Ending{in.getEnding()},
                .reason = get(in.getReason()),
                .origin = get(in.getOrigin()),
                .when_settled = in.getWhenSettled(),
                .is_verbatim = in.getIsVerbatim()};
    }

    static InputRing get(schema::InputRing::Reader in) {
        InputRing ring{get(in.getName()), in.getWidth(), {}};
        const auto cycles = in.getCycles();
        const std::vector<Word> payloads = all(in.getPayloads());
        const std::size_t stride = words_for(ring.width);
        if (payloads.size() != cycles.size() * stride) throw Error("an input ring's entries do not have its width");
        for (const std::uint64_t cycle : cycles)
            ring.preset.push_back({{cycle}, Bits(ring.width, payloads, ring.preset.size() * stride * word_bits)});
        return ring;
    }

    static CoverPoint get(schema::CoverPoint::Reader in) { return {get(in.getName()), get(in.getOrigin())}; }

    static TableColumn get(schema::TableColumn::Reader in) {
        return {get(in.getName()), in.getWidth(), all(in.getLabels())};
    }

    static TableHeading get(schema::TableHeading::Reader in) { return {get(in.getName()), all(in.getColumns())}; }

    static Tally get(schema::Tally::Reader in) {
        return {in.getTable(), get(in.getTrigger()), NetId{in.getEnable()}, NetId{in.getKey()}};
    }

    static LiveLink get(schema::LiveLink::Reader in) {
        return {static_cast<LiveLink::Kind>(in.getKind()), get(in.getName()), in.getInputRing(),
                in.getHasReplyRing() ? std::optional(in.getReplyRing()) : std::nullopt, in.getPort()};
    }

    static ScriptWait get(schema::ScriptWait::Reader in) { return {in.getReg(), in.getCount(), get(in.getText())}; }

    template <typename Row>
    static void get_rows(capnp::List<Word>::Reader in, std::vector<Row>& rows) {
        const std::vector<Word> words = all(in);
        rows.resize(words.size() * sizeof(Word) / sizeof(Row));
        if (words_of_rows(rows).size() != words.size()) throw Error("its message is malformed");
        if (!words.empty()) std::memcpy(static_cast<void*>(rows.data()), words.data(), words.size() * sizeof(Word));
    }

    static Processes::Variable get(schema::Variable::Reader in) {
        return {get(in.getName()),  Processes::Variable::Home{in.getHome()},
                in.getIndex(),      in.getWidth(),
                in.getCount(),      in.getWatch(),
                in.getIsReversed(), in.getHasHandles()};
    }

    static Processes get(schema::Processes::Reader in) {
        Processes processes;
        get_rows(in.getCode(), processes.code);
        get_rows(in.getOrigins(), processes.origins);
        for (const auto reason : in.getReasons()) processes.reasons[reason.getInstruction()] = get(reason.getText());
        get_rows(in.getFunctions(), processes.functions);
        get_rows(in.getOperands(), processes.operands);
        processes.constants = all(in.getConstants());
        get_rows(in.getScopes(), processes.scopes);
        processes.variables = all(in.getVariables());
        get_rows(in.getStarts(), processes.starts);
        get_rows(in.getInputs(), processes.inputs);
        get_rows(in.getSenses(), processes.senses);
        get_rows(in.getSamples(), processes.samples);
        processes.memory = in.getMemory();
        processes.heap = in.getHeap();
        processes.watches = in.getWatches();
        processes.watch_count = in.getWatchCount();
        processes.arena = in.getArena();
        processes.display_site = in.getDisplaySite();
        processes.warning_site = in.getWarningSite();
        processes.file_site = in.getFileSite();
        processes.precision = in.getPrecision();
        processes.runs_dry = in.getRunsDry();
        processes.watches_boxes = in.getWatchesBoxes();
        processes.lasts = in.getLasts();
        processes.is_busy = in.getIsBusy();
        processes.clocks_are_late = in.getClocksAreLate();
        return processes;
    }

    static Invocation::Given get(schema::StoredFile::Reader in) {
        Invocation::Given file{get(in.getName()), {}};
        for (const capnp::Data::Reader piece : in.getContents())
            file.contents.append(piece.asChars().begin(), piece.size());
        return file;
    }

    static Invocation::Use get(schema::FileUse::Reader in) { return {get(in.getTarget()), in.getGiven()}; }

    static Invocation::Read get(schema::FileRead::Reader in) { return {get(in.getPattern()), get(in.getSource())}; }

    static Invocation::Test get(schema::Test::Reader in) {
        return {get(in.getName()), all(in.getPlusargs()), all(in.getLoads()), all(in.getFiles())};
    }

    static Invocation get(schema::Invocation::Reader in) {
        Invocation invocation{
            all(in.getPlusargs()), {}, all(in.getGiven()), all(in.getLoads()), all(in.getTests()), all(in.getReads()),
            all(in.getFolders())};
        for (const auto stored : in.getFiles()) {
            auto [name, contents] = get(stored);
            invocation.files[name] = stored.getIsMissing() ? std::nullopt : std::optional(std::move(contents));
        }
        return invocation;
    }

    static Netlist get(schema::Design::Reader in) {
        Netlist netlist;
        netlist.top = get(in.getTop());
        netlist.tick_femtoseconds = in.getTickFemtoseconds();
        netlist.files = all(in.getFiles());
        netlist.stimulus_stamp = get(in.getStimulusStamp());
        for (const auto line : in.getLines()) netlist.lines[{line.getFile(), line.getLine()}] = get(line.getText());
        netlist.scopes = all(in.getScopes());
        netlist.cells = all(in.getCells());
        netlist.constants = all(in.getConstants());
        netlist.signals = all(in.getSignals());
        netlist.registers = all(in.getRegisters());
        netlist.flops = all(in.getFlops());
        netlist.latches = all(in.getLatches());
        netlist.memories = all(in.getMemories());
        netlist.loops = all(in.getLoops());
        netlist.covers = all(in.getCovers());
        netlist.clocks = all(in.getClocks());
        netlist.inputs = all(in.getInputs());
        netlist.outputs = all(in.getOutputs());
        netlist.rings = all(in.getRings());
        netlist.emits = all(in.getEmits());
        netlist.tables = all(in.getTables());
        netlist.tallies = all(in.getTallies());
        netlist.input_rings = all(in.getInputRings());
        netlist.live_links = all(in.getLiveLinks());
        netlist.warnings = all(in.getWarnings());
        netlist.script_waits = all(in.getScriptWaits());
        netlist.end_of_dump = {in.getEndOfDump()};
        add_types(in, netlist);
        if (in.hasProcesses()) netlist.processes = get(in.getProcesses());
        netlist.invocation = get(in.getInvocation());
        return netlist;
    }
};

} // namespace

Netlist read_message(const std::string& bytes) {
    // A string keeps its bytes on the heap, where they are aligned, or after its own word-sized fields.
    const kj::ArrayPtr words(reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word));
    try {
        // No part is read more than twice, so a message whose pointers share their targets runs into this limit.
        capnp::FlatArrayMessageReader message(words, {.traversalLimitInWords = 3 * words.size()});
        return Reader::get(message.getRoot<schema::Design>());
    } catch (const kj::Exception&) {
        throw Error("its message is malformed");
    }
}

} // namespace replay
