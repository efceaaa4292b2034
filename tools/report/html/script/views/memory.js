// Resident memory: each process's parts over time, and the sites behind each part.
import { anchored, ITEM, link } from "../base/address.js";
import { data } from "../base/data.js";
import { card, element, note, swatch } from "../base/dom.js";
import { byteRate, bytes, count, time } from "../base/format.js";
import { stackedBytes } from "../widgets/charts.js";
import { shareBar } from "../widgets/shares.js";
import { siteColumn, stackTable } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { tiles } from "../widgets/tiles.js";
import { allSites, siteKey } from "./heap.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */

// From the bottom of the chart. `sites` is the table that has the stacks behind a part.
const RESIDENT_PARTS = [
    { field: "file_bytes", label: "Files", color: "series-3", remark: "code, globals, shared memory" },
    { field: "stack_bytes", label: "Stacks", color: "series-6", sites: "unjoined_threads" },
    { field: "live_bytes", label: "Live blocks", color: "series-0", sites: "sites", isSampled: true },
    { field: "overhead_bytes", label: "Overhead", color: "series-4", sites: "sites", isSampled: true,
        remark: "headers and padding" },
    { field: "free_bytes", label: "Free space", color: "series-1", sites: "pins", isSampled: true,
        remark: "kept by the allocator" },
    { field: "mapping_bytes", label: "Mappings", color: "series-2", sites: "mappings", remark: "the program's own" },
    { field: "unexplained_bytes", label: "Unexplained", color: "series-rest" },
];

/** @type {(process: Fields) => HTMLElement} */
function residentChart(process) {
    /** @type {Fields[]} */
    const samples = process.samples;
    const layers = RESIDENT_PARTS.map(({ field, label, color }) =>
        ({ label, color, values: samples.map((sample) => sample[field]) }));
    const legend = RESIDENT_PARTS.map(({ label, color, sites }) => swatch(color,
        sites && (process[sites] ?? data.memory[sites]).length ? link(label, "memory", process.pid, { at: sites }) : label));
    return card(`Resident memory of ${process.program} (${process.pid}), on ${process.allocator}`,
        samples.length > 1 ? stackedBytes("Resident bytes by use", samples.map((sample) => sample.time_ns), layers)
            : note("The process was sampled only once."),
        element("div", "legend", ...legend),
        process.unknown_heap_bytes > process.resident_bytes / 20 && note(`Of the unexplained, ${
            bytes(process.unknown_heap_bytes)} is the allocator's: free space, or blocks whose allocation was not recorded.`));
}

/** @type {(process: Fields) => HTMLElement} */
function residentTiles(process) {
    return tiles([
        { title: "Resident", field: "resident_bytes", value: process.resident_bytes, format: bytes,
            remark: `at its peak, ${time(process.peak_time_ns)}` },
        ...RESIDENT_PARTS.map(({ field, label, remark, isSampled }) => ({ title: label, field, remark,
            value: process[field], format: bytes, estimated: isSampled && data.memory.estimated })),
    ]);
}

/** @type {(name: string, title: string, rows: Fields[], layout: import("../widgets/table.js").Column<Fields>[]) => Child} */
function partCard(name, title, rows, layout) {
    return rows.length > 0 && anchored(name, card(title,
        stackTable(name, rows, [siteColumn("Site"), ...layout], { sort: layout[0].field, pageSize: 8, isBeside: true })));
}

/** @type {(process: Fields) => Child[]} */
function processMemory(process) {
    const mark = data.memory.estimated ? "~" : "";
    /** @type {(row: Fields) => Child} */
    function heapLink({ stack }) {
        const site = allSites().find((other) => !other.pool && other.stack === stack);
        return site && link(site.kept_by?.length ? "What keeps it" : "In the heap", "heap", siteKey(site));
    }
    return [element("div", "rows",
        residentTiles(process),
        residentChart(process),
        partCard("sites", "Live blocks of all processes, at the heap's peak", data.memory.sites, [
            { title: `${mark}Live`, field: "live_bytes", format: bytes },
            { title: `${mark}Overhead`, field: "overhead_bytes", format: bytes },
            { title: "More", field: "stack", narrow: true, render: heapLink },
        ]),
        partCard("mappings", "Resident mappings", process.mappings, [
            { title: "At most", field: "peak_bytes", format: bytes },
            { title: "At the end", field: "final_bytes", format: bytes },
            { title: "Growth", field: "growth_bytes_per_s", format: byteRate, optional: true },
            { title: "Kind", field: "kind", narrow: true },
        ]),
        partCard("pins", "Blocks that pin free space", process.pins, [
            { title: "Free below", field: "pinned_bytes", format: bytes },
            { title: "Blocks", field: "blocks", format: count },
        ]),
        partCard("unjoined_threads", "Stacks of threads that ended and were not joined", process.unjoined_threads,
            [{ title: "Threads", field: "count", format: count }]))];
}

export function memoryView() {
    /** @type {Fields[]} */
    const processes = data.memory.processes;
    const table = new Table(ITEM, processes, [
        { title: "Pid", field: "pid", narrow: true },
        { title: "Program", field: "program", narrow: true },
        { title: "Peak", field: "resident_bytes", format: bytes },
        { title: "Parts", field: "live_bytes", render: (process) =>
            shareBar(RESIDENT_PARTS.map(({ field, label, color }) => ({ label, color, value: process[field] })), bytes) },
    ], {
        sort: "resident_bytes",
        pageSize: 6,
        key: (process) => String(process.pid),
        inner: ["mappings", "pins", "unjoined_threads"],
        describe: processMemory,
    });
    return [
        processes.length > 1 && card("Processes", table.node,
            note(`All together: at most ${bytes(data.memory.peak_bytes)}, with shared pages counted once.`),
            processes.length < data.summary.process_count && note(`These are the largest that were sampled, of ${
                count(data.summary.process_count)}.`)),
        table.details,
    ];
}
