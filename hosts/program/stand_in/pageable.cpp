#include "hosts/program/stand_in/pageable.hpp"

#include "hosts/program/stand_in/arena.hpp"

#include <cinttypes>
#include <fstream>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

namespace replay::program {
namespace {

constexpr Address host_page = 4096;

Vendor::Extent static_data() {
    Vendor::Extent data;
    const auto take_first = [](dl_phdr_info* program, std::size_t /*size*/, void* result) {
        auto& range = *static_cast<Vendor::Extent*>(result);
        for (const Elf64_Phdr& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
            if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
            const Address start = program->dlpi_addr + segment.p_vaddr;
            if (range.size == 0) range.address = start;
            range.size = start + segment.p_memsz - range.address;
        }
        return 1;
    };
    dl_iterate_phdr(take_first, &data);
    return data;
}

/// For each 4 GiB below `end`, whether any of it is readable.
std::vector<bool> readable_parts(Address end) {
    std::ifstream maps("/proc/self/maps");
    if (!maps) throw Error("could not read /proc/self/maps");
    std::vector<bool> parts(end >> 32);
    for (std::string line; std::getline(maps, line);) {
        Address from = 0;
        Address to = 0;
        char right = 0;
        if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %c", &from, &to, &right) != 3 || right != 'r') continue;
        for (Address part = from >> 32; part <= (to - 1) >> 32 && part < parts.size(); ++part) parts[part] = true;
    }
    return parts;
}

} // namespace

bool is_readable(Address address) {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{pointer_to(address), 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

void Pageable::allow() {
    is_allowed_ = true;
    statics_ = static_data();
    does_heap_follow_ = is_readable(statics_.address + statics_.size + host_page - 1);
}

Vendor::Extent Pageable::image() const {
    const Address heap_end = does_heap_follow_ ? address_of(sbrk(0)) : 0;
    return {statics_.address, std::max(statics_.address + statics_.size, heap_end) - statics_.address};
}

bool Pageable::may_hold(Address pointer) const {
    return is_allowed_ && pointer >= host_page && !Arena::holds(pointer) && pinned_.find(pointer) == nullptr &&
           regions_.find(pointer) == nullptr;
}

void Pageable::Search::add(std::string_view bytes) {
    if (!memory_.is_allowed_) return;
    const Vendor::Extent image = memory_.image();
    for (std::size_t at = 0; at + sizeof(Address) <= bytes.size(); at += sizeof(Address)) {
        Address word = 0;
        std::memcpy(&word, &bytes[at], sizeof word);
        if (is_in_range(word, image) && (is_mapped_.empty() || is_mapped_[word >> 32])) [[unlikely]]
            look_at(word);
    }
}

void Pageable::Search::look_at(Address word) {
    constexpr std::size_t most_questions = 512; // They take about as long as reading a large program's map.
    const Address zone = word >> zone_bits;
    if (memory_.own_.contains(zone) || !memory_.may_hold(word) || unreadable_.contains(word / host_page)) return;
    if (is_readable(word)) {
        memory_.own_.insert(zone);
        memory_.unlogged_.push_back(zone);
        if (memory_.recorded_.contains(zone)) memory_.note_reach();
        return;
    }
    unreadable_.insert(word / host_page);
    if (unreadable_.size() == most_questions) is_mapped_ = readable_parts(highest);
}

void Pageable::take_recorded(std::span<const Address> zones) {
    for (const Address zone : zones) {
        recorded_.insert(zone);
        if (own_.contains(zone)) note_reach();
    }
}

std::vector<Address> Pageable::take_unlogged() {
    std::erase_if(unlogged_, [&](Address zone) { return recorded_.contains(zone); });
    return std::exchange(unlogged_, {});
}

} // namespace replay::program
