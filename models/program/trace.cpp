#include "models/program/trace.hpp"

#include "state/image/arrays.hpp"
#include "support/text/numbers.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace replay::program {
namespace {

std::string extent_text(std::span<const std::uint32_t> three) {
    if (three[2] != 1) return std::format("({},{},{})", three[0], three[1], three[2]);
    return three[1] != 1 ? std::format("({},{})", three[0], three[1]) : std::to_string(three[0]);
}

} // namespace

void Names::take(const Entry& entry) {
    if (entry.kind == Kind::device) {
        const std::size_t name = entry.bytes.find('\n') + 1;
        const std::size_t architecture = entry.bytes.rfind('\n') + 1;
        device_ = printable(std::format("{} ({})", entry.bytes.substr(name, architecture - 1 - name),
                                        entry.bytes.substr(architecture)));
    } else if (entry.kind == Kind::kernel) {
        Cursor cursor(entry.bytes);
        const auto head = cursor.take<KernelHead>();
        const auto parameters = cursor.take<Parameter>(head.parameters);
        kernels_[head.id] = Signature(printable(cursor.rest()), parameters);
    } else if (entry.kind == Kind::allocate || entry.kind == Kind::variable) {
        const auto region = entry.head<Region>();
        if (region.call.result != 0) return;
        const std::string name = entry.kind == Kind::allocate ? std::format("buffer{}", region.key)
                                                              : demangled(printable(entry.tail<Region>()));
        buffers_[region.key] = {.name = name, .region = region};
        keys_by_address_[region.address] = region.key;
    } else if (entry.kind == Kind::release) {
        const auto region = entry.head<Region>();
        if (buffers_.contains(region.key)) buffers_[region.key].is_live = false;
        keys_by_address_.erase(region.address);
    }
}

void Names::note_type(std::uint64_t key, NumberType type) {
    if (const auto found = buffers_.find(key); found != buffers_.end() && type.is_known()) found->second.type = type;
}

const Signature& Names::signature_of(const Entry& launch) const {
    const auto found = kernels_.find(launch.head<Launch>().kernel);
    if (found == kernels_.end()) throw Error("the program's log launches a kernel that it has not named");
    return found->second;
}

std::optional<Place> Names::place_of(std::uint64_t address) const {
    auto found = keys_by_address_.upper_bound(address);
    if (found == keys_by_address_.begin()) return std::nullopt;
    --found;
    const std::uint64_t offset = address - found->first;
    return offset < buffers_.at(found->second).region.size ? std::optional(Place{found->second, offset}) : std::nullopt;
}

std::string Names::name_of(const Place& place) const {
    const auto found = buffers_.find(place.region);
    const std::string name = found != buffers_.end() ? found->second.name : "the host";
    return place.offset == 0 ? name : std::format("{}+{}", name, place.offset);
}

Place Names::find(const std::string& name) const {
    const std::string whole = name.substr(0, name.find('+'));
    const std::optional<std::uint64_t> offset = whole == name ? 0 : parse_count(name.substr(whole.size() + 1));
    std::vector<std::string_view> known;
    for (const auto& [key, buffer] : buffers_) {
        if (!buffer.is_live) continue;
        if (buffer.name == whole && offset && *offset < buffer.region.size) return {key, *offset};
        if (buffer.name == whole)
            throw Error("{} has only {} bytes, so there is no {}", whole, buffer.region.size, name);
        known.push_back(buffer.name);
    }
    throw Error("the program has no {} at that cycle{}", whole, suggestion(whole, known));
}

std::string Names::argument_text(const Argument& argument, std::string_view arguments) const {
    const auto [offset, size] = argument.place;
    if (size > 8 || !argument.is_plain || offset > arguments.size()) return std::format("{{{} bytes}}", size);
    std::uint64_t value = 0;
    arguments.copy(reinterpret_cast<char*>(&value), size, offset);
    if (const std::optional<Place> place = place_of(value)) return name_of(*place);
    if (argument.is_pointer) return value == 0 ? "null" : std::format("{:#x}", value);
    if (argument.type.is_known()) return number_text(argument.type.numeric, argument.type.width, value);
    // With no declaration, an integer is small, and a real number has an exponent.
    const double real =
        size == 8 ? std::bit_cast<double>(value) : std::bit_cast<float>(static_cast<std::uint32_t>(value));
    const bool is_real = (size == 4 || size == 8) && std::abs(real) > 1e-20 && std::abs(real) < 1e20;
    return is_real ? number_text(Numeric::real, size * 8, value) : std::to_string(value);
}

std::string Names::shape_text(const Launch& launch) {
    const std::span shape = launch.shape;
    if (shape[0] == 0) return {}; // A graph.
    return std::format("<<<{}, {}{}>>>", extent_text(shape.first(3)), extent_text(shape.subspan(3, 3)),
                       shape[6] == 0 ? "" : std::format(", {}", shape[6]));
}

std::string Names::describe(const Entry& call) const {
    if (!is_call(call.kind)) return "nothing more";
    const int result = call.head<Call>().result;
    const std::string outcome = result == 0 || call.kind == Kind::poll ? "" : std::format(" (error {})", result);
    if (call.kind == Kind::launch) {
        const Signature& signature = signature_of(call);
        std::string arguments;
        for (const Argument& one : signature.arguments)
            arguments += (arguments.empty() ? "" : ", ") + argument_text(one, call.tail<Launch>());
        const std::string shape = shape_text(call.head<Launch>());
        return shape.empty() ? signature.name + outcome
                             : std::format("{}{}({}){}", signature.name, shape, arguments, outcome);
    }
    if (call.kind == Kind::allocate)
        return std::format("an allocation of {}{}", counted(call.head<Region>().size, "byte"), outcome);
    if (call.kind == Kind::release) return "the release of " + name_of({call.head<Region>().key});
    if (call.kind == Kind::timer) return "a reading of a timer";
    if (call.kind == Kind::room) return "a question about the free memory";
    if (call.kind == Kind::turn) return "a call about a texture or a range of addresses";
    if (call.kind == Kind::poll) return "a poll";
    const auto transfer = call.head<Transfer>();
    const std::string size = counted(transfer.size, "byte");
    if (call.kind == Kind::upload)
        return std::format("an upload of {} to {}{}", size, transfer.to.region != 0 ? name_of(transfer.to) : "an array",
                           outcome);
    if (call.kind == Kind::download)
        return std::format("a download of {} from {}{}", size, name_of(transfer.from), outcome);
    if (transfer.from.region != 0)
        return std::format("a copy of {} from {} to {}{}", size, name_of(transfer.from), name_of(transfer.to), outcome);
    if (transfer.to.region == 0) return "an edit of a graph";
    return std::format("a fill of {} of {} with {:#x}{}", size, name_of(transfer.to), transfer.content, outcome);
}

void Trace::begin(Step& step) {
    names_.take(step.call);
    step.launches = launches_;
    if (!step.is_launch()) return;
    ++launches_;
    const Signature& signature = names_.signature_of(step.call);
    const std::string_view arguments = step.call.tail<Launch>();
    for (std::size_t offset = 0; offset + 8 <= arguments.size() && !signature.arguments.empty(); offset += 8) {
        const std::optional<Place> place = names_.place_of(word_at(arguments, offset));
        if (!place) continue;
        step.pointers.emplace_back(offset, *place);
        const std::uint32_t argument = signature.argument_at(offset);
        if (!names_.buffers().at(place->region).type.is_known() ||
            (argument > 0 && signature.arguments[argument - 1].is_plain))
            names_.note_type(place->region, signature.type_behind(argument));
    }
}

std::optional<Step> Trace::next() {
    std::optional<Step> step;
    const auto start = [&] {
        step = std::exchange(coming_, {});
        has_call_ = false;
        begin(*step);
    };
    if (has_call_) start();
    for (Entry entry; source_(entry);) {
        if (entry.kind >= Kind::timer && entry.kind <= Kind::poll) continue;
        if (is_call(entry.kind)) {
            entry.head<Call>();
            coming_.call = std::move(entry);
            coming_.in_place = in_place_;
            has_call_ = true;
            if (step) return step;
            start();
        } else if (entry.kind == Kind::state) {
            coming_.state = Cursor(entry.tail<State>()).take_all<RegionDigest>();
            coming_.follows_checkpoint |= entry.head<State>().is_checkpoint != 0;
            coming_.is_probed |= entry.head<State>().is_probe != 0;
        } else if (entry.kind == Kind::effect && step) {
            step->writes.push_back({entry.head<Effect>(), std::string(entry.tail<Effect>())});
        } else if (entry.kind == Kind::member && step) {
            step->member = entry.head<ChangedMember>();
        } else if (entry.kind == Kind::data && step) {
            step->data += entry.bytes;
        } else if (entry.kind == Kind::site) {
            sites_[entry.head<std::uint64_t>()] = entry.tail<std::uint64_t>();
            if (sites_.size() > 64) sites_.erase(sites_.begin());
        } else if (entry.kind == Kind::in_place) {
            in_place_ = entry.head<InPlace>();
        } else if (entry.kind == Kind::limit) {
            limit_ = printable(entry.bytes);
        } else {
            names_.take(entry);
        }
    }
    return step;
}

} // namespace replay::program
