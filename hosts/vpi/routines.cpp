// The C functions of vpi_user.h.
#include "hosts/vpi/testbench.hpp"
#include "hosts/vpi/values.hpp"
#include "replay/replay.hpp"
#include "support/error.hpp"

namespace replay::vpi {
namespace {

std::string last_error;
Value last_text;

Object* as_object(vpiHandle handle) {
    return handle != nullptr && from_handle(handle)->kind == Handle::Kind::object
               ? static_cast<Object*>(from_handle(handle))
               : nullptr;
}

Object& with_value(vpiHandle handle) {
    Object* const object = as_object(handle);
    if (object == nullptr || !object->has_value()) throw Error("it has no value");
    return *object;
}

/// No exception may pass through the caller.
template <typename Work>
auto guarded(const char* routine, vpiHandle subject, const Work& work) noexcept {
    using Result = decltype(work(*Testbench::current()));
    last_error.clear();
    Testbench* const testbench = Testbench::current();
    if (testbench == nullptr) return Result();
    try {
        return work(*testbench);
    } catch (const std::exception& error) {
        const Object* const object = as_object(subject);
        last_error = std::format("{}({}): {}", routine, object != nullptr ? object->full_name : "", error.what());
        if (testbench->failure.empty()) testbench->failure = last_error;
        return Result();
    }
}

bool is_related(const Object& child, PLI_INT32 relation, const Object* parent) {
    const PLI_INT32 kind = kind_of(child).first;
    if (parent != nullptr && parent->scope == nullptr) return relation == vpiMember;
    if (child.scope != nullptr)
        return relation == kind || (parent == nullptr ? relation == vpiInstance
                                                      : relation == vpiInternalScope &&
                                                            child.scope->kind != VpiHierarchy::Scope::Kind::block);
    if (child.variable == nullptr) return relation == vpiParameter;
    const bool has_own_relation = kind == vpiNet || kind == vpiNetArray || kind == vpiReg || kind == vpiRegArray;
    return relation == (has_own_relation ? kind : vpiVariables);
}

bool has_range(const Object* object) {
    return object != nullptr && object->type != nullptr && object->type->kind != Type::Kind::scalar &&
           (object->type->kind < Type::Kind::real || object->type->kind == Type::Kind::array);
}

PLI_INT32 size_property(Testbench& testbench, const Object& object) {
    if (object.type->kind == Type::Kind::structure) return static_cast<PLI_INT32>(object.type->members.size());
    if (object.type->kind == Type::Kind::array) return static_cast<PLI_INT32>(size_of(*object.type));
    if (!object.is_string()) return static_cast<PLI_INT32>(object.width());
    Value letters;
    testbench.read(object, letters);
    return static_cast<PLI_INT32>(letters.size());
}

PLI_INT32 property_of(Testbench& testbench, PLI_INT32 property, const Object& object) {
    if (property == vpiType) return kind_of(object).first;
    if (object.type == nullptr) return vpiUndefined;
    const Type::Kind kind = object.type->kind;
    switch (property) {
    case vpiSize: return size_property(testbench, object);
    case vpiScalar: return kind == Type::Kind::scalar ? 1 : 0;
    case vpiVector: return kind > Type::Kind::scalar && kind < Type::Kind::real ? 1 : 0;
    case vpiSigned: return object.type->is_signed ? 1 : 0;
    case vpiPacked: return 0;
    case vpiConstType:
        return kind == Type::Kind::real ? vpiRealConst : kind == Type::Kind::string ? vpiStringConst : vpiBinaryConst;
    default: return vpiUndefined;
    }
}

} // namespace
} // namespace replay::vpi

using replay::vpi::as_object;
using replay::vpi::from_handle;
using replay::vpi::guarded;
using replay::vpi::Testbench;
using replay::vpi::to_handle;
using HandleKind = replay::vpi::Handle::Kind;

vpiHandle vpi_handle(PLI_INT32 relation, vpiHandle from) {
    using namespace replay::vpi;
    Range* range = has_range(as_object(from)) ? &as_object(from)->range : nullptr;
    if (from != nullptr && from_handle(from)->kind == HandleKind::range) range = static_cast<Range*>(from_handle(from));
    if (range == nullptr || (relation != vpiLeftRange && relation != vpiRightRange)) return nullptr;
    return to_handle(relation == vpiLeftRange ? &range->left : &range->right);
}

vpiHandle vpi_handle_by_name(PLI_BYTE8* name, vpiHandle scope) {
    return guarded(__func__, scope, [&](Testbench& testbench) {
        return to_handle(testbench.objects().by_name(name, as_object(scope)));
    });
}

vpiHandle vpi_handle_by_index(vpiHandle object, PLI_INT32 index) {
    if (as_object(object) == nullptr) return nullptr;
    return guarded(__func__, object, [&](Testbench& testbench) {
        return to_handle(testbench.objects().by_index(*as_object(object), index));
    });
}

vpiHandle vpi_iterate(PLI_INT32 relation, vpiHandle from) {
    using namespace replay::vpi;
    return guarded(__func__, from, [&](Testbench& testbench) -> vpiHandle {
        Object* const parent = as_object(from);
        std::vector<Handle*> items;
        if (relation == vpiRange && has_range(parent)) items.push_back(&parent->range);
        if (relation != vpiRange && (from == nullptr || parent != nullptr))
            for (Object* const child : testbench.objects().children(parent))
                if (is_related(*child, relation, parent)) items.push_back(child);
        return items.empty() ? nullptr : to_handle(new Iterator{{HandleKind::iterator}, std::move(items)});
    });
}

vpiHandle vpi_scan(vpiHandle iterator) {
    if (iterator == nullptr || from_handle(iterator)->kind != HandleKind::iterator) return nullptr;
    auto& own = *static_cast<replay::vpi::Iterator*>(from_handle(iterator));
    if (own.next < own.items.size()) return to_handle(own.items[own.next++]);
    vpi_free_object(iterator);
    return nullptr;
}

PLI_INT32 vpi_free_object(vpiHandle object) {
    if (object != nullptr && from_handle(object)->kind == HandleKind::iterator)
        delete static_cast<replay::vpi::Iterator*>(from_handle(object));
    return 1;
}

PLI_INT32 vpi_get(PLI_INT32 property, vpiHandle object) {
    return guarded(__func__, object, [&](Testbench& testbench) -> PLI_INT32 {
        constexpr int femtosecond = -15;
        if (property == vpiTimePrecision) return femtosecond + static_cast<int>(testbench.precision());
        if (as_object(object) != nullptr) return replay::vpi::property_of(testbench, property, *as_object(object));
        constexpr std::array kinds{vpiUndefined, vpiIterator, vpiCallback, vpiRange, vpiConstant};
        return object != nullptr && property == vpiType ? kinds.at(static_cast<std::size_t>(from_handle(object)->kind))
                                                        : vpiUndefined;
    });
}

PLI_BYTE8* vpi_get_str(PLI_INT32 property, vpiHandle object) {
    const replay::vpi::Object* const own = as_object(object);
    if (own == nullptr) return nullptr;
    const char* text = nullptr;
    if (property == vpiType) text = kind_of(*own).second;
    if (property == vpiName) text = own->name.c_str();
    if (property == vpiFullName) text = own->full_name.c_str();
    if (property == vpiDefName && own->scope != nullptr) text = own->scope->definition.c_str();
    if (property == vpiDefFile && own->scope != nullptr) text = own->scope->file.c_str();
    return const_cast<char*>(text);
}

void vpi_get_value(vpiHandle object, p_vpi_value value) {
    using namespace replay::vpi;
    if (object != nullptr && from_handle(object)->kind == HandleKind::bound && value->format == vpiIntVal) {
        value->value.integer = static_cast<Bound*>(from_handle(object))->value;
        return;
    }
    value->value.str = const_cast<char*>(""); // In case it fails.
    guarded(__func__, object, [&](Testbench& testbench) {
        testbench.read(with_value(object), last_text);
        export_value(last_text, *as_object(object)->type, *value);
    });
}

vpiHandle vpi_put_value(vpiHandle object, p_vpi_value value, p_vpi_time delay, PLI_INT32 flags) {
    using namespace replay::vpi;
    using replay::Error;
    guarded(__func__, object, [&](Testbench& testbench) {
        Object& own = with_value(object);
        if (own.variable == nullptr) throw Error("a parameter cannot be written");
        if (flags != vpiNoDelay && flags != vpiInertialDelay && flags != vpiForceFlag && flags != vpiReleaseFlag)
            throw Error("there is no way to write with the flags {}", flags);
        if (flags == vpiInertialDelay && delay != nullptr &&
            (delay->type != vpiSimTime || (delay->low | delay->high) != 0))
            throw Error("a write cannot have a delay; make it from a callback");
        testbench.write(own, flags == vpiReleaseFlag ? Value(own.width(), '0') : import_value(*value, *own.type),
                        flags);
    });
    return nullptr;
}

void vpi_get_time(vpiHandle object, p_vpi_time time) {
    guarded(__func__, object, [&](const Testbench& testbench) {
        if (time->type != vpiSimTime) throw replay::Error("a time must be a vpiSimTime");
        time->high = static_cast<PLI_UINT32>(testbench.now() >> replay::word_bits);
        time->low = static_cast<PLI_UINT32>(testbench.now());
    });
}

vpiHandle vpi_register_cb(p_cb_data callback) {
    return guarded(__func__, callback->obj, [&](Testbench& testbench) {
        if (callback->reason == cbValueChange) replay::vpi::with_value(callback->obj);
        if (callback->reason == cbAfterDelay && (callback->time == nullptr || callback->time->type != vpiSimTime))
            throw replay::Error("a delay must be a vpiSimTime");
        return to_handle(&testbench.add_callback(*callback));
    });
}

PLI_INT32 vpi_remove_cb(vpiHandle callback) {
    return guarded(__func__, nullptr, [&](Testbench& testbench) {
        if (callback == nullptr || from_handle(callback)->kind != HandleKind::callback) return 0;
        testbench.remove_callback(*static_cast<replay::vpi::Callback*>(from_handle(callback)));
        return 1;
    });
}

PLI_INT32 vpi_control(PLI_INT32 operation, ...) {
    return guarded(__func__, nullptr, [&](Testbench& testbench) {
        if (operation != vpiFinish) throw replay::Error("there is no operation {}", operation);
        testbench.finish();
        return 1;
    });
}

PLI_INT32 vpi_get_vlog_info(p_vpi_vlog_info info) {
    return guarded(__func__, nullptr, [&](Testbench& testbench) {
        static std::string product = "replay";
        static std::string version(replay::version());
        static std::vector<char*> words;
        if (words.empty()) {
            for (std::string& word : testbench.arguments()) words.push_back(word.data());
            words.push_back(nullptr);
        }
        *info = {static_cast<PLI_INT32>(words.size() - 1), words.data(), product.data(), version.data()};
        return 1;
    });
}

PLI_INT32 vpi_chk_error(p_vpi_error_info error) {
    using replay::vpi::last_error;
    if (last_error.empty()) return 0;
    char* const none = last_error.data() + last_error.size();
    if (error != nullptr) *error = {vpiRun, vpiError, last_error.data(), none, none, none, 0};
    return vpiError;
}
