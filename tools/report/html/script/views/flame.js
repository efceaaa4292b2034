// Flame graphs for every metric, of one trace or of two that are compared.
import { addressed, adjust, forget, ITEM, link, place, settingInput, stepTo } from "../base/address.js";
import { addTooltip, scrollingCanvas, writeFitted } from "../base/canvas.js";
import { data, text } from "../base/data.js";
import { button, element, fill, note, swatch } from "../base/dom.js";
import { formatFor, hashOf, percent, signed } from "../base/format.js";
import { bindKeys } from "../base/keys.js";

/** @import { Surface } from "../base/canvas.js" */
/** @import { FlameTree } from "../base/data.js" */

/**
 * @typedef {object} Box
 * @property {string} label
 * @property {number} hash Of the labels from the root to here. It names the box in the address.
 * @property {number} start
 * @property {number} width
 * @property {number} total
 * @property {number} old
 * @property {number} depth
 * @property {Box} [parent]
 * @property {Box[]} children
 * @property {boolean} [matches]
 */

const BOX_HEIGHT = 20;
const FLAME_SHADES = 5;

/** @type {(tree: FlameTree) => Box[]} */
function decodeBoxes(tree) {
    /** @type {Box[]} */
    const boxes = [];
    for (const [above, label, start, width, total = width, old = 0] of tree.nodes) {
        const parent = /** @type {Box | undefined} */ (boxes[above]);
        /** @type {Box} */
        const box = { label: text(label), start, width, total, old, parent, children: [],
            depth: parent ? parent.depth + 1 : 0, hash: parent ? hashOf(`;${text(label)}`, parent.hash) : 0 };
        parent?.children.push(box);
        boxes.push(box);
    }
    for (const box of boxes) box.children.sort((a, b) => a.start - b.start);
    return boxes;
}

/** @type {(box: Box) => string} */
function boxColor(box) {
    if (box.matches) return "match";
    if (!data.diff) return box.parent ? `flame-${hashOf(box.label) % FLAME_SHADES}` : "same";
    const change = (box.total - box.old) / Math.max(box.total, box.old);
    if (!(Math.abs(change) >= 0.05)) return "same";
    return `${change > 0 ? "more" : "less"}-${Math.abs(change) > 0.4 ? "strong" : "soft"}`;
}

/** @type {(box: Box) => number} */
const matchedTotal = (box) =>
    (box.matches ? box.total : box.children.reduce((sum, child) => sum + matchedTotal(child), 0));

/** @type {(box: Box) => number} */
const deepestBelow = (box) =>
    box.children.reduce((most, child) => Math.max(most, deepestBelow(child)), box.depth);

/** @type {(box: Box) => string} */
const boxKey = (box) => (box.parent ? box.hash.toString(36) : "");

class FlamePanel {
    constructor() {
        this.metric = element("select", { "aria-label": "Metric" },
            ...data.flames.map((flame) => element("option", { value: flame.metric }, flame.title)));
        this.metric.value = addressed(ITEM, (name) => data.flames.find((flame) => flame.metric === name))?.metric ??
            data.flames[0].metric;
        this.inverted = settingInput("inverted", "checkbox", () => this.reload());
        this.search = settingInput("search", "search", () => this.highlight(), "Search");
        this.matched = element("output", { class: "dim", "data-role": "matched" });
        this.status = element("output", { class: "status", "data-role": "status" });
        this.explanation = note("");
        this.view = scrollingCanvas("Flame graph. Arrows move, Enter zooms in, Escape zooms out.",
            (surface, scrolled) => this.paint(surface, scrolled));
        this.boxes = decodeBoxes(this.tree);
        this.zoomed = this.current = this.boxes[0];
        this.metric.addEventListener("change", () => {
            stepTo(ITEM, this.metric.value);
            this.reload();
        });
        this.listenToKeys();
        this.view.canvas.addEventListener("click", (event) => this.zoom(this.boxAt(event)));
        addTooltip(this.view.canvas, (event) => {
            const box = this.boxAt(event);
            this.view.canvas.style.cursor = box ? "pointer" : "";
            return box && [box.label, this.figures(box)];
        });
        this.load();
    }

    get flame() {
        return data.flames[this.metric.selectedIndex];
    }

    get tree() {
        return this.inverted.checked ? this.flame.inverted : this.flame.plain;
    }

    reload() {
        for (const name of ["zoom", "box"]) forget(name);
        this.boxes = decodeBoxes(this.tree);
        this.load();
    }

    load() {
        /** @type {(key: string) => Box | undefined} */
        const find = (key) => this.boxes.find((box) => boxKey(box) === key || (key === "all" && !box.parent));
        const zoomed = addressed("zoom", find) ?? this.boxes[0];
        const order = this.inverted.checked ? "Each box is called by those below it."
            : "Each box calls those below it.";
        fill(this.explanation, `${this.flame.explanation} ${order} Click one to zoom.`,
            data.diff && " Each stack is as wide as in the trace where it is greater.",
            this.tree.is_pruned && " Summarised: the narrowest boxes are left out; the widths of the others are exact.");
        this.show(zoomed, addressed("box", find) ?? zoomed);
        this.highlight();
    }

    /** @param {Box} box */
    figures(box) {
        const format = formatFor(this.flame.unit);
        if (!data.diff) return `${format(box.total)} (${percent(box.total / this.boxes[0].total)})`;
        return `${format(box.old)} → ${format(box.total)} (${signed(format)(box.total - box.old)})`;
    }

    /** @param {Box | undefined} box */
    zoom(box) {
        if (!box) return;
        stepTo("zoom", boxKey(box));
        this.show(box, box);
    }

    /** @type {(zoomed: Box, current: Box) => void} */
    show(zoomed, current) {
        this.zoomed = zoomed;
        this.view.setHeight((deepestBelow(zoomed) + 1) * BOX_HEIGHT);
        this.moveTo(current);
    }

    /** @param {Box | undefined} box */
    moveTo(box) {
        if (!box) return;
        this.current = box;
        adjust("box", box === this.zoomed ? "" : boxKey(box) || "all");
        this.status.dataset.value = String(box.total);
        fill(this.status, element("b", {}, box.label), ` ${this.figures(box)}`);
        this.view.reveal([box.depth * BOX_HEIGHT, (box.depth + 1) * BOX_HEIGHT]);
        this.view.redraw();
    }

    highlight() {
        const wanted = this.search.value.toLowerCase();
        for (const box of this.boxes) {
            box.matches = Boolean(wanted && box.parent) && box.label.toLowerCase().includes(wanted);
        }
        const total = matchedTotal(this.boxes[0]);
        this.matched.dataset.value = String(total);
        fill(this.matched, wanted && `${this.tree.is_pruned ? "at least " : ""}${
            formatFor(this.flame.unit)(total)} (${percent(total / this.boxes[0].total)}) match`);
        this.view.redraw();
    }

    /** @param {Box} box */
    isInView({ start, width }) {
        return start < this.zoomed.start + this.zoomed.width && start + width > this.zoomed.start;
    }

    listenToKeys() {
        /** @type {(step: number) => Box | undefined} */
        const neighbour = (step) => {
            const level = this.boxes.filter((box) => box.depth === this.current.depth && this.isInView(box))
                .sort((a, b) => a.start - b.start);
            return level[level.indexOf(this.current) + step];
        };
        /** @param {Box | undefined} box */
        const move = (box) => {
            this.view.canvas.focus({ preventScroll: true });
            this.moveTo(box);
        };
        bindKeys({
            ArrowUp: () => move(this.current.parent),
            ArrowDown: () => move(this.current.children.filter((box) => this.isInView(box))
                .sort((a, b) => b.width - a.width)[0]),
            ArrowLeft: () => move(neighbour(-1)),
            ArrowRight: () => move(neighbour(1)),
            Enter: () => this.zoom(this.current),
            Escape: () => this.zoom(this.boxes[0]),
        }, place.visit.signal);
    }

    /** @param {MouseEvent} event */
    boxAt({ offsetX, offsetY }) {
        const depth = Math.floor((offsetY + this.view.frame.scrollTop) / BOX_HEIGHT);
        const at = this.zoomed.start + (offsetX / this.view.canvas.clientWidth) * this.zoomed.width;
        return this.boxes.find((box) =>
            box.depth === depth && box.start <= at && at < box.start + box.width);
    }

    /** @type {(surface: Surface, scrolled: number) => void} */
    paint({ pen, color, width, height }, scrolled) {
        const scale = width / this.zoomed.width;
        for (const box of this.boxes) {
            const left = Math.max((box.start - this.zoomed.start) * scale, 0);
            const size = Math.min((box.start + box.width - this.zoomed.start) * scale, width) - left;
            const top = box.depth * BOX_HEIGHT - scrolled;
            if (size < 0.2 || top < -BOX_HEIGHT || top > height) continue;
            const isFaded = box.depth < this.zoomed.depth || (this.search.value && !box.matches);
            pen.globalAlpha = isFaded ? 0.5 : 1;
            pen.fillStyle = color(boxColor(box));
            pen.fillRect(left, top, size - Math.min(size / 4, 1), BOX_HEIGHT - 1);
            pen.globalAlpha = 1;
            pen.fillStyle = color(box.matches ? "on-strong" : "on-soft");
            writeFitted(pen, box.label, left + 4, top + BOX_HEIGHT / 2, size - 8);
            if (box !== this.current || box === this.zoomed) continue;
            pen.strokeStyle = color("text");
            pen.lineWidth = 2;
            pen.strokeRect(left + 1, top + 1, Math.max(size - 3, 1), BOX_HEIGHT - 3);
        }
    }
}

/** @type {(label: string, metric: string, settings?: import("../base/address.js").Settings) => HTMLElement | undefined} */
export function flameLink(label, metric, settings) {
    return data.flames.some((flame) => flame.metric === metric) ? link(label, "flame", metric, settings) : undefined;
}

export function flameView() {
    const panel = new FlamePanel();
    const toolbar = element("div", "toolbar", panel.metric,
        element("label", {}, panel.inverted, "Inverted"),
        button("Reset zoom", () => panel.zoom(panel.boxes[0])), panel.search, panel.matched,
        element("span", "spacer"),
        data.diff && swatch("more-strong", "more than before"),
        data.diff && swatch("less-strong", "less than before"));
    return [element("section", "card flame", toolbar, panel.status, panel.view.frame, panel.explanation)];
}
