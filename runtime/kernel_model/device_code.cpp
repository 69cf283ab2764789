// Takes the host code out of a source, since no compiler here has the host's headers. It reads declarations by their
// brackets, before macros are expanded, and drops only what it knows for host code. So a mistake reaches the compiler.
#include "runtime/kernel_model/source.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <utility>

namespace replay {

std::string_view kernel_model_source(std::string_view file_name);

namespace kernel_model {
namespace {

using Names = std::set<std::string_view>;

bool is_among(const Token& token, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, token.text) != names.end();
}

/// What device code can name in std.
const Names& standard_names() {
    static const Names names = [] {
        Names all{"initializer_list"};
        for (const Token& token : tokens_of(kernel_model_source("standard.inc"))) all.insert(token.text);
        return all;
    }();
    return names;
}

/// Tokens from `first` to before `end`.
struct Declaration {
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t head = 0;                  ///< After any "template <...>".
    std::optional<std::size_t> parameters; ///< A function's opening parenthesis.
    std::optional<std::size_t> body;       ///< The opening brace of a function or a class.
    bool is_class = false;

    std::size_t head_end() const { return body.value_or(end); }
};

class Scanner {
public:
    Scanner(const Source& source, Platform platform, const std::set<std::string>& bound)
        : source_(source), platform_(platform), bound_(bound), all_(tokens_of(source.text)) {
        read_conditions();
        is_dropped_.resize(code_.size());
    }

    DeviceCode scan(std::string_view named) {
        read_macros();
        // Branches may each open the same bracket, or one may open what a later condition closes.
        if (const auto odd = match_brackets(false) ? match_brackets(true) : std::nullopt)
            throw Error("{}: this '{}' has no partner; brackets must pair up before macros are expanded",
                        source_.place_of(offset_of(code_[*odd])), code_[*odd].text);
        read_scope(0, code_.size() - 3, "");
        drop_unused_variables(named);
        if (platform_ == Platform::cpu) rewrite_shared_memory();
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

    /// An #if, an #else or #elif, or an #endif.
    enum class Turn : std::uint8_t { first, next, end };

    /// Variables with no qualifier: the host's, or constants that device code may use too.
    struct HostVariables {
        Declaration declaration;
        Names names;
    };

    std::size_t offset_of(const Token& token) const { return token.text.data() - source_.text.data(); }
    void blank(const Token& token) { edits_[offset_of(token)].blanked = token.text.size(); }
    void insert_after(const Token& token, std::string_view text) {
        edits_[offset_of(token) + token.text.size()].inserted += text;
    }
    void refuse(std::size_t at, const std::string& reason) {
        edits_[offset_of(code_[at])].inserted += std::format("static_assert(false, \"{}\"); ", reason);
    }

    template <typename Test>
    bool any(std::size_t first, std::size_t end, const Test& test) const {
        return std::any_of(code_.begin() + first, code_.begin() + end, test);
    }
    bool has(std::size_t first, std::size_t end, std::initializer_list<std::string_view> names) const {
        return any(first, end, [&](const Token& token) { return is_among(token, names); });
    }

    /// Fills `code_`, without what is under #if 0.
    void read_conditions() {
        std::vector<bool> is_dead;
        for (std::size_t i = 0; i < all_.size(); ++i) {
            if (all_[i].text.empty() || (!all_[i].in_directive && std::ranges::count(is_dead, true) == 0))
                code_.push_back(all_[i]);
            if (!all_[i].starts_directive || !all_[i + 1].in_directive) continue;
            const std::string_view word = all_[i + 1].text;
            if (word.starts_with("if")) {
                is_dead.push_back(all_[i + 2] == "0" && (!all_[i + 3].in_directive || all_[i + 3].starts_directive));
                turns_.emplace(code_.size(), Turn::first);
            } else if (word.starts_with("el") && !is_dead.empty()) {
                if (!is_dead.back()) turns_.emplace(code_.size(), Turn::next);
                is_dead.back() = false;
            } else if (word == "endif" && !is_dead.empty()) {
                is_dead.pop_back();
                turns_.emplace(code_.size(), Turn::end);
            }
        }
    }

    /// A macro that holds a qualifier counts as one.
    void read_macros() {
        for (std::size_t before = 0; before != qualifiers_.size();) {
            before = qualifiers_.size();
            std::string_view macro;
            for (std::size_t i = 0; i < all_.size(); ++i) {
                if (all_[i].starts_directive) macro = all_[i + 1] == "define" ? all_[i + 2].text : "";
                if (macro.empty() || !all_[i].in_directive) continue;
                macros_.insert(macro);
                if (qualifiers_.contains(all_[i].text)) qualifiers_.insert(macro);
                if (all_[i] == "__constant__") constant_qualifiers_.insert(macro);
                if (all_[i] == "{" || all_[i] == ";") declaring_macros_.insert(macro);
            }
        }
    }

    /// Returns a bracket that has no partner. `by_branch` starts each branch of a condition where the first started,
    /// and what they leave open at one depth is then closed together.
    std::optional<std::size_t> match_brackets(bool by_branch) {
        using Open = std::vector<std::set<std::size_t>>;
        struct Condition {
            Open before;
            std::vector<Open> after; ///< Each of its earlier branches.
        };
        Open open;
        std::vector<Condition> conditions;
        partner_.resize(code_.size());
        auto turn = by_branch ? turns_.begin() : turns_.end();
        for (std::size_t i = 0; i < code_.size(); ++i) {
            for (; turn != turns_.end() && turn->first == i; ++turn) {
                if (turn->second == Turn::first) conditions.push_back({.before = open});
                Condition& condition = conditions.back();
                if (turn->second == Turn::next) condition.after.push_back(std::exchange(open, condition.before));
                if (turn->second != Turn::end) continue;
                for (Open& other : condition.after) {
                    if (other.size() > open.size()) std::swap(open, other);
                    for (std::size_t depth = 0; depth < other.size(); ++depth) open[depth].merge(other[depth]);
                }
                conditions.pop_back();
            }
            partner_[i] = i;
            if (is_among(code_[i], {"(", "[", "{"})) open.push_back({i});
            if (!is_among(code_[i], {")", "]", "}"})) continue;
            if (open.empty()) return i;
            for (const std::size_t opening : open.back()) partner_[opening] = i;
            open.pop_back();
        }
        return open.empty() ? std::nullopt : std::optional(*open.back().begin());
    }

    /// The ">" that closes a "<", or that itself if none does.
    std::size_t end_of_angles(std::size_t open, std::size_t end) const {
        int depth = 0;
        for (std::size_t i = open; i < end && !is_among(code_[i], {";", "{"}); i = partner_[i] + 1) {
            depth += code_[i] == "<" ? 1 : code_[i] == ">" ? -1 : 0;
            if (depth == 0) return i;
        }
        return open;
    }

    bool opens_parameters(std::size_t at) const {
        return at > 0 && !is_among(code_[at + 1], {"*", "&"}) && !macros_.contains(code_[at - 1].text) &&
               !is_among(code_[at - 1],
                         {"__attribute__", "__align__", "alignas", "__launch_bounds__", "__cluster_dims__",
                          "__maxnreg__", "decltype", "__declspec", "static_assert", "_Pragma"});
    }

    Declaration declaration_at(std::size_t first, std::size_t end) const {
        Declaration one{.first = first, .end = end, .head = first};
        if (declaring_macros_.contains(code_[first].text)) {
            one.end = (code_[first + 1] == "(" ? partner_[first + 1] : first) + 1;
            return one;
        }
        while (code_[one.head] == "template" && code_[one.head + 1] == "<")
            one.head = end_of_angles(one.head + 1, end) + 1;
        bool has_value = false;
        bool has_initialisers = false;
        for (std::size_t i = one.head; i < end; i = partner_[i] + 1) {
            const bool is_in_name = !has_value && !one.parameters && !one.body;
            if (is_in_name && code_[i] == "operator") {
                for (i += 2; i < end && code_[i] != "(";) ++i;
                one.parameters = i;
            } else if (is_in_name && code_[i] == "<") {
                i = end_of_angles(i, end);
            } else if (is_in_name && code_[i] == "(" && code_[i - (i > 0)] != ")" && opens_parameters(i)) {
                one.parameters = i;
            } else if (code_[i] == "=") {
                has_value = true;
            } else if (code_[i] == ":") {
                has_initialisers = true;
            } else if (code_[i] == "{" && !has_value && !one.body) {
                one.is_class = !one.parameters && has(one.head, i, {"struct", "class", "union"});
                const bool is_function = one.parameters ? !has_initialisers || is_among(code_[i - 1], {")", "}"})
                                                        : !one.is_class && i > 0 && code_[i - 1] == ")";
                if (one.is_class || is_function) one.body = i;
                if (is_function) end = one.end = partner_[i] + 1;
            } else if (code_[i] == ";") {
                end = one.end = i + 1;
            }
        }
        return one;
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
                    if (open - 1 == first) edits_[offset_of(code_[first])].inserted += "inline ";
                    insert_after(code_[open - 1], " replay_unnamed");
                }
                read_scope(open + 1, partner_[open], inner);
                first = partner_[open] + 1;
                continue;
            }
            const Declaration one = declaration_at(first, end);
            if (!read_declaration(one, space)) drop(one);
            first = one.end;
        }
    }

    /// Returns whether to keep it.
    bool read_declaration(const Declaration& one, const std::string& space) {
        if (has(one.first, one.end, {"using"}) && has(one.first, one.end, {"namespace"}) && code_[one.end - 2] == "std")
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
        if (one.parameters && !has(one.head, *one.parameters, {"const", "typedef", "using"})) return false;
        if (Names names = variables_in(one); !names.empty()) host_variables_.push_back({one, std::move(names)});
        return true;
    }

    /// Empty if it may declare anything else.
    Names variables_in(const Declaration& one) const {
        if (code_[one.first].kind != Token::Kind::name || code_[one.end - 1] != ";" ||
            (macros_.contains(code_[one.first].text) && code_[one.first + 1] == "(") ||
            has(one.first, one.end, {"typedef", "using", "enum", "namespace", "template", "operator", "static_assert"}))
            return {};
        Names names;
        for (std::size_t i = one.first; i < one.end; i = partner_[i] + 1) {
            if (code_[i] == "<") i = end_of_angles(i, one.end);
            if (code_[i] == "(" && code_[i + 1] == "*") return {};
            if (code_[i].kind != Token::Kind::name ||
                (i + 1 != one.parameters && !is_among(code_[i + 1], {"[", "=", ",", ";", "{"})))
                continue;
            if (macros_.contains(code_[i].text)) return {};
            names.insert(code_[i].text);
            while (i < one.end && !is_among(code_[i], {",", ";"})) i = partner_[i] + 1;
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
            if (pastes && has(one.first, one.end, {"const"}) && !has(one.first, one.end, {"("}))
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
        for (std::size_t first = *whole.body + 1, end = partner_[*whole.body]; first < end;) {
            if (is_among(code_[first], {"public", "protected", "private"})) {
                first += 2;
                continue;
            }
            const Declaration member = declaration_at(first, end);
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
        return any(one.first, one.head_end(), [&](const Token& token) { return qualifiers_.contains(token.text); }) ||
               (has(one.first, one.head_end(), {"constexpr"}) && !names_the_host(one.first, one.end));
    }

    bool names_the_host(std::size_t first, std::size_t end) const {
        return any(first, end, [&](const Token& token) {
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
            edits_.erase(offset_of(code_[i]));
            blank(code_[i]);
            is_dropped_[i] = true;
        }
        const auto is = [&](std::string_view word) { return code_[one.head] == word; };
        if (is("typedef") || is("using") || one.is_class) {
            const bool name_is_second = !is("typedef") && (one.is_class || code_[one.head + 2] == "=");
            const Token& name = code_[name_is_second ? one.head + 1 : one.end - 2];
            if (name.kind == Token::Kind::name) of_the_host_.insert(name.text);
        }
    }

    void read_function(const Declaration& function) {
        if (function.parameters && has(function.first, *function.body, {"__global__"})) {
            const Token& name = code_[*function.parameters - 1];
            out_.kernels.emplace(name.text, source_.place_of(offset_of(name)));
        }
        const bool takes_assembly = platform_ == (source_.is_hip ? Platform::hip : Platform::cuda);
        for (std::size_t i = *function.body; i < function.end; ++i) {
            std::size_t end = i;
            while (code_[i] == "static" && end < function.end && !is_among(code_[end], {";", "=", "(", "{"})) ++end;
            if (end > i && code_[end] != "(" && !has(i - 1, end, {"const", "constexpr", "__shared__"}))
                refuse(i, "a static variable is state outside the regions; pass a region instead");
            if (is_among(code_[i], {"asm", "__asm__", "__asm"}) && !takes_assembly && !has(i, i + 4, {"\"\""}))
                refuse(i, "this backend cannot run inline assembly");
            if (code_[i] == "<" && code_[i + 1] == "<" && code_[i + 2] == "<")
                refuse(i - 1, "a kernel cannot launch another; make it a [[launch]]");
            if (code_[i] == "printf") out_.prints.push_back(source_.place_of(offset_of(code_[i])));
        }
        if (platform_ == Platform::cpu) refuse_lockstep(function);
    }

    /// Old reductions add up volatile memory twice in a row, and count on a warp's threads to keep in step.
    void refuse_lockstep(const Declaration& function) {
        Names arrays;
        bool is_volatile = false;
        bool follows_one = false;
        for (std::size_t i = function.first, statement = *function.body + 1, uses = 0; i < function.end; ++i) {
            is_volatile = is_volatile || code_[i] == "volatile";
            if (is_volatile && is_among(code_[i + 1], {",", ")", "=", ";", "["})) {
                arrays.insert(code_[i].text);
                is_volatile = false;
            }
            if (arrays.contains(code_[i].text) && code_[i + 1] == "[") ++uses;
            if (code_[i] != ";" || i < statement) continue;
            if (uses > 1 && follows_one)
                return refuse(statement, "cpu does not run a warp in lockstep; put __syncwarp() between these lines");
            follows_one = uses > 1;
            statement = i + 1;
            uses = 0;
        }
    }

    void read_variables(const Declaration& one, const std::string& space) {
        if (has(one.first, one.end, {"__managed__"}))
            return refuse(one.first, "a __managed__ variable is not supported; make it __device__");
        if (has(one.first, one.end, {"__shared__", "constexpr", "typedef", "using", "template"}) ||
            declaring_macros_.contains(code_[one.first].text) || has(one.first, one.end, {"__global__"}))
            return;
        const bool is_constant =
            any(one.first, one.end, [&](const Token& token) { return constant_qualifiers_.contains(token.text); });
        bool is_const = false;
        for (std::size_t i = one.head; i < one.end; i = partner_[i] + 1) {
            if (code_[i] == "<") i = end_of_angles(i, one.end);
            is_const = code_[i] == "const" || (is_const && code_[i] != "*");
            const bool is_pointer = code_[i] == "(" && code_[i + 1] == "*";
            const Token& name = code_[is_pointer ? partner_[i] - 1 : i];
            if (name.kind != Token::Kind::name || i + 1 == one.body ||
                (!is_pointer && !is_among(code_[i + 1], {"[", "=", ",", ";", "{"})))
                continue;
            bool has_value = false;
            for (; i < one.end && !is_among(code_[i], {",", ";"}); i = partner_[i] + 1)
                has_value = has_value || is_among(code_[i], {"=", "{"});
            if (is_const) continue;
            const std::string text(name.text);
            out_.variables[text] = {.qualified = space + text, .is_constant = is_constant};
            // hipRTC cannot find a static one.
            for (std::size_t k = one.head; k < i && bound_.contains(text); k = partner_[k] + 1) {
                if (code_[k] == "static") blank(code_[k]);
            }
            if (bound_.contains(text) || (is_constant && has_value)) continue;
            refuse(one.first, is_constant ? text + " has no value; give it one under [constants] in the model"
                                          : text + " is state outside the regions; add a [[region]] of that name");
        }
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
                edits_[offset_of(all_[open - 1])].inserted += "(*const ";
                insert_after(all_[open - 1], ")");
                insert_after(all_[close], " = replay_dynamic_shared()");
            }
        }
    }

    const Source& source_;
    Platform platform_;
    const std::set<std::string>& bound_;
    std::vector<Token> all_;
    std::vector<Token> code_;          ///< Without directives. Positions count these.
    std::vector<std::size_t> partner_; ///< What closes each opening bracket, and each other token itself.
    std::vector<bool> is_dropped_;
    std::multimap<std::size_t, Turn> turns_; ///< By the position that follows each.
    std::vector<HostVariables> host_variables_;
    Names qualifiers_{"__global__", "__device__", "__constant__", "__shared__", "__managed__"};
    Names constant_qualifiers_{"__constant__"};
    Names macros_;
    Names declaring_macros_; ///< They stand for whole declarations.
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
