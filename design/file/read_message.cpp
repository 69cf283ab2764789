#include "design/file/message.hpp"
#include "design/netlist/boundary.hpp"
#include "schemas/design.capnp.h"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <capnp/any.h>
#include <capnp/serialize.h>
#include <cstring>

namespace replay {

namespace {

namespace schema = design_schema;

/// From bytes in a message to bytes in memory.
constexpr std::size_t most_growth = 8;

/// Cap'n Proto would read a list of bytes, or of nothing, as one of structs, which then take many times its memory.
void require_room(capnp::AnyStruct::Reader item, std::size_t size_in_memory) {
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
        const auto args = in.getArgs();
        cell.args.reserve(args.size());
        for (const std::uint32_t arg : args) cell.args.push_back(NetId{arg});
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

    using Line = std::pair<std::pair<std::uint32_t, std::uint32_t>, std::string>;
    static Line get(schema::SourceLine::Reader in) { return {{in.getFile(), in.getLine()}, get(in.getText())}; }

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
        if (in.getTime() != machine::none) processes.time = NetId{in.getTime()};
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

    static DpiArgument get(schema::DpiArgument::Reader in) {
        DpiArgument argument{.is_read = in.getIsRead(), .is_written = in.getIsWritten()};
        get_rows(in.getType(), argument.type);
        return argument;
    }

    static DpiRoutine get(schema::DpiRoutine::Reader in) {
        return {get(in.getName()),
                in.getIsExport(),
                in.getIsTask(),
                in.getIsContext(),
                {DpiType::Kind{in.getResultKind()}, in.getResultSize()},
                all(in.getArguments())};
    }

    static Boundary::Export get(schema::DpiExport::Reader in) { return {in.getRoutine(), get(in.getScope())}; }
    static HarnessPin get(schema::HarnessPin::Reader in) { return {get(in.getName()), in.getWidth(), in.getOffset()}; }

    static VpiSlot get(schema::VpiSlot::Reader in) {
        return {get(in.getName()), VpiSlot::Access{in.getAccess()}, in.getOffset(), in.getWidth(), in.getCount()};
    }

    static std::pair<std::string, std::string> get(schema::NamedText::Reader in) {
        return {get(in.getName()), get(in.getText())};
    }

    static HostSetup get(schema::HostSetup::Reader in) {
        const auto defines = all(in.getDefines());
        const auto parameters = all(in.getParameters());
        return {.driver = HostDriver{in.getDriver()},
                .inputs = all(in.getInputs()),
                .reach = all(in.getReach()),
                .timescale = get(in.getTimescale()),
                .top = get(in.getTop()),
                .defines = {defines.begin(), defines.end()},
                .parameters = {parameters.begin(), parameters.end()},
                .folders = all(in.getFolders())};
    }

    static Boundary get(schema::Boundary::Reader in) {
        return {get(in.getSetup()),   all(in.getRoutines()), all(in.getScopes()), all(in.getExports()),
                all(in.getOutputs()), in.getPrecision(),     in.getUnit()};
    }

    static Netlist get(schema::Design::Reader in) {
        Netlist netlist;
        netlist.top = get(in.getTop());
        netlist.tick_femtoseconds = in.getTickFemtoseconds();
        netlist.files = all(in.getFiles());
        netlist.stimulus_stamp = get(in.getStimulusStamp());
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
        if (in.hasProcesses()) netlist.processes = get(in.getProcesses());
        if (in.hasBoundary()) netlist.boundary = std::make_shared<const Boundary>(get(in.getBoundary()));
        netlist.invocation = get(in.getInvocation());
        return netlist;
    }
};

/// Turns the numbers of types into references.
class Types {
public:
    void read(capnp::List<schema::DataType>::Reader stored) {
        for (unsigned i = 0; DataType& type : Reader::all(stored)) {
            const std::uint32_t depth = 1 + std::max(set(std::span(type.members), stored[i].getMembers()),
                                                     set(std::span(type.contents), stored[i].getContents()));
            ++i;
            if (depth > DataType::deepest) throw Error("its types lie too deep within each other");
            known_.emplace_back(share(std::move(type)), depth);
        }
    }

    /// Returns the depth of the deepest.
    std::uint32_t set(auto items, auto stored) const {
        std::uint32_t depth = 0;
        for (unsigned i = 0; i < items.size(); ++i) {
            const std::uint32_t number = stored[i].getType();
            if (number >= known_.size()) throw Error("its message is malformed");
            items[i].type = known_[number].first;
            depth = std::max(depth, known_[number].second);
        }
        return depth;
    }

private:
    std::vector<std::pair<TypeRef, std::uint32_t>> known_{1}; ///< Each with its depth.
};

/// Puts a netlist together. After the first piece, the others may come in any order, and at once.
class Pieces {
public:
    Pieces(std::size_t count, std::size_t bytes) : count_(count), room_(most_growth * bytes) {}

    void add(std::size_t piece, const std::string& bytes) {
        // A string keeps its bytes on the heap, where they are aligned, or after its own word-sized fields.
        const kj::ArrayPtr words(reinterpret_cast<const capnp::word*>(bytes.data()),
                                 bytes.size() / sizeof(capnp::word));
        try {
            // No part is read more than twice, so a message whose pointers share their targets runs into this limit.
            capnp::FlatArrayMessageReader message(words, {.traversalLimitInWords = 3 * words.size()});
            const auto in = message.getRoot<schema::Design>();
            if (piece == 0) start(in);
            fill(netlist_.scopes, piece, in.getScopes());
            fill(netlist_.cells, piece, in.getCells());
            fill(netlist_.constants, piece, in.getConstants());
            const auto signals = in.getSignals();
            types_.set(fill(netlist_.signals, piece, signals), signals);
            fill(netlist_.registers, piece, in.getRegisters());
            fill(netlist_.flops, piece, in.getFlops());
            fill(lines_, piece, in.getLines());
        } catch (const kj::Exception&) {
            throw Error("its message is malformed");
        }
    }

    Netlist finish() && {
        netlist_.lines.insert(std::make_move_iterator(lines_.begin()), std::make_move_iterator(lines_.end()));
        return std::move(netlist_);
    }

private:
    void start(schema::Design::Reader in) {
        netlist_ = Reader::get(in);
        types_.read(in.getTypes());
        types_.set(std::span(netlist_.memories), in.getMemories());
        if (in.hasSplit() != (count_ > 1)) throw Error("its message is malformed");
        if (count_ == 1) return;
        const schema::Split::Reader split = in.getSplit();
        piece_items_ = split.getPieceItems();
        make_room(netlist_.scopes, split.getScopes());
        make_room(netlist_.cells, split.getCells());
        make_room(netlist_.constants, split.getConstants());
        make_room(netlist_.signals, split.getSignals());
        make_room(netlist_.registers, split.getRegisters());
        make_room(netlist_.flops, split.getFlops());
        make_room(lines_, split.getLines());
    }

    template <typename Item>
    void make_room(std::vector<Item>& items, std::size_t size) {
        if (size > count_ * piece_items_ || size * sizeof(Item) > room_) throw Error("its message is malformed");
        room_ -= size * sizeof(Item);
        items.reserve(size + size / 16); // A harness adds a few, for which all would have to move.
        items.resize(size);
    }

    template <typename Item>
    std::span<Item> fill(std::vector<Item>& whole, std::size_t piece, auto stored) const {
        if (count_ == 1) return whole = Reader::all(stored);
        const std::span<Item> rest = std::span(whole).subspan(std::min(piece * piece_items_, whole.size()));
        if (stored.size() != std::min(rest.size(), piece_items_)) throw Error("its message is malformed");
        for (unsigned i = 0; i < stored.size(); ++i) rest[i] = Reader::get(stored[i]);
        return rest.first(stored.size());
    }

    std::size_t count_;
    std::size_t room_; ///< The bytes that the long lists may still take.
    std::size_t piece_items_ = 0;
    Netlist netlist_;
    Types types_;
    std::vector<Reader::Line> lines_;
};

} // namespace

Netlist read_messages(std::size_t count, std::size_t bytes, const std::function<std::string(std::size_t)>& message) {
    Pieces pieces(count, bytes);
    pieces.add(0, message(0));
    parallel_for(count - 1, usable_cores(), [&](std::size_t i, unsigned) { pieces.add(i + 1, message(i + 1)); });
    return std::move(pieces).finish();
}

} // namespace replay
