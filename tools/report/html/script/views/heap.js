// The heap: live bytes over time, sites, distributions and errors.
import { anchored, ITEM, link, setting } from "../base/address.js";
import { data, once, text } from "../base/data.js";
import { card, columns, element, facts, note, swatch } from "../base/dom.js";
import { byteRate, bytes, count, counted, inWords, time } from "../base/format.js";
import { histogram, stackedBytes } from "../widgets/charts.js";
import { breakable, siteColumn, siteName, siteText, stackKey, stackList, stackText } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { tiles } from "../widgets/tiles.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */
/** @import { Format } from "../base/format.js" */
/** @import { Tile } from "../widgets/tiles.js" */
/** @import { Bar } from "../widgets/charts.js" */

/** Each site once, though several rankings may have it. */
export const allSites = once(() => {
    /** @type {Map<string, Fields>} */
    const sites = new Map();
    for (const ranking of data.sites.rankings) {
        /** @type {Record<string, number>} */
        const twins = {};
        for (const site of ranking) {
            const key = JSON.stringify(site);
            twins[key] = (twins[key] ?? 0) + 1;
            sites.set(key + twins[key], site);
        }
    }
    return [...sites.values()];
});

/** @type {(site: Fields) => string} */
export const siteKey = ({ stack, pool }) => stackKey(stack) + (pool ? `@${pool}` : "");

function heapTiles() {
    const { heap, estimated } = data.heap;
    /** @type {(title: string, field: string, format: Format, remark?: string) => Tile} */
    const tile = (title, field, format, remark) => ({ title, field, format, estimated,
        value: heap[field] ?? null, remark: heap[`${field}_error`] ? `± ${format(heap[`${field}_error`])}` : remark });
    return tiles([
        tile("Allocations", "allocations", count, counted(heap.frees, "free")),
        tile("Allocated", "allocated_bytes", bytes, counted(heap.reallocations, "realloc")),
        tile("Temporary", "temporary_allocations", count, "freed before the next allocation"),
        tile("Peak", "peak_bytes", bytes, `at ${time(heap.peak_time_ns)}`),
        tile("Leaked", "leaked_bytes", bytes, `${counted(heap.leaked_allocations, "block")} live at the end`),
        tile("Unreachable", "unreachable_bytes", bytes, "nothing points to them"),
    ]);
}

function liveChart() {
    const { start, step, total, callers } = data.charts.live;
    const layers = callers.map(({ name, values }, index) => ({ label: text(name), color: `series-${index}`, values }));
    const rest = total.map((all, at) =>
        Math.max(callers.reduce((left, { values }) => left - values[at], all), 0));
    if (rest.some(Boolean)) layers.push({ label: "all other callers", color: "series-rest", values: rest });
    return card("Live bytes over time",
        stackedBytes("Live bytes by caller", total.map((_, index) => start + index * step), layers),
        element("div", "legend", ...layers.map(({ color, label }, index) => swatch(color,
            index < callers.length ? link(label, "heap", "", { caller: label, sort: "peak_bytes", at: "sites" }) : label))),
        note(`Sampled every ${time(step)}, so a brief peak may fall between samples.`));
}

/** @type {(site: Fields) => Child[]} */
function siteDetails(site) {
    /** @type {(value: number | null) => string | false} */
    const ifKnown = (value) => value !== null && time(value);
    return [
        element("h3", {}, ...breakable(siteName(site.stack))),
        facts([
            ["Mean size", site.allocations > 0 && bytes(site.allocated_bytes / site.allocations)],
            ["Largest", site.largest_bytes > 0 && bytes(site.largest_bytes)],
            ["Mean lifetime", ifKnown(site.mean_lifetime_ns)],
            ["Reallocs", site.reallocations > 0 && count(site.reallocations)],
            ["Leaked blocks", site.leaked_allocations > 0 && count(site.leaked_allocations)],
            ["Unreachable", site.unreachable_bytes > 0 && bytes(site.unreachable_bytes)],
            ["Oldest live block", ifKnown(site.oldest_age_ns)],
            ["Not charged as a leak", site.suppressed_bytes > 0 && bytes(site.suppressed_bytes)],
            ["Error of the bytes", site.allocated_bytes_error > 0 && `± ${bytes(site.allocated_bytes_error)}`],
        ]),
        site.kept_by?.length > 0 && element("div", {}, element("h4", {}, "What keeps its blocks"),
            element("ol", "chain", ...site.kept_by.map((/** @type {string} */ step) => element("li", {}, step)))),
        stackList(site.stack, 14),
    ];
}

/** The setting `caller` leaves only the sites of one caller. */
function siteCards() {
    const mark = data.heap.estimated ? "~" : "";
    const caller = setting("caller");
    const table = new Table(ITEM, allSites().filter((site) => !caller || siteText(site.stack) === caller), [
        siteColumn("Site"),
        { title: "Pool", field: "pool", narrow: true, optional: true },
        { title: `${mark}Allocations`, field: "allocations", format: count },
        { title: `${mark}Bytes`, field: "allocated_bytes", format: bytes },
        { title: `${mark}Temporary`, field: "temporary_allocations", format: count },
        { title: `${mark}At peak`, field: "peak_bytes", format: bytes },
        { title: `${mark}Leaked`, field: "leaked_bytes", format: bytes },
        { title: "Unreachable", field: "unreachable_bytes", format: bytes, optional: true },
        { title: `${mark}Growth`, field: "growth_bytes_per_s", format: byteRate, optional: true },
    ], {
        sort: "allocations",
        total: data.filters.match || caller ? 0 : data.site_count,
        empty: caller ? "The page has none of its sites." : "No allocation was recorded.",
        search: (site) => stackText(site.stack),
        key: siteKey,
        describe: siteDetails,
    });
    return element("div", "columns aside-last",
        card("Sites", table.node, caller && element("p", "note", `Only the sites in ${caller}. `,
            link("Show all sites", "heap", "", { at: "sites" }))),
        card("Call stack", table.details));
}

/** @type {(buckets: number[]) => Bar[]} */
function powerOfTwoBars(buckets) {
    const used = buckets.flatMap((amount, index) => (amount ? [index] : []));
    return buckets.map((amount, index) => ({ least: index && 2 ** (index - 1), limit: 2 ** index, count: amount }))
        .slice(used[0], used[used.length - 1] + 1);
}

function errorCard() {
    const table = new Table("error", /** @type {Fields[]} */ (data.heap.errors), [
        { title: "Kind", field: "kind", narrow: true, render: ({ kind }) => inWords(kind) },
        siteColumn("Freed by"),
        { title: "Count", field: "count", format: count },
        { title: "First at", field: "time_ns", format: time },
    ], { key: (error) => `${error.kind}-${stackKey(error.stack)}`, describe: (error) => [columns(
        element("div", {}, element("h4", {}, "Freed by"), stackList(error.stack)),
        element("div", {}, element("h4", {}, "Allocated by"), stackList(error.allocation_stack)))] });
    return data.heap.errors.length > 0 && card("Wrong frees", table.node, table.details);
}

function poolCard() {
    return data.heap.pools.length > 0 && card("Pools", new Table("pools", /** @type {Fields[]} */ (data.heap.pools), [
        { title: "Pool", field: "name", render: ({ name }) => link(name, "heap", "", { filter: name, at: "sites" }) },
        { title: "Allocations", field: "allocations", format: count },
        { title: "Bytes", field: "allocated_bytes", format: bytes },
        { title: "Peak", field: "peak_bytes", format: bytes },
        { title: "Leaked", field: "leaked_bytes", format: bytes },
    ], { sort: "peak_bytes" }).node, note("Pools are counted apart from malloc and from each other."));
}

export function heapView() {
    const hasMalloc = data.charts.live.total.some(Boolean) || data.heap.heap.allocations > 0;
    return [
        data.summary.recorded.includes("heap") ? heapTiles() : note("malloc was not recorded; see --only."),
        anchored("errors", errorCard()),
        hasMalloc && liveChart(),
        anchored("sites", siteCards()),
        hasMalloc && columns(
            card("Allocations by size", histogram("Sizes", powerOfTwoBars(data.charts.sizes), bytes)),
            card("Freed blocks by lifetime",
                histogram("Lifetimes", powerOfTwoBars(data.charts.lifetimes), time))),
        anchored("pools", poolCard()),
    ];
}
