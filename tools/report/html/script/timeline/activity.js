// Where the time of a span went, by the samples of its thread.
import { data, text } from "../base/data.js";
import { element, note } from "../base/dom.js";
import { time } from "../base/format.js";
import { labelledShareBar, stateShares } from "../widgets/shares.js";
import { sampledStackList, siteLine } from "../widgets/stack.js";

/** @import { Activity } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */

/** @type {(place: number[]) => HTMLElement} */
function placeLine([stack, call, running, asleep]) {
    const state = running >= asleep ? "on a CPU in " : `asleep in ${call ? `${text(call)}, ` : ""}`;
    return element("details", "place",
        element("summary", {}, `~${time(running + asleep)} ${state}`, siteLine(stack)), sampledStackList(stack));
}

/** @type {(title: string, activity: Activity | null, duration: number) => Child} */
export function activityDetails(title, activity, duration) {
    const period = data.threads?.totals.period_ns;
    if (!activity) return duration < period && note(`It is too short for the samples, which are ${time(period)} apart.`);
    const [[running, queued, asleep], ...places] = activity;
    const unknown = duration - running - queued - asleep;
    const shares = [...stateShares(running, queued, asleep),
        { label: "not sampled", color: "grid", value: unknown > duration / 100 ? unknown : 0 }];
    return element("div", "activity", element("h4", {}, title),
        labelledShareBar(shares, (value) => `~${time(value)}`), ...places.map(placeLine));
}
