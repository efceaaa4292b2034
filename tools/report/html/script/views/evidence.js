// Leads from a finding to its evidence, by the `section` that findings/kinds.h gives its kind.
import { link } from "../base/address.js";
import { data } from "../base/data.js";
import { longestSpanLink } from "../timeline/spans.js";
import { stackKey } from "../widgets/stack.js";
import { allSites, siteKey } from "./heap.js";
import { longestWaitLink, waitKey } from "./waits.js";

/** @import { Fields } from "../base/data.js" */
/** @import { Child } from "../base/dom.js" */

/** @type {(stack: number) => HTMLElement | undefined} */
function residentSiteLink(stack) {
    for (const process of data.memory.processes) {
        const part = ["mappings", "pins", "unjoined_threads"].find((name) =>
            process[name].some((/** @type {Fields} */ row) => row.stack === stack));
        if (part) return link("Show the site", "memory", process.pid, { [part]: stackKey(stack), at: part });
    }
}

/** @type {(finding: Fields) => Child[]} */
function residentEvidence({ stack }) {
    return [data.memory.processes.length > 0 && link("Show resident memory", "memory"), residentSiteLink(stack)];
}

/** @type {(finding: Fields) => Child[]} */
function siteEvidence({ stack }) {
    const site = allSites().find((other) => other.stack === stack);
    return [site ? link("Show the site", "heap", siteKey(site))
        : residentSiteLink(stack) ?? link("Show the sites", "heap", "", { at: "sites" })];
}

/** @type {(finding: Fields) => Child[]} */
function lockEvidence({ lock }) {
    if (!lock) return [link("Show the locks", "locks")];
    return [link("Show the lock", "locks", lock), longestSpanLink("Show its longest wait", "wait", lock)];
}

/** @type {(finding: Fields) => Child[]} */
function waitEvidence({ stack }) {
    const wait = data.waits.waits.find((/** @type {Fields} */ row) => row.stack === stack);
    if (!wait) return [link("Show the waits", "waits")];
    return [link("Show the wait", "waits", waitKey(wait)), longestWaitLink("Show its longest wait", wait)];
}

/** @type {Record<string, (finding: Fields) => Child[]>} */
const EVIDENCE = {
    cycles: () => [link("Show the cycle", "locks", "", { at: "cycles" })],
    deadlocks: () => [link("Show the hang", "locks", "", { at: "deadlocks" })],
    errors: () => [link("Show the frees", "heap", "", { at: "errors" })],
    locks: lockEvidence,
    processes: () => [link("Show the process", "overview", "", { at: "recording" })],
    resident: residentEvidence,
    sites: siteEvidence,
    threads: () => [link("Show the threads", "threads", "", { sort: "run_queue_ns" })],
    waits: waitEvidence,
};

/** @type {(finding: Fields) => Child[]} */
export const evidenceLinks = (finding) => EVIDENCE[finding.section ?? finding.subject]?.(finding) ?? [];
