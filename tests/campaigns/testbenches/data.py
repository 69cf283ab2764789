"""Work on a thread's private strings, reals and containers, which live across its waits."""

from campaigns.testbenches.scopes import Thread


def computation(thread: Thread, value: str, has_generator: bool) -> str:
    rng = thread.scope.rng
    number = thread.private("reg [31:0]", "n", " = 1")
    kind = rng.choice(["string", "real", "queue", "array", "random", "recursion"])
    if kind == "string":
        text = thread.private("string", "s", ' = "ab"')
        steps = [
            f'{text} = {{{text}, $sformatf("%0h", {number}[11:0])}};',
            f"if ({text}.len() > 6) {text} = {text}.substr(2, {text}.len() - 2);",
            f'if ({text} != "qab") {text} = {{"q", {text}}};',
            f'$sformat({text}, "%0d.%0d", {number}[7:0], {text}.len());',
            f"{number} += {text}[1];",
        ]
        shown = ("%s", text)
    elif kind == "real":
        real = thread.private("real", "r", " = 0.5")
        steps = [
            f"{real} = {real} * 0.75 + {number}[9:0];",
            f"{real} = $sqrt({real} * {real} + 2.0);",
            f"{real} = {real} / 3.0 - $itor({number}[3:0]);",
            f"{number} += $rtoi({real});",
            f"{number} = {real} * 1.5;",
        ]
        shown = (rng.choice(["%f", "%e", "%g", "%0.2f"]), real)
    elif kind == "queue":
        queue = thread.private("int", "q", "[$]")
        steps = [
            f"{queue}.push_back({number});",
            f"{queue}.push_front({number} + 1);",
            f"repeat (20) {queue}.push_back({queue}.size());",
            f"if ({queue}.size() > 2) {number} = {queue}.pop_front();",
            f"if ({queue}.size() > 1) {number} = {queue}.pop_back();",
            f"if ({queue}.size() > 1) {queue}.insert(1, {number});",
            f"if ({queue}.size() > 3) {queue}.delete(2);",
            f"if ({queue}.size() > 50) {queue}.delete();",
            f"for (int i = 0; i < {queue}.size(); i++) {number} = {number} * 3 + {queue}[i];",
        ]
        shown = ("%0d", f"{queue}.size()")
    elif kind == "array":
        array = thread.private("int", "a", "[]")
        steps = [
            f"{array} = new[{number}[5:0] + 1];",
            f"if ({array}.size() > 0) {array} = new[{number}[6:0] + 1]({array});",
            f"for (int i = 0; i < {array}.size(); i++) {array}[i] = {array}[i] + {number} + i;",
            f"for (int i = 0; i < {array}.size(); i++) {number} = {number} * 5 + {array}[i];",
        ]
        shown = ("%0d", f"{array}.size()")
    elif kind == "random":
        seed = thread.private("integer", "seed", f" = {rng.randrange(1, 1000)}")
        calls = [f"$random({seed})", f"$dist_uniform({seed}, -5, 90)", *["$random"] * 2 * has_generator]
        steps = [f"{number} ^= {call};" for call in calls]
        shown = ("%0d", seed)
    else:
        body = f"(input int n); return n < 2 ? n : {thread.tag}_f(n - 1) + 2 * {thread.tag}_f(n - 2); endfunction //"
        steps = [f"{number} += {thread.private('function automatic int', 'f', body)}({number}[2:0]);"]
        shown = ("%0d", f"{number}[2:0]")
    line = thread.line("$display", f"%h {shown[0]}", number, shown[1])
    return " ".join(["begin", f"{number} += {value};", *rng.choices(steps, k=rng.randint(1, 4)), line, "end"])
