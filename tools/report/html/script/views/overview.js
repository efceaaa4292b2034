// The first view: what is wrong, the totals, and what the recording may have missed.
import { data } from "../base/data.js";
import { card, columns, element, facts, link, note } from "../base/dom.js";
import { bytes, count, counted, exact, inWords, moment, percent, time } from "../base/format.js";
import { siteLine, siteName } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { tiles, warningList } from "../widgets/tiles.js";
import { allSites } from "./heap.js";

/** @import { Fields } from "../base/data.js" */
/** @import { View } from "../main.js" */

const SEVERE_RANK = 60;
const LEADING_ROWS = 5;

/** @type {(finding: Fields) => HTMLElement[]} */
function evidenceLinks({ section, lock, stack }) {
    if (!section) return [];
    if (section === "deadlocks") return [link("Show the deadlock", "locks", "/deadlocks")];
    if (section === "cycles") return [link("Show the cycle", "locks", "/cycles")];
    if (section === "resident") return [link("Show resident memory", "heap", "resident")];
    if (section === "errors") return [link("Show the frees", "heap", "errors")];
    if (section === "sites") return [link("Show the site", "heap", stack)];
    if (!lock) return [link("Show the locks", "locks")];
    const hasWaits = data.timeline.wait.spans.some((span) => data.strings[span[3]] === lock);
    return [link("Show the lock", "locks", lock),
        ...(hasWaits ? [link("Show its longest wait", "timeline", lock)] : [])];
}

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
    const { heap, locks, estimated, recorded, duration_ns: duration, events } = data.summary;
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
        ...(recorded.includes("heap") ? heapTiles : []),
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
    function siteLink(site) {
        const anchor = link("", "heap", site.stack);
        anchor.append(siteLine(site.stack));
        return anchor;
    }
    return columns(
        card("Sites that allocate most often", new Table(leading(allSites(), "allocations"), [
            { title: "Allocations", field: "allocations", format: count },
            { title: "Bytes", field: "allocated_bytes", format: bytes },
            { title: "Site", field: "stack", render: siteLink, text: (site) => siteName(site.stack) },
        ], { sort: "allocations", empty: "No allocation was recorded." }).node),
        card("Locks that are waited for longest", new Table(
            leading(data.locks.locks.filter((lock) => lock.contended), "wait_ns"), [
                { title: "Waited", field: "wait_ns", format: time },
                { title: "Waits", field: "contended", format: count },
                { title: "Lock", field: "name", render: ({ name }) => link(name, "locks", name) },
            ], { sort: "wait_ns", empty: "No wait was recorded." }).node));
}

function processTable() {
    return new Table(/** @type {Fields[]} */ (data.summary.processes), [
        { title: "Pid", field: "pid", narrow: true },
        { title: "Command", field: "command",
            render: ({ command }) => element("span", { title: command }, command) },
        { title: "Threads", field: "threads", format: count },
        { title: "Allocations", field: "allocations", format: count, optional: true },
        { title: "Peak heap", field: "peak_bytes", format: bytes, optional: true },
        { title: "Outcome", field: "outcome", narrow: true },
    ], { pageSize: 8, total: data.summary.process_count }).node;
}

/** @returns {View} */
export function overviewView() {
    const { findings, warnings } = data.summary;
    return {
        nodes: [
            warningList(warnings),
            totalTiles(),
            card("Findings", findings.length ? element("ol", "findings", ...findings.map(findingItem))
                : note("None in what was recorded. holdup does not see CPU time or I/O.")),
            leaders(),
            card("Recording", recordingFacts(), processTable()),
        ],
    };
}
