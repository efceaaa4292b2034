// The timeline's spans, and their addresses.
import { link } from "../base/address.js";
import { data, text } from "../base/data.js";

/**
 * @typedef {object} Blame
 * @property {number} pid
 * @property {number} tid
 * @property {number} stack
 * @property {string} zone
 * @property {number} blocked
 */

/**
 * @typedef {object} Span
 * @property {"wait" | "hold" | "zone" | "frame" | "idle"} kind A "wait" is a stall.
 * @property {number} lane
 * @property {number} start
 * @property {number} duration
 * @property {string} name Of the lock, the object, the zone or the frame set.
 * @property {number} stack
 * @property {Record<string, number>} figures
 * @property {string} zone
 * @property {import("../base/data.js").Activity | null} activity A wait's is that of its first blame.
 * @property {Blame[]} blames
 * @property {import("./layout.js").Row} [row]
 */

export const SPAN_KINDS = /** @type {const} */ (["wait", "hold", "zone", "frame", "idle"]);

/** @type {(kind: Span["kind"]) => Span[]} */
function decodeSpans(kind) {
    const { figures: names, spans } = data.timeline[kind];
    return spans.map(([lane, start, duration, name, stack, zone, values, activity, ...blames]) => ({
        kind, lane, start, duration, stack, activity, name: text(name), zone: text(zone),
        figures: Object.fromEntries(names.map((figure, index) => [figure, values[index]])),
        blames: blames.map(([pid, tid, held, within, blocked]) =>
            ({ pid, tid, stack: held, zone: text(within), blocked })),
    }));
}

/** @type {Partial<Record<Span["kind"], Span[]>>} */
const decodedSpans = {};

/**
 * The most important come first.
 * @type {(kind: Span["kind"]) => Span[]}
 */
export const spansOf = (kind) => (decodedSpans[kind] ??= decodeSpans(kind));

/**
 * -1 for a thread that has none.
 * @type {(pid: number, tid: number) => number}
 */
export const laneOf = (pid, tid) => data.timeline.lanes.findIndex((lane) => lane.pid === pid && lane.tid === tid);

/** @type {(pid: number, tid: number) => string} */
export function threadName(pid, tid) {
    const lane = data.timeline.lanes[laneOf(pid, tid)];
    return lane?.name ? `${lane.name} (${tid})` : `thread ${tid}`;
}

/**
 * Spans that a window cuts share their start, so it takes the name and the depth to tell them apart.
 * @type {(span: Span) => string}
 */
export function spanKey({ kind, lane, start, name, figures }) {
    return [kind, data.timeline.lanes[lane].tid, start, figures.depth, name].filter((part) => part !== undefined).join("-");
}

/** @type {(kind: Span["kind"], name: string) => Span | undefined} */
const longestSpan = (kind, name) => spansOf(kind).find((span) => span.name === name);

/**
 * A lock's name stands for its longest wait.
 * @type {(key: string) => Span | undefined}
 */
export function spanAt(key) {
    const kind = SPAN_KINDS.find((other) => key.startsWith(`${other}-`));
    return (kind && spansOf(kind).find((span) => spanKey(span) === key)) ?? longestSpan("wait", key);
}

/** @type {(label: string, span: Span) => HTMLElement} */
export const spanLink = (label, span) => link(label, "timeline", spanKey(span));

/** @type {(label: string, kind: Span["kind"], name: string) => HTMLElement | undefined} */
export function longestSpanLink(label, kind, name) {
    const span = longestSpan(kind, name);
    return span && spanLink(label, span);
}
