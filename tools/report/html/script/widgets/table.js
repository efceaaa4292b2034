// A table that sorts, filters and lets one row be chosen, by pointer or by keyboard.
import { button, element, fill, note } from "../base/dom.js";
import { counted, exact } from "../base/format.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Format } from "../base/format.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {keyof Row & string} field
 * @property {Format} [format] Makes it a column of numbers.
 * @property {(row: Row) => Child} [render]
 * @property {(row: Row) => string} [text] What it is sorted and searched by, if not its field.
 * @property {boolean} [optional] Left out where every row has 0 or nothing.
 * @property {boolean} [narrow] For text that needs little room.
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {keyof Row & string} [sort]
 * @property {(row: Row) => void} [choose] Is called at once, for the first row.
 * @property {boolean} [startsUnchosen]
 * @property {(row: Row) => string} [search] Adds a filter over this text.
 * @property {number} [pageSize]
 * @property {string} [empty]
 * @property {number} [total] How many rows there were before the page summarised them.
 */

/** @template Row */
export class Table {
    /**
     * @param {Row[]} rows
     * @param {Column<Row>[]} layout
     * @param {TableOptions<Row>} [options]
     */
    constructor(rows, layout, options = {}) {
        this.rows = [...rows];
        this.options = options;
        this.layout = layout.filter(({ optional, field }) => !optional || rows.some((r) => r[field]));
        this.sorted = this.layout.find((column) => column.field === options.sort);
        this.descending = true;
        this.limit = options.pageSize ?? 15;
        /** @type {Row | undefined} */
        this.chosen = undefined;
        this.filter = element("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
        this.filter.addEventListener("input", () => this.render());
        this.headings = this.layout.map((column) => this.heading(column));
        this.body = element("tbody");
        this.footer = element("div", "table-footer");
        const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)),
            this.body);
        this.node = !rows.length ? note(options.empty ?? "None.") : element("div", "table",
            options.search && this.filter, element("div", "scroller", table), this.footer,
            (options.total ?? 0) > rows.length && note(`Summarised: the page has the leading ${
                exact(rows.length)} of ${exact(options.total ?? 0)} rows. The JSON report has all.`));
        this.sort();
        if (rows.length && options.choose && !options.startsUnchosen) this.choose(this.rows[0]);
    }

    /** @param {Column<Row>} column */
    heading(column) {
        const style = column.format ? "number" : column.narrow ? "narrow" : "wide";
        return element("th", { class: style, scope: "col" }, button(column.title, () => {
            this.descending = this.sorted === column ? !this.descending : Boolean(column.format);
            this.sorted = column;
            this.sort();
        }));
    }

    sort() {
        const column = this.sorted;
        if (column) {
            /** @type {(row: Row) => any} */
            const key = column.text ?? ((row) => row[column.field] ?? -Infinity);
            const keys = new Map(this.rows.map((row) => [row, key(row)]));
            const sign = this.descending ? -1 : 1;
            this.rows.sort((a, b) => sign * (+(keys.get(a) > keys.get(b)) - +(keys.get(a) < keys.get(b))));
        }
        const order = this.descending ? "descending" : "ascending";
        this.headings.forEach((heading, index) =>
            heading.setAttribute("aria-sort", this.layout[index] === column ? order : "none"));
        this.render();
    }

    /** @type {(row: Row, column: Column<Row>, largest: number) => HTMLElement} */
    cell(row, column, largest) {
        const value = row[column.field];
        const attributes = { "data-field": column.field };
        if (!column.format) {
            const style = column.narrow ? "narrow" : "wide";
            return element("td", { ...attributes, class: style },
                column.render ? column.render(row) : String(value ?? "–"));
        }
        if (typeof value !== "number") return element("td", "number dim", "–");
        const share = column === this.sorted && largest ? Math.abs(value) / largest : 0;
        return element("td", { ...attributes, class: value ? "number" : "number dim",
            "data-value": value, title: Number.isInteger(value) ? exact(value) : value,
            style: `--share: ${share * 100}%` }, column.render?.(row) ?? column.format(value));
    }

    /** @type {(row: Row, largest: number, isFirst: boolean) => HTMLElement} */
    line(row, largest, isFirst) {
        const line = element("tr", {}, ...this.layout.map((c) => this.cell(row, c, largest)));
        if (!this.options.choose) return line;
        line.tabIndex = isFirst || row === this.chosen ? 0 : -1;
        line.setAttribute("aria-current", String(row === this.chosen));
        line.addEventListener("click", () => this.choose(row, true));
        line.addEventListener("keydown", (event) => {
            const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
            if (step === undefined) return;
            event.preventDefault();
            const shown = this.matching();
            this.choose(shown[shown.indexOf(row) + step] ?? row, true);
        });
        return line;
    }

    matching() {
        const wanted = this.filter.value.toLowerCase();
        if (!wanted) return this.rows;
        return this.rows.filter((row) => this.options.search?.(row).toLowerCase().includes(wanted));
    }

    render() {
        const rows = this.matching();
        const field = this.sorted?.field;
        const largest = rows.reduce((most, row) =>
            Math.max(most, field ? Math.abs(Number(row[field])) || 0 : 0), 0);
        const shown = rows.slice(0, this.limit);
        fill(this.body, ...shown.map((row, index) => this.line(row, largest, index === 0)));
        const showMore = () => {
            this.limit *= 3;
            this.render();
            this.footer.querySelector("button")?.focus({ preventScroll: true });
        };
        fill(this.footer,
            shown.length < this.rows.length && `${shown.length} of ${counted(rows.length, "row")}`,
            shown.length < rows.length && button("Show more", showMore));
    }

    /** @type {(row: Row, takesFocus?: boolean) => void} */
    choose(row, takesFocus = false) {
        if (!this.matching().includes(row)) this.filter.value = "";
        const index = this.matching().indexOf(row);
        this.chosen = row;
        this.limit = Math.max(this.limit, index + 1);
        this.render();
        this.options.choose?.(row);
        if (takesFocus) /** @type {HTMLElement} */ (this.body.children[index]).focus();
    }

    /**
     * Chooses the first row that passes the test, and says whether there is one.
     * @param {(row: Row) => boolean} test
     */
    goTo(test) {
        const row = this.rows.find(test);
        if (row) this.choose(row, true);
        return Boolean(row);
    }
}
