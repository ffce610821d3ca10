// naturalKey orders main:9 before main:10, by putting each number's length first. A collator would too, but is slow on many rows.
const naturalKey = text => text.toLowerCase().replace(/\d+/g, digits => `0${String.fromCharCode(digits.length)}${digits}`);

// firstOfEachKind picks the rows that are open at the start: the most urgent to have each kind of picture,
// of which those of noisy and of exact metrics are two.
function firstOfEachKind(rows) {
	const kinds = new Set();
	return new Set(rows.filter(row => {
		const before = kinds.size;
		row.d?.figures?.forEach(figure => kinds.add(`${kindOf(figure)} ${figure[kindOf(figure)].noisy}`));
		return kinds.size > before;
	}));
}

// A table holds all its rows as data, and only one page of them as elements.
class Table {
	constructor(section) {
		const {columns, pageRows, runs, rows} = JSON.parse(section.querySelector('.first').textContent);
		Object.assign(this, {section, columns, pageRows, leastPageRows: pageRows, runs, rows, start: 0, sortedBy: null, shown: rows});
		this.opened = firstOfEachKind(rows);

		this.filter = html('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter the rows by words'});
		this.filter.addEventListener('input', () => this.select());
		section.querySelector('.heading').append(this.filter);

		this.headers = columns.map((column, i) => html('th', {class: column.kind}, this.button(column.title, () => this.sort(i))));
		this.body = html('tbody', {});
		this.status = html('span', {class: 'quiet', role: 'status'});
		this.previous = this.button('Previous', () => this.turn(-1));
		this.next = this.button('Next', () => this.turn(1));
		const length = html('select', {'aria-label': 'Rows on a page'}, ...[pageRows, 50, 200].map(n => html('option', {value: n}, `${n} rows`)));
		length.addEventListener('change', () => {
			this.pageRows = Number(length.value);
			this.select();
		});
		this.pager = html('div', {class: 'pager'}, this.status, length, this.previous, this.next);
		const table = html('table', {}, html('thead', {}, html('tr', {}, html('th', {}), ...this.headers)), this.body);
		section.append(html('div', {class: 'scroll'}, table), this.pager);
		this.render();
	}

	button(label, action) {
		const button = html('button', {type: 'button'}, label);
		button.addEventListener('click', action);
		return button;
	}

	async loadRest() {
		const packed = this.section.querySelector('.rest');
		if (!packed) {
			return;
		}
		this.section.setAttribute('aria-busy', 'true');
		try {
			const text = atob(JSON.parse(packed.textContent));
			const zipped = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
			const inflated = new Blob([zipped]).stream().pipeThrough(new DecompressionStream('gzip'));
			this.rows = this.rows.concat(await new Response(inflated).json());
			this.ordered = null;
			this.select();
		} catch (error) {
			this.pager.after(html('p', {class: 'left-out'}, `Only the first rows are shown, as this browser could not unpack the rest: ${error}`));
		}
		this.section.removeAttribute('aria-busy');
	}

	// Clicks go from a column's usual order to the reverse, and then back to the most urgent first.
	sort(column) {
		const usual = ['number', 'glance'].includes(this.columns[column].kind) ? -1 : 1;
		if (this.sortedBy?.column !== column) {
			this.sortedBy = {column, direction: usual};
		} else {
			this.sortedBy = this.sortedBy.direction === usual ? {column, direction: -usual} : null;
		}
		this.headers.forEach(header => header.removeAttribute('aria-sort'));
		if (this.sortedBy) {
			this.headers[column].setAttribute('aria-sort', this.sortedBy.direction > 0 ? 'ascending' : 'descending');
		}
		this.ordered = null;
		this.select();
	}

	order() {
		if (!this.sortedBy) {
			return this.rows;
		}
		const {column, direction} = this.sortedBy;
		const {kind} = this.columns[column];
		const keyOf = kind === 'number' || kind === 'glance' ? cell => cell.k ?? 0 : cell => cell.natural ??= naturalKey(cell.t);
		// What is unknown is not 0, and goes last either way.
		const isKnown = row => kind === 'glance' || row.c[column].t;
		const known = this.rows.filter(isKnown).map(row => ({row, key: keyOf(row.c[column])}))
			.sort((a, b) => a.key === b.key ? 0 : a.key < b.key ? -direction : direction).map(({row}) => row);
		return known.concat(this.rows.filter(row => !isKnown(row)));
	}

	select() {
		this.ordered ??= this.order();
		const words = this.filter.value.toLowerCase().split(/\s+/).filter(word => word);
		const textOf = row => row.text ??= [...row.c.map(cell => cell.t), ...(row.d?.facts ?? []).map(([, value]) => value)].join('\n').toLowerCase();
		this.shown = this.ordered.filter(row => words.every(word => textOf(row).includes(word)));
		this.start = 0;
		this.render();
	}

	turn(pages) {
		this.start += pages * this.pageRows;
		this.render();
	}

	render() {
		const page = this.shown.slice(this.start, this.start + this.pageRows);
		this.body.replaceChildren(...page.flatMap(row => this.renderRow(row)));
		const filtered = this.shown.length < this.rows.length ? `, filtered from ${number(this.rows.length)}` : '';
		const range = page.length ? `${number(this.start + 1)}–${number(this.start + page.length)} of ${number(this.shown.length)}` : 'No rows';
		this.status.textContent = range + filtered;
		this.previous.disabled = this.start === 0;
		this.next.disabled = this.start + page.length >= this.shown.length;
		this.pager.hidden = page.length === this.rows.length && page.length <= this.leastPageRows;
	}

	renderRow(row) {
		const line = html('tr', {}, html('td', {class: 'toggle'}), ...this.columns.map((column, i) => this.renderCell(row, column.kind, row.c[i].t)));
		if (!row.d) {
			return [line];
		}
		fill(line, {class: 'opens', tabindex: 0, 'aria-expanded': this.opened.has(row)}, []);
		const toggle = () => {
			if (this.opened.delete(row)) {
				line.nextSibling.remove();
			} else {
				this.opened.add(row);
				line.after(this.renderDetail(row.d));
			}
			line.setAttribute('aria-expanded', this.opened.has(row));
		};
		// Selecting a name to copy it is no click.
		line.addEventListener('click', () => getSelection().isCollapsed && toggle());
		line.addEventListener('keydown', event => event.key === 'Enter' && toggle());
		return this.opened.has(row) ? [line, this.renderDetail(row.d)] : [line];
	}

	renderCell(row, kind, text) {
		switch (kind) {
		case 'glance':
			return html('td', {class: kind}, drawGlance(row.d?.figures?.[0], this.runs));
		case 'verdict':
			return html('td', {}, text && html('span', {class: `chip tone${row.o}`}, text + (row.o === KNOWN_FAILURE ? ', known' : '')));
		case 'number':
			return html('td', {class: kind}, text ?? '–');
		case 'word':
		case 'path':
			return html('td', {class: kind, title: text ?? ''}, html('bdi', {dir: 'ltr'}, text));
		default:
			return html('td', {class: kind}, text);
		}
	}

	renderDetail({figures = [], text, facts}) {
		const panels = html('div', {class: 'panels'},
			...figures.map(figure => drawFigure(figure, this.runs)),
			text && html('pre', {}, text),
			facts && html('dl', {}, ...facts.map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value)))));
		return html('tr', {class: 'detail'}, html('td', {colspan: this.columns.length + 1}, panels));
	}
}

const KNOWN_FAILURE = 2;

const tables = [...document.querySelectorAll('section')].map(section => new Table(section));
tables.forEach(table => table.loadRest());

const textReport = document.getElementById('text');
textReport.open = tables.length === 0;
document.querySelector('nav a[href="#text"]').addEventListener('click', () => { textReport.open = true; });
document.getElementById('no-script').remove();
