// Describes the chosen span: for a wait, who held the lock, with both stacks.
import { link } from "../base/address.js";
import { data } from "../base/data.js";
import { columns, element, facts, note, swatch } from "../base/dom.js";
import { bytes, count, moment, percent, time } from "../base/format.js";
import { stackList } from "../widgets/stack.js";
import { activityDetails } from "./activity.js";
import { threadName } from "./spans.js";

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
    if (kind === "wait") return `Waited ${time(duration)} for ${name}`;
    if (kind === "hold") return `Held ${name} for ${time(duration)}`;
    if (kind === "frame") return `Frame ${figures.number} of ${name} took ${time(duration)}`;
    return `${name} took ${time(duration)}`;
}

/**
 * Says where a span is longer than what the page has of it.
 * @type {(span: Span) => string}
 */
function cutRemark({ kind, start, duration, figures }) {
    const isCutAtEnd = kind === "wait" ? figures.unfinished : start + duration >= data.to;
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
        element("h4", {}, swatch("hold", `Holder: ${threadName(blame.pid, blame.tid)}${inZone(blame.zone)}`)),
        stackList(blame.stack, 6),
        note(`Caused ${time(blame.blocked)} of the wait (${percent(blame.blocked / span.duration)}).`),
        index === 0 && activityDetails("What it did during the wait", span.activity, span.duration),
    ]);
    const cause = span.figures.more_holders ? "went to further holders, or to hand-off"
        : "was hand-off, in which nobody held the lock";
    return columns(
        element("div", { "data-side": "waiter" },
            element("h4", {}, swatch("wait", `Waiter: ${spanThread(span)}${inZone(span.zone)}`)),
            stackList(span.stack, 6)),
        element("div", { "data-side": "holders" }, ...holders,
            rest > 0 && note(`${time(rest)} of the wait ${cause}.`)));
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
            ["Lock", (kind === "wait" || kind === "hold") && link(span.name, "locks", span.name)],
            ["Zone", kind === "zone" && link(span.name, "zones", span.name)],
            ["Outcome", figures.failed > 0 && !figures.unfinished && "did not get the lock"],
            ["Seen in part", cutRemark(span)],
            ["Frames", kind === "frame" && link(span.name, "frames", span.name)],
            ["Budget", figures.over_budget > 0 && "exceeded"],
            ["Kept others waiting", ifAny(figures.blocked_ns, time)],
            ["Waited for locks", ifAny(figures.wait_ns, time)],
            ["Allocations", ifAny(figures.allocations, count)],
            ["Allocated", ifAny(figures.allocated_bytes, bytes)],
        ]),
        kind !== "wait" && activityDetails("Where its time went", span.activity, span.duration),
        kind === "wait" ? waiterAndHolders(span) : span.stack > 0 && stackList(span.stack),
    ];
}
