"""Plusargs, and the files that a testbench reads and writes."""

import json
import shutil
import time

import pytest

INTERP = ("--backend", "interp")

# It reads one name that can be foreseen, and one that only a file gives.
READER = """`timescale 1ns/1ns
module tb;
  reg [7:0] rom [0:1];
  int fd, bank = 1;
  string name, first = "none";
  task load(string file); $readmemh(file, rom); endtask
  initial begin
    if ($value$plusargs("first=%s", first)) load(first);
    $display("%s %h %0d", first, rom[0], $test$plusargs("loud"));
    #100 load($sformatf("bank%0d.hex", bank));
    $display("%h", rom[0]);
    #100 fd = $fopen("list.txt", "r");
    if ($fscanf(fd, "%s", name) == 1) load(name);
    #100 $display("%h %0d", rom[0], $fopen({name, "x"}, "r"));
    #100 load(name);
    $display("%h", rom[0]);
  end
endmodule"""
DATA = {"a.hex": "aa", "b.hex": "bb", "bank1.hex": "b1", "list.txt": "late.hex", "late.hex": "1e", "banked.hex": "0"}
LATER = "b1\n1e 0\n1e\n"

WRITER = """`timescale 1ns/1ns
module tb;
  int fd, count = 30;
  string name = "out/log.txt";
  initial begin
    void'($value$plusargs("out=%s", name));
    void'($value$plusargs("count=%d", count));
    #15 fd = $fopen(name, "w");
    for (int i = 0; i < count; i++)
      #10 $fdisplay(fd, "%0d is the number of a line that takes more than one ring entry", i);
    $fclose(fd);
    $fdisplay($fopen("/dev/stderr", "w"), "to standard error");
  end
  initial begin
    int all;
    string other;
    #25 other = {"all", ".txt"};
    all = $fopen(other, "a");
    $fdisplay(all, "started");
  end
endmodule"""


def written(count=30):
    return "".join(f"{i} is the number of a line that takes more than one ring entry\n" for i in range(count))


def put(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def test_a_design_file_takes_new_plusargs_and_compiles_nothing_again(replay, tmp_path):
    put(tmp_path, {"tb.sv": READER, **DATA})
    replay("compile", "tb.sv", "+first=a.hex", "-o", "tb.design")
    (tmp_path / "a.hex").unlink()
    cached = type(replay)(tmp_path, env={"REPLAY_CACHE": str(tmp_path / "cache")})
    assert cached("run", "tb.design", "--backend", "cpu").stdout == "a.hex aa 0\n" + LATER
    entries = sorted((tmp_path / "cache").rglob("*"))
    assert cached("run", "+loud", "tb.design", "+first=b.hex", "--backend", "cpu").stdout == "b.hex bb 1\n" + LATER
    assert sorted((tmp_path / "cache").rglob("*")) == entries


@pytest.mark.parametrize("backend", ["interp", "cpu"], indirect=True)
def test_a_run_keeps_the_files_that_it_has_read_or_is_likely_to(replay, tmp_path, backend):
    put(tmp_path / "tb", {"tb.sv": READER, **DATA})
    printed = replay("run", "tb/tb.sv", "+first=a.hex", "--cycles", 1, "--every", 7, "-o", "run.ckpt", *INTERP).stdout
    stored = [file["name"] for file in replay.json("info", "run.ckpt")["files"]]
    assert stored == ["a.hex", "bank1.hex", "list.txt"]
    for name in stored:
        (tmp_path / "tb" / name).unlink()
    printed += replay("resume", "run.ckpt", "--cycles", 35, "--backend", backend).stdout
    (tmp_path / "tb/late.hex").unlink()
    (tmp_path / "late.hexx").write_text("It is too late.")
    assert printed + replay("resume", "run.ckpt", "--backend", backend).stdout == "a.hex aa 0\n" + LATER
    assert replay.json("verify", "run.ckpt", "--backend", backend)["ok"]
    assert replay.show("run.ckpt", 22, "rom[0]") == {"rom[0]": 0x1E}
    assert "live input" not in replay("info", "run.ckpt").stdout

    (tmp_path / "late.hexx").unlink()
    assert not replay.json("bisect", "run.ckpt", "tb/tb.sv", *INTERP)["diverged"]
    (tmp_path / "late.hex").write_text("2f")
    assert "the file late.hex differs" in replay("bisect", "run.ckpt", "tb/tb.sv", *INTERP, status=1).stdout


def test_each_test_of_a_table_has_its_own_plusargs_and_files(replay, tmp_path):
    table = "name,plusargs,+first,file:bank1.hex\none,+loud,a.hex,\ntwo,,b.hex,a.hex\nthree,,,\n"
    put(tmp_path, {"tb.sv": READER, "tests.csv": table, **DATA})
    replay("run", "tb.sv", "+first=late.hex", "--table", "tests.csv", "--logs", "logs", "-o", "run.ckpt", *INTERP)
    logs = [(tmp_path / "logs" / f"{name}.log").read_text() for name in ("one", "two", "three")]
    assert logs == ["a.hex aa 1\n" + LATER, "b.hex bb 0\naa\n1e 0\n1e\n", "late.hex 1e 0\n" + LATER]
    assert replay.json("verify", "run.ckpt", *INTERP)["ok"]


def test_a_design_file_reaches_outside_the_current_folder_only_where_the_user_says(replay, tmp_path):
    inside = type(replay)(tmp_path / "inside")
    put(inside.folder, {"tb.sv": READER, "writer.sv": WRITER, **DATA, "list.txt": "link.hex"})
    put(tmp_path, {"secret.hex": "5e"})
    (inside.folder / "link.hex").symlink_to("../secret.hex")
    assert inside("run", "tb.sv", *INTERP).stdout.endswith("5e\n")
    inside("compile", "tb.sv", "-o", "tb.design")
    refusal = inside("run", "tb.design", "-o", "run.ckpt", *INTERP, status=2)
    assert "reads 'link.hex', which is outside the current folder" in refusal.stderr
    assert "5e" not in refusal.stdout
    assert inside("resume", "run.ckpt", "--allow", "../secret.hex", *INTERP).stdout.endswith("5e\n")
    assert inside("run", "tb.design", "+first=../secret.hex", *INTERP).stdout.startswith("../secret.hex 5e")

    (tmp_path / "secret.hex").write_text("66")
    inside("fork", "run.ckpt", "--at", 0, "--design", "tb.sv", "-o", "fork.ckpt", *INTERP)
    assert inside("resume", "fork.ckpt", *INTERP).stdout.endswith("5e\n")

    (inside.folder / "dangling").symlink_to("../new.txt")
    for name in ("../new.txt", "dangling", "missing/../dangling", tmp_path / "new.txt"):
        inside("compile", "writer.sv", f"+out={name}", "-o", "writer.design")
        refusal = inside("run", "writer.design", "-o", "run.ckpt", "--force", *INTERP, status=2)
        assert "outside the current folder" in refusal.stderr
        inside("resume", "run.ckpt", *INTERP, status=2)
        assert not (tmp_path / "new.txt").exists()
    inside("resume", "run.ckpt", "--allow", tmp_path, *INTERP)
    assert (tmp_path / "new.txt").read_text() == written()


def test_written_files_are_whole_after_a_resume_a_deletion_and_a_fork(replay, tmp_path):
    put(tmp_path, {"tb.sv": WRITER, "all.txt": "before\n"})
    replay("run", "tb.sv", "--cycles", 10, "-o", "run.ckpt", *INTERP)
    assert (tmp_path / "out/log.txt").read_text() == written(8)
    shutil.rmtree(tmp_path / "out")
    assert "to standard error\n" in replay("resume", "run.ckpt", *INTERP).stderr
    assert (tmp_path / "out/log.txt").read_text() == replay("log", "run.ckpt", "out/log.txt").stdout == written()
    assert (tmp_path / "all.txt").read_text() == "before\nstarted\n"
    assert not replay.json("bisect", "run.ckpt", "tb.sv", *INTERP)["diverged"]
    assert "all.txt, out/log.txt" in replay("log", "run.ckpt", "log.txt", status=2).stderr
    steps = [json.loads(line) for line in replay("log", "run.ckpt", "files", "--json").stdout.splitlines()]
    assert [(step["cycle"], step["event"]) for step in steps[:2]] == [(1, "name"), (1, "create")]

    shutil.rmtree(tmp_path / "out")
    replay("fork", "run.ckpt", "--at", 17, "-o", "fork.ckpt", *INTERP)
    replay("verify", "run.ckpt", *INTERP)
    assert not (tmp_path / "out").exists()
    replay("resume", "fork.ckpt", *INTERP)
    assert (tmp_path / "out/log.txt").read_text() == written()


def test_written_files_are_right_after_a_kill(replay, start, tmp_path):
    put(tmp_path, {"tb.sv": WRITER})
    process = start("run", "tb.sv", "+count=100000000", "--every", "1e9", "-o", "run.ckpt", *INTERP)
    while not (tmp_path / "all.txt").exists() or not (tmp_path / "all.txt").read_text():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    cycle = replay.json("info", "run.ckpt")["cycle"] + 10
    replay("resume", "run.ckpt", "--cycles", cycle, *INTERP)
    assert (tmp_path / "out/log.txt").read_text() == written(cycle - 2)
    assert (tmp_path / "all.txt").read_text() == "started\n"


@pytest.mark.parametrize(("name", "message"), [("tb.sv", "one of its sources"), ("./run.ckpt", "a run file")])
def test_a_design_replaces_neither_its_source_nor_its_run(replay, tmp_path, name, message):
    put(tmp_path, {"tb.sv": WRITER})
    assert message in replay("run", "tb.sv", f"+out={name}", "-o", "run.ckpt", *INTERP, status=2).stderr
    assert message in replay("resume", "run.ckpt", *INTERP, status=2).stderr
    assert (tmp_path / "tb.sv").read_text() == WRITER
    assert replay.json("verify", "run.ckpt", *INTERP)["ok"]


@pytest.mark.parametrize("backend", ["interp", "cpu"], indirect=True)
def test_a_file_that_cannot_be_written_fails_to_open_also_in_a_re_execution(replay, tmp_path, backend):
    source = """module tb;
      int fd, error;
      string why;
      task try(string name);
        fd = $fopen(name, "w");
        error = $ferror(fd, why);
        $display("%0d %0d %s", fd != 0, error, why);
      endtask
      initial begin try("folder"); #50 try("tb.sv/below"); #50 try("new/file"); end
    endmodule"""
    put(tmp_path, {"tb.sv": source})
    (tmp_path / "folder").mkdir()
    result = replay("run", "tb.sv", "-o", "run.ckpt", "--backend", backend)
    assert result.stdout == "0 21 Is a directory\n0 2 No such file or directory\n1 0 \n"
    assert "cannot open 'folder' for writing" in result.stderr
    (tmp_path / "folder").rmdir()
    (tmp_path / "new/file").unlink()
    (tmp_path / "new/file").mkdir()
    assert replay.json("verify", "run.ckpt", "--backend", backend)["ok"]
    assert "folder" not in replay("info", "run.ckpt").stdout


def test_each_instance_of_a_sweep_writes_in_its_own_folder_or_only_to_the_log(replay, tmp_path):
    put(tmp_path, {"tb.sv": WRITER, "tests.csv": "name,+count\nshort,2\nlong,5\n"})
    assert "--logs DIR" in replay("run", "tb.sv", "--table", "tests.csv", "-o", "run.ckpt", *INTERP).stderr
    assert not (tmp_path / "out").exists()
    assert replay("log", "run.ckpt", "out/log.txt", "--instance", 1).stdout == written(5)
    replay("resume", "run.ckpt", "--logs", "logs", *INTERP)
    assert (tmp_path / "logs/short/out/log.txt").read_text() == written(2)
    assert (tmp_path / "logs/long/out/log.txt").read_text() == written(5)


def test_a_long_line_is_one_object_and_unwritten_files_go_unmentioned(replay, tmp_path):
    text = "x" + "é" * 100
    put(tmp_path, {"tb.sv": f'module tb; initial begin #1 $display("{text}"); #1 $write("b"); end endmodule'})
    replay("run", "tb.sv", "-o", "run.ckpt", *INTERP)
    log = replay("log", "run.ckpt", "--json")
    assert [json.loads(line)["text"] for line in log.stdout.splitlines()] == [text + "\n", "b"]
    assert not log.stderr
    assert "files" not in replay("info", "run.ckpt").stdout


@pytest.mark.parametrize("name", ['"rare.hex"', '{8\'(113 + row / 99), "are.hex"}'], ids=["spelt out", "computed"])
def test_a_design_file_holds_what_only_the_last_row_of_a_large_table_opens(replay, tmp_path, name):
    (tmp_path / "tb.sv").write_text(f"""module tb; reg [7:0] rom[0:0] = '{{0}}; int row;
        initial begin void'($value$plusargs("row=%d", row));
        if (row == 99) $readmemh({name}, rom); $display(rom[0]); end
        endmodule""")
    (tmp_path / "rows.csv").write_text("+row\n" + "".join(f"{row}\n" for row in range(100)))
    (tmp_path / "rare.hex").write_text("2a")
    replay("compile", "tb.sv", "--table", "rows.csv", "-o", "tb.design")
    (tmp_path / "rare.hex").unlink()
    replay("run", "tb.design", "--backend", "interp", "-o", "run.ckpt")
    assert [int(replay("log", "run.ckpt", "--instance", row).stdout) for row in (98, 99)] == [0, 42]
