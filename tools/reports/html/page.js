// Builds the report from the JSON that page.cpp writes. That data only ever becomes text nodes, and never markup.
// It comes after arrays.js.

const data = JSON.parse(document.getElementById("data").textContent);
const {divergence, observable} = data;

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (cycle) => BigInt(cycle).toLocaleString("en-US");
const code = (text, style = "") => html("code", {class: style}, text);
const muted = (...text) => html("span", {class: "muted"}, text);
const sided = (side, content) => html("div", {class: "sided"}, html("span", {class: `tag ${side}`}, side), content);
const section = (id, title, ...content) => html("section", {id}, title && html("h2", {}, title), content);
/** Control characters as escapes, so that they can be seen to differ. */
const visible = (text) =>
    text.replace(/[\0-\x08\x0b-\x1f]/g, (letter) => `\\x${letter.charCodeAt(0).toString(16).padStart(2, "0")}`);

/** The text, with the stretch marked that the other lacks. */
function contrasted(text, other) {
  const shortest = Math.min(text.length, other.length);
  let start = 0;
  let end = 0;
  while (start < shortest && text[start] === other[start]) ++start;
  while (end < shortest - start && text.at(-1 - end) === other.at(-1 - end)) ++end;
  const middle = text.slice(start, text.length - end);
  return [text.slice(0, start), middle && html("mark", {}, middle), text.slice(text.length - end)];
}

function header() {
  const verdict = data.inconclusive ? "No verdict: nothing differs" : "No divergence";
  let title = `${verdict} ${data.tolerance ? `beyond ${data.tolerance} ` : ""}${data.extent}`.trim();
  const details = [`cycles ${number(data.from)} to ${number(data.to)}`];
  if (divergence) {
    const event = data.tolerance ? `The error passes ${data.tolerance}` : "Diverged";
    title = `${event} ${divergence.exact ? "at" : "by"} cycle ${number(divergence.cycle)}`;
    details.splice(0, 1, divergence.time, data.clock && `clock ${data.clock}`);
    details.push(divergence.instance && `instance ${divergence.instance}`,
                 divergence.timeB && `in the dump ${divergence.timeB}`);
  }
  document.title = `${title} · replay bisect`;
  return html("header", {}, html("h1", {}, title), muted(["replay bisect", ...details].filter(Boolean).join(" · ")));
}

function timeline() {
  const start = Math.min(...data.sides.map((side) => Number(side.from)));
  const last = data.sides.reduce((most, side) => (BigInt(side.to) > BigInt(most) ? side.to : most), "0");
  const at = (cycle) => (100 * (Number(cycle) - start)) / Math.max(Number(last) - start, 1);
  const point = (style, cycle, title = "") => html("div", {class: style, style: `left:${at(cycle)}%`, title});
  const span = (style, from, to) =>
      html("div", {class: `span ${style}`, style: `left:${at(from)}%;width:${Math.max(at(to) - at(from), 0)}%`});

  const sides = data.sides.map((side, index) => {
    const letter = "ab"[index];
    const extent = side.checkpoints &&
        ` · cycles ${number(side.from)} to ${number(side.to)}, ${number(side.checkpoints)} checkpoints`;
    return [
      sided(letter, html("span", {}, side.description, muted(extent))),
      html("div", {class: `lane ${letter}`}, span("", side.from, side.to),
           (side.ticks ?? []).map((cycle) => point("tick", cycle)),
           (side.flips ?? []).map((flip) => point("flip", flip.cycle, `flips ${flip.text}`))),
    ];
  });

  const key = (style, text) => html("span", {}, html("i", {class: style}), text);
  const equalTo = divergence ? divergence.lastEqual : data.to;
  const marks = [equalTo && span("equal", data.from, equalTo)];
  const [near, far] = data.tolerance ? [`within ${data.tolerance}`, "beyond it"] : ["equal", "first difference"];
  const legend = [equalTo && key("equal", `${near} to ${number(equalTo)}`)];
  if (divergence) {
    marks.push(span("apart", divergence.cycle, divergence.healed ?? divergence.lookedTo ?? divergence.cycle));
    legend.push(key("apart", `${far} ${divergence.exact ? "at" : "by"} ${number(divergence.cycle)}`));
  }
  if (observable) marks.push(point("pin seen", observable.cycle));
  if (observable)
    legend.push(key("seen", `first observable at ${number(observable.cycle)}`));
  else if (divergence && !data.tolerance)
    legend.push(muted(`nothing observable up to ${number(data.observedTo)}`));
  if (divergence?.healed) {
    const {healed, lookedTo, endsEqual} = divergence;
    marks.unshift(span(endsEqual ? "equal faint" : "apart faint", healed, lookedTo), point("pin equal", healed));
    legend.push(key("equal", `equal again at ${number(healed)}${endsEqual ? "" : `, but not at ${number(lookedTo)}`}`));
  }
  if (divergence) marks.push(point("pin apart", divergence.cycle));
  return section("timeline", "", sides, html("div", {class: "lane verdict"}, marks),
                 html("div", {class: "axis"}, html("span", {}, number(start)), html("span", {}, number(last))),
                 html("div", {class: "legend"}, legend));
}

/** A long path by its last parts, with the whole as its tooltip. */
function place(source) {
  const parts = source.split("/");
  return html("code", {class: "place", title: source}, parts.length > 3 ? `…/${parts.slice(-2).join("/")}` : source);
}

/** A source line, once for each side if they are not alike. */
function quote({a, b}) {
  const one = (line, other) =>
      html("div", {class: "quote"}, place(line.source),
           line.code && html("pre", {}, other?.code ? contrasted(line.code, other.code) : line.code));
  if (a && b && a.code !== b.code) return [sided("a", one(a, b)), sided("b", one(b, a))];
  return a ? one(a) : sided("b", one(b));
}

/** A value, with the digits marked in which the other differs. */
function value(side, text, other) {
  const differs = (digit, index) => index > 1 && digit !== "x" && ![digit, "x"].includes(other.at(index - text.length));
  return code(
      [
        `${side} = `,
        text.length > 300 ? text :
                            [...text].map((digit, index) => (differs(digit, index) ? html("mark", {}, digit) : digit))
      ],
      side);
}

const bitsOf = ({bits}) => bits && muted(Number.isNaN(Number(bits)) ? "bits " : "bit ", bits);
const namesOf = ({names}) => names.some(Boolean) && muted(`a is ${names[0] || "unnamed"}, b is ${names[1] || "unnamed"}`);
// A library cell's own line says little, so that of its instance takes its place.
const declaration = ({lines, cell}) => {
  const line = cell.a ?? lines.a ?? lines.b;
  return line && html("span", {class: "place"}, place(line.source), line.code && code(line.code));
};

function causes(id, title, cause) {
  if (!cause) return null;
  const links = cause.chain.map(
      (link, index) => html("li", {},
                            html("div", {class: "link"}, code(link.name, "name"), value("a", link.a, link.b),
                                 value("b", link.b, link.a), namesOf(link) || bitsOf(link),
                                 index === cause.chain.length - 1 && cause.edge &&
                                     muted(`on ${cause.edge}`, cause.time && ` at ${cause.time}`)),
                            index === 0 && (cause.lines.a ?? cause.lines.b) ? quote(cause.lines) : declaration(link)));
  return section(id, title, html("p", {}, cause.summary), html("ol", {class: "chain"}, links));
}

function table(differences, count = differences.length) {
  if (!differences.length) return null;
  const cell = (content) => html("td", {class: content?.textContent?.length <= 24 ? "short" : ""}, content);
  const rows = differences.flatMap((one) => [one, ...one.members]).map((one) => {
    const cells = [code(one.name, "name"), value("a", one.a, one.b), value("b", one.b, one.a),
                   namesOf(one) || bitsOf(one)];
    return html("tr", {}, cells.map(cell), html("td", {}, declaration(one)));
  });
  const rest = count > differences.length && muted(`and ${number(count - differences.length)} more`);
  return [html("table", {}, html("tbody", {}, rows)), rest];
}

function ring({name, a, b}) {
  const side = (letter, own, other) => {
    const lead = own.before.split("\n").slice(-4).join("\n");
    const text = (entries) => visible(entries.after.split(/(?<=\n)/).slice(0, 3).join(""));
    let same = 0;
    while (same < text(own).length && text(own)[same] === text(other)[same]) ++same;
    const [line] = text(own).slice(same).split("\n", 1);
    const [otherLine] = text(other).slice(same).split("\n", 1);
    return sided(letter,
                 html("div", {class: "quote"},
                      html("span", {class: "place"}, own.cycle ? `at cycle ${number(own.cycle)}` : "has no such entry"),
                      html("pre", {}, muted(visible(lead)), text(own).slice(0, same), contrasted(line, otherLine),
                           text(own).slice(same + line.length))));
  };
  return [html("h3", {}, "Ring ", code(name)), side("a", a, b), side("b", b, a)];
}

const cell = 66;
const level = 20;

/** One side of a signal, as a line for a bit and as boxes for a vector. */
function trace(row, side, top, style) {
  const values = row[side];
  const [high, middle, low] = [top + 3, top + level / 2, top + level - 3];
  const parts = [];
  for (let first = 0, end; first < values.length; first = end) {
    const digits = values[first];
    for (end = first + 1; values[end] === digits;) ++end;
    if (digits === null) continue;
    const [left, right] = [first * cell, end * cell];
    if (row.width === 1 && digits !== "x") {
      const y = digits === "1" ? high : low;
      parts.push(svg("path", {d: first > 0 ? `M${left} ${high + low - y}V${y}H${right}` : `M${left} ${y}H${right}`}));
      continue;
    }
    const box =
        `M${left} ${middle}L${left + 3} ${high}H${right - 3}L${right} ${middle}L${right - 3} ${low}H${left + 3}Z`;
    const text = /^x+$/.test(digits) ? "x" : digits;
    const room = Math.floor((right - left - 10) / 6.7);
    // A value that lasts is written where it ends, or starts, nearest to the middle of the view.
    const reach = Math.min(Math.ceil((text.length * 6.7 + 10) / cell), end - first) * cell;
    const centre = Math.min(Math.max((row.mark + 0.5) * cell, left + reach / 2), right - reach / 2);
    parts.push(svg("g", {}, svg("title", {}, `0x${digits}`),
                   svg("path", {d: box, class: text === "x" ? "unknown" : ""}),
                   svg("text", {x: centre, y: middle + 4}, text.length > room ? `…${text.slice(1 - room)}` : text)));
  }
  return svg("g", {class: style}, parts);
}

function waveRow(panel, label, letters, height, content) {
  const x = panel.mark * cell;
  return html("div", {class: "wave"}, html("div", {}, label, html("span", {class: "letters"}, letters)),
              svg("svg", {width: panel.cycles * cell, height}, content,
                  svg("line", {class: "cursor", x1: x, x2: x, y1: 0, y2: height})));
}

function signalRow(panel, signal) {
  const row = {...signal, mark: panel.mark};
  const sides = ["a", "b"].filter((side) => row[side].some((digits) => digits !== null));
  const isShared = sides.length === 2 && row.a.every((digits, index) => digits === row.b[index]);
  const shown = isShared ? ["a"] : sides;
  const height = shown.length * level + 4;
  const label = html("code", {class: row.leads ? "name" : ""}, row.name);
  return waveRow(panel, label, isShared ? muted("=") : shown.map((side) => html("span", {class: side}, side)), height, [
    row.differs.map((differs, index) =>
                        differs === 1 && svg("rect", {class: "differs", x: index * cell, width: cell, height})),
    shown.map((side, index) => trace(row, side, 2 + index * level, isShared ? "muted" : side)),
  ]);
}

function waveforms(panel, index) {
  const mostAtFirst = 8;
  const cycles = Array.from({length: panel.cycles}, (_, offset) => {
    const text = String(BigInt(panel.from) + BigInt(offset));
    return svg("text", {x: (offset + 0.5) * cell, y: 14, class: offset === panel.mark ? "marked" : ""},
               text.length > 8 ? `…${text.slice(-6)}` : text);
  });
  const ruler = waveRow(panel, muted("cycle"), [], level, svg("g", {class: "muted"}, cycles));
  const view = html("div", {class: "waves", tabindex: 0});
  const count = html("p", {class: "muted"});
  const search = html("input", {type: "search", placeholder: "Find signals", "aria-label": "Find signals"});
  const all = html("input", {type: "checkbox"});
  const draw = () => {
    let rows = panel.rows.filter((row) => row.name.includes(search.value));
    if (!search.value && !all.checked)
      rows = rows.filter((row, rank) => row.leads || (rank < mostAtFirst && row.differs.includes(1)));
    view.replaceChildren(ruler, ...rows.map((row) => signalRow(panel, row)));
    const held = panel.signals > panel.rows.length ? ` The page holds ${number(panel.rows.length)}.` : "";
    count.textContent = `${number(rows.length)} of ${
        number(panel.signals)} signals, with one value for each cycle, in hexadecimal.${held}`;
  };
  search.oninput = all.onchange = draw;
  draw();
  view.dataset.mark = panel.mark;
  return section(`waveforms-${index}`, "",
                 html("div", {class: "bar"}, html("h2", {}, panel.title), html("label", {}, all, " all"), search), view,
                 count);
}

const definitions = (pairs) =>
    html("dl", {}, pairs.map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));

function files() {
  const entry = ({name, purpose, command}) => [html("a", {href: `./${encodeURIComponent(name)}`}, code(name)),
                                               [purpose, command && html("pre", {}, command)],
  ];
  return data.files.length > 0 && section("files", "Beside this page", definitions(data.files.map(entry)));
}

const panels = data.panels.map(waveforms);
fill(document.querySelector("main"), {}, [
  header(),
  timeline(),
  data.obstacle &&
      section("obstacle", divergence?.launch ? "Not reproducible" : "The search is not complete",
              html("pre", {}, data.obstacle)),
  divergence?.launch && launchSection(divergence.launch),
  divergence?.growth && growthSection(divergence.growth),
  causes("cause", "Cause", divergence?.cause),
  data.uninitialised.length > 0 &&
      section("uninitialised", "State with no initial value that is responsible", table(data.uninitialised)),
  panels[0],
  divergence?.signals.length > 0 &&
      section("signals", `What differs at cycle ${number(divergence.cycle)}`,
              divergence.arrays?.map(region) ?? table(divergence.signals, divergence.count)),
  observable &&
      section("observable", `First observable at cycle ${number(observable.cycle)}`, table(observable.outputs),
              observable.rings.map(ring),
              !observable.outputs.length && !observable.rings.length &&
                  muted("One side ends there, and the other does not end alike.")),
  causes("observable-cause", "How it became observable", observable?.cause),
  panels[1],
  section("compared", "What was compared",
          definitions([...data.scope.matchAll(/^(.+?): +(.*)$/gm)].map((line) => line.slice(1)))),
  files(),
  section("printed", "", html("details", {}, html("summary", {}, "As printed"), html("pre", {}, visible(data.text)))),
]);

for (const view of document.querySelectorAll(".waves")) {
  const room = view.clientWidth - view.querySelector(".wave > div").offsetWidth;
  view.scrollLeft = (Number(view.dataset.mark) - Math.floor(room / cell / 2)) * cell;
}
