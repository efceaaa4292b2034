// The first view: what is wrong, the totals, and what the recording may have missed.
import { anchored, link } from "../base/address.js";
import { data } from "../base/data.js";
import { card, columns, element, facts, note } from "../base/dom.js";
import { bytes, count, counted, exact, inWords, moment, percent, time } from "../base/format.js";
import { siteLine, siteName } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { tiles, warningList } from "../widgets/tiles.js";
import { evidenceLinks } from "./evidence.js";
import { allSites, siteKey } from "./heap.js";

/** @import { Fields } from "../base/data.js" */

const SEVERE_RANK = 60;
const LEADING_ROWS = 5;

/** @type {(finding: Fields) => HTMLElement} */
function findingItem(finding) {
    /** @type {(title: string, body: string | null) => HTMLElement | false} */
    const line = (title, body) =>
        body !== null && element("p", {}, element("span", "dim", `${title}: `), body);
    return element("li", {},
        element("span", finding.rank >= SEVERE_RANK ? "badge severe" : "badge", inWords(finding.kind)),
        element("div", {}, element("p", {}, element("b", {}, finding.text)),
            line("Evidence", finding.evidence),
            !finding.text.includes(finding.location) && line("Where", finding.location),
            line("Remedy", finding.remedy), element("p", {}, ...evidenceLinks(finding))));
}

function totalTiles() {
    const { heap, locks, resident, waits, estimated, recorded, duration_ns: duration, events } = data.summary;
    const heapTiles = [
        { title: "Allocations", field: "heap.allocations", value: heap.allocations, format: count,
            remark: `${percent(heap.temporary_allocations / (heap.allocations || 1))} temporary` },
        { title: "Peak heap", field: "heap.peak_bytes", value: heap.peak_bytes, format: bytes,
            remark: `${bytes(heap.allocated_bytes)} allocated` },
        { title: "Live at the end", field: "heap.leaked_bytes", value: heap.leaked_bytes,
            format: bytes, remark: counted(heap.leaked_allocations, "block") },
    ].map((tile) => ({ ...tile, estimated }));
    const lockTiles = [
        { title: "Waiting for locks", field: "locks.wait_ns", value: locks.wait_ns, format: time,
            remark: counted(locks.contended, "wait") },
        { title: "Locks held", field: "locks.hold_ns", value: locks.hold_ns, format: time,
            remark: counted(locks.acquisitions ?? 0, "acquisition") },
    ];
    return tiles([
        { title: "Duration", field: "duration_ns", value: duration, format: time,
            remark: counted(events, "event") },
        { title: "Peak resident", field: "resident.peak_bytes", value: resident.peak_bytes || null, format: bytes },
        ...(recorded.includes("heap") ? heapTiles : []),
        { title: "Stalled", field: "waits.stall_ns", value: recorded.includes("waits") ? waits.stall_ns : null,
            format: time, remark: counted(waits.stalls, "wait") },
        ...(recorded.includes("locks") ? lockTiles : []),
    ]);
}

function recordingFacts() {
    const { summary, filters } = data;
    const { flight } = summary;
    return facts([
        ["Started", summary.started.replace("T", " ").replace("Z", " UTC")],
        ["Mode", summary.estimated ? "light: ~ marks estimates from samples" : "exact: every event"],
        ["Trace", summary.complete ? "complete" : element("span", "worse", "incomplete")],
        ["Dropped events", exact(summary.dropped_events)],
        ["Recorded", summary.recorded.join(", ")],
        ["Threads", exact(summary.thread_count)],
        ["Flight ring", flight && `${count(flight.retained)} of ${count(flight.observed)} events kept`],
        ["Only from", Boolean(filters.timespan) && `${moment(data.from, 1e6)} to ${moment(data.to, 1e6)}`],
        ["Only process", Boolean(filters.pid) && String(filters.pid)],
        ["Only thread", filters.thread !== null && String(filters.thread)],
        ["Only zone", filters.zone !== null && String(filters.zone)],
        ["Tables and flame graphs", Boolean(filters.match) && "filtered by --match"],
    ]);
}

function leaders() {
    /** @type {(rows: Fields[], field: string) => Fields[]} */
    const leading = (rows, field) => [...rows].sort((a, b) => b[field] - a[field]).slice(0, LEADING_ROWS);
    /** @type {(site: Fields) => HTMLElement} */
    const siteLink = (site) => link(siteLine(site.stack), "heap", siteKey(site));
    return columns(
        card("Sites that allocate most often", new Table("sites", leading(allSites(), "allocations"), [
            { title: "Allocations", field: "allocations", format: count },
            { title: "Bytes", field: "allocated_bytes", format: bytes },
            { title: "Site", field: "stack", render: siteLink, order: (site) => siteName(site.stack) },
        ], { sort: "allocations", empty: "No allocation was recorded." }).node),
        card("Locks that are waited for longest", new Table("locks",
            leading(data.locks.locks.filter((lock) => lock.contended), "wait_ns"), [
                { title: "Waited", field: "wait_ns", format: time },
                { title: "Waits", field: "contended", format: count },
                { title: "Lock", field: "name", render: ({ name }) => link(name, "locks", name) },
            ], { sort: "wait_ns", empty: "No wait was recorded." }).node));
}

function processTable() {
    return new Table("processes", /** @type {Fields[]} */ (data.summary.processes), [
        { title: "Pid", field: "pid", narrow: true },
        { title: "Command", field: "command",
            render: ({ command }) => element("span", { title: command }, command) },
        { title: "Threads", field: "threads", format: count },
        { title: "Allocations", field: "allocations", format: count, optional: true },
        { title: "Peak heap", field: "peak_bytes", format: bytes, optional: true },
        { title: "Outcome", field: "outcome", narrow: true },
    ], { pageSize: 8, total: data.summary.process_count }).node;
}

export function overviewView() {
    const { findings, warnings } = data.summary;
    return [
        warningList(warnings),
        totalTiles(),
        card("Findings", findings.length ? element("ol", "findings", ...findings.map(findingItem))
            : note("None in what was recorded.")),
        leaders(),
        anchored("recording", card("Recording", recordingFacts(), processTable())),
    ];
}
