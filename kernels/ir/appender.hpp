#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Writes a program's instructions just as they are given. Code with guards needs that: an Assembler would share a
/// value between one guard and another.
class Appender {
protected:
    explicit Appender(const ProgramFrame& frame) : result_{frame} {}

    Ref append(Instruction instruction) {
        result_.code.push_back(std::move(instruction));
        return static_cast<Ref>(result_.code.size() - 1);
    }
    Ref constant(Word value, bool flag = false) {
        return append({.code = Code::constant, .flag = flag, .imm = value, .possible = value});
    }
    Ref get(Word variable, Word possible = ~Word{0}) {
        return append(
            {.code = Code::get, .flag = result_.variables[variable].flag, .imm = variable, .possible = possible});
    }
    void set(Word variable, Ref value) { append({.code = Code::set, .imm = variable, .args = {value}}); }

    Program result_;
};

} // namespace replay::kernels
