// Turns the page's timeline data into tracks, and rows of spans that do not overlap.
import { data, text } from "../base/data.js";
import { formatFor } from "../base/format.js";

/** @import { Coverage, Curve } from "../base/data.js" */
/** @import { Format } from "../base/format.js" */

/**
 * @typedef {object} Blame
 * @property {number} pid
 * @property {number} tid
 * @property {number} stack
 * @property {string} zone
 * @property {number} blocked
 */

/**
 * @typedef {object} Span
 * @property {"wait" | "hold" | "zone" | "frame"} kind
 * @property {number} lane
 * @property {number} start
 * @property {number} duration
 * @property {string} name Of the lock, the zone or the frame set.
 * @property {number} stack
 * @property {Record<string, number>} figures
 * @property {string} zone
 * @property {Blame[]} blames
 * @property {Row} [row]
 */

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
 * @property {Curve & {least: number, most: number, format: Format}} [curve]
 */

export const ROW_HEIGHT = 17;
export const AXIS_HEIGHT = 26;
const TRACK_PADDING = 5;
const CURVE_HEIGHT = 46;
const LEAST_TRACK_HEIGHT = 38;
const MOST_HOLD_ROWS = 4;

/** @type {(kind: Span["kind"]) => Span[]} */
function decodeSpans(kind) {
    const { figures: names, spans } = data.timeline[kind];
    return spans.map(([lane, start, duration, name, stack, zone, values, ...blames]) => ({
        kind, lane, start, duration, stack, name: text(name), zone: text(zone),
        figures: Object.fromEntries(names.map((figure, index) => [figure, values[index]])),
        blames: blames.map(([pid, tid, held, within, blocked]) =>
            ({ pid, tid, stack: held, zone: text(within), blocked })),
    }));
}

/**
 * @template Key
 * @param {Span[]} spans
 * @param {(span: Span) => Key} keyOf
 */
function groupSpans(spans, keyOf) {
    /** @type {Map<Key, Span[]>} */
    const groups = new Map();
    for (const span of [...spans].sort((a, b) => a.start - b.start || b.duration - a.duration)) {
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

/** @type {(title: string, subtitle: string, rows: Row[]) => Track} */
function spanTrack(title, subtitle, rows) {
    const height = Math.max(rows.length * ROW_HEIGHT + 2 * TRACK_PADDING, LEAST_TRACK_HEIGHT);
    return { title, subtitle, top: 0, height, rows };
}

/** @type {(pid: number, tid: number) => string} */
export function threadName(pid, tid) {
    const lane = data.timeline.lanes.find((other) => other.pid === pid && other.tid === tid);
    return lane?.name ? `${lane.name} (${tid})` : `thread ${tid}`;
}

export function layOutTimeline() {
    const { lanes, curves } = data.timeline;
    const waits = decodeSpans("wait");
    const [waitsOf, holdsOf, zonesOf] = [waits, decodeSpans("hold"), decodeSpans("zone")]
        .map((spans) => groupSpans(spans, (span) => span.lane));
    const sets = groupSpans(decodeSpans("frame"), (span) => span.name);
    const manyProcesses = lanes.some((lane) => lane.pid !== lanes[0].pid);
    const laneTracks = lanes.map((lane, index) => spanTrack(lane.name ?? "thread",
        manyProcesses ? `pid ${lane.pid}, tid ${lane.tid}` : `tid ${lane.tid}`, [
            ...packRows("zone", zonesOf.get(index) ?? [], lane.zone, 24),
            ...packRows("hold", holdsOf.get(index) ?? [], lane.hold, MOST_HOLD_ROWS),
            ...packRows("wait", waitsOf.get(index) ?? [], lane.wait, 1),
        ]));
    const tracks = [
        ...curves.filter((curve) => curve.points.length).map(curveTrack),
        ...[...sets].map(([name, spans]) => spanTrack(name, "frames", packRows("frame", spans, null, 4))),
        ...laneTracks.filter((track) => track.rows.length),
    ];
    let height = AXIS_HEIGHT;
    for (const track of tracks) {
        track.top = height;
        const first = height + (track.height - track.rows.length * ROW_HEIGHT) / 2;
        track.rows.forEach((row, index) => (row.top = Math.round(first + index * ROW_HEIGHT)));
        height += track.height;
    }
    return { tracks, laneTracks, waits, height };
}
