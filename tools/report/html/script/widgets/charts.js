// Small charts in SVG, which take their colours from the style sheet.
import { addTooltip } from "../base/canvas.js";
import { element, note, shape } from "../base/dom.js";
import { bytes, count, exact, moment, percent, roundStep, time } from "../base/format.js";

/** @import { Durations } from "../base/data.js" */
/** @import { Format } from "../base/format.js" */
/** @typedef {{least: number, limit: number, count: number}} Bar Values from least to below limit. */

const CHART_LEFT = 66;
const CHART_TOP = 10;
const CHART_BOTTOM = 24;

/** @type {(x: number, y: number, anchor: string, label: string) => SVGElement} */
const axisLabel = (x, y, anchor, label) => shape("text", { x, y, "text-anchor": anchor }, label);

/**
 * Draws again whenever the width changes, so that text keeps its size.
 * @type {(label: string, height: number, draw: (width: number) => SVGElement[]) => HTMLElement}
 */
function responsiveChart(label, height, draw) {
    const chart = shape("svg", { height, width: "100%", role: "img", "aria-label": label });
    const frame = element("div", "chart", chart);
    new ResizeObserver(() => {
        if (frame.clientWidth) chart.replaceChildren(...draw(frame.clientWidth));
    }).observe(frame);
    return frame;
}

/** @type {(most: number, format: Format, width: number, height: number) => [Scale, SVGElement[]]} */
function verticalAxis(most, format, width, height) {
    const unit = format === bytes ? 1024 ** Math.floor(Math.log2(Math.max(most / 4, 1)) / 10) : 1;
    const round = roundStep(most / 4 / unit);
    const step = (format === bytes && round >= 500 ? 1.024 * round : round) * unit;
    const top = Math.max(Math.ceil(most / step), 1) * step;
    /** @type {Scale} */
    const y = (value) => CHART_TOP + (1 - value / top) * (height - CHART_TOP - CHART_BOTTOM);
    const shapes = [];
    for (let value = 0; value <= top; value += step) {
        shapes.push(shape("line", { x1: CHART_LEFT, x2: width, y1: y(value), y2: y(value) }),
            axisLabel(CHART_LEFT - 8, y(value) + 4, "end", format(value)));
    }
    return [y, shapes];
}
/** @typedef {(value: number) => number} Scale */

/**
 * @param {string} label
 * @param {Bar[]} bars
 * @param {Format} format
 * @param {number} [budget] Bars wholly above it are marked.
 */
export function histogram(label, bars, format, budget = Infinity) {
    const total = bars.reduce((sum, bar) => sum + bar.count, 0);
    if (!total) return note("Nothing was measured.");
    const height = 190;
    return responsiveChart(label, height, (width) => {
        const most = Math.max(...bars.map((bar) => bar.count));
        const [y, shapes] = verticalAxis(most, count, width, height);
        const pitch = Math.min((width - CHART_LEFT - 24) / bars.length, 90);
        bars.forEach((bar, index) => {
            const x = CHART_LEFT + index * pitch;
            const size = bar.count ? Math.max(y(0) - y(bar.count), 1.5) : 0;
            const group = shape("g", { "data-count": bar.count },
                shape("rect", { x, y: 0, width: pitch, height: y(0), class: "target" }),
                shape("rect", { x: x + 1, y: y(0) - size, width: Math.max(pitch - 2, 1), height: size,
                    rx: 1.5, class: bar.least >= budget ? "bar over" : "bar" }));
            addTooltip(group, () => [`${format(bar.least)} to under ${format(bar.limit)}`,
                `${exact(bar.count)} (${percent(bar.count / total)})`]);
            shapes.push(group);
            if (index % Math.ceil(64 / pitch) === 0) {
                shapes.push(axisLabel(x, height - 6, "middle", format(bar.least)));
            }
        });
        return shapes;
    });
}

/**
 * The histogram of a zone or a frame set, if the page has it.
 * @type {(all: Durations[], name: string, budget?: number) => HTMLElement}
 */
export function durationHistogram(all, name, budget) {
    const found = all.find((durations) => durations.name === name);
    if (!found) return note("The page has no room for this distribution; see 'holdup histogram'.");
    const bars = found.bars.map(([least, limit, amount]) => ({ least, limit, count: amount }));
    return histogram(`Durations of ${name}`, bars, time, budget);
}

/** @typedef {{label: string, color: string, values: number[]}} Layer */

/** @type {(times: number[], layers: Layer[]) => number[][]} */
function stackLayers(times, layers) {
    const edges = [times.map(() => 0)];
    for (const { values } of layers) {
        edges.push(edges[edges.length - 1].map((below, index) => below + values[index]));
    }
    return edges;
}

/**
 * Bytes over time, with the first layer at the bottom.
 * @type {(label: string, times: number[], layers: Layer[]) => HTMLElement}
 */
export function stackedBytes(label, times, layers) {
    const height = 240;
    const edges = stackLayers(times, layers);
    const totals = edges[layers.length];
    const [first, span] = [times[0], Math.max(times[times.length - 1] - times[0], 1)];
    const chart = responsiveChart(label, height, (width) => {
        const [y, shapes] = verticalAxis(Math.max(...totals), bytes, width, height);
        /** @type {Scale} */
        const x = (at) => CHART_LEFT + ((at - first) / span) * (width - CHART_LEFT);
        const outlines = edges.map((edge) => edge.map((value, at) => `${x(times[at])},${y(value)}`));
        layers.forEach(({ color }, index) => shapes.push(shape("polygon", {
            points: [...outlines[index + 1], ...[...outlines[index]].reverse()].join(" "),
            style: `fill: var(--${color})` })));
        const step = roundStep((span * 90) / width);
        for (let at = Math.ceil(first / step) * step; x(at) < width - 24; at += step) {
            shapes.push(axisLabel(x(at), height - 6, "middle", moment(at, step, first + span)));
        }
        return shapes;
    });
    addTooltip(chart, (event) => {
        const box = chart.getBoundingClientRect();
        const at = first + ((event.clientX - box.left - CHART_LEFT) / (box.width - CHART_LEFT)) * span;
        const index = times.findIndex((sample) => sample >= at);
        if (index < 0 || at < first) return undefined;
        return [`${bytes(totals[index])} at ${moment(times[index], span / 1000)}`,
            ...layers.filter(({ values }) => values[index]).reverse()
                .map((layer) => `${bytes(layer.values[index])}  ${layer.label}`)];
    });
    return chart;
}
