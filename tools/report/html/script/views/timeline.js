// The timeline: a lane for each thread, under the heap, the plots and the frames.
import { addTooltip, scrollingCanvas } from "../base/canvas.js";
import { data } from "../base/data.js";
import { button, card, element, fill, note, swatch } from "../base/dom.js";
import { count, moment, time } from "../base/format.js";
import { spanDetails, spanThread, spanTitle } from "../timeline/details.js";
import { AXIS_HEIGHT, layOutTimeline, ROW_HEIGHT } from "../timeline/layout.js";
import { GUTTER, paintTimeline } from "../timeline/paint.js";
import { Table } from "../widgets/table.js";

/** @import { View } from "../main.js" */
/** @import { Span } from "../timeline/layout.js" */
/** @import { Scene } from "../timeline/paint.js" */

const SHORTEST_VIEW_NS = 200;
const POINTER_REACH = 3;

function timelineOmissions() {
    const kinds = /** @type {const} */ (["wait", "hold", "zone", "frame"]);
    const cut = kinds.filter((kind) => data.timeline[kind].seen > data.timeline[kind].spans.length)
        .map((kind) => `${count(data.timeline[kind].spans.length)} of ${
            count(data.timeline[kind].seen)} ${kind}s`);
    const { lanes, threads, plots_left_out: plots, events_from: first } = data.timeline;
    return [
        first > data.from ? `The flight ring has overwritten the events before ${time(first)}.` : "",
        cut.length ? `Summarised: the page keeps the longest ${cut.join(", ")}. Pale bars show the ` +
            "share of time that all of them take; -t gives a page for a shorter span." : "",
        threads > lanes.length ? `${count(lanes.length)} of ${count(threads)} threads are shown.` : "",
        plots ? `${count(plots)} more plots are in 'holdup plots'.` : "",
    ].join(" ").trim();
}

class TimelinePanel {
    constructor() {
        const { tracks, laneTracks, waits, height } = layOutTimeline();
        this.waits = waits;
        this.hasZoomedToSpan = false;
        /** @type {Scene} */
        this.scene = { tracks, laneTracks, from: 0, to: 1 };
        this.view = scrollingCanvas("Timeline. Arrows pan, plus and minus zoom, N and P step through waits.",
            (surface, scrolled) => paintTimeline(surface, scrolled, this.scene));
        this.view.setHeight(height);
        this.range = element("output", "dim");
        this.details = element("div", { class: "details", "aria-live": "polite" },
            note("Choose a span to see its figures."));
        if (waits.length) this.choose(waits[0]);
        const first = Math.max(data.from, data.timeline.events_from);
        this.show(first, data.to - first);
        this.listenToPointer();
        this.listenToKeys();
        addTooltip(this.view.canvas, (event) => this.describe(event));
    }

    /** @type {(from: number, length: number) => void} */
    show(from, length) {
        const kept = Math.max(Math.min(length, data.to - data.from), SHORTEST_VIEW_NS);
        this.scene.from = Math.max(Math.min(from, data.to - kept), data.from);
        this.scene.to = this.scene.from + kept;
        const [first, last] = [this.scene.from, this.scene.to].map((at) => moment(at, kept / 100, this.scene.to));
        fill(this.range, `${first} to ${last} (${time(kept)})`);
        this.view.redraw();
    }

    showAll() {
        this.show(data.from, Infinity);
    }

    get length() {
        return this.scene.to - this.scene.from;
    }

    get timePerPixel() {
        return this.length / (this.view.canvas.clientWidth - GUTTER);
    }

    /** @type {(factor: number, anchor?: number) => void} */
    zoom(factor, anchor = this.scene.from + this.length / 2) {
        const limited = Math.max(factor, SHORTEST_VIEW_NS / this.length);
        this.show(anchor - (anchor - this.scene.from) * limited, this.length * limited);
    }

    /** @param {number} share Of the visible time. */
    pan(share) {
        this.show(this.scene.from + share * this.length, this.length);
    }

    /** @param {Span} span */
    choose(span) {
        this.scene.chosen = span;
        fill(this.details, ...spanDetails(span));
        this.view.redraw();
    }

    /** @param {Span} span */
    zoomTo(span) {
        this.hasZoomedToSpan = true;
        this.choose(span);
        this.show(span.start - span.duration, 3 * span.duration);
        const top = span.row?.top ?? 0;
        this.view.reveal(top - AXIS_HEIGHT - 4 * ROW_HEIGHT, top + 4 * ROW_HEIGHT);
    }

    /** @param {number} step Through the waits, from the longest to the shortest. */
    stepThroughWaits(step) {
        const index = this.waits.findIndex((wait) => wait === this.scene.chosen);
        const next = this.waits[Math.max(this.hasZoomedToSpan ? index + step : index, 0)];
        if (next) this.zoomTo(next);
    }

    /** @param {MouseEvent} event */
    locate({ offsetX, offsetY }) {
        const y = offsetY + this.view.frame.scrollTop;
        const at = this.scene.from + (offsetX - GUTTER) * this.timePerPixel;
        const track = offsetX < GUTTER || offsetY < AXIS_HEIGHT ? undefined
            : this.scene.tracks.find(({ top, height }) => y >= top && y < top + height);
        const spans = track?.rows.find(({ top }) => y >= top && y < top + ROW_HEIGHT)?.spans ?? [];
        /** @type {(reach: number) => Span | undefined} */
        const longestWithin = (reach) => spans
            .filter(({ start, duration }) => start - reach <= at && at <= start + duration + reach)
            .sort((a, b) => b.duration - a.duration)[0];
        const under = longestWithin(0);
        const isWide = under && under.duration > this.timePerPixel;
        return { at, track, span: isWide ? under : longestWithin(POINTER_REACH * this.timePerPixel) };
    }

    /** @param {MouseEvent} event */
    describe(event) {
        const { at, track, span } = this.locate(event);
        this.view.canvas.style.cursor = span ? "pointer" : "grab";
        if (span) return [spanTitle(span), spanThread(span)];
        const curve = track?.curve;
        const bin = curve ? Math.floor((at - data.from) / curve.step) : 0;
        const point = curve?.points.filter(([other]) => other <= bin).pop();
        if (!curve || !point) return undefined;
        const values = point[0] === bin ? point.slice(1, 3) : [point[3]];
        return [`${curve.name}: ${[...new Set(values.map(curve.format))].join(" to ")}`,
            `at ${moment(at, curve.step)}`];
    }

    listenToPointer() {
        const { canvas } = this.view;
        let dragged = 0;
        canvas.addEventListener("pointerdown", (event) => {
            dragged = 0;
            canvas.setPointerCapture(event.pointerId);
        });
        canvas.addEventListener("pointermove", (event) => {
            if (!canvas.hasPointerCapture(event.pointerId)) return;
            dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
            this.show(this.scene.from - event.movementX * this.timePerPixel, this.length);
            this.view.frame.scrollTop -= event.movementY;
        });
        canvas.addEventListener("click", (event) => {
            const { span } = this.locate(event);
            if (span && dragged <= POINTER_REACH) this.choose(span);
        });
        canvas.addEventListener("dblclick", (event) => {
            const { at, span } = this.locate(event);
            if (span) this.zoomTo(span);
            else this.zoom(0.25, at);
        });
        canvas.addEventListener("wheel", (event) => {
            const zooms = event.ctrlKey || event.metaKey;
            if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
            event.preventDefault();
            if (zooms) this.zoom(Math.exp(event.deltaY / 200), this.locate(event).at);
            else this.show(this.scene.from + event.deltaX * this.timePerPixel, this.length);
        }, { passive: false });
    }

    listenToKeys() {
        /** @type {[string[], () => void][]} */
        const bindings = [
            [["+", "=", "w"], () => this.zoom(0.5)],
            [["-", "s"], () => this.zoom(2)],
            [["ArrowLeft", "a"], () => this.pan(-0.2)],
            [["ArrowRight", "d"], () => this.pan(0.2)],
            [["0", "Escape"], () => this.showAll()],
            [["n"], () => this.stepThroughWaits(1)],
            [["p"], () => this.stepThroughWaits(-1)],
        ];
        this.view.canvas.addEventListener("keydown", (event) => {
            const binding = bindings.find(([keys]) => keys.includes(event.key));
            if (!binding || event.ctrlKey || event.metaKey || event.altKey) return;
            event.preventDefault();
            binding[1]();
        });
    }
}

/** @type {(panel: TimelinePanel) => Table<Span>} */
function longestWaits(panel) {
    return new Table(panel.waits, [
        { title: "Waited", field: "duration", format: time },
        { title: "At", field: "start", format: (at) => moment(at, 1e6, data.to) },
        { title: "Lock", field: "name" },
    ], { sort: "duration", pageSize: 8, startsUnchosen: true, choose: (wait) => panel.zoomTo(wait) });
}

/** @returns {View} */
export function timelineView() {
    const panel = new TimelinePanel();
    const waits = longestWaits(panel);
    const omissions = timelineOmissions();
    const { timeline } = data;
    const toolbar = element("div", "toolbar",
        button("+", () => panel.zoom(0.5), { "aria-label": "Zoom in" }),
        button("−", () => panel.zoom(2), { "aria-label": "Zoom out" }),
        button("Show all", () => panel.showAll()), panel.range, element("span", "spacer"),
        timeline.zone.seen > 0 && swatch("zone-0", "zone"),
        timeline.frame.seen > 0 && swatch("over", "▲ frame over budget"),
        timeline.hold.seen > 0 && swatch("hold", "holds a lock"),
        timeline.wait.seen > 0 && swatch("wait", "waits for a lock"));
    const hints = "Click a wait to see who held the lock. Drag or ← → to pan. Ctrl + wheel or + − to zoom. N and P step through the longest waits.";
    return {
        nodes: [
            element("section", "card timeline", toolbar, panel.view.frame,
                note(`${hints} ${omissions}`)),
            element("div", panel.waits.length ? "columns aside-first" : "columns",
                panel.waits.length > 0 && card("Longest waits", waits.node),
                card("Selection", panel.details)),
        ],
        open: (lock) => waits.goTo((wait) => wait.name === lock),
    };
}
