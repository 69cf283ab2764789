#pragma once

#include "kernels/emit/kernel.hpp"
#include "kernels/page_tables.hpp"

namespace replay {

/// A ROM on the host whose shared pages are those of the temporary file that holds spilled Pages. So all engines have
/// one set of pages between them, and each takes memory only for what it has read since it last rested.
///
///   the kernel's ROM | leaves, and copies of the other pages | the file of pages
class MappedRom {
public:
    /// The memories must be sealed, and outlive it. Throws Error if TMPDIR has no room.
    MappedRom(const kernels::Kernel& kernel, const kernels::PageTables& tables, std::span<const SparseMemory> memories);

    const Word* words() const { return static_cast<const Word*>(mapping_.get()); }
    std::size_t copied_pages() const { return copied_pages_; }
    void rest() const;

private:
    std::shared_ptr<void> mapping_;
    std::size_t bytes_ = 0;
    std::size_t copied_pages_ = 0;
};

} // namespace replay
