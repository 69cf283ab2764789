// Takes the host code out of a source, since no compiler here has the host's headers. It drops only what it knows for
// host code, so a mistake reaches the compiler.
#include "models/kernel/source.hpp"

#include "models/kernel/syntax.hpp"

#include <algorithm>
#include <format>
#include <utility>

namespace replay {

std::string_view kernel_model_source(std::string_view file_name);

namespace kernel_model {
namespace {

/// What device code can name in std.
const Names& standard_names() {
    static const Names names = [] {
        Names all{"initializer_list"};
        for (const Token& token : tokens_of(kernel_model_source("standard.inc"))) all.insert(token.text);
        return all;
    }();
    return names;
}

class Scanner {
public:
    Scanner(const Source& source, Platform platform, const std::set<std::string>& bound)
        : source_(source), platform_(platform), bound_(bound), syntax_(source), is_dropped_(code_.size()) {}

    DeviceCode scan(std::string_view named) {
        read_qualifiers();
        read_scope(0, code_.size() - 3, "");
        drop_unused_variables(named);
        if (platform_ == Platform::cpu) {
            rewrite_shared_memory();
            mark_ends_of_loops();
        }
        std::size_t copied = 0;
        for (const auto& [offset, edit] : edits_) {
            out_.text.append(source_.text, copied, offset - copied).append(edit.inserted);
            // Lines and columns stay as they were.
            for (const char letter : source_.text.substr(offset, edit.blanked))
                out_.text += letter == '\n' ? '\n' : ' ';
            copied = offset + edit.blanked;
        }
        out_.text.append(source_.text, copied);
        return std::move(out_);
    }

private:
    struct Edit {
        std::string inserted;
        std::size_t blanked = 0;
    };

    /// Variables with no qualifier: the host's, or constants that device code may use too.
    struct HostVariables {
        Declaration declaration;
        Names names;
    };

    void blank(const Token& token) { edits_[syntax_.offset_of(token)].blanked = token.text.size(); }
    bool is_blank(const Token& token) const {
        const auto edit = edits_.find(syntax_.offset_of(token));
        return edit != edits_.end() && edit->second.blanked > 0;
    }
    void insert_after(const Token& token, std::string_view text) {
        edits_[syntax_.offset_of(token) + token.text.size()].inserted += text;
    }
    void refuse(std::size_t at, const std::string& reason) {
        edits_[syntax_.offset_of(code_[at])].inserted += std::format("static_assert(false, \"{}\"); ", reason);
    }

    /// A macro that holds a qualifier counts as one.
    void read_qualifiers() {
        for (std::size_t before = 0; before != qualifiers_.size();) {
            before = qualifiers_.size();
            for (const auto& [macro, words] : syntax_.macros()) {
                if (std::ranges::any_of(words, [&](std::string_view word) { return qualifiers_.contains(word); }))
                    qualifiers_.insert(macro);
                if (words.contains("__constant__")) constant_qualifiers_.insert(macro);
            }
        }
    }

    void read_scope(std::size_t first, std::size_t end, const std::string& space) {
        while (first < end) {
            std::size_t open = first + (code_[first] == "inline" ? 1 : 0);
            std::string inner = space;
            if (code_[open] == "namespace") {
                for (++open; code_[open].kind == Token::Kind::name || code_[open] == "::"; ++open)
                    inner += code_[open] == "::" ? "" : std::string(code_[open].text) + "::";
            } else if (code_[open] == "extern" && code_[open + 1].kind == Token::Kind::literal) {
                open += 2;
            }
            if (open > first && code_[open] == "{") {
                // hipRTC cannot find a variable that has internal linkage.
                if (code_[open - 1] == "namespace") {
                    if (open - 1 == first) edits_[syntax_.offset_of(code_[first])].inserted += "inline ";
                    insert_after(code_[open - 1], " replay_unnamed");
                }
                read_scope(open + 1, syntax_.partner(open), inner);
                first = syntax_.partner(open) + 1;
                continue;
            }
            const Declaration one = syntax_.declaration_at(first, end);
            if (!read_declaration(one, space)) drop(one);
            first = one.end;
        }
    }

    /// Returns whether to keep it.
    bool read_declaration(const Declaration& one, const std::string& space) {
        if (syntax_.has(one.first, one.end, {"using"}) && syntax_.has(one.first, one.end, {"namespace"}) &&
            code_[one.end - 2] == "std")
            for (const std::string_view name : {"vector", "string", "map", "ofstream", "ifstream", "mt19937"})
                of_the_host_.insert(name);
        if (one.is_class && !read_class(one)) return false;
        if (is_qualified(one)) {
            if (one.body && !one.is_class) read_function(one);
            if (!one.parameters && (!one.body || one.is_class)) read_variables(one, space);
            return true;
        }
        if (one.is_class) return true;
        if (one.body || names_the_host(one.first, one.end)) return false;
        if (one.parameters && !syntax_.has(one.head, *one.parameters, {"const", "typedef", "using"})) return false;
        if (Names names = variables_in(one); !names.empty()) host_variables_.push_back({one, std::move(names)});
        return true;
    }

    /// Empty if it may declare anything else.
    Names variables_in(const Declaration& one) const {
        if (code_[one.first].kind != Token::Kind::name || code_[one.end - 1] != ";" ||
            (syntax_.macros().contains(code_[one.first].text) && code_[one.first + 1] == "(") ||
            syntax_.has(one.first, one.end,
                        {"typedef", "using", "enum", "namespace", "template", "operator", "static_assert"}))
            return {};
        Names names;
        for (std::size_t i = one.first; i < one.end; i = syntax_.partner(i) + 1) {
            if (code_[i] == "<") i = syntax_.end_of_angles(i, one.end);
            if (code_[i] == "(" && code_[i + 1] == "*") return {};
            if (code_[i].kind != Token::Kind::name ||
                (i + 1 != one.parameters && !is_among(code_[i + 1], {"[", "=", ",", ";", "{"})))
                continue;
            if (syntax_.macros().contains(code_[i].text)) return {};
            names.insert(code_[i].text);
            while (i < one.end && !is_among(code_[i], {",", ";"})) i = syntax_.partner(i) + 1;
        }
        return names;
    }

    /// Their values often call the host's functions. One stays if device code names it, or names a macro or another
    /// variable that does.
    void drop_unused_variables(std::string_view named) {
        std::multimap<std::string_view, std::string_view> mentions; // By the name that needs them, or "" for none.
        for (const Token& token : tokens_of(named)) mentions.emplace("", token.text);
        const bool pastes = std::ranges::any_of(
            all_, [](const Token& token) { return token == "#" && !token.starts_directive && (&token)[1] == "#"; });
        std::string_view macro;
        for (std::size_t i = 0; i < all_.size(); ++i) {
            if (all_[i].starts_directive) macro = all_[i + 1] == "define" && !pastes ? all_[i + 2].text : "";
            if (all_[i].in_directive) mentions.emplace(macro, all_[i].text);
        }
        std::vector<bool> is_apart = is_dropped_;
        for (const auto& [one, names] : host_variables_) {
            // With ##, a plain constant may be used under a name that is nowhere spelt out.
            if (pastes && syntax_.has(one.first, one.end, {"const"}) && !syntax_.has(one.first, one.end, {"("}))
                mentions.emplace("", *names.begin());
            for (std::size_t i = one.first; i < one.end; ++i) {
                is_apart[i] = true;
                if (code_[i].kind == Token::Kind::name) mentions.emplace(*names.begin(), code_[i].text);
            }
            for (const std::string_view name : names) mentions.emplace(name, *names.begin());
        }
        for (std::size_t i = 0; i < code_.size(); ++i) {
            if (!is_apart[i] && code_[i].kind == Token::Kind::name) mentions.emplace("", code_[i].text);
        }
        Names used{""};
        for (std::vector<std::string_view> pending{""}; !pending.empty();) {
            const auto [first, end] = mentions.equal_range(pending.back());
            pending.pop_back();
            for (auto mention = first; mention != end; ++mention) {
                if (used.insert(mention->second).second) pending.push_back(mention->second);
            }
        }
        for (const auto& [one, names] : host_variables_) {
            if (!used.contains(*names.begin())) drop(one);
        }
    }

    /// Returns whether device code could use it.
    bool read_class(const Declaration& whole) {
        bool is_usable = !names_the_host(whole.first, *whole.body);
        for (std::size_t first = *whole.body + 1, end = syntax_.partner(*whole.body); first < end;) {
            if (is_among(code_[first], {"public", "protected", "private"})) {
                first += 2;
                continue;
            }
            const Declaration member = syntax_.declaration_at(first, end);
            if (member.is_class)
                is_usable = read_class(member) && is_usable;
            else if (member.body && is_qualified(member))
                read_function(member);
            else if (member.body || (member.parameters && !is_qualified(member) && names_the_host(first, member.end)))
                drop(member);
            else if (!member.parameters && names_the_host(first, member.end))
                is_usable = false;
            first = member.end;
        }
        return is_usable;
    }

    bool is_qualified(const Declaration& one) const {
        return syntax_.any(one.first, one.head_end(), [&](const Token& token) {
            return qualifiers_.contains(token.text);
        }) || (syntax_.has(one.first, one.head_end(), {"constexpr"}) && !names_the_host(one.first, one.end));
    }

    bool names_the_host(std::size_t first, std::size_t end) const {
        return syntax_.any(first, end, [&](const Token& token) {
            const Token* const next = &token + 1;
            if (token == "std" && *next == "::") return !standard_names().contains(next[1].text);
            const auto is_type_of = [&](std::string_view api) {
                return token.text.size() > api.size() && token.text.starts_with(api) &&
                       std::isupper(static_cast<unsigned char>(token.text[api.size()])) != 0;
            };
            return of_the_host_.contains(token.text) ||
                   std::ranges::any_of(
                       std::initializer_list<std::string_view>{"cuda", "hip", "cublas", "cufft", "MPI_"}, is_type_of);
        });
    }

    void drop(const Declaration& one) {
        for (std::size_t i = one.first; i < one.end; ++i) {
            edits_.erase(syntax_.offset_of(code_[i]));
            blank(code_[i]);
            is_dropped_[i] = true;
        }
        drop_pragmas(one);
        const auto is = [&](std::string_view word) { return code_[one.head] == word; };
        if (is("typedef") || is("using") || one.is_class) {
            const bool name_is_second = !is("typedef") && (one.is_class || code_[one.head + 2] == "=");
            const Token& name = code_[name_is_second ? one.head + 1 : one.end - 2];
            if (name.kind == Token::Kind::name) of_the_host_.insert(name.text);
        }
    }

    /// One such as `#pragma unroll` needs its statement.
    void drop_pragmas(const Declaration& one) {
        const auto position = [&](std::size_t at) -> std::size_t {
            const auto offset = [&](const Token& token) { return syntax_.offset_of(token); };
            return std::ranges::lower_bound(all_, offset(code_[at]), {}, offset) - all_.begin();
        };
        for (std::size_t i = position(one.first), end = position(one.end - 1); i < end; ++i) {
            if (!all_[i].starts_directive || all_[i + 1] != "pragma" ||
                is_among(all_[i + 2], {"push_macro", "pop_macro", "pack"}))
                continue;
            const Token& last = syntax_.directive_at(i).back();
            const std::size_t start = syntax_.offset_of(all_[i]);
            edits_[start].blanked = syntax_.offset_of(last) + last.text.size() - start;
        }
    }

    void read_function(const Declaration& function) {
        if (function.parameters && syntax_.has(function.first, *function.body, {"__global__"})) {
            const Token& name = code_[*function.parameters - 1];
            out_.kernels.emplace(name.text, syntax_.place_of(name));
        }
        const bool takes_assembly = platform_ == (source_.is_hip ? Platform::hip : Platform::cuda);
        for (std::size_t i = *function.body; i < function.end; ++i) {
            std::size_t end = i;
            while (code_[i] == "static" && end < function.end && !is_among(code_[end], {";", "=", "(", "{"})) ++end;
            if (end > i && code_[end] != "(" && !syntax_.has(i - 1, end, {"const", "constexpr", "__shared__"}))
                refuse(i, "a static variable is state outside the regions; pass a region instead");
            if (is_among(code_[i], {"asm", "__asm__", "__asm"}) && !takes_assembly && !syntax_.has(i, i + 4, {"\"\""}))
                refuse(i, "this backend cannot run inline assembly");
            if (code_[i] == "<" && code_[i + 1] == "<" && code_[i + 2] == "<")
                refuse(i - 1, "a kernel cannot launch another; make it a [[launch]]");
            if (code_[i] == "printf") out_.prints.push_back(syntax_.place_of(code_[i]));
        }
    }

    void read_variables(const Declaration& one, const std::string& space) {
        if (syntax_.has(one.first, one.end, {"__managed__"}))
            return refuse(one.first, "a __managed__ variable is not supported; make it __device__");
        if (syntax_.has(one.first, one.end, {"__shared__", "constexpr", "typedef", "using", "template"}) ||
            syntax_.is_declaring_macro(code_[one.first]) || syntax_.has(one.first, one.end, {"__global__"}))
            return;
        const bool is_constant = syntax_.any(
            one.first, one.end, [&](const Token& token) { return constant_qualifiers_.contains(token.text); });
        bool is_const = false;
        for (std::size_t i = one.head; i < one.end; i = syntax_.partner(i) + 1) {
            if (code_[i] == "<") i = syntax_.end_of_angles(i, one.end);
            is_const = code_[i] == "const" || (is_const && code_[i] != "*");
            const bool is_pointer = code_[i] == "(" && code_[i + 1] == "*";
            const Token& name = code_[is_pointer ? syntax_.partner(i) - 1 : i];
            if (name.kind != Token::Kind::name || i + 1 == one.body ||
                (!is_pointer && !is_among(code_[i + 1], {"[", "=", ",", ";", "{"})))
                continue;
            bool has_value = false;
            for (; i < one.end && !is_among(code_[i], {",", ";"}); i = syntax_.partner(i) + 1)
                has_value = has_value || is_among(code_[i], {"=", "{"});
            if (is_const) continue;
            const std::string text(name.text);
            out_.variables[text] = {.qualified = space + text, .is_constant = is_constant};
            // hipRTC cannot find a static one.
            for (std::size_t k = one.head; k < i && bound_.contains(text); k = syntax_.partner(k) + 1) {
                if (code_[k] == "static") blank(code_[k]);
            }
            if (bound_.contains(text) && platform_ == Platform::cpu) mark_variable(one);
            if (bound_.contains(text) || (is_constant && has_value)) continue;
            refuse(one.first, is_constant ? text + " has no value; give it one under [constants] in the model"
                                          : text + " is state outside the regions; add a [[region]] of that name");
        }
    }

    /// The CPU's builds of a source share its variables.
    void mark_variable(const Declaration& one) {
        const auto qualifier = std::ranges::find_if(
            code_.subspan(one.first), [&](const Token& token) { return qualifiers_.contains(token.text); });
        edits_[syntax_.offset_of(*qualifier)].inserted += "REPLAY_VARIABLE ";
    }

    /// On the CPU, __shared__ means static, and an extern array of it is a pointer to the launch's.
    void rewrite_shared_memory() {
        for (std::size_t i = 0; i < all_.size(); ++i) {
            if (all_[i] != "__shared__") continue;
            for (std::size_t near = i - std::min<std::size_t>(i, 2); near <= i + 1; ++near) {
                if (all_[near] == "static") blank(all_[near]);
                if (all_[near] != "extern") continue;
                std::size_t open = i;
                while (open + 3 < all_.size() && all_[open] != "[") ++open;
                std::size_t close = open + 1;
                while (close + 3 < all_.size() && (all_[close] != "]" || all_[close + 1] == "[")) ++close;
                for (const std::size_t token : {near, i, open, open + 1}) blank(all_[token]);
                edits_[syntax_.offset_of(all_[open - 1])].inserted += "(*const ";
                insert_after(all_[open - 1], ")");
                insert_after(all_[close], " = replay_dynamic_shared()");
            }
        }
    }

    /// In lockstep, lanes wait for each other at the end of a loop's body. GCC gives that no place in the code unless
    /// something is done there, so each loop gets an increment that does nothing.
    void mark_ends_of_loops() {
        for (std::size_t i = 0; i + 3 < all_.size(); ++i) {
            if (!is_among(all_[i], {"for", "while"}) || all_[i + 1] != "(" || is_blank(all_[i])) continue;
            const auto goes_on = [&](std::size_t at) {
                return at + 3 < all_.size() && !all_[at].starts_directive &&
                       all_[at].in_directive == all_[i].in_directive;
            };
            std::size_t close = i + 1;
            for (int depth = 1; depth > 0 && goes_on(++close);)
                depth += all_[close] == "(" ? 1 : all_[close] == ")" ? -1 : 0;
            if (!goes_on(close)) continue;
            if (all_[i] == "for") {
                if (all_[close - 1] == ";") insert_after(all_[close - 1], "replay_next_round()");
            } else if (goes_on(close + 1) && !is_among(all_[close + 1], {";", ")", ","})) {
                blank(all_[i]);
                edits_[syntax_.offset_of(all_[i])].inserted += "for";
                insert_after(all_[i + 1], ";");
                insert_after(all_[close - 1], "; replay_next_round()");
            } else if (close == i + 3 && is_among(all_[i + 2], {"true", "1"})) { // It may end a `do`.
                insert_after(all_[i + 1], "replay_next_round(), ");
            }
        }
    }

    const Source& source_;
    Platform platform_;
    const std::set<std::string>& bound_;
    Syntax syntax_;
    std::span<const Token> all_ = syntax_.all();
    std::span<const Token> code_ = syntax_.code();
    std::vector<bool> is_dropped_;
    std::vector<HostVariables> host_variables_;
    Names qualifiers_{"__global__", "__device__", "__constant__", "__shared__", "__managed__"};
    Names constant_qualifiers_{"__constant__"};
    Names of_the_host_{"FILE", "thrust", "clock_t", "time_t", "timeval", "timespec", "curandGenerator_t", "GLuint"};
    std::map<std::size_t, Edit> edits_;
    DeviceCode out_;
};

} // namespace

DeviceCode device_code(const Source& source, Platform platform, const std::set<std::string>& bound,
                       std::string_view named) {
    return Scanner(source, platform, bound).scan(named);
}

} // namespace kernel_model
} // namespace replay
