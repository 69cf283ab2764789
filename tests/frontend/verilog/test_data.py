"""Reals, strings, containers and files. The .out files in data/verilator/ are what Verilator 5.052 prints."""

import random
import shutil
import struct
from pathlib import Path

import pytest
from harness.program import run

DATA = Path(__file__).parent / "data"
BACKENDS = pytest.mark.parametrize("engine", ["interp", "cpu"])


def designs(folder):
    return pytest.mark.parametrize("design", sorted((DATA / folder).glob("*.sv")), ids=lambda path: path.stem)


@designs("icarus")
def test_design_prints_and_writes_what_icarus_does(replay, tmp_path, design):
    peer = tmp_path / "peer"
    peer.mkdir()
    run("iverilog", "-g2012", design, cwd=peer)
    expected = run("vvp", "-n", "a.out", cwd=peer).stdout
    assert expected
    shutil.copy(design, tmp_path)
    assert replay("run", design.name, "--backend", "interp").stdout == expected
    for written in peer.glob("*.txt"):
        assert (tmp_path / written.name).read_text() == written.read_text()


@designs("verilator")
def test_design_prints_what_verilator_prints(replay, design):
    assert replay("run", design, "--backend", "interp").stdout == design.with_suffix(".out").read_text()


@BACKENDS
def test_containers_follow_python_through_collections_and_windows(bench, tmp_path, engine):
    """The commands are longer than a file's window, and leave enough garbage for many collections."""
    rng = random.Random(1)
    queue, table, names = [], {}, {}
    commands, expected = [], []
    for step in range(24_000):
        action, key = rng.randrange(8), rng.randrange(-300, 300)
        commands.append(f"{action}     {key}     n{key}\n")
        position = abs(key) % (len(queue) + 1)
        if action < 2:
            queue.insert(position if action else 0, f"n{key}.{step}")
        elif action == 2 and position < len(queue):
            del queue[position]
        elif action == 3 and queue:
            queue.pop(0)
        elif action in (4, 5):
            table[key] = names[f"n{key}"] = step
        elif action > 5:
            table.pop(key, None)
            names.pop(f"n{key}", None)
        if step % 4000 == 3999:
            expected += [*queue, *sorted(queue)]
            expected += [f"{key}={value}" for entries in (table, names) for key, value in sorted(entries.items())]
    (tmp_path / "commands.txt").write_text("".join(commands))
    result = bench(
        """string queue [$], sorted [$], name; int table_ [int], copy [int], names [string], action, key, at, fd;
        initial begin
          #10 fd = $fopen("commands.txt", "r");
          for (int step = 0; $fscanf(fd, "%d %d %s", action, key, name) == 3; step++) begin
            at = (key < 0 ? -key : key) % (queue.size() + 1);
            case (action)
              0: queue.push_front($sformatf("%s.%0d", name, step));
              1: queue.insert(at, $sformatf("%s.%0d", name, step));
              2: queue.delete(at);
              3: void'(queue.pop_front());
              4, 5: begin table_[key] = step; names[name] = step; end
              default: begin table_.delete(key); names.delete(name); end
            endcase
            if (step % 4000 == 3999) #10 begin
              sorted = queue; sorted.sort(); copy = table_;
              foreach (queue[i]) $display(queue[i]);
              foreach (sorted[i]) $display(sorted[i]);
              foreach (copy[k]) $display("%0d=%0d", k, copy[k]);
              foreach (names[k]) $display("%s=%0d", k, names[k]);
            end
          end
        end""",
        engine=engine,
    )
    assert result.stdout.split() == expected


def test_shortreals_are_rounded_as_floats(bench):
    values = [0.1, -1e-40, 16777217.0, 3e38, 1e-46]
    shown = "".join(
        f'r = {value!r}; s = r; $display("%h %h", $shortrealtobits(s), $realtobits(s));' for value in values
    )
    singles = [struct.pack(">f", value) for value in values]
    assert bench(f"real r; shortreal s; initial begin {shown} end").stdout.splitlines() == [
        f"{single.hex()} {struct.pack('>d', *struct.unpack('>f', single)).hex()}" for single in singles
    ]


def test_an_equal_string_wakes_nothing(bench):
    body = """string s = "ab", a = "a"; always @(s) if ($time > 0) $display("%0d %s", $time, s);
    initial begin #1 s = {a, "b"}; #1 s = {a, "c"}; a = ""; end"""
    assert bench(body).stdout == "2 ac\n"


def test_a_wait_sees_a_container_change(bench):
    body = """int q [$], m [int];
    initial begin wait (q.size() == 2) $display("%0d", $time); wait (m.exists(3)) $display("%0d", $time); end
    initial begin #1 q.push_back(1); #1 q.push_back(1); #1 m[2] = 0; #1 m[3] = 0; end"""
    assert bench(body).stdout == "2\n4\n"


def test_random_choices_follow_the_seed_and_their_weights(bench):
    body = """int counts [3], ranged [int], order [$] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    initial begin
      repeat (4000) begin randcase 1: counts[0]++; 0: counts[1]++; 3: counts[2]++; endcase end
      repeat (100) ranged[$urandom_range(3, 6)]++;
      order.shuffle();
      foreach (counts[i]) $write("%0d ", counts[i]); $display;
      foreach (ranged[i]) $write("%0d ", i); $display;
      foreach (order[i]) $write("%0d ", order[i]);
    end"""
    first, again, other = (bench(body, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other
    counts, ranged, order = ([int(word) for word in line.split()] for line in first.splitlines())
    assert 880 < counts[0] < 1120 and counts[1:] == [0, 4000 - counts[0]]
    assert ranged == [3, 4, 5, 6]
    assert order != sorted(order) == list(range(10))


def test_memory_files_fill_any_array(bench, tmp_path):
    (tmp_path / "far.hex").write_text("@ffff0000 11 22\n@8 33\n")
    (tmp_path / "near.hex").write_text("1 2 3 4\n")
    body = """byte sparse [bit [31:0]], list [] = new[4], rows [2][1:0]; string name = "near";
    initial begin
      name = {name, ".hex"};
      $readmemh("far.hex", sparse); $readmemh(name, list); $readmemh(name, rows); $readmemh({name, "x"}, list);
      $display("%p %p %p", sparse, list, rows);
      $writememh("copy.hex", sparse);
    end"""
    result = bench(body)
    assert (
        result.stdout
        == "'{'h8:'h33, 'hffff0000:'h11, 'hffff0001:'h22} '{'h1, 'h2, 'h3, 'h4} '{'{'h2, 'h1}, '{'h4, 'h3}}\n"
    )
    assert "there is no memory file 'near.hexx'" in result.stderr
    assert (tmp_path / "copy.hex").read_text().split() == ["@8", "33", "@ffff0000", "11", "@ffff0001", "22"]


def test_addresses_outside_a_memory_write_no_file(bench, tmp_path):
    result = bench('byte m [4]; initial begin $writememh("bad.hex", m, 0, 4); $writememh("good.hex", m, 3, 2); end')
    assert "must be within the memory" in result.stderr
    assert not (tmp_path / "bad.hex").exists()
    assert (tmp_path / "good.hex").read_text().split() == ["00", "00"]


def test_appending_keeps_a_file_from_outside(bench, tmp_path):
    (tmp_path / "log.txt").write_text("old\n" * 50)
    bench('int fd; initial begin #5 fd = $fopen("log.txt", "a"); $fdisplay(fd, "new"); end')
    assert (tmp_path / "log.txt").read_text() == "old\n" * 50 + "new\n"


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ("n = -1; d = new[n];", "cannot be negative"),
        ("d = new[3]; pair = d;", "unequal sizes"),
        ("d = new[2]; n = {>>{d}};", "longer than its target"),
        (
            'n = $fopen("big.txt", "w+"); repeat (17) $fwrite(n, "%65000d", 0);'
            "void'($fseek(n, -1, 2)); n = $fgetc(n);",
            "only the first megabyte of 'big.txt'",
        ),
        ("""n = $fopen("far.txt", "w"); repeat (3) void'($fseek(n, 2000000000, 1));""", "cannot reach 4 GiB"),
    ],
)
def test_an_error_at_run_time_fails_with_its_reason(bench, statements, reason):
    result = bench(f"int n, d [], pair [2];\ninitial begin {statements} end", status=1)
    assert reason in result.stderr
    assert any(reason in line and "tb.sv:3" in line for line in result.stderr.splitlines())


def test_a_negative_value_without_a_name_prints_its_sign(bench):
    body = """typedef enum byte {A} e_t; e_t e; initial #1 begin e = e_t'(-128); $display("%p", e); end"""
    assert bench(body).stdout == "-128\n"


def test_wide_wildcard_keys_of_a_constant_stay_apart(bench):
    body = """localparam int P [*] = '{100'd1 << 70: 1, 100'd1 << 80: 2}; int a [*];
    initial #1 begin a = P; $display("%0d %0d", a.size(), a[100'd1 << 70]); end"""
    assert bench(body).stdout == "2 1\n"


def test_a_large_memory_cannot_be_sampled_and_assigned_at_once(bench):
    body = """bit clk; byte m [100000]; always #5 clk = !clk; assert property (@(posedge clk) m[0] == 0);
    initial begin @(posedge clk) m[0] = 1; $finish; end"""
    assert "tb.sv:3: 'm' is too large to be both sampled" in bench(body, status=2).stderr


def test_dumpvars_names_the_wave_command(bench):
    body = 'reg a; if (1) begin : g reg b; end initial begin $dumpfile("my waves.vcd"); $dumpvars(0, a, g); end'
    assert "replay wave run.ckpt -o 'my waves.vcd' a 'g.*'" in bench(body).stderr


def test_streams_of_no_fixed_size(bench):
    """The packet is the example of IEEE 1800, 11.4.14.4."""
    body = """byte bytes [$], payload [], header, length, check; bit [3:0] nibbles []; bit [31:0] word = 32'h12345678;
    string text;
    initial begin
      bytes = {<<8{word}}; nibbles = {>>{bytes}}; word = {<<4{bytes}};
      $display("%p %0d %h %h", bytes, nibbles.size(), nibbles[1], word);
      payload = '{"a", "b"}; bytes = {<<byte{8'd1, 8'd2, payload, 8'd3}};
      {<<byte{header, length, payload with [0 +: length], check}} = bytes;
      text = string'(payload);
      $display("%p %0d %0d %s %0d %0d", bytes, header, length, text, check, $bits(bytes));
    end"""
    assert bench(body).stdout == "'{'h78, 'h56, 'h34, 'h12} 8 8 21436587\n'{'h3, 'h62, 'h61, 'h2, 'h1} 1 2 ab 3 40\n"


def test_members_start_with_their_own_containers(bench):
    body = """typedef struct {bit flag = 1; string name = "anon"; int q [$] = {4};} item_t; item_t pair [2], more [];
    initial begin more = new[1]; pair[0].q.push_back(5); $display("%p %p %p", pair[0].q, pair[1], more[0].name); end"""
    assert bench(body).stdout == """'{'h4, 'h5} '{flag:'h1, name:"anon", q:'{'h4}} "anon"\n"""


def test_nonblocking_assignments_reach_elements(bench):
    body = """bit [7:0] sparse [int], list [] = '{1, 2};
    initial begin
      sparse[5] = 1; sparse[5] <= 2; sparse[6][7:4] <= 3; list[0] <= list[1]; list[1] <= list[0];
      $write("%0d %0d ", sparse[5], list[0]);
      #1 $display("%p %p", sparse, list);
    end"""
    assert bench(body).stdout == "1 1 '{'h5:'h2, 'h6:'h30} '{'h2, 'h1}\n"


def test_a_function_keeps_the_bound_and_the_lifetime_of_its_queue(bench):
    body = """typedef int pair_t [$:1]; typedef int many_t [$];
    function automatic pair_t pair(); return '{1, 2, 3}; endfunction
    function many_t more(int n); more.push_back(n); endfunction
    many_t first; initial begin first = more(1); $display("%p %p %p", pair(), first, more(2)); end"""
    assert bench(body).stdout == "'{'h1, 'h2} '{'h1} '{'h1, 'h2}\n"


def test_unions_chandles_and_real_nets(bench):
    body = """union {bit [7:0] whole; bit [3:0] low; real r;} u; chandle c; real x = 1; wire real twice = 2 * x;
    initial begin u.whole = 8'h7c; x = 1.25; #1 $display("%h %b %g", u.low, c == null, twice); end"""
    assert bench(body).stdout == "c 1 2.5\n"


def test_a_monitor_ends_with_its_file(bench, tmp_path):
    bench("""int fd, n;
    initial begin
      fd = $fopen("a.txt", "w"); $fmonitor(fd, "%0d", n); #1 n++; #1 $fclose(fd); fd = $fopen("b.txt", "w"); #1 n++;
    end""")
    assert [(tmp_path / name).read_text() for name in ("a.txt", "b.txt")] == ["0\n1\n", ""]


@BACKENDS
def test_a_string_that_only_logic_holds_is_not_collected(bench, engine):
    body = """bit clk; int n; string a, b, c, junk; always #5 clk = !clk;
    always @(posedge clk) begin b <= a; c <= b; end
    always @(negedge clk) begin
      a = $sformatf("v%0d", ++n); repeat (5000) junk = $sformatf("%0d", $urandom);
      if (n == 4) begin $display(a, b, c); $finish; end
    end"""
    assert bench(body, engine=engine).stdout == "v4v3v2\n"


def test_vectors_saved_on_windows_read_like_others(bench, tmp_path):
    (tmp_path / "vectors.txt").write_bytes(b"\xef\xbb\xbf1 add\r\n2 sub\r\n")
    body = """int fd, n; string op;
    initial begin fd = $fopen("vectors.txt", "r");
      while ($fscanf(fd, "%d %s\\n", n, op) == 2) $write(op, "%0d", n); end"""
    assert bench(body).stdout == "add1sub2"
