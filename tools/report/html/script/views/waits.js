// Waits: hangs, then stalls, each with the stacks that ended it. Idle waits are folded away.
import { anchored, forget, ITEM, link, setting, settingInput } from "../base/address.js";
import { data } from "../base/data.js";
import { card, columns, element, facts, fill, note, swatch, untitledCard } from "../base/dom.js";
import { count, counted, percent, time } from "../base/format.js";
import { spanLink, spansOf } from "../timeline/spans.js";
import { hangCards } from "../widgets/cycle.js";
import { siteColumn, stackKey, stackList, stackTable, stackText } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { tiles } from "../widgets/tiles.js";
import { flameLink } from "./flame.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */

/** @type {(wait: Fields) => string} */
export const waitKey = ({ stack, object }) => `${stackKey(stack)}@${object}`;

/** @type {(label: string, wait: Fields) => HTMLElement | undefined} */
export function longestWaitLink(label, { idle, stack, object }) {
    const span = spansOf(idle ? "idle" : "wait").find((other) => other.stack === stack && other.name === object);
    return span && spanLink(label, span);
}

/** @type {(waker: Fields) => Child[]} */
function wakerDetails({ stack, root_stack: root }) {
    return [stackList(stack), root > 0 && element("div", { "data-side": "root" },
        element("h4", {}, "It had itself been waiting, in the end for"), stackList(root))];
}

/** @type {(wait: Fields) => Child[]} */
function waitDetails(wait) {
    /** @type {Fields[]} */
    const wakers = wait.wakers;
    const unwoken = wakers.reduce((left, waker) => left - waker.wait_ns, wait.wait_ns);
    return [
        element("h2", {}, `${wait.object} (${wait.kind})`),
        facts([
            ["Verdict", wait.idle ? "idle" : `a stall: ${wait.why}`],
            ["Timed out", wait.timeouts > 0 && counted(wait.timeouts, "wait")],
            ["Never ended", wait.unfinished > 0 && `${counted(wait.unfinished, "wait")}, after ${time(wait.unfinished_ns)}`],
            ["Known from", wait.estimate && "samples, so its times are estimates"],
            ["Lock", data.locks.locks.some((lock) => lock.name === wait.object) && link(wait.object, "locks", wait.object)],
            ["Timeline", longestWaitLink("Show its longest wait", wait)],
        ]),
        columns(
            element("div", { "data-side": "waiter" }, element("h4", {}, swatch(wait.idle ? "idle" : "wait", "Who waited")),
                stackList(wait.stack, 14)),
            element("div", { "data-side": "wakers" }, element("h4", {}, swatch("hold", "Who ended the wait")),
                stackTable("wakers", wakers, [
                    siteColumn("Waker"),
                    { title: "Waited", field: "wait_ns", format: time },
                    { title: "Waits", field: "count", format: count },
                ], { sort: "wait_ns", pageSize: 6, empty: "No waker was seen.", describe: wakerDetails }),
                wakers.length > 0 && unwoken > wait.wait_ns / 100 &&
                    note(`${percent(unwoken / wait.wait_ns)} of the time has no waker here.`))),
    ];
}

/** @type {(showsIdle: boolean) => Table<Fields>} */
function waitTable(showsIdle) {
    /** @type {Fields[]} */
    const waits = data.waits.waits;
    return new Table(ITEM, waits.filter((wait) => showsIdle || !wait.idle), [
        siteColumn("Waiter"),
        { title: "On", field: "object", render: ({ object }) => element("span", { title: object }, object) },
        { title: "Kind", field: "kind", narrow: true },
        { title: "Verdict", field: "idle", narrow: true, optional: true,
            render: ({ idle }) => element("span", idle ? "dim" : "worse", idle ? "idle" : "stall") },
        { title: "Waited", field: "wait_ns", format: time, render: (wait) => (wait.estimate ? "~" : "") + time(wait.wait_ns) },
        { title: "Waits", field: "count", format: count },
        { title: "Longest", field: "longest_ns", format: time },
        { title: "Never ended", field: "unfinished", format: count, optional: true },
    ], {
        pageSize: 10,
        total: showsIdle || !waits.at(-1)?.idle ? data.wait_count : 0,
        empty: showsIdle ? "No wait was recorded." : "No wait was found to be a stall.",
        search: (wait) => [wait, ...wait.wakers].map((party) => stackText(party.stack)).join(" "),
        key: waitKey,
        inner: ["wakers"],
        describe: waitDetails,
    });
}

export function waitsView() {
    const { totals, waits } = data.waits;
    const lists = element("div", "rows");
    const idle = settingInput("idle", "checkbox", () => {
        for (const name of [ITEM, "from", "wakers"]) forget(name);
        showLists();
        idle.focus();
    });
    idle.checked ||= waits.some((/** @type {Fields} */ wait) => wait.idle && waitKey(wait) === setting(ITEM));
    function showLists() {
        const table = waitTable(idle.checked);
        fill(lists,
            card(idle.checked ? "Stalls, then idle waits" : "Stalls", table.node,
                element("div", "table-footer", element("label", {}, idle, "Also list idle waits"),
                    flameLink("Flame graph of waiters", "stall_ns"), flameLink("Flame graph of wakers", "waker_ns")),
                note("A stall is a wait in the middle of a piece of work. A wait counts as idle unless its " +
                    "behaviour, its stack or a zone says otherwise, so a stall may hide among the idle ones.")),
            table.rows.length > 0 && untitledCard("Chosen wait", table.details));
    }
    showLists();
    return [
        anchored("deadlocks", hangCards()),
        tiles([
            { title: "Stalled", field: "totals.stall_ns", value: totals.stall_ns, format: time, remark: counted(totals.stalls, "wait") },
            { title: "Idle", field: "totals.idle_ns", value: totals.idle_ns, format: time, remark: counted(totals.idle_waits, "wait") },
        ]),
        lists,
    ];
}
