#include "hosts/program/stand_in/device_output.hpp"

#include "hosts/program/stand_in/agent.hpp"

#include <cstdio>
#include <link.h>
#include <sys/mman.h>

namespace replay::program {
namespace device_output {
namespace {

std::mutex text_mutex;
std::string& text = *new std::string; // Drivers print from their own destructors too.
std::atomic<bool> is_waiting = false;
std::atomic<bool> is_passing = true;
FILE* stream = nullptr;

ssize_t keep(void* /*cookie*/, const char* bytes, std::size_t size) {
    if (is_passing) std::fwrite(bytes, 1, size, stdout);
    const std::scoped_lock lock(text_mutex);
    text.append(bytes, size);
    is_waiting = true;
    return static_cast<ssize_t>(size);
}

/// A library reaches `stdout` through a word of its global offset table, which the loader may have write-protected.
int divert_in(dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    constexpr Address page = 4096;
    const std::string_view name = library->dlpi_name;
    if (name.find("libcuda.so") == name.npos && name.find("libamdhip64.so") == name.npos) return 0;
    std::map<Elf64_Sxword, Address> tags;
    Vendor::Extent guarded;
    for (const Elf64_Phdr& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
        const Address start = library->dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_GNU_RELRO) guarded = {start, (start + segment.p_memsz) / page * page - start};
        if (segment.p_type != PT_DYNAMIC) continue;
        for (const auto* one = static_cast<const Elf64_Dyn*>(pointer_to(start)); one->d_tag != DT_NULL; ++one)
            tags[one->d_tag] = one->d_un.d_ptr;
    }
    const auto* const symbols = static_cast<const Elf64_Sym*>(pointer_to(tags[DT_SYMTAB]));
    const auto* const names = static_cast<const char*>(pointer_to(tags[DT_STRTAB]));
    for (const Elf64_Rela& relocation :
         std::span(static_cast<const Elf64_Rela*>(pointer_to(tags[DT_RELA])), tags[DT_RELASZ] / sizeof(Elf64_Rela))) {
        if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT ||
            std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, "stdout") != 0)
            continue;
        const Address word = library->dlpi_addr + relocation.r_offset;
        if (mprotect(pointer_to(word / page * page), page, PROT_READ | PROT_WRITE) != 0) continue;
        *static_cast<FILE***>(pointer_to(word)) = &stream;
        if (word - guarded.address < guarded.size) mprotect(pointer_to(word / page * page), page, PROT_READ);
    }
    return 0;
}

} // namespace

void divert() {
    if (stream == nullptr) {
        stream = fopencookie(nullptr, "w", {.write = keep});
        std::setvbuf(stream, nullptr, _IONBF, 0);
    }
    dl_iterate_phdr(divert_in, nullptr);
}

void set_passing(bool passes) { is_passing = passes; }
bool has_text() { return is_waiting; }

std::string take() {
    const std::scoped_lock lock(text_mutex);
    is_waiting = false;
    return std::exchange(text, {});
}

} // namespace device_output

/// What comes while skipping is in the log already, and is only compared with that.
void Agent::log_printed() {
    if (!device_output::has_text()) return;
    const std::string text = device_output::take();
    if (is_rehearsing() && player_->is_skipping()) proof_.own_text += text;
    if (player_->is_skipping()) return;
    link_.log(Kind::printed, raw(waits_ + 1), text);
    if (!is_exiting_) unprinted_ += text;
}

void Agent::print() {
    if (unprinted_.empty()) return;
    std::fwrite(unprinted_.data(), 1, unprinted_.size(), stdout);
    unprinted_.clear();
}

/// The text is held back until the program itself waits for the device. A probe or a checkpoint waits too, and would
/// otherwise move it among the host's own lines.
void Agent::note_wait() {
    if (!player_) return;
    log_printed();
    check_for_writes();
    player_->find_printed(++waits_);
    print();
}

int Agent::wait(RealCall real) {
    const int result = real();
    const Lock held = lock();
    note_wait();
    return result;
}

} // namespace replay::program
