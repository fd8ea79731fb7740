"use strict";
// Pointing at a row in one plot marks it in them all, and shows its values.
const SCALE = 1000; // places are in thousandths of a figure's width and height
const REACH = 24; // pixels
const { headings, columns } = JSON.parse(document.getElementById("rows").textContent);
const readout = document.getElementById("readout");
const buttons = [...document.querySelectorAll("button[data-row]")];
let current = -1; // the row that is shown
let kept = -1; // the row that was chosen, and that is shown unless another is pointed at

const plots = [...document.querySelectorAll("figure[data-places]")].map((figure) => {
  const [x, y] = JSON.parse(figure.dataset.places);
  const mark = figure.appendChild(element("span"));
  Object.assign(mark, { className: "mark", hidden: true });
  return { figure, x, y, mark };
});

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children); // strings stay text
  return made;
}

function show(row) {
  if (row === current) return;
  current = row;
  for (const { x, y, mark } of plots) {
    mark.hidden = !(x[row] >= 0);
    mark.style.left = `${(100 * x[row]) / SCALE}%`;
    mark.style.top = `${(100 * y[row]) / SCALE}%`;
  }
  readout.hidden = row < 0;
  if (row < 0) return;
  const pairs = headings.map((name, j) => [name, columns[j][row]]);
  const items = pairs.map(([name, value]) => element("div", element("dt", name), element("dd", value)));
  readout.replaceChildren(element("dl", ...items));
}

function keep(row) {
  kept = row;
  for (const button of buttons) button.setAttribute("aria-pressed", rowOf(button) === row);
  show(row);
}

function rowOf(button) {
  return Number(button.dataset.row);
}

function rowAt(event) {
  const button = buttons.find((each) => each.contains(event.target));
  const plot = plots.find(({ figure }) => figure.contains(event.target));
  return button ? rowOf(button) : plot ? nearest(plot, event) : -1;
}

function nearest({ figure, x, y }, event) {
  const box = figure.getBoundingClientRect();
  let [best, least] = [-1, REACH];
  for (let row = 0; row < x.length; row++) {
    const distance = Math.hypot(
      box.left + (x[row] * box.width) / SCALE - event.clientX,
      box.top + (y[row] * box.height) / SCALE - event.clientY,
    );
    if (x[row] >= 0 && distance < least) [best, least] = [row, distance];
  }
  return best;
}

// Left and right walk along the plot's x axis, and up and down along its y axis.
function step({ x, y }, event) {
  const way = { ArrowRight: [x, 1], ArrowLeft: [x, -1], ArrowDown: [y, 1], ArrowUp: [y, -1] }[event.key];
  if (!way) return;
  event.preventDefault();
  const [along, sign] = way;
  const order = [...x.keys()].filter((row) => x[row] >= 0);
  order.sort((a, b) => sign * (along[a] - along[b] || a - b));
  keep(order[(order.indexOf(current) + 1) % order.length]);
}

for (const plot of plots) plot.figure.addEventListener("keydown", (event) => step(plot, event));
document.addEventListener("click", (event) => keep(rowAt(event)));
document.addEventListener("keydown", (event) => event.key === "Escape" && keep(-1));
document.addEventListener("pointermove", (event) => {
  if (event.pointerType !== "mouse") return;
  const row = rowAt(event);
  show(row < 0 ? kept : row);
});
for (const each of [...buttons, ...plots.map(({ figure }) => figure)]) {
  each.addEventListener("pointerleave", () => show(kept));
}
