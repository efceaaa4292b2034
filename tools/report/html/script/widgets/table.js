// A table that sorts, filters, pages and lets one row be chosen, by pointer or by keyboard.
// All of that is in the address, as NAME, NAME.sort, NAME.filter, NAME.from and NAME.rows.
import { addressed, adjust, anchored, forget, ITEM, setting, settingInput, stepTo } from "../base/address.js";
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
 * @property {(row: Row) => string | number} [order] What it is sorted by, if not its field.
 * @property {boolean} [optional] Left out where every row has 0 or nothing.
 * @property {boolean} [narrow] For text that needs little room.
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {keyof Row & string} [sort]
 * @property {(row: Row) => string} [key] Names a row in the address, so that it can be chosen.
 * @property {(row: Row) => Child[]} [describe] Fills `details`, at first for the leading row.
 * @property {string[]} [inner] The names of the tables that `describe` makes.
 * @property {(row: Row) => void} [pick] In place of `key`, for an owner that keeps the choice itself.
 * @property {(row: Row) => string} [search] Adds a filter, over the cells and this further text.
 * @property {number} [pageSize]
 * @property {string} [empty]
 * @property {number} [total] How many rows there were before the page summarised them.
 */

const USUAL_PAGE_SIZE = 15;
const LARGEST_PAGE_SIZE = 500;

/**
 * Tells rows with equal keys apart by their order.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} key
 */
function uniqueKeys(rows, key) {
    /** @type {Map<string, number>} */
    const uses = new Map();
    return new Map(rows.map((row) => {
        const own = key(row);
        const earlier = uses.get(own) ?? 0;
        uses.set(own, earlier + 1);
        return [row, earlier ? `${own}~${earlier + 1}` : own];
    }));
}

/** @template Row */
export class Table {
    /**
     * @param {string} name ITEM for the view's main table.
     * @param {Row[]} rows
     * @param {Column<Row>[]} layout
     * @param {TableOptions<Row>} [options]
     */
    constructor(name, rows, layout, options = {}) {
        this.name = name;
        this.prefix = name === ITEM ? "" : `${name}.`;
        this.rows = rows;
        this.options = options;
        this.layout = layout.filter(({ optional, field }) => !optional || rows.some((r) => r[field]));
        this.keys = options.key && uniqueKeys(rows, options.key);
        /** @type {Map<Row, string>} */
        this.texts = new Map();
        this.filter = settingInput(`${this.prefix}filter`, "search", () => this.refilter(), "Filter");
        this.headings = this.layout.map((column) => this.heading(column));
        this.body = element("tbody");
        this.footer = element("div", "table-footer");
        this.details = element("div", "details");
        const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)),
            this.body);
        this.node = !rows.length ? note(options.empty ?? "None.") : element("div", "table",
            options.search && this.filter, element("div", "scroller", table), this.footer,
            (options.total ?? 0) > rows.length && note(`Summarised: the page has the leading ${
                exact(rows.length)} of ${exact(options.total ?? 0)} rows. The JSON report has all.`));
        this.listed = this.list();
        /** @type {Row | undefined} */
        this.chosen = this.keys &&
            addressed(name, (key) => rows.find((row) => this.keys?.get(row) === key), this.listed[0]);
        this.describe();
        if (this.chosen && !setting(`${this.prefix}from`)) this.turnTo(this.chosen);
        this.render();
    }

    get pageSize() {
        const wanted = Math.floor(Number(setting(`${this.prefix}rows`)));
        return wanted > 0 ? Math.min(wanted, LARGEST_PAGE_SIZE) : this.options.pageSize ?? USUAL_PAGE_SIZE;
    }

    /** The address counts rows from 1. */
    get first() {
        const wanted = Math.floor(Number(setting(`${this.prefix}from`))) - 1;
        return wanted > 0 && wanted < this.listed.length ? wanted : 0;
    }

    get order() {
        const [field, direction] = (setting(`${this.prefix}sort`) || this.options.sort || "").split(".");
        return { column: this.layout.find((other) => other.field === field), ascends: direction === "up" };
    }

    /** @param {Row} row */
    textOf(row) {
        const text = this.texts.get(row) ?? [this.options.search?.(row),
            ...this.layout.map((column) => this.cell(row, column, 0).textContent)].join(" ").toLowerCase();
        this.texts.set(row, text);
        return text;
    }

    /** The rows that have every word of the filter, in order. */
    list() {
        const words = this.filter.value.toLowerCase().split(" ").filter(Boolean);
        const rows = this.rows.filter((row) => words.every((word) => this.textOf(row).includes(word)));
        const { column, ascends } = this.order;
        if (!column) return rows;
        /** @type {Map<Row, any>} */
        const keys = new Map(rows.map((row) => [row, column.order?.(row) ?? row[column.field] ?? -Infinity]));
        return rows.sort((a, b) =>
            (ascends ? 1 : -1) * (+(keys.get(a) > keys.get(b)) - +(keys.get(a) < keys.get(b))));
    }

    /** @param {Column<Row>} column */
    heading(column) {
        const style = column.format ? "number" : column.narrow ? "narrow" : "wide";
        return element("th", { class: style, scope: "col" }, button(column.title, () => {
            const ascends = this.order.column === column ? !this.order.ascends : !column.format;
            stepTo(`${this.prefix}sort`, column.field + (ascends ? ".up" : ""));
            this.listed = this.list();
            this.pageFrom(0);
        }));
    }

    refilter() {
        this.listed = this.list();
        if (this.keys && !(this.chosen && this.listed.includes(this.chosen))) this.choose(this.listed[0], adjust);
        this.pageFrom(0);
    }

    /** @param {number} index */
    pageFrom(index) {
        // Without the setting, the address would stand for the page that has the chosen row.
        adjust(`${this.prefix}from`, index + 1);
        if (this.chosen) adjust(this.name, this.keys?.get(this.chosen) ?? setting(this.name));
        this.render();
    }

    /** @param {Row} row */
    turnTo(row) {
        const index = this.listed.indexOf(row);
        if (index < 0 || (index >= this.first && index < this.first + this.pageSize)) return;
        adjust(`${this.prefix}from`, index - (index % this.pageSize) + 1);
    }

    describe() {
        if (this.chosen) fill(this.details, ...(this.options.describe?.(this.chosen) ?? []));
        else fill(this.details, note("No row is chosen."));
    }

    /** @type {(row: Row | undefined, noteChange: typeof stepTo) => void} */
    choose(row, noteChange) {
        if (row === this.chosen && setting(this.name)) return;
        this.chosen = row;
        noteChange(this.name, (row && this.keys?.get(row)) ?? "");
        for (const name of ["at", ...(this.options.inner ?? [])]) forget(name);
        this.describe();
    }

    /**
     * Highlights a row, or none, and turns to its page.
     * @param {Row | undefined} row
     */
    mark(row) {
        this.chosen = row;
        if (row) this.turnTo(row);
        this.render();
    }

    /** @param {Row} row */
    pick(row) {
        if (this.options.pick) this.options.pick(row);
        else this.choose(row, stepTo);
        this.mark(row);
        /** @type {HTMLElement} */ (this.body.querySelector("[aria-current=true]")).focus({ preventScroll: true });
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
        if (typeof value !== "number") return element("td", "number dim", column.render?.(row) || "–");
        const share = column === this.order.column && largest ? Math.abs(value) / largest : 0;
        return element("td", { ...attributes, class: value ? "number" : "number dim",
            "data-value": value, title: Number.isInteger(value) ? exact(value) : value,
            style: `--share: ${share * 100}%` }, column.render?.(row) ?? column.format(value));
    }

    /** @type {(row: Row, largest: number, isFirst: boolean) => HTMLElement} */
    line(row, largest, isFirst) {
        const line = element("tr", {}, ...this.layout.map((c) => this.cell(row, c, largest)));
        if (!this.keys && !this.options.pick) return line;
        line.tabIndex = isFirst || row === this.chosen ? 0 : -1;
        line.setAttribute("aria-current", String(row === this.chosen));
        line.addEventListener("click", () => this.pick(row));
        line.addEventListener("keydown", (event) => {
            const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
            if (step === undefined || event.target !== line) return;
            event.preventDefault();
            this.pick(this.listed[this.listed.indexOf(row) + step] ?? row);
            document.activeElement?.scrollIntoView({ block: "nearest" });
        });
        return row === this.chosen && this.keys ? anchored(this.name, line) : line;
    }

    /** @type {(label: string, action: () => void) => HTMLElement} */
    pageButton(label, action) {
        return button(label, () => {
            action();
            const buttons = [...this.footer.querySelectorAll("button")];
            (buttons.find((other) => other.textContent === label) ?? buttons[0])?.focus({ preventScroll: true });
        });
    }

    render() {
        const { listed, first, pageSize, order: { column, ascends } } = this;
        const end = Math.min(first + pageSize, listed.length);
        const largest = listed.reduce((most, row) =>
            Math.max(most, column ? Math.abs(Number(row[column.field])) || 0 : 0), 0);
        this.headings.forEach((heading, index) => heading.setAttribute("aria-sort",
            this.layout[index] !== column ? "none" : ascends ? "ascending" : "descending"));
        fill(this.body, ...listed.slice(first, end).map((row, index) => this.line(row, largest, index === 0)));
        fill(this.footer,
            !listed.length ? "No row passes the filter." : end - first < this.rows.length &&
                `${exact(first + 1)} to ${exact(end)} of ${counted(listed.length, "row")}`,
            first > 0 && this.pageButton("Previous", () => this.pageFrom(Math.max(first - pageSize, 0))),
            end < listed.length && this.pageButton("Next", () => this.pageFrom(end)),
            end < listed.length && pageSize < LARGEST_PAGE_SIZE && this.pageButton("Show more", () => {
                adjust(`${this.prefix}rows`, 3 * pageSize);
                this.render();
            }));
    }
}
