// A cycle of locks as a graph, beside the stacks of its edges.
import { element, note, shape } from "../base/dom.js";
import { counted } from "../base/format.js";
import { stackList } from "./stack.js";

/** @import { Fields } from "../base/data.js" */

const NODE_WIDTH = 150;
const NODE_HEIGHT = 28;
const NODE_LETTERS = 21;
const LISTED_EDGES = 32;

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

/** @type {(edge: Fields, index: number, isDeadlock: boolean) => HTMLElement} */
function edgeDetails(edge, index, isDeadlock) {
    const thread = edge.thread ? `${edge.thread} (${edge.tid})` : `Thread ${edge.tid}`;
    return element("div", "columns",
        element("div", {}, element("h4", {},
            `${index + 1}. ${thread} ${isDeadlock ? "holds" : "held"} ${edge.held}`),
        stackList(edge.held_stack, 3)),
        element("div", {}, element("h4", {}, `and ${isDeadlock ? "waits" : "asked"} for ${edge.wanted}`),
            stackList(edge.wanted_stack, 3)));
}

/** @type {(cycle: Fields, isDeadlock: boolean) => HTMLElement} */
export function cycleDetails(cycle, isDeadlock) {
    /** @type {Fields[]} */
    const edges = cycle.edges.slice(0, LISTED_EDGES);
    const unlisted = cycle.edges.length - edges.length;
    return element("div", "columns aside-first", cycleGraph(cycle.locks), element("div", {},
        ...edges.map((edge, index) => edgeDetails(edge, index, isDeadlock)),
        unlisted > 0 && note(`'holdup locks' lists ${counted(unlisted, "further edge")}.`)));
}
