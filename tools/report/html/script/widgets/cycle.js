// A hang or a cycle of locks as a graph, beside the stacks of its edges.
import { data } from "../base/data.js";
import { card, element, note, shape } from "../base/dom.js";
import { count, counted } from "../base/format.js";
import { stackList } from "./stack.js";

/** @import { Fields } from "../base/data.js" */

const NODE_WIDTH = 150;
const NODE_HEIGHT = 28;
const NODE_LETTERS = 21;
const LISTED_EDGES = 32;
const DRAWN_CYCLES = 20;

/** @type {Record<string, (name: string) => string>} Why the others wait for a thread. */
const TIE_WORDS = {
    holds: (name) => `holds ${name}`,
    queued: (name) => `is the writer in the queue of ${name}`,
    joined: () => "is being joined",
    wakes: (name) => `is the one that would wake ${name}`,
};

/** @type {(names: string[]) => SVGElement} */
function cycleGraph(names) {
    const radius = Math.max(90, 24 * names.length);
    /** @type {(place: number) => {x: number, y: number}} */
    const pointAt = (place) => {
        const angle = (2 * Math.PI * place) / names.length;
        return { x: 1.5 * radius * Math.sin(angle), y: -radius * Math.cos(angle) };
    };
    /** @type {(place: number, node: number) => boolean} */
    const isUnder = (place, node) => Math.abs(pointAt(place).x - pointAt(node).x) < NODE_WIDTH / 2 + 4 &&
        Math.abs(pointAt(place).y - pointAt(node).y) < NODE_HEIGHT / 2 + 4;
    const parts = names.flatMap((name, index) => {
        const { x, y } = pointAt(index);
        const path = Array.from({ length: 100 }, (_, step) => index + step / 100)
            .filter((place) => !isUnder(place, index) && !isUnder(place, index + 1)).map(pointAt);
        const middle = path[path.length >> 1] ?? pointAt(index + 0.5);
        return [
            shape("polyline", { class: "edge", "marker-end": "url(#arrow)",
                points: path.map((point) => `${point.x},${point.y}`).join(" ") }),
            shape("circle", { cx: middle.x, cy: middle.y, r: 10 }),
            shape("text", middle, String(index + 1)),
            shape("g", {}, shape("title", {}, name),
                shape("rect", { x: x - NODE_WIDTH / 2, y: y - NODE_HEIGHT / 2, width: NODE_WIDTH,
                    height: NODE_HEIGHT, rx: 6 }),
                shape("text", { x, y },
                    name.length > NODE_LETTERS ? `${name.slice(0, NODE_LETTERS - 1)}…` : name)),
        ];
    });
    const [width, height] = [3 * radius + NODE_WIDTH + 4, 2 * radius + NODE_HEIGHT + 4];
    const arrow = shape("marker", { id: "arrow", viewBox: "0 0 10 10", refX: 8, refY: 5,
        markerWidth: 7, markerHeight: 7, orient: "auto" }, shape("path", { d: "M0 0L10 5L0 10z" }));
    return shape("svg", { class: "cycle", role: "img", "aria-label": [...names, names[0]].join(" to "),
        viewBox: `${-width / 2} ${-height / 2} ${width} ${height}` }, arrow, ...parts);
}

/** @type {(edge: Fields) => string} */
const edgeThread = (edge) => (edge.thread ? `${edge.thread} (${edge.tid})` : `Thread ${edge.tid}`);

/** @type {(title: string, stack: number) => HTMLElement} */
const titledStack = (title, stack) => element("div", {}, element("h4", {}, title), stack > 0 && stackList(stack, 3));

/** @type {(cycle: Fields, isHang: boolean) => HTMLElement} */
function cycleDetails(cycle, isHang) {
    /** @type {Fields[]} */
    const edges = cycle.edges;
    const unlisted = edges.length - LISTED_EDGES;
    /** @type {(next: Fields) => string} */
    const wish = (next) => (next.tie === "joined" ? `waits to join ${edgeThread(next)}` : `waits for ${next.held}`);
    const names = edges.map((edge) => (edge.tie === "joined" ? `end of thread ${edge.tid}` : edge.held));
    return element("div", "columns aside-first", cycleGraph(names), element("div", {},
        ...edges.slice(0, LISTED_EDGES).map((edge, index) => element("div", "columns",
            titledStack(`${index + 1}. ${edgeThread(edge)} ${isHang ? TIE_WORDS[edge.tie](edge.held) : `held ${edge.held}`}`,
                edge.held_stack),
            titledStack(`and ${isHang ? wish(edges[(index + 1) % edges.length]) : `asked for ${edge.wanted}`}`,
                edge.wanted_stack))),
        unlisted > 0 && note(`'holdup locks' lists ${counted(unlisted, "further edge")}.`)));
}

/** @type {(hang: Fields) => HTMLElement} */
function abandonmentDetails({ edges: [edge] }) {
    return element("div", "columns",
        titledStack(`${edgeThread(edge)} waits for ${edge.wanted}`, edge.wanted_stack),
        titledStack(`whose holder ${edge.tie === "ended" ? "has ended" : "was left behind by a fork"}`, edge.held_stack));
}

/** @type {(title: string, cycles: Fields[], draw: (cycle: Fields) => HTMLElement, meaning: string) => HTMLElement | false} */
function cycleCard(title, cycles, draw, meaning) {
    const undrawn = cycles.length - DRAWN_CYCLES;
    return cycles.length > 0 && card(title, note(meaning), ...cycles.slice(0, DRAWN_CYCLES).map(draw),
        undrawn > 0 && note(`'holdup locks' lists ${count(undrawn)} more.`));
}

export function hangCards() {
    const { deadlocks, abandoned } = data.locks;
    return deadlocks.length + abandoned.length > 0 && element("div", "rows",
        cycleCard("Deadlocks", deadlocks, (cycle) => cycleDetails(cycle, true),
            "Each thread waits for the next, so none can go on."),
        cycleCard("Abandoned locks", abandoned, abandonmentDetails, "Nobody is left to release them."));
}

export function orderCycleCard() {
    return cycleCard("Lock order cycles", data.locks.order_cycles, (cycle) => cycleDetails(cycle, false),
        "Each thread held one lock while it asked for the next. Had they done so at once, they would have hung.");
}
