// The parts of the report that show a model's regions. They use what page.js defines.
"use strict";

const shades = 16;
const shade = (step) => `hsl(${48 - (58 * step) / (shades - 1)} 90% ${66 - (28 * step) / (shades - 1)}%)`;
const brief = (size) => (size === 0 ? "0" : size.toExponential(1));

function errorMap({rows, columns, cells, least, most, axes, extents}) {
    const canvas =
        html("canvas", {width : columns, height : rows, role : "img", "aria-label" : "Where the entries differ"});
    const context = canvas.getContext("2d");
    [...cells].forEach((letter, index) => {
        if (letter === " ") return;
        context.fillStyle = letter === "!" ? "#8a3ffc" : shade(letter.charCodeAt(0) - "a".charCodeAt(0));
        context.fillRect(index % columns, Math.floor(index / columns), 1, 1);
    });
    const ramp = `background:linear-gradient(to right,${shade(0)},${shade(shades / 2)},${shade(shades - 1)})`;
    return html("figure", {}, canvas,
                html("figcaption", {},
                     most > 0 && html("div", {class : "scale"}, brief(least), html("i", {style : ramp}), brief(most)),
                     `The largest error in each cell. Down: axis ${axes[0]}, of ${number(extents[0])}. ` +
                         `Across: axis ${axes[1]}, of ${number(extents[1])}.`,
                     cells.includes("!") && " Violet is not finite."));
}

function region({summary, entries, map}) {
    const rows = entries.map(([ name, a, b, distance ]) => {
        const cells = [
            code(name, "name"), code([ "a = ", contrasted(a, b) ], "a"), code([ "b = ", contrasted(b, a) ], "b"),
            muted(distance)
        ];
        return html("tr", {}, cells.map((content) => html("td", {}, content)));
    });
    return [
        html("h3", {}, summary),
        html("div", {class : "region"}, html("table", {}, html("tbody", {}, rows)), map && errorMap(map)),
    ];
}

function launchSection({name, summary, lines, arrays}) {
    const kernel = lines.b && html("div", {class : "quote"}, place(lines.b.source), html("pre", {}, lines.b.code));
    return section("launch", [ "Just after the launch ", code(name) ], html("p", {}, summary), kernel,
                   arrays.map(region));
}

/** The largest absolute error of each region against the cycle, on a logarithmic scale. */
function growthPlot({from, to, series}) {
    const [width, height, left, right, top, bottom] = [ 860, 280, 52, 830, 12, 254 ];
    const isDrawn = (size) => size > 0;
    const sizes = [...Object.values(series).flat().map(([, size ]) => size), data.bound ].filter(isDrawn);
    if (!sizes.length) return null;
    const low = Math.floor(Math.log10(Math.min(...sizes)));
    const high = Math.floor(Math.log10(Math.max(...sizes))) + 1;
    const span = BigInt(to) - BigInt(from);
    const x = (cycle) => left + ((right - left) * Number(BigInt(cycle) - BigInt(from))) / Math.max(Number(span), 1);
    const y = (power) => bottom - ((bottom - top) * (power - low)) / (high - low);
    const line = (style, x1, y1, x2, y2) => svg("line", {class : style, x1, y1, x2, y2});

    const axes = [];
    for (let power = low; power <= high; power += Math.ceil((high - low) / 8))
        axes.push(line("rule", left, y(power), right, y(power)),
                  svg("text", {class : "level", x : left - 6, y : y(power) + 4}, `1e${power}`));
    for (const cycle of new Set([ 0n, 1n, 2n, 3n, 4n ].map((quarter) => BigInt(from) + (span * quarter) / 4n)))
        axes.push(svg("text", {x : x(cycle), y : height - 6}, number(cycle)));
    if (isDrawn(data.bound))
        axes.push(line("cursor", left, y(Math.log10(data.bound)), right, y(Math.log10(data.bound))));
    axes.push(line("cursor", x(divergence.cycle), top, x(divergence.cycle), bottom));

    const styles = [ "a", "b", "equal", "seen", "apart", "muted" ];
    const styled =
        Object.entries(series).map(([ name, points ], index) => [name, points, styles[index % styles.length]]);
    const curves = styled.map(([, points, style ]) => {
        const drawn = points.filter(([, size ]) => isDrawn(size));
        const at = drawn.map(([ cycle, size ]) => [x(cycle), y(Math.log10(size))]);
        return svg(
            "g", {class : `curve ${style}`}, at.length > 0 && svg("path", {d : `M${at.join("L")}`}),
            drawn.map(([ cycle, , summary ], index) => svg("circle", {cx : at[index][0], cy : at[index][1], r : 2.5},
                                                           svg("title", {}, `cycle ${number(cycle)}: ${summary}`))));
    });
    return [
        svg("svg",
            {class : "plot", viewBox : `0 0 ${width} ${height}`, role : "img", "aria-label" : "The error by cycle"},
            svg("g", {class : "muted"}, axes), curves),
        html("div", {class : "legend"},
             styled.map(([ name, , style ]) => html("span", {}, html("i", {class : style}), name)),
             muted("The largest absolute error, by cycle")),
    ];
}

function growthSection(growth) {
    const last =
        growth.arrays.map((one) => region({...one, summary : `At cycle ${number(growth.to)}, ${one.summary}`}));
    return section("growth", "How the error grows", growthPlot(growth),
                   growth.to !== divergence.cycle &&
                       (last.length ? last : muted(`Equal at cycle ${number(growth.to)}.`)));
}
