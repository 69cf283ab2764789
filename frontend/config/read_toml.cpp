#include "frontend/config/setting.hpp"
#include "support/files.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace replay {

namespace {

Setting convert(const toml::node& node, std::string_view key, const std::filesystem::path& file,
                const decltype(Setting::on_read)& on_read) {
    using enum Setting::Kind;
    Setting setting{date, std::string(key), {file.string(), node.source().begin.line}, file.parent_path()};
    setting.on_read = on_read;
    if (const auto* members = node.as_table()) {
        setting.kind = table;
        for (const auto& [name, member] : *members)
            setting.children.push_back(convert(member, name.str(), file, on_read));
    } else if (const auto* items = node.as_array()) {
        setting.kind = list;
        for (const toml::node& item : *items) setting.children.push_back(convert(item, key, file, on_read));
    } else if (const auto* string = node.as_string()) {
        setting.kind = text;
        setting.literal = string->get();
    } else if (const auto* fraction = node.as_floating_point()) {
        setting.kind = real;
        setting.literal = std::format("{:#}", fraction->get());
        if (setting.literal.ends_with('.')) setting.literal += '0';
    } else if (node.is_integer() || node.is_boolean()) {
        setting.kind = node.is_integer() ? integer : boolean;
        setting.number = node.is_integer() ? node.as_integer()->get() : std::int64_t{node.as_boolean()->get()};
        setting.literal = std::to_string(setting.number);
    }
    return setting;
}

} // namespace

Setting read_toml(const std::filesystem::path& file, const decltype(Setting::on_read)& on_read) {
    try {
        return convert(toml::parse(read_file(file)), "", file, on_read);
    } catch (const toml::parse_error& error) {
        throw Error("{}:{}: {}", file.string(), error.source().begin.line, error.description());
    }
}

} // namespace replay
