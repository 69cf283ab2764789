// libFuzzer targets. Each takes a file as `replay` would get it, checksums and all, so a finding can be given straight
// to the program. A crash, a sanitizer's report, or any exception but Error is a finding.
#pragma once

#include "runtime/model/model.hpp"
#include "support/error.hpp"
#include "tools/cli/command.hpp"

#include <random>

namespace replay::fuzz {

using Random = std::minstd_rand;

void test_design(std::string_view bytes);
/// The same, and then it compiles the design and compares that with the interpreter. Too slow for any but a few.
void test_kernel(std::string_view bytes);
std::string mutate_design(std::string_view bytes, Random& random);

void test_run(std::string_view bytes);
std::string mutate_run(std::string_view bytes, Random& random);

void test_code(std::string_view bytes);
void test_program(std::string_view bytes);
void test_trail(std::string_view bytes);

void test_vcd(std::string_view text);
void test_table(std::string_view text);
void test_text(std::string_view text);
void test_format(std::string_view text);
void test_expression(std::string_view text);

/// libFuzzer's own mutations, on a few bytes and without moving the others.
void mutate_in_place(std::span<char> bytes, Random& random);

/// Throws what counts as a finding.
void require(bool holds, const char* claim);

/// Whether the action ended without an Error.
bool attempt(const std::function<void()>& action);

/// Runs a command in this process, on the interpreter. A flag's value is empty.
bool attempt(const Command& command, const std::map<std::string, std::string>& given);

/// A path in this process's own folder.
std::string scratch(std::string_view name);
std::string scratch_file(std::string_view name, std::string_view bytes);

/// Two instances from random state, after a few cycles. It also puts all that they emit into words.
Images simulate(const Model& model, const std::string& backend = "interp");

/// Runs one of the commands that read a run, which must be short and small. `choice` is any number.
void use_run(const std::string& path, const Model& model, std::uint64_t choice);

} // namespace replay::fuzz
