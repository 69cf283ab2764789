"""Why tests of the peers' suites fail here. Each reason has a pattern of test names, and cites IEEE 1800-2017."""

PEERS_CHOICES = {
    "5.7.1: an unsized number has at least 32 bits, and how many more is open": "t_const_number_unsized",
    "5.9: a string fills an unpacked array of bytes from the left": "t_string_byte",
    "6.22.1: `bit signed [31:0]` matches the key `int`": "t_structu_dataType_assignment",
    "6.20.2: an untyped parameter is as wide as its expression, and drops a carry": "param-width",
    "7.6: arrays are assigned from left to left, not by index": "t_param_avec",
    "10.4.2: the last assignment to a variable wins, even if it is z": "t_tri_assigndly_nba",
    "11.4.1: `x /= 2.0` rounds a real quotient": "cfunc_assign_op_mixed",
    "11.5.1: the part of a write that lies within range takes effect": "t_select_plus",
    "11.8.2: an unsigned comparison makes the base of a power unsigned": "t_math_pow3",
    "16.14.1: an assertion with no `else` fails, even with a pass action": "t_assert_sampled(_const)?",
    "20.7: dimensions are numbered from the declaration, and then its type": "sv_typedef_nested_array",
    "22.5.1: a macro's name ends before a paste": "sv_macro3b",
    "23.3.2.2: `.port()` leaves an input open, whatever its default": "t_module_input_default_value(_noinl)?",
    "it counts how often Verilator wakes a process at time zero": "t_dfg_regularize_clk",
    "it needs Verilator's own macros, or its harness's values on inputs": (
        "t_extend|t_tri_eqcase_input|t_strength_strongest_non_tristate"
    ),
    "it needs an option of Icarus": "br_gh451|decl_before_use6_warn|vvp_quiet_mode",
    "it expects Icarus's own messages": (
        "always_ff_warn_sens|br916a|br_gh710[a-d]|pr1963962|sv_(deferred|immediate)_ass(ert|ume)[12]?"
    ),
    "it expects Icarus's format of a real with no specifier": "(localparam|parameter)_type|pr1701890",
}

# These depend on an x that their source does not spell.
HIDDEN_X = {
    "it reads out of range": "t_array_mda|t_emit_constw|signed_a|signed_pv",
    "it needs an edge from x": "t_initial_edge",
    "it compares a result that is still x, which is never unequal": r"casex3\.9A|casez3\.10[A-E]",
}
