// Describes the chosen span: for a wait, who held the lock, with both stacks.
import { link } from "../base/address.js";
import { data } from "../base/data.js";
import { columns, element, facts, note, swatch } from "../base/dom.js";
import { bytes, count, moment, percent, time } from "../base/format.js";
import { siteLine, stackList } from "../widgets/stack.js";
import { activityDetails } from "./activity.js";
import { chainOf, isWait } from "./chain.js";
import { laneOf, spanLink, threadName } from "./spans.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Span } from "./spans.js" */

/** @type {(span: Span) => string} */
export function spanThread(span) {
    const { pid, tid } = data.timeline.lanes[span.lane];
    return threadName(pid, tid);
}

/** @type {(span: Span) => Child} */
function threadLink(span) {
    const { tid } = data.timeline.lanes[span.lane];
    const isListed = data.threads?.threads.some((/** @type {{tid: number}} */ thread) => thread.tid === tid);
    return isListed ? link(spanThread(span), "threads", tid) : spanThread(span);
}

/** @type {(span: Span) => string} */
export function spanTitle({ kind, name, duration, figures }) {
    if (kind === "wait") return `Waited ${time(duration)} ${figures.on_object ? "on" : "for"} ${name}`;
    if (kind === "idle") return `Idle for ${time(duration)} on ${name}`;
    if (kind === "hold") return `Held ${name} for ${time(duration)}`;
    if (kind === "frame") return `Frame ${figures.number} of ${name} took ${time(duration)}`;
    return `${name} took ${time(duration)}`;
}

/**
 * Says where a span is longer than what the page has of it.
 * @type {(span: Span) => string}
 */
function cutRemark(span) {
    const { start, duration, figures } = span;
    const isCutAtEnd = isWait(span) ? figures.unfinished : start + duration >= data.to;
    const edge = data.filters.timespan && start + duration >= data.to ? "the window" : "its thread or the recording";
    return [data.from > 0 && start <= data.from && "began before the window",
        isCutAtEnd && `still under way when ${edge} ended`].filter(Boolean).join("; ");
}

/** @type {(zone: string) => string} */
const inZone = (zone) => (zone ? `, in ${zone}` : "");

/** @type {(span: Span) => HTMLElement} */
function waiterAndHolders(span) {
    const rest = span.blames.reduce((left, blame) => left - blame.blocked, span.duration);
    const holders = span.blames.flatMap((blame, index) => [
        element("h4", {}, swatch("hold", `${span.figures.on_object ? "Waker" : "Holder"}: ${threadName(blame.pid, blame.tid)}${inZone(blame.zone)}`)),
        stackList(blame.stack, 6),
        !span.figures.on_object && note(`Caused ${time(blame.blocked)} of the wait (${percent(blame.blocked / span.duration)}).`),
        index === 0 && activityDetails("What it did during the wait", span.activity, span.duration),
    ]);
    const cause = span.figures.more_holders ? "went to further holders, or to hand-off"
        : "was hand-off, in which nobody held the lock";
    return columns(
        element("div", { "data-side": "waiter" },
            element("h4", {}, swatch("wait", `Waiter: ${spanThread(span)}${inZone(span.zone)}`)),
            stackList(span.stack, 6)),
        element("div", { "data-side": "holders" }, ...holders,
            span.figures.on_object ? !holders.length && note("No waker was seen.")
                : rest > 0 && note(`${time(rest)} of the wait ${cause}.`)));
}

/** @type {(span: Span) => Child} */
function chainDetails(span) {
    const chain = chainOf(span);
    const last = chain.at(-1);
    if (!last || last === span) return false;
    const [root] = last.blames;
    const isCycle = root && last.figures.unfinished > 0 && chain.some((wait) => wait.lane === laneOf(root.pid, root.tid));
    return element("div", { "data-side": "chain" }, element("h4", {}, "The chain to its root"),
        element("ol", "chain",
            ...chain.map((wait) => element("li", {}, `${spanThread(wait)}: `, spanLink(spanTitle(wait), wait),
                element("div", "line", "in ", siteLine(wait.stack)))),
            !root ? element("li", {}, "No thread was seen to end that wait.")
                : element("li", {}, element("b", {}, threadName(root.pid, root.tid)),
                    isCycle ? " closes the circle, so none can go on" : " is the root",
                    element("div", "line", "in ", siteLine(root.stack)))),
        root && !isCycle && activityDetails("What the root did meanwhile", last.activity, last.duration));
}

/** @type {(span: Span) => Child[]} */
export function spanDetails(span) {
    const { kind, figures } = span;
    /** @type {(value: number, format: (value: number) => string) => Child} */
    const ifAny = (value, format) => value > 0 && format(value);
    return [
        element("h3", {}, spanTitle(span)),
        facts([
            ["Start", moment(span.start, 1000)],
            ["Thread", threadLink(span)],
            ["Lock", (isWait(span) || kind === "hold") && data.locks.locks.some((lock) => lock.name === span.name) &&
                link(span.name, "locks", span.name)],
            ["Zone", kind === "zone" && link(span.name, "zones", span.name)],
            ["Outcome", figures.failed > 0 && !figures.unfinished &&
                (figures.on_object ? "timed out, or was interrupted" : "did not get the lock")],
            ["Seen in part", cutRemark(span)],
            ["Frames", kind === "frame" && link(span.name, "frames", span.name)],
            ["Budget", figures.over_budget > 0 && "exceeded"],
            ["Kept others waiting", ifAny(figures.blocked_ns, time)],
            ["Waited for locks", ifAny(figures.wait_ns, time)],
            ["Allocations", ifAny(figures.allocations, count)],
            ["Allocated", ifAny(figures.allocated_bytes, bytes)],
        ]),
        !isWait(span) && activityDetails("Where its time went", span.activity, span.duration),
        chainDetails(span),
        isWait(span) ? waiterAndHolders(span) : span.stack > 0 && stackList(span.stack),
    ];
}
