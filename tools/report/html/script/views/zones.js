// Zones: their totals, and the chosen one's distribution.
import { ITEM } from "../base/address.js";
import { data } from "../base/data.js";
import { card, element, facts, untitledCard } from "../base/dom.js";
import { baseName, bytes, count, time } from "../base/format.js";
import { longestSpanLink } from "../timeline/spans.js";
import { durationHistogram } from "../widgets/charts.js";
import { Table } from "../widgets/table.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */

/** @type {(row: Fields) => [string, Child][]} */
export function percentileFacts(row) {
    return [["Least", "min"], ["Median", "p50"], ["Mean", "mean"], ["90%", "p90"], ["99%", "p99"],
        ["Longest", "max"]].map(([title, field]) => [title, time(row[`${field}_ns`])]);
}

export function zonesView() {
    const mark = data.summary.estimated ? "~" : "";
    const table = new Table(ITEM, data.zones.zones, [
        { title: "Zone", field: "name" },
        { title: "Count", field: "count", format: count },
        { title: "Total", field: "total_ns", format: time },
        { title: "Self", field: "self_ns", format: time },
        { title: "Median", field: "p50_ns", format: time },
        { title: "99%", field: "p99_ns", format: time },
        { title: `${mark}Allocations`, field: "allocations", format: count, optional: true },
        { title: `${mark}Bytes`, field: "allocated_bytes", format: bytes, optional: true },
        { title: "Waited", field: "wait_ns", format: time, optional: true },
    ], {
        sort: "total_ns",
        pageSize: 10,
        total: data.filters.match ? 0 : data.zone_count,
        search: (zone) => zone.file ?? "",
        key: (zone) => zone.name,
        describe: (zone) => [element("h2", {}, `Durations of ${zone.name}`),
            facts([...percentileFacts(zone), ["Source", zone.file && `${baseName(zone.file)}:${zone.line}`],
                ["Not seen whole", zone.partial > 0 && count(zone.partial)],
                ["Timeline", longestSpanLink("Show the longest", "zone", zone.name)]]),
            durationHistogram(data.charts.zones, zone.name)],
    });
    return [card("Zones", table.node), untitledCard("Chosen zone", table.details)];
}
