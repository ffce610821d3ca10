'use strict';

// Elements are made only here. Children that are strings become text nodes, never markup.
function fill(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		element.setAttribute(name, value);
	}
	element.append(...children.filter(child => child));
	return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// A drawing's paints are classes of the style sheet. A tip shows on hover.
class Drawing {
	constructor(width, height) {
		this.svg = shape('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img'});
		this.svg.style.setProperty('--widest', `${width * 1.1}px`);
	}

	add(tag, paint, attributes, tip) {
		return this.svg.appendChild(shape(tag, {class: paint, ...attributes}, tip && shape('title', {}, tip)));
	}

	box(paint, x, y, width, height, tip) { return this.add('rect', paint, {x, y, width, height}, tip); }
	line(paint, x1, y1, x2, y2) { return this.add('line', paint, {x1, y1, x2, y2}); }
	dot(paint, cx, cy, r, tip) { return this.add('circle', paint, {cx, cy, r}, tip); }

	// y is the middle of the line. Text longer than most characters is cut, and whole in its tip.
	text(paint, x, y, text, anchor = 'start', most = Infinity) {
		const isCut = text.length > most;
		const label = this.add('text', paint, {x, y: y + 4, 'text-anchor': anchor}, isCut && text);
		label.append(isCut ? text.slice(0, Math.max(most - 1, 0)) + '…' : text);
	}
}

const CHARACTER = 7.3; // the width of one, near enough

function scale(low, high, from, to) {
	return value => high === low ? (from + to) / 2 : from + (value - low) / (high - low) * (to - from);
}

// ticks returns at most about n round values between low and high.
function ticks(low, high, n, leastStep = 0) {
	const rough = (high - low) / n;
	if (!(rough > 0 && Number.isFinite(rough))) {
		return [low];
	}
	const power = 10 ** Math.floor(Math.log10(rough));
	const step = Math.max(power * [1, 2, 5, 10].find(factor => factor * power >= rough), leastStep);
	const first = Math.ceil(low / step);
	return Array.from({length: n + 1}, (_, i) => (first + i) * step).filter(value => value <= high);
}

const sum = values => values.reduce((a, b) => a + b, 0);
const least = values => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = values => values.reduce((a, b) => Math.max(a, b), -Infinity);

const numberFormat = new Intl.NumberFormat('en-US', {maximumFractionDigits: 6});
const number = n => numberFormat.format(n);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

function scaled(value, base, units, digits) {
	let unit = 0;
	for (; Math.abs(value) >= base && unit < units.length - 1; unit++) {
		value /= base;
	}
	return `${number(value >= 1000 ? Math.round(value) : Number(value.toPrecision(digits)))} ${units[unit]}`;
}

const bytes = n => scaled(n, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB'], 3);
const duration = ns => scaled(ns, 1000, ['ns', 'us', 'ms', 's'], 4);

function withUnit(value, unit) {
	switch (unit) {
	case 'ns': return duration(value);
	case 'ratio': return `${number(Number((value * 100).toPrecision(4)))}%`;
	case 'bytes': return `${number(value)} B`;
	default: return number(value);
	}
}
