// The timeline: a lane for each thread, under the heap, the plots and the frames.
import { addressed, adjust, ITEM, place, setting, stepTo } from "../base/address.js";
import { addTooltip, scrollingCanvas } from "../base/canvas.js";
import { data } from "../base/data.js";
import { button, card, element, fill, note, swatch } from "../base/dom.js";
import { count, moment, percent, time } from "../base/format.js";
import { bindKeys } from "../base/keys.js";
import { chainOf } from "../timeline/chain.js";
import { spanDetails, spanThread, spanTitle } from "../timeline/details.js";
import { AXIS_HEIGHT, ROW_HEIGHT, timelineLayout } from "../timeline/layout.js";
import { gutter, LANE_STATES, paintTimeline, statesAt } from "../timeline/paint.js";
import { laneOf, SPAN_KINDS, spanAt, spanKey, spansOf } from "../timeline/spans.js";
import { Table } from "../widgets/table.js";

/** @import { Span } from "../timeline/spans.js" */
/** @import { Scene } from "../timeline/paint.js" */

const SHORTEST_VIEW_NS = 200;
const POINTER_REACH = 3;

/** @type {(track: import("../timeline/layout.js").Track) => number[]} */
const rangeOfTrack = ({ top, height }) => [top - AXIS_HEIGHT, top + height];

function timelineOmissions() {
    const cut = SPAN_KINDS.filter((kind) => data.timeline[kind].seen > data.timeline[kind].spans.length)
        .map((kind) => `${count(data.timeline[kind].spans.length)} of ${
            count(data.timeline[kind].seen)} ${kind === "idle" ? "idle wait" : kind}s`);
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
        const { tracks, laneTracks, height } = timelineLayout();
        this.waits = new Table("waits", spansOf("wait"), [
            { title: "Waited", field: "duration", format: time },
            { title: "At", field: "start", format: (at) => moment(at, 1e6, data.to) },
            { title: "For", field: "name" },
        ], { sort: "duration", pageSize: 8, pick: (wait) => this.visit(wait) });
        /** @type {Scene} */
        this.scene = { tracks, laneTracks, from: 0, to: 1, chain: [] };
        this.view = scrollingCanvas("Timeline. Arrows pan, plus and minus zoom, N and P step through waits.",
            (surface, scrolled) => paintTimeline(surface, scrolled, this.scene));
        this.view.setHeight(height);
        this.range = element("output", "dim");
        this.details = element("div", { class: "details", "aria-live": "polite" },
            note("Choose a span to see its figures."));
        this.restore();
        this.listenToPointer();
        this.listenToKeys();
        addTooltip(this.view.canvas, (event) => this.describe(event));
    }

    /** The setting `time` is the visible span in nanoseconds. Without it, the view fits the item. */
    restore() {
        const [from, to] = setting("time").split("-").map(Number);
        const first = Math.max(data.from, data.timeline.events_from);
        const span = addressed(ITEM, spanAt, spansOf("wait")[0]);
        const marked = addressed("thread", (tid) => this.scene.laneTracks.find(({ lane }) => String(lane?.tid) === tid));
        if (span) this.select(span);
        if (marked) this.view.reveal(rangeOfTrack(marked));
        this.scene.marked = marked;
        if (to > from) this.show(from, to - from);
        else if (span && setting(ITEM)) this.fit(span);
        else this.setRange(first, data.to - first);
    }

    /** @type {(from: number, length: number) => void} */
    show(from, length) {
        this.setRange(from, length);
        adjust("time", `${Math.round(this.scene.from)}-${Math.round(this.scene.to)}`);
    }

    /** @type {(from: number, length: number) => void} */
    setRange(from, length) {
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
        return this.length / (this.view.canvas.clientWidth - gutter());
    }

    /** The middle of what is visible of the chosen span, or else of the view. */
    get focus() {
        const { from, to, chosen } = this.scene;
        const left = Math.max(chosen?.start ?? from, from);
        const right = Math.min(chosen ? chosen.start + chosen.duration : to, to);
        return left <= right ? (left + right) / 2 : (from + to) / 2;
    }

    /** @param {number} factor */
    zoomAboutFocus(factor) {
        const length = Math.max(this.length * factor, SHORTEST_VIEW_NS);
        this.show(this.focus - length / 2, length);
    }

    /** @type {(factor: number, anchor: number) => void} */
    zoom(factor, anchor) {
        const limited = Math.max(factor, SHORTEST_VIEW_NS / this.length);
        this.show(anchor - (anchor - this.scene.from) * limited, this.length * limited);
    }

    /** @param {number} share Of the visible time. */
    pan(share) {
        this.show(this.scene.from + share * this.length, this.length);
    }

    /** @param {Span} span */
    select(span) {
        this.scene.chosen = span;
        this.scene.chain = chainOf(span);
        fill(this.details, ...spanDetails(span));
        this.waits.mark(span);
        this.view.redraw();
    }

    /** @param {Span} span */
    fit(span) {
        this.setRange(span.start - span.duration, 3 * span.duration);
        const top = span.row?.top ?? 0;
        const holders = span.blames.slice(0, 1).flatMap(({ pid, tid }) => this.scene.laneTracks[laneOf(pid, tid)] ?? []);
        this.view.reveal(...holders.map(rangeOfTrack), [top - AXIS_HEIGHT - 4 * ROW_HEIGHT, top + 4 * ROW_HEIGHT]);
    }

    /** @param {Span} span */
    choose(span) {
        stepTo(ITEM, spanKey(span));
        this.select(span);
        this.show(this.scene.from, this.length);
    }

    /** @param {Span} span */
    visit(span) {
        stepTo(ITEM, spanKey(span));
        adjust("time", "");
        this.select(span);
        this.fit(span);
    }

    /** @param {number} step Through the waits, as their table lists them. */
    stepThroughWaits(step) {
        const { listed } = this.waits;
        const index = listed.findIndex((wait) => wait === this.scene.chosen);
        const next = listed[Math.max(setting(ITEM) ? index + step : index, 0)];
        if (next) this.visit(next);
    }

    /** @param {MouseEvent} event */
    locate({ offsetX, offsetY }) {
        const y = offsetY + this.view.frame.scrollTop;
        const at = this.scene.from + (offsetX - gutter()) * this.timePerPixel;
        const track = offsetX < gutter() || offsetY < AXIS_HEIGHT ? undefined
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
        const states = track?.lane ? statesAt(track.lane, at) : [];
        if (track && states.length) {
            return [`${track.title}, ${track.subtitle}`,
                ...states.flatMap((share, index) => (share ? [`~${percent(share)} ${LANE_STATES[index][1]}`] : []))];
        }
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
            if (span) this.visit(span);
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
        const [zoomIn, zoomOut] = [0.5, 2].map((factor) => () => this.zoomAboutFocus(factor));
        const [left, right] = [-0.2, 0.2].map((share) => () => this.pan(share));
        const showAll = () => this.showAll();
        bindKeys({
            "+": zoomIn, "=": zoomIn, w: zoomIn, "-": zoomOut, s: zoomOut,
            ArrowLeft: left, a: left, ArrowRight: right, d: right, 0: showAll, Escape: showAll,
            n: () => this.stepThroughWaits(1), p: () => this.stepThroughWaits(-1),
        }, place.visit.signal);
    }
}

export function timelineView() {
    const panel = new TimelinePanel();
    const hasWaits = spansOf("wait").length > 0;
    const omissions = timelineOmissions();
    const { timeline } = data;
    const toolbar = element("div", "toolbar",
        button("+", () => panel.zoomAboutFocus(0.5), { "aria-label": "Zoom in" }),
        button("−", () => panel.zoomAboutFocus(2), { "aria-label": "Zoom out" }),
        button("Show all", () => panel.showAll()), panel.range, element("span", "spacer"),
        ...(data.threads ? LANE_STATES.map(([color, label]) => swatch(color, label)) : []),
        timeline.zone.seen > 0 && swatch("zone-0", "zone"),
        timeline.frame.seen > 0 && swatch("over", "▲ frame over budget"),
        timeline.hold.seen > 0 && swatch("hold", "holds a lock"),
        !data.threads && timeline.wait.seen > 0 && swatch("wait", "stalled"));
    const hints = "Click a wait to see who ended it. Drag or ← → to pan. Ctrl + wheel or + − to zoom. N and P step through the longest waits.";
    return [
        element("section", "card timeline", toolbar, panel.view.frame, note(`${hints} ${omissions}`)),
        element("div", hasWaits ? "columns aside-first" : "columns",
            hasWaits && card("Longest waits", panel.waits.node), card("Selection", panel.details)),
    ];
}
