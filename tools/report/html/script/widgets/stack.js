// Call stacks, which the page stores once and refers to by number.
import { data, once, text } from "../base/data.js";
import { button, element, note } from "../base/dom.js";
import { baseName, counted, hashOf } from "../base/format.js";
import { Table } from "./table.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Column, TableOptions } from "./table.js" */

/**
 * @typedef {object} Frame
 * @property {string} label
 * @property {string} name In full.
 * @property {string} place The file and line, or the module.
 * @property {string} path
 * @property {boolean} hasSource
 * @property {boolean} hasLine
 * @property {boolean} inlined
 */

const SHOWN_FRAMES = 8;

/** @type {(index: number) => Frame} */
function frameAt(index) {
    const [label, name, file, line, module, inlined] = data.stacks.frames[index];
    const path = file ? text(file) + (line ? `:${line}` : "") : name ? text(module) : "";
    return { label: text(label), name: text(name || label), place: baseName(path), path,
        hasSource: Boolean(file), hasLine: Boolean(file && line), inlined: Boolean(inlined) };
}

/**
 * Innermost first.
 * @type {(id: number) => {frames: Frame[], caller: number, marker: string}}
 */
export function stackAt(id) {
    const [innermost, caller, marker] = data.stacks.stacks[id];
    const frames = [];
    for (let node = innermost; node; node = data.stacks.nodes[2 * node]) {
        frames.push(frameAt(data.stacks.nodes[2 * node + 1]));
    }
    return { frames, caller, marker: text(marker) };
}

/** @type {(id: number) => string} */
export function siteName(id) {
    const { frames, caller } = stackAt(id);
    return frames[caller]?.label ?? "unknown";
}

/**
 * As the text reports name a site.
 * @type {(id: number) => string}
 */
export function siteText(id) {
    const { frames, caller } = stackAt(id);
    const site = frames[caller];
    if (!site) return "[no stack]";
    return site.hasLine ? `${site.label} (${site.place})` : site.label;
}

const nodeHashes = once(() => {
    const { frames, nodes } = data.stacks;
    const texts = frames.map(([label, , , line, , , offset]) => `${text(label)}:${line}:${offset}`);
    const hashes = [0];
    for (let at = 2; at < nodes.length; at += 2) hashes.push(hashOf(texts[nodes[at + 1]], hashes[nodes[at]]));
    return hashes;
});

/**
 * Names a stack in an address. Unlike its number, this is the same in every page of a trace.
 * @type {(id: number) => string}
 */
export function stackKey(id) {
    return `${siteName(id).replace(/\W+/g, "_").slice(0, 40)}-${nodeHashes()[data.stacks.stacks[id][0]].toString(36)}`;
}

/** @type {(id: number) => string} */
export const stackText = (id) => stackAt(id).frames.map((f) => `${f.label} ${f.name} ${f.path}`).join(" ");

/**
 * The caller that matters on one line, followed by its own callers as far as there is room.
 * @type {(id: number) => HTMLElement}
 */
export function siteLine(id) {
    const { frames, caller } = stackAt(id);
    const [site, ...outer] = frames.slice(caller, caller + 4);
    if (!site) return element("span", "dim", "unknown");
    return element("span", { class: "site", title: site.name }, element("b", {}, site.label),
        element("span", "dim", ` ${site.hasSource ? site.place : ""}${outer.map((f) => ` ‹ ${f.label}`).join("")}`));
}

/**
 * Lets a long name break after a scope, or before its arguments.
 * @type {(name: string) => (string | HTMLElement)[]}
 */
export const breakable = (name) => name.split(/(?<=::)|(?=<)/).flatMap((part) => [part, element("wbr")]);

/** @type {(frame: Frame, inner: Frame | undefined, style: string) => HTMLElement} */
function frameLine(frame, inner, style) {
    const place = frame.path === inner?.path ? "" : frame.place;
    return element("li", style, element("span", { title: frame.name }, ...breakable(frame.label)),
        element("span", { class: "dim", title: frame.path },
            [frame.inlined && "inlined", place].filter(Boolean).join(", ")));
}

/** @type {(label: string, lines: () => HTMLElement[]) => HTMLElement} */
function foldedLines(label, lines) {
    const fold = element("li", "fold", button(label, () => {
        const list = fold.parentElement;
        fold.replaceWith(...lines());
        list?.focus({ preventScroll: true });
    }));
    return fold;
}

/** @type {(id: number, shown?: number, showsWrappers?: boolean) => HTMLElement} */
export function stackList(id, shown = SHOWN_FRAMES, showsWrappers = false) {
    const { frames, caller, marker } = stackAt(id);
    if (!frames.length) return note("No stack was recorded.");
    const end = frames.length <= caller + shown + 1 ? frames.length : caller + shown;
    /** @type {(from: number, to: number, style: string) => HTMLElement[]} */
    const lines = (from, to, style) => frames.slice(from, to).map((frame, index, run) =>
        frameLine(frame, run[index - 1], style));
    return element("ol", { class: "stack", tabindex: -1 },
        ...(showsWrappers || !caller ? lines(0, caller, "dim")
            : [foldedLines(`through ${counted(caller, "wrapper")}`, () => lines(0, caller, "dim"))]),
        ...lines(caller, caller + 1, "caller"), ...lines(caller + 1, end, ""),
        end < frames.length && foldedLines(counted(frames.length - end, "more frame"),
            () => lines(end, frames.length, "")),
        marker && element("li", "dim", marker));
}

/**
 * For a sample, whose innermost frames are where the time went.
 * @type {(id: number) => HTMLElement}
 */
export const sampledStackList = (id) => stackList(id, SHOWN_FRAMES, true);

/** @type {(title: string) => Column<Fields>} */
export function siteColumn(title) {
    return { title, field: "stack", render: (row) => siteLine(row.stack),
        order: (row) => siteName(row.stack) };
}

/**
 * A table whose rows have a `stack`, with the chosen one's below it or beside it.
 * @type {(name: string, rows: Fields[], layout: Column<Fields>[],
 *     options: TableOptions<Fields> & {isBeside?: boolean}) => HTMLElement}
 */
export function stackTable(name, rows, layout, options) {
    const table = new Table(name, rows, layout,
        { key: (row) => stackKey(row.stack), describe: (row) => [stackList(row.stack)], ...options });
    return element("div", options.isBeside ? "columns aside-last" : "", table.node, rows.length > 0 && table.details);
}
