#include "design/file/message.hpp"
#include "schemas/design.capnp.h"
#include "support/error.hpp"

#include <capnp/any.h>
#include <capnp/serialize.h>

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
    static DataType get(schema::DataType::Reader in) { return {all(in.getMembers()), all(in.getEnumerators())}; }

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
            const std::uint32_t depth = set_types(type.members, stored[i++].getMembers()) + 1;
            if (depth > DataType::deepest) throw Error("its types lie too deep within each other");
            known.emplace_back(std::make_shared<const DataType>(std::move(type)), depth);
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
                all(in.getPieces())};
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
                .when_settled = in.getWhenSettled()};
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
