#include "frontend/config/setting.hpp"

#include "support/text/literals.hpp"
#include "support/text/numbers.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <cstdlib>

namespace replay {
namespace {

std::string read_named(const Setting& name, const InputKind& kind, decltype(&read_input_bytes) read) {
    const std::filesystem::path file = name.path();
    try {
        return read(file, kind);
    } catch (const Error& cause) {
        name.fail("{}", cause.what());
    }
}

/// TOML has rounded a real to a double, which is sure to keep only 15 digits.
void require_exact(const Setting& value) {
    if (value.kind != Setting::Kind::real) return;
    std::string digits = value.literal.substr(0, value.literal.find('e'));
    std::erase_if(digits, [](char letter) { return letter == '.' || letter == '-'; });
    if (digits.find_last_not_of('0') + 1 > 15)
        value.fail("'{}' has more digits than a real number keeps; write it in quotes", value.key);
}

} // namespace

const std::vector<Setting>& Setting::members() const {
    if (kind != Kind::table) fail("'{}' must be a table", key);
    return children;
}

void Setting::allow(std::span<const std::string_view> keys) const {
    for (const Setting& member : members()) {
        if (std::ranges::find(keys, member.key) != keys.end()) continue;
        member.fail("unknown key '{}'{}{}", member.key, key.empty() ? "" : " in [" + key + "]",
                    suggestion(member.key, keys));
    }
}

const Setting* Setting::find(std::string_view name) const {
    const auto member = std::ranges::find(members(), name, &Setting::key);
    return member == children.end() ? nullptr : &*member;
}

const Setting& Setting::at(std::string_view name) const {
    const Setting* member = find(name);
    if (member == nullptr && key.empty()) fail("the table [{}] is missing", name);
    if (member == nullptr) fail("[{}] needs the key '{}'", key, name);
    return *member;
}

std::span<const Setting> Setting::items() const { return kind == Kind::list ? children : std::span(this, 1); }

std::span<const Setting> Setting::items(std::string_view name) const {
    const Setting* member = find(name);
    return member == nullptr ? std::span<const Setting>() : member->items();
}

const std::string& Setting::text() const {
    if (kind != Kind::text) fail("'{}' must be text in quotes", key);
    return literal;
}

std::string Setting::expanded() const {
    std::string result = text();
    for (std::size_t start = 0; (start = result.find("${", start)) != std::string::npos;) {
        const std::size_t end = result.find('}', start);
        if (end == std::string::npos) fail("'{}' has a ${{ that is not closed", key);
        const std::string name = result.substr(start + 2, end - start - 2);
        const char* value = std::getenv(name.c_str());
        if (value == nullptr) fail("the environment variable {} is not set", name);
        result.replace(start, end + 1 - start, value);
        start += std::string_view(value).size();
    }
    return result;
}

std::filesystem::path Setting::path() const {
    std::filesystem::path result = folder / expanded();
    if (on_read) on_read(result);
    return result;
}

std::string Setting::file_bytes(const InputKind& expected) const {
    return read_named(*this, expected, read_input_bytes);
}

std::string Setting::file_text(const InputKind& expected) const { return read_named(*this, expected, read_input_text); }

std::uint64_t Setting::integer(std::uint64_t least, std::uint64_t most) const {
    const std::optional<std::uint64_t> value = kind == Kind::boolean ? std::nullopt : parse_count(literal);
    if (!value || *value < least || *value > most) {
        if (most >= INT64_MAX) fail("'{}' must be a whole number, {} or more", key, least);
        fail("'{}' must be a whole number from {} to {}", key, least, most);
    }
    require_exact(*this);
    return *value;
}

std::uint64_t Setting::integer_or(std::string_view name, std::uint64_t absent, std::uint64_t least,
                                  std::uint64_t most) const {
    const Setting* member = find(name);
    return member == nullptr ? absent : member->integer(least, most);
}

bool Setting::boolean_or(std::string_view name, bool absent) const {
    const Setting* member = find(name);
    if (member == nullptr) return absent;
    if (member->kind != Kind::boolean) member->fail("'{}' must be true or false", name);
    return member->number != 0;
}

Bits Setting::constant(std::uint32_t width) const {
    const std::optional<Number> value = parse_number(literal);
    if (!value) fail(R"('{}' must be a number, such as 5, "0xff" or "8'hff")", key);
    require_exact(*this);
    const std::optional<Bits> bits = value->in_width(width);
    if (!bits) fail("the value {} of '{}' does not fit in {} bit{}", literal, key, width, width == 1 ? "" : "s");
    return *bits;
}

std::uint64_t Setting::femtoseconds() const {
    const std::optional<std::uint64_t> time = kind == Kind::boolean ? std::nullopt : parse_femtoseconds(literal);
    if (!time) fail(R"(the {} must be a time such as "10ns", in whole femtoseconds and under an hour)", key);
    return *time;
}

} // namespace replay
