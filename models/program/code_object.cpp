#include "models/program/code_object.hpp"

#include "models/program/fat_binary.hpp"
#include "models/program/sass.hpp"
#include "support/compression.hpp"
#include "support/digest.hpp"
#include "support/text/json.hpp"

#include <elf.h>
#include <lz4.h>

namespace replay::program {
namespace {

constexpr std::size_t largest_code = std::size_t{1} << 31;
constexpr const char* uses_heap = "allocates memory inside its kernels";
constexpr const char* uses_managed = "uses managed memory";

Cursor from(std::string_view bytes, std::uint64_t offset) {
    Cursor cursor(bytes);
    cursor.bytes(offset);
    return cursor;
}

std::string text_at(std::string_view table, std::uint64_t offset) {
    const std::string_view rest = from(table, offset).rest();
    return std::string(rest.substr(0, rest.find('\0')));
}

/// Compilers add strings, tables of virtual functions, and an empty object for each tag of the standard library.
bool is_programs_own(const std::string& name, std::uint64_t size) {
    if (size == 0 || name.empty() || name.ends_with(".kd")) return false;
    if (size == 1 && name.find("_INTERNAL_") != std::string::npos && name.find("cuda") != std::string::npos)
        return false;
    return std::ranges::none_of(std::array{"$", ".", "_ZTV", "__unnamed_", "__hip_cuid_", "__cudart_"},
                                [&](const char* start) { return name.starts_with(start); });
}

/// AMD describes its kernels in MessagePack, in a note.
void read_amd_notes(std::string_view notes, CodeObject& object) {
    constexpr std::uint32_t metadata = 32;
    const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
    for (Cursor cursor(notes); !cursor.rest().empty();) {
        const auto note = cursor.take<Elf64_Nhdr>();
        cursor.bytes(padded(note.n_namesz));
        const std::string_view content = cursor.bytes(padded(note.n_descsz)).substr(0, note.n_descsz);
        if (note.n_type != metadata) continue;
        const Json all = Json::from_msgpack(content, false);
        for (const Json& described : all.at("amdhsa.kernels")) {
            CodeObject::Kernel& kernel = object.kernels[described.at(".name")];
            kernel.has_parameters = true;
            for (const Json& argument : described.value(".args", Json::array())) {
                if (!argument.at(".value_kind").get<std::string>().starts_with("hidden_"))
                    kernel.parameters.push_back({argument.at(".offset"), argument.at(".size")});
            }
        }
    }
}

CodeObject read_elf(std::string_view file) {
    constexpr unsigned cuda_object = 13;
    constexpr unsigned cuda_managed = 4;
    const auto header = Cursor(file).take<Elf64_Ehdr>();
    Cursor table = from(file, header.e_shoff);
    const auto first = Cursor(table).take<Elf64_Shdr>(); // It has the numbers that are too large for the header.
    const auto sections = table.take<Elf64_Shdr>(header.e_shnum != 0 ? header.e_shnum : first.sh_size);
    const auto content = [&](std::size_t index) {
        if (index >= sections.size()) throw Error("it has no section {}", index);
        return from(file, sections[index].sh_offset).bytes(sections[index].sh_size);
    };
    const std::string_view names = content(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link);

    CodeObject object;
    const auto read_symbol = [&](const Elf64_Sym& symbol, std::string name) {
        if (name == "malloc" && symbol.st_shndx == SHN_UNDEF && header.e_machine == EM_CUDA) object.limit = uses_heap;
        if (name == "__ockl_dm_alloc") object.limit = uses_heap;
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections.size()) return;
        const Elf64_Shdr& section = sections[symbol.st_shndx];
        const std::string place = text_at(names, section.sh_name);
        const unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC && section.sh_type == SHT_PROGBITS) {
            const std::string_view code = from(content(symbol.st_shndx), symbol.st_value - section.sh_addr).rest();
            object.kernels[name].code = Digest::of(code.substr(0, symbol.st_size)).low;
        }
        const bool holds_variables = header.e_machine == EM_AMDGPU
                                         ? (section.sh_flags & SHF_ALLOC) != 0
                                         : place.starts_with(".nv.global") || place == ".nv.constant3";
        if (header.e_machine == EM_CUDA && holds_variables && (symbol.st_other & cuda_managed) != 0)
            object.limit = uses_managed;
        if ((type == STT_OBJECT || type == cuda_object) && holds_variables && is_programs_own(name, symbol.st_size))
            object.variables.push_back(std::move(name));
    };
    std::map<std::string, std::size_t> by_name;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (header.e_machine == EM_CUDA) by_name[text_at(names, sections[i].sh_name)] = i;
        if (sections[i].sh_type == SHT_NOTE && header.e_machine == EM_AMDGPU) read_amd_notes(content(i), object);
        if (sections[i].sh_type != SHT_SYMTAB) continue;
        for (const Elf64_Sym& symbol : Cursor(content(i)).take_all<Elf64_Sym>())
            read_symbol(symbol, text_at(content(sections[i].sh_link), symbol.st_name));
    }
    for (auto& [name, kernel] : object.kernels) {
        const auto text = by_name.find(".text." + name);
        const auto info = by_name.find(".nv.info." + name);
        if (text == by_name.end() || info == by_name.end()) continue;
        kernel.text = content(text->second);
        kernel.base = sass::parameter_base(content(info->second));
        kernel.loads = loads_of_sass(kernel.text, kernel.base);
    }
    return object;
}

/// A declaration starts a line, as in `.visible .global .align 4 .b8 table[16] = {`.
CodeObject read_ptx(std::string_view text) {
    if (text.find(".version") == std::string_view::npos) throw Error("it is of an unknown format");
    CodeObject object;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        std::string_view line = text.substr(start, end - start);
        for (const std::string_view linkage : {".visible ", ".weak ", ".common "})
            if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
        const std::string_view declared = line.substr(0, std::min(line.find_first_of("[;"), line.find(" =")));
        const std::string name(declared.substr(declared.find_last_of(" \t") + 1));
        if (line.starts_with(".global ") || line.starts_with(".const ")) {
            if (line.find(".attribute(.managed)") != std::string_view::npos) object.limit = uses_managed;
            if (is_programs_own(name, line.ends_with("[1];") ? 1 : 2)) object.variables.push_back(name);
        } else if (line.starts_with(".entry ")) {
            const std::string_view body = text.substr(start, text.find("\n}", start) - start);
            // Inline assembly may close a block at the start of a line too.
            const std::size_t next = text.find(".entry ", start + body.size());
            object.kernels[name.substr(0, name.find('('))] = {.code = Digest::of(body).low,
                                                              .loads = loads_of_ptx(text.substr(start, next - start))};
        } else if (line.starts_with(".extern .func") && name == "malloc") {
            object.limit = uses_heap;
        }
    }
    return object;
}

CodeObject read_plain(std::string_view code) { return code.starts_with(ELFMAG) ? read_elf(code) : read_ptx(code); }

std::string unzstd(std::string_view frame) {
    std::optional<std::string> plain = decompress(frame, largest_code);
    if (!plain) throw Error("it cannot be decompressed");
    return std::move(*plain);
}

CodeObject read_fat_entry(std::string_view image) {
    const auto entry = Cursor(image).take<FatEntry>();
    Cursor body = from(image, entry.header_size);
    if ((entry.flags & FatEntry::zstd) != 0) return read_plain(unzstd(body.bytes(entry.compressed_size)));
    if ((entry.flags & FatEntry::lz4) == 0) return read_plain(body.rest());
    const std::string_view packed = body.bytes(entry.compressed_size);
    constexpr std::uint64_t best_ratio = 256;
    std::string plain(std::min({entry.plain_size, packed.size() * best_ratio, largest_code - 1}), '\0');
    if (LZ4_decompress_safe(packed.data(), plain.data(), static_cast<int>(packed.size()),
                            static_cast<int>(plain.size())) < 0)
        throw Error("it cannot be decompressed");
    return read_plain(plain);
}

/// The code for any other AMD GPU has the same kernels and variables, so it serves if none is for this one.
CodeObject read_bundle(std::string_view bundle, std::string_view architecture) {
    Cursor cursor = from(bundle, bundle_magic.size());
    std::string_view chosen;
    for (auto left = cursor.take<std::uint64_t>(); left > 0; --left) {
        const auto [offset, size, name_size] = cursor.take<std::array<std::uint64_t, 3>>();
        const bool is_ours = cursor.bytes(name_size).find(architecture) != std::string_view::npos;
        if (size > 0 && (is_ours || chosen.empty())) chosen = from(bundle, offset).bytes(size);
    }
    return read_elf(chosen);
}

} // namespace

CodeObject read_code_object(std::string_view image, std::string_view architecture) try {
    if (image.starts_with(bundle_magic)) return read_bundle(image, architecture);
    if (image.starts_with(compressed_bundle_magic)) {
        const std::size_t header_size = from(image, 4).take<std::uint16_t>() >= 3 ? 32 : 24;
        return read_bundle(unzstd(from(image, header_size).rest()), architecture);
    }
    const auto kind = Cursor(image).take<std::uint16_t>();
    return kind == FatEntry::ptx || kind == FatEntry::elf ? read_fat_entry(image) : read_plain(image);
} catch (const Json::exception& error) {
    throw Error("its description of its kernels is not valid: {}", error.what());
}

} // namespace replay::program
