#include "hosts/program/explain.hpp"

#include "support/process.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <sstream>

namespace replay::program {

namespace {

/// The recorded names up to a call. It adds the allocations to `made`, as the stand-in logs none while it skips.
Names names_up_to(const MismatchHead& head, const Recording& recording, Names& made) {
    Names recorded;
    Recording::Reader reader(recording);
    std::uint64_t launches = 0;
    for (Entry entry; launches <= head.launches && reader.next(entry);) {
        if (entry.kind != Kind::release) recorded.take(entry);
        if (entry.kind == Kind::allocate) made.take(entry);
        if (entry.kind == Kind::launch && entry.head<Call>().result == 0) ++launches;
    }
    return recorded;
}

std::string moment_of(const MismatchHead& head) {
    return head.made == Kind::launch ? std::format("at launch {}", head.launches + 1)
                                     : std::format("after launch {}", head.launches);
}

std::string cause_text(Cause cause) {
    return cause == Cause::host_memory ? "the host's memory that kernels read in place has other bytes than it had"
                                       : "kernels may use host memory in place, of which the recording has no digest";
}

std::string evidence_text(const Evidence& evidence, Cause cause) {
    if (evidence.what == Evidence::not_rehearsed && cause != Cause::call)
        return "the GPU's work up to there has been skipped, so that cannot be tested\n"
               "if `replay verify` finds no difference it has no effect; then add --structs trust";
    if (evidence.what == Evidence::not_rehearsed)
        return "the GPU may read those bytes, and its work up to there has been skipped, so they cannot be tested\n"
               "if `replay verify` finds no difference they are only padding; then add --structs sample";
    const char* const result = evidence.what == Evidence::download ? "a download"
                               : evidence.what == Evidence::memory ? "the device's memory"
                                                                   : "what kernels have printed";
    return std::format(
        "the GPU's work was done again, and after launch {} {} is not as recorded; {} had other bytes, "
        "from this one on\n"
        "`replay bisect` tells whether one of them or a race is the cause; for a race, add --structs sample",
        evidence.launches, result, counted(evidence.calls, "call"));
}

} // namespace

std::string doubt_text(const Entry& doubt, const Recording& recording) {
    constexpr std::size_t longest = 60;
    Cursor cursor(doubt.bytes);
    const auto head = cursor.take<MismatchHead>();
    if (head.cause != Cause::call)
        return std::format("{}, {}; so the GPU's work is done again and compared wherever that is so", moment_of(head),
                           cause_text(head.cause));
    Names made;
    const std::string call =
        names_up_to(head, recording, made).describe({head.recorded, std::string(cursor.bytes(head.recorded_size))});
    return std::format("{}, {} has other bytes than it had, which the GPU may read; so the GPU's work is done again "
                       "and compared wherever that happens. --structs sample is faster, but proves less",
                       moment_of(head), call.substr(0, std::min(call.find('<'), longest)));
}

std::string mismatch_text(const Entry& mismatch, const Recording& recording, Names made) {
    Cursor cursor(mismatch.bytes);
    const auto head = cursor.take<MismatchHead>();
    const Names recorded = names_up_to(head, recording, made);
    const Entry before{head.recorded, std::string(cursor.bytes(head.recorded_size))};
    const Entry now{head.made, std::string(cursor.rest())};
    const std::string was = recorded.describe(before);
    const std::string is = made.describe(now);
    std::string how;
    if (was == is && now.kind == Kind::upload) how = ", with other bytes";
    if (was == is && now.kind == Kind::turn) how = ", with other settings";
    if (was == is && now.kind == Kind::allocate)
        how = std::format(", at {:#x} and not {:#x}", now.head<Region>().address, before.head<Region>().address);
    if (head.cause != Cause::call) {
        how = '\n' + cause_text(head.cause);
    } else if (was == is && now.kind == Kind::launch) {
        // The stand-in has evened out the bytes that it knows for padding.
        const auto [a, b] = std::ranges::mismatch(before.tail<Launch>(), now.tail<Launch>());
        const auto at = static_cast<std::size_t>(a - before.tail<Launch>().begin());
        how = before.head<Launch>().code != now.head<Launch>().code ? ", with other machine code"
              : at == before.tail<Launch>().size()
                  ? ", with other arguments"
                  : std::format(", with other bytes in argument {}", made.signature_of(now).argument_at(at));
        if (before.head<Launch>().code == now.head<Launch>().code &&
            before.head<Call>().identity == now.head<Call>().identity && head.evidence.what == Evidence::plain)
            how += "\nif you know that those are only padding, add --structs trust";
    }
    if (head.evidence.what != Evidence::plain) how += '\n' + evidence_text(head.evidence, head.cause);
    return std::format("{}, the program does not do what it did when it was recorded\n  then: {}\n  now:  {}{}",
                       moment_of(head), was, is, how);
}

std::vector<SourceLine> places_of_site(const std::string& site, const std::string& kernel) {
    constexpr std::size_t most = 5;
    std::vector<SourceLine> places;
    std::istringstream frames(site);
    std::string frame;
    if (std::getline(frames, frame); !frame.empty()) return {SourceLine::parse(frame)};
    const std::string stub = kernel.substr(0, kernel.find('<'));
    const auto is_plumbing = [&](const std::string& function, const std::string& place) {
        const auto has = [](const std::string& text, std::string_view part) {
            return text.find(part) != std::string::npos;
        };
        return function == "??" || has(function, "__device_stub") || has(function, "LaunchKernel") ||
               has(function, "GraphLaunch") || has(function, "cudart") || has(place, "/include/thrust/") ||
               has(place, "/include/crt/") || has(place, ".stub.c:") || has(place, "/include/cub/") ||
               has(place, "/include/cccl/") || has(function, stub + '(') || has(function, stub + '<') ||
               function == stub;
    };
    while (places.size() < most && std::getline(frames, frame)) {
        const std::string file = frame.substr(0, frame.rfind(' '));
        const std::string offset = frame.substr(file.size() + 1);
        const std::string name = std::filesystem::path(file).filename();
        if (name.starts_with("libcudart")) continue;
        if (name.starts_with("libc.so")) break;
        if (!find_program("addr2line")) return {{std::format("{}+{}", name, offset)}};
        std::istringstream lines(run_process({"addr2line", "-fCi", "-e", file, offset}).output);
        for (std::string function, place; std::getline(lines, function) && std::getline(lines, place);) {
            if (is_plumbing(function, place)) continue;
            const SourceLine line = SourceLine::parse(place.substr(0, place.find(" (discriminator")));
            places.push_back(line.line != 0
                                 ? line
                                 : SourceLine{std::format("{} in {}", function.substr(0, function.find('(')), name)});
        }
    }
    return places;
}

} // namespace replay::program
