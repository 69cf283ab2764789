// The machine's readers of formats and of text, which a design may give anything that it has read.
#include "kernels/machine/host.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace replay::machine {
namespace {

/// A machine with a heap and nothing else.
class Bench final : Platform {
public:
    Bench() {
        tables_.arena = word::senses + (4 - word::senses % 4);
        tables_.dense_words = page_words;
        m.own(word::top) = tables_.arena;
    }

    u32 string(std::string_view text) {
        for (const char letter : text) put(m, letter);
        return take_string(m);
    }

    /// Every operand has 64 bits.
    std::vector<u32> run(Builtin builtin, u32 width, const std::vector<u64>& numbers) {
        std::vector<u32> frame;
        std::vector<Operand> operands;
        for (const u64 number : numbers) {
            operands.push_back({u32(frame.size()), 64});
            frame.insert(frame.end(), {u32(number), u32(number >> 32)});
        }
        std::vector<u32> result(words_of(width));
        run_builtin(m, {builtin, {result.data(), width}, frame.data(), operands.data(), u32(operands.size())});
        return result;
    }

private:
    u32* heap_page(u32 number) override { return pages_[number].data(); }
    u32 read_sparse(u32, u64) override { return 0; }
    void write_sparse(u32, u64, u32, u32) override {}
    bool clear_sparse(u32) override { return true; }
    u64 free_pages() override { return UINT64_MAX; }
    const u32* logged(u64 /*position*/, u32 /*count*/) override { return nullptr; }
    bool emit(u32, const u32*) override { return false; }

    Tables tables_{};
    std::array<u32, page_words> image_{};
    std::map<u32, std::array<u32, page_words>> pages_;

public:
    Machine m{*this, image_.data(), reinterpret_cast<const u32*>(&tables_)};
};

} // namespace
} // namespace replay::machine

namespace replay::fuzz {

/// The first line is the format, and the rest is the input.
void test_format(std::string_view text) {
    using namespace machine;
    Bench bench;
    Machine& m = bench.m;
    const std::size_t end = std::min(text.find('\n'), text.size());
    // The library's words keep both alive.
    const u32 format = m.own(library_word::time_suffix) = bench.string(text.substr(0, end));
    const u32 input = m.own(library_word::plusargs) = bench.string(text.substr(std::min(end + 1, text.size())));
    const auto kind = [](Kind each) { return u64(each); };

    const std::vector scanned = bench.run(Builtin::scan, 8 * 32,
                                          {kind(Kind::string), input, format, input, 6, kind(Kind::bits), 70,
                                           kind(Kind::real), 64, kind(Kind::string), 32, kind(Kind::signed_bits), 3});
    require(i32(scanned[0]) >= -1 && i32(scanned[0]) <= 4, "no more values are read than there are");
    require(scanned[3] < 1 << 6 && scanned[7] < 1 << 3, "a value fits its variable");
    for (const Kind each : {Kind::bits, Kind::real, Kind::string})
        bench.run(Builtin::value_plusarg, 96, {format, kind(each)});
    for (const char letter : {'b', 'd', 'f'}) bench.run(Builtin::parse, 64, {input, u64(letter)});
    require(text_length(m) == 0, "reading leaves no text");

    const u64 number = scanned[1] | u64(scanned[2]) << 32;
    bench.run(Builtin::put_format, 0,
              {format, input, 6, kind(Kind::signed_bits), number, kind(Kind::real), number, kind(Kind::string), input});
    require(!m.has_failed, "no format fails the machine");
}

} // namespace replay::fuzz
