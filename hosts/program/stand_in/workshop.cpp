#include "hosts/program/stand_in/workshop.hpp"

#include <algorithm>
#include <bit>

namespace replay::program {

const Region* Regions::find(Address address) const {
    auto found = all_.upper_bound(address);
    if (found == all_.begin()) return nullptr;
    --found;
    return address - found->first < found->second.size ? &found->second : nullptr;
}

std::size_t Scratch::grow(std::size_t size) {
    if (size <= size_) return size_;
    std::size_t wanted = size + size / 4;
    if (!is_pinned_) {
        std::size_t free = 0;
        std::size_t total = 0;
        require(api_.memory_info(&free, &total), "ask for the free memory");
        wanted = std::min(wanted, (free + size_) / 2);
        if (wanted <= size_) return size_;
    }
    release();
    if (is_pinned_)
        require(api_.allocate_pinned(&memory_, wanted, 0), "pin host memory");
    else if (api_.allocate(&memory_, wanted) != 0)
        return 0;
    return size_ = wanted;
}

void Scratch::release() {
    if (size_ > 0) (is_pinned_ ? api_.free_pinned : api_.free)(memory_);
    size_ = 0;
}

void* Workshop::stream() {
    if (stream_ == nullptr) require(api_.create_stream(&stream_, native::stream_non_blocking), "create a stream");
    return stream_;
}

void Workshop::prepare() {
    if (kernels_[1] != nullptr) return;
    code_ = link_.ask(Kind::compile, {});
    void* module = nullptr;
    require(api_.load_module(&module, code_.data()), "load the stand-in's kernels");
    require(api_.get_function(kernels_.data(), module, "replay_compare"), "find the stand-in's kernels");
    require(api_.get_function(&kernels_[1], module, "replay_copy"), "find the stand-in's kernels");
    tables_.grow(1 << 20);
}

int Workshop::try_zero(Vendor::Extent range) {
    const int result = api_.fill(pointer_to(range.address), 0, range.size, stream());
    return result != 0 ? result : api_.synchronize(stream());
}

void Workshop::upload(Address to, std::string_view bytes) {
    require(api_.upload(pointer_to(to), bytes.data(), bytes.size(), stream()), "copy to the device");
    require(api_.synchronize(stream()), "copy to the device");
}

void Workshop::download(std::span<const Vendor::Extent> ranges, const std::function<void(std::string_view)>& visit) {
    constexpr std::size_t batch_bytes = 4 << 20;
    while (!ranges.empty()) {
        const std::size_t room = staging_.grow(std::max(batch_bytes, ranges[0].size));
        std::vector<std::string_view> batch;
        for (std::size_t used = 0; !ranges.empty() && used + ranges[0].size <= room; ranges = ranges.subspan(1)) {
            void* const to = pointer_to(staging_.address() + used);
            require(api_.download(to, pointer_to(ranges[0].address), ranges[0].size, stream()), "copy from the device");
            batch.emplace_back(static_cast<const char*>(to), ranges[0].size);
            used += ranges[0].size;
        }
        require(api_.synchronize(stream()), "copy from the device");
        std::ranges::for_each(batch, visit);
    }
}

std::string Workshop::download(Vendor::Extent range) {
    std::vector<Vendor::Extent> parts;
    for (std::size_t at = 0; at < range.size; at += chunk_bytes)
        parts.push_back({range.address + at, std::min(chunk_bytes, range.size - at)});
    std::string bytes;
    download(parts, [&](std::string_view part) { bytes += part; });
    return bytes;
}

std::span<const device::Summary> Workshop::run(std::size_t kernel, std::span<const device::Span> spans) {
    if (spans.empty()) return {};
    prepare();
    tables_.grow(spans.size() * (sizeof(device::Span) + sizeof(device::Summary)));
    auto* const table = static_cast<device::Span*>(pointer_to(tables_.address()));
    device::Job job{table, reinterpret_cast<device::Summary*>(std::ranges::copy(spans, table).out)};
    void* argument = &job;
    const std::uint32_t largest = std::ranges::max(spans, {}, &device::Span::size).size;
    const std::uint32_t threads = std::clamp(std::bit_ceil(largest / 256), 64U, 1024U);
    require(api_.launch(kernels_.at(kernel), static_cast<unsigned>(spans.size()), 1, 1, threads, 1, 1, 0, stream(),
                        &argument, nullptr),
            "launch the stand-in's kernel");
    require(api_.synchronize(stream()), "read the program's memory");
    return {job.summaries, spans.size()};
}

std::vector<ScannedChunk> Workshop::scan(const Regions& regions) {
    std::vector<ScannedChunk> chunks;
    std::vector<device::Span> spans;
    for (const auto& [address, region] : regions.all()) {
        for (std::uint64_t offset = 0; offset < region.size; offset += chunk_bytes) {
            const auto size = static_cast<std::uint32_t>(std::min(chunk_bytes, region.size - offset));
            chunks.push_back({.place = {region.key, offset}, .address = address + offset, .size = size});
            spans.push_back({.address = address + offset, .offset = offset, .size = size});
        }
    }
    const std::span<const device::Summary> summaries = compare(spans);
    for (std::size_t i = 0; i < chunks.size(); ++i) {
        chunks[i].is_zero = summaries[i].first == device::nowhere;
        chunks[i].digest = {summaries[i].digest, summaries[i].check};
    }
    return chunks;
}

std::vector<RegionDigest> digests_of(std::span<const ScannedChunk> chunks) {
    std::vector<RegionDigest> digests;
    for (const ScannedChunk& chunk : chunks) {
        if (chunk.is_zero) continue;
        if (digests.empty() || digests.back().key != chunk.place.region) digests.push_back({.key = chunk.place.region});
        digests.back().digest += chunk.digest[0];
    }
    return digests;
}

void log_state(Link& link, State state, std::span<const ScannedChunk> chunks) {
    link.log(Kind::state, raw(state), raw(digests_of(chunks)));
}

} // namespace replay::program
