#include "hosts/program/stand_in/modules.hpp"

#include "models/program/fat_binary.hpp"

#include <algorithm>
#include <elf.h>
#include <fstream>
#include <sstream>

namespace replay::program {
namespace {

template <typename T>
T value_at(const char* place) {
    T value;
    std::memcpy(&value, place, sizeof value);
    return value;
}

bool starts_with(const char* image, std::string_view start) {
    return std::strncmp(image, start.data(), start.size()) == 0;
}

/// A driver is given no size with an image, which has to tell its own.
std::size_t size_of_image(const char* image) {
    if (starts_with(image, ELFMAG)) {
        const auto header = value_at<Elf64_Ehdr>(image);
        const auto section = [&](std::size_t i) {
            return value_at<Elf64_Shdr>(image + header.e_shoff + i * sizeof(Elf64_Shdr));
        };
        const std::size_t count = header.e_shnum != 0 || header.e_shoff == 0 ? header.e_shnum : section(0).sh_size;
        return header.e_shoff + count * sizeof(Elf64_Shdr);
    }
    if (starts_with(image, bundle_magic)) {
        std::size_t end = 0;
        const char* entry = image + bundle_magic.size() + 8;
        for (auto left = value_at<std::uint64_t>(entry - 8); left > 0; --left) {
            const auto [offset, size, name_size] = value_at<std::array<std::uint64_t, 3>>(entry);
            end = std::max(end, offset + size);
            entry += 24 + name_size;
        }
        return end;
    }
    if (starts_with(image, compressed_bundle_magic)) {
        const auto version = value_at<std::uint16_t>(image + 4); // The first has no size.
        return version >= 3   ? value_at<std::uint64_t>(image + 8)
               : version == 2 ? value_at<std::uint32_t>(image + 8)
                              : 0;
    }
    if (const auto fat = value_at<FatHeader>(image); fat.magic == FatHeader::expected_magic)
        return fat.header_size + fat.size;
    return std::strlen(image);
}

/// Of a fat binary, only the entry that the driver would choose: machine code for this family, or else PTX.
/// `is_sure` becomes false if the driver may choose another, as of sm_90 and sm_90a, whose kernels can differ in full.
std::string_view part_to_examine(const char* image, const std::string& architecture, bool& is_sure) {
    const std::string_view all(image, size_of_image(image));
    if (all.size() < sizeof(FatHeader) || value_at<std::uint32_t>(image) != FatHeader::expected_magic) return all;
    const auto ours = static_cast<std::uint32_t>(std::atoi(architecture.c_str() + 3));
    std::string_view best;
    std::tuple<bool, bool, std::uint32_t> best_rank;
    for (Cursor cursor(all.substr(value_at<FatHeader>(image).header_size)); cursor.rest().size() >= sizeof(FatEntry);) {
        const auto entry = Cursor(cursor).take<FatEntry>();
        if (entry.header_size == 0) break;
        const std::string_view bytes = cursor.bytes(entry.header_size + entry.size);
        const bool runs =
            entry.architecture <= ours && (entry.kind == FatEntry::ptx || entry.architecture / 10 == ours / 10);
        const std::tuple rank(runs, entry.kind == FatEntry::elf, entry.architecture);
        if ((entry.kind != FatEntry::ptx && entry.kind != FatEntry::elf) || rank < best_rank) continue;
        is_sure = runs && (best.empty() || rank != best_rank);
        best = bytes;
        best_rank = rank;
    }
    return best;
}

} // namespace

Kernel::Kernel(std::string name, std::vector<Parameter> all)
    : id(digest_of(name, digest_of(raw(all)))), mangled(std::move(name)), parameters(std::move(all)),
      signature(mangled, parameters),
      is_delay(signature.name.starts_with("stream_executor::") && signature.name.ends_with("DelayKernel")) {
    for (const Parameter& one : parameters)
        argument_bytes = std::max<std::size_t>(argument_bytes, one.offset + one.size);
}

void Modules::add(void* module, const void* image, bool lasts) {
    const auto added = std::make_shared<Module>(Module{.handle = module, .image = static_cast<const char*>(image)});
    if (const auto magic = value_at<std::uint32_t>(added->image);
        magic == FatWrapper::cuda_magic || magic == FatWrapper::hip_magic)
        added->image = value_at<FatWrapper>(added->image).image;
    if (!lasts) added->image = added->copy.assign(added->image, size_of_image(added->image)).append(64, '\0').c_str();
    modules_[module] = added;
}

void Modules::add_file(void* module, const char* path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path).rdbuf();
    add(module, bytes.str().append(sizeof(FatHeader), '\0').c_str(), false);
}

void Modules::add_alias(void* alias, void* module) {
    if (const auto found = modules_.find(module); found != modules_.end())
        modules_[alias] = std::shared_ptr(found->second);
}

void Modules::add_limit(void* module, std::string reason) {
    if (const auto found = modules_.find(module); found != modules_.end()) found->second->limit = std::move(reason);
}

void Modules::add_kernel(void* kernel, void* module, const char* name) {
    const auto found = modules_.find(module);
    Handle added{.module = found != modules_.end() ? found->second : nullptr, .name = name};
    Handle& known = kernels_[kernel];
    if (known.module != added.module || known.name != added.name) known = std::move(added);
}

void Modules::add_kernel_alias(void* alias, void* kernel) {
    const auto found = kernels_.find(kernel);
    if (found == kernels_.end()) return;
    const Handle& known = found->second;
    add_kernel(alias, known.module ? known.module->handle : nullptr, std::string(known.name).c_str());
}

std::vector<Address> Modules::remove(void* module) {
    const auto found = modules_.find(module);
    if (found == modules_.end()) return {};
    const std::shared_ptr<Module> gone = found->second;
    modules_.erase(found);
    if (gone.use_count() > 1) {
        std::erase_if(modules_, [&](const auto& one) { return one.second == gone; });
        std::erase_if(kernels_, [&](const auto& one) { return one.second.module == gone; });
    }
    return gone->variables;
}

void Modules::forget_variables() {
    for (const auto& [handle, module] : modules_) {
        module->has_variables = false;
        module->variables.clear();
    }
    for (auto& [handle, known] : kernels_) known.kernel.reset();
}

void Modules::examine(Module& module, Link& link, const std::string& architecture, const Found& found) try {
    module.is_examined = true;
    if (!module.limit.empty()) found.limit(module.limit);
    bool is_sure = true;
    const std::string answer = link.ask(Kind::examine, part_to_examine(module.image, architecture, is_sure));
    std::string().swap(module.copy);
    Cursor cursor(answer);
    for (auto left = cursor.take<std::uint64_t>(); left > 0; --left) {
        const auto head = cursor.take<ExaminedKernel>();
        Examined kernel{.code = head.code,
                        .parameters = cursor.take<Parameter>(head.parameters),
                        .loads = cursor.take<Parameter>(head.loads),
                        .is_sure = is_sure};
        if (head.has_loads == 0 || !is_sure) kernel.loads.reset();
        if (head.has_parameters == 0) kernel.parameters.reset();
        module.kernels[std::string(cursor.bytes(head.name_size))] = std::move(kernel);
    }
    const auto text = [&] { return std::string(cursor.bytes(cursor.rest().find('\0') + 1).data()); };
    if (const std::string limit = text(); !limit.empty()) found.limit(limit);
    while (!cursor.rest().empty()) module.variable_names.push_back(text());
} catch (const Error& error) {
    found.limit(std::format("loads device code whose variables cannot be found, as {}", error.what()));
}

void Modules::add_variable(void* module, const std::string& name, Vendor::Extent range, const Found& found) {
    if (const auto known = modules_.find(module); known != modules_.end()) {
        if (std::ranges::count(known->second->variables, range.address) > 0) return;
        known->second->variables.push_back(range.address);
    }
    found.variable(name, range);
}

Kernel* Modules::kernel(void* handle, Link& link, const std::string& architecture, const Found& found) {
    Handle& known = kernels_[handle];
    if (known.kernel) return known.kernel.get();
    if (known.name.empty()) known.name = vendor_.kernel_name(handle);
    if (known.name.empty()) return nullptr;
    for (auto other = kernels_.begin(); !known.module && other != kernels_.end(); ++other) {
        if (other->second.module && other->second.name == known.name && vendor_.is_function_of(handle, other->first))
            known.module = other->second.module;
    }

    Examined examined;
    if (Module* module = known.module.get()) {
        if (!module->is_examined) examine(*module, link, architecture, found);
        if (!std::exchange(module->has_variables, true)) {
            for (const std::string& name : module->variable_names)
                if (const auto range = vendor_.variable(module->handle, name))
                    add_variable(module->handle, name, *range, found);
        }
        examined = module->kernels[known.name];
    }
    if (!examined.parameters) examined.parameters = vendor_.parameters(handle);
    if (!examined.parameters) found.limit("runs on a driver that does not describe its kernels' parameters");
    known.kernel = std::make_unique<Kernel>(known.name, examined.parameters.value_or(std::vector<Parameter>()));
    known.kernel->code = examined.code;
    if (examined.is_sure) known.kernel->followed.emplace(known.name, examined.code);
    if (examined.loads) known.kernel->is_loaded = bytes_within(*examined.loads, known.kernel->argument_bytes);
    return known.kernel.get();
}

} // namespace replay::program
