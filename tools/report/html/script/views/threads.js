// Threads: each one's life as time on a CPU, waiting for one and asleep, with the stacks of each.
import { anchored, ITEM, link } from "../base/address.js";
import { data } from "../base/data.js";
import { card, columns, element, facts, note, swatch, untitledCard } from "../base/dom.js";
import { count, counted, percent, time } from "../base/format.js";
import { laneOf } from "../timeline/spans.js";
import { labelledShareBar, shareBar, stateShares } from "../widgets/shares.js";
import { sampledStackList, stackTable, stackText } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { tiles } from "../widgets/tiles.js";
import { flameLink } from "./flame.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */

const THREAD_STATES = [
    { name: "cpu", title: "On a CPU", color: "running" },
    { name: "run_queue", title: "Waiting for a CPU", color: "queued" },
    { name: "off_cpu", title: "Asleep", color: "idle" },
];

/** @type {(row: Fields) => import("../widgets/shares.js").Share[]} */
const sharesOfThread = (row) => stateShares(row.cpu_ns, row.run_queue_ns, row.off_cpu_ns);

/** @type {(owner: Fields, prefix: string) => HTMLElement} */
function stateStacks(owner, prefix) {
    return columns(...THREAD_STATES.map(({ name, title, color }) =>
        element("div", { "data-state": name }, element("h4", {}, swatch(color, title)),
            stackTable(prefix + name, owner[`${name}_stacks`], [
                { title: "~Time", field: "time_ns", format: time },
                { title: "Where", field: "place", render: ({ place }) => element("span", { title: place }, place) },
            ], { sort: "time_ns", pageSize: 5, empty: "No stack is known.", describe: (row) => [sampledStackList(row.stack)] }))));
}

/** @type {(thread: Fields) => Child[]} */
function threadDetails(thread) {
    return [
        element("h2", {}, `${thread.name ?? "Thread"} (${thread.tid})`),
        facts([["Process", String(thread.pid)], ["Life", time(thread.life_ns)],
            ["Timeline", laneOf(thread.pid, thread.tid) >= 0 && link("Show its lane", "timeline", "", { thread: thread.tid })]]),
        labelledShareBar(sharesOfThread(thread), time),
        stateStacks(thread, "own_"),
    ];
}

/** @type {(totals: Fields) => HTMLElement} */
function threadTiles(totals) {
    const life = totals.cpu_ns + totals.run_queue_ns + totals.off_cpu_ns;
    return tiles([
        ...THREAD_STATES.map(({ name, title }) => ({ title, field: `totals.${name}_ns`, value: totals[`${name}_ns`],
            format: time, remark: `${percent(totals[`${name}_ns`] / life)} of all threads' time` })),
        { title: "Held back by a quota", field: "totals.throttled_ns", value: totals.throttled_ns || null, format: time },
        { title: "CPU samples", field: "totals.samples", value: totals.samples, format: count,
            remark: totals.lost_samples ? `${counted(totals.lost_samples, "sample")} lost` : `one every ${time(totals.period_ns)}` },
    ]);
}

export function threadsView() {
    const report = /** @type {Fields} */ (data.threads);
    const table = new Table(ITEM, /** @type {Fields[]} */ (report.threads), [
        { title: "Tid", field: "tid", narrow: true },
        { title: "Thread", field: "name", narrow: true },
        { title: "Life", field: "life_ns", render: (row) => shareBar(sharesOfThread(row), time) },
        ...THREAD_STATES.map(({ name, title }) => ({ title, field: `${name}_ns`, format: time })),
        { title: "Page faults", field: "page_faults", format: count, optional: true },
        { title: "Cache misses", field: "cache_misses", format: count, optional: true },
    ], {
        sort: "cpu_ns",
        pageSize: 10,
        total: data.sampled_thread_count,
        empty: "No thread was sampled.",
        search: (thread) => THREAD_STATES.flatMap(({ name }) => thread[`${name}_stacks`])
            .map((place) => stackText(place.stack)).join(" "),
        key: (thread) => String(thread.tid),
        inner: THREAD_STATES.map(({ name }) => `own_${name}`),
        describe: threadDetails,
    });
    const functions = new Table("functions", /** @type {Fields[]} */ (report.functions), [
        { title: "~Self", field: "self_ns", format: time },
        { title: "Share", field: "share", format: percent },
        { title: "~With callees", field: "total_ns", format: time },
        { title: "Function", field: "function",
            render: (row) => flameLink(row.function, "cpu_ns", { search: row.function }) ?? row.function },
    ], { sort: "self_ns", pageSize: 10, search: () => "", empty: "No running thread was sampled." });
    return [
        threadTiles(report.totals),
        card("Threads", table.node),
        report.threads.length > 0 && untitledCard("Chosen thread", table.details),
        anchored("functions", card("Functions on a CPU", functions.node)),
        anchored("stacks", card("All threads", stateStacks(report, ""),
            note("The kernel counts the totals. Stacks come from samples, and ~ marks their times as estimates."))),
    ];
}
