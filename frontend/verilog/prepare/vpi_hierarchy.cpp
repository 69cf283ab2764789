#include "frontend/verilog/prepare/vpi_hierarchy.hpp"

#include "frontend/verilog/prepare/module_translator.hpp"

namespace replay {
namespace {

class HierarchyDescriber {
public:
    explicit HierarchyDescriber(DesignTranslator& design) : design_(design) {}

    VpiHierarchy describe() && {
        all_.types.emplace_back();
        all_.scopes.push_back({Scope::Kind::block});
        for (const ast::InstanceSymbol* root : design_.parsed.roots())
            all_.roots.push_back({std::string(root->name), Item::Kind::scope, scope_of(*root)});
        for (const ast::PackageSymbol* package : design_.parsed.compilation().getPackages())
            if (package->getSyntax() != nullptr && package->name != property_package && package->name != queue_package)
                all_.roots.push_back(
                    {std::string(package->name), Item::Kind::scope, add_scope({Scope::Kind::package}, *package)});
        Scope unit{Scope::Kind::package};
        for (const ast::CompilationUnitSymbol* each : design_.parsed.compilation().getRoot().compilationUnits)
            add_items(unit.items, *each, 0);
        if (!unit.items.empty()) {
            all_.roots.push_back({"$unit", Item::Kind::scope, static_cast<std::uint32_t>(all_.scopes.size())});
            all_.scopes.push_back(std::move(unit));
        }
        return std::move(all_);
    }

private:
    using Item = VpiHierarchy::Item;
    using Type = VpiHierarchy::Type;
    using Scope = VpiHierarchy::Scope;

    static constexpr std::uint32_t gate_scope = 0; ///< It has no items.

    std::uint32_t scope_of(const ast::InstanceSymbol& instance) {
        const ast::InstanceBodySymbol& body =
            instance.getCanonicalBody() != nullptr ? *instance.getCanonicalBody() : instance.body;
        if (const auto known = scopes_.find(&body); known != scopes_.end()) return known->second;
        const ast::DefinitionSymbol& definition = body.getDefinition();
        const std::uint32_t index = add_scope(
            {Scope::Kind::module, std::string(definition.name), design_.parsed.place(definition.location).file}, body);
        return scopes_[&body] = index;
    }

    std::uint32_t add_scope(Scope described, const ast::Scope& scope) {
        const std::string path = design_.local_name(scope.asSymbol());
        add_items(described.items, scope, path.empty() ? 0 : path.size() + 1);
        all_.scopes.push_back(std::move(described));
        return static_cast<std::uint32_t>(all_.scopes.size() - 1);
    }

    /// `prefix` is the length of what local names have before that of an item.
    void add_items(std::vector<Item>& items, const ast::Scope& scope, std::size_t prefix) {
        using ast::SymbolKind;
        for (const ast::Symbol& member : scope.members()) {
            const auto own_name = [&] {
                const std::string name = design_.local_name(member);
                return name.substr(std::min(prefix, name.size()));
            };
            const auto add_inner = [&](Scope::Kind kind) {
                if (own_name().empty()) return add_items(items, member.as<ast::Scope>(), prefix);
                items.push_back({own_name(), Item::Kind::scope, add_scope({kind}, member.as<ast::Scope>())});
            };
            switch (member.kind) {
            case SymbolKind::Instance:
                items.push_back({own_name(), Item::Kind::scope, scope_of(member.as<ast::InstanceSymbol>())});
                break;
            case SymbolKind::InstanceArray:
            case SymbolKind::GenerateBlockArray: add_items(items, member.as<ast::Scope>(), prefix); break;
            case SymbolKind::GenerateBlock:
                if (!member.as<ast::GenerateBlockSymbol>().isUninstantiated) add_inner(Scope::Kind::generate);
                break;
            case SymbolKind::StatementBlock:
                if (!member.name.empty()) add_inner(Scope::Kind::block);
                break;
            case SymbolKind::PrimitiveInstance:
                if (member.name.empty()) break;
                items.push_back({std::string(member.name), Item::Kind::scope, gate_scope});
                break;
            case SymbolKind::Net:
            case SymbolKind::Variable: add_signal(items, member.as<ast::ValueSymbol>()); break;
            case SymbolKind::Parameter: add_parameter(items, member.as<ast::ParameterSymbol>()); break;
            default: break;
            }
        }
    }

    void add_signal(std::vector<Item>& items, const ast::ValueSymbol& signal) {
        if (const auto type = type_of(signal.getType()); type && ModuleTranslator::is_static(signal))
            items.push_back({std::string(signal.name),
                             signal.kind == ast::SymbolKind::Net ? Item::Kind::net : Item::Kind::variable, *type});
    }

    void add_parameter(std::vector<Item>& items, const ast::ParameterSymbol& parameter) {
        const slang::ConstantValue& value = parameter.getValue();
        const bool is_text = value.isString() || (value.isInteger() && parameter.isImplicitString({}));
        const std::optional<std::uint32_t> type =
            type_of(is_text ? design_.parsed.compilation().getStringType() : parameter.getType());
        if (!type || value.bad() || value.isUnbounded() || value.isUnion() ||
            (!is_text && !parameter.getType().isFloating() && !is_plain(parameter.getType())))
            return;
        Item& item = items.emplace_back(Item{std::string(parameter.name), Item::Kind::parameter, *type});
        if (is_text) {
            item.text = value.convertToStr().str();
            return;
        }
        const Bits bits = to_constant(value, parameter.getType()).value;
        item.value.assign(bits.words().begin(), bits.words().end());
    }

    static Type::Kind packed_kind(const ast::Type& type) {
        if (type.isEnum()) return packed_kind(type.as<ast::EnumType>().baseType.getCanonicalType());
        if (type.isScalar()) return Type::Kind::scalar;
        if (!type.isPredefinedInteger()) return Type::Kind::vector;
        switch (type.as<ast::PredefinedIntegerType>().integerKind) {
        case ast::PredefinedIntegerType::Byte: return Type::Kind::byte;
        case ast::PredefinedIntegerType::ShortInt: return Type::Kind::shortint;
        case ast::PredefinedIntegerType::Int: return Type::Kind::int_;
        case ast::PredefinedIntegerType::LongInt: return Type::Kind::longint;
        case ast::PredefinedIntegerType::Integer: return Type::Kind::integer;
        default: return Type::Kind::vector;
        }
    }

    /// Nothing if VPI has no value for it.
    std::optional<std::uint32_t> type_of(const ast::Type& given) {
        const ast::Type& type = given.getCanonicalType();
        if (const auto known = types_.find(&type); known != types_.end()) return known->second;
        if (type.isError() || !type_refusal(type).empty()) return {};
        Type described{.width = stored_width(type),
                       .is_signed = type.isSigned(),
                       .has_four_states = type.isFourState(),
                       .has_handles = has_handles(type)};
        if (type.isIntegral() || type.kind == ast::SymbolKind::FixedSizeUnpackedArrayType) {
            described.kind = type.isIntegral() ? packed_kind(type) : Type::Kind::array;
            described.left = type.getFixedRange().left;
            described.right = type.getFixedRange().right;
            const auto element = type.isArray() ? type_of(*type.getArrayElementType()) : std::optional(0U);
            if (!element) return {};
            described.element = *element;
        } else if (type.isUnpackedStruct() || type.isUnpackedUnion()) {
            described.kind = Type::Kind::structure;
            for (const ast::FieldSymbol* field : fields_of(type))
                if (const std::optional<std::uint32_t> own = type_of(field->getType()))
                    described.members.push_back(
                        {std::string(field->name), Item::Kind::variable, *own, field_offset(type, *field)});
        } else if (type.isFloating() || type.isString()) {
            described.kind = type.isString() ? Type::Kind::string : Type::Kind::real;
        } else {
            return {};
        }
        all_.types.push_back(std::move(described));
        return types_[&type] = static_cast<std::uint32_t>(all_.types.size() - 1);
    }

    DesignTranslator& design_;
    VpiHierarchy all_;
    std::unordered_map<const ast::InstanceBodySymbol*, std::uint32_t> scopes_;
    std::unordered_map<const ast::Type*, std::uint32_t> types_;
};

} // namespace

VpiHierarchy describe_hierarchy(DesignTranslator& design) { return HierarchyDescriber(design).describe(); }

} // namespace replay
