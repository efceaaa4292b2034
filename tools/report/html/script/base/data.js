// The page's data. The members that are named after commands hold those commands' own JSON, but
// with a number in place of each stack.

/** @typedef {Record<string, any>} Fields An object of a JSON report; docs/ lists its fields. */
/** @typedef {{step: number, levels: string}} Coverage A letter for each bin: "a" none, "z" all. */

/**
 * @typedef {object} Curve
 * @property {string} name
 * @property {string | null} unit
 * @property {number} step
 * @property {number[][]} points Each is a bin, and its least, greatest and last value.
 */

/**
 * @typedef {object} Lane
 * @property {number} pid
 * @property {number} tid
 * @property {string | null} name
 * @property {Coverage | null} wait
 * @property {Coverage | null} hold
 * @property {Coverage | null} zone
 * @property {Coverage[] | null} states On a CPU, waiting for one, and asleep, in the same bins.
 */

/**
 * The time on a CPU, waiting for one and asleep, and then the leading places: a stack, a system call,
 * and the time on a CPU and asleep there.
 * @typedef {number[][]} Activity
 */

/**
 * @typedef {object} Spans
 * @property {number} seen
 * @property {string[]} figures
 * @property {[number, number, number, number, number, number, number[], Activity | null, ...number[][]][]} spans
 *     Each is a lane, start, duration, name, stack, zone, figures and activity, and then a wait's holders or waker:
 *     pid, tid, stack, zone and time blocked. The most important come first.
 */

/**
 * @typedef {object} FlameTree
 * @property {boolean} is_pruned
 * @property {number[][]} nodes Each is a parent, label, start and width, and in a comparison the
 *     new and the old total. The first is the root.
 */

/**
 * @typedef {object} Flame
 * @property {string} metric
 * @property {string} title
 * @property {string} unit
 * @property {string} explanation
 * @property {FlameTree} plain
 * @property {FlameTree} inverted
 */

/** @typedef {{name: string, bars: number[][]}} Durations Each bar is a least, limit and count. */

/**
 * A comparison has only `title`, `strings`, `stacks`, `flames`, `diff` and `change_counts`.
 * @typedef {object} PageData
 * @property {string} title
 * @property {string[]} strings
 * @property {{frames: number[][], nodes: number[], stacks: number[][]}} stacks
 * @property {Flame[]} flames
 * @property {Fields} [diff]
 * @property {number[]} change_counts
 * @property {number} from
 * @property {number} to
 * @property {Record<string, string | number | boolean | null>} filters
 * @property {Fields} summary
 * @property {Fields} heap
 * @property {Fields} memory
 * @property {{rankings: Fields[][]}} sites
 * @property {number} site_count
 * @property {{locks: Fields[], order_cycles: Fields[], deadlocks: Fields[], abandoned: Fields[]}} locks
 * @property {Fields} waits
 * @property {number} wait_count
 * @property {number} lock_count
 * @property {Fields} [threads] Only where they were sampled.
 * @property {number} sampled_thread_count
 * @property {{zones: Fields[]}} zones
 * @property {number} zone_count
 * @property {{sets: Fields[], budget_ns: number}} frames
 * @property {{sizes: number[], lifetimes: number[], zones: Durations[], frames: Durations[],
 *     live: {start: number, step: number, total: number[],
 *         callers: {name: number, values: number[]}[]}}} charts
 * @property {Record<"wait" | "hold" | "zone" | "frame" | "idle", Spans> & {threads: number, lanes: Lane[],
 *     curves: Curve[], plots_left_out: number, events_from: number}} timeline
 */

/** @type {PageData} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {(index: number) => string} */
export const text = (index) => data.strings[index];

/**
 * Computes at the first call only. Views are built anew at each visit.
 * @template T
 * @param {() => T} compute
 */
export function once(compute) {
    /** @type {T | undefined} */
    let result;
    return () => (result ??= compute());
}
