// A comparison of two traces: what changed, with noise set apart.
import { forget, settingInput } from "../base/address.js";
import { data } from "../base/data.js";
import { card, element, facts, fill, note } from "../base/dom.js";
import { bytes, count, inWords, moment, percent, real, signed, time } from "../base/format.js";
import { stackList, stackText } from "../widgets/stack.js";
import { Table } from "../widgets/table.js";
import { warningList } from "../widgets/tiles.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Format } from "../base/format.js" */
/** @import { Column } from "../widgets/table.js" */

// In the order of `change_counts`.
const DIFF_SECTIONS = [["totals", "Totals"], ["sites", "Heap sites"], ["locks", "Locks"],
    ["holders", "Lock holders"], ["zones", "Zones"], ["frames", "Frames"], ["stacks", "Stacks"]];

/** @type {(change: Fields) => Format} */
const unitOf = ({ metric }) => (metric.endsWith("_ns") ? time : metric.endsWith("bytes") ? bytes : count);

/** @type {(change: Fields) => string} */
const metricTitle = ({ metric }) => inWords(metric.replace(".", ": ").replace(/_ns$/, ""));

/** @type {(change: Fields, label: string) => HTMLElement} */
function byVerdict({ significant, change }, label) {
    return element("span", !significant ? "dim" : change > 0 ? "worse" : "better", label);
}

/** @type {(change: Fields) => boolean} */
const isNew = (change) => !change.old && change.new > 0;

/** @type {(change: Fields) => string} */
function relativeChange(change) {
    if (isNew(change)) return "new";
    return change.relative >= 9 ? `×${real(change.relative + 1)}` : signed(percent)(change.relative ?? 0);
}

/** @type {Column<Fields>[]} */
const CHANGE_COLUMNS = [
    { title: "Old", field: "old", format: count, render: (row) => unitOf(row)(row.old) },
    { title: "New", field: "new", format: count, render: (row) => unitOf(row)(row.new) },
    { title: "Change", field: "change", format: count,
        render: (row) => byVerdict(row, signed(unitOf(row))(row.change)) },
    { title: "Relative", field: "relative", format: percent,
        order: (row) => (isNew(row) ? Infinity : row.relative ?? 0),
        render: (row) => byVerdict(row, relativeChange(row)) },
    { title: "Verdict", field: "verdict", narrow: true, render: (row) =>
        byVerdict(row, `${!row.significant ? "" : row.change > 0 ? "▲ " : "▼ "}${row.verdict}`) },
];

/** @type {(name: string, title: string, changes: Fields[], total: number, showsNoise: boolean) => HTMLElement} */
function changeCard(name, title, changes, total, showsNoise) {
    const rows = changes.filter((change) => showsNoise || change.significant);
    const hasStacks = rows.some((change) => change.stack);
    const table = new Table(name, rows, [
        { title: "Name", field: "name", render: (row) => element("span", { title: row.name }, row.name) },
        { title: "Figure", field: "metric", narrow: true, render: metricTitle },
        ...CHANGE_COLUMNS,
    ], {
        pageSize: 10,
        total: rows.length === changes.length ? total : 0,
        empty: "Nothing changed by more than noise.",
        search: (change) => `${change.metric} ${stackText(change.stack ?? 0)}`,
        key: hasStacks ? (change) => `${change.metric}:${change.name}` : undefined,
        describe: (change) => [stackList(change.stack ?? 0)],
    });
    return element("div", hasStacks ? "columns aside-last" : "columns", card(title, table.node),
        hasStacks && card("Call stack", table.details));
}

/** @type {(side: Fields) => string} */
const describeSide = (side) => `${side.path}, ${moment(side.from_ns, 1e6)} to ${
    moment(side.to_ns, 1e6)}, ${side.mode} mode, ${side.allocator} allocator`;

export function diffView() {
    const diff = /** @type {Fields} */ (data.diff);
    const noise = settingInput("noise", "checkbox", () => {
        for (const [key] of DIFF_SECTIONS) forget(key);
        showSections();
    });
    const sections = element("div", "rows");
    const showSections = () => fill(sections, ...DIFF_SECTIONS.map(([key, title], index) =>
        index > 0 && diff[key].length > 0 &&
        changeCard(key, title, diff[key], data.change_counts[index], noise.checked)));
    showSections();
    const totals = /** @type {Fields[]} */ (diff.totals).filter((total) => total.old || total.new);
    return [
        warningList(diff.warnings),
        card("Totals", facts([["Old", describeSide(diff.old)], ["New", describeSide(diff.new)]]),
            new Table("totals", totals, [{ title: "Figure", field: "metric", render: metricTitle },
                ...CHANGE_COLUMNS], { pageSize: totals.length }).node,
            note("Noise is a difference that two runs of one program could show. " +
                "Figures are not scaled by the runs' lengths.")),
        element("label", {}, noise, "Also list what is unchanged or within noise"),
        sections,
    ];
}
