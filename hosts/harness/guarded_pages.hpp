#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace replay {

/// Zeros that take no memory until they are touched. Some of them can be closed, so that the next access faults.
class GuardedPages {
public:
    static constexpr std::size_t page_bytes = 4096;

    /// `on_fault` gets the offset of such an access, within the handler of the signal. It must open that page.
    explicit GuardedPages(std::size_t bytes, std::function<void(std::size_t)> on_fault = {});
    ~GuardedPages();
    GuardedPages(const GuardedPages&) = delete;
    GuardedPages& operator=(const GuardedPages&) = delete;

    std::byte* data() const { return bytes_.data(); }
    /// From the start of a page.
    void open(std::size_t offset, std::size_t size);
    void close();

private:
    static void catch_faults();

    std::span<std::byte> bytes_;
    std::function<void(std::size_t)> on_fault_;
};

} // namespace replay
