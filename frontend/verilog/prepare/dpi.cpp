#include "frontend/verilog/prepare/dpi.hpp"

#include "frontend/verilog/prepare/dpi_types.hpp"

namespace replay {

/// Writes the code that sends values to the host and receives them, leaf by leaf, the lowest index first.
class HostMessages {
public:
    using ValueId = process::ValueId;

    explicit HostMessages(BodyTranslator& body) : body_(body), out_(body.out) {}

    /// Values wait for flush(), so that most messages take one step of the machine.
    void send(ValueId value) { waiting_.push_back(value); }
    void flush() {
        if (!waiting_.empty()) body_.builtin(machine::Builtin::host_send, 0, std::exchange(waiting_, {}));
    }

    void send(const ast::Type& type, std::uint32_t place) {
        walk(type, place, [&](const ast::Type& leaf, std::uint32_t at) {
            const ValueId value = out_.load(at, width_of(leaf, {}));
            if (!leaf.isString()) return send(value);
            flush();
            body_.builtin(machine::Builtin::host_send_string, 0, {value});
        });
    }

    ValueId receive(std::uint32_t width) {
        flush();
        return body_.builtin(machine::Builtin::host_receive, width);
    }

    void receive(const ast::Type& type, std::uint32_t place) {
        walk(type, place, [&](const ast::Type& leaf, std::uint32_t at) {
            out_.store(at, leaf.isString() ? body_.builtin(machine::Builtin::host_receive_string, handle_bits)
                                           : receive(width_of(leaf, {})));
        });
    }

    /// The left bound, the right bound and the size of each unpacked dimension, and then of the packed part.
    void send_bounds(const ast::FormalArgumentSymbol& formal, const ast::Type& whole, std::uint32_t place) {
        const auto send_range = [&](slang::ConstantRange range) {
            send(body_.small(range.left));
            send(body_.small(range.right));
            send(body_.small(range.width()));
        };
        const ast::Type* actual = &whole;
        for (const ast::Type* type = &formal.getType(); within_dimension(*type) != nullptr;
             type = within_dimension(*type)) {
            if (!actual->isUnpackedArray() || actual->isAssociativeArray() ||
                (actual != &whole && is_container(*actual)))
                throw Untranslatable{formal.location, "only the first dimension of an open array can be given a queue "
                                                      "or a dynamic array; pass a fixed array"};
            if (is_container(*actual)) {
                const ValueId size = body_.size_of(whole, out_.load(place, handle_bits));
                send(body_.small(0));
                send(out_.operate(Op::subtract, size, body_.small(1)));
                send(size);
            } else {
                send_range((type->hasFixedRange() ? type : actual)->getFixedRange());
            }
            actual = actual->getArrayElementType();
        }
        const auto width = static_cast<std::int32_t>(actual->isIntegral() ? actual->getBitWidth() : 1);
        const bool is_plain_vector = actual->isPackedArray() && std::cmp_equal(actual->getFixedRange().width(), width);
        send_range(is_plain_vector ? actual->getFixedRange() : slang::ConstantRange(width - 1, 0));
    }

    /// Runs the exports that the host calls, until it says that it is done.
    void serve_exports(bool may_wait) {
        flush();
        out_.forever([&](process::Writer::Label done) {
            const ValueId token = receive(word_bits);
            out_.skip_unless(out_.truth(token), done);
            for (const bool fails : {false, true})
                out_.when(out_.operate(Op::equal, token, body_.small(fails ? host_reply::failure : host_reply::finish)),
                          [&] {
                              const process::Message message{.ending = fails ? Ending::failure : Ending::finish,
                                                             .halts = fails,
                                                             .reason = "exit() in DPI code"};
                              out_.add(process::Code::print, 0, {}, body_.module.add_message(message, body_.scope()));
                          });
            out_.add(process::Code::serve_export, 0, {token});
            // No token is this. It shows the linker that the thread may wait, in a function that the linker cannot see.
            if (may_wait)
                out_.when(out_.operate(Op::equal, token, body_.small(host_reply::unused)), [&] {
                    out_.suspend({.kind = process::Exit::Kind::delay, .operands = {out_.constant(64, 1)}});
                });
        });
    }

private:
    void walk(const ast::Type& type, std::uint32_t place,
              const std::function<void(const ast::Type&, std::uint32_t)>& leaf) {
        if (type.isUnpackedStruct()) {
            for (const ast::FieldSymbol* field : fields_of(type)) {
                const process::Step step{.bias = field_offset(type, *field),
                                         .count = width_of(type, {}),
                                         .length = width_of(field->getType(), {})};
                walk(field->getType(), body_.within(place, step), leaf);
            }
            return;
        }
        if (!type.isUnpackedArray()) return leaf(type, place);
        flush();
        const auto number = [&](std::int64_t value) { return out_.constant(64, static_cast<std::uint64_t>(value)); };
        const bool is_fixed = type.hasFixedRange();
        const ValueId end = is_fixed ? number(std::int64_t{type.getFixedRange().upper()} + 1)
                                     : out_.resize(body_.size_of(type, out_.load(place, handle_bits)), 64);
        body_.count_up(number(is_fixed ? type.getFixedRange().lower() : 0), end, [&](ValueId index) {
            walk(*type.getArrayElementType(), body_.within(place, body_.element_step(type, index)), leaf);
            flush();
        });
    }

    BodyTranslator& body_;
    process::Writer& out_;
    std::vector<ValueId> waiting_;
};

namespace {

/// Its index.
std::uint32_t add_routine(Boundary& boundary, DpiRoutine routine) {
    const auto is_same = [&](const DpiRoutine& known) {
        return known.name == routine.name && known.key() == routine.key();
    };
    const auto index = std::ranges::find_if(boundary.routines, is_same) - boundary.routines.begin();
    if (index == std::ssize(boundary.routines)) boundary.routines.push_back(std::move(routine));
    return static_cast<std::uint32_t>(index);
}

/// An argument or a result, and its place.
using TypedPlace = std::pair<const ast::Type*, std::uint32_t>;

void write_import(BodyTranslator& body, const ast::SubroutineSymbol& import,
                  std::span<const ast::Type* const> open_arrays) {
    process::Writer& out = body.out;
    const DpiRoutine routine = dpi_routine(import);
    add_routine(body.design.design.boundary, routine);
    HostMessages messages(body);
    messages.send(out.constant(64, routine.key()));
    if (routine.is_context) {
        messages.send(out.add(process::Code::scope, 64, {}, body.module.add_message({}, *import.getParentScope())));
        messages.send(out.add(process::Code::time, 64, {}, process::at_precision));
    }

    std::vector<TypedPlace> received;
    std::vector<TypedPlace> given;
    const auto add_local = [&](const ast::Type& type) {
        return TypedPlace(&type, out.local(width_of(type, import.location)));
    };
    if (!import.getReturnType().isVoid()) given.push_back(received.emplace_back(add_local(import.getReturnType())));
    std::uint32_t inputs = 0;
    std::uint32_t references = 0;
    for (const ast::FormalArgumentSymbol* formal : import.getArguments()) {
        const bool is_open = is_open_array(formal->getType());
        const bool is_read = formal->direction != ast::ArgumentDirection::Out;
        const auto [type, place] =
            is_open ? TypedPlace(open_arrays[references],
                                 out.place({.root = process::Place::Root::reference, .index = references}))
                    : add_local(formal->getType());
        references += is_open ? 1 : 0;
        if (is_open) messages.send_bounds(*formal, *type, place);
        if (!is_open && is_read) out.store(place, out.add(process::Code::argument, width_of(*type, {}), {}, inputs++));
        if (is_read) messages.send(*type, place);
        if (formal->direction == ast::ArgumentDirection::In) continue;
        received.emplace_back(type, place);
        if (!is_open) given.emplace_back(type, place);
    }
    const auto is_task = [](const auto& one) { return one.subroutine->subroutineKind == ast::SubroutineKind::Task; };
    messages.serve_exports(routine.is_task &&
                           std::ranges::any_of(body.design.parsed.compilation().getDPIExports(), is_task));
    for (const auto& [type, place] : received) messages.receive(*type, place);
    std::vector<process::ValueId> values;
    for (const auto& [type, place] : given) values.push_back(out.load(place, width_of(*type, {})));
    out.add(process::Code::give, 0, std::move(values));
}

void write_export(BodyTranslator& body, const ast::SubroutineSymbol& exported, process::ValueId token) {
    process::Writer& out = body.out;
    HostMessages messages(body);
    std::vector<process::ValueId> inputs;
    std::vector<const ast::Type*> outputs;
    if (!exported.getReturnType().isVoid()) outputs.push_back(&exported.getReturnType());
    for (const ast::FormalArgumentSymbol* formal : exported.getArguments()) {
        if (formal->direction != ast::ArgumentDirection::In) outputs.push_back(&formal->getType());
        if (formal->direction == ast::ArgumentDirection::Out) continue;
        const std::uint32_t width = width_of(formal->getType(), formal->location);
        const std::uint32_t place = out.local(width);
        messages.receive(formal->getType(), place);
        inputs.push_back(out.load(place, width));
    }
    call_function(out, body.module.function(exported), std::move(inputs), {});
    std::vector<std::uint32_t> places;
    for (const ast::Type* type : outputs)
        places.push_back(body.temporary(
            out.add(process::Code::result, width_of(*type, {}), {}, static_cast<std::uint32_t>(places.size()))));
    messages.send(out.constant(64, host_message::returned));
    messages.send(token);
    for (std::size_t i = 0; i < outputs.size(); ++i) messages.send(*outputs[i], places[i]);
    messages.flush();
}

std::uint32_t add_written(ModuleTranslator& module, const ast::Scope& scope,
                          const std::function<void(BodyTranslator&)>& write) {
    BodyTranslator body(module, scope);
    body.out.origin = module.design.origin(scope.asSymbol().location);
    body.attempt([&] { write(body); });
    return module.add_function(std::move(body).finish(process::Exit::Kind::stop), true);
}

using Exports = std::vector<std::pair<std::uint64_t, const ast::SubroutineSymbol*>>;

/// Finds each export in each instance. slang lists those of one instance for all that have the same body.
class ExportFinder {
public:
    explicit ExportFinder(DesignTranslator& design) : design_(design) {
        const auto exports = design.parsed.compilation().getDPIExports();
        for (const auto& one : exports) names_.emplace(one.subroutine->getSyntax(), one.cIdentifier);
        for (const auto& one : exports)
            if (one.subroutine->getParentScope()->getContainingInstance() == nullptr) add(*one.subroutine);
        for (const ast::InstanceSymbol* root : design.parsed.roots())
            if (!names_.empty()) search(*root);
        std::ranges::sort(found, {}, &Exports::value_type::first);
    }

    Exports found;

private:
    void search(const ast::Symbol& symbol) {
        if (const auto* instance = symbol.as_if<ast::InstanceSymbol>()) {
            const ast::InstanceBodySymbol* like =
                instance->getCanonicalBody() != nullptr ? instance->getCanonicalBody() : &instance->body;
            const std::size_t before = found.size();
            if (!without_.contains(like)) search(instance->body);
            if (found.size() == before) without_.insert(like);
        } else if (const auto* subroutine = symbol.as_if<ast::SubroutineSymbol>()) {
            if (names_.contains(subroutine->getSyntax())) add(*subroutine);
        } else if (const auto* block = symbol.as_if<ast::GenerateBlockSymbol>();
                   block != nullptr && block->isUninstantiated) {
            return;
        } else if (block != nullptr || symbol.kind == ast::SymbolKind::InstanceBody ||
                   symbol.kind == ast::SymbolKind::InstanceArray ||
                   symbol.kind == ast::SymbolKind::GenerateBlockArray) {
            for (const ast::Symbol& member : symbol.as<ast::Scope>().members()) search(member);
        }
    }

    void add(const ast::SubroutineSymbol& subroutine) {
        try {
            Boundary& boundary = design_.design.boundary;
            const std::uint32_t routine =
                add_routine(boundary, dpi_routine(subroutine, names_.at(subroutine.getSyntax())));
            boundary.exports.push_back({routine, design_.scope_name(*subroutine.getParentScope())});
            found.emplace_back(export_key(boundary.routines[routine], boundary.exports.back().scope), &subroutine);
        } catch (const Untranslatable& refusal) {
            design_.diagnostics.error(design_.origin(refusal.location), refusal.text);
        }
    }

    DesignTranslator& design_;
    std::map<const syntax::SyntaxNode*, std::string> names_;
    std::set<const ast::InstanceBodySymbol*> without_;
};

/// A binary search for the key.
void call_one_of(BodyTranslator& body, std::span<const Exports::value_type> exports, process::ValueId key,
                 process::ValueId token) {
    process::Writer& out = body.out;
    if (exports.size() == 1) {
        const ast::SubroutineSymbol& exported = *exports[0].second;
        const std::uint32_t function = add_written(body.module, exported, [&](BodyTranslator& inner) {
            write_export(inner, exported, inner.out.add(process::Code::argument, word_bits));
        });
        return void(call_function(out, function, {token}, {}));
    }
    const std::size_t half = exports.size() / 2;
    out.when(
        out.operate(Op::less, key, out.constant(64, exports[half].first)),
        [&] { call_one_of(body, exports.first(half), key, token); },
        [&] { call_one_of(body, exports.subspan(half), key, token); });
}

/// A process that does this at each change of a hidden variable, which under a harness is an input.
void add_pin_process(ModuleTranslator& root, std::string_view name, const std::function<void(BodyTranslator&)>& write,
                     process::Edge edge = process::Edge::change) {
    DesignTranslator& design = root.design;
    const ast::InstanceSymbol& instance = *design.parsed.roots()[0];
    BodyTranslator body(root, instance.body);
    const Origin origin = body.out.origin = design.origin(instance.location);
    const std::uint32_t pin = root.add_hidden(std::string(name), 1, origin);
    if (design.design.boundary.setup.driver == HostDriver::harness) {
        process::Variable& declared = root.module.variables[pin];
        declared = {.name = declared.name,
                    .origin = origin,
                    .shape = declared.shape,
                    .net = process::NetKind::wire,
                    .is_port = true};
        design.design.ports.push_back({pin, Direction::input});
    } else {
        root.set_start(pin, {.value = Bits(1)});
    }
    body.wait_for_change([&] { return std::vector{body.out.load(body.out.variable(pin), 1)}; }, edge);
    write(body);
    root.add_process({.origin = origin}, std::move(body));
}

void add_export_server(ModuleTranslator& root, const Exports& exports) {
    DesignTranslator& design = root.design;
    const std::uint32_t server = add_written(root, design.parsed.roots()[0]->body, [&](BodyTranslator& body) {
        const process::ValueId token = body.out.add(process::Code::argument, word_bits);
        call_one_of(body, exports, HostMessages(body).receive(64), token);
    });
    design.design.export_server = server;
    // Imports call the server where the linker cannot follow. This process shows it all that exports do.
    add_pin_process(root, request_pin, [&](BodyTranslator& body) {
        process::Writer& out = body.out;
        HostMessages messages(body);
        messages.send(out.constant(64, host_message::request));
        messages.flush();
        out.forever([&](process::Writer::Label done) {
            const process::ValueId token = messages.receive(word_bits);
            out.skip_unless(out.truth(token), done);
            call_function(out, server, {token}, {});
        });
    });
}

} // namespace

std::uint32_t import_function(ModuleTranslator& module, const ast::SubroutineSymbol& import,
                              std::span<const ast::Type* const> open_arrays) {
    return add_written(module, import, [&](BodyTranslator& body) { write_import(body, import, open_arrays); });
}

void add_host_processes(ModuleTranslator& root) {
    DesignTranslator& design = root.design;
    const bool has_harness = design.design.boundary.setup.driver == HostDriver::harness;
    if (has_harness || !design.design.boundary.routines.empty())
        if (const ExportFinder exports(design); !exports.found.empty()) add_export_server(root, exports.found);
    if (!has_harness) return;
    const auto finish = [&](BodyTranslator& body) {
        const process::Message message{.ending = Ending::finish, .reason = "the harness"};
        body.out.add(process::Code::print, 0, {}, root.add_message(message, body.scope()));
    };
    add_pin_process(root, design.has_final_blocks ? final_pin : end_pin, finish, process::Edge::rising);
}

} // namespace replay
