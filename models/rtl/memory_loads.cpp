#include "models/rtl/memory_loads.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/passes/sparse_memories.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/input_file.hpp"
#include "support/text/memory_file.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace replay {
namespace {

/// The index in a name such as "regs[3]", which is how an array that cannot be a memory holds its elements.
std::optional<std::int32_t> index_in(std::string_view name, std::string_view array) {
    if (!name.starts_with(array) || !name.substr(array.size()).starts_with('[') || !name.ends_with(']')) return {};
    std::int32_t index = 0;
    const auto [end, failure] = std::from_chars(name.data() + array.size() + 1, &name.back(), index);
    return failure == std::errc() && end == &name.back() ? std::optional(index) : std::nullopt;
}

bool is_loadable(std::string_view name) { return name != machine_memory && name != machine_heap; }

std::string bound_name(Netlist& netlist, const std::string& given) {
    const std::string below_top = given.starts_with(netlist.top + '.') ? given.substr(netlist.top.size() + 1) : given;
    for (const std::string& name : {given, below_top}) {
        const auto memory = std::ranges::find(netlist.memories, name, &Memory::name);
        if (memory != netlist.memories.end() && is_loadable(name)) {
            if (!memory->is_state()) make_state(*memory);
            return name;
        }
        if (std::ranges::any_of(netlist.registers,
                                [&](const Register& reg) { return index_in(reg.name, name).has_value(); }))
            return name;
    }
    std::vector<std::string_view> names;
    for (const Memory& memory : netlist.memories)
        if (!is_generated_name(memory.name)) names.emplace_back(memory.name);
    throw Error("the design has no memory '{}' to load{}", given, suggestion(below_top, names));
}

class LoadParser {
public:
    LoadParser(const Layout& layout, const std::string& name) : memory_(layout.find(name)) {
        if (memory_ != nullptr && memory_->depth != 0 && is_loadable(name)) {
            shape_ = {.width = memory_->width, .first = memory_->base};
            shape_.last = shape_.first + static_cast<std::int64_t>(memory_->depth - 1);
            for (const Dimension& range : memory_->dimensions) {
                const std::uint64_t count = std::abs(std::int64_t{range.left} - range.right) + 1;
                if (range.packed || shape_.width % count != 0) break;
                inner_.emplace_back(count, range.left < range.right);
                shape_.words_per_address *= count;
                shape_.width /= count;
            }
            return;
        }
        memory_ = nullptr;
        for (const Element& element : layout.elements())
            if (const auto index = index_in(element.name, name); index && element.depth == 0)
                registers_[*index] = &element;
        if (registers_.empty()) throw Error("the design has no memory '{}' to load", name);
        shape_ = {.width = registers_.begin()->second->width,
                  .first = registers_.begin()->first,
                  .last = registers_.rbegin()->first};
    }

    MemoryLoads::Parsed parse(const Invocation::Given& file) && {
        const std::string_view text = without_byte_order_mark(file.contents);
        if (text.starts_with("\177ELF"))
            throw Error("{} is an ELF file; `objcopy -O binary` makes a .bin file of it, which can be loaded",
                        file.name);
        const bool is_bin = has_extension(file.name, ".bin");
        if (is_bin && text.find_first_not_of("01xXzZ_ \t\r\n") != text.npos) {
            take_bytes(file);
            return std::move(result_);
        }
        if (text.find('\0') != text.npos)
            throw Error("{} is not text, as $readmemh takes it; a file of raw bytes needs the extension .bin",
                        file.name);
        if (is_bin || has_extension(file.name, ".memb")) shape_.radix = Radix::binary;
        const auto store = [&](std::int64_t address, std::uint64_t in_row, const MemoryWord& word) {
            put(address, in_row, word.value(shape_.width));
        };
        for (const std::string& warning : load_memory_text(text, file.name, shape_, store))
            result_.warnings.push_back(std::format("'{}' {}", file.name, warning));
        return std::move(result_);
    }

private:
    /// Each word takes whole bytes, the least significant first.
    void take_bytes(const Invocation::Given& file) {
        const std::size_t size = (shape_.width + 7) / 8;
        const std::uint64_t count = (file.contents.size() + size - 1) / size;
        const std::uint64_t room =
            static_cast<std::uint64_t>(shape_.last - shape_.first + 1) * shape_.words_per_address;
        if (count > room)
            throw Error("{} has {} bytes, and the memory takes {}", file.name, file.contents.size(), room * size);
        std::vector<Word> words(words_for(shape_.width));
        for (std::uint64_t i = 0; i < count; ++i) {
            std::ranges::fill(words, 0);
            file.contents.copy(reinterpret_cast<char*>(words.data()), size, i * size);
            put(shape_.first + static_cast<std::int64_t>(i / shape_.words_per_address), i % shape_.words_per_address,
                Bits(shape_.width, words));
        }
    }

    void put(std::int64_t address, std::uint64_t in_row, const Bits& value) {
        if (memory_ == nullptr) {
            const auto found = registers_.find(address);
            if (found != registers_.end() && found->second->width == value.width())
                add(found->second, 0, value, value.width());
            return;
        }
        // A file starts each dimension at its lowest index, and its right bound is the least significant.
        std::uint64_t bit = memory_->entry_bit(static_cast<std::uint64_t>(address - shape_.first));
        for (std::uint64_t below = shape_.words_per_address; const auto& [count, ascends] : inner_) {
            below /= count;
            const std::uint64_t index = in_row / below % count;
            bit += (ascends ? count - 1 - index : index) * below * shape_.width;
        }
        add(memory_, bit, value, inner_.empty() ? entry_stride(shape_.width) : shape_.width);
    }

    void add(const Element* element, std::uint64_t bit, const Bits& value, std::uint64_t room) {
        auto& stretches = result_.stretches;
        if (stretches.empty() || stretches.back().element != element ||
            stretches.back().first_bit + stretches.back().bits != bit)
            stretches.push_back({element, bit});
        MemoryLoads::Parsed::Stretch& last = stretches.back();
        last.words.resize(words_for(last.bits + room));
        copy_bits(last.words, last.bits, value.words(), 0, value.width());
        last.bits += room;
    }

    const Element* memory_;
    std::vector<std::pair<std::uint64_t, bool>> inner_; ///< The size of each further dimension, and whether it ascends.
    std::map<std::int64_t, const Element*> registers_;  ///< In place of a memory.
    MemoryLoad shape_;
    MemoryLoads::Parsed result_;
};

} // namespace

void bind_loads(Netlist& netlist) {
    std::map<std::string, std::string> bound;
    const auto bind = [&](std::vector<Invocation::Use>& loads) {
        for (Invocation::Use& load : loads) {
            if (!bound.contains(load.target)) bound.emplace(load.target, bound_name(netlist, load.target));
            load.target = bound[load.target];
        }
    };
    bind(netlist.invocation.loads);
    for (Invocation::Test& test : netlist.invocation.tests) bind(test.loads);
}

const MemoryLoads::Parsed& MemoryLoads::parsed(const Invocation::Use& load) const {
    const std::scoped_lock lock(mutex_);
    const std::pair key(load.target, load.given);
    if (!parsed_.contains(key))
        parsed_.emplace(
            key, LoadParser(*design_.map.layout, load.target).parse(design_.netlist.invocation.given[load.given]));
    return parsed_[key];
}

std::vector<std::string> MemoryLoads::warnings() const {
    std::set<std::string> all;
    const auto add = [&](const std::vector<Invocation::Use>& loads) {
        for (const Invocation::Use& load : loads)
            all.insert(parsed(load).warnings.begin(), parsed(load).warnings.end());
    };
    add(design_.netlist.invocation.loads);
    for (const Invocation::Test& test : design_.netlist.invocation.tests) add(test.loads);
    return {all.begin(), all.end()};
}

std::vector<const Element*> MemoryLoads::apply(Image image) const {
    std::vector<const Element*> written;
    const auto apply_all = [&](const std::vector<Invocation::Use>& loads) {
        for (const Invocation::Use& load : loads) {
            for (const auto& [element, first_bit, bits, words] : parsed(load).stretches) {
                write_bits(image, *element, first_bit, words, 0, bits);
                if (written.empty() || written.back() != element) written.push_back(element);
            }
        }
    };
    apply_all(design_.netlist.invocation.loads);
    if (const Invocation::Test* test = design_.netlist.invocation.test_of(instance_of(image))) apply_all(test->loads);
    for (const Element* element : written)
        if (element->is_sparse) image.memory(*element).seal();
    return written;
}

} // namespace replay
