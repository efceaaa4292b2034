// Turns the page's timeline data into tracks, and rows of spans that do not overlap.
import { data, once } from "../base/data.js";
import { formatFor } from "../base/format.js";
import { spansOf } from "./spans.js";

/** @import { Coverage, Curve, Lane } from "../base/data.js" */
/** @import { Format } from "../base/format.js" */
/** @import { Span } from "./spans.js" */

/**
 * @typedef {object} Row
 * @property {Span["kind"]} kind
 * @property {number} top
 * @property {Span[]} spans By their start.
 * @property {boolean} isCrowded Its lane has many such spans, or some were left out.
 * @property {Coverage | null} coverage Of all those spans, in the first row of a crowded lane.
 */

/**
 * @typedef {object} Track
 * @property {string} title
 * @property {string} subtitle
 * @property {number} top
 * @property {number} height
 * @property {Row[]} rows
 * @property {Lane} [lane] Has its states above the rows, if it was sampled.
 * @property {Curve & {least: number, most: number, format: Format}} [curve]
 */

export const ROW_HEIGHT = 17;
export const AXIS_HEIGHT = 26;
export const STATES_HEIGHT = 14;
export const TRACK_PADDING = 5;
const CURVE_HEIGHT = 46;
const LEAST_TRACK_HEIGHT = 38;
const MOST_HOLD_ROWS = 4;

/**
 * @template Key
 * @param {Span[]} spans
 * @param {(span: Span) => Key} keyOf
 */
function groupSpans(spans, keyOf) {
    /** @type {Map<Key, Span[]>} */
    const groups = new Map();
    // Nested zones that a window cuts at both ends differ only in their depth.
    const ordered = [...spans].sort((a, b) =>
        a.start - b.start || (a.figures.depth ?? 0) - (b.figures.depth ?? 0) || b.duration - a.duration);
    for (const span of ordered) {
        const key = keyOf(span);
        if (!groups.get(key)?.push(span)) groups.set(key, [span]);
    }
    return groups;
}

/**
 * Puts each span in the first row where it fits; past `limit` rows, in the last.
 * @type {(kind: Span["kind"], spans: Span[], coverage: Coverage | null, limit: number) => Row[]}
 */
function packRows(kind, spans, coverage, limit) {
    const { seen, spans: kept } = data.timeline[kind];
    const isCrowded = seen > kept.length || spans.length > 200;
    /** @type {Row[]} */
    const rows = isCrowded && coverage ? [{ kind, top: 0, spans: [], isCrowded, coverage }] : [];
    /** @type {number[]} */
    const ends = [];
    for (const span of spans) {
        const vacant = ends.findIndex((end) => end <= span.start);
        const index = vacant >= 0 ? vacant : Math.min(ends.length, limit - 1);
        ends[index] = Math.max(ends[index] ?? 0, span.start + span.duration);
        span.row = rows[index] ??= { kind, top: 0, spans: [], isCrowded: isCrowded && kind !== "frame", coverage: null };
        span.row.spans.push(span);
    }
    return rows;
}

/** @type {(curve: Curve) => Track} */
function curveTrack(curve) {
    const format = formatFor(curve.unit);
    const least = Math.min(0, ...curve.points.map((point) => point[1]));
    const most = Math.max(...curve.points.map((point) => point[2]));
    return { title: curve.name, subtitle: `up to ${format(most)}`, top: 0, height: CURVE_HEIGHT,
        rows: [], curve: { ...curve, least, most, format } };
}

/** @type {(title: string, subtitle: string, rows: Row[], lane?: Lane) => Track} */
function spanTrack(title, subtitle, rows, lane) {
    const content = rows.length * ROW_HEIGHT + (lane?.states ? STATES_HEIGHT : 0);
    return { title, subtitle, top: 0, height: Math.max(content + 2 * TRACK_PADDING, LEAST_TRACK_HEIGHT), rows, lane };
}

export const timelineLayout = once(() => {
    const { lanes, curves } = data.timeline;
    const [waitsOf, holdsOf, zonesOf] = [[...spansOf("wait"), ...spansOf("idle")], spansOf("hold"), spansOf("zone")]
        .map((spans) => groupSpans(spans, (span) => span.lane));
    const sets = groupSpans(spansOf("frame"), (span) => span.name);
    const manyProcesses = lanes.some((lane) => lane.pid !== lanes[0].pid);
    const laneTracks = lanes.map((lane, index) => spanTrack(lane.name ?? "thread",
        manyProcesses ? `pid ${lane.pid}, tid ${lane.tid}` : `tid ${lane.tid}`, [
            ...packRows("zone", zonesOf.get(index) ?? [], lane.zone, 24),
            ...packRows("hold", holdsOf.get(index) ?? [], lane.hold, MOST_HOLD_ROWS),
            ...packRows("wait", waitsOf.get(index) ?? [], lane.wait, 2),
        ], lane));
    const tracks = [
        ...curves.filter((curve) => curve.points.length).map(curveTrack),
        ...[...sets].map(([name, spans]) => spanTrack(name, "frames", packRows("frame", spans, null, 4))),
        ...laneTracks.filter((track) => track.rows.length || track.lane?.states)
            .sort(({ lane: a }, { lane: b }) => (a && b ? a.pid - b.pid || a.tid - b.tid : 0)),
    ];
    let height = AXIS_HEIGHT;
    for (const track of tracks) {
        track.top = height;
        const first = height + (track.lane?.states ? TRACK_PADDING + STATES_HEIGHT
            : (track.height - track.rows.length * ROW_HEIGHT) / 2);
        track.rows.forEach((row, index) => (row.top = Math.round(first + index * ROW_HEIGHT)));
        height += track.height;
    }
    return { tracks, laneTracks, height };
});
