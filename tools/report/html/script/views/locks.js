// Locks: a table, the chosen lock's waiters against its holders, and cycles.
import { anchored, ITEM } from "../base/address.js";
import { data } from "../base/data.js";
import { card, columns, element, facts, note, swatch, untitledCard } from "../base/dom.js";
import { count, counted, percent, time } from "../base/format.js";
import { longestSpanLink } from "../timeline/spans.js";
import { hangCards, orderCycleCard } from "../widgets/cycle.js";
import { siteColumn, siteLine, stackTable, stackText } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */
/** @import { Column } from "../widgets/table.js" */

/** @type {(side: string, title: Child, lock: Fields, layout: Column<Fields>[]) => HTMLElement} */
function usesPanel(side, title, lock, layout) {
    /** @type {Fields[]} */
    const rows = lock[side];
    const isCut = (side === "waiters" ? ["wait_ns"] : ["blocked_ns", "hold_ns"])
        .some((field) => rows.reduce((sum, use) => sum + use[field], 0) < lock[field]);
    const sort = layout.find(({ field, format }) => format && rows.some((row) => row[field]))?.field;
    return element("div", { "data-side": side }, element("h4", {}, title),
        stackTable(side, rows, layout, { sort, pageSize: 6 }),
        isCut && note(`Summarised: the page has the leading ${counted(rows.length, "stack")}.`));
}

/** @type {(lock: Fields) => Child[]} */
function lockDetails(lock) {
    /** @type {(kind: string) => string | false} */
    const spread = (kind) => lock[`${kind}_p50_ns`] !== null &&
        [`${kind}_p50_ns`, `${kind}_p99_ns`, `longest_${kind}_ns`].map((f) => time(lock[f])).join(" / ");
    /** @type {(part: number) => string | false} */
    const ofWaiting = (part) => lock.wait_ns > 0 && `${time(part)} (${percent(part / lock.wait_ns)})`;
    return [
        element("h2", {}, lock.name),
        facts([
            ["Kind", lock.instances > 1 ? `${lock.kind}, ${counted(lock.instances, "lock")}` : lock.kind],
            ["Behind holders", ofWaiting(lock.blocked_ns)],
            ["Hand-off", ofWaiting(lock.handoff_ns)],
            ["Wait: median / 99% / longest", spread("wait")],
            ["Hold: median / 99% / longest", spread("hold")],
            ["Condition waits", lock.condition_waits > 0 && time(lock.condition_wait_ns)],
            ["Timeline", longestSpanLink("Show its longest wait", "wait", lock.name)],
            [lock.origin === "allocation" ? "Allocated by" : "First used by", lock.stack > 0 && siteLine(lock.stack)],
        ]),
        columns(
            usesPanel("waiters", swatch("wait", "Who waited"), lock, [
                siteColumn("Waiter"),
                { title: "Waited", field: "wait_ns", format: time },
                { title: "Waits", field: "count", format: count },
                { title: "Gave up", field: "timeouts", format: count, optional: true },
            ]),
            usesPanel("holders", swatch("hold", "Who held it"), lock, [
                siteColumn("Holder"),
                { title: "Kept waiting", field: "blocked_ns", format: time },
                { title: "Held", field: "hold_ns", format: time, optional: true },
                { title: "Holds", field: "count", format: count },
                { title: "Allocations", field: "allocations", format: count, optional: true },
            ])),
    ];
}

export function locksView() {
    const { locks } = data.locks;
    const table = new Table(ITEM, locks, [
        { title: "Lock", field: "name" },
        { title: "Kind", field: "kind", narrow: true },
        { title: "Waited", field: "wait_ns", format: time },
        { title: "Waits", field: "contended", format: count },
        { title: "Longest wait", field: "longest_wait_ns", format: time },
        { title: "Held", field: "hold_ns", format: time, optional: true },
        { title: "Acquisitions", field: "acquisitions", format: count, optional: true },
        { title: "Longest hold", field: "longest_hold_ns", format: time, optional: true },
    ], {
        sort: "wait_ns",
        pageSize: 8,
        total: data.filters.match ? 0 : data.lock_count,
        empty: data.summary.recorded.includes("locks") ? "No lock was seen." : "Locks were not recorded.",
        search: (lock) => [...lock.holders, ...lock.waiters].map((use) => stackText(use.stack)).join(" "),
        key: (lock) => lock.name,
        inner: ["waiters", "holders"],
        describe: lockDetails,
    });
    return [
        anchored("deadlocks", hangCards()),
        card("Locks", table.node),
        locks.length > 0 && untitledCard("Chosen lock", table.details),
        anchored("cycles", orderCycleCard()),
    ];
}
