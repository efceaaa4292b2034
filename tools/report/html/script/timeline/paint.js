// Draws the visible part of the timeline.
import { writeFitted } from "../base/canvas.js";
import { data } from "../base/data.js";
import { hashOf, moment, roundStep, time } from "../base/format.js";
import { isWait } from "./chain.js";
import { AXIS_HEIGHT, ROW_HEIGHT, STATES_HEIGHT, TRACK_PADDING } from "./layout.js";
import { laneOf } from "./spans.js";

/** @import { Surface } from "../base/canvas.js" */
/** @import { Coverage, Lane } from "../base/data.js" */
/** @import { Row, Track } from "./layout.js" */
/** @import { Span } from "./spans.js" */

/**
 * @typedef {object} Scene
 * @property {Track[]} tracks
 * @property {Track[]} laneTracks
 * @property {number} from
 * @property {number} to
 * @property {Span} [chosen]
 * @property {Span[]} chain The waits that it stood behind.
 * @property {Track} [marked]
 */

/** @typedef {Surface & {x: (time: number) => number, scene: Scene}} Painter */

/** The width of the tracks' titles. */
export const gutter = () => (innerWidth < 600 ? 96 : 160);
const BAR_HEIGHT = ROW_HEIGHT - 2;
const ZONE_SHADES = 5;
const COVERAGE_LEVELS = 25;

/** @type {(span: Span) => string} */
function spanColor(span) {
    if (span.kind === "zone") return `zone-${hashOf(span.name) % ZONE_SHADES}`;
    if (span.kind === "frame") return span.figures.over_budget ? "over" : "frame";
    return span.kind;
}

/** @type {(span: Span) => string} */
function spanLabel(span) {
    if (span.kind === "frame") return `${span.figures.over_budget ? "▲ " : ""}${time(span.duration)}`;
    return isWait(span) ? `${span.kind}: ${span.name}` : span.name;
}

/** @type {(coverage: Coverage | null, at: number) => number} */
function shareAt(coverage, at) {
    const letter = coverage?.levels.charCodeAt((at - data.from) / coverage.step);
    return letter ? (letter - "a".charCodeAt(0)) / COVERAGE_LEVELS : 0;
}

export const LANE_STATES = [["running", "on a CPU"], ["queued", "waiting for a CPU"], ["wait", "stalled"], ["idle", "idle or asleep"]];

/**
 * The share of each of LANE_STATES around a moment; nothing outside the thread's life.
 * @type {(lane: Lane, at: number) => number[]}
 */
export function statesAt(lane, at) {
    const [running, queued, asleep] = (lane.states ?? []).map((coverage) => shareAt(coverage, at));
    const stalled = Math.min(shareAt(lane.wait, at), asleep);
    const total = running + queued + asleep;
    return total ? [running, queued, stalled, asleep - stalled].map((share) => share / total) : [];
}

/** @type {(painter: Painter, track: Track, lane: Lane) => void} */
function paintStates({ pen, color, x, width, scene }, track, lane) {
    const step = Math.min(lane.states?.[0].step ?? Infinity, lane.wait?.step ?? Infinity);
    const pitch = Math.max(step, (scene.to - scene.from) / width);
    const paths = LANE_STATES.map(() => new Path2D());
    for (let at = scene.from - ((scene.from - data.from) % pitch); at < scene.to; at += pitch) {
        const left = Math.round(Math.max(x(at), 0));
        const size = Math.round(Math.min(x(at + pitch), width)) - left;
        let bottom = track.top + TRACK_PADDING + STATES_HEIGHT - 2;
        statesAt(lane, at + pitch / 2).forEach((share, index) => {
            bottom -= share * (STATES_HEIGHT - 2);
            paths[index].rect(left, bottom, size, share * (STATES_HEIGHT - 2));
        });
    }
    paths.forEach((path, index) => {
        pen.fillStyle = color(LANE_STATES[index][0]);
        pen.fill(path);
    });
}

/** @type {(painter: Painter, row: Row, coverage: Coverage) => void} */
function paintCoverage({ pen, color, x, width }, row, { step, levels }) {
    pen.beginPath();
    for (let bin = 0; bin < levels.length; bin++) {
        const left = Math.max(x(data.from + bin * step), gutter());
        const right = Math.min(x(data.from + (bin + 1) * step), width);
        const size = ((levels.charCodeAt(bin) - "a".charCodeAt(0)) / COVERAGE_LEVELS) * BAR_HEIGHT;
        if (right > left) pen.rect(left, row.top + BAR_HEIGHT - size, right - left, size);
    }
    pen.fillStyle = color(row.kind === "zone" ? "zone-0" : row.kind);
    pen.globalAlpha = 0.4;
    pen.fill();
    pen.globalAlpha = 1;
}

/** @type {(painter: Painter, row: Row) => void} */
function paintRow(painter, row) {
    const { pen, color, x, width } = painter;
    if (row.coverage) paintCoverage(painter, row, row.coverage);
    let lastTick = -1;
    for (const span of row.spans) {
        const left = Math.max(x(span.start), gutter());
        const right = Math.min(x(span.start + span.duration), width);
        if (left > width) break;
        const isTick = right - left < 1;
        if (right < gutter() || (isTick && Math.floor(left) === lastTick)) continue;
        pen.fillStyle = color(spanColor(span));
        if (isTick) {
            // Many short spans, each drawn a pixel wide, would look like one long one.
            lastTick = Math.floor(left);
            pen.fillRect(lastTick, row.top, 1, row.isCrowded ? 3 : BAR_HEIGHT);
            continue;
        }
        pen.fillRect(left, row.top, right - left - Number(right - left > 3), BAR_HEIGHT);
        pen.fillStyle = color(span.kind === "wait" || span.kind === "hold" ? "on-strong" : "on-soft");
        writeFitted(pen, spanLabel(span), left + 4, row.top + BAR_HEIGHT / 2 + 1, right - left - 8);
    }
}

/** @type {(painter: Painter, track: Track, curve: NonNullable<Track["curve"]>) => void} */
function paintCurve({ pen, color, x, width }, track, { points, step, least, most }) {
    /** @type {(value: number) => number} */
    const y = (value) =>
        track.top + track.height - 3 - ((value - least) / (most - least || 1)) * (track.height - 9);
    /** @type {(bin: number) => number} */
    const edge = (bin) => Math.min(Math.max(x(Math.min(data.from + bin * step, data.to)), 0), width + 2);
    pen.beginPath();
    pen.moveTo(edge(points[0][0]), y(0));
    points.forEach(([bin, , highest, last], index) => {
        const next = points[index + 1]?.[0] ?? Infinity;
        pen.lineTo(edge(bin), y(highest));
        pen.lineTo(edge(bin + 1), y(highest));
        if (next === bin + 1) return;
        pen.lineTo(edge(bin + 1), y(last));
        pen.lineTo(edge(next), y(last));
    });
    pen.strokeStyle = pen.fillStyle = color("curve");
    pen.stroke();
    pen.lineTo(edge(Infinity), y(0));
    pen.globalAlpha = 0.18;
    pen.fill();
    pen.globalAlpha = 1;
}

/** @type {(painter: Painter, track: Track) => void} */
function paintTrack(painter, track) {
    const { pen, color, width } = painter;
    if (track.curve) paintCurve(painter, track, track.curve);
    if (track.lane?.states) paintStates(painter, track, track.lane);
    for (const row of track.rows) paintRow(painter, row);
    pen.fillStyle = color(track === painter.scene.marked ? "chosen" : "surface");
    pen.fillRect(0, track.top, gutter(), track.height);
    pen.fillStyle = color("line");
    pen.fillRect(0, track.top + track.height - 1, width, 1);
    pen.fillStyle = color("text");
    writeFitted(pen, track.title, 10, track.top + 12, gutter() - 16);
    pen.fillStyle = color("dim");
    writeFitted(pen, track.subtitle, 10, track.top + 27, gutter() - 16);
}

/**
 * Outlines the span, and for a wait draws a line from the lane of each holder, or of the waker.
 * @type {(painter: Painter, span: Span, row: Row) => void}
 */
function paintChoice({ pen, color, x, width, scene }, span, row) {
    const left = Math.max(x(span.start), gutter());
    const right = Math.min(x(span.start + span.duration), width);
    if (right < gutter() || left > width) return;
    pen.strokeStyle = pen.fillStyle = color("text");
    pen.lineWidth = 1.5;
    pen.strokeRect(left - 1, row.top - 1, right - left + 2, BAR_HEIGHT + 2);
    const anchor = Math.max(right - 10 - 12 * Math.max(scene.chain.length - 1 - scene.chain.indexOf(span), 0), (left + right) / 2);
    const leading = span.blames.filter((blame, index) => !index || blame.blocked > span.duration / 20);
    for (const { pid, tid } of leading) {
        const lane = laneOf(pid, tid);
        const track = scene.laneTracks[lane];
        if (!track?.top) continue;
        const holder = track.rows.find(({ kind, spans }) => kind === "hold" && spans.some((hold) =>
            hold.name === span.name && hold.start <= span.start + span.duration && hold.start + hold.duration >= span.start));
        const from = holder ? holder.top + BAR_HEIGHT / 2 : track.top + TRACK_PADDING + STATES_HEIGHT / 2;
        pen.beginPath();
        pen.arc(anchor, from, 3, 0, 2 * Math.PI);
        pen.fill();
        pen.moveTo(anchor, from);
        pen.lineTo(anchor, from < row.top ? row.top : row.top + BAR_HEIGHT);
        pen.stroke();
    }
}

/** @type {(surface: Surface, scrolled: number, scene: Scene) => void} */
export function paintTimeline(surface, scrolled, scene) {
    const { pen, color, width, height } = surface;
    const scale = (width - gutter()) / (scene.to - scene.from);
    /** @type {Painter} */
    const painter = { ...surface, scene, x: (at) => gutter() + (at - scene.from) * scale };
    const step = roundStep(110 / scale);
    const first = Math.ceil(scene.from / step);
    const ticks = Array.from({ length: (scene.to - scene.from) / step + 1 },
        (_, index) => (first + index) * step);
    pen.fillStyle = color("grid");
    for (const tick of ticks) pen.fillRect(Math.round(painter.x(tick)), 0, 1, height);

    pen.translate(0, -scrolled);
    for (const track of scene.tracks) {
        const isVisible = track.top + track.height > scrolled && track.top < scrolled + height;
        if (isVisible) paintTrack(painter, track);
    }
    for (const span of new Set([scene.chosen, ...scene.chain])) {
        if (span?.row) paintChoice(painter, span, span.row);
    }
    pen.translate(0, scrolled);

    pen.fillStyle = color("raised");
    pen.fillRect(0, 0, width, AXIS_HEIGHT);
    pen.fillStyle = color("dim");
    for (const tick of ticks) {
        pen.fillRect(Math.round(painter.x(tick)), AXIS_HEIGHT - 6, 1, 6);
        if (painter.x(tick) > width - 50) continue;
        pen.fillText(moment(tick, step, scene.to), painter.x(tick) + 4, AXIS_HEIGHT / 2);
    }
}
