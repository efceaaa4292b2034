// Frames: each set against the budget, and where its slow frames spent their time.
import { ITEM, link } from "../base/address.js";
import { data } from "../base/data.js";
import { card, columns, element, facts, swatch } from "../base/dom.js";
import { count, exact, moment, percent, real, signed, time } from "../base/format.js";
import { spanLink, spansOf } from "../timeline/spans.js";
import { durationHistogram } from "../widgets/charts.js";
import { Table } from "../widgets/table.js";
import { percentileFacts } from "./zones.js";

/** @import { Fields } from "../base/data.js" */

/** @type {(zones: Fields[]) => HTMLElement} */
function slowZoneTable(zones) {
    return new Table("zones", zones, [
        { title: "Zone", field: "name",
            render: ({ name }) => (name === null ? "outside all zones" : link(name, "zones", name)) },
        { title: "Per slow frame", field: "slow_mean_ns", format: time },
        { title: "Per other frame", field: "usual_mean_ns", format: time },
        { title: "Difference", field: "extra_ns", format: signed(time) },
    ], { sort: "extra_ns", pageSize: 10, empty: "No frame over the budget had a zone." }).node;
}

/** @type {(set: Fields) => HTMLElement} */
function slowFrameTable(set) {
    /** @type {(frame: Fields) => HTMLElement | string} */
    function numberLink({ number, start_ns: start }) {
        const span = spansOf("frame").find((other) => other.name === set.name && other.start === start);
        return span ? spanLink(exact(number), span) : exact(number);
    }
    return new Table("slowest", /** @type {Fields[]} */ (set.slowest), [
        { title: "Frame", field: "number", format: exact, render: numberLink },
        { title: "At", field: "start_ns", format: (at) => moment(at, 1e6) },
        { title: "Took", field: "duration_ns", format: time },
        { title: "Waited", field: "wait_ns", format: time, optional: true },
        { title: "Longest zone", field: "zone" },
    ], { sort: "duration_ns" }).node;
}

export function framesView() {
    const { sets, budget_ns: budget } = data.frames;
    const table = new Table(ITEM, sets, [
        { title: "Set", field: "name" },
        { title: "Frames", field: "count", format: count },
        { title: "Over budget", field: "over_budget", format: count },
        { title: "Share", field: "over_budget_share", format: percent },
        { title: "Per second", field: "frames_per_s", format: real },
        { title: "Median", field: "p50_ns", format: time },
        { title: "99%", field: "p99_ns", format: time },
    ], {
        sort: "over_budget",
        key: (set) => set.name,
        inner: ["zones", "slowest"],
        describe: (set) => [element("div", "rows",
            card(`Frame times of ${set.name}`, facts(percentileFacts(set)),
                durationHistogram(data.charts.frames, set.name, budget),
                element("div", "legend", swatch("hold", "within or across the budget"),
                    swatch("wait", "over the budget"))),
            columns(card("Where slow frames spent their time", slowZoneTable(set.slow_zones)),
                card("Slowest frames", slowFrameTable(set))))],
    });
    return [card(`Frames, against a budget of ${time(budget)}`, table.node), table.details];
}
