"""Why tests of the peers' suites fail here. Each reason has a pattern of test names, and cites IEEE 1800-2017."""

PEERS_CHOICES = {
    "4.7: it has a race between processes of one region": (
        "t_assign_dff|t_udp_sequential|t_risefall_delay|t_multidriven_simple|t_force_(assign|chained)"
        "|t_fork_delay_finish|t_property_sexpr_disable|sv_array_cassign9|pr2001162|time7"
        "|sv_ps_array_cassign|pr307a|pr1648365"
    ),
    "5.7.1: an unsized number has at least 32 bits, and how many more is open": "t_const_number_unsized",
    "5.9: a string fills an unpacked array of bytes from the left": "t_string_byte",
    "6.22.1: `bit signed [31:0]` matches the key `int`": "t_structu_dataType_assignment",
    "6.20.2: an untyped parameter is as wide as its expression, and drops a carry": "param-width",
    "7.6: arrays are assigned from left to left, not by index": "t_param_avec",
    "10.4.2: `<=` in a combinational block takes effect after its `=`": "t_case_table_tiny(_off)?",
    "23.3.3.1: a port that is driven the wrong way need not become an inout": "br_gh127[cf]",
    "9.4.2: a process misses an event that came before it waited": (
        "t_event_array_fire|t_finish_stops_nonfinal2|t_fork_join_none_wait_ev"
    ),
    "10.4.2: `<=` takes effect after the process that triggered its event has gone on": "nb_ec_(multi_ev|concat)",
    "10.4.2: the last assignment to a variable wins, even if it is z": "t_tri_assigndly_nba",
    "10.6.2: a release ends every force of those bits": "t_force_nested_struct",
    "11.4.1: `x /= 2.0` rounds a real quotient": "cfunc_assign_op_mixed",
    "11.5.1: an index is not cut to the width of its range": "t_force_array_element_index",
    "11.5.1: the part of a write that lies within range takes effect": "t_select_plus",
    "11.8.2: an unsigned comparison makes the base of a power unsigned": "t_math_pow3",
    "16.14.1: an assertion with no `else` fails, even with a pass action": (
        "t_assert_sampled(_const)?|t_assert_pre|t_sequence_bool_ops"
    ),
    "16.14.1: each attempt runs an action, after the nonblocking assignments of its clock": (
        "t_assert_(always_unbounded|nonconsec_rep)|t_prop_(always(_wide)?|followed_by)"
        "|t_property_nfa_(composites|counts|throughout_count)|t_sequence_(within|sexpr_throughout)"
    ),
    "20.7: dimensions are numbered from the declaration, and then its type": "sv_typedef_nested_array",
    "22.5.1: a macro's name ends before a paste": "sv_macro3b",
    "23.3.2.2: `.port()` leaves an input open, whatever its default": "t_module_input_default_value(_noinl)?",
    "24.7: the run finishes when all programs have": "t_bind",
    "it needs Verilator's harness's times, or an option that ignores delays": (
        r"t_clocking_default_identifier|t_delay(_timing)?|t_time_sc_\w+|t_timing_off|t_vlt_timing"
    ),
    "it needs the delays of a specify block, which Icarus has as an option": (
        "specify([2-5]|_01)|br_gh315|br_gh3[15]6[a-c]|br1006|pr1587669|delayed_sfunc"
    ),
    "10.6.2: a released variable keeps its value until a procedure assigns it": "t_clocked_release_combo",
    "it counts how often Verilator wakes a process at time zero": "t_dfg_regularize_clk",
    "it needs Verilator's own macros, or its harness's values on inputs": (
        "t_extend|t_tri_eqcase_input|t_strength_strongest_non_tristate"
    ),
    "it needs Verilator's option to go on after a failure": "t_prop_s_always_eos_count",
    "it needs an option of Icarus": "br_gh451|decl_before_use6_warn|vvp_quiet_mode|sv_wildcard_port_order_relaxed",
    "it expects Icarus's own messages": (
        "br916a|(read|write)mem-error|pr1830834|sv_(deferred|immediate)_ass(ert|ume)[12]?"
    ),
    "it expects Icarus's format of a real with no specifier": (
        "(localparam|parameter)_type|pr1701890|br_gh383d|ca_time_real|pr1864110[ab]|pr1864115"
    ),
    "it expects Icarus's -0, or its minus sign from hextoa": "br1029[ab]|sv_string6",
    "it expects Icarus's warnings, or its names and default of time scales": (
        "br916b|br1003[b-d]|pr1403406b?|resetall|pr2590274[a-c]|sformatf"
    ),
    "it expects $dumpvars to write a file": "br_gh156|dump_memword|vcd-dup",
    "it expects the peer's own stream of $urandom": "urand_r[23]?|t_rand_dist_seed",
    "it reads a file that Verilator's harness makes": "t_sys_(fread|readmem_eof)",
    "it expects Verilator's names of scopes or types, or its %p in a parameter": (
        "t_flag_names|t_typename_min|t_display_p_elab|t_sys_sformat(_noopt)?"
    ),
    "it finishes before it reports success": "t_foreach_noivar|t_interface_virtual_sched_act",
    "6.12: a shortreal has single precision": "t_math_shortreal",
    "7.10: a queue with the bound N holds N + 1 elements": "t_queue_slice",
    "7.12: min and max give one element, and `with` decides a sum's type and what is unique": (
        "sv_(darray|queue)_(min_max(_with)?|sum_with|unique_with)"
    ),
    "11.4.14: a stream is aligned to the left, and must fit its target": "t_stream_queue(_interface)?",
    "11.4.14.3: unpacking a stream is the reverse of packing it": "t_stream",
    "12.7.3: a foreach over an array whose size changes is undefined": "t_foreach_delete",
    "21.2.3: $monitoroff comes before the end of its time step": "monitor4",
    "21.2.1.7: %p prints the name of an enum, also within a struct": "t_enum_type_methods",
    "21.3.1: it opens a folder, which the standard leaves to the host": "t_sys_file_(basic(_cover_expr)?|autoflush)",
    "it expects Verilator's %s of an enum's value that has no name, and its %0p": "t_display_enum_format",
    "21.3.4.3: %t rounds as $timeformat says": "t_time_sscanf",
}

# These depend on an x that their source does not spell.
HIDDEN_X = {
    "it reads out of range": "t_array_mda|t_emit_constw|signed_a|signed_pv",
    "it needs a change from x": (
        r"t_initial_edge|always3\.1\.6[AC]|nested_impl_event1|pr1628288|pr2815398a(_std)?|pr2580730"
    ),
    "it compares a result that is still x, which is never unequal": r"casex3\.9A|casez3\.10[A-E]",
}
