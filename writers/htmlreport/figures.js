// Each kind of figure has draw, which returns its picture and the words around it.
// Some have glance, which draws it small for a table's cell.

const WIDE = 1180;
const HALF = 560;
const GLANCE = {width: 120, height: 18};

// slicesOf lists a buffer's slices, with their places as shares of it.
function slicesOf(buffer) {
	const written = BigInt(`0x${buffer.writtenSlices ?? 0}`);
	return Array.from({length: buffer.slice ? Math.ceil(buffer.elements / buffer.slice) : 0}, (_, i) => {
		const first = i * buffer.slice;
		const end = Math.min(first + buffer.slice, buffer.elements);
		return {
			first, end, from: first / buffer.elements, to: end / buffer.elements,
			written: (written >> BigInt(i) & 1n) === 1n, differing: buffer.differing?.[i] ?? 0, failing: buffer.failing?.[i] ?? 0,
		};
	});
}

const differencePaint = slice => slice.failing ? 'red' : 'yellow';

// drawToScale has writes in its upper half and differences in its lower. Failures come last, so that none is covered.
function drawToScale(drawing, map, left, top, width, height) {
	const x = scale(0, map.bytes, left, left + width - 2);
	const marks = {blue: [], yellow: [], red: []};
	for (const buffer of map.buffers) {
		const at = share => x(buffer.offset + share * buffer.bytes);
		drawing.box('track', at(0), top, Math.max(at(1) - at(0) - 1, 2), height, `${buffer.name}: ${bytes(buffer.bytes)} at offset ${buffer.offset}`);
		for (const slice of slicesOf(buffer)) {
			const span = (y, tall) => `M${at(slice.from)} ${y}h${Math.max(at(slice.to) - at(slice.from), 1.5)}v${tall}H${at(slice.from)}z`;
			if (slice.written) {
				marks.blue.push(span(top, height * 0.4));
			}
			if (slice.differing) {
				marks[differencePaint(slice)].push(span(top + height * 0.5, height * 0.5));
			}
		}
	}
	for (const [paint, spans] of Object.entries(marks)) {
		drawing.add('path', `solid ${paint}`, {d: spans.join('')});
	}
}

function drawBuffer(drawing, buffer, left, top, width) {
	const noun = buffer.type ? 'element' : 'byte';
	drawing.text('code ink', 0, top + 6, buffer.name, 'start', 24);
	drawing.text('', 0, top + 21, buffer.type ? `${buffer.type} × ${number(buffer.elements)}` : `${counted(buffer.bytes, 'byte')}, untyped`);
	const slices = slicesOf(buffer);
	if (slices.length === 0) {
		drawing.box('track', left, top, width, 26);
	}
	for (const slice of slices) {
		const [x, wide] = [left + slice.from * width, Math.max((slice.to - slice.from) * width - 1.5, 2)];
		const tip = `${noun}s ${number(slice.first)} to ${number(slice.end - 1)}` + (slice.written ? '\nwritten' : '') +
			(slice.differing ? `\n${number(slice.differing)} differing, ${number(slice.failing)} failing` : '');
		drawing.box(slice.written ? 'blue' : 'track', x, top, wide, 9, tip);
		drawing.box('track', x, top + 11, wide, 16, tip);
		if (slice.differing) {
			const tall = 5 + 11 * (slice.failing || slice.differing) / (slice.end - slice.first);
			drawing.box(differencePaint(slice), x, top + 27 - tall, wide, tall, tip);
		}
	}
	const [differing, failing] = [sum(buffer.differing ?? []), sum(buffer.failing ?? [])];
	if (buffer.writtenSlices) {
		drawing.text('', left + width + 12, top + 5, buffer.written ? `${number(buffer.written)} written` : 'not written');
	}
	if (differing) {
		drawing.text(failing ? 'red' : 'amber', left + width + 12, top + 20, failing ? `${number(failing)} failing` : `${number(differing)} within tolerance`);
	}
}

const snapshot = {
	glance(map) {
		const drawing = new Drawing(GLANCE.width, GLANCE.height);
		drawToScale(drawing, map, 0, 2, GLANCE.width, 14);
		return drawing;
	},
	draw(map) {
		const [left, width, rowHeight] = [190, WIDE - 190 - 190, 38];
		const drawing = new Drawing(WIDE, 42 + map.buffers.length * rowHeight);
		drawing.text('ink', 0, 12, 'the snapshot, to scale');
		drawing.text('', left + width + 12, 12, bytes(map.bytes));
		drawToScale(drawing, map, left, 2, width, 20);
		drawing.line('rule', 0, 34, WIDE, 34);
		map.buffers.forEach((buffer, i) => drawBuffer(drawing, buffer, left, 46 + i * rowHeight, width));
		return {
			drawing, size: 'wide', title: 'Snapshot map',
			keys: {blue: 'the kernel wrote', yellow: 'the replay differs, within tolerance', red: 'the replay fails'},
			caption: 'Each buffer is cut into at most 64 slices. A slice is marked if any of its elements is; a taller mark has more of them.',
		};
	},
};

// A bin holds the distances from its edge up to the next.
function binEdge(bin) {
	const superscript = String(bin - 1).replace(/\d/g, digit => '⁰¹²³⁴⁵⁶⁷⁸⁹'[digit]);
	return bin <= 10 ? String(Math.floor(2 ** (bin - 1))) : `2${superscript}`;
}

const histogram = {
	draw({buffer, isFloat, isSample, all, failing, largestBin}) {
		const first = Math.max(all.counts.findIndex(n => n > 0) - 2, all.counts[0] ? 0 : 1);
		const bins = Array.from({length: Math.max(largestBin + 2 - first, 6)}, (_, i) => ({
			edge: binEdge(first + i), name: `from ${binEdge(first + i)} to below ${binEdge(first + i + 1)}`,
			n: all.counts[first + i] ?? 0, failed: failing.counts[first + i] ?? 0,
		}));
		if (all.notFinite) {
			bins.push({edge: 'NaN', name: 'NaN or infinity', n: all.notFinite, failed: failing.notFinite, isApart: true});
		}
		const [width, left, bottom, leastTall] = [440, 44, 138, 4];
		const drawing = new Drawing(width, 178);
		const [tallest, apart] = [most(bins.map(bin => bin.n)), all.notFinite ? 24 : 0];
		const step = (width - left - 16 - apart) / bins.length;
		const y = scale(0, tallest, bottom, 24);
		const height = n => n && Math.max(bottom - y(n), leastTall);
		for (const n of ticks(0, tallest, 4, 1)) {
			drawing.line('rule', left, y(n), width, y(n));
			drawing.text('', left - 6, y(n), number(n), 'end');
		}
		const labelEvery = Math.ceil(30 / step);
		bins.forEach((bin, i) => {
			const x = left + i * step + (bin.isApart ? apart : 0);
			const [red, yellow] = [height(bin.failed), height(bin.n - bin.failed)];
			const tip = `${bin.name}: ${counted(bin.n, 'element')}, ${number(bin.failed)} failing`;
			drawing.box('red', x, bottom - red, step - 1.5, red, tip);
			drawing.box('yellow', x, bottom - red - yellow, step - 1.5, yellow, tip);
			if (bin.n && step > 34) {
				drawing.text('ink', x + step / 2, bottom - red - yellow - 9, number(bin.n), 'middle');
			}
			if (isSample && first + i === largestBin && !bin.n) {
				drawing.text('ink', x + step / 2, bottom - 22, 'largest', 'middle');
				drawing.text('ink', x + step / 2, bottom - 8, '↓', 'middle');
			}
			if (bin.isApart || i % labelEvery === 0) {
				drawing.text('', bin.isApart ? x + step / 2 : x, bottom + 12, bin.edge, 'middle');
			}
		});
		drawing.text('', (left + width) / 2, 168, isFloat ? 'distance from the recorded value, in ULPs' : 'distance from the recorded value', 'middle');
		return {drawing, size: 'narrow', keys: {yellow: 'within tolerance', red: 'fails'}, title: `Errors in ${buffer}${isSample ? ' (a sample)' : ''}`};
	},
};

const heatMap = {
	draw({blocks}) {
		const channels = most(blocks.map(block => block.counts.length));
		const [left, width, rowHeight] = [64, 400, blocks.length > 16 ? 14 : 20];
		const [step, busiest] = [width / channels, most(blocks.map(block => block.channels))];
		const drawing = new Drawing(HALF, 20 + blocks.length * rowHeight);
		for (let channel = 0; channel < channels; channel += 4) {
			drawing.text('', left + (channel + 0.5) * step, 7, String(channel), 'middle');
		}
		drawing.text('', left + width + 12, 7, 'work');
		blocks.forEach((block, i) => {
			const [top, peak] = [18 + i * rowHeight, most(block.counts)];
			drawing.text('', 0, top + rowHeight / 2, `block ${block.block}`);
			block.counts.forEach((n, channel) => {
				const cell = drawing.box(n ? 'blue' : 'track', left + channel * step, top, step - 1, rowHeight - 1, `block ${block.block}, channel ${channel}: ${number(n)}`);
				cell.setAttribute('opacity', n ? 0.25 + 0.75 * n / peak : 1);
			});
			drawing.box('grey', left + width + 12, top + 3, block.channels && Math.max(80 * block.channels / busiest, 1), rowHeight - 7, counted(block.channels, 'channel'));
		});
		return {
			drawing, title: 'Blocks by channel', keys: {blue: 'its block’s busiest channel', track: 'never on'},
			caption: 'A channel is a position within the instruction, not a work-item: narrow instructions fade the later channels, as masks do.',
		};
	},
};

const bars = {
	draw({title, bars}) {
		const drawing = new Drawing(HALF, bars.length * 22);
		const characters = Math.min(most(bars.map(bar => bar.label.length)), 44);
		const left = characters * CHARACTER + 12;
		const width = HALF - left - 60;
		bars.forEach((bar, i) => {
			drawing.text('code ink', 0, i * 22 + 10, bar.label, 'start', characters);
			drawing.box('track', left, i * 22 + 3, width, 14);
			drawing.box('blue', left, i * 22 + 3, width * Math.min(Math.max(bar.share, 0), 1), 14);
			drawing.text('', HALF, i * 22 + 10, bar.text, 'end');
		});
		return {drawing, title};
	},
};

const STATE_PAINTS = {live: 'blue', dead: 'grey', undecided: 'yellow'};

// drawAgainstLimit returns where it put the limit.
function drawAgainstLimit(drawing, {live, dead, undecided = 0, limit}, left, top, width, height) {
	const x = scale(0, Math.max(live + undecided + dead, limit, 1), left, left + width - 1);
	drawing.box('track', left, top, x(limit) - left, height);
	let from = 0;
	const over = Math.max(live - limit, 0);
	for (const [paint, n] of [['blue', live - over], ['red', over], ['yellow', undecided], ['grey', dead]]) {
		drawing.box(paint, x(from), top, n && Math.max(x(from + n) - x(from), 1), height, counted(n, 'byte'));
		from += n;
	}
	drawing.line('ink thick', x(limit), top - 3, x(limit), top + height + 3);
	return x(limit);
}

const kernelArguments = {
	glance(sizes) {
		const drawing = new Drawing(GLANCE.width, GLANCE.height);
		drawAgainstLimit(drawing, sizes, 0, 4, GLANCE.width, 10);
		return drawing;
	},
	draw(sizes) {
		const [left, width, parameters] = [150, WIDE - 152, sizes.parameters ?? []];
		const drawing = new Drawing(WIDE, parameters.length ? 96 : 52);
		drawing.text('ink', 0, 33, 'against the limit');
		const limitAt = drawAgainstLimit(drawing, sizes, left, 22, width, 22);
		drawing.text('ink', limitAt, 8, `limit: ${counted(sizes.limit, 'byte')}`, limitAt > WIDE / 2 ? 'end' : 'start');
		const total = sum(parameters.map(parameter => parameter.bytes));
		let x = left;
		if (total) {
			drawing.text('ink', 0, 76, 'each, in order');
		}
		for (const {name, bytes, state} of total ? parameters : []) {
			// Each has a least width, so that a large one hides no other.
			const wide = 4 + (width - 4 * parameters.length) * bytes / total;
			drawing.box(STATE_PAINTS[state], x, 60, wide - 1.5, 32, `${name}: ${counted(bytes, 'byte')}, ${state}`);
			if (wide > 30) {
				drawing.text('card', x + 4, 69, name, 'start', Math.floor((wide - 6) / CHARACTER));
				drawing.text('card', x + 4, 83, `${bytes} B`);
			}
			x += wide;
		}
		const keys = sizes.undecided ? {yellow: 'live or dead'} : {blue: 'live', red: 'live, past the limit', grey: 'dead, removed by the compiler'};
		return {drawing, size: 'wide', title: 'Argument bytes', keys};
	},
};

const LANES = [
	{name: 'to device', kinds: ['to_device'], paint: 'blue', sized: true},
	{name: 'kernels', kinds: ['launch'], paint: 'green'},
	{name: 'from device', kinds: ['from_device'], paint: 'violet', sized: true},
	{name: 'other copies', kinds: ['device_to_device', 'host_to_host', 'memset'], paint: 'yellow', sized: true},
	{name: 'allocations', kinds: ['alloc', 'associate'], paint: 'grey'},
	{name: 'deletes', kinds: ['delete', 'disassociate'], paint: 'grey'},
];

function lanesOf(marks) {
	return LANES.map(lane => ({...lane, marks: marks.filter(mark => lane.kinds.includes(mark.kind))})).filter(lane => lane.marks.length);
}

const timeline = {
	glance({marks}) {
		const drawing = new Drawing(GLANCE.width, GLANCE.height);
		const x = scale(0, most(marks.map(mark => mark.to)), 0, GLANCE.width - 1);
		for (const lane of lanesOf(marks)) {
			const y = LANES.findIndex(other => other.name === lane.name) * 6;
			const spans = lane.marks.map(mark => `M${x(mark.from)} ${y}h${Math.max(x(mark.to) - x(mark.from), 1)}v5H${x(mark.from)}z`);
			drawing.add('path', `solid ${lane.paint}`, {d: spans.join('')});
		}
		return drawing;
	},
	draw({timed, marks}) {
		const [left, right, lanes, end] = [100, WIDE - 170, lanesOf(marks), most(marks.map(mark => mark.to))];
		const heightOf = lane => lane.sized ? 40 : 22;
		const bottom = sum(lanes.map(heightOf));
		const drawing = new Drawing(WIDE, bottom + 22);
		const x = scale(0, end, left, right);
		const place = at => timed ? duration(at) : `#${number(at)}`;
		for (const at of ticks(0, end, 10, 1)) {
			drawing.line('rule', x(at), 0, x(at), bottom + 3);
			drawing.text('', x(at), bottom + 13, place(at), 'middle');
		}
		const largest = most([1, ...lanes.filter(lane => lane.sized).flatMap(lane => lane.marks.map(mark => mark.bytes ?? 0))]);
		let base = 0;
		for (const lane of lanes) {
			base += heightOf(lane);
			const describe = (n, size) => number(n) + (size ? `, ${bytes(size)}` : '');
			drawing.line('rule', left, base, right, base);
			drawing.text('ink', 0, base - 8, lane.name);
			drawing.text('', right + 14, base - 8, describe(sum(lane.marks.map(mark => mark.count)), sum(lane.marks.map(mark => mark.bytes ?? 0))));
			for (const mark of lane.marks) {
				const tall = lane.sized ? 3 + 32 * (mark.bytes ?? 0) / largest : 14;
				const tip = `${mark.kind} × ${describe(mark.count, mark.bytes)}\n${place(mark.from)} to ${place(timed ? mark.to : mark.to - 1)}\n${mark.name ?? ''}`;
				drawing.box(lane.paint, x(mark.from), base - tall, Math.max(x(mark.to) - x(mark.from) - 1, 1.5), tall, tip);
			}
		}
		return {drawing, size: 'wide', title: 'Transfer timeline', caption: 'The height of a copy shows its bytes.'};
	},
};

const DEPENDENCY_PAINTS = {register: 'blue', memory: 'violet', resource: 'amber'};

const sequence = {
	draw({instructions, edges = []}) {
		const [left, rowHeight] = [edges.length ? 64 : 0, 20];
		const drawing = new Drawing(HALF + 80, instructions.length * rowHeight + 4);
		const rows = new Map(instructions.map((instruction, i) => [instruction.index, i * rowHeight + 11]));
		for (const {index, assembly, limiting} of instructions) {
			const y = rows.get(index);
			const waits = edges.filter(edge => edge.to === index);
			if (limiting) {
				drawing.box('track', left + 2, y - 9, HALF + 78 - left, rowHeight - 2);
			}
			const matters = limiting || edges.length === 0 || edges.some(edge => edge.from === index || edge.to === index);
			drawing.text('', left + 30, y, String(index), 'end');
			drawing.text(matters ? 'code ink' : 'code', left + 40, y, assembly, 'start', waits.length ? 52 : 72);
			if (waits.length) {
				const causes = [...new Set(waits.map(edge => edge.on || edge.kind))].join(', ');
				drawing.text(DEPENDENCY_PAINTS[waits[0].kind], HALF + 76, y, causes, 'end', 20);
			}
		}
		for (const edge of edges.filter(edge => rows.has(edge.from) && rows.has(edge.to))) {
			const [from, to, paint] = [rows.get(edge.from) + 4, rows.get(edge.to) - 3, DEPENDENCY_PAINTS[edge.kind]];
			const bend = left - 6 - Math.min(22 + Math.abs(to - from) / 3 + (edge.loopCarried ? 14 : 0), 74);
			const tip = `${edge.to} waits for ${edge.from}: ${edge.kind} ${edge.on}${edge.loopCarried ? ', across iterations' : ''}`;
			drawing.add('path', `${paint} thick ${edge.loopCarried ? 'dashed' : ''}`, {d: `M${left} ${from}C${bend} ${from} ${bend} ${to} ${left - 6} ${to}`}, tip);
			drawing.add('polygon', paint, {points: `${left + 1},${to} ${left - 7},${to - 4} ${left - 7},${to + 4}`});
		}
		if (edges.length === 0) {
			return {drawing, title: 'Instructions', caption: 'Any that are shaded are behind the verdict.'};
		}
		return {
			drawing, title: 'Critical sequence', keys: {blue: 'register', violet: 'memory', amber: 'resource'},
			caption: 'An arrow leads to the instruction that waits; a dashed one crosses iterations. Shaded instructions are behind the verdict.',
		};
	},
};

const change = {
	draw({unit, noisy, sides}) {
		const values = [0, ...sides.flatMap(side => [side.value, ...side.interval ?? []])];
		const [low, high, left] = [least(values), most(values), 140];
		const [x, drawing] = [scale(low, high || 1, left, WIDE - 130), new Drawing(WIDE, 76)];
		for (const value of ticks(low, high, 8)) {
			drawing.line('rule', x(value), 0, x(value), 56);
			drawing.text('', x(value), 66, withUnit(value, unit), 'middle');
		}
		sides.forEach(({value, text, samples, interval = [value, value]}, i) => {
			const [y, [from, to]] = [14 + i * 26, interval.map(x)];
			drawing.text('ink', 0, y, ['base', 'new'][i] + (noisy ? `, ${counted(samples, 'sample')}` : ''));
			drawing.box(['grey', 'blue'][i], left, y - 8, x(value) - left, 16);
			if (from < to) {
				drawing.add('path', 'ink thick', {d: `M${from} ${y - 5}v10m0 -5H${to}m0 -5v10`}, interval.map(end => withUnit(end, unit)).join(' to '));
			}
			drawing.text('ink', to + 8, y, text);
		});
		const caption = noisy ? 'Medians. Whiskers are 95% intervals for them, which need six samples.' : 'An exact metric.';
		return {drawing, size: 'wide', title: 'Base and new', caption};
	},
};

const STEP_PAINTS = {regressed: 'red', improved: 'green', inconclusive: 'amber'};

// plotSeries draws the line, broken where a run has no value, and returns its points and scales.
function plotSeries(drawing, line, runCount, [left, top, right, bottom]) {
	let run = 0;
	const points = line.values.map((value, i) => ({run: run += line.gaps[i], value}));
	const [lowest, highest] = [least(line.values), most(line.values)];
	// Small noise is not stretched to look like a swing.
	const margin = Math.max(Math.abs(highest) * 0.1 - (highest - lowest), 0) / 2;
	const [low, high] = line.scale ? [0, line.scale.length - 1] : [lowest - margin, highest + margin];
	const [x, y] = [scale(0, runCount - 1, left, right), scale(low, high, bottom, top)];
	const moves = points.map((point, i) => `${i && line.gaps[i] === 1 ? 'L' : 'M'}${x(point.run)} ${y(point.value)}h0.01`);
	drawing.add('path', 'blue round', {d: moves.join('')});
	return {points, x, y, low, high};
}

const series = {
	glance(line, runs) {
		const drawing = new Drawing(GLANCE.width, GLANCE.height);
		const {x, y} = plotSeries(drawing, line, runs.length, [3, 3, GLANCE.width - 3, GLANCE.height - 3]);
		for (const step of line.steps ?? []) {
			drawing.dot(STEP_PAINTS[step.verdict], x(step.run), y(step.after), 2.5);
		}
		return drawing;
	},
	draw(line, runs) {
		const [left, top, right, bottom] = [120, 30, WIDE - 20, 170];
		const [drawing, steps] = [new Drawing(WIDE, bottom + 28), line.steps ?? []];
		const grid = drawing.add('g', 'rule', {});
		const {points, x, y, low, high} = plotSeries(drawing, line, runs.length, [left, top, right, bottom]);
		const name = value => line.scale?.[value] ?? withUnit(value, line.unit);
		for (const value of ticks(low, high, 5, line.scale ? 1 : 0)) {
			grid.append(drawing.line('rule', left, y(value), right, y(value)));
			drawing.text('', left - 10, y(value), name(value), 'end');
		}
		for (const run of ticks(0, runs.length - 1, 8, 1)) {
			drawing.text('', Math.min(x(run), WIDE - 40), bottom + 18, runs[run].split(' ')[0], 'middle');
		}
		let labelledFrom = WIDE;
		steps.map((step, i) => ({...step, from: steps[i - 1]?.run ?? points[0].run, to: steps[i + 1]?.run ?? points.at(-1).run})).reverse().forEach(step => {
			const [paint, at, label] = [STEP_PAINTS[step.verdict], x(step.run), `${runs[step.run]}: ${step.text}`];
			drawing.add('path', 'grey dashed', {d: `M${x(step.from)} ${y(step.before)}H${at}M${at} ${y(step.after)}H${x(step.to)}`});
			drawing.add('path', `${paint} thick`, {d: `M${at} 18V${bottom + 4}`}, label);
			// The latest steps get the room for labels.
			const start = Math.min(at - 4, WIDE - label.length * CHARACTER);
			if (start + label.length * CHARACTER <= labelledFrom) {
				drawing.text(paint, start, 8, label);
				labelledFrom = start;
			}
		});
		for (const {run, value} of points) {
			drawing.dot('blue', x(run), y(value), points.length > 120 ? 1.8 : 3, `${runs[run]}: ${name(value)}`);
		}
		return {
			drawing, size: 'wide', title: `${counted(points.length, 'run')}, ${counted(steps.length, 'change point')}`,
			caption: 'A line marks the first run after each step, and dashes the levels around it. The axis need not start at 0.' +
				(line.hasBound ? ' Some values are only upper bounds.' : ''),
		};
	},
};

const FIGURES = {snapshot, histogram, heatMap, bars, arguments: kernelArguments, timeline, sequence, listing: sequence, change, series};

const kindOf = figure => Object.keys(FIGURES).find(kind => kind in figure);

function drawGlance(figure, runs) {
	const kind = figure && kindOf(figure);
	return FIGURES[kind]?.glance?.(figure[kind], runs).svg;
}

function drawFigure(figure, runs) {
	const kind = kindOf(figure);
	const {drawing, title, size = '', keys = {}, caption = ''} = FIGURES[kind].draw(figure[kind], runs);
	const legend = Object.entries(keys).map(([paint, meaning]) => html('span', {class: `key ${paint}`}, meaning));
	return html('figure', {class: size, 'data-kind': kind},
		html('div', {class: 'title'}, html('h3', {}, title), ...legend), drawing.svg, html('figcaption', {}, `${figure.note ?? ''} ${caption}`));
}
