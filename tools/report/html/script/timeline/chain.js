// Follows a wait to its root: the thread that ended it may itself have been waiting, and so on.
import { laneOf, spansOf } from "./spans.js";

/** @import { Span } from "./spans.js" */

/**
 * The wait of a lane that covers most of a stretch of time, if it covers more than half.
 * @type {(lane: number, start: number, end: number) => Span | undefined}
 */
function waitDuring(lane, start, end) {
    let [longest, found] = [(end - start) / 2, /** @type {Span | undefined} */ (undefined)];
    for (const wait of [...spansOf("wait"), ...spansOf("idle")]) {
        const overlap = Math.min(wait.start + wait.duration, end) - Math.max(wait.start, start);
        if (wait.lane === lane && overlap > longest) [longest, found] = [overlap, wait];
    }
    return found;
}

/** @type {(span: Span) => boolean} */
export const isWait = ({ kind }) => kind === "wait" || kind === "idle";

/**
 * The waits that a span stood behind, from the nearest to the root. A wait begins its own chain. In
 * a hang, the last one's first blame is a thread of an earlier one.
 * @type {(span: Span) => Span[]}
 */
export function chainOf(span) {
    /** @type {Span[]} */
    const chain = [];
    let [start, end] = [span.start, span.start + span.duration];
    let wait = isWait(span) ? span : waitDuring(span.lane, start, end);
    while (wait && !chain.includes(wait)) {
        chain.push(wait);
        [start, end] = [Math.max(start, wait.start), Math.min(end, wait.start + wait.duration)];
        const [blame] = wait.blames;
        wait = blame?.blocked > wait.duration / 2 ? waitDuring(laneOf(blame.pid, blame.tid), start, end) : undefined;
    }
    return chain;
}
