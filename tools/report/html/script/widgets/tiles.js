// What heads a view: its headline figures, and warnings.
import { element } from "../base/dom.js";
import { exact } from "../base/format.js";

/** @import { Format } from "../base/format.js" */

/**
 * @typedef {object} Tile
 * @property {string} title
 * @property {string} field Its path in the JSON report.
 * @property {number | null} value A tile without one is left out.
 * @property {Format} format
 * @property {string} [remark]
 * @property {boolean} [estimated]
 */

/** @type {(list: Tile[]) => HTMLElement} */
export function tiles(list) {
    return element("dl", "tiles", ...list.map((tile) => tile.value !== null && element("div", {},
        element("dt", {}, tile.title),
        element("dd", { "data-field": tile.field, "data-value": tile.value, title: exact(tile.value) },
            (tile.estimated ? "~" : "") + tile.format(tile.value)),
        tile.remark && element("dd", "dim", tile.remark))));
}

/** @type {(warnings: string[]) => HTMLElement | false} */
export function warningList(warnings) {
    return warnings.length > 0 &&
        element("ul", "warnings", ...warnings.map((warning) => element("li", {}, warning)));
}
